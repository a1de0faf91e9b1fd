//! A rope between two entities that different peers may own.
//!
//! It has no state. Each end works out the same tension from its own position and its estimate of the other end at
//! the same instant. That must be the present: at 35 m/s, a view 150 ms old stretches the rope by five metres.

use inphase::{Body, EntityId, Vec3};
use serde::{Deserialize, Serialize};

use crate::error::{InvalidSetting, require_each};

/// The damper comes in over this much stretch, so that the force has no step as the slack is taken up.
const TAKE_UP_M: f64 = 0.1;

/// A massless spring and damper that pulls and never pushes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rope {
    length_m: f64,
    stiffness_n_per_m: f64,
    damping_n_s_per_m: f64,
}

impl Rope {
    /// A glider's tow rope: 60 m, stretching by a metre under 1,000 N.
    pub const AEROTOW: Self = Self { length_m: 60.0, stiffness_n_per_m: 1000.0, damping_n_s_per_m: 250.0 };

    /// A rope that is slack up to `length_m`.
    ///
    /// Every centimetre of error in the estimate of the other end is felt as force, so prefer a soft one.
    pub fn new(
        length_m: f64,
        stiffness_n_per_m: f64,
        damping_n_s_per_m: f64,
    ) -> Result<Self, InvalidSetting> {
        let rope = Self { length_m, stiffness_n_per_m, damping_n_s_per_m };
        require_each!(rope, positive: stiffness_n_per_m);
        require_each!(rope, not_negative: length_m, damping_n_s_per_m);
        Ok(rope)
    }

    /// The length at which it starts to pull.
    pub fn length_m(&self) -> f64 {
        self.length_m
    }

    /// The force on the `near` end, in newtons. [`Body::at_offset`] gives the motion of a hook.
    pub fn pull(&self, near: Body, far: Body) -> Vec3 {
        let span = far.position - near.position;
        let (direction, stretch_m) = (span.normalize_or_zero(), (span.length() - self.length_m).max(0.0));
        let damping_n = self.damping_n_s_per_m * (far.velocity - near.velocity).dot(direction);
        let tension_n = self.stiffness_n_per_m * stretch_m + damping_n * (stretch_m / TAKE_UP_M).min(1.0);
        direction * tension_n.max(0.0)
    }
}

/// One end's view of a rope. Give each aircraft its own in [`AircraftAux::tether`](crate::AircraftAux::tether).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tether {
    /// The rope.
    pub rope: Rope,
    /// Where it is tied to this entity, in its body axes.
    pub hook: Vec3,
    /// The entity at the other end. While its position is unknown, the rope is slack.
    pub other: EntityId,
    /// Where it is tied to that entity, in that entity's body axes.
    pub other_hook: Vec3,
    /// The weak link: a greater tension releases this end. By default there is none.
    pub breaking_force_n: Option<f64>,
}

impl Tether {
    /// A tether from its fields, with no weak link.
    pub fn new(rope: Rope, hook: impl Into<Vec3>, other: EntityId, other_hook: impl Into<Vec3>) -> Self {
        Self { rope, hook: hook.into(), other, other_hook: other_hook.into(), breaking_force_n: None }
    }

    /// Sets [`breaking_force_n`](Self::breaking_force_n).
    #[must_use]
    pub fn breaking_at(self, force_n: f64) -> Self {
        Self { breaking_force_n: Some(force_n), ..self }
    }

    /// The force on this entity's hook, given both entities at the same instant.
    pub fn pull(&self, own: Body, other: Body) -> Vec3 {
        self.rope.pull(own.at_offset(self.hook), other.at_offset(self.other_hook))
    }
}
