//! Holds owners to their kind's limits and to the game's own check.
//!
//! Limits are judged on the owner's timestamps, never on arrival, so a bad link cannot make an honest owner look
//! fast. Timestamps cannot run ahead of the server's clock, so they buy a cheat no distance either.

use std::time::Duration;

use super::world::Index;
use super::{Server, ServerEvent};
use crate::ids::{ClientId, EntityId};
use crate::motion::{Body, Vec3};
use crate::schema::{Kind, OwnerLimits};
use crate::tap::Observation;
use crate::time::SharedTime;
use crate::wire::State;

/// An owner may run this far ahead of a limit, once. It covers a reset of its clock, a handover and a collision.
const GRACE_S: f64 = 0.5;
/// Covers rounding on the wire, and a velocity worked out from uneven frames.
const SPEED_MARGIN: f64 = 1.02;

/// Why the server refused an owner's motion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// Its velocity was over [`OwnerLimits::max_speed_mps`].
    #[error("it was too fast")]
    TooFast,
    /// It covered more distance than that speed allows.
    #[error("it moved too far")]
    MovedTooFar,
    /// It passed [`OwnerLimits::max_acceleration_mps2`].
    #[error("it accelerated too hard")]
    AcceleratedTooHard,
    /// It left [`OwnerLimits::bounds`].
    #[error("it was out of bounds")]
    OutOfBounds,
    /// It passed [`OwnerLimits::max_base_distance_m`].
    #[error("it was too far from its base")]
    TooFarFromBase,
    /// The check given to [`Server::set_owner_check`] returned false.
    #[error("the game's check refused it")]
    RefusedByGame,
}

pub(super) type OwnerCheck = Box<dyn FnMut(&OwnerReport) -> bool + Send + Sync>;

/// A motion that an owner has sent, for the game to judge with [`Server::set_owner_check`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OwnerReport<'a> {
    /// The entity that moved.
    pub entity: EntityId,
    /// The name of its kind.
    pub kind: &'a str,
    /// The client that says so.
    pub owner: ClientId,
    /// The motion, in the world.
    pub body: Body,
    /// The last motion accepted, in the world, and how much earlier it was. `None` for a spawn.
    pub previous: Option<(Body, Duration)>,
    /// Whether the owner calls it a teleport.
    pub teleported: bool,
}

/// How far an entity's owner may yet move it and change its velocity. It outlasts corrections and handovers, or
/// provoking those would renew it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Credit {
    /// The latest timestamp that has earned credit. Going back in time earns nothing twice.
    earned_through: SharedTime,
    distance_m: f64,
    velocity_change_mps: f64,
}

impl Credit {
    fn new(time: SharedTime, limits: &OwnerLimits) -> Self {
        let (speed, acceleration) = rates(limits);
        Self {
            earned_through: time,
            distance_m: speed * GRACE_S,
            velocity_change_mps: acceleration * GRACE_S,
        }
    }

    fn spend(&mut self, time: SharedTime, from: Body, to: Body, kind: &Kind) -> Result<(), Violation> {
        let elapsed_s = time.duration_since(self.earned_through).as_secs_f64();
        self.earned_through = self.earned_through.max(time);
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
fn rates(limits: &OwnerLimits) -> (f64, f64) {
    let rate = |limit: Option<f64>| limit.map_or(1e30, |limit| limit * SPEED_MARGIN);
    (rate(limits.max_speed_mps), rate(limits.max_acceleration_mps2))
}

fn require(holds: bool, violation: Violation) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(violation) }
}

impl Server {
    /// Has the game judge each spawn and state from an owner, after its kind's [`OwnerLimits`]. If `check` returns
    /// false, a spawn is refused and a state is corrected.
    pub fn set_owner_check(&mut self, check: impl FnMut(&OwnerReport) -> bool + Send + Sync + 'static) {
        self.owner_check = Some(Box::new(check));
    }

    pub(super) fn judge_spawn(&mut self, owner: ClientId, state: &State) -> Result<(), Violation> {
        self.judge(owner, state, None)
    }

    pub(super) fn judge_state(&mut self, index: Index, state: &State) -> Result<(), Violation> {
        let format = self.catalog.format(state.kind);
        let unlimited = format.kind.owner_limits == OwnerLimits::default() && self.owner_check.is_none();
        let Some(owner) = self.world.record(index).authority.client().filter(|_| !unlimited) else {
            return Ok(());
        };

        let last = self.world.logs[index].newest();
        let [from, to] = [last, state].map(|state| format.grid.snapshot(state).reference_point());
        let frame = |state: &State| {
            self.world.in_world(Body::default(), state.setting.base, state.time(), &self.catalog)
        };
        let from_in_world = from.carried_by(frame(last));
        let previous = (from_in_world, state.time().duration_since(last.time()), last.setting.teleports);
        // A rider is limited relative to its base, and stepping onto one changes its velocity at a stroke.
        let from = match last.setting.base == state.setting.base {
            true => from,
            false => Body {
                velocity: to.velocity,
                ..from_in_world.after(previous.1.as_secs_f64()).relative_to(frame(state))
            },
        };
        let mut credit =
            self.world.record(index).credit.unwrap_or(Credit::new(last.time(), &format.kind.owner_limits));
        // Time in which the server moved it earns an owner nothing.
        credit.earned_through = credit.earned_through.max(last.time());
        credit.spend(state.time(), from, to, format.kind)?;
        self.judge(owner, state, Some(previous))?;
        self.world.entry(index).0.credit = Some(credit);
        Ok(())
    }

    /// Puts the owner back where it last was in good standing.
    pub(super) fn refuse_state(&mut self, index: Index, violation: Violation) {
        let record = self.world.record(index);
        let (entity, Some(owner)) = (record.id, record.authority.client()) else { return };
        let format = self.catalog.format(record.kind);
        let last = self.world.logs[index].newest();
        let (mut snapshot, base) = (format.grid.snapshot(last), last.setting.base);
        if matches!(violation, Violation::OutOfBounds | Violation::TooFarFromBase | Violation::RefusedByGame)
        {
            // Carrying on would only break the rule again.
            (snapshot.body.velocity, snapshot.acceleration) = (Vec3::ZERO, None);
        }
        self.overrule(index, snapshot, base);
        self.tap(Observation::OwnerCorrected { entity, owner, reason: &violation.to_string() });
        self.events.push(ServerEvent::OwnerCorrected { entity, owner, violation });
    }

    fn judge(
        &mut self,
        owner: ClientId,
        state: &State,
        previous: Option<(Body, Duration, u8)>,
    ) -> Result<(), Violation> {
        let format = self.catalog.format(state.kind);
        let (limits, own) = (format.kind.owner_limits, format.grid.snapshot(state).reference_point());
        require(
            own.velocity.length() <= rates(&limits).0 + 2.0 * format.kind.precision.metres,
            Violation::TooFast,
        )?;
        let reach_m = limits.max_base_distance_m.filter(|_| state.setting.base.is_some());
        require(reach_m.is_none_or(|reach_m| own.position.length() <= reach_m), Violation::TooFarFromBase)?;
        let body = self.world.in_world(own, state.setting.base, state.time(), &self.catalog);
        let inside = |(low, high): (Vec3, Vec3)| {
            let margins = [body.position - low, high - body.position].map(Vec3::to_array);
            margins.as_flattened().iter().all(|&margin| margin >= -format.kind.precision.metres)
        };
        require(limits.bounds.is_none_or(inside), Violation::OutOfBounds)?;
        let report = OwnerReport {
            entity: state.entity,
            kind: format.kind.name(),
            owner,
            body,
            previous: previous.map(|(body, elapsed, _)| (body, elapsed)),
            teleported: previous.is_some_and(|(_, _, teleports)| teleports != state.setting.teleports),
        };
        require(self.owner_check.as_mut().is_none_or(|check| check(&report)), Violation::RefusedByGame)
    }
}
