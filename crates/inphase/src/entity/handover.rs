//! What passes from one authority to the next.

use crate::ids::EntityId;
use crate::motion::{Motion, Snapshot};
use crate::time::SharedTime;

/// Past this a state says little about the present, so it is carried no further.
const MAX_CARRY_S: f64 = 1.5;

/// Where a new authority starts from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Handover {
    /// The instant of the last `update`, which is what `publish` stamps.
    pub time: SharedTime,
    /// The motion at that instant, with its velocity and spin. It is relative to `base` if there is one.
    pub motion: Motion,
    /// The entity that it is riding on.
    pub base: Option<EntityId>,
    /// What the last authority left with `set_hidden_state`.
    pub hidden_state: Vec<u8>,
    last_known: Snapshot,
}

impl Handover {
    pub(crate) fn new(
        last_known: Snapshot,
        base: Option<EntityId>,
        hidden_state: Vec<u8>,
        time: SharedTime,
    ) -> Self {
        Self { time, motion: motion_of(&carried(&last_known, time)), base, hidden_state, last_known }
    }

    /// The motion `seconds` before [`time`](Self::time). Start from this if your physics will step by
    /// `seconds` before it next publishes.
    pub fn motion_before(&self, seconds: f64) -> Motion {
        motion_of(&carried(&self.last_known, self.time.plus_secs(-seconds)))
    }
}

/// The best guess from one state alone.
pub(crate) fn carried(snapshot: &Snapshot, time: SharedTime) -> Snapshot {
    let seconds = time.secs_since(snapshot.time).clamp(-MAX_CARRY_S, MAX_CARRY_S);
    Snapshot { time, ..snapshot.carried_to(snapshot.time.plus_secs(seconds)) }
}

/// The motion that an author would publish to make this snapshot.
pub(crate) fn motion_of(snapshot: &Snapshot) -> Motion {
    let point = snapshot.reference_point();
    // A pause leaves no rates to recover.
    let scale = if snapshot.time_scale > 0.0 { snapshot.time_scale } else { 1.0 };
    Motion::new(point.position, point.rotation)
        .with_velocity(point.velocity / scale)
        .with_spin(point.spin / scale)
        .with_centre_of_gravity(snapshot.centre_of_gravity)
        .with_time_scale(snapshot.time_scale)
        .clamped()
}
