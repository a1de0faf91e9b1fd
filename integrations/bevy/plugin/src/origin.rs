//! A floating origin: Bevy's 32-bit transforms are kept near the player, wherever that is in the 64-bit world.

use bevy_ecs::prelude::*;
use bevy_math::{DVec3, Vec3};
use bevy_transform::prelude::*;

use crate::{Controlled, Pose, Publish};

/// Within this distance an `f32` resolves about a tenth of a millimetre. A power of two, so that shifts are exact.
const CELL_M: f32 = 1024.0;

/// The point of the session's world that is at Bevy's origin. It follows the [`OriginAnchor`].
#[derive(Resource, Clone, Copy, Debug, Default)]
pub struct WorldOrigin(DVec3);

impl WorldOrigin {
    /// An origin to insert before anything is spawned, for a game that starts far from the world's own.
    pub fn at(position: DVec3) -> Self {
        Self(position)
    }

    /// The point of the session's world at a translation.
    pub fn to_world(self, translation: Vec3) -> DVec3 {
        self.0 + translation.as_dvec3()
    }

    /// The translation of a point of the session's world.
    pub fn to_local(self, position: DVec3) -> Vec3 {
        (position - self.0).as_vec3()
    }

    pub(crate) fn place(self, pose: &Pose, transform: &Transform) -> Transform {
        let (translation, rotation) = (self.to_local(pose.position), pose.rotation.as_quat());
        Transform { translation, rotation, ..*transform }
    }
}

/// Marks the one entity, with no parent, that the origin stays within 1,024 m of on each axis: usually the camera.
/// Without an anchor the origin never moves.
#[derive(Component, Clone, Copy, Debug, Default)]
#[require(Transform)]
pub struct OriginAnchor;

/// The origin has moved, and every `Transform` with no parent has been moved to match.
#[derive(Message, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OriginShifted {
    /// Add this to any translation that you keep elsewhere.
    pub shift: Vec3,
}

pub(crate) fn follow_anchor(
    anchor: Single<Entity, With<OriginAnchor>>,
    mut roots: Query<&mut Transform, Without<ChildOf>>,
    mut origin: ResMut<WorldOrigin>,
    mut shifts: MessageWriter<OriginShifted>,
) {
    let Ok(&Transform { translation, .. }) = roots.get(*anchor) else { return };
    if !translation.is_finite() || translation.abs().max_element() <= CELL_M {
        return;
    }
    let shift = (translation / CELL_M).round() * -CELL_M;
    origin.0 -= shift.as_dvec3();
    for mut transform in &mut roots {
        transform.translation += shift;
    }
    shifts.write(OriginShifted { shift });
}

/// Every entity but those whose `Transform` is the game's to write.
type Placed = Or<(Without<Publish>, Without<Controlled>)>;

pub(crate) fn place(mut entities: Query<(&Pose, &mut Transform), Placed>, origin: Res<WorldOrigin>) {
    for (pose, mut transform) in &mut entities {
        transform.set_if_neq(origin.place(pose, &transform));
    }
}
