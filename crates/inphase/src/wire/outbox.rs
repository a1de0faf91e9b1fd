//! What one peer has been sent of each entity, and what it has acknowledged.
//!
//! Each entity has a slot, numbered for this peer alone so that addresses are short. A slot counts its
//! transmissions, and a state names its baseline by that count, so the receiver needs only a small ring.

use std::collections::VecDeque;

use super::MAX_DATAGRAM_BYTES;
use super::acks::Fate;
use super::bits::{BitWriter, Coder};
use super::grid::Grid;
use super::log::{Recipe, Scratch, StateLog, Version};
use super::state::{Detail, State};

/// The receiver keeps the last `2^RING_BITS` transmissions of each slot.
pub(super) const RING_BITS: u32 = 5;
/// The longest address: a gap of under 2^20 slots, and a place in the ring.
const MAX_ADDRESS_BITS: usize = 41 + RING_BITS as usize;

#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    /// Never reset, so a packet for the slot's last entity cannot pass for one of its next.
    transmissions: u32,
    /// The count when the present entity took the slot.
    opened_at: u32,
    /// The state in the last transmission, unless that was lost.
    sent: Option<u32>,
    acknowledged: Option<(u32, Version)>,
}

#[derive(Clone, Copy, Debug)]
struct InFlight {
    slot: u32,
    transmission: u32,
    version: Version,
}

#[derive(Debug)]
pub(crate) struct Outbox {
    slots: Vec<Slot>,
    free_slots: Vec<u32>,
    /// The records of all unsettled packets in the order sent. [`Acks`](super::Acks) bounds the packets.
    records: VecDeque<InFlight>,
    /// The number and the count of records of each unsettled packet.
    packets: VecDeque<(u64, usize)>,
    /// The first slot that the packet being written can still address.
    next_slot: u32,
    records_in_packet: usize,
    scratch: Scratch,
}

impl Default for Outbox {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            free_slots: Vec::new(),
            records: VecDeque::new(),
            packets: VecDeque::new(),
            next_slot: 0,
            records_in_packet: 0,
            scratch: Scratch([State::BLANK; 2]),
        }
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
        self.slots[slot as usize].sent != Some(log.newest_number())
    }

    /// The state that the peer is presumed to be showing.
    pub fn last_sent<'a>(&self, slot: u32, log: &'a StateLog) -> Option<&'a State> {
        log.get(self.slots[slot as usize].sent?)
    }

    /// Adds the log's newest state to `packet`, or returns false if it does not fit. Slots go in rising order.
    #[inline]
    pub fn write(
        &mut self,
        packet: &mut BitWriter,
        index: u32,
        log: &mut StateLog,
        detail: Detail,
        grids: &[Grid],
    ) -> bool {
        let slot = &mut self.slots[index as usize];
        let transmission = slot.transmissions.wrapping_add(1);
        let recipe = match slot.acknowledged {
            Some((held, baseline)) if transmission.wrapping_sub(held) < 1 << RING_BITS => {
                Recipe { detail, distance: transmission.wrapping_sub(held) as u8, baseline }
            }
            _ => Recipe { detail, ..Recipe::default() },
        };
        let version = Version { number: log.newest_number(), detail };
        let body = log.encoding(recipe, grids, &mut self.scratch);
        if packet.bit_len() + MAX_ADDRESS_BITS + body.bit_len() > MAX_DATAGRAM_BYTES * 8 {
            return false;
        }
        packet.write(|packet| {
            packet.golomb(index - self.next_slot, 0)?;
            packet.bits(transmission.into(), RING_BITS)
        });
        packet.append(body);
        (slot.transmissions, slot.sent) = (transmission, Some(version.number));
        self.records.push_back(InFlight { slot: index, transmission, version });
        self.records_in_packet += 1;
        self.next_slot = index + 1;
        true
    }

    /// Returns how many states the packet holds.
    pub fn finish_packet(&mut self, number: u64) -> usize {
        self.packets.push_back((number, self.records_in_packet));
        self.next_slot = 0;
        std::mem::take(&mut self.records_in_packet)
    }

    /// Packets are settled in the order sent.
    pub fn settle(&mut self, number: u64, fate: Fate) {
        let Some((_, count)) = self.packets.pop_front_if(|(oldest, _)| *oldest == number) else { return };
        for record in self.records.drain(..count) {
            let slot = &mut self.slots[record.slot as usize];
            let age = slot.transmissions.wrapping_sub(record.transmission);
            if age >= slot.transmissions.wrapping_sub(slot.opened_at) {
                continue;
            }
            match fate {
                Fate::Delivered => slot.acknowledged = Some((record.transmission, record.version)),
                Fate::Lost if age == 0 => slot.sent = None,
                Fate::Lost => {}
            }
        }
    }
}
