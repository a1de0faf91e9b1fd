//! Reading and changing a model's buffers from outside `step`, and setting the world's pace.

use std::time::Duration;

use inphase::model::{MAX_STATE_BYTES, ModelFault, Stepping};
use inphase::{Client, ClientConfig, Error, Kind, Motion, Vec3};
use inphase_lab::experiments::Course;
use inphase_lab::{Frames, Link, PeerId};
use inphase_movement::{Character, CharacterInput, Dodge};

use crate::game::{Game, jolt_m, lab_of, velocities};
use crate::scene::largest;
use crate::walker::{Gear, Keys, TOP_SPEED_MPS, WALKER, Walk, Walker, ahead, restless, still};

fn buff(_: &mut Walk, gear: &mut Gear) {
    gear.tailwind_mps += 5.0;
}

#[test]
fn aux_set_by_the_server_is_replayed_once_and_shown_as_a_signal() {
    let mut game = Game::walking(Link::from_rtt_ms(150.0));
    game.play(1.0, ahead);
    game.lab.server_mut().edit::<Walker>(game.entity, buff).unwrap();
    game.lab.link_mut(game.player).down.drop_next = 2;
    game.play(2.0, ahead);
    assert_eq!((game.predicted().velocity.x, game.stats().corrections), (TOP_SPEED_MPS + 5.0, 1));
    assert_eq!(game.lab.client(game.player).aux::<Walker>(game.entity).unwrap().tailwind_mps, 5.0);
    for peer in [game.player, game.viewer] {
        assert!(
            (game.lab.client(peer).entity(game.entity).unwrap().signal("tailwind").unwrap() - 5.0).abs()
                < 0.01
        );
    }
}

#[test]
fn aux_costs_no_bytes_while_it_stands_still() {
    let [light, laden, huge] = [0, 600, 3000].map(|luggage_bytes| {
        let mut game = Game::walking(Link::from_rtt_ms(100.0));
        game.play(1.0, restless);
        game.lab
            .server_mut()
            .edit::<Walker>(game.entity, |_, gear| gear.luggage = vec![7; luggage_bytes])
            .unwrap();
        game.play(1.0, restless);
        assert_eq!(
            game.lab.client(game.player).aux::<Walker>(game.entity).unwrap().luggage.len(),
            luggage_bytes
        );
        let bytes = |game: &Game| {
            let traffic = game.lab.traffic_down(game.player);
            traffic.datagram_bytes + traffic.message_bytes
        };
        let before = bytes(&game);
        for _ in 0..10 {
            game.shove([0.0, 0.1, 0.0]);
            game.play(1.0, restless);
        }
        bytes(&game) - before
    });
    assert!(laden.abs_diff(light) < 600 && huge.abs_diff(light) < 600, "{light}, {laden}, {huge}");
}

#[test]
fn an_edit_made_on_both_sides_needs_no_correction_and_survives_a_replay() {
    for stepping in [Stepping::Fixed, Stepping::Variable { max_step: Duration::from_millis(20) }] {
        let mut game = Game::new([Walker { stepping, ..Walker::PLAIN }.kind()], Link::from_rtt_ms(200.0));
        for (shoves, tailwind_mps) in [(0, 5.0), (1, 10.0)] {
            game.play(1.0, ahead);
            if shoves == 1 {
                game.shove([0.0, 1.0, 0.0]);
            }
            let tick = game.lab.client_mut(game.player).edit::<Walker>(game.entity, buff).unwrap();
            // The game's own message takes the tick to the server.
            game.play(0.099, ahead);
            game.lab.server_mut().edit_at::<Walker>(game.entity, tick, buff).unwrap();
            game.play(1.5, ahead);
            assert_eq!(game.lab.server().aux::<Walker>(game.entity).unwrap().tailwind_mps, tailwind_mps);
            assert_eq!(game.predicted().velocity.x, TOP_SPEED_MPS + tailwind_mps);
            assert_eq!(game.stats().corrections, shoves, "{stepping:?}");
        }
    }
}

#[test]
fn an_edit_that_the_server_does_not_make_is_undone() {
    let mut game = Game::walking(Link::from_rtt_ms(100.0));
    game.play(1.0, still);
    game.lab.client_mut(game.player).edit::<Walker>(game.entity, buff).unwrap();
    game.play(0.1, still);
    assert_eq!(game.predicted().velocity.x, 5.0);
    game.play(1.5, still);
    assert_eq!((game.predicted().position, game.stats().corrections), (Vec3::ZERO, 1));
}

#[test]
fn a_teleport_by_the_server_or_in_a_step_shows_no_pose_in_between() {
    let mut game = Game::walking(Link::from_rtt_ms(100.0));
    game.play(1.0, ahead);
    game.lab.server_mut().teleport(game.entity, Motion::at(Vec3::Z * 2.0)).unwrap();
    game.play(1.0, ahead);
    game.play(1.0 / 60.0, |t_s| Keys { blinks: true, ..ahead(t_s) });
    game.play(1.0, ahead);
    for peer in [game.player, game.viewer] {
        let drawn = game.drawn(peer, game.entity);
        let mut places_cm: Vec<_> =
            drawn.iter().map(|frame| (frame.shown.position.z * 100.0).round()).collect();
        places_cm.dedup();
        assert_eq!(places_cm, [0.0, 200.0, 400.0]);
    }
}

#[test]
fn the_servers_debug_notes_reach_the_predictor_by_tick() {
    let mut game = Game::walking(Link::from_rtt_ms(100.0));
    game.play(2.0, ahead);
    let first_tick = game.lab.server().tick().number() - i64::from(game.truth().steps);
    let notes: Vec<_> = game.lab.client_mut(game.player).debug_notes::<Walker>(game.entity).collect();
    assert!(notes.len() > 100 && notes.is_sorted());
    assert!(notes.iter().all(|(tick, steps)| tick.number() - first_tick == i64::from(*steps)));
    assert_eq!(game.lab.client_mut(game.viewer).debug_notes::<Walker>(game.entity).count(), 0);
}

#[test]
fn the_server_can_pause_and_slow_the_world() {
    let mut game = Game::walking(Link::from_rtt_ms(100.0));
    game.play(2.0, ahead);
    for scale in [0.0, 1.0, 0.25, 1.0] {
        game.forget();
        game.lab.server_mut().set_time_scale(scale).unwrap();
        game.play(2.0, ahead);
        let seen = velocities(&game.drawn(game.player, game.entity));
        assert!(
            seen.iter().all(|velocity| (-0.1..1.5 * TOP_SPEED_MPS).contains(&velocity.x)),
            "{scale}: {seen:?}"
        );
        game.forget();
        game.play(1.0, ahead);
        for peer in [game.player, game.viewer] {
            let seen = velocities(&game.drawn(peer, game.entity));
            let error_mps = largest(seen.iter().map(|velocity| velocity.x - scale * TOP_SPEED_MPS));
            assert!(error_mps < 0.3, "{scale}, {peer:?}: {error_mps}");
            assert_eq!(game.lab.client_mut(peer).time_scale(), scale);
        }
        assert_eq!(game.truth().longest_step_s, 1.0 / 60.0);
    }
    assert!(game.stats().corrections <= 2, "at most one for each speeding up: {:?}", game.stats());
    assert!(matches!(game.lab.server_mut().set_time_scale(f64::NAN), Err(Error::InvalidConfig(_))));
}

#[test]
fn a_client_can_join_spawn_and_be_corrected_in_a_paused_world() {
    let mut lab = lab_of([Walker::PLAIN.kind()]);
    lab.idle(1.0);
    lab.server_mut().set_time_scale(0.0).unwrap();
    lab.idle(3.0);
    let mut game = Game::start(lab, Link::from_rtt_ms(100.0), |lab, player| {
        lab.client_mut(player).spawn_predicted(WALKER, Motion::at(Vec3::ZERO), &[]).unwrap()
    });
    game.play(2.0, ahead);
    game.shove([0.0, 1.0, 0.0]);
    game.play(2.0, ahead);
    for peer in [game.player, game.viewer] {
        assert!(game.lab.shown(peer, game.entity).unwrap().position.distance(Vec3::Y) < 0.01, "{peer:?}");
    }
    game.lab.server_mut().set_time_scale(1.0).unwrap();
    game.play(1.0, ahead);
    game.play(2.0, still);
    assert!(game.truth().position.x > 9.0 && game.error_m() < 1e-3, "{:?}", game.truth());
}

#[test]
fn an_owner_can_teleport_its_model_or_take_over_from_it() {
    let mut game =
        Game::start(lab_of([Walker::PLAIN.kind().ownable()]), Link::from_rtt_ms(100.0), |lab, owner| {
            lab.client_mut(owner).spawn(WALKER, Motion::at(Vec3::ZERO), &[]).unwrap()
        });
    let Game { player, viewer, entity, .. } = game;
    game.play(1.0, ahead);
    game.lab.client_mut(player).teleport(entity, Motion::at([0.0, 50.0, 0.0])).unwrap();
    game.play(1.0, ahead);
    game.play(1.0, still);
    assert!(game.lab.shown(viewer, entity).unwrap().position.distance([10.0, 50.0, 0.0].into()) < 0.4);
    game.run(2.0, |lab, _| lab.client_mut(player).publish(entity, Motion::at([10.0, 50.0, 1.0])).unwrap());
    assert!(game.lab.client(player).state::<Walker>(entity).is_err());
    assert!((game.lab.shown(viewer, entity).unwrap().position.z - 1.0).abs() < 0.01);
}

#[test]
fn a_server_that_freezes_sheds_the_time_and_play_goes_on() {
    let mut game = Game::walking(Link::from_rtt_ms(100.0));
    game.play(2.0, restless);
    let before = game.truth().steps;
    game.lab.freeze(PeerId::SERVER, 10.0);
    game.play(11.0, restless);
    assert!(game.truth().steps - before < 100);
    let settled = game.stats();
    game.play(3.0, restless);
    game.play(1.0, still);
    assert!(game.stats().corrections == settled.corrections && game.error_m() < 1e-6, "{:?}", game.stats());
    assert!(settled.snaps <= 1 && game.lead_ticks() <= 6, "{:?}", game.stats());
}

#[test]
fn the_host_of_a_listen_server_predicts_like_any_client() {
    let mut lab = lab_of([Walker::PLAIN.kind()]);
    let schema = inphase::Schema::new("prediction").with_kind(Walker::PLAIN.kind());
    lab.server_mut().attach_local_player(Client::new(schema, ClientConfig::default()).unwrap()).unwrap();
    lab.set_frames(PeerId::SERVER, Frames::PerSecond(60.0));
    lab.idle(0.5);
    let host =
        |lab: &'_ mut inphase_lab::Lab| lab.server_mut().local_player_mut().unwrap().prediction_stats();
    let entity = lab
        .server_mut()
        .local_player_mut()
        .unwrap()
        .spawn_predicted(WALKER, Motion::at(Vec3::ZERO), &[])
        .unwrap();
    lab.run_for(10.0, |lab, _| {
        let keys = restless(lab.now_s());
        lab.server_mut().local_player_mut().unwrap().set_input::<Walker>(entity, keys).unwrap();
    });
    assert_eq!((host(&mut lab).corrections, host(&mut lab).late_inputs), (0, 0));
    assert!(lab.server().state::<Walker>(entity).unwrap().steps > 590);
}

#[test]
fn a_mistake_in_setting_up_a_model_is_an_error() {
    type Player = Character<Dodge>;
    let Course { character, level, start, .. } = Course::default();
    let kinds = [Walker::PLAIN.kind(), Kind::new("player").with_model(character), Kind::new("prop")];
    let mut game = Game::new(kinds, Link::default());
    let (walker, client) = (game.entity, game.lab.client_mut(game.player));
    assert_eq!(client.spawn_predicted("prop", start, &[]), Err(Error::NoModel("prop".into())));
    assert!(matches!(client.state::<Player>(walker), Err(Error::WrongModel { .. })));

    let player = client.spawn_predicted("player", start, &[]).unwrap();
    game.play(0.1, still);
    let client = game.lab.client_mut(game.player);
    let refusal = client.set_input::<Player>(player, CharacterInput::default()).unwrap_err();
    assert!(refusal.to_string().contains("Level: pass one to set_world"), "{refusal}");
    game.lab.next_frame(f64::MAX);
    let now = game.lab.local_time(game.player);
    game.lab.client_mut(game.player).update_in(now, &[&level]);
    assert_eq!(
        game.lab.client_mut(game.player).set_input::<Player>(player, CharacterInput::default()),
        Ok(())
    );

    game.forget();
    game.lab
        .server_mut()
        .edit::<Walker>(walker, |_, gear| {
            (gear.tailwind_mps, gear.luggage) = (11.0, vec![0; MAX_STATE_BYTES])
        })
        .unwrap();
    game.play(1.0, still);
    let (faults, reported) =
        ([ModelFault::StateTooLarge, ModelFault::SignalOutOfRange], game.faults_of(walker));
    assert!(reported.len() == 2 && faults.iter().all(|fault| reported.contains(fault)), "{reported:?}");
    assert!(jolt_m(&game.drawn(game.player, walker)) < 1e-9);
}
