//! The server's entities, and where each is at any recent instant.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::authority::Transfer;
use super::coast::Coast;
use super::federation::Mirror;
use super::limits::Credit;
use super::owners::OwnerStream;
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};
use crate::motion::curve::interpolate;
use crate::motion::{Body, Snapshot};
use crate::session::{Author, Catalog, Format, MAX_BASE_DEPTH, MAX_ENTITIES, carried};
use crate::time::SharedTime;
use crate::wire::{Scratch, State, StateLog};

/// An entity's place in the [`World`]. It is reused after a despawn.
pub(super) type Index = usize;

/// More entities than this share places in the table of guesses, and some are then found the slow way.
const GUESSES: usize = 1 << 14;

#[derive(Debug)]
pub(super) struct Record {
    pub id: EntityId,
    pub kind: u8,
    pub payload: Vec<u8>,
    pub born: SharedTime,
    pub authority: Authority,
    /// Counts tenures. A state of an earlier one is dropped.
    pub epoch: u32,
    pub source: Source,
    /// `None` until an owner has drawn on it.
    pub credit: Option<Credit>,
    pub hidden_state: Vec<u8>,
    /// Each client that sees it, with its slot there.
    pub watchers: Vec<(ClientId, u32)>,
}

/// Where an entity's states come from.
#[derive(Debug)]
pub(super) enum Source {
    /// This server's game or a model, or else its coast.
    Server {
        author: Box<Author>,
        coast: Option<Box<Coast>>,
    },
    Owner {
        stream: Box<OwnerStream>,
        transfer: Option<Transfer>,
    },
    /// Another server of the world.
    Mirror(Box<Mirror>),
}

impl Source {
    pub fn server(author: Author) -> Self {
        Self::Server { author: Box::new(author), coast: None }
    }

    pub fn owner(last: &State, epoch: u32, format: Format) -> Self {
        Self::Owner { stream: Box::new(OwnerStream::new(last, epoch, format)), transfer: None }
    }
}

impl Record {
    /// Every signal's latest value.
    pub fn signals(&self) -> &[f64] {
        match &self.source {
            Source::Server { author, .. } => &author.signals,
            Source::Owner { stream, .. } => &stream.signals,
            Source::Mirror(mirror) => &mirror.signals,
        }
    }

    /// How old its states are when they reach the server.
    pub fn lag(&self) -> Duration {
        match &self.source {
            Source::Server { .. } => Duration::ZERO,
            Source::Owner { stream, .. } => stream.lag,
            Source::Mirror(mirror) => mirror.lag,
        }
    }

    pub fn slot_at(&self, client: ClientId) -> Option<u32> {
        self.watchers.iter().find(|(watcher, _)| *watcher == client).map(|&(_, slot)| slot)
    }
}

#[derive(Debug, Default)]
pub(super) struct World {
    pub records: Vec<Option<Record>>,
    /// Beside `records`, and apart from them so that sending touches little memory.
    pub logs: Vec<StateLog>,
    pub scratch: Scratch,
    indices: BTreeMap<EntityId, Index>,
    /// A guess at each id's index, since a game looks up every entity on every tick and the map is slow.
    guesses: Vec<u32>,
    vacant: Vec<Index>,
}

impl World {
    pub fn len(&self) -> usize {
        self.indices.len()
    }

    /// Adds the entity of the log's state, born at that state's time.
    pub fn insert(
        &mut self,
        log: StateLog,
        payload: Vec<u8>,
        authority: Authority,
        source: Source,
    ) -> Result<Index, Error> {
        Error::unless_within(self.len() + 1, MAX_ENTITIES, "entities")?;
        let first = log.newest();
        let (id, kind, born) = (first.entity, first.kind, first.time());
        let record = Record {
            id,
            kind,
            payload,
            born,
            authority,
            epoch: 0,
            source,
            credit: None,
            hidden_state: Vec::new(),
            watchers: Vec::new(),
        };
        let index = self.vacant.pop().unwrap_or(self.records.len());
        if index == self.records.len() {
            self.records.push(Some(record));
            self.logs.push(log);
        } else {
            (self.records[index], self.logs[index]) = (Some(record), log);
        }
        self.indices.insert(id, index);
        self.guesses.resize(GUESSES, 0);
        self.guesses[guess_place(id)] = index as u32;
        Ok(index)
    }

    pub fn remove(&mut self, index: Index) -> Option<Record> {
        let record = self.records[index].take()?;
        self.indices.remove(&record.id);
        self.vacant.push(index);
        Some(record)
    }

    #[inline]
    pub fn find(&self, id: EntityId) -> Result<Index, Error> {
        if let Some(&guess) = self.guesses.get(guess_place(id))
            && self.records[guess as usize].as_ref().is_some_and(|record| record.id == id)
        {
            return Ok(guess as usize);
        }
        self.indices.get(&id).copied().ok_or(Error::UnknownEntity(id))
    }

    /// In the order of their ids.
    pub fn indices(&self) -> impl Iterator<Item = Index> {
        self.indices.values().copied()
    }

    /// The living entities that `client` spawned.
    pub fn spawned_by(&self, client: ClientId) -> impl Iterator<Item = &Record> {
        let ids: RangeInclusive<_> =
            EntityId { spawner: client.0, serial: 0 }..=EntityId { spawner: client.0, serial: u32::MAX };
        self.indices.range(ids).map(|(_, &index)| self.record(index))
    }

    pub fn record(&self, index: Index) -> &Record {
        self.records[index].as_ref().expect("an index is dropped everywhere when its entity is removed")
    }

    pub fn entry(&mut self, index: Index) -> (&mut Record, &mut StateLog) {
        let record =
            self.records[index].as_mut().expect("an index is dropped everywhere when its entity is removed");
        (record, &mut self.logs[index])
    }

    pub fn base_of(&self, id: EntityId) -> Option<Option<EntityId>> {
        Some(self.logs[self.find(id).ok()?].newest().setting.base)
    }

    /// The motion of an entity's reference point in the world.
    pub fn estimate(&self, index: Index, time: SharedTime, catalog: &Catalog) -> Body {
        let (snapshot, base) = self.snapshot_at(index, time, catalog);
        self.in_world(snapshot.reference_point(), base, time, catalog)
    }

    /// The world motion of a body that is relative to `base`.
    pub fn in_world(
        &self,
        mut body: Body,
        mut base: Option<EntityId>,
        time: SharedTime,
        catalog: &Catalog,
    ) -> Body {
        for _ in 0..MAX_BASE_DEPTH {
            let Some(index) = base.and_then(|base| self.find(base).ok()) else { break };
            let (snapshot, next) = self.snapshot_at(index, time, catalog);
            (body, base) = (body.carried_by(snapshot.reference_point()), next);
        }
        body
    }

    /// The entity's state at `time`, from the states around it, and the base that this is relative to.
    pub fn snapshot_at(
        &self,
        index: Index,
        time: SharedTime,
        catalog: &Catalog,
    ) -> (Snapshot, Option<EntityId>) {
        let (record, log) = (self.record(index), &self.logs[index]);
        let grid = catalog.format(record.kind).grid;
        let mut later = match &record.source {
            Source::Server { author, .. } => Some((*author.latest(), author.base())),
            Source::Owner { .. } | Source::Mirror(_) => None,
        };
        if let Some((latest, base)) = later.filter(|(latest, _)| latest.time <= time) {
            return (carried(&latest, time), base);
        }
        for state in log.states().rev() {
            let (earlier, base) = (grid.snapshot(state), state.setting.base);
            if earlier.time > time {
                later = Some((earlier, base));
                continue;
            }
            let elapsed_s = time.secs_since(earlier.time);
            let body = match later.filter(|(next, next_base)| *next_base == base && next.continues(&earlier))
            {
                _ if state.is_at_rest() => earlier.body,
                Some((next, _)) => {
                    interpolate(&earlier.body, &next.body, elapsed_s, next.time.secs_since(earlier.time))
                }
                None => return (carried(&earlier, time), base),
            };
            return (Snapshot { time, body, ..earlier }, base);
        }
        later.unwrap_or_else(|| (grid.snapshot(log.newest()), log.newest().setting.base))
    }
}

/// A spawner's serial numbers run in a row, so they seldom collide.
fn guess_place(id: EntityId) -> usize {
    id.spawner.wrapping_mul(0x9e37_79b9).wrapping_add(id.serial) as usize % GUESSES
}
