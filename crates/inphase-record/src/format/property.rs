//! Changes to properties, and the values that they add up to. Keys and values stay in postcard's format.

use std::collections::BTreeMap;

use inphase::{MAX_PROPERTY_BYTES, RawProperty, Shape, SharedTime};
use serde::{Deserialize, Serialize};

use super::{PeerIndex, micros};

/// What the core's limit counts for an entry beside its key and value.
const ENTRY_OVERHEAD_BYTES: usize = 4;
/// Part of the way through a change, a property can hold all its old entries and all its new ones.
const MAX_HELD_BYTES: usize = 2 * MAX_PROPERTY_BYTES;

/// A message of `/properties`: what one peer saw of one entity in a block.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Updates {
    pub peer: PeerIndex,
    pub id: u64,
    /// Those of one property are in order of time.
    pub updates: Vec<Update>,
}

/// What became of one property at one instant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Update {
    pub property: u32,
    #[serde(rename = "time_us", with = "micros")]
    pub time: SharedTime,
    /// The property has no other entries than these.
    #[serde(rename = "whole")]
    pub is_whole: bool,
    /// Each key with its new value, or none if it was removed. A property that is one value has the empty key.
    pub entries: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

impl Updates {
    /// `None` if the message is malformed.
    pub fn decode(message: &[u8]) -> Option<Self> {
        rmp_serde::from_slice(message).ok()
    }
}

impl Update {
    /// About how much memory it takes. It takes at most twice that in a message.
    pub fn bytes(&self) -> usize {
        let entries = self.entries.iter().map(|(key, value)| Self::entry_bytes(key, value.as_deref()));
        size_of::<Self>() + entries.sum::<usize>()
    }

    pub fn entry_bytes(key: &[u8], value: Option<&[u8]>) -> usize {
        2 * size_of::<Vec<u8>>() + key.len() + value.map_or(0, <[u8]>::len)
    }
}

/// One property's values by their keys. An entry that takes it past what a session can hold is left out.
#[derive(Debug, Default)]
pub(crate) struct Entries {
    values: BTreeMap<Vec<u8>, Vec<u8>>,
    bytes: usize,
}

impl Entries {
    pub const EMPTY: Self = Self { values: BTreeMap::new(), bytes: 0 };

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn get(&self, key: &[u8]) -> Option<&[u8]> {
        self.values.get(key).map(Vec::as_slice)
    }

    pub fn keys(&self) -> impl Iterator<Item = &[u8]> {
        self.values.keys().map(Vec::as_slice)
    }

    pub fn set(&mut self, key: &[u8], value: Option<&[u8]>) {
        let cost = |value: &[u8]| ENTRY_OVERHEAD_BYTES + key.len() + value.len();
        self.bytes -= self.values.remove(key).map_or(0, |old| cost(&old));
        if let Some(value) = value.filter(|value| self.bytes + cost(value) <= MAX_HELD_BYTES) {
            self.bytes += cost(value);
            self.values.insert(key.to_vec(), value.to_vec());
        }
    }

    pub fn apply(&mut self, update: &Update) {
        if update.is_whole {
            *self = Self::default();
        }
        update.entries.iter().for_each(|(key, value)| self.set(key, value.as_deref()));
    }

    /// The update that makes any entries equal to these.
    pub fn whole(&self, property: u32, time: SharedTime) -> Update {
        let entries = self.values.iter().map(|(key, value)| (key.clone(), Some(value.clone())));
        Update { property, time, is_whole: true, entries: entries.collect() }
    }

    /// `None` for one value that has not been set.
    pub fn to_raw(&self, shape: Shape) -> Option<RawProperty> {
        Some(match shape {
            Shape::Value => RawProperty::Value(self.get(&[])?.to_vec()),
            Shape::List => {
                let mut items: Vec<_> = self.values.iter().collect();
                items.sort_by_cached_key(|(key, _)| list_order(key));
                RawProperty::List(items.into_iter().map(|(_, item)| item.clone()).collect())
            }
            _ => RawProperty::Map(self.values.clone()),
        })
    }
}

/// What a list's items are sorted by, which is not the order of their keys' bytes.
pub(crate) fn list_order(key: &[u8]) -> i64 {
    postcard::from_bytes(key).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forged_run_of_entries_takes_bounded_memory_and_removals_free_it() {
        let mut entries = Entries::default();
        (0..10_000u16).for_each(|key| entries.set(&key.to_le_bytes(), Some(&[0; 94])));
        assert_eq!(entries.keys().count(), MAX_HELD_BYTES / 100);
        entries.set(&[0, 0], None);
        entries.set(b"no", Some(&[1; 94]));
        assert_eq!(entries.get(b"no"), Some(&[1; 94][..]));
    }
}
