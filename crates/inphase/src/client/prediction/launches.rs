//! The projectiles that this client has fired, so that each starts once however often its step is replayed.
//!
//! As with a cue, only the server cancels one, by saying that it has gone past the launch without making it.

use std::collections::BTreeMap;

use crate::ids::EntityId;
use crate::model::Moment;
use crate::motion::Motion;

/// A replay on a moving base changes a launch by less than these, which the server's states then make up.
const ALIKE_M: f64 = 0.05;
const ALIKE_MPS: f64 = 0.5;

#[derive(Default)]
pub(crate) struct Launches(BTreeMap<EntityId, Record>);

struct Record {
    launcher: EntityId,
    /// As it was last predicted. `None` once the server has launched it.
    unconfirmed: Option<(Moment, Motion)>,
    /// No replay goes back before a launch once the history has let go of this.
    moment: Moment,
}

impl Launches {
    /// A step has launched `entity`. Returns whether it has to start, or start again from somewhere else.
    pub fn predict(&mut self, entity: EntityId, launcher: EntityId, moment: Moment, motion: Motion) -> bool {
        let is_known = self.0.get(&entity).is_some_and(|record| {
            record.unconfirmed.is_none_or(|(then, was)| then == moment && is_alike(&was, &motion))
        });
        if !is_known {
            self.0.insert(entity, Record { launcher, unconfirmed: Some((moment, motion)), moment });
        }
        !is_known
    }

    /// The server has launched it, whether or not this client foresaw that.
    pub fn confirm(&mut self, entity: EntityId, launcher: EntityId, now: Moment) {
        self.0.insert(entity, Record { launcher, unconfirmed: None, moment: now });
    }

    pub fn launcher_of(&self, entity: EntityId) -> Option<EntityId> {
        Some(self.0.get(&entity)?.launcher)
    }

    /// Whether the server has yet to confirm one that `launcher` fired before `moment`.
    pub(super) fn has_unconfirmed(&self, launcher: EntityId, moment: Moment) -> bool {
        self.0.values().any(|record| record.is_unconfirmed(launcher, moment))
    }

    /// Gives up on those, and returns them in the order of their ids.
    pub fn cancel(&mut self, launcher: EntityId, moment: Moment) -> Vec<EntityId> {
        self.0.extract_if(.., |_, record| record.is_unconfirmed(launcher, moment)).map(|(id, _)| id).collect()
    }

    /// `is_flying` holds for those that still exist.
    pub fn forget_before(&mut self, moment: Moment, is_flying: impl Fn(EntityId) -> bool) {
        self.0.retain(|&entity, record| record.moment >= moment || is_flying(entity));
    }

    /// The launchers of those that the server has yet to confirm.
    pub fn waiting_launchers(&self) -> Vec<EntityId> {
        self.0.values().filter(|record| record.unconfirmed.is_some()).map(|record| record.launcher).collect()
    }
}

fn is_alike(one: &Motion, other: &Motion) -> bool {
    let velocity = |motion: &Motion| motion.velocity.unwrap_or_default();
    one.position.distance(other.position) < ALIKE_M && velocity(one).distance(velocity(other)) < ALIKE_MPS
}

impl Record {
    fn is_unconfirmed(&self, launcher: EntityId, before: Moment) -> bool {
        self.launcher == launcher && self.unconfirmed.is_some() && self.moment < before
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::motion::Vec3;

    #[test]
    fn a_replay_starts_a_projectile_again_only_if_it_has_moved_and_is_unconfirmed() {
        let (launcher, mut launches) = (EntityId::from_bits(1), Launches::default());
        let (rocket, moment) = (launcher.projectile(0), Moment::default());
        let mut predict = |x| launches.predict(rocket, launcher, moment, Motion::at(Vec3::X * x));
        assert_eq!([predict(0.0), predict(0.0), predict(1.0)], [true, false, true]);
        launches.confirm(rocket, launcher, moment);
        assert!(!launches.predict(rocket, launcher, moment, Motion::at(Vec3::ZERO)));
        assert_eq!(launches.cancel(launcher, Moment::MAX), []);
    }
}
