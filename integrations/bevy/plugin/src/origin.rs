//! A floating origin: Bevy's 32-bit transforms are kept near the player, wherever that is in the 64-bit world.

use bevy_ecs::prelude::*;
use bevy_math::{DVec3, Vec3};
use bevy_transform::prelude::*;

use crate::mistakes::Mistakes;
use crate::{Controlled, Networked, Pose, Publish};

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

    /// Where a transform is in the session's world, with the rates of `pose`.
    pub(crate) fn pose_of(self, transform: &Transform, pose: &Pose) -> Pose {
        Pose {
            position: self.to_world(transform.translation),
            rotation: transform.rotation.as_dquat(),
            ..*pose
        }
    }

    pub(crate) fn place(self, pose: &Pose, transform: &Transform) -> Transform {
        let (translation, rotation) = (self.to_local(pose.position), pose.rotation.as_quat());
        Transform { translation, rotation, ..*transform }
    }
}

/// Marks the one entity that the origin stays within 1,024 m of on each axis: usually the camera. It may have a
/// parent. Without an anchor the origin never moves, and of several, all but one are [refused](crate::Refused).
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
    anchors: Query<Entity, With<OriginAnchor>>,
    children: Query<(&Transform, &ChildOf)>,
    mut roots: Query<&mut Transform, Without<ChildOf>>,
    mut followed: Local<Option<Entity>>,
    mut origin: ResMut<WorldOrigin>,
    mut shifts: MessageWriter<OriginShifted>,
    mut mistakes: Mistakes,
) {
    *followed = followed.filter(|&anchor| anchors.contains(anchor)).or_else(|| anchors.iter().next());
    let translation = followed.and_then(|anchor| global_translation(anchor, children, roots.as_readonly()));
    let spares = anchors.iter().filter(|&anchor| Some(anchor) != *followed);
    let adrift = followed.filter(|_| translation.is_none());
    mistakes.report(
        spares
            .map(|anchor| (anchor, "another entity is the OriginAnchor already"))
            .chain(adrift.map(|anchor| (anchor, "every ancestor of the OriginAnchor needs a Transform"))),
    );
    let Some(translation) = translation else { return };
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

/// Worked out afresh, because a headless app does not propagate transforms.
fn global_translation(
    mut entity: Entity,
    children: Query<(&Transform, &ChildOf)>,
    roots: Query<&Transform, Without<ChildOf>>,
) -> Option<Vec3> {
    let mut point = Vec3::ZERO;
    while let Ok((transform, child_of)) = children.get(entity) {
        (point, entity) = (transform.transform_point(point), child_of.parent());
    }
    Some(roots.get(entity).ok()?.transform_point(point))
}

type Placed<'a> = (&'a Pose, &'a mut Transform, Option<&'a Networked>, Has<Publish>, Has<Controlled>);

/// Writes every `Transform` that has a pose, but for those that are the game's to write.
pub(crate) fn place(entities: Query<Placed>, origin: Res<WorldOrigin>) {
    for (pose, mut transform, networked, publishes, is_controlled) in entities {
        if !(publishes && is_controlled) || networked.is_some_and(Networked::is_predicted) {
            transform.set_if_neq(origin.place(pose, &transform));
        }
    }
}
