//! Entities that a client's game moves.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_math::{DVec3, Vec3};
use bevy_time::prelude::*;
use bevy_transform::prelude::*;
use inphase::{Error, View};
use inphase_bevy::*;

use crate::party::{FRAME_S, Inspect, Party, server};

const SPEED_MPS: f32 = 50.0;

pub fn drive(time: Res<Time>, cars: Query<&mut Transform, (With<Publish>, With<Controlled>)>) {
    for mut transform in cars {
        transform.translation.x += SPEED_MPS * time.delta_secs();
    }
}

pub fn x_of(app: &mut App) -> f32 {
    app.only().get::<Transform>().unwrap().translation.x
}

/// The first client drives a car, which the second shows in the present.
fn party_with_a_car(publish: Publish) -> Party {
    let mut party = Party::around(server());
    party.clients.iter_mut().for_each(|app| _ = app.add_systems(Update, drive));
    party.clients[0].world_mut().spawn((Replicate::owned("car").with_payload("red"), publish));
    party.run_s(0.5);
    party.clients[1].only().insert(ViewAs(View::Present));
    party.run_s(3.0);
    party
}

fn lag_m(party: &mut Party) -> f32 {
    x_of(&mut party.clients[0]) - x_of(&mut party.clients[1])
}

#[test]
fn a_published_transform_payload_and_signal_reach_every_peer() {
    let mut party = party_with_a_car(Publish::default());
    party.clients[0].only().get_mut::<Signals>().unwrap().set("brake", 0.75);
    party.run_s(0.5);
    let driven_m = x_of(&mut party.clients[0]);
    assert!(driven_m > 190.0 && party.clients[0].only().contains::<Controlled>());
    for app in [&mut party.clients[1], &mut party.server] {
        assert!((x_of(app) - driven_m).abs() < 0.05, "{} against {driven_m}", x_of(app));
        let car = app.only();
        assert_eq!(car.get::<Networked>().unwrap().payload(), b"red");
        assert!((car.get::<Signals>().unwrap().get("brake").unwrap() - 0.75).abs() < 1e-3);
        assert!(!car.contains::<Controlled>());
    }
}

#[test]
fn fixed_steps_that_are_longer_than_frames_are_seen_as_steady_motion() {
    let mut party = Party::around(server());
    party.clients[0].insert_resource(Time::<Fixed>::from_hz(33.0)).add_systems(FixedUpdate, drive);
    party.clients[0].world_mut().spawn((Replicate::owned("car"), Publish::from_fixed_update()));
    party.run_s(3.0);
    for _ in 0..20 {
        party.run_s(FRAME_S);
        let speed_mps = party.clients[1].only().get::<Pose>().unwrap().velocity.x;
        assert!((speed_mps - 50.0).abs() < 1.0, "{speed_mps}");
    }
}

#[test]
fn a_rider_in_fixed_steps_is_seen_as_steady_motion_from_a_client_or_the_server() {
    for (on_server, request) in [(false, Replicate::owned("car")), (true, Replicate::by_server("car"))] {
        let mut party = Party::around(server());
        let app = if on_server { &mut party.server } else { &mut party.clients[0] };
        app.insert_resource(Time::<Fixed>::from_hz(33.0)).add_systems(FixedUpdate, drive);
        let mut publish = Publish::from_fixed_update();
        publish.base = Some(app.world_mut().spawn(request.clone()).id());
        app.world_mut().spawn((request.with_payload("rider"), publish));
        party.run_s(3.0);
        for _ in 0..20 {
            party.run_s(FRAME_S);
            let world = party.clients[1].world_mut();
            let mut cars = world.query::<(&Networked, &Pose)>();
            let (_, rider) = cars.iter(world).find(|(car, _)| car.payload() == b"rider").unwrap();
            assert!((rider.velocity.x - 50.0).abs() < 1.0, "{}", rider.velocity.x);
        }
    }
}

#[test]
fn a_view_lasts_until_its_component_is_removed() {
    let mut party = party_with_a_car(Publish::default());
    party.clients[1].only().insert(ViewAs(View::Buffered));
    party.run_s(4.0);
    assert!(lag_m(&mut party) > 4.0, "{}", lag_m(&mut party));

    let id = party.clients[1].only().remove::<ViewAs>().get::<Networked>().unwrap().id();
    party.run_s(FRAME_S);
    assert_eq!(party.clients[1].session().client().unwrap().entity(id).unwrap().view(), View::Auto);
}

#[test]
fn a_new_owner_drives_on_from_where_the_last_one_was() {
    let mut party = party_with_a_car(Publish::default());
    let id = party.clients[1].only().insert(Publish::default()).get::<Networked>().unwrap().id();
    let successor = party.clients[1].session().client().unwrap().id().unwrap();
    let start_m = x_of(&mut party.clients[0]);
    party.clients[0].session().client_mut().unwrap().hand_over(id, successor).unwrap();
    party.run_s(2.0);

    assert_eq!(party.clients.each_mut().map(|app| app.only().contains::<Controlled>()), [false, true]);
    let driven_m = x_of(&mut party.clients[1]) - start_m;
    assert!((driven_m - 2.0 * SPEED_MPS).abs() < 0.1, "{driven_m}");
    assert!(party.clients.iter().all(|app| app.heard::<Refused>().is_empty()));
}

#[test]
fn a_teleport_shows_no_pose_in_between() {
    let mut party = party_with_a_car(Publish::default());
    party.clients[0].only().insert(Teleport).get_mut::<Transform>().unwrap().translation.y = 2.0;
    let heights: Vec<f32> = (0..30)
        .map(|_| {
            party.run_s(FRAME_S);
            party.clients[1].only().get::<Transform>().unwrap().translation.y
        })
        .collect();
    assert!(heights.iter().all(|y| !(0.01..1.99).contains(y)) && heights[29] > 1.99, "{heights:?}");
}

#[test]
fn pausing_the_owners_game_stops_its_entity_for_viewers() {
    let mut publish = Publish::default();
    publish.velocity = Some(Vec3::X * SPEED_MPS);
    let mut party = party_with_a_car(publish);
    party.clients[0].world_mut().resource_mut::<Time<Virtual>>().pause();
    party.run_s(2.0);
    assert!(lag_m(&mut party).abs() < 0.05, "{}", lag_m(&mut party));
}

#[test]
fn a_rider_keeps_its_place_on_a_base_that_another_client_drives() {
    let mut party = party_with_a_car(Publish::default());
    let base = party.clients[1].only().insert(ViewAs(View::Spectator)).id();
    let mut publish = Publish::default();
    publish.base = Some(base);
    let rider = party.clients[1].world_mut().spawn((Replicate::owned("car"), publish)).id();
    let ride = move |mut transforms: Query<&mut Transform>| {
        let [base, mut rider] = transforms.get_many_mut([base, rider]).unwrap();
        rider.translation = base.translation + Vec3::Y;
    };
    party.clients[1].add_systems(Update, ride.after(drive));
    party.run_s(3.0);

    let world = party.server.world_mut();
    let positions: Vec<DVec3> = world.query::<&Pose>().iter(world).map(|pose| pose.position).collect();
    assert!((positions[0].distance(positions[1]) - 1.0).abs() < 0.01, "{positions:?}");
    let bases: Vec<_> = world.query::<&Networked>().iter(world).filter_map(Networked::base).collect();
    assert_eq!(bases, [party.clients[1].world().get::<Networked>(base).unwrap().id()]);
}

#[test]
fn the_origin_follows_its_anchor_and_keeps_millimetres_at_the_earths_radius() {
    const FAR: DVec3 = DVec3::new(6_371_000.123, 0.0, 0.0);
    let mut party = Party::around(server());
    party.clients[0].insert_resource(WorldOrigin::at(FAR)).add_systems(Update, drive);
    party.clients[0].world_mut().spawn((Replicate::owned("car"), Publish::default(), OriginAnchor));
    party.run_s(0.5);
    party.clients[1].only().insert((ViewAs(View::Present), OriginAnchor));
    party.run_s(22.0);

    let [driven_m, seen_m] = party.clients.each_mut().map(|app| {
        let x = x_of(app);
        assert!(x.abs() < 1024.0, "{x}");
        app.world().resource::<WorldOrigin>().to_world(Vec3::X * x).x - FAR.x
    });
    assert!((driven_m - 1124.0).abs() < 0.01 && (seen_m - driven_m).abs() < 0.01, "{driven_m}, {seen_m}");
}

#[test]
fn only_the_owner_can_despawn_for_everyone() {
    let mut party = party_with_a_car(Publish::default());
    party.clients[1].only().despawn();
    party.run_s(0.5);
    assert!(matches!(party.clients[1].heard(), [Refused { error: Error::NotAuthority(_), .. }]));
    assert_eq!(party.clients[1].networked().len(), 1);

    party.clients[0].only().despawn();
    party.run_s(1.0);
    assert!(party.clients.iter_mut().chain([&mut party.server]).all(|app| app.networked().is_empty()));
}

#[test]
fn removing_the_session_despawns_its_entities() {
    let [_, mut viewer] = party_with_a_car(Publish::default()).clients;
    viewer.world_mut().remove_resource::<Session>();
    viewer.update();
    assert!(viewer.networked().is_empty());
}

#[test]
fn mistakes_are_reported_once_each() {
    let mut party = Party::around(server());
    let mut signals = Signals::default();
    signals.set("horn", 1.0);
    for request in [Replicate::owned("boat"), Replicate::by_server("car"), Replicate::owned("car")] {
        party.clients[0].world_mut().spawn((request, Publish::default(), signals.clone()));
    }
    party.run_s(0.2);
    let errors: Vec<_> = party.clients[0].heard::<Refused>().iter().map(|refused| &refused.error).collect();
    assert!(
        matches!(errors[..], [Error::UnknownKind(_), Error::InvalidConfig(_), Error::UnknownSignal { .. }]),
        "{errors:?}"
    );
}

#[test]
fn a_published_entity_with_a_parent_is_refused_once_and_not_sent() {
    let mut party = party_with_a_car(Publish::default());
    let parent = party.clients[0].world_mut().spawn(Transform::default()).id();
    party.clients[0].only().insert(ChildOf(parent));
    party.run_s(3.0);
    assert!(
        matches!(party.clients[0].heard(), [Refused { error, .. }] if error.to_string().contains("no parent"))
    );
    assert!(lag_m(&mut party) > 50.0, "{}", lag_m(&mut party));
}

#[test]
fn a_base_outside_the_session_is_refused_once_and_a_despawned_one_is_not() {
    let mut party = party_with_a_car(Publish::default());
    let [gone, scenery] = [(); 2].map(|()| party.clients[0].world_mut().spawn(Transform::default()).id());
    party.clients[0].world_mut().despawn(gone);
    for (base, refusals) in [(gone, 0), (scenery, 1)] {
        party.clients[0].only().get_mut::<Publish>().unwrap().base = Some(base);
        party.run_s(1.0);
        assert_eq!(party.clients[0].heard::<Refused>().len(), refusals);
        assert!(lag_m(&mut party).abs() < 0.05, "{}", lag_m(&mut party));
    }
}

#[test]
fn a_viewer_cannot_set_a_signal() {
    let mut party = party_with_a_car(Publish::default());
    party.clients[1].only().get_mut::<Signals>().unwrap().set("brake", 1.0);
    party.run_s(FRAME_S);
    assert!(matches!(party.clients[1].heard(), [Refused { error: Error::NotAuthority(_), .. }]));
    assert_eq!(party.clients[1].only().get::<Signals>().unwrap().get("brake"), Some(0.0));
}
