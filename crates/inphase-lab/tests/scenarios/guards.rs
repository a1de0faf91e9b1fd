//! What a client may not do by default, when the game's closures run, and what a model's state is kept from.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use inphase::model::{CuePolicy, Model, ModelEvent, ModelFault, Physics, PhysicsStep, Tick};
use inphase::{Authority, ClientEvent, EntityId, Error, Kind, Motion, RewindLimits, Signal, Vec3, View};
use inphase_lab::{Frames, Lab, Link, PeerId};

use crate::game::{Game, lab_of};
use crate::scene::{KIND, Scene, circle, kind, link};
use crate::walker::{WALKER, Walker, ahead, still};

const ORIGIN: Vec3 = Vec3::ZERO;

/// The server spawns a walker and has `player` predict it.
fn give_walker(lab: &mut Lab, player: PeerId) -> EntityId {
    let (walker, client) =
        (lab.server_mut().spawn(WALKER, Motion::at(ORIGIN), &[]).unwrap(), lab.client_id(player));
    lab.server_mut().set_authority(walker, Authority::Predicted(client)).unwrap();
    lab.idle(1.0);
    walker
}

#[test]
fn a_kind_whose_model_the_server_runs_is_spawned_and_claimed_only_to_be_predicted() {
    let mut game = Game::new([Walker::PLAIN.kind().claimable()], link(100.0));
    let free = game.lab.server_mut().spawn(WALKER, Motion::at(ORIGIN), &[]).unwrap();
    let owned = game.lab.client_mut(game.player).spawn(WALKER, Motion::at(ORIGIN), &[]).unwrap();
    game.play(1.0, still);
    game.lab.client_mut(game.player).request_authority(free).unwrap();
    game.play(1.0, still);
    let authorities = [owned, free].map(|id| game.lab.server().entity(id).map(|entity| entity.authority()));
    assert_eq!(authorities, [None, Some(Authority::Predicted(game.lab.client_id(game.player)))]);
    let says_how = |event: &ClientEvent| matches!(event, ClientEvent::SpawnRefused { reason, .. } if reason.contains("ownable"));
    assert!(game.events.iter().any(|(_, _, event)| says_how(event)));
}

#[test]
fn a_player_that_the_server_spawned_goes_with_its_client_and_a_borrowed_vehicle_stays() {
    let mut game = Game::start(lab_of([Walker::PLAIN.kind(), Kind::new(KIND)]), link(100.0), give_walker);
    let [predicted, owned] =
        [WALKER, KIND].map(|kind| game.lab.server_mut().spawn(kind, Motion::at(ORIGIN), &[]).unwrap());
    game.play(1.0, still);
    let client = game.lab.client_id(game.player);
    game.lab.server_mut().set_authority(predicted, Authority::Predicted(client)).unwrap();
    game.lab.server_mut().set_authority(owned, Authority::Owner(client)).unwrap();
    game.play(1.0, still);
    assert_eq!(game.lab.client_mut(game.player).despawn(owned), Err(Error::SpawnedByServer(owned)));
    game.lab.disconnect(game.player, "cable pulled");
    game.lab.idle(1.0);
    let left: Vec<_> = game.lab.server().entities().map(|entity| (entity.id(), entity.authority())).collect();
    assert_eq!(left, [(predicted, Authority::Server), (owned, Authority::Server)]);
}

#[test]
fn the_games_closures_run_only_inside_update_and_nothing_is_lost_by_waiting_for_it() {
    let mut scene = Scene::new(kind(View::Buffered), link(100.0), circle);
    let Scene { owner, viewer, entity, .. } = scene;
    scene.lab.set_frames(PeerId::SERVER, Frames::PerSecond(30.0));
    let (is_updating, calls) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicU32::new(0)));
    let closure = || {
        let (is_updating, calls) = (is_updating.clone(), calls.clone());
        move || {
            calls.fetch_add(1, Relaxed) < u32::MAX && is_updating.load(Relaxed)
                || panic!("called outside update")
        }
    };
    let (filter, check) = (closure(), closure());
    scene.lab.server_mut().set_interest_filter(move |_, _| filter());
    scene.lab.server_mut().set_owner_check(move |_| check());
    let (until_s, mut shells, mut cues) = (scene.lab.now_s() + 4.0, 0, 0);
    while let Some(peer) = scene.lab.next_frame(until_s) {
        is_updating.store(true, Relaxed);
        scene.lab.update(peer);
        is_updating.store(false, Relaxed);
        let (lab, now_s) = (&mut scene.lab, until_s - 4.0);
        if peer == owner {
            let motion = circle(lab.now_s());
            lab.client_mut(owner).publish(entity, motion).unwrap();
        } else if peer == viewer {
            let events = std::iter::from_fn(|| lab.client_mut(viewer).poll_event());
            cues += events.filter(|event| matches!(event, ClientEvent::Model(ModelEvent::Cue(_)))).count();
        } else if lab.now_s() < now_s + 1.0 {
            let shell = lab.server_mut().spawn(KIND, Motion::at(ORIGIN), &[]).unwrap();
            lab.server_mut().raise_cue(shell, b"bang", CuePolicy::EVERYONE).unwrap();
            lab.server_mut().broadcast_message(b"fire").unwrap();
            lab.server_mut().despawn(shell).unwrap();
            shells += 1;
        }
    }
    assert!(calls.load(Relaxed) > 120 && shells > 25);
    assert_eq!((cues, scene.lab.client(viewer).entities().count()), (shells, 1));
}

/// Divides by zero once a walker has gone a metre.
struct Unstable;

impl Physics for Unstable {
    type Model = Walker;
    type Saved = ();

    fn save(&self) {}

    fn restore(&mut self, (): &()) {}

    fn step(&mut self, members: &mut [(EntityId, <Walker as Model>::State)], _: &PhysicsStep<Walker>) {
        members
            .iter_mut()
            .filter(|(_, walk)| walk.position.x > 1.0)
            .for_each(|(_, walk)| walk.position.y = f64::NAN);
    }
}

#[test]
fn neither_an_engine_nor_an_edit_can_poison_a_state() {
    let mut game = Game::new([Kind::new(WALKER).with_physics(Walker::PLAIN, || Unstable)], link(100.0));
    game.play(2.0, ahead);
    assert_eq!(game.faults_of(game.entity), [ModelFault::InvalidMotion]);

    let (entity, server) = (game.entity, game.lab.server_mut());
    let poison = |walk: &mut <Walker as Model>::State, _: &mut _| walk.position.z = f64::INFINITY;
    assert!(matches!(server.edit::<Walker>(entity, poison), Err(Error::InvalidMotion(_))));
    server.edit_at::<Walker>(entity, Tick::new(server.tick().number() + 5), poison).unwrap();
    assert!(matches!(
        game.lab.client_mut(game.player).edit::<Walker>(entity, poison),
        Err(Error::InvalidMotion(_))
    ));
    game.play(1.0, still);
    assert!([game.truth(), game.predicted()].iter().all(|walk| walk.position.length() <= 1.001));
}

#[test]
fn models_go_on_and_a_newcomer_sees_them_after_the_servers_clock_steps_back() {
    let mut game = Game::walking(link(100.0));
    game.play(2.0, ahead);
    game.lab.step_clock(PeerId::SERVER, -600.0);
    game.play(5.0, ahead);
    let (newcomer, before) = (game.lab.connect(link(100.0)).unwrap(), game.truth().position.x);
    game.play(3.0, ahead);
    assert!((game.truth().position.x - before - 30.0).abs() < 1.0 && game.error_m() < 2.0);
    assert!(game.lab.shown(newcomer, game.entity).unwrap().position.distance(game.truth().position) < 3.0);
}

#[test]
fn a_models_first_signals_and_the_servers_own_reach_everyone() {
    let kind = Walker::PLAIN.kind().with_signal(Signal::integer("team"));
    let mut game = Game::start(lab_of([kind]), link(100.0), give_walker);
    let team = game.lab.server().schema().signal(WALKER, "team").unwrap();
    game.lab.server_mut().set_signal(game.entity, team, 2.0).unwrap();
    game.play(1.0, still);
    for peer in [game.player, game.viewer] {
        assert_eq!(game.lab.client(peer).entity(game.entity).unwrap().signal(team), Some(2.0));
    }
}

#[test]
fn a_players_own_pose_can_be_rewound_while_its_lead_recovers_from_a_spike() {
    let mut game = Game::walking(Link::from_rtt_ms(30.0));
    for (delay_ms, seconds) in [(15.0, 5.0), (400.0, 1.5), (15.0, 0.5)] {
        game.lab.link_mut(game.player).up.delay_ms = delay_ms;
        game.play(seconds, ahead);
    }
    assert!(game.stats().lead.as_millis() > 350);
    let muzzle = game.lab.shown(game.player, game.entity).unwrap();
    game.play(0.02, ahead);
    assert!(game.lab.server().rewind(game.entity, &muzzle, &RewindLimits::default()).is_ok());
}

#[test]
fn the_world_runs_faster_than_real_time_with_no_corrections_once_it_is_under_way() {
    for scale in [2.0, 8.0] {
        let mut game = Game::walking(link(150.0));
        game.play(5.0, ahead);
        game.lab.server_mut().set_time_scale(scale).unwrap();
        game.play(2.0, ahead);
        let (before, corrections) = (game.truth().position.x, game.stats().corrections);
        game.play(5.0, ahead);
        assert!((game.truth().position.x - before - 50.0 * scale).abs() < scale, "{scale}");
        assert_eq!((game.stats().corrections, game.snaps().len()), (corrections, 0), "{scale}");
        let seen = game.lab.shown(game.viewer, game.entity).unwrap();
        assert!((seen.velocity.x - 10.0 * scale).abs() < 0.1 * scale, "{seen:?}");
    }
}
