//! Decodes the states of a peer's packets, and keeps those that later ones may use as baselines.
//!
//! It knows kinds but not entities, so a state that overtakes its entity's spawn message still decodes.

use super::acks::Header;
use super::address::{Address, Baseline};
use super::baselines::{Baselines, STATES_HELD};
use crate::codec::bits::{BitReader, Malformed};
use crate::codec::delta;
use crate::codec::quantiser::{MAX_INTERVALS, Quantiser};
use crate::codec::state::{BLANK, State};

/// A state, and the bits that its motion, timestamp and address took.
pub(crate) struct Received<'a> {
    pub state: &'a State,
    pub motion_bits: usize,
    /// With its signals.
    pub bits: usize,
}

#[derive(Debug)]
pub(crate) struct StateReceiver {
    slots: Vec<Baselines>,
    /// How many states before its newest baseline a slot keeps, for packets that come out of order. It doubles when
    /// that was too few.
    spare: usize,
    max_slots: u32,
    decoded: State,
}

impl StateReceiver {
    pub fn new(max_slots: u32) -> Self {
        Self { slots: Vec::new(), spare: 1, max_slots, decoded: State::BLANK }
    }

    /// The states that make up the rest of a packet.
    pub fn read<'a>(&'a mut self, reader: BitReader<'a>, header: &Header) -> States<'a> {
        States {
            receiver: self,
            reader,
            number: header.number,
            horizon: header.horizon,
            next_slot: 0,
            whole: true,
        }
    }
}

pub(crate) struct States<'a> {
    receiver: &'a mut StateReceiver,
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

    pub fn next(&mut self, quantisers: &[Quantiser]) -> Result<Option<Received<'_>>, Malformed> {
        let StateReceiver { slots, spare, max_slots, decoded: state } = &mut *self.receiver;
        // A copy, which can stay in registers.
        let (reader, bits_before) = (&mut { self.reader }, self.reader.remaining_bits());
        if reader.is_finished() {
            return Ok(None);
        }
        let address = Address::default().layout(reader)?;
        let slot = self.next_slot.saturating_add(address.gap);
        if slot >= *max_slots {
            return Err(Malformed("a slot is past the limit of entities"));
        }
        self.next_slot = slot + 1;
        if slots.len() <= slot as usize {
            slots.resize_with(slot as usize + 1, Baselines::default);
        }
        let baselines = &mut slots[slot as usize];
        let (held, older) = baselines.find(address.baseline, self.horizon).unzip();
        if held.is_none() && address.baseline != Baseline::None {
            (self.whole, *spare) = (false, STATES_HELD.min(2 * *spare));
            return Ok(None);
        }
        let intervals = i64::from(held.map_or(0, |held| held.intervals)) + i64::from(address.more_intervals);
        let Ok(intervals @ ..=MAX_INTERVALS) = u16::try_from(intervals) else {
            return Err(Malformed("a baseline is too far back"));
        };

        delta::identity(reader, state, held.map(|held| &held.state))?;
        let quantiser =
            quantisers.get(usize::from(state.kind)).ok_or(Malformed("a state has an unknown kind"))?;
        let baseline = held.map_or(&BLANK, |held| &held.state);
        delta::motion(reader, state, baseline, intervals, quantiser)?;
        let motion_bits = bits_before - reader.remaining_bits();
        delta::signals(reader, state, baseline, quantiser)?;
        quantiser.check(state)?;
        baselines.keep(self.number, intervals, state, older.is_none_or(|older| older <= *spare));
        self.reader = *reader;
        Ok(Some(Received { state, motion_bits, bits: bits_before - reader.remaining_bits() }))
    }
}
