//! Changing between the world's frame and a base's, with no jump in the world.
//!
//! On a base, up is whichever of the base's own axes is nearest the world's up. Nothing in a rider's step then depends
//! on the base's exact pose, on which client and server never quite agree.

use inphase::{Body, EntityId, Quat, Vec3};

use super::CharacterState;
use super::floor::Footing;
use super::slide::Mover;
use super::state::Unsent;
use crate::collision::{Capsule, Rider, Surroundings};
use crate::maths::levelled;

/// A character in the air rides its base while it is this near above it, so a jump lands where it began.
const RIDING_HEIGHT_M: f64 = 4.0;

impl<C> CharacterState<C> {
    /// Notes the base's pose or its disappearance, and returns up in the frame of the position.
    pub(super) fn find_up(&mut self, world_up: Vec3, surroundings: Surroundings<'_>) -> Vec3 {
        let pose = self.base.and_then(|base| surroundings.pose(base));
        if let (Some(_), None, Some(last)) = (self.base, pose, self.base_last_seen.0) {
            self.move_between(last, Body::default(), None);
            self.leave_floor();
        }
        let up = match (self.base, pose) {
            (None, _) => world_up,
            (Some(_), Some(pose)) => nearest_axis(pose.rotation.inverse() * world_up),
            // The base has not reached this peer yet.
            (Some(_), None) => nearest_axis(self.frame * Vec3::Y),
        };
        if (self.frame * Vec3::Y).distance(up) > 1e-6 {
            let shown = self.control_frame();
            self.frame = levelled(self.frame, up);
            self.lean = self.frame.turn_to(shown);
        }
        up
    }

    /// The character as the rider of a base whose pose is `extrapolated_s` past what is known.
    pub(super) fn as_rider(&self, mover: &Mover<'_>, extrapolated_s: f64) -> Rider {
        let (capsule, drop) = (mover.core(self.position), mover.up * -RIDING_HEIGHT_M);
        let below = || -> Option<Capsule> {
            Some(capsule.moved_by(drop * mover.scene.sweep_own(capsule, drop)?.fraction))
        };
        let landing = if self.grounded { None } else { below() };
        Rider { capsule, landing, up: mover.up, extrapolated_s, held_s: self.level_held_s.0 }
    }

    /// Takes the frame of whatever is now underfoot, as the step ends.
    pub(super) fn follow_footing(
        &mut self,
        footing: Footing,
        mover: &Mover<'_>,
        surroundings: Surroundings<'_>,
    ) {
        let above_base =
            || mover.scene.sweep_own(mover.core(self.position), mover.up * -RIDING_HEIGHT_M).is_some();
        let base = match footing {
            Footing::Floor { base } => base,
            Footing::Air | Footing::Wedged => self.base.filter(|_| above_base()),
        };
        let pose = |base: Option<EntityId>| match base {
            Some(base) => surroundings.pose(base).map(|pose| pose.after(mover.dt_s)),
            None => Some(Body::default()),
        };
        if base != self.base
            && let Some((from, to)) = pose(self.base).zip(pose(base))
        {
            self.position -= mover.scene.held_back_by;
            self.move_between(from, to, base);
        }
        self.base_last_seen = Unsent(self.base.and_then(|base| pose(Some(base))));
    }

    fn move_between(&mut self, from: Body, to: Body, base: Option<EntityId>) {
        let own = Body {
            position: self.position,
            rotation: Quat::IDENTITY,
            velocity: self.velocity,
            spin: Vec3::ZERO,
        };
        let Body { position, rotation: turn, velocity, .. } = own.carried_by(from).relative_to(to);
        (self.position, self.velocity, self.base) = (position, velocity, base);
        (self.sitting, self.level_held_s) = (None, Unsent(0.0));
        (self.frame, self.lean) = ((turn * self.frame).normalize(), turn * self.lean);
    }
}

fn nearest_axis(direction: Vec3) -> Vec3 {
    let axes = [Vec3::X, Vec3::Y, Vec3::Z, -Vec3::X, -Vec3::Y, -Vec3::Z];
    axes.into_iter()
        .fold(Vec3::Y, |best, axis| if axis.dot(direction) > best.dot(direction) { axis } else { best })
}
