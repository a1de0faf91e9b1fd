//! What one peer has been sent of each entity, and what it has acknowledged.
//!
//! Each entity has a slot, numbered for this peer alone so that addresses are short.

use std::collections::VecDeque;

use super::MAX_DATAGRAM_BYTES;
use super::acks::Fate;
use super::address::{Address, Baseline, MAX_ADDRESS_BITS};
use super::bits::{BitWriter, CHUNK_BITS, ROOM_BYTES, store};
use super::grid::Grid;
use super::log::{Scratch, StateLog, Version};
use super::state::{Detail, State};

/// The receiver keeps this many states of each slot.
pub(super) const STATES_HELD: usize = 32;

#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    /// Never reset, so a packet for the slot's last entity cannot pass for one of its next.
    transmissions: u32,
    /// The count when the present entity took the slot.
    opened_at: u32,
    /// The state in the last transmission, unless that was lost.
    sent: Option<u32>,
    acknowledged: Option<Acknowledged>,
}

#[derive(Clone, Copy, Debug)]
struct Acknowledged {
    transmission: u32,
    /// The low bits of its packet's number.
    packet: u32,
    number: u32,
    detail: Detail,
    intervals: u16,
    /// A later transmission was given up for lost, and yet may have arrived.
    is_in_doubt: bool,
}

#[derive(Clone, Copy, Debug)]
struct InFlight {
    slot: u32,
    transmission: u32,
    number: u32,
    detail: Detail,
    intervals: u16,
}

#[derive(Debug, Default)]
pub(crate) struct Outbox {
    slots: Vec<Slot>,
    free_slots: Vec<u32>,
    /// The records of all unsettled packets in the order sent. [`Acks`](super::Acks) bounds the packets.
    in_flight: VecDeque<InFlight>,
    /// The number and the count of records of each unsettled packet.
    packets: VecDeque<(u64, usize)>,
    /// The low bits of the first packet that is not settled.
    horizon: u32,
    records_in_packet: usize,
    scratch: Scratch,
}

/// The part of a packet that holds states. A crowded server spends most of its time here, so this is meant to live in
/// its caller's registers.
pub(crate) struct Records<'a> {
    slots: &'a mut [Slot],
    in_flight: &'a mut VecDeque<InFlight>,
    scratch: &'a mut Scratch,
    grids: &'a [Grid],
    horizon: u32,
    /// The first slot that can still be addressed.
    next_slot: u32,
    bytes: &'a mut [u8; ROOM_BYTES],
    bit_len: usize,
}

impl Slot {
    #[inline(always)]
    fn lacks_newest_of(&self, log: &StateLog) -> bool {
        self.sent != Some(log.newest_number())
    }

    /// What the peer will still hold when the next transmission arrives.
    #[inline(always)]
    fn baseline(&self) -> Option<Acknowledged> {
        self.acknowledged
            .filter(|held| self.transmissions.wrapping_sub(held.transmission) < STATES_HELD as u32 - 1)
    }

    #[inline(always)]
    fn settle(&mut self, record: &InFlight, packet: u32, fate: Fate) {
        let InFlight { transmission, number, detail, intervals, .. } = *record;
        let age = self.transmissions.wrapping_sub(transmission);
        if age >= self.transmissions.wrapping_sub(self.opened_at) {
            return;
        }
        if fate == Fate::Delivered {
            self.acknowledged =
                Some(Acknowledged { transmission, packet, number, detail, intervals, is_in_doubt: false });
            return;
        }
        self.sent = self.sent.filter(|_| age > 0);
        if let Some(held) = &mut self.acknowledged {
            held.is_in_doubt = true;
        }
    }
}

impl Acknowledged {
    #[inline(always)]
    fn version(self) -> Version {
        Version { number: self.number, detail: self.detail }
    }
}

impl Outbox {
    /// A slot for an entity whose newest state the peer gets in a reliable message.
    pub fn open(&mut self, log: &StateLog) -> u32 {
        let index = self.free_slots.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.slots.len() as u32 - 1
        });
        let slot = &mut self.slots[index as usize];
        *slot = Slot {
            opened_at: slot.transmissions,
            sent: Some(log.newest_number()),
            acknowledged: None,
            ..*slot
        };
        index
    }

    pub fn close(&mut self, slot: u32) {
        self.free_slots.push(slot);
    }

    pub fn open_slots(&self) -> usize {
        self.slots.len() - self.free_slots.len()
    }

    #[inline]
    pub fn has_news(&self, slot: u32, log: &StateLog) -> bool {
        self.slots[slot as usize].lacks_newest_of(log)
    }

    /// The state that the peer is presumed to be showing.
    pub fn last_sent<'a>(&self, slot: u32, log: &'a StateLog) -> Option<&'a State> {
        log.get(self.slots[slot as usize].sent?)
    }

    /// Lets `write` add states to `packet`. It may be called once for each packet.
    #[inline(always)]
    pub fn write(&mut self, packet: &mut BitWriter, grids: &[Grid], write: impl FnOnce(&mut Records)) {
        let Self { slots, in_flight, scratch, horizon, .. } = self;
        let count_before = in_flight.len();
        packet.fill(|bytes, bit_len| {
            let mut records =
                Records { slots, in_flight, scratch, grids, horizon: *horizon, next_slot: 0, bytes, bit_len };
            write(&mut records);
            records.bit_len
        });
        self.records_in_packet = self.in_flight.len() - count_before;
    }

    /// Returns how many states the packet holds.
    pub fn finish_packet(&mut self, number: u64) -> usize {
        self.packets.push_back((number, self.records_in_packet));
        std::mem::take(&mut self.records_in_packet)
    }

    /// Packets are settled in the order sent.
    pub fn settle(&mut self, number: u64, fate: Fate) {
        let Some((_, count)) = self.packets.pop_front_if(|(oldest, _)| *oldest == number) else { return };
        let packet = number as u32;
        self.horizon = packet.wrapping_add(1);
        let (front, back) = self.in_flight.as_slices();
        let (front, back) = (&front[..count.min(front.len())], &back[..count.saturating_sub(front.len())]);
        for records in [front, back] {
            records.iter().for_each(|record| self.slots[record.slot as usize].settle(record, packet, fate));
        }
        self.in_flight.drain(..count);
    }
}

impl Records<'_> {
    /// Adds the log's newest state unless the peer has it. Returns the bits added, or `None` if it does not fit.
    /// Slots go in rising order.
    #[inline(always)]
    pub fn add(&mut self, index: u32, log: &mut StateLog, detail: Detail) -> Option<usize> {
        let slot = &mut self.slots[index as usize];
        if !slot.lacks_newest_of(log) {
            return Some(0);
        }
        let held = slot.baseline();
        let (number, recipe) = (log.newest_number(), log.recipe(detail, held.map(Acknowledged::version)));
        let body = log.encoding(recipe, self.grids, self.scratch);
        let (start, bits, intervals) = (self.bit_len, usize::from(body.bits), body.intervals);
        if start + MAX_ADDRESS_BITS + bits > MAX_DATAGRAM_BYTES * 8 {
            return None;
        }
        let (baseline, intervals_before) = match held.filter(|_| recipe.has_baseline()) {
            Some(held) if held.is_in_doubt => {
                (Baseline::Back(self.horizon.wrapping_sub(held.packet)), held.intervals)
            }
            Some(held) => (Baseline::Newest, held.intervals),
            None => (Baseline::None, 0),
        };
        let more_intervals = i32::from(intervals) - i32::from(intervals_before);
        let address = Address { gap: index - self.next_slot, baseline, more_intervals };
        let body_start = if address == Address::default() {
            store(self.bytes, start, body.first_chunk << 1 | Address::USUAL);
            start + 1
        } else {
            let body_start = address.store(self.bytes, start);
            store(self.bytes, body_start, body.first_chunk);
            body_start
        };
        if bits > CHUNK_BITS {
            for (&chunk, count) in log.later_chunks(recipe).iter().zip(1..) {
                store(self.bytes, body_start + count * CHUNK_BITS, chunk);
            }
        }
        (slot.transmissions, slot.sent) = (slot.transmissions.wrapping_add(1), Some(number));
        let transmission = slot.transmissions;
        self.in_flight.push_back(InFlight { slot: index, transmission, number, detail, intervals });
        (self.next_slot, self.bit_len) = (index + 1, body_start + bits);
        Some(self.bit_len - start)
    }
}
