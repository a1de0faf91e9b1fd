//! One entity's properties in a block: its changes, and now and then all its values, for a seek to start from.

use std::collections::BTreeMap;

use inphase::SharedTime;

use crate::format::{Entries, REPEAT_STATE_AFTER_S, Update};

/// With one more update, keeps a message under 5 MiB.
const MESSAGE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct PropertyLog {
    /// As the last block left them, each with the time of its last change.
    values: BTreeMap<u32, (Entries, SharedTime)>,
    changes: Vec<Update>,
    /// The end of the last block that began with all the values.
    repeated: Option<SharedTime>,
    /// The entity has no states, so only these messages tell a seek that it exists.
    is_motionless: bool,
}

impl PropertyLog {
    pub fn note_appearance(&mut self, is_motionless: bool) {
        self.repeated = None;
        self.is_motionless = is_motionless;
    }

    pub fn add(&mut self, update: Update) {
        self.changes.push(update);
    }

    /// The updates of each message of the block that ends at `now`.
    pub fn take_messages(&mut self, now: SharedTime) -> Vec<Vec<Update>> {
        let mut updates = Vec::new();
        let is_due = self.repeated.is_none_or(|last| now.secs_since(last) >= REPEAT_STATE_AFTER_S);
        if is_due {
            self.repeated = Some(now);
            updates.extend(self.values.iter().map(|(&id, (entries, time))| entries.whole(id, *time)));
        }
        for mut update in self.changes.drain(..) {
            // Two writers' clocks differ, and a client's can step. The order of arrival is what the session went by.
            update.time = update.time.min(now);
            let (entries, last) =
                self.values.entry(update.property).or_insert_with(|| (Entries::default(), update.time));
            update.time = update.time.max(*last);
            *last = update.time;
            entries.apply(&update);
            updates.push(update);
        }
        if updates.is_empty() && !(is_due && self.is_motionless) {
            return Vec::new();
        }
        split(updates)
    }
}

fn split(updates: Vec<Update>) -> Vec<Vec<Update>> {
    let (mut messages, mut message, mut bytes) = (Vec::new(), Vec::new(), 0);
    for update in updates {
        if bytes >= MESSAGE_BYTES {
            messages.push(std::mem::take(&mut message));
            bytes = 0;
        }
        bytes += update.bytes();
        message.push(update);
    }
    messages.push(message);
    messages
}

#[cfg(test)]
mod tests {
    use super::*;

    fn update(property: u32, time_ms: i64, value: Vec<u8>) -> Update {
        let time = SharedTime::from_millis(time_ms);
        Update { property, time, is_whole: false, entries: vec![(Vec::new(), Some(value))] }
    }

    #[test]
    fn each_propertys_times_rise_and_stay_within_the_block() {
        let mut log = PropertyLog::default();
        for (property, time_ms) in [(1, 500), (2, 400), (1, 450), (1, 3_600_000)] {
            log.add(update(property, time_ms, vec![0]));
        }
        let times: Vec<_> =
            log.take_messages(SharedTime::from_millis(1000)).concat().iter().map(|each| each.time).collect();
        assert_eq!(times, [500, 400, 500, 1000].map(SharedTime::from_millis));
    }

    #[test]
    fn a_busy_second_is_split_into_messages() {
        let (mut log, changes) = (PropertyLog::default(), vec![update(1, 0, vec![255; 20_000]); 120]);
        changes.iter().for_each(|change| log.add(change.clone()));
        let messages = log.take_messages(SharedTime::from_millis(1000));
        assert!(messages.len() == 3 && messages.concat() == changes);
    }
}
