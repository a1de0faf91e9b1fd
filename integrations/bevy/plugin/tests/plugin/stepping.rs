//! Physics that runs in fixed steps or writes back late, and bases that go.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::prelude::*;
use bevy_transform::TransformSystems;
use bevy_transform::prelude::*;
use inphase::{Authority, EntityId, Motion, ServerEvent};
use inphase_bevy::*;

use crate::owning::{drive, x_of};
use crate::party::{FRAME_S, Inspect, Party, listen, server};

const SPEED_MPS: f64 = 50.0;
/// A step is 1.5 m of driving.
const STEP_HZ: f64 = 33.0;
/// Frames to wait first, so that the event falls at each of these parts of a step.
const PHASES: std::ops::Range<u32> = 0..3;

/// Every peer drives what it controls in fixed steps.
fn party_in_fixed_steps(phase: u32) -> Party {
    let mut party = Party::around(server());
    for app in party.clients.iter_mut().chain([&mut party.server]) {
        app.insert_resource(Time::<Fixed>::from_hz(STEP_HZ)).add_systems(FixedUpdate, drive);
    }
    party.run_s(2.0 + f64::from(phase) * FRAME_S);
    party
}

fn spawn_car(party: &mut Party) -> EntityId {
    party.clients[0].world_mut().spawn((Replicate::owned("car"), Publish::from_fixed_update()));
    party.run_s(1.0);
    party.server.only().get::<Networked>().unwrap().id()
}

/// Where the server has the car, less the distance that steady driving covers. A jump changes it.
fn head_start_m(party: &mut Party, id: EntityId, ago_s: f64) -> f64 {
    let session = party.server.session();
    let (server, time) = (session.server().unwrap(), session.server().unwrap().now().plus_secs(-ago_s));
    server.entity(id).unwrap().estimate(time).position.x - SPEED_MPS * time.as_secs_f64()
}

#[test]
fn a_car_in_fixed_steps_passes_between_clients_and_the_server_without_a_jump() {
    for phase in PHASES {
        let mut party = party_in_fixed_steps(phase);
        let id = spawn_car(&mut party);
        party.clients[1].only().insert(Publish::from_fixed_update());
        party.server.only().insert(Publish::from_fixed_update());
        let (start_m, successor) =
            (head_start_m(&mut party, id, 0.2), party.clients[1].session().client().unwrap().id());
        for authority in [Authority::Owner(successor.unwrap()), Authority::Server] {
            party.server.session().server_mut().unwrap().set_authority(id, authority).unwrap();
            party.run_s(1.0);
            assert_eq!(party.server.only().get::<Networked>().unwrap().authority(), authority);
            let jump_m = head_start_m(&mut party, id, 0.2) - start_m;
            assert!(jump_m.abs() < 0.05, "{authority:?}: {jump_m} m");
        }
    }
}

#[test]
fn a_car_in_fixed_steps_goes_on_from_where_the_server_has_put_it() {
    for phase in PHASES {
        let mut party = party_in_fixed_steps(phase);
        let id = spawn_car(&mut party);
        let motion = Motion::at([500.0, 0.0, 0.0]).with_velocity([SPEED_MPS, 0.0, 0.0]);
        party.server.session().server_mut().unwrap().teleport(id, motion).unwrap();
        let start_m = head_start_m(&mut party, id, -0.1);
        party.run_s(1.0);
        let jump_m = head_start_m(&mut party, id, 0.2) - start_m;
        assert!(jump_m.abs() < 0.05, "{jump_m} m");
    }
}

/// The most that the first states of the last second or so are off the line that the car then drives along.
fn early_error_m(party: &mut Party, id: EntityId, since_s: f64) -> f64 {
    let steady_m = head_start_m(party, id, 0.2);
    let errors_m = (0..10).map(|tenth| head_start_m(party, id, since_s - f64::from(tenth) * 0.01) - steady_m);
    errors_m.map(f64::abs).fold(0.0, f64::max)
}

#[test]
fn a_spawn_and_a_teleport_in_fixed_steps_lie_on_the_path_that_follows() {
    for (phase, on_server) in PHASES.flat_map(|phase| [(phase, false), (phase, true)]) {
        let mut party = party_in_fixed_steps(phase);
        let mut publish = Publish::from_fixed_update();
        publish.velocity = Some([SPEED_MPS as f32, 0.0, 0.0].into());
        let request = if on_server { Replicate::by_server("car") } else { Replicate::owned("car") };
        fn driver(party: &mut Party, on_server: bool) -> &mut App {
            if on_server { &mut party.server } else { &mut party.clients[0] }
        }
        driver(&mut party, on_server).world_mut().spawn((request, publish));
        party.run_s(0.5);
        let id = party.server.only().get::<Networked>().unwrap().id();
        let error_m = early_error_m(&mut party, id, 0.5 - FRAME_S);
        assert!(error_m < 0.05, "after the spawn: {error_m} m");

        driver(&mut party, on_server).only().insert(Teleport).get_mut::<Transform>().unwrap().translation.y =
            9.0;
        party.run_s(0.5);
        let error_m = early_error_m(&mut party, id, 0.5);
        assert!(error_m < 0.05, "after the teleport: {error_m} m");
        assert_eq!(party.server.only().get::<Transform>().unwrap().translation.y.round(), 9.0);
    }
}

#[test]
fn physics_that_writes_back_in_post_update_is_published_in_the_same_frame() {
    let mut party = Party::around(server());
    party.clients[0].add_systems(PostUpdate, drive.before(TransformSystems::Propagate));
    party.clients[0].world_mut().spawn((Replicate::owned("car"), Publish::default()));
    party.run_s(2.0);
    let lag_m = x_of(&mut party.clients[0]) - x_of(&mut party.server);
    assert!(lag_m.abs() < 0.05, "{lag_m} m");

    // Or the order would be luck.
    assert!(party.clients[0].get_schedule(PostUpdate).unwrap().graph().conflicting_systems().is_empty());
}

#[test]
fn the_game_hears_that_a_base_has_gone_and_its_rider_stays_in_place() {
    let mut party = Party::around(server());
    party.server.add_plugins(listen::<ServerNews>);
    let at = |x| Transform::from_xyz(x, 0.0, 0.0);
    let base = party.server.world_mut().spawn((Replicate::by_server("car"), at(100.0))).id();
    let mut publish = Publish::default();
    publish.base = Some(base);
    let rider = party.server.world_mut().spawn((Replicate::by_server("car"), publish, at(103.0))).id();
    party.run_s(1.0);
    let [base_id, rider_id] =
        [base, rider].map(|entity| party.server.world().get::<Networked>(entity).unwrap().id());
    party.server.world_mut().despawn(base);
    party.run_s(1.0);

    let news = party.server.heard::<ServerNews>();
    let told = news.iter().filter_map(|ServerNews(event)| match *event {
        ServerEvent::BaseDespawned { entity, base, .. } => Some((entity, base)),
        _ => None,
    });
    assert!(told.eq([(rider_id, base_id)]));
    assert!((x_of(&mut party.clients[0]) - 103.0).abs() < 0.01);
    assert!(party.server.heard::<Refused>().is_empty());
}
