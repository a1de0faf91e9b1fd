//! What changed in entities' properties during a window of time, for people to read.
//!
//! The file's updates are applied in order, and each is compared with what was there, so a repeat yields nothing.

use std::collections::BTreeMap;

use inphase::{Shape, SharedTime, ValueType};

use super::history::History;
use super::roster::Roster;
use super::selection::Window;
use crate::format::{Entries, PeerIndex, PropertyInfo, Update, Updates, list_order};

/// One value, entry or item that was added, changed or removed.
pub(crate) struct PropertyChange<'a> {
    pub history: History<'a>,
    pub property: &'a PropertyInfo,
    /// `None` for a value that was there when the window began.
    pub time: Option<SharedTime>,
    pub key: Option<Value<'a>>,
    pub before: Option<Value<'a>>,
    pub after: Option<Value<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Bytes(ValueType, &'a [u8]),
    /// An item's index in its list, once the changes before it have been made.
    Index(usize),
}

impl Value<'_> {
    pub fn display(self) -> String {
        match self {
            Self::Bytes(ValueType::Other, bytes) => format!("0x{}", ValueType::Other.display(bytes)),
            Self::Bytes(value_type, bytes) => value_type.display(bytes),
            Self::Index(index) => index.to_string(),
        }
    }
}

/// Holds the values of the entities that exist at one time.
pub(crate) struct PropertyChanges<'a> {
    roster: &'a Roster,
    window: Window,
    /// Without one, each entity's best history is taken.
    peer: Option<PeerIndex>,
    properties: BTreeMap<(u64, u32), Followed<'a>>,
}

struct Followed<'a> {
    history: History<'a>,
    property: &'a PropertyInfo,
    entries: Entries,
    /// It has had an update inside the window, so its first values have been given.
    has_begun: bool,
}

impl<'a> PropertyChanges<'a> {
    pub fn new(roster: &'a Roster, window: Window, peer: Option<PeerIndex>) -> Self {
        Self { roster, window, peer, properties: BTreeMap::new() }
    }

    /// Takes the messages in the file's order. Each property's changes come in order of time.
    pub fn add(&mut self, message: &Updates, visit: &mut impl FnMut(PropertyChange<'_>)) {
        let history = self.roster.history_for(message.id, self.peer);
        let Some(history) = history.filter(|history| history.peer == message.peer) else { return };
        for update in message.updates.iter().filter(|update| update.time <= self.window.to) {
            let Some(property) = history.kind.property(update.property) else { continue };
            let new = || Followed { history, property, entries: Entries::default(), has_begun: false };
            let followed = self.properties.entry((message.id, property.id)).or_insert_with(new);
            let is_inside = update.time > self.window.from;
            if is_inside {
                followed.begin(visit);
            }
            // An entity that goes takes its values with it, which is no change to them.
            if is_inside && !(update.is_whole && history.has_gone_at(update.time)) {
                followed.change(update, Some(update.time), visit);
            } else {
                followed.entries.apply(update);
            }
            if followed.entries.is_empty() {
                self.properties.remove(&(message.id, property.id));
            }
        }
    }

    /// Gives the values that never changed.
    pub fn finish(self, visit: &mut impl FnMut(PropertyChange<'_>)) {
        self.properties.into_values().for_each(|mut followed| followed.begin(visit));
    }
}

impl Followed<'_> {
    fn begin(&mut self, visit: &mut impl FnMut(PropertyChange<'_>)) {
        if !std::mem::replace(&mut self.has_begun, true) {
            let first = std::mem::take(&mut self.entries).whole(self.property.id, SharedTime::default());
            self.change(&first, None, visit);
        }
    }

    fn change(
        &mut self,
        update: &Update,
        time: Option<SharedTime>,
        visit: &mut impl FnMut(PropertyChange<'_>),
    ) {
        let replaced = self.entries.keys().take_while(|_| update.is_whole);
        let keys = replaced.chain(update.entries.iter().map(|(key, _)| key.as_slice()));
        let old: BTreeMap<_, _> =
            keys.map(|key| (key.to_vec(), self.entries.get(key).map(<[u8]>::to_vec))).collect();
        self.entries.apply(update);
        let mut old: Vec<_> =
            old.into_iter().filter(|(key, old)| self.entries.get(key) != old.as_deref()).collect();

        let (shape, value_type, mut order) = (self.property.shape(), self.property.value_type(), Vec::new());
        if shape == Shape::List && !old.is_empty() {
            old.sort_by_cached_key(|(key, _)| list_order(key));
            order.extend(self.entries.keys().map(list_order));
            order.sort_unstable();
        }
        for (key, before) in &old {
            let [before, after] = [before.as_deref(), self.entries.get(key)]
                .map(|value| value.map(|bytes| Value::Bytes(value_type, bytes)));
            let key = match shape {
                Shape::Map(key_type) => Some(Value::Bytes(key_type, key)),
                Shape::List => Some(Value::Index(order.partition_point(|&other| other < list_order(key)))),
                _ => None,
            };
            visit(PropertyChange {
                history: self.history,
                property: self.property,
                time,
                key,
                before,
                after,
            });
        }
    }
}
