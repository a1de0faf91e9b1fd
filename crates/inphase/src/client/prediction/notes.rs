//! The server's debug notes on the entities that this client predicts.

use std::collections::{BTreeMap, VecDeque};

use crate::ids::EntityId;
use crate::model::{Field, History, Moment, TICK, Tick};

/// Four seconds at 60 Hz.
const MAX_NOTES: usize = 256;
/// The cause of a correction can be a round trip's worth of ticks before the one compared.
const NOTES_REACH: i64 = 64 * TICK;
/// Enough to see what led up to it, from a model that notes every tick.
const MAX_NOTES_GIVEN: usize = 4;

/// Each entity's latest, oldest first.
#[derive(Default)]
pub(crate) struct Notes(BTreeMap<EntityId, VecDeque<(Moment, Vec<u8>)>>);

impl Notes {
    pub fn add(&mut self, entity: EntityId, moment: Moment, note: Vec<u8>) {
        let notes = self.0.entry(entity).or_default();
        notes.insert(notes.partition_point(|(earlier, _)| *earlier <= moment), (moment, note));
        if notes.len() > MAX_NOTES {
            notes.pop_front();
        }
    }

    pub(super) fn forget(&mut self, entity: EntityId) {
        self.0.remove(&entity);
    }

    pub fn of(&self, entity: EntityId) -> impl Iterator<Item = &(Moment, Vec<u8>)> {
        self.0.get(&entity).into_iter().flatten()
    }

    /// The last few up to a correction at `moment`, as text.
    pub(super) fn leading_to(
        &self,
        entity: EntityId,
        moment: Moment,
        history: &History,
    ) -> Vec<(Tick, String)> {
        let near: Vec<_> =
            self.of(entity).filter(|(at, _)| (moment - NOTES_REACH..=moment).contains(at)).collect();
        let given = &near[near.len().saturating_sub(MAX_NOTES_GIVEN)..];
        given.iter().map(|(at, bytes)| (at.tick(), sentence(history.entries.note_fields(bytes)))).collect()
    }
}

fn sentence(fields: Vec<Field>) -> String {
    let parts = fields
        .into_iter()
        .map(|(name, value)| if name.is_empty() { value } else { format!("{name}: {value}") });
    parts.collect::<Vec<_>>().join(", ")
}
