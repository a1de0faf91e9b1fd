//! What one peer saw in one update, on its way to the writing thread.

use inphase::SharedTime;

use crate::format::{Event, Frame, PeerIndex, State, What};

/// A larger update is handed over in pieces, so that the length of the queue bounds its memory.
const MAX_ROWS: usize = 1024;
/// About this many signals, or counts of bits, take the memory of one row.
const SMALL_ITEMS_PER_ROW: usize = 12;
/// An event can carry a payload or a correction's texts.
const ROWS_PER_EVENT: usize = 16;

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

    pub fn rows(&self) -> usize {
        self.states.len() + self.frames.len() + self.datagrams.len()
    }

    /// Its memory, in rows.
    pub fn weight(&self) -> usize {
        let small_items = self.signals.len() + self.bits.len();
        self.rows() + small_items / SMALL_ITEMS_PER_ROW + self.events.len() * ROWS_PER_EVENT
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
            ..*self
        };
        std::mem::replace(self, next)
    }
}
