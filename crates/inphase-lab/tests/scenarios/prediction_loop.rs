//! Predicting, being corrected, and keeping ahead of the server.

use inphase::model::{ModelEvent, SnapCause};
use inphase_lab::experiments::{Predict, PredictScore};
use inphase_lab::{Frames, Link, Peer, PeerId};

use crate::game::{Game, jolt_m, velocities};
use crate::scene::largest;
use crate::walker::{Keys, TOP_SPEED_MPS, Walker, ahead, restless, still};

fn run_course(link: Link, seconds: f64, shove_every_s: Option<f64>, seed: u64) -> PredictScore {
    let mut predict = Predict::default();
    (predict.link, predict.seconds, predict.shove_every_s, predict.seed) =
        (link, seconds, shove_every_s, seed);
    predict.run(|_| {}).unwrap()
}

#[test]
fn ten_minutes_on_a_clean_link_bring_no_correction_and_no_late_input() {
    for rtt_ms in [0.0, 130.0, 400.0] {
        let mut game = Game::walking(Link::from_rtt_ms(rtt_ms));
        game.lab.disconnect(game.viewer, "not needed");
        game.play(600.0, restless);
        let stats = game.stats();
        assert_eq!((stats.corrections, stats.late_inputs, stats.snaps), (0, 0, 0), "{rtt_ms} ms");
        assert!(stats.tick.number() - stats.confirmed_tick.number() < 45, "{stats:?}");
    }
}

#[test]
fn on_the_obstacle_course_only_shoves_are_corrected_and_the_lead_is_small() {
    for (seed, rtt_ms) in (1..).zip([0.0, 35.0, 150.0, 400.0]) {
        let score = run_course(Link::from_rtt_ms(rtt_ms), 20.0, Some(4.0), seed);
        assert_eq!((score.shoves, score.corrections, score.late_inputs), (5, 5, 0), "{rtt_ms} ms");
        assert!(score.final_error_m < 1e-6, "{score:?}");
        assert!((0.0..2000.0 / 60.0).contains(&(score.lead_ms - rtt_ms / 2.0)), "{score:?}");
    }
}

#[test]
fn on_a_bad_link_corrections_are_rare_and_inputs_are_cheap() {
    for seed in 1..=3 {
        let link = Link::from_rtt_ms(150.0).with_jitter_ms(20.0).with_loss_percent(5.0);
        let score = run_course(link, 60.0, None, seed);
        assert!(score.corrections <= 1 && score.up_bytes_per_s < 2500.0, "{score:?}");
    }
}

#[test]
fn a_lost_spawn_and_early_losses_cost_no_correction() {
    let mut game = Game::walking(Link::from_rtt_ms(150.0));
    for _ in 0..3 {
        game.lab.link_mut(game.player).up.blocked = true;
        game.play(0.05, restless);
        game.lab.link_mut(game.player).up.blocked = false;
        game.play(0.5, restless);
    }
    game.play(1.0, restless);
    assert_eq!((game.stats().corrections, game.stats().late_inputs), (0, 0));
}

#[test]
fn a_key_moves_the_player_in_the_frame_that_it_is_pressed() {
    let mut game = Game::walking(Link::from_rtt_ms(400.0));
    game.play(2.0, still);
    game.play(1.0 / 60.0, ahead);
    assert!(game.lab.shown(game.player, game.entity).unwrap().position.x > 0.0);
    assert_eq!(game.truth().position.x, 0.0);
}

#[test]
fn the_player_is_shown_smoothly_between_ticks_at_any_frame_rate() {
    for frames in [Frames::PerSecond(30.0), Frames::PerSecond(144.0), Frames::UnevenMs(4.0, 30.0)] {
        let mut game = Game::walking(Peer::on(Link::from_rtt_ms(100.0)).with_frames(frames));
        game.play(4.0, ahead);
        game.forget();
        game.play(4.0, ahead);
        let seen = velocities(&game.drawn(game.player, game.entity));
        let error = largest(seen.iter().map(|velocity| velocity.x / TOP_SPEED_MPS - 1.0));
        assert!(error < 0.02, "{frames:?}: {error}");
        let state = game.lab.client_mut(game.player).shown_state::<Walker>(game.entity).unwrap();
        assert!(state.position.distance(game.lab.shown(game.player, game.entity).unwrap().position) < 1e-6);
    }
}

#[test]
fn one_shove_is_one_replay_and_its_offset_decays_without_oscillating() {
    let mut game = Game::walking(Link::from_rtt_ms(150.0));
    game.play(2.0, ahead);
    game.forget();
    game.shove([0.0, 0.5, 0.0]);
    game.play(2.0, ahead);

    let events: Vec<_> = game.model_events(game.player).map(|(_, event)| event).collect();
    assert!(matches!(events[0], ModelEvent::Corrected { error_m, .. } if (error_m - 0.5).abs() < 1e-9));
    let stats = game.stats();
    assert_eq!((stats.corrections, stats.snaps), (1, 0));
    assert!((9..=13).contains(&stats.replayed_steps), "{stats:?}");
    let drawn = game.drawn(game.player, game.entity);
    assert!(velocities(&drawn).iter().all(|velocity| velocity.y >= 0.0));
    assert!(drawn.iter().all(|frame| frame.shown.position.y <= 0.5) && jolt_m(&drawn) < 0.03);
    assert_eq!(drawn.last().unwrap().shown.position.y, 0.5);
}

#[test]
fn a_correction_too_large_to_blend_is_a_snap_that_says_so() {
    let mut game = Game::walking(Link::from_rtt_ms(100.0));
    game.play(1.0, still);
    game.shove([0.0, 100.0, 0.0]);
    game.play(1.0, still);
    assert_eq!(game.snaps(), [SnapCause::TooFar]);
    let drawn = game.drawn(game.player, game.entity);
    assert!(drawn.iter().all(|frame| [0.0, 100.0].contains(&frame.shown.position.y)));
}

#[test]
fn a_difference_that_the_model_tolerates_is_not_replayed() {
    let kind = Walker { tolerance_m: Some(0.1), ..Walker::PLAIN }.kind();
    let mut game = Game::new([kind], Link::from_rtt_ms(100.0));
    for corrections in [0, 1] {
        game.play(1.0, ahead);
        game.shove([0.0, 0.06, 0.0]);
        game.play(2.0, ahead);
        assert_eq!(game.stats().corrections, corrections);
    }
}

#[test]
fn a_second_of_latency_each_way_is_replayed_like_any_other() {
    let mut game = Game::walking(Link::from_rtt_ms(2000.0));
    game.play(5.0, restless);
    game.shove([0.0, 2.0, 0.0]);
    game.play(4.0, still);
    let stats = game.stats();
    assert_eq!((stats.corrections, stats.snaps, stats.late_inputs), (1, 0, 0));
    assert!(game.error_m() < 1e-6);
}

#[test]
fn a_correction_older_than_the_history_converges_with_one_snap_and_says_so() {
    let mut game = Game::walking(Link::from_rtt_ms(40.0));
    game.play(3.0, restless);
    game.lab.link_mut(game.player).down.delay_ms = 1000.0;
    game.shove([0.0, 3.0, 0.0]);
    game.play(5.0, restless);
    game.play(3.0, still);
    assert_eq!(game.snaps(), [SnapCause::OlderThanHistory]);
    assert_eq!(game.stats().snaps, 1);
    assert!(game.error_m() < 1e-6);
}

#[test]
fn after_a_freeze_inputs_count_again_within_a_second_and_at_most_one_snap() {
    for (seconds, is_suspended) in [0.3, 5.0, 60.0].into_iter().flat_map(|s| [(s, false), (s, true)]) {
        let mut game = Game::walking(Link::from_rtt_ms(150.0));
        game.play(3.0, ahead);
        if is_suspended {
            game.lab.suspend(game.player, seconds)
        } else {
            game.lab.freeze(game.player, seconds)
        }
        game.play(seconds, ahead);
        game.play(0.5, |_| Keys { stick: [0, 7], ..Keys::default() });
        assert_eq!(game.truth().velocity.y, 7.0, "{seconds} s");
        game.play(0.5, restless);
        let settled = game.stats();
        game.play(3.0, restless);
        let stats = game.stats();
        assert!(stats.snaps <= 1 && game.lead_ticks() <= 8, "{seconds} s: {stats:?}");
        assert_eq!((stats.corrections, stats.late_inputs), (settled.corrections, settled.late_inputs));
    }
}

#[test]
fn the_lead_stays_bounded_while_the_server_runs_at_seventy_percent() {
    let by_its_word = |game: &mut Game, speed: f64| game.lab.server_mut().set_time_scale(speed).unwrap();
    // As a server does that adds a fixed step to its time in each update, and cannot keep up.
    let by_its_clock = |game: &mut Game, speed: f64| {
        let (now_s, reading) = (game.lab.now_s(), game.lab.local_time(PeerId::SERVER));
        let clock = game.lab.clock(PeerId::SERVER).with_drift_ppm((speed - 1.0) * 1e6);
        game.lab.set_clock(PeerId::SERVER, clock.stepped_by(reading.secs_since(clock.read(now_s))));
    };
    for (set_speed, max_lead_ticks) in [(by_its_word as fn(&mut Game, f64), 6), (by_its_clock, 45)] {
        let mut game = Game::walking(Link::from_rtt_ms(100.0));
        game.play(3.0, restless);
        set_speed(&mut game, 0.7);
        let (mut leads, first) = (Vec::new(), game.truth().steps);
        for _ in 0..80 {
            game.play(0.25, restless);
            leads.push(game.lead_ticks());
        }
        assert!((game.truth().steps - first).abs_diff(840) <= 2);
        assert!(leads.iter().all(|lead| (0..=max_lead_ticks).contains(lead)), "{leads:?}");
        set_speed(&mut game, 1.0);
        game.play(10.0, still);
        assert!((3..=6).contains(&game.lead_ticks()) && game.error_m() < 1e-6, "{:?}", game.stats());
    }
}

#[test]
fn the_lead_follows_a_link_that_slows_and_recovers() {
    let mut game = Game::walking(Link::from_rtt_ms(30.0));
    for (rtt_ms, lead_ticks) in [(30.0, 1..=3), (400.0, 12..=14), (30.0, 1..=3)] {
        *game.lab.link_mut(game.player) = Link::from_rtt_ms(rtt_ms);
        game.play(2.0, restless);
        let settled = game.stats();
        game.play(14.0, restless);
        assert!(lead_ticks.contains(&game.lead_ticks()), "{rtt_ms} ms: {:?}", game.stats());
        assert_eq!(game.stats().corrections, settled.corrections, "{rtt_ms} ms");
    }
}
