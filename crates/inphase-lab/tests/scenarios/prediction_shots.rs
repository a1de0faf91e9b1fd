//! Predicted projectiles, and hit tests against what a shooter saw.

use std::time::Duration;

use inphase::model::{Model, ModelEvent, Step};
use inphase::{ClientEvent, EntityId, Error, Kind, Motion, RewindLimits, Vec3, View};
use inphase_lab::{Link, PeerId};

use crate::game::Game;
use crate::scene::{Scene, circle, kind, largest};
use crate::walker::{Walker, still};

const SHELL: &str = "shell";
const MUZZLE_MPS: f64 = 60.0;

/// Flies level, at a metre a tick, and bursts on a wall at x = 0.
struct Shell;

impl Model for Shell {
    type Input = ();
    type State = Vec3;
    type Aux = ();
    type Cue = Vec3;
    type Debug = ();
    type World = ();

    fn start(&self, motion: &Motion) -> Vec3 {
        motion.position
    }

    fn step(&self, position: &mut Vec3, _: &(), step: &mut Step<Self>) {
        position.x += MUZZLE_MPS * step.seconds();
        if self.is_finished(position) {
            step.raise(*position);
        }
    }

    fn motion(&self, position: &Vec3) -> Motion {
        Motion::at(*position).with_velocity(Vec3::X * MUZZLE_MPS)
    }

    fn is_finished(&self, position: &Vec3) -> bool {
        position.x >= 0.0
    }
}

fn fire(shell: Kind, ticks_to_live: u32) -> (Game, EntityId) {
    let mut game = Game::new([Walker::PLAIN.kind(), shell.with_model(Shell)], Link::from_rtt_ms(150.0));
    game.play(2.0, still);
    let muzzle = Motion::at([0.25 - f64::from(ticks_to_live), 1.0, 0.0]);
    let shell = game.lab.client_mut(game.player).spawn_predicted(SHELL, muzzle, &[]).unwrap();
    game.play(2.0, still);
    (game, shell)
}

fn lives(game: &Game, peer: PeerId, shell: EntityId) -> (usize, usize) {
    (game.count(peer, &ClientEvent::Appeared(shell)), game.count_gone(peer, shell))
}

#[test]
fn a_predicted_projectile_appears_once_and_follows_the_servers_path() {
    for ticks_to_live in [1, 2, 5, 9, 10, 18] {
        let (mut game, shell) = fire(Kind::new(SHELL).with_view(View::Buffered), ticks_to_live);
        assert_eq!(lives(&game, game.player, shell), (1, 1), "{ticks_to_live} ticks");
        assert_eq!(lives(&game, game.viewer, shell), (1, 1), "{ticks_to_live} ticks");
        assert_eq!((game.lab.server().entities().count(), game.stats().corrections), (1, 0));

        let burst = |peer| {
            let cues = game.model_events(peer).filter_map(|(_, event)| match event {
                ModelEvent::Cue(cue) => Some((cue.time, cue.of_model::<Shell>().unwrap())),
                ModelEvent::CueConfirmed(_) => None,
                other => panic!("{other:?}"),
            });
            cues.collect::<Vec<_>>()
        };
        let [(time, place)] = burst(PeerId::SERVER)[..] else { panic!("one burst") };
        for peer in [game.player, game.viewer] {
            assert_eq!(burst(peer), [(time, place)]);
            let on_path = |at: inphase::SharedTime| place + Vec3::X * (MUZZLE_MPS * at.secs_since(time));
            let drawn = game.drawn(peer, shell);
            let error_m =
                largest(drawn.iter().map(|frame| frame.shown.position.distance(on_path(frame.shown.time))));
            assert!(error_m < 0.005, "{ticks_to_live} ticks, {peer:?}: {error_m} m");
        }
    }
}

#[test]
fn a_refused_projectile_goes_for_good_and_its_cue_is_cancelled() {
    for (ticks_to_live, cancelled) in [(3, 1), (60, 0)] {
        let (game, shell) = fire(Kind::new(SHELL).server_only(), ticks_to_live);
        assert_eq!((lives(&game, game.player, shell), lives(&game, game.viewer, shell)), ((1, 1), (0, 0)));
        let refusals =
            game.events.iter().filter(|(.., event)| matches!(event, ClientEvent::SpawnRefused { .. }));
        let cancellations =
            game.model_events(game.player).filter(|(_, event)| matches!(event, ModelEvent::CueCancelled(_)));
        assert_eq!((refusals.count(), cancellations.count()), (1, cancelled));
    }
}

#[test]
fn the_rewound_pose_is_what_the_shooter_saw_while_its_delay_adapts() {
    let mut scene = Scene::new(kind(View::Buffered), Link::from_rtt_ms(60.0), circle);
    scene.fly(3.0, circle);
    let (mut delays_s, mut misses_m) = (Vec::new(), Vec::new());
    *scene.lab.link_mut(scene.viewer) = Link::from_rtt_ms(140.0).with_jitter_ms(30.0).with_loss_percent(5.0);
    for _ in 0..80 {
        let seen = *scene.fly(0.05, circle).last().unwrap();
        // The shot is on its way.
        scene.fly(0.1, circle);
        let rewound =
            scene.lab.server_mut().rewind(scene.entity, &seen.shown, &RewindLimits::default()).unwrap();
        assert!(rewound.body.position.distance(seen.shown.position) < 0.01, "{rewound:?}");
        delays_s.push(seen.delay_s());
        misses_m.push(rewound.truth.position.distance(seen.shown.position));
    }
    assert!(delays_s[79] - delays_s[0] > 0.02, "the delay adapted: {delays_s:?}");
    assert!(largest(misses_m) < 0.01, "the instant alone is enough");
}

#[test]
fn a_shot_cannot_claim_a_pose_or_an_instant_beyond_the_limits() {
    let mut scene = Scene::new(kind(View::Buffered), Link::from_rtt_ms(60.0), circle);
    let honest = scene.fly(3.0, circle).last().unwrap().shown;
    let (limits, target, server) = (RewindLimits::default(), scene.entity, scene.lab.server_mut());
    for (shift_m, is_as_seen) in [(0.2, true), (0.3, false), (f64::NAN, false)] {
        let mut seen = honest;
        seen.position.z += shift_m;
        let rewound = server.rewind(target, &seen, &limits).unwrap();
        assert_eq!((rewound.is_as_seen, rewound.body == rewound.truth), (is_as_seen, !is_as_seen));
    }
    for time in [honest.time - Duration::from_millis(500), honest.time + Duration::from_secs(1)] {
        let mut seen = honest;
        seen.time = time;
        assert!(matches!(server.rewind(target, &seen, &limits), Err(Error::OutsideRewindWindow { .. })));
    }
}

#[test]
fn a_targets_signals_are_read_at_the_instant_seen() {
    let crouching = kind(View::Buffered).with_signal(inphase::Signal::boolean("crouched"));
    let mut scene = Scene::new(crouching, Link::from_rtt_ms(60.0), circle);
    let seen = scene.fly(3.0, circle).last().unwrap().shown;
    scene.lab.client_mut(scene.owner).set_signal(scene.entity, "crouched", 1.0).unwrap();
    scene.fly(0.2, circle);
    let target = scene.lab.server().entity(scene.entity).unwrap();
    assert_eq!((target.signal_at("crouched", seen.time), target.signal("crouched")), (Some(0.0), Some(1.0)));
}
