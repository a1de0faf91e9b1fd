//! States that overtook the reliable message that introduces their entity.
//!
//! They have been acknowledged and will not come again, so the newest for each entity waits here.

use std::collections::BTreeMap;

use crate::codec::state::State;
use crate::ids::EntityId;
use crate::time::LocalTime;

/// Those older than this are swept out. They belong to entities that have already gone.
const MAX_WAIT_S: f64 = 3.0;

#[derive(Debug)]
pub(crate) struct EarlyStates {
    waiting: BTreeMap<EntityId, (State, LocalTime)>,
    /// Past this a new entity's state is dropped, and it makes do with the next.
    capacity: usize,
    swept: LocalTime,
}

impl EarlyStates {
    pub fn new(capacity: usize) -> Self {
        Self { waiting: BTreeMap::new(), capacity, swept: LocalTime::ZERO }
    }

    pub fn hold(&mut self, state: &State, arrived: LocalTime) {
        if arrived.secs_since(self.swept).abs() > MAX_WAIT_S {
            self.waiting.retain(|_, (_, since)| arrived.secs_since(*since).abs() < MAX_WAIT_S);
            self.swept = arrived;
        }
        let wanted = match self.waiting.get(&state.entity) {
            Some((held, _)) => held.time() < state.time(),
            None => self.waiting.len() < self.capacity,
        };
        if wanted {
            self.waiting.insert(state.entity, (state.clone(), arrived));
        }
    }

    pub fn take(&mut self, entity: EntityId) -> Option<(State, LocalTime)> {
        self.waiting.remove(&entity)
    }

    /// The waiting state of the same entity, if it is later than the one that introduces it.
    pub fn take_after(&mut self, introduction: &State) -> Option<(State, LocalTime)> {
        self.take(introduction.entity).filter(|(held, _)| held.time() > introduction.time())
    }
}
