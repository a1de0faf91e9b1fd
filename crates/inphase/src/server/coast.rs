//! Carries on an entity that nobody is moving: the same speed and turn, or slowing to rest along that path.

use crate::ids::EntityId;
use crate::motion::{Snapshot, Vec3};
use crate::session::{Placement, motion_of};
use crate::time::SharedTime;

/// Long enough that a fast jet slows at under 4 g.
const TIME_TO_REST_S: f64 = 10.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Coast {
    /// The last real state, with only the part of its acceleration that turns it.
    start: Snapshot,
    base: Option<EntityId>,
    comes_to_rest: bool,
}

impl Coast {
    pub fn new(last: Snapshot, base: Option<EntityId>, comes_to_rest: bool) -> Self {
        let velocity = last.body.velocity;
        let path_turn = velocity.cross(last.acceleration.unwrap_or_default())
            / velocity.length_squared().max(f64::MIN_POSITIVE);
        // A path that bends faster than the body turns is a fall or a bump, which should not go on for ever.
        let turning = path_turn.clamp_length_max(last.body.spin.length()).cross(velocity);
        Self { start: Snapshot { acceleration: Some(turning), time_scale: 1.0, ..last }, base, comes_to_rest }
    }

    pub fn at(&self, time: SharedTime) -> Placement {
        let elapsed_s = time.secs_since(self.start.time).max(0.0);
        let (along_s, pace) = if self.comes_to_rest { slowed(elapsed_s) } else { (elapsed_s, 1.0) };
        let mut snapshot = self.start.carried_to(self.start.time.plus_secs(along_s));
        let slow = |rate: Vec3| rate * pace;
        (snapshot.body.velocity, snapshot.body.spin) =
            (slow(snapshot.body.velocity), slow(snapshot.body.spin));
        Placement { motion: motion_of(&snapshot), base: self.base }
    }

    /// Whether nothing more will happen after `time`.
    pub fn is_over(&self, time: SharedTime) -> bool {
        self.comes_to_rest && time.secs_since(self.start.time) >= TIME_TO_REST_S
    }
}

/// How far along the unslowed path the entity is, in seconds, and at what share of its pace. The pace falls along
/// a smoothstep, so that braking neither starts nor ends with a jolt.
fn slowed(elapsed_s: f64) -> (f64, f64) {
    let done = (elapsed_s / TIME_TO_REST_S).min(1.0);
    let cubed = done * done * done;
    (TIME_TO_REST_S * (done - cubed + cubed * done / 2.0), 1.0 - 3.0 * done * done + 2.0 * cubed)
}
