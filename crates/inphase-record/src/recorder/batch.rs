//! What one peer saw in one update, on its way to the writing thread.

use inphase::SharedTime;

use crate::format::{Event, Frame, PeerIndex, State, Update, What};

/// A larger update is handed over in pieces, so that the length of the queue bounds its memory.
const MAX_ROWS: usize = 1024;
/// About this many signals, or counts of bits, take the memory of one row.
const SMALL_ITEMS_PER_ROW: usize = 12;
/// An event can carry a payload or a correction's texts.
const ROWS_PER_EVENT: usize = 16;
/// About what a row takes.
const ROW_BYTES: usize = 128;

#[derive(Debug, Default)]
pub(super) struct Batch {
    pub peer: PeerIndex,
    pub is_server: bool,
    /// The time of the peer's last update.
    pub now: Option<SharedTime>,
    pub events: Vec<Event>,
    /// Each with its entity, and how many of `signals` are its own.
    pub states: Vec<(u64, State, usize)>,
    pub signals: Vec<f64>,
    pub frames: Vec<(u64, Frame)>,
    /// An entity, and what one of its states took.
    pub bits: Vec<(u64, u64)>,
    /// Each with the client whose connection it concerns.
    pub datagrams: Vec<(u32, Datagram)>,
    /// Each with its entity.
    pub updates: Vec<(u64, Update)>,
    update_bytes: usize,
}

/// News of one datagram.
#[derive(Clone, Copy, Debug)]
pub(super) enum Datagram {
    Sent { number: u64, bytes: usize, sent: SharedTime },
    Answered { number: u64, arrived: SharedTime },
    Settled { number: u64, lost: bool },
    Received { number: u64, bytes: usize, sent: SharedTime, arrived: SharedTime },
}

impl Batch {
    pub fn new(peer: PeerIndex, is_server: bool) -> Self {
        Self { peer, is_server, ..Self::default() }
    }

    pub fn note(&mut self, time: SharedTime, what: What) {
        self.events.push(Event { peer: self.peer, time, what });
    }

    pub fn add_update(&mut self, entity: u64, update: Update) {
        self.update_bytes += update.bytes();
        self.updates.push((entity, update));
    }

    /// Entries of one property that change at one instant make one update.
    pub fn add_entry(
        &mut self,
        (entity, property): (u64, u32),
        time: SharedTime,
        key: &[u8],
        value: Option<&[u8]>,
    ) {
        let entry = (key.to_vec(), value.map(<[u8]>::to_vec));
        match self.updates.last_mut() {
            Some((of, last)) if (*of, last.property, last.time) == (entity, property, time) => {
                self.update_bytes += Update::entry_bytes(key, value);
                last.entries.push(entry);
            }
            _ => self.add_update(entity, Update { property, time, is_whole: false, entries: vec![entry] }),
        }
    }

    pub fn rows(&self) -> usize {
        self.states.len() + self.frames.len() + self.datagrams.len() + self.updates.len()
    }

    /// Its memory, in rows.
    pub fn weight(&self) -> usize {
        let small_items = self.signals.len() + self.bits.len();
        self.rows()
            + small_items / SMALL_ITEMS_PER_ROW
            + self.events.len() * ROWS_PER_EVENT
            + self.update_bytes / ROW_BYTES
    }

    pub fn is_full(&self) -> bool {
        self.weight() >= MAX_ROWS
    }

    /// Leaves an empty batch, with room for an update like this one.
    pub fn take(&mut self) -> Self {
        let next = Self {
            events: Vec::new(),
            states: Vec::with_capacity(self.states.len()),
            signals: Vec::with_capacity(self.signals.len()),
            frames: Vec::with_capacity(self.frames.len()),
            bits: Vec::with_capacity(self.bits.len()),
            datagrams: Vec::with_capacity(self.datagrams.len()),
            updates: Vec::new(),
            update_bytes: 0,
            ..*self
        };
        std::mem::replace(self, next)
    }
}
