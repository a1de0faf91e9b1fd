//! The session's own business gets done while the game's reliable messages keep a connection busy.

use inphase::model::{CuePolicy, ModelEvent};
use inphase::{Authority, ClientEvent, EntityId, MAX_HIDDEN_STATE_BYTES, Motion, ServerEvent, Vec3, View};
use inphase_lab::{Frames, Lab, Link, PeerId};

use crate::game::Game;
use crate::scene::{KIND, kind, lab, link};
use crate::walker::Walker;

/// A client that owns one entity.
fn owning() -> (Lab, PeerId, EntityId) {
    let mut lab = lab(kind(View::Buffered));
    lab.set_frames(PeerId::SERVER, Frames::PerSecond(30.0));
    let owner = lab.connect(link(100.0)).unwrap();
    lab.run_until_joined().unwrap();
    let entity = lab.client_mut(owner).spawn(KIND, Motion::at(Vec3::ZERO), &[]).unwrap();
    lab.idle(1.0);
    (lab, owner, entity)
}

fn hidden_state(lab: &Lab, entity: EntityId) -> Vec<u8> {
    lab.server().handover(entity).unwrap().hidden_state
}

/// Runs with `before_update` called at the start of each frame.
fn run_before_updates(lab: &mut Lab, seconds: f64, mut before_update: impl FnMut(&mut Lab, PeerId)) {
    let until_s = lab.now_s() + seconds;
    while let Some(peer) = lab.next_frame(until_s) {
        before_update(lab, peer);
        lab.update(peer);
    }
}

#[test]
fn corrections_do_not_send_an_owner_its_own_hidden_state() {
    let (mut lab, owner, entity) = owning();
    lab.client_mut(owner).set_hidden_state(entity, &[7; MAX_HIDDEN_STATE_BYTES]).unwrap();
    lab.idle(2.0);
    let mut corrections = 0;
    lab.run_for(30.0, |lab, peer| {
        if peer == PeerId::SERVER {
            lab.server_mut().push(entity, Vec3::X * 0.01).expect("the owner is still connected");
        }
        while let Some(event) = lab.client_mut(owner).poll_event() {
            if let ClientEvent::Corrected { handover, .. } = event {
                assert_eq!(handover.hidden_state.len(), MAX_HIDDEN_STATE_BYTES);
                corrections += 1;
            }
        }
    });
    let received = lab.client(owner).stats().traffic.message_bytes_received;
    assert!(corrections > 800 && received < 100_000, "{corrections} corrections took {received} B");
}

#[test]
fn a_correction_that_overtakes_the_game_leaves_the_hidden_state_in_the_handover() {
    let (mut lab, owner, _) = owning();
    let (client, server) = (lab.client_id(owner), lab.server_mut());
    let entity = server.spawn(KIND, Motion::at(Vec3::ZERO), &[]).unwrap();
    server.set_hidden_state(entity, b"fuel").unwrap();
    server.set_authority(entity, Authority::Owner(client)).unwrap();
    server.push(entity, Vec3::X).unwrap();
    lab.idle(1.0);
    let gained = std::iter::from_fn(|| lab.client_mut(owner).poll_event()).find_map(|event| match event {
        ClientEvent::AuthorityGained { handover, .. } => Some(handover.hidden_state),
        _ => None,
    });
    assert_eq!(gained.unwrap(), b"fuel");
}

#[test]
fn hidden_state_is_copied_though_the_game_sends_a_message_before_every_update() {
    let (mut lab, owner, entity) = owning();
    lab.client_mut(owner).set_hidden_state(entity, b"fuel").unwrap();
    run_before_updates(&mut lab, 2.0, |lab, peer| {
        if peer == owner {
            lab.client_mut(owner).send_message(b"hello").unwrap();
        }
    });
    assert_eq!(hidden_state(&lab, entity), b"fuel");
}

#[test]
fn a_large_model_state_is_sent_though_the_game_sends_a_message_before_every_update() {
    let mut game = Game::walking(Link::from_rtt_ms(100.0));
    game.lab.idle(1.0);
    let (entity, client) = (game.entity, game.lab.client_id(game.player));
    game.lab.set_frames(PeerId::SERVER, Frames::PerSecond(60.0));
    for byte in 1..=2 {
        game.lab.server_mut().edit::<Walker>(entity, |_, gear| gear.luggage = vec![byte; 3000]).unwrap();
        run_before_updates(&mut game.lab, 0.2, |lab, peer| {
            if peer == PeerId::SERVER {
                lab.server_mut().send_message(client, b"hello").unwrap();
            }
        });
    }
    run_before_updates(&mut game.lab, 1.0, |lab, peer| {
        if peer == PeerId::SERVER {
            lab.server_mut().send_message(client, b"hello").unwrap();
        }
    });
    assert_eq!(game.lab.client(game.player).aux::<Walker>(entity).unwrap().luggage.first(), Some(&2));
}

#[test]
fn an_owner_hands_back_its_hidden_state_and_last_cue_though_ten_seconds_of_messages_wait_either_way() {
    for is_upload in [true, false] {
        let (mut lab, owner, entity) = owning();
        let client = lab.client_id(owner);
        for _ in 0..40 {
            match is_upload {
                true => lab.client_mut(owner).send_message(&[0; 64_000]).unwrap(),
                false => lab.server_mut().send_message(client, &[0; 64_000]).unwrap(),
            }
        }
        lab.server_mut().set_authority(entity, Authority::Server).unwrap();
        lab.client_mut(owner).set_hidden_state(entity, b"fuel").unwrap();
        lab.client_mut(owner).raise_cue(entity, b"bang", CuePolicy::EVERYONE).unwrap();
        let (start_s, mut story) = (lab.now_s(), Vec::new());
        lab.run_for(15.0, |lab, _| {
            while let Some(event) = lab.server_mut().poll_event() {
                match event {
                    ServerEvent::Model(ModelEvent::Cue(cue)) => story.push(cue.bytes().unwrap().to_vec()),
                    ServerEvent::AuthorityChanged { .. } => {
                        assert!(lab.now_s() - start_s < 1.5, "upload {is_upload}: the handover timed out");
                        story.push(hidden_state(lab, entity));
                    }
                    _ => {}
                }
            }
        });
        assert_eq!(story, [b"bang", b"fuel"], "upload: {is_upload}");
    }
}

#[test]
fn a_waiting_spawn_is_admitted_though_it_has_boarded_one_that_waits_behind_it() {
    let (mut lab, owner, _) = owning();
    let [pilot, car] = [(); 2].map(|()| lab.client_mut(owner).spawn(KIND, Motion::at(Vec3::X), &[]).unwrap());
    lab.client_mut(owner).publish_on(pilot, car, Motion::at(Vec3::Y)).unwrap();
    lab.idle(3.0);
    let position = lab.server().entity(pilot).expect("it was refused").estimate(lab.server().now()).position;
    assert!(position.distance(Vec3::X + Vec3::Y) < 0.01, "{position:?}");
}

#[test]
fn other_players_reliable_cues_cannot_get_a_viewer_disconnected() {
    let (mut lab, viewer, _) = owning();
    let players: Vec<_> = (0..8).map(|_| lab.connect(link(50.0)).unwrap()).collect();
    lab.run_until_joined().unwrap();
    for &player in &players {
        lab.client_mut(player).spawn(KIND, Motion::at(Vec3::ZERO), &[]).unwrap();
    }
    for (seconds, cues_a_frame) in [(25.0, 7), (30.0, 0)] {
        lab.run_for(seconds, |lab, peer| {
            if peer == PeerId::SERVER {
                return while lab.server_mut().poll_event().is_some() {};
            }
            let client = lab.client_mut(peer);
            while client.poll_event().is_some() {}
            let own = client.controlled().next().unwrap();
            for _ in (0..cues_a_frame).filter(|_| peer != viewer) {
                client.raise_cue(own, &[0; 256], CuePolicy::EVERYONE).unwrap();
            }
        });
    }
    assert_eq!(lab.client(viewer).entities().count(), 9);
}
