//! Hit tests against what a shooter saw: an entity's pose at the instant that a client was showing.

use std::time::Duration;

use super::Server;
use crate::error::Error;
use crate::ids::EntityId;
use crate::motion::Body;
use crate::view::Shown;

/// A client that predicts shows instants that the server has yet to reach when its shot arrives, by a few ticks.
const MAX_AHEAD: Duration = Duration::from_millis(250);

/// How far the server trusts what a client says that it saw.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RewindLimits {
    /// The oldest instant, which is how long a target can still be hit after reaching cover. The default is
    /// 500 ms. The server also keeps only each entity's last 32 states.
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
}

impl Server {
    /// Rewinds an entity to what a client [showed](crate::Entity::shown), which its shot carried in a message.
    ///
    /// For what else lay in the line of fire, use [`estimate`](super::ServerEntity::estimate) at `seen.time`.
    pub fn rewind(&self, id: EntityId, seen: &Shown, limits: &RewindLimits) -> Result<Rewound, Error> {
        let index = self.world.find(id)?;
        let kept_from = self.world.logs[index].states().next().map_or(self.clock, |oldest| oldest.time());
        if !(kept_from.max(self.clock - limits.max_age)..=self.clock + MAX_AHEAD).contains(&seen.time) {
            return Err(Error::OutsideRewindWindow { age_s: self.clock.secs_since(seen.time) });
        }
        let truth = self.world.estimate(index, seen.time, &self.catalog);
        let rotation = seen.rotation.normalize();
        // Comparisons are written so that NaN fails them.
        let is_as_seen = seen.position.distance(truth.position) <= limits.max_error_m
            && rotation.is_finite()
            && rotation.angle_between(truth.rotation).to_degrees() <= limits.max_error_deg;
        let body = if is_as_seen { Body { position: seen.position, rotation, ..truth } } else { truth };
        Ok(Rewound { body, truth, is_as_seen })
    }
}
