//! How far an owner may yet move an entity.
//!
//! Limits are judged on the owner's timestamps, never on arrival, so a bad link cannot make an honest owner look
//! fast. Timestamps cannot run ahead of the server's clock, so they buy a cheat no distance either.

use crate::motion::Body;
use crate::schema::{Kind, OwnerLimits};
use crate::server::violation::Violation;
use crate::time::SharedTime;

/// An owner may run this far ahead of a limit, once. It covers a reset of its clock, a handover and a collision.
const GRACE_S: f64 = 0.5;
/// Covers rounding on the wire, and a velocity worked out from uneven frames.
const SPEED_MARGIN: f64 = 1.02;

/// How far an entity's owner may yet move it and change its velocity. It outlasts corrections and handovers, or
/// provoking those would renew it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Credit {
    /// The latest timestamp that has earned credit. Going back in time earns nothing twice.
    earned_through: SharedTime,
    distance_m: f64,
    velocity_change_mps: f64,
}

impl Credit {
    pub fn new(time: SharedTime, limits: &OwnerLimits) -> Self {
        let (speed, acceleration) = rates(limits);
        Self {
            earned_through: time,
            distance_m: speed * GRACE_S,
            velocity_change_mps: acceleration * GRACE_S,
        }
    }

    /// Time in which the server moved the entity earns an owner nothing.
    pub fn skip_to(&mut self, time: SharedTime) {
        self.earned_through = self.earned_through.max(time);
    }

    pub fn spend(&mut self, time: SharedTime, from: Body, to: Body, kind: &Kind) -> Result<(), Violation> {
        let elapsed_s = time.duration_since(self.earned_through).as_secs_f64();
        self.skip_to(time);
        let (speed, acceleration) = rates(&kind.owner_limits);
        let draw = |credit: &mut f64, rate: f64, amount: f64| {
            *credit = (*credit + rate * elapsed_s - amount).min(rate * GRACE_S);
            *credit >= 0.0
        };
        let moved_m = from.position.distance(to.position) - kind.precision.metres;
        require(draw(&mut self.distance_m, speed, moved_m), Violation::MovedTooFar)?;
        let changed_mps = from.velocity.distance(to.velocity) - 2.0 * kind.precision.metres;
        require(draw(&mut self.velocity_change_mps, acceleration, changed_mps), Violation::AcceleratedTooHard)
    }
}

/// An absent limit is one that no valid state can reach.
pub(super) fn rates(limits: &OwnerLimits) -> (f64, f64) {
    let rate = |limit: Option<f64>| limit.map_or(1e30, |limit| limit * SPEED_MARGIN);
    (rate(limits.max_speed_mps), rate(limits.max_acceleration_mps2))
}

pub(super) fn require(holds: bool, violation: Violation) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(violation) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::motion::Vec3;

    #[test]
    fn going_back_in_time_earns_no_distance_twice() {
        let limits = OwnerLimits { max_speed_mps: Some(10.0), ..OwnerLimits::default() };
        let kind = Kind::new("car").with_owner_limits(limits);
        let mut credit = Credit::new(SharedTime::ZERO, &limits);
        let ten_metres = Body { position: Vec3::X * 10.0, ..Body::default() };
        let mut drive =
            |t_s| credit.spend(SharedTime::from_secs_f64(t_s), Body::default(), ten_metres, &kind);
        assert_eq!([drive(1.0), drive(2.0), drive(1.0)], [Ok(()), Ok(()), Err(Violation::MovedTooFar)]);
    }
}
