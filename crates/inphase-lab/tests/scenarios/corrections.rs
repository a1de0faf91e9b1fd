//! The server overrules an owner: by the game's choice, or because the owner broke a limit.

use inphase::{ClientEvent, Error, Kind, Motion, OwnerLimits, ServerEvent, Vec3, View, Violation};
use inphase_lab::Link;

use crate::crew::{Crew, SPEED_MPS};
use crate::scene::{KIND, kind, link};

fn limited() -> Kind {
    let mut limits = OwnerLimits::default();
    limits.max_speed_mps = Some(SPEED_MPS);
    limits.max_acceleration_mps2 = Some(15.0);
    limits.bounds = Some((Vec3::new(-1e3, -1e3, -1.0), Vec3::new(1e3, 1e3, 1.0)));
    kind(View::Buffered).with_owner_limits(limits)
}

fn refusals(crew: &Crew) -> Vec<Violation> {
    let reason = |event: &ServerEvent| match event {
        ServerEvent::OwnerCorrected { violation, .. } => Some(*violation),
        _ => None,
    };
    crew.server_events.iter().filter_map(reason).collect()
}

#[test]
fn states_in_flight_do_not_undo_a_teleport() {
    let mut crew = Crew::new(kind(View::Buffered), 2, &link(300.0));
    let high = Motion::at(Vec3::Z * 500.0).with_velocity(Vec3::X * SPEED_MPS);
    crew.lab.server_mut().teleport(crew.vehicle, high).unwrap();
    for _ in 0..120 {
        crew.fly(1.0 / 60.0);
        assert!((crew.on_server().position.z - 500.0).abs() < 0.01);
    }
    assert_eq!(crew.count(crew.peers[0], |event| matches!(event, ClientEvent::Corrected { .. })), 1);
    for seen in crew.seen.values() {
        let heights: Vec<_> = seen.iter().map(|seen| seen.shown.position.z.round()).collect();
        assert!(
            heights.is_sorted()
                && heights.iter().all(|&z| z == 0.0 || z == 500.0)
                && heights.ends_with(&[500.0])
        );
    }
}

#[test]
fn states_in_flight_do_not_undo_a_push() {
    let mut crew = Crew::new(kind(View::Buffered), 1, &link(300.0));
    let ahead = crew.on_server().velocity / SPEED_MPS;
    crew.lab.server_mut().push(crew.vehicle, ahead * 20.0).unwrap();
    for _ in 0..120 {
        crew.fly(1.0 / 60.0);
        assert!((crew.on_server().velocity.length() - SPEED_MPS - 20.0).abs() < 0.5);
    }
}

#[test]
fn an_honest_owner_at_its_limit_on_a_bad_link_is_never_refused() {
    let bad = Link::from_rtt_ms(300.0)
        .with_jitter_ms(100.0)
        .with_burst_loss(15.0, 10.0)
        .with_reordering(10.0, 200.0);
    let mut crew = Crew::new(limited(), 1, &bad);
    crew.fly(30.0);
    crew.lab.freeze(crew.peers[0], 2.0);
    crew.fly(30.0);
    assert_eq!(refusals(&crew), []);
}

#[test]
fn an_owner_past_a_limit_is_refused_and_put_back() {
    type Cheat = fn(&mut inphase::Body);
    let cheats: [(Cheat, Violation); 4] = [
        (|body| body.position.x += 100.0, Violation::MovedTooFar),
        (|body| body.velocity *= 1.1, Violation::TooFast),
        (|body| body.velocity = -body.velocity, Violation::AcceleratedTooHard),
        (|body| body.position.z += 2.0, Violation::OutOfBounds),
    ];
    for (cheat, reason) in cheats {
        let mut crew = Crew::new(limited(), 2, &link(150.0));
        let honest = crew.pilots[&crew.peers[0]];
        cheat(&mut crew.pilots.get_mut(&crew.peers[0]).unwrap().body);
        crew.fly(1.0);
        assert_eq!(refusals(&crew), [reason]);
        let put_back = crew.pilots[&crew.peers[0]];
        let expected = if reason == Violation::OutOfBounds { honest } else { honest.at(put_back.time) };
        assert!(put_back.body.position.distance(expected.body.position) < 3.0, "{reason}");
        assert!(crew.seen[&crew.peers[1]].iter().all(|seen| seen.shown.position.z.abs() < 0.01));
    }
}

#[test]
fn an_owner_cannot_ride_far_out_on_a_base() {
    let mut limits = OwnerLimits::default();
    limits.max_base_distance_m = Some(10.0);
    let mut crew = Crew::new(kind(View::Buffered).with_owner_limits(limits), 1, &link(20.0));
    let (owner, base) = (crew.peers[0], crew.vehicle);
    let rider = crew.lab.client_mut(owner).spawn(KIND, Motion::at(Vec3::ZERO), &[]).unwrap();
    for (distance_m, expected) in [(9.0, &[][..]), (11.0, &[Violation::TooFarFromBase])] {
        crew.fly(0.1);
        crew.lab.client_mut(owner).publish_on(rider, base, Motion::at(Vec3::X * distance_m)).unwrap();
        crew.lab.idle(0.5);
        crew.server_events.extend(std::iter::from_fn(|| crew.lab.server_mut().poll_event()));
        assert_eq!(refusals(&crew), expected);
    }
}

#[test]
fn provoking_corrections_does_not_renew_an_owner_s_grace() {
    let mut crew = Crew::new(limited(), 1, &link(20.0));
    let mut accepted_jumps = 0;
    for _ in 0..5 {
        for jump_m in [25.0, 500.0] {
            let (before, body) =
                (refusals(&crew).len(), &mut crew.pilots.get_mut(&crew.peers[0]).unwrap().body);
            body.position += body.velocity * (jump_m / SPEED_MPS);
            crew.fly(0.2);
            accepted_jumps += usize::from(refusals(&crew).len() == before);
        }
    }
    assert_eq!(accepted_jumps, 1);
}

#[test]
fn a_motion_that_is_not_a_number_is_refused_before_it_leaves() {
    let mut crew = Crew::new(kind(View::Present), 2, &link(100.0));
    let error = crew
        .lab
        .client_mut(crew.peers[0])
        .publish(crew.vehicle, Motion::at([f64::NAN, 0.0, 0.0]))
        .unwrap_err();
    assert!(matches!(error, Error::InvalidMotion(_)) && error.to_string().contains("position"));
    crew.fly(1.0);
    assert!(crew.seen.values().flatten().all(|seen| seen.shown.position.is_finite()));
}

#[test]
fn the_games_own_check_refuses_spawns_and_states() {
    let mut crew = Crew::new(kind(View::Buffered), 1, &link(100.0));
    crew.lab.server_mut().set_owner_check(|report| report.body.position.z < 10.0 && !report.teleported);
    let owner = crew.lab.client_mut(crew.peers[0]);
    let too_high = owner.spawn(KIND, Motion::at(Vec3::Z * 20.0), &[]).unwrap();
    owner.teleport(crew.vehicle, Motion::at(Vec3::ZERO)).unwrap();
    crew.fly(1.0);
    assert_eq!(refusals(&crew), [Violation::RefusedByGame]);
    let is_refusal = |event: &ClientEvent| matches!(event, ClientEvent::SpawnRefused { entity, .. } if *entity == too_high);
    assert_eq!(crew.count(crew.peers[0], is_refusal), 1);
    assert_eq!(crew.lab.client(crew.peers[0]).entities().count(), 1);
}

#[test]
fn an_owner_that_never_reads_of_a_correction_gets_an_error() {
    let mut crew = Crew::new(kind(View::Buffered), 1, &link(100.0));
    let (owner, vehicle) = (crew.peers[0], crew.vehicle);
    crew.lab.server_mut().push(vehicle, Vec3::X).unwrap();
    crew.lab.idle(0.5);
    assert_eq!(crew.lab.client_mut(owner).publish(vehicle, Motion::at(Vec3::ZERO)), Ok(()));
    crew.lab.idle(1.0);
    assert_eq!(
        crew.lab.client_mut(owner).publish(vehicle, Motion::at(Vec3::ZERO)),
        Err(Error::UnreadEvent(vehicle))
    );
}
