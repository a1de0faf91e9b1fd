//! What one peer has been sent of each entity, and what it has acknowledged.
//!
//! Each entity has a slot, numbered for this peer alone so that addresses are short.

use std::collections::VecDeque;

use super::MAX_DATAGRAM_BYTES;
use super::acks::Fate;
use super::address::{Address, Baseline};
use super::bits::{BitWriter, CHUNK_BITS, store};
use super::grid::Grid;
use super::log::{Scratch, StateLog, Version};
use super::state::{Detail, State};

/// The receiver keeps this many states of each slot.
pub(super) const STATES_HELD: usize = 32;
/// Two flags, a gap of under 2^20 slots, any count of packets, and the widest change of intervals.
const MAX_ADDRESS_BITS: usize = 2 + 41 + 63 + 23;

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
    records: VecDeque<InFlight>,
    /// The number and the count of records of each unsettled packet.
    packets: VecDeque<(u64, usize)>,
    /// The low bits of the first packet that is not settled.
    horizon: u32,
    /// The first slot that the packet being written can still address.
    next_slot: u32,
    records_in_packet: usize,
    scratch: Scratch,
}

impl Slot {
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
        self.slots[slot as usize].sent != Some(log.newest_number())
    }

    /// The state that the peer is presumed to be showing.
    pub fn last_sent<'a>(&self, slot: u32, log: &'a StateLog) -> Option<&'a State> {
        log.get(self.slots[slot as usize].sent?)
    }

    /// Adds the log's newest state to `packet`, or returns false if it does not fit. Slots go in rising order.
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
        let held = slot.baseline();
        let recipe = log.recipe(detail, held.map(Acknowledged::version));
        let (number, body) = (log.newest_number(), log.encoding(recipe, grids, &mut self.scratch));
        if packet.bit_len() + MAX_ADDRESS_BITS + usize::from(body.bits) > MAX_DATAGRAM_BYTES * 8 {
            return false;
        }
        let (baseline, intervals_before) = match held.filter(|_| recipe.has_baseline()) {
            Some(held) if held.is_in_doubt => {
                (Baseline::Back(self.horizon.wrapping_sub(held.packet)), held.intervals)
            }
            Some(held) => (Baseline::Newest, held.intervals),
            None => (Baseline::None, 0),
        };
        let more_intervals = i32::from(body.intervals) - i32::from(intervals_before);
        let address = Address { gap: index - self.next_slot, baseline, more_intervals };
        packet.write(|packet| address.layout(packet));
        log.write(&body, packet);
        (slot.transmissions, slot.sent) = (transmission, Some(number));
        self.records.push_back(InFlight {
            slot: index,
            transmission,
            number,
            detail,
            intervals: body.intervals,
        });
        self.records_in_packet += 1;
        self.next_slot = index + 1;
        true
    }

    /// Goes on from the slot last written, for as long as each next one has the usual address and an encoding that
    /// is already made. `entities` gives each one's log and detail. Returns how many were written.
    ///
    /// It writes what [`write`](Self::write) would, in a third of the time. A crowded server spends most of its time here.
    #[inline(never)]
    pub fn write_run(
        &mut self,
        packet: &mut BitWriter,
        logs: &[StateLog],
        entities: impl Iterator<Item = (usize, Detail)>,
    ) -> usize {
        let (first, mut next) = (self.next_slot, self.next_slot);
        let (slots, records) = (&mut self.slots[first as usize..], &mut self.records);
        packet.fill(|bytes, mut bit_len| {
            for (slot, (log, detail)) in slots.iter_mut().zip(entities) {
                let (log, Some(held)) = (&logs[log], slot.baseline()) else { break };
                let (number, recipe) = (log.newest_number(), log.recipe(detail, Some(held.version())));
                let Some(body) = log.made(recipe) else { break };
                let (bits, intervals) = (usize::from(body.bits), body.intervals);
                let is_usual = recipe.has_baseline() && !held.is_in_doubt && intervals == held.intervals;
                let fits =
                    bits <= CHUNK_BITS && bit_len <= MAX_DATAGRAM_BYTES * 8 - MAX_ADDRESS_BITS - CHUNK_BITS;
                if !is_usual || !fits || slot.sent == Some(number) {
                    break;
                }
                store(bytes, bit_len, body.first_chunk << 1 | Address::USUAL);
                bit_len += 1 + bits;
                (slot.transmissions, slot.sent) = (slot.transmissions.wrapping_add(1), Some(number));
                records.push_back(InFlight {
                    slot: next,
                    transmission: slot.transmissions,
                    number,
                    detail,
                    intervals,
                });
                next += 1;
            }
            bit_len
        });
        self.next_slot = next;
        self.records_in_packet += (next - first) as usize;
        (next - first) as usize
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
        let packet = number as u32;
        self.horizon = packet.wrapping_add(1);
        let (front, back) = self.records.as_slices();
        let (front, back) = (&front[..count.min(front.len())], &back[..count.saturating_sub(front.len())]);
        for records in [front, back] {
            records.iter().for_each(|record| self.slots[record.slot as usize].settle(record, packet, fate));
        }
        self.records.drain(..count);
    }
}
