//! A client whose level is not the server's is told so, in a game that has no scenes.

use inphase::model::{ModelEvent, ModelFault};
use inphase::{Authority, ClientEvent, Kind, Motion, Quat, Schema, ServerConfig};
use inphase_lab::PeerId;
use inphase_movement::{Character, Level};

use crate::harbour::slab;
use crate::lobby::{Lobby, SEEDS, SERVER, named};

/// A floor, and a box beside it that differs with `edition`.
fn level(edition: u32) -> Level {
    let mut geometry = slab(100.0);
    geometry.add_box([60.0, f64::from(edition), 0.0], Quat::IDENTITY, [1.0; 3]).unwrap();
    Level::new(geometry)
}

fn lobby(seed: u64) -> Lobby {
    let schema = Schema::new("levels").with_kind(Kind::new("person").with_model(Character::default()));
    let mut lobby = Lobby::of(schema, ServerConfig::default(), seed);
    lobby.server().set_world(level(0));
    lobby.play(1.0);
    lobby
}

fn spawn_for(lobby: &mut Lobby, peer: PeerId) {
    let (person, id) = (lobby.server().spawn("person", Motion::at([0.0; 3]), &[]).unwrap(), lobby.id(peer));
    lobby.server().set_authority(person, Authority::Predicted(id)).unwrap();
}

fn faults(lobby: &Lobby, peer: PeerId) -> Vec<ModelFault> {
    lobby.heard(peer, |event| match *event {
        ClientEvent::Model(ModelEvent::Fault { fault, .. }) => Some(fault),
        _ => None,
    })
}

#[test]
fn a_client_with_another_level_is_told_once_and_again_only_after_it_has_had_the_right_one() {
    for seed in SEEDS {
        let mut lobby = lobby(seed);
        let [right, wrong, empty] = lobby.join(["ann", "bob", "cy"].map(named));
        for (peer, level) in [(right, level(0)), (wrong, level(1)), (empty, Level::default())] {
            lobby.client(peer).set_world(level);
            spawn_for(&mut lobby, peer);
        }
        lobby.play(5.5);
        assert_eq!([right, wrong, empty].map(|peer| faults(&lobby, peer).len()), [0, 1, 1]);
        let fault = faults(&lobby, wrong)[0];
        assert!(matches!(fault, ModelFault::WrongWorld(_)));
        assert!(fault.to_string().contains("Level is not the server's"), "{fault}");

        spawn_for(&mut lobby, wrong);
        lobby.client(empty).set_world(level(0));
        lobby.play(10.0);
        assert_eq!([right, wrong, empty].map(|peer| faults(&lobby, peer).len()), [0; 3]);
        lobby.server().set_world(level(2));
        lobby.play(7.0);
        assert_eq!([right, wrong, empty].map(|peer| faults(&lobby, peer).len()), [1, 0, 1]);
    }
}

#[test]
fn a_level_that_both_sides_change_during_play_raises_no_alarm() {
    // Seconds between changes, and by how much the client is behind.
    for (seed, (period_s, lag_s)) in (1..).zip([(8.0, 3.0), (8.0, -3.0), (1.0, 0.4), (0.1, 0.3)]) {
        let mut lobby = lobby(seed);
        let [ann] = lobby.join([named("ann")]);
        lobby.client(ann).set_world(level(0));
        spawn_for(&mut lobby, ann);
        lobby.run(30.0, |lobby, peer| {
            let edition = |t_s: f64| (t_s.clamp(0.0, 20.0) / period_s) as u32;
            let t_s = lobby.lab.now_s() - 4.0;
            if peer == SERVER {
                lobby.server().set_world(level(edition(t_s)));
            } else {
                lobby.client(peer).set_world(level(edition(t_s - lag_s)));
            }
        });
        assert_eq!(faults(&lobby, ann), []);
    }
}
