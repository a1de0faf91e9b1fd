//! What a step sees of other entities: those stepped beside it exactly, and the rest as the session knows them.

use std::cell::Cell;

use super::combat::Targets;
use super::definition::Surroundings;
use super::simulated::SimulatedEntity;
use super::tick::{Moment, TickClock};
use crate::ids::EntityId;
use crate::limits::MAX_BASE_DEPTH;
use crate::motion::Body;
use crate::properties::EntityProperties;
use crate::time::SharedTime;

/// All of the session's entities, whether or not this peer steps them.
pub(crate) trait KnownEntities: Targets {
    /// In the world, unsmoothed.
    fn body_at(&self, entity: EntityId, time: SharedTime) -> Option<Body>;

    fn kind_of(&self, entity: EntityId) -> Option<&str>;

    /// The entities whose newest states are relative to `base`.
    fn riders(&self, _base: EntityId) -> Vec<EntityId> {
        Vec::new()
    }

    /// The place of a signal in the entity's kind, and its newest value. `None` if viewers get no such signal.
    fn signal(&self, _: EntityId, _name: &str) -> Option<(usize, f64)> {
        None
    }

    /// Their newest values.
    fn properties(&self, _: EntityId) -> Option<EntityProperties<'_>> {
        None
    }

    /// The last instant of an entity's motion that this peer has been told of, if another peer moves it.
    fn known_through(&self, _: EntityId) -> Option<SharedTime> {
        None
    }
}

pub(crate) struct Scene<'a, T> {
    /// The simulated entities on either side of the one being stepped.
    pub others: [&'a [SimulatedEntity<T>]; 2],
    pub known: &'a dyn KnownEntities,
    pub clock: &'a TickClock,
    pub moment: Moment,
    pub was_consulted: Cell<bool>,
    pub lacked_a_kind: Cell<bool>,
}

impl<T> Scene<'_, T> {
    fn simulated(&self, entity: EntityId) -> Option<&SimulatedEntity<T>> {
        let find =
            |others: &'_ [SimulatedEntity<T>]| others.binary_search_by_key(&entity, |other| other.id).ok();
        self.others.iter().find_map(|others| Some(&others[find(others)?]))
    }

    fn body_within(&self, entity: EntityId, depth: usize) -> Option<Body> {
        let Some(other) = self.simulated(entity) else {
            return self.known.body_at(entity, self.clock.time_of(self.moment));
        };
        let index = other.history.index_at(self.moment);
        let (pose, behind) = (other.history.pose(index), self.moment - other.history.mark(index).end);
        let body = if behind > 0 { pose.body.after(self.clock.seconds(behind)) } else { pose.body };
        match pose.base {
            Some(base) => Some(body.carried_by(self.body_within(base, depth.checked_sub(1)?)?)),
            None => Some(body),
        }
    }
}

impl<T> Surroundings for Scene<'_, T> {
    fn body(&self, entity: EntityId) -> Option<Body> {
        self.was_consulted.set(true);
        self.body_within(entity, MAX_BASE_DEPTH)
    }

    fn entities(&self, kind: &str) -> Vec<EntityId> {
        self.was_consulted.set(true);
        let Some(mut entities) = self.known.entities(kind) else {
            self.lacked_a_kind.set(true);
            return Vec::new();
        };
        entities.sort_unstable();
        entities
    }

    fn kind_of(&self, entity: EntityId) -> Option<&str> {
        self.known.kind_of(entity)
    }

    fn properties(&self, entity: EntityId) -> Option<EntityProperties<'_>> {
        self.known.properties(entity)
    }

    fn extrapolated_s(&self, entity: EntityId) -> f64 {
        let known = self.known.known_through(entity).filter(|_| self.simulated(entity).is_none());
        known.map_or(0.0, |known| self.clock.time_of(self.moment).secs_since(known).max(0.0))
    }

    fn riders(&self, base: EntityId) -> Vec<EntityId> {
        self.was_consulted.set(true);
        let mut riders = self.known.riders(base);
        riders.retain(|&rider| self.simulated(rider).is_none());
        let is_aboard =
            |other: &&SimulatedEntity<T>| other.history.pose(other.history.cursor()).base == Some(base);
        riders.extend(self.others.into_iter().flatten().filter(is_aboard).map(|other| other.id));
        riders.sort_unstable();
        riders
    }

    fn signal(&self, entity: EntityId, name: &str) -> Option<f64> {
        self.was_consulted.set(true);
        let (index, published) = self.known.signal(entity, name)?;
        Some(self.simulated(entity).and_then(|other| other.newest_signal(index)).unwrap_or(published))
    }
}
