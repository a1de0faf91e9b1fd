//! What one stepped entity keeps for its casts, and what they have caused.

use std::collections::BTreeMap;

use super::outcome::{HitReport, Launch};
use super::sight::Sight;
use crate::ids::EntityId;
use crate::model::tick::Moment;

/// A projectile's sight that names nothing is sent once its instant has drifted this far, which is 4 cm at a sprint.
const MAX_DRIFT_S: f64 = 0.005;

#[derive(Clone, Debug, Default)]
pub(crate) struct Shooter {
    /// For a projectile, the entity that fired it, or fired the projectile that it came from.
    pub launcher: Option<EntityId>,
    /// By the end of their moves. A client records them, and the server is sent them.
    pub sights: BTreeMap<Moment, Sight>,
    /// How far back the server looks in a move that has no sight.
    pub(super) usual: Sight,
    /// The move under way is recording its sight.
    pub(super) is_recording: bool,
    /// The move under way has cast, hit or launched.
    pub is_active: bool,
    /// The projectiles that the entity had launched before that move.
    pub launched_before: u32,
    pub hits: Vec<HitReport>,
    pub launches: Vec<Launch>,
}

impl Shooter {
    /// For a projectile that `entity`, which has this shooter, has just launched.
    pub fn for_projectile(&self, entity: EntityId) -> Self {
        Self { launcher: self.launcher.or(Some(entity)), usual: self.usual.clone(), ..Self::default() }
    }

    pub fn end_move(&mut self) {
        (self.is_active, self.is_recording) = (false, false);
    }

    /// The ends of the moves after `moment` whose sights the server needs.
    pub fn take_news(&mut self, moment: Moment) -> Vec<Moment> {
        let mut news = Vec::new();
        for (&end, sight) in self.sights.range(moment + 1..) {
            if !sight.is_empty() || (sight.age_s(None) - self.usual.age_s(None)).abs() > MAX_DRIFT_S {
                self.usual = sight.without_sightings();
                news.push(end);
            }
        }
        news
    }

    pub fn forget_through(&mut self, moment: Moment) {
        while let Some(oldest) = self.sights.first_entry().filter(|oldest| *oldest.key() <= moment) {
            oldest.remove();
        }
    }
}
