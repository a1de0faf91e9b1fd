//! Carries on an entity that nobody is moving: the same speed and turn, or slowing to rest along that path.

use crate::entity::{Placement, motion_of};
use crate::ids::EntityId;
use crate::motion::{Snapshot, Vec3};
use crate::time::SharedTime;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Coast {
    /// The last real state, with only the part of its acceleration that turns it.
    start: Snapshot,
    base: Option<EntityId>,
    /// `None` if it keeps its speed.
    time_to_rest_s: Option<f64>,
}

impl Coast {
    pub fn new(last: Snapshot, base: Option<EntityId>, time_to_rest_s: Option<f64>) -> Self {
        let velocity = last.body.velocity;
        let path_turn = velocity.cross(last.acceleration.unwrap_or_default())
            / velocity.length_squared().max(f64::MIN_POSITIVE);
        // A path that bends faster than the body turns is a fall or a bump, which should not go on for ever.
        let turning = path_turn.clamp_length_max(last.body.spin.length()).cross(velocity);
        Self {
            start: Snapshot { acceleration: Some(turning), time_scale: 1.0, ..last },
            base,
            time_to_rest_s,
        }
    }

    pub fn at(&self, time: SharedTime) -> Placement {
        let elapsed_s = time.secs_since(self.start.time).max(0.0);
        let (along_s, pace) =
            self.time_to_rest_s.map_or((elapsed_s, 1.0), |total_s| slowed(elapsed_s, total_s));
        let mut snapshot = self.start.carried_to(self.start.time.plus_secs(along_s));
        let slow = |rate: Vec3| rate * pace;
        (snapshot.body.velocity, snapshot.body.spin) =
            (slow(snapshot.body.velocity), slow(snapshot.body.spin));
        Placement { motion: motion_of(&snapshot), base: self.base }
    }

    /// Whether nothing more will happen after `time`.
    pub fn is_over(&self, time: SharedTime) -> bool {
        self.time_to_rest_s.is_some_and(|total_s| time.secs_since(self.start.time) >= total_s)
    }
}

/// How far along the unslowed path the entity is, in seconds, and at what share of its pace. The pace falls along
/// a smoothstep, so that braking neither starts nor ends with a jolt.
fn slowed(elapsed_s: f64, total_s: f64) -> (f64, f64) {
    let done = (elapsed_s / total_s).min(1.0);
    let cubed = done * done * done;
    (total_s * (done - cubed + cubed * done / 2.0), 1.0 - 3.0 * done * done + 2.0 * cubed)
}
