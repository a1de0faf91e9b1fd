//! Decodes the states of a peer's packets, and keeps those that later ones may use as baselines.
//!
//! It knows kinds but not entities, so a state that overtakes its entity's spawn message still decodes.

use super::bits::{BitReader, Coder, Malformed};
use super::delta;
use super::grid::Grid;
use super::log::DISTANCE_ORDER;
use super::outbox::RING_BITS;
use super::state::{Detail, State};

const RING_LENGTH: u32 = 1 << RING_BITS;

#[derive(Debug)]
struct Held {
    /// The packet that brought the state, or `None` for a place not yet filled.
    packet: Option<u64>,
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
    /// A ring for each slot, each grown only as far as it is used.
    rings: Vec<Vec<Held>>,
    max_slots: u32,
    decoded: State,
}

impl Inbox {
    pub fn new(max_slots: u32) -> Self {
        Self { rings: Vec::new(), max_slots, decoded: State::BLANK }
    }

    /// The states that make up the rest of packet `number`.
    pub fn read<'a>(&'a mut self, reader: BitReader<'a>, number: u64) -> States<'a> {
        States { inbox: self, reader, number, next_slot: 0, whole: true }
    }
}

pub(crate) struct States<'a> {
    inbox: &'a mut Inbox,
    reader: BitReader<'a>,
    number: u64,
    next_slot: u32,
    whole: bool,
}

impl States<'_> {
    /// False if the packet came so late that a baseline had been replaced. It must then not be acknowledged.
    pub fn was_whole(&self) -> bool {
        self.whole
    }

    pub fn next(&mut self, grids: &[Grid]) -> Result<Option<Received<'_>>, Malformed> {
        let (reader, Inbox { rings, max_slots, decoded: state }) = (&mut self.reader, &mut *self.inbox);
        let bits_before = reader.remaining_bits();
        // Padding is under a byte, and a record is longer.
        if bits_before < 8 {
            return Ok(None);
        }
        let slot = self.next_slot.saturating_add(reader.golomb(0, 0)?);
        if slot >= *max_slots {
            return Err(Malformed("a slot is past the limit of entities"));
        }
        self.next_slot = slot + 1;
        if rings.len() <= slot as usize {
            rings.resize_with(slot as usize + 1, Vec::new);
        }
        let ring = &mut rings[slot as usize];
        let place = reader.bits(0, RING_BITS)? as u32;
        let distance = reader.golomb(0, DISTANCE_ORDER)?;
        let baseline = match ring.get((place.wrapping_sub(distance) % RING_LENGTH) as usize) {
            _ if distance == 0 => None,
            _ if distance >= RING_LENGTH => return Err(Malformed("a baseline is too far back")),
            Some(Held { packet: Some(packet), state }) if *packet < self.number => Some(state),
            _ => {
                self.whole = false;
                return Ok(None);
            }
        };

        let blank = State::BLANK;
        delta::identity(reader, state, baseline)?;
        let grid = grids.get(usize::from(state.kind)).ok_or(Malformed("a state has an unknown kind"))?;
        delta::motion(reader, state, baseline.unwrap_or(&blank), distance, grid)?;
        let motion_bits = bits_before - reader.remaining_bits();
        delta::signals(reader, state, baseline.unwrap_or(&blank), grid)?;
        grid.check(state)?;
        keep(ring, place as usize, self.number, state);
        Ok(Some(Received { state, motion_bits, bits: bits_before - reader.remaining_bits() }))
    }
}

fn keep(ring: &mut Vec<Held>, place: usize, packet: u64, state: &State) {
    if ring.len() <= place {
        ring.resize_with(place + 1, || Held { packet: None, state: State::BLANK });
    }
    let held = &mut ring[place];
    if held.packet < Some(packet) {
        held.packet = Some(packet);
        held.state.copy_from(state, Detail::Fine);
    }
}
