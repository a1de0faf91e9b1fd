//! Cues play once, for those that they are meant for, at the right instant.

use inphase::model::{Cue, CuePolicy, MAX_CUE_BYTES, ModelEvent};
use inphase::{Error, Kind, Motion, Vec3, View};
use inphase_lab::{Link, PeerId};

use crate::game::{Game, lab_of};
use crate::scene::straight;
use crate::walker::{GATE_X_M, Keys, Sound, WALKER, Walker, ahead, still};

/// What became of cues at one peer, in order.
fn story(game: &Game, peer: PeerId) -> Vec<&'static str> {
    let word = |(_, event): (f64, &ModelEvent)| match event {
        ModelEvent::Cue(cue) if cue.prediction.is_some() => Some("predicted"),
        ModelEvent::Cue(_) => Some("played"),
        ModelEvent::CueConfirmed(_) => Some("confirmed"),
        ModelEvent::CueCancelled(_) => Some("cancelled"),
        _ => None,
    };
    game.model_events(peer).filter_map(word).collect()
}

fn played(game: &Game, peer: PeerId) -> Vec<(f64, Cue)> {
    let cue = |(t_s, event): (f64, &ModelEvent)| match event {
        ModelEvent::Cue(cue) => Some((t_s, cue.clone())),
        _ => None,
    };
    game.model_events(peer).filter_map(cue).collect()
}

/// Asserts that the viewer played each cue in the first frame that showed its instant. One that was resent
/// may be later.
fn assert_in_step_with_the_view(game: &Game, may_be_resent: impl Fn(&Cue) -> bool) {
    let drawn = game.drawn(game.viewer, game.entity);
    for (t_s, cue) in played(game, game.viewer) {
        let due_s = drawn.iter().find(|frame| frame.shown.time >= cue.time).unwrap().t_s;
        assert!(t_s == due_s || t_s > due_s && may_be_resent(&cue), "{t_s} s, due at {due_s} s");
    }
}

#[test]
fn replays_that_keep_add_remove_and_shift_a_cue_play_each_once() {
    let cases: [(f64, [f64; 3], &[&str], usize); 5] = [
        (0.0, [0.0, 0.5, 0.0], &["predicted", "confirmed"], 1),
        (0.0, [-1.0, 0.0, 0.0], &["predicted", "confirmed"], 1),
        (0.0, [0.5, 0.0, 0.0], &["predicted", "confirmed"], 1),
        (0.0, [0.0, 5.0, 0.0], &["predicted", "cancelled"], 0),
        (5.0, [0.0, -5.0, 0.0], &["predicted", "confirmed"], 1),
    ];
    for (start_y_m, shove, expected, times_it_happened) in cases {
        let mut game = Game::walking(Link::from_rtt_ms(200.0));
        game.play(1.0, ahead);
        game.shove([0.0, start_y_m, 0.0]);
        // The player has just passed the gate, and the server has not.
        while game.truth().position.x < GATE_X_M - 0.9 {
            game.play(1.0 / 60.0, ahead);
        }
        assert!(game.predicted().position.x > GATE_X_M);
        game.shove(shove);
        game.play(2.0, ahead);
        assert_eq!(story(&game, game.player), expected, "{shove:?}");
        for peer in [PeerId::SERVER, game.viewer] {
            assert_eq!(story(&game, peer), vec!["played"; times_it_happened], "{shove:?}");
        }
        assert_eq!(played(&game, game.player)[0].1.of_model::<Walker>(), Some(Sound::Gate { y_m: 0.0 }));
        let gear = game.lab.client(game.player).aux::<Walker>(game.entity).unwrap();
        assert_eq!(gear.gates_passed as usize, times_it_happened, "Aux changed in a step is replayed too");
    }
}

#[test]
fn like_cues_in_quick_succession_play_once_each_through_shoves_and_loss() {
    let mut game = Game::walking(Link::from_rtt_ms(150.0).with_jitter_ms(20.0).with_loss_percent(10.0));
    game.play(1.0, still);
    let mut frames = 0..;
    for _ in 0..40 {
        game.play(0.25, |_| Keys { taps: (frames.next().unwrap() % 6 == 0).into(), ..Keys::default() });
        game.shove([0.0, 0.1, 0.0]);
    }
    game.play(3.0, still);
    assert_eq!(game.truth().taps, 100);
    for peer in [game.player, game.viewer, PeerId::SERVER] {
        assert_eq!(played(&game, peer).len(), 100, "{peer:?}");
        assert!(!story(&game, peer).contains(&"cancelled"));
    }
}

#[test]
fn each_cue_chooses_who_gets_it_and_whether_it_is_predicted() {
    let (all, predicted): (_, &[&str]) = (CuePolicy::EVERYONE, &["predicted", "confirmed"]);
    let cases: [(CuePolicy, [&[&str]; 3]); 5] = [
        (all.unreliable(), [predicted, &["played"], &["played"]]),
        (all.unpredicted(), [&["played"], &["played"], &["played"]]),
        (all.without_controller(), [&[], &["played"], &["played"]]),
        (all.without_viewers(), [predicted, &[], &["played"]]),
        (all.without_server(), [predicted, &["played"], &[]]),
    ];
    for (tap_policy, expected) in cases {
        let mut game = Game::new([Walker { tap_policy, ..Walker::PLAIN }.kind()], Link::from_rtt_ms(100.0));
        game.play(1.0, still);
        game.play(1.0 / 60.0, |_| Keys { taps: 1, ..Keys::default() });
        game.play(2.0, still);
        let stories = [game.player, game.viewer, PeerId::SERVER].map(|peer| story(&game, peer));
        assert_eq!(stories, expected, "{tap_policy:?}");
    }
}

#[test]
fn a_models_cue_plays_when_a_delayed_view_reaches_its_time() {
    for view in [View::Buffered, View::Spectator] {
        let mut game = Game::new([Walker::PLAIN.kind().with_view(view)], Link::from_rtt_ms(150.0));
        game.play(5.0, ahead);
        assert_in_step_with_the_view(&game, |_| false);
        let [(t_s, _)] = played(&game, game.viewer)[..] else { panic!("one cue") };
        let frame = game.drawn(game.viewer, game.entity).into_iter().find(|frame| frame.t_s == t_s).unwrap();
        assert!((frame.shown.position.x - GATE_X_M).abs() < 0.35, "{frame:?}");
    }
}

#[test]
fn an_owners_cues_need_no_model_and_are_reliable_or_not() {
    let path = straight(30.0);
    let lab = lab_of([Kind::new("plane").with_view(View::Spectator)]);
    let mut game = Game::start(lab, Link::from_rtt_ms(60.0), |lab, owner| {
        let start = path(lab.now_s());
        lab.client_mut(owner).spawn("plane", start, &[]).unwrap()
    });
    let Game { player, entity, .. } = game;
    game.lab.link_mut(game.viewer).down.loss_percent = 20.0;
    for shot in 0..=110 {
        game.run(0.05, |_, _| {});
        let motion = path(game.lab.now_s());
        let client = game.lab.client_mut(player);
        client.publish(entity, motion).unwrap();
        if (30..80).contains(&shot) {
            client.raise_cue(entity, b"missile", CuePolicy::EVERYONE).unwrap();
            client.raise_cue(entity, b"gun", CuePolicy::EVERYONE.unreliable()).unwrap();
        }
    }
    let count =
        |peer, bytes: &[u8]| played(&game, peer).iter().filter(|(_, cue)| cue.bytes() == Some(bytes)).count();
    for peer in [player, PeerId::SERVER] {
        assert_eq!((count(peer, b"missile"), count(peer, b"gun")), (50, 50));
    }
    assert_eq!(count(game.viewer, b"missile"), 50);
    assert!((30..50).contains(&count(game.viewer, b"gun")));
    assert_in_step_with_the_view(&game, |cue| cue.bytes() == Some(b"missile"));
}

#[test]
fn only_an_authority_raises_cues_and_only_small_ones() {
    let lab = lab_of([Kind::new("door").with_view(View::Spectator)]);
    let mut game = Game::start(lab, Link::from_rtt_ms(100.0), |lab, _| {
        lab.server_mut().spawn("door", Motion::at(Vec3::ZERO), &[]).unwrap()
    });
    game.run(1.0, |_, _| {});
    let (door, all) = (game.entity, CuePolicy::EVERYONE);
    assert_eq!(
        game.lab.client_mut(game.player).raise_cue(door, b"slam", all),
        Err(Error::NotAuthority(door))
    );
    assert!(matches!(
        game.lab.server_mut().raise_cue(door, &[0; MAX_CUE_BYTES + 1], all),
        Err(Error::Limit { .. })
    ));
    game.lab.server_mut().raise_cue(door, b"slam", all).unwrap();
    game.run(2.0, |_, _| {});
    assert_eq!(story(&game, game.viewer), ["played"]);
    assert_in_step_with_the_view(&game, |_| false);
}

#[test]
fn a_flood_of_unreliable_cues_is_thinned_and_costs_no_session() {
    let mut game = Game::start(lab_of([Kind::new("gun")]), Link::from_rtt_ms(60.0), |lab, owner| {
        lab.client_mut(owner).spawn("gun", Motion::at(Vec3::ZERO), &[]).unwrap()
    });
    let Game { player, entity, .. } = game;
    game.run(4.0, |lab, _| {
        (0..20).for_each(|_| {
            lab.client_mut(player).raise_cue(entity, b"", CuePolicy::EVERYONE.unreliable()).unwrap()
        });
        lab.client_mut(player).send_message(b"still here").unwrap();
    });
    assert!((2500..3300).contains(&played(&game, PeerId::SERVER).len()));
    assert!(game.lab.client(player).is_joined());
}

#[test]
fn a_simulated_viewer_predicts_cues_and_plays_each_once() {
    let kind = Walker::PLAIN.kind().simulated_by_viewers().with_view(View::Simulated);
    let mut game = Game::new([kind], Link::from_rtt_ms(150.0));
    game.play(4.0, ahead);
    assert_eq!(story(&game, game.viewer), ["predicted", "confirmed"]);
    // No guess foresees a tap.
    game.forget();
    game.play(1.0 / 60.0, |_| Keys { taps: 1, ..Keys::default() });
    game.play(2.0, still);
    assert_eq!(story(&game, game.viewer), ["played"]);
}

#[test]
fn an_owner_that_runs_the_model_itself_raises_its_cues_for_everyone() {
    let mut game =
        Game::start(lab_of([Walker::PLAIN.kind().ownable()]), Link::from_rtt_ms(150.0), |lab, owner| {
            lab.client_mut(owner).spawn(WALKER, Motion::at(Vec3::ZERO), &[]).unwrap()
        });
    game.play(5.0, ahead);
    for peer in [game.player, game.viewer, PeerId::SERVER] {
        assert_eq!(story(&game, peer), ["played"], "{peer:?}");
    }
    assert_in_step_with_the_view(&game, |_| false);
}
