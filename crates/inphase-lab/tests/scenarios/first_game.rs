//! What the obvious code for a first game runs into.

use inphase::{Authority, ClientEvent, Kind, Motion, Schema, Vec3};
use inphase_lab::{Lab, Link};

fn ball_game() -> Lab {
    Lab::new(Schema::new("football").with_kind(Kind::new("ball").claimable()), 1).unwrap()
}

#[test]
fn an_owner_can_answer_every_request_that_it_is_told_of() {
    let mut lab = ball_game();
    let [owner, first, second] = [(); 3].map(|()| lab.connect(Link::from_rtt_ms(150.0)).unwrap());
    lab.run_until_joined().unwrap();
    let ball = lab.server_mut().spawn("ball", Motion::at(Vec3::ZERO), &[]).unwrap();
    let authority = Authority::Owner(lab.client_id(owner));
    lab.server_mut().set_authority(ball, authority).unwrap();
    lab.idle(1.0);

    // The second request reaches the server before the answer to the first does.
    lab.client_mut(first).request_authority(ball).unwrap();
    lab.idle(0.05);
    lab.client_mut(second).request_authority(ball).unwrap();
    let mut answers = 0;
    lab.run_for(1.0, |lab, peer| {
        let client = lab.client_mut(peer);
        while let Some(event) = client.poll_event() {
            if let ClientEvent::AuthorityRequested { entity, client: asker, .. } = event {
                client.hand_over(entity, asker).unwrap();
                answers += 1;
            }
        }
    });
    assert_eq!(answers, 1);
    assert!(lab.client(first).controls(ball));
}

#[test]
fn an_error_that_ends_main_says_what_to_do() {
    fn printed(error: impl Into<Box<dyn std::error::Error>>) -> String {
        format!("{:?}", error.into())
    }

    let mut lab = ball_game();
    let ball = lab.server_mut().spawn("ball", Motion::at(Vec3::ZERO), &[]).unwrap();
    let refusal = lab.server_mut().push(ball, Vec3::X).unwrap_err();
    assert!(printed(refusal).starts_with("NotOwned: no client owns entity 0#0: change its velocity"));
    let refusal = lab.connect(Link::from_rtt_ms(-1.0)).unwrap_err();
    assert_eq!(refusal.to_string(), printed(refusal));
}

#[test]
fn a_vector_is_scaled_in_place_and_from_either_side() {
    let mut velocity = 2.0 * Vec3::new(1.0, -2.0, 3.0);
    velocity *= 3.0;
    velocity /= 4.0;
    assert_eq!(velocity, Vec3::new(1.5, -3.0, 4.5));
}
