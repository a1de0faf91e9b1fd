//! What a step sees of other entities: those stepped beside it exactly, and the rest as the session knows them.

use std::cell::Cell;

use super::stage::Actor;
use super::step::Surroundings;
use super::tick::{Moment, TickClock};
use crate::{Body, EntityId, SharedTime};

/// Deeper than a session allows a chain of riders to be, and ends a loop of them.
const MAX_BASE_DEPTH: u32 = 8;

/// The session's entities.
pub(crate) trait Outside {
    /// In the world, unsmoothed.
    fn body_at(&self, entity: EntityId, time: SharedTime) -> Option<Body>;

    /// `None` if there is no such kind.
    fn entities(&self, kind: &str) -> Option<Vec<EntityId>>;

    fn kind_of(&self, entity: EntityId) -> Option<&str>;

    /// The last instant of an entity's motion that a client has been told of.
    fn known_through(&self, _: EntityId) -> Option<SharedTime> {
        None
    }
}

pub(crate) struct Scene<'a, T> {
    /// The actors on either side of the one being stepped.
    pub actors: [&'a [Actor<T>]; 2],
    pub outside: &'a dyn Outside,
    pub clock: &'a TickClock,
    pub moment: Moment,
    pub was_consulted: Cell<bool>,
    pub lacked_a_kind: Cell<bool>,
}

impl<T> Scene<'_, T> {
    fn body_within(&self, entity: EntityId, depth: u32) -> Option<Body> {
        let find = |actors: &'_ [Actor<T>]| actors.binary_search_by_key(&entity, |actor| actor.entity).ok();
        let Some(actor) = self.actors.iter().find_map(|actors| Some(&actors[find(actors)?])) else {
            return self.outside.body_at(entity, self.clock.time_of(self.moment));
        };
        let index = actor.history.index_at(self.moment);
        let (pose, behind) = (actor.history.pose(index), self.moment - actor.history.mark(index).end);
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
        let Some(mut entities) = self.outside.entities(kind) else {
            self.lacked_a_kind.set(true);
            return Vec::new();
        };
        entities.sort_unstable();
        entities
    }

    fn kind_of(&self, entity: EntityId) -> Option<&str> {
        self.outside.kind_of(entity)
    }

    fn extrapolated_s(&self, entity: EntityId) -> f64 {
        let holds = |actors: &&[Actor<T>]| actors.binary_search_by_key(&entity, |actor| actor.entity).is_ok();
        let known = self.outside.known_through(entity).filter(|_| !self.actors.iter().any(holds));
        known.map_or(0.0, |known| self.clock.time_of(self.moment).secs_since(known).max(0.0))
    }
}
