//! One entity's properties at the instant that a playback shows.

use std::collections::{BTreeMap, VecDeque};

use inphase::SharedTime;

use crate::format::{Entries, Update};

static NO_ENTRIES: Entries = Entries::EMPTY;

/// Each has its own queue, because an owner's change can be written after a later one of the server's.
#[derive(Debug, Default)]
pub(super) struct PlayedProperties(BTreeMap<u32, (Entries, VecDeque<Update>)>);

impl PlayedProperties {
    pub fn queue(&mut self, update: Update) {
        self.0.entry(update.property).or_default().1.push_back(update);
    }

    pub fn advance(&mut self, now: SharedTime) {
        for (entries, upcoming) in self.0.values_mut() {
            while let Some(update) = upcoming.pop_front_if(|update| update.time <= now) {
                entries.apply(&update);
            }
        }
    }

    pub fn entries(&self, property: u32) -> &Entries {
        self.0.get(&property).map_or(&NO_ENTRIES, |(entries, _)| entries)
    }
}
