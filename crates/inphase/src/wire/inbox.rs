//! Decodes the states of a peer's packets, and keeps those that later ones may use as baselines.
//!
//! It knows kinds but not entities, so a state that overtakes its entity's spawn message still decodes.

use std::collections::VecDeque;

use super::acks::Header;
use super::address::{Address, Baseline};
use super::bits::{BitReader, Malformed};
use super::delta;
use super::grid::{Grid, MAX_INTERVALS};
use super::outbox::STATES_HELD;
use super::state::State;

#[derive(Debug)]
struct Held {
    packet: u64,
    /// The send intervals since its own baseline.
    intervals: u16,
    state: State,
}

/// A state, and the bits that its motion, timestamp and address took.
pub(crate) struct Received<'a> {
    pub state: &'a State,
    pub motion_bits: usize,
    /// With its signals.
    pub bits: usize,
}

#[derive(Debug)]
pub(crate) struct Inbox {
    /// Each slot's newest states, in the order of their packets.
    rings: Vec<VecDeque<Held>>,
    max_slots: u32,
    decoded: State,
}

impl Inbox {
    pub fn new(max_slots: u32) -> Self {
        Self { rings: Vec::new(), max_slots, decoded: State::BLANK }
    }

    /// The states that make up the rest of a packet.
    pub fn read<'a>(&'a mut self, reader: BitReader<'a>, header: &Header) -> States<'a> {
        States {
            inbox: self,
            reader,
            number: header.number,
            horizon: header.horizon,
            next_slot: 0,
            whole: true,
        }
    }
}

pub(crate) struct States<'a> {
    inbox: &'a mut Inbox,
    reader: BitReader<'a>,
    number: u64,
    horizon: u64,
    next_slot: u32,
    whole: bool,
}

impl States<'_> {
    /// False if the packet came so late that a baseline had been forgotten. It must then not be acknowledged.
    pub fn was_whole(&self) -> bool {
        self.whole
    }

    pub fn next(&mut self, grids: &[Grid]) -> Result<Option<Received<'_>>, Malformed> {
        let (reader, Inbox { rings, max_slots, decoded: state }) = (&mut self.reader, &mut *self.inbox);
        let bits_before = reader.remaining_bits();
        if reader.is_finished() {
            return Ok(None);
        }
        let address = Address::default().layout(reader)?;
        let slot = self.next_slot.saturating_add(address.gap);
        if slot >= *max_slots {
            return Err(Malformed("a slot is past the limit of entities"));
        }
        self.next_slot = slot + 1;
        if rings.len() <= slot as usize {
            rings.resize_with(slot as usize + 1, VecDeque::new);
        }
        let ring = &mut rings[slot as usize];
        let held = match address.baseline {
            Baseline::Newest => ring.iter().rfind(|held| held.packet < self.horizon),
            Baseline::Back(back) => ring.iter().rfind(|held| held.packet + u64::from(back) == self.horizon),
            Baseline::None => None,
        };
        if held.is_none() && address.baseline != Baseline::None {
            self.whole = false;
            return Ok(None);
        }
        let intervals = i64::from(held.map_or(0, |held| held.intervals)) + i64::from(address.more_intervals);
        let Ok(intervals @ ..=MAX_INTERVALS) = u16::try_from(intervals) else {
            return Err(Malformed("a baseline is too far back"));
        };

        let baseline = held.map(|held| &held.state);
        let blank = State::BLANK;
        delta::identity(reader, state, baseline)?;
        let grid = grids.get(usize::from(state.kind)).ok_or(Malformed("a state has an unknown kind"))?;
        delta::motion(reader, state, baseline.unwrap_or(&blank), intervals, grid)?;
        let motion_bits = bits_before - reader.remaining_bits();
        delta::signals(reader, state, baseline.unwrap_or(&blank), grid)?;
        grid.check(state)?;
        keep(ring, self.number, intervals, state);
        Ok(Some(Received { state, motion_bits, bits: bits_before - reader.remaining_bits() }))
    }
}

fn keep(ring: &mut VecDeque<Held>, packet: u64, intervals: u16, state: &State) {
    let later = ring.iter().rev().take_while(|held| held.packet >= packet).count();
    let is_repeat = ring.get(ring.len() - later).is_some_and(|held| held.packet == packet);
    if is_repeat || later == STATES_HELD {
        return;
    }
    let recycled = if ring.len() == STATES_HELD { ring.pop_front() } else { None };
    let held = Held { packet, intervals, state: recycled.map_or(State::BLANK, |oldest| oldest.state) };
    ring.insert_mut(ring.len() - later, held).state.copy_from(state);
}
