//! What the floating origin follows.

use bevy_ecs::prelude::*;
use bevy_math::{DVec3, Vec3};
use bevy_transform::prelude::*;
use inphase_bevy::*;

use crate::party::{Inspect, app, server};

#[test]
fn the_origin_follows_an_anchor_that_has_a_parent() {
    let mut app = app(server());
    let rig = app.world_mut().spawn(Transform::from_xyz(1000.0, 0.0, 0.0)).id();
    let camera =
        app.world_mut().spawn((OriginAnchor, Transform::from_xyz(30.0, 0.0, 0.0), ChildOf(rig))).id();
    app.update();

    let shifts = app.world_mut().resource_mut::<Messages<OriginShifted>>().drain().collect::<Vec<_>>();
    assert!(matches!(shifts[..], [OriginShifted { shift, .. }] if shift == Vec3::X * -1024.0), "{shifts:?}");
    app.update();
    assert_eq!(app.world().resource::<WorldOrigin>().to_world(Vec3::ZERO), DVec3::X * 1024.0);
    assert_eq!(
        [rig, camera].map(|entity| app.world().get::<Transform>(entity).unwrap().translation.x),
        [-24.0, 30.0]
    );
}

#[test]
fn a_second_anchor_is_refused_once_and_the_first_is_still_followed() {
    let mut app = app(server());
    let first = app.world_mut().spawn(OriginAnchor).id();
    app.update();
    let second = app.world_mut().spawn(OriginAnchor).id();
    app.world_mut().get_mut::<Transform>(first).unwrap().translation.z = 2048.0;
    (0..3).for_each(|_| app.update());
    assert_eq!(app.world().resource::<WorldOrigin>().to_world(Vec3::ZERO), DVec3::Z * 2048.0);
    assert!(matches!(app.heard(), [Refused { entity, .. }] if *entity == second));
}

#[test]
fn an_anchor_that_no_shift_could_move_is_refused_once() {
    let mut app = app(server());
    let group = app.world_mut().spawn_empty().id();
    app.world_mut().spawn((OriginAnchor, Transform::from_xyz(5000.0, 0.0, 0.0), ChildOf(group)));
    (0..3).for_each(|_| app.update());
    assert_eq!(app.world().resource::<WorldOrigin>().to_world(Vec3::ZERO), DVec3::ZERO);
    assert_eq!(app.heard::<Refused>().len(), 1);
}
