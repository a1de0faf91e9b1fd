//! Inputs that are brief, missing, delayed or not to be trusted.

use std::time::Duration;

use inphase::model::{ModelEvent, Stepping};
use inphase::{Authority, ClientConfig, Error, Motion, Schema, SharedTime, TimeSource, Vec3};
use inphase_lab::{Clock, Frames, Lab, Link, Peer, PeerId};

use crate::game::{Game, jolt_m, lab_of};
use crate::walker::{Keys, TOP_SPEED_MPS, WALKER, Walker, ahead, restless, still};

const VARIABLE: Walker =
    Walker { stepping: Stepping::Variable { max_step: Duration::from_millis(10) }, ..Walker::PLAIN };

fn spawn_on_server(lab: &mut Lab, player: PeerId) -> inphase::EntityId {
    let (client, entity) =
        (lab.client_id(player), lab.server_mut().spawn(WALKER, Motion::at(Vec3::ZERO), &[]).unwrap());
    lab.server_mut().set_authority(entity, Authority::Predicted(client)).unwrap();
    entity
}

/// One tap in each of `count` frames, `every` frames apart.
fn tapping(count: u32, every: u32) -> impl FnMut(f64) -> Keys {
    let mut frames = 0..;
    move |_| Keys {
        taps: frames.next().is_some_and(|n| n % every == 0 && n / every < count).into(),
        ..Keys::default()
    }
}

#[test]
fn each_tap_acts_exactly_once() {
    let schema = Schema::new("taps").with_kind(Walker::PLAIN.kind()).with_tick_rate_hz(30.0);
    let peer = Peer::on(Link::from_rtt_ms(100.0)).with_frames(Frames::PerSecond(240.0));
    let mut game = Game::start(Lab::new(schema, 1).unwrap(), peer, spawn_on_server);
    game.run(1.0, |_, _| {});
    let expect = |game: &mut Game, taps: u32| {
        game.play(2.0, still);
        let played = game.model_events(game.player).filter(|(_, event)| matches!(event, ModelEvent::Cue(_)));
        let played = played.count() as u32;
        assert_eq!((game.truth().taps, game.predicted().taps, played), (taps, taps, taps));
    };
    game.play(3.0, tapping(100, 5));
    expect(&mut game, 100);

    game.lab.freeze(game.player, 5.0 / 30.0);
    game.play(1.0, tapping(1, 1));
    expect(&mut game, 101);

    game.lab.link_mut(game.player).up.drop_next = 10;
    game.play(1.0, tapping(5, 17));
    expect(&mut game, 106);
}

#[test]
fn the_model_can_tell_that_an_input_is_a_guess_and_its_age() {
    let mut game = Game::walking(Link::from_rtt_ms(100.0));
    game.play(2.0, ahead);
    assert_eq!(game.truth().oldest_guess, Duration::ZERO);
    game.lab.link_mut(game.player).up.blocked = true;
    game.play(0.5, ahead);
    game.lab.link_mut(game.player).up.blocked = false;
    game.play(1.0, ahead);
    let walk = game.truth();
    assert!((450..=520).contains(&walk.oldest_guess.as_millis()), "{walk:?}");

    game.lab.link_mut(game.player).up.blocked = true;
    game.play(2.0, ahead);
    let coasted_m = game.truth().position.x - walk.position.x;
    assert!((5.0..6.0).contains(&coasted_m), "the last input is held for half a second: {coasted_m} m");
}

#[test]
fn inputs_ten_thousand_ticks_old_or_ahead_are_refused() {
    for (walker, ticks) in [(Walker::PLAIN, 1e4), (Walker::PLAIN, -1e4), (VARIABLE, 1e4), (VARIABLE, -1e4)] {
        let mut lab = lab_of([walker.kind()]);
        let mut config = ClientConfig::default();
        config.time_source = TimeSource::External { offset: SharedTime::from_secs_f64(ticks / 60.0) };
        let peer =
            Peer::on(Link::from_rtt_ms(50.0)).with_clock(lab.clock(PeerId::SERVER)).with_config(config);
        lab.idle(0.1);
        let mut game = Game::start(lab, peer, spawn_on_server);
        game.run(0.5, |_, _| {});
        game.play(4.5, ahead);
        let walk = game.truth();
        assert!(game.lab.traffic_up(game.player).datagram_bytes > 3000, "the client does send them");
        assert!(walk.position == Vec3::ZERO && walk.steps <= 2 * 301, "{ticks}: {walk:?}");
    }
}

#[test]
fn a_client_whose_clock_runs_fast_gains_no_distance() {
    for walker in [Walker::PLAIN, VARIABLE] {
        // Moves that run on arrival may be a quarter of a second early.
        let slack_s = if walker.stepping == Stepping::Fixed { 0.02 } else { 0.27 };
        let peer = Peer::on(Link::from_rtt_ms(100.0)).with_clock(Clock::default().with_drift_ppm(200_000.0));
        let mut game = Game::new([walker.kind()], peer);
        for elapsed_s in (1..=20).map(f64::from) {
            game.play(1.0, ahead);
            let distance_m = game.truth().position.x;
            assert!(distance_m <= TOP_SPEED_MPS * (elapsed_s + slack_s), "{distance_m} m in {elapsed_s} s");
        }
    }
}

#[test]
fn input_for_anothers_entity_is_refused() {
    let mut game = Game::walking(Link::from_rtt_ms(100.0));
    game.play(1.0, still);
    let entity = game.entity;
    assert_eq!(
        game.lab.client_mut(game.viewer).set_input::<Walker>(entity, ahead(0.0)),
        Err(Error::NotAuthority(entity))
    );
    assert_eq!(game.lab.server_mut().set_input::<Walker>(entity, ahead(0.0)), Err(Error::Predicted(entity)));

    // The player does not hear that it has lost control, and goes on sending.
    game.lab.link_mut(game.player).down.blocked = true;
    let heir = Authority::Predicted(game.lab.client_id(game.viewer));
    game.lab.server_mut().set_authority(entity, heir).unwrap();
    let before = game.truth();
    game.play(2.0, ahead);
    let after = game.truth();
    assert!(game.predicted().position.x > 19.0);
    assert!(after.position == before.position && after.steps - before.steps <= 121, "{after:?}");
}

#[test]
fn an_input_that_is_not_a_number_cannot_spoil_the_state() {
    struct Trusting;
    impl inphase::model::Model for Trusting {
        type Input = f64;
        type State = f64;
        type Aux = ();
        type Cue = ();
        type Debug = ();
        type World = ();

        fn start(&self, _: &Motion) -> f64 {
            0.0
        }

        fn step(&self, x: &mut f64, speed: &f64, step: &mut inphase::model::Step<Self>) {
            *x += speed * step.seconds();
        }

        fn motion(&self, x: &f64) -> Motion {
            Motion::at(Vec3::X * *x)
        }
    }
    let mut game = Game::new([inphase::Kind::new(WALKER).with_model(Trusting)], Link::from_rtt_ms(100.0));
    let Game { player, entity, .. } = game;
    for speed in [1.0, f64::NAN, 0.0] {
        game.run(1.0, |lab, _| lab.client_mut(player).set_input::<Trusting>(entity, speed).unwrap());
    }
    assert_eq!(game.faults_of(entity), [inphase::model::ModelFault::InvalidMotion]);
    for peer in [player, game.viewer] {
        assert!(game.drawn(peer, entity).iter().all(|frame| frame.shown.position.is_finite()));
        assert!((game.lab.shown(peer, entity).unwrap().position.x - 1.0).abs() < 0.05);
    }
}

#[test]
fn input_delay_shortens_replays_and_can_change_while_playing() {
    let mut game = Game::walking(Link::from_rtt_ms(200.0));
    game.play(2.0, ahead);
    game.forget();
    let replay_lengths = [0, 100, 0].map(|delay_ms| {
        game.lab.client_mut(game.player).set_input_delay(Duration::from_millis(delay_ms));
        game.play(3.0, ahead);
        let before = game.stats();
        assert!(before.input_delay.abs_diff(Duration::from_millis(delay_ms)) < Duration::from_millis(1));
        game.shove([0.0, 0.01, 0.0]);
        game.play(1.0, ahead);
        game.stats().replayed_steps - before.replayed_steps
    });
    let [prompt, delayed, prompt_again] = replay_lengths;
    assert!((prompt - delayed).abs_diff(6) <= 1 && prompt.abs_diff(prompt_again) <= 1, "{replay_lengths:?}");
    assert_eq!((game.stats().corrections, game.stats().late_inputs), (3, 0));
    assert!(jolt_m(&game.drawn(game.player, game.entity)) < 0.02);
}

#[test]
fn variable_steps_answer_in_every_frame_and_are_split_alike_on_both_sides() {
    for frames in [Frames::UnevenMs(3.0, 45.0), Frames::PerSecond(240.0)] {
        let link = Link::from_rtt_ms(120.0).with_jitter_ms(20.0).with_loss_percent(5.0);
        let mut game = Game::new([VARIABLE.kind()], Peer::on(link).with_frames(frames));
        game.play(20.0, restless);
        assert_eq!(game.stats().corrections, 0, "{frames:?}");
        assert!(game.truth().longest_step_s <= 0.01);

        let Game { player, entity, .. } = game;
        for stick in [4, -4, 4, -4] {
            while game.lab.next_frame(f64::MAX) != Some(player) {}
            let before = game.lab.shown(player, entity).unwrap().position;
            game.lab
                .client_mut(player)
                .set_input::<Walker>(entity, Keys { stick: [stick, 0], ..Keys::default() })
                .unwrap();
            game.lab.update(player);
            assert!((game.lab.shown(player, entity).unwrap().position - before).x * f64::from(stick) > 0.0);
        }
        game.shove([0.0, 1.0, 0.0]);
        game.play(3.0, still);
        assert!(game.stats().corrections == 1 && game.error_m() < 1e-6, "{:?}", game.stats());
    }
}

#[test]
fn variable_steps_recover_from_a_freeze_and_an_outage() {
    let mut game = Game::new(
        [VARIABLE.kind()],
        Peer::on(Link::from_rtt_ms(100.0)).with_frames(Frames::UnevenMs(5.0, 20.0)),
    );
    game.play(2.0, restless);
    game.lab.freeze(game.player, 2.0);
    game.play(4.0, restless);
    game.lab.link_mut(game.player).up.blocked = true;
    game.play(1.5, restless);
    game.lab.link_mut(game.player).up.blocked = false;
    game.play(1.5, restless);
    let settled = game.stats();
    game.play(3.0, restless);
    game.play(1.0, still);
    assert!(game.stats().corrections == settled.corrections && game.error_m() < 1e-6, "{:?}", game.stats());
}
