//! When each peer knew each entity, and who moved it.
//!
//! A recording can hold millions of short-lived entities, so all their changes are entries of one sorted list, and
//! payloads stay in the file.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use inphase::{Authority, SharedTime, Signal};

use crate::format::{PeerIndex, PropertyInfo, SignalInfo};

/// The name of the kind of an entity whose appearance was in a damaged part of the file.
const UNKNOWN_KIND: &str = "unknown";
/// In a change that is not an appearance.
const NO_KIND: u32 = u32::MAX;
/// Four times what a kind can have.
const MAX_PROPERTIES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    pub name: String,
    pub signals: Vec<SignalInfo>,
    pub properties: Vec<PropertyInfo>,
    pub has_motion: bool,
    /// It stands in for one that was lost.
    pub is_unknown: bool,
}

impl Kind {
    pub fn property(&self, id: u32) -> Option<&PropertyInfo> {
        // A forged kind could have far more than a session's, and make each search slow.
        self.properties.iter().take(MAX_PROPERTIES).find(|property| property.id == id)
    }
}

/// Changes can be added in any order of entities, and are read after [`sort`](Self::sort).
#[derive(Debug, Default)]
pub(crate) struct Histories {
    changes: Vec<Change>,
    kinds: Vec<Kind>,
    kind_numbers: BTreeMap<Kind, u32>,
    kind_bytes: usize,
}

#[derive(Clone, Copy, Debug)]
struct Change {
    entity: u64,
    peer: PeerIndex,
    time: SharedTime,
    /// `None` once it has gone.
    authority: Option<Authority>,
    kind: u32,
    payload_offset: Option<NonZeroU64>,
}

/// One entity as one peer knew it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct History<'a> {
    pub entity: u64,
    pub peer: PeerIndex,
    pub kind: &'a Kind,
    /// In order of time, starting with its appearance.
    changes: &'a [Change],
}

impl Histories {
    /// `payload_offset` is that of the chunk that holds its payload, if it has one.
    pub(super) fn appear(
        &mut self,
        (entity, peer): (u64, PeerIndex),
        time: SharedTime,
        kind: Kind,
        authority: Authority,
        payload_offset: Option<NonZeroU64>,
    ) {
        let (kind, authority) = (self.number_of(kind), Some(authority));
        self.changes.push(Change { entity, peer, time, authority, kind, payload_offset });
    }

    /// Notes an entity that has states, in case its appearance was lost.
    pub(super) fn appear_unless_known(
        &mut self,
        key: (u64, PeerIndex),
        time: SharedTime,
        signal_count: usize,
    ) {
        let signals =
            (1..=signal_count).map(|number| SignalInfo::of(&Signal::float(format!("signal_{number}"))));
        let kind = Kind {
            name: UNKNOWN_KIND.into(),
            signals: signals.collect(),
            properties: Vec::new(),
            has_motion: true,
            is_unknown: true,
        };
        self.appear(key, time, kind, Authority::Server, None);
    }

    pub(super) fn change(
        &mut self,
        (entity, peer): (u64, PeerIndex),
        time: SharedTime,
        authority: Option<Authority>,
    ) {
        self.changes.push(Change { entity, peer, time, authority, kind: NO_KIND, payload_offset: None });
    }

    /// Groups the changes by entity and peer, and drops those that come before an appearance.
    pub(super) fn sort(&mut self) {
        let kinds = &self.kinds;
        let is_unknown = |change: &Change| kinds.get(change.kind as usize).map(|kind| kind.is_unknown);
        self.changes.sort_by_key(|change| (change.key(), is_unknown(change) != Some(true)));
        let (mut start, mut kept) = (0, 0);
        while let Some(key) = self.changes.get(start).map(Change::key) {
            let end = start + self.changes[start..].iter().take_while(|change| change.key() == key).count();
            let find =
                |unknown| (start..end).find(|&index| is_unknown(&self.changes[index]) == Some(unknown));
            let first = find(false).or_else(|| find(true)).unwrap_or(end);
            for index in first..end {
                let mut change = self.changes[index];
                if index > first {
                    if is_unknown(&change) == Some(true) {
                        continue;
                    }
                    // A client dates a despawn by the server's clock, which can be before it heard of the spawn.
                    change.time = change.time.max(self.changes[kept - 1].time);
                }
                self.changes[kept] = change;
                kept += 1;
            }
            start = end;
        }
        self.changes.truncate(kept);
        self.changes.shrink_to_fit();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.changes[..]) + self.kind_bytes
    }

    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    /// By entity, and then by peer.
    pub fn all(&self) -> impl Iterator<Item = History<'_>> {
        self.changes.chunk_by(|a, b| a.key() == b.key()).map(|changes| self.history(changes))
    }

    /// What each peer knew of an entity.
    pub fn of_entity(&self, entity: u64) -> impl Iterator<Item = History<'_>> {
        let mut rest = &self.changes[self.changes.partition_point(|change| change.entity < entity)..];
        std::iter::from_fn(move || {
            let key = rest.first().filter(|change| change.entity == entity)?.key();
            let changes = rest.split_off(..rest.partition_point(|change| change.key() == key))?;
            Some(self.history(changes))
        })
    }

    pub fn get(&self, entity: u64, peer: PeerIndex) -> Option<History<'_>> {
        self.of_entity(entity).find(|history| history.peer == peer)
    }

    fn history<'a>(&'a self, changes: &'a [Change]) -> History<'a> {
        let Change { entity, peer, kind, .. } = changes[0];
        History { entity, peer, kind: &self.kinds[kind as usize], changes }
    }

    fn number_of(&mut self, kind: Kind) -> u32 {
        *self.kind_numbers.entry(kind).or_insert_with_key(|kind| {
            let names = kind.signals.iter().map(|signal| &signal.name).chain([&kind.name]);
            self.kind_bytes += 2 * names.map(|name| size_of::<Kind>() + name.len()).sum::<usize>();
            let properties = kind.properties.iter().map(|each| size_of::<PropertyInfo>() + each.text_bytes());
            self.kind_bytes += 2 * properties.sum::<usize>();
            self.kinds.push(kind.clone());
            self.kinds.len() as u32 - 1
        })
    }
}

impl Change {
    fn key(&self) -> (u64, PeerIndex) {
        (self.entity, self.peer)
    }
}

impl History<'_> {
    /// Who moved it from each time on, or `None` while it was gone.
    pub fn changes(self) -> impl DoubleEndedIterator<Item = (SharedTime, Option<Authority>)> {
        self.changes.iter().map(|change| (change.time, change.authority))
    }

    /// `None` while the peer did not know the entity.
    pub fn authority_at(self, time: SharedTime) -> Option<Authority> {
        self.latest_change(time)?.1
    }

    /// Whether it has come and gone again by this time.
    pub fn has_gone_at(self, time: SharedTime) -> bool {
        matches!(self.latest_change(time), Some((_, None)))
    }

    /// Where in the file the chunk with its payload is. `None` if the payload is empty.
    pub fn payload_offset(self) -> Option<u64> {
        self.changes[0].payload_offset.map(NonZeroU64::get)
    }

    fn latest_change(self, time: SharedTime) -> Option<(SharedTime, Option<Authority>)> {
        let changes = &self.changes[..self.changes.partition_point(|change| change.time <= time)];
        Self { changes, ..self }.changes().next_back()
    }
}
