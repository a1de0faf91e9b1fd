//! HitReport tests against what a shooter saw: an entity's pose at the instant that a client was showing.

use std::time::Duration;

use super::world::World;
use crate::error::Error;
use crate::ids::EntityId;
use crate::motion::{Body, Vec3};
use crate::time::SharedTime;
use crate::view::Shown;

/// A client that predicts shows instants that the server has yet to reach when its shot arrives, by a few ticks.
const MAX_AHEAD: Duration = Duration::from_millis(250);
/// Each step follows a straight line, and a base's path bends little within the window.
const FITTING_STEPS: usize = 3;
/// A base that is slower than this is in much the same place throughout the window.
const MIN_FITTED_SPEED_MPS: f64 = 0.1;

/// How far the server trusts what a client says that it saw.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RewindLimits {
    /// The oldest instant, which is how long a target can still be hit after reaching cover. The default is
    /// 500 ms. Of an entity with no hit shapes, the server also keeps only the last 32 states.
    pub max_age: Duration,
    /// How far a bridged or smoothed pose may be from the true one. The default is 0.25 m.
    pub max_error_m: f64,
    /// The same for attitude. The default is 10 degrees.
    pub max_error_deg: f64,
}

impl Default for RewindLimits {
    fn default() -> Self {
        Self { max_age: Duration::from_millis(500), max_error_m: 0.25, max_error_deg: 10.0 }
    }
}

/// The pose to test a shot against.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rewound {
    /// What the shooter saw if that was within the limits, and otherwise `truth`.
    pub body: Body,
    /// Where the entity really was at that instant.
    pub truth: Body,
    /// Whether `body` is what the shooter saw.
    pub is_as_seen: bool,
    /// The instant at which a rider's base is placed under it. A viewer shows the two at instants of their own, so this
    /// is the one within the limits that best explains what was seen. For any other entity it is the instant seen.
    pub base_time: SharedTime,
}

pub(super) fn rewind(
    world: &World,
    id: EntityId,
    seen: &Shown,
    limits: &RewindLimits,
) -> Result<Rewound, Error> {
    let (index, now) = (world.entities.find(id)?, world.clock.latest);
    let kept_from = world.entities.logs[index].kept_from();
    // After a spike of delay a client leads by more, and shows its own entity as far ahead as its moves reach.
    let newest = world.simulation.input_reach(id).map_or(now, |reach| reach.max(now)) + MAX_AHEAD;
    if !(kept_from.max(now - limits.max_age)..=newest).contains(&seen.time) {
        return Err(Error::OutsideRewindWindow { age_s: now.secs_since(seen.time) });
    }
    let (snapshot, base) = world.entities.snapshot_at(index, seen.time, &world.catalog);
    let in_world = |body, time| world.entities.in_world(body, base, time, &world.catalog);
    let (own, mut base_time) = (snapshot.reference_point(), seen.time);
    let mut truth = in_world(own, base_time);
    for _ in 0..FITTING_STEPS {
        let velocity = in_world(Body { velocity: Vec3::ZERO, ..own }, base_time).velocity;
        let later_s = (seen.position - truth.position).dot(velocity) / velocity.length_squared();
        if velocity.length() < MIN_FITTED_SPEED_MPS || !later_s.is_finite() {
            break;
        }
        let earliest_s = (now - limits.max_age).secs_since(base_time);
        base_time = base_time.plus_secs(later_s.max(earliest_s).min(newest.secs_since(base_time)));
        truth = in_world(own, base_time);
    }
    let rotation = seen.rotation.normalize();
    // Comparisons are written so that NaN fails them.
    let is_as_seen = seen.position.distance(truth.position) <= limits.max_error_m
        && rotation.is_finite()
        && rotation.angle_between(truth.rotation).to_degrees() <= limits.max_error_deg;
    let body = if is_as_seen { Body { position: seen.position, rotation, ..truth } } else { truth };
    Ok(Rewound { body, truth, is_as_seen, base_time })
}
