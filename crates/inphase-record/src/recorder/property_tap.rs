//! A peer's changes of properties, on their way into batches.
//!
//! A lost state is soon replaced, but a lost change would leave a wrong value for good. So the tap keeps every value,
//! and once the disk has caught up it sends again each property that lost one.

use std::collections::{BTreeMap, BTreeSet};

use inphase::SharedTime;

use super::batch::Batch;
use crate::format::{Entries, Update};

/// Past this many properties that wait to be sent again, those of entities that have gone are given up.
const MAX_UNSENT_OF_GONE: usize = 1 << 16;

/// An entity, and one of its properties.
type Key = (u64, u32);

#[derive(Default)]
pub(super) struct PropertyTap {
    values: BTreeMap<Key, Entries>,
    unsent: BTreeSet<Key>,
}

impl PropertyTap {
    pub fn change(&mut self, of: Key, time: SharedTime, key: &[u8], value: Option<&[u8]>, batch: &mut Batch) {
        self.values.entry(of).or_default().set(key, value);
        batch.add_entry(of, time, key, value);
    }

    /// Empties the entity's properties, because it may come back into sight with fewer.
    pub fn forget(&mut self, entity: u64, time: SharedTime, batch: &mut Batch) {
        for ((_, property), _) in self.values.extract_if((entity, 0)..=(entity, u32::MAX), |_, _| true) {
            batch.add_update(entity, Entries::default().whole(property, time));
        }
    }

    /// These were not handed over.
    pub fn note_lost(&mut self, updates: &[(u64, Update)]) {
        for key in updates.iter().map(|(entity, update)| (*entity, update.property)) {
            if self.unsent.len() < MAX_UNSENT_OF_GONE || self.values.contains_key(&key) {
                self.unsent.insert(key);
            } else {
                self.unsent.remove(&key);
            }
        }
    }

    /// Adds as many of the properties that lost a change as the batch has room for.
    pub fn resend(&mut self, batch: &mut Batch) {
        let (time, empty) = (batch.now.unwrap_or_default(), Entries::default());
        while !batch.is_full()
            && let Some(key @ (entity, property)) = self.unsent.pop_first()
        {
            batch.add_update(entity, self.values.get(&key).unwrap_or(&empty).whole(property, time));
        }
    }
}
