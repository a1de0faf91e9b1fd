//! Writes states to one peer, and follows the fate of each.
//!
//! Each entity has a slot, numbered for this peer alone so that addresses are short. A crowded server spends most of its
//! time here, so neighbouring slots that are alike share their history, their planning and their place in flight.

use std::collections::VecDeque;
use std::ops::Range;

use super::acks::Fate;
use super::address::{Address, Basis, MAX_ADDRESS_BITS, PacketTime, intervals_between};
use super::encoding::{Encoder, Encoding, EncodingKey, Rest, SHORT_BITS};
use super::history::{History, Transmission};
use super::runs::Runs;
use super::state_log::StateLog;
use crate::codec::bits::BitWriter;
use crate::codec::quantiser::Quantiser;
use crate::codec::state::{Form, State};
use crate::limits::MAX_DATAGRAM_BYTES;
use crate::time::SharedTime;

/// States are chained once this many packets in a row have arrived: at first, and after a loss. On a link that does
/// lose packets, chains then cost under one state in a thousand.
const CLEAN_AT_FIRST: u32 = 64;
const CLEAN_AFTER_LOSS: u32 = 512;

#[derive(Clone, Copy, Debug)]
struct Packet {
    number: u64,
    time: PacketTime,
    runs: usize,
}

/// A slot, its entity's log, and the leanest form that will do.
type Wanted<'a> = (u32, &'a StateLog, Form);

/// How to send a state. It holds for any other that has the same first four fields.
struct RunPlan {
    history: History,
    summary: u64,
    step: u32,
    form: Form,
    key: EncodingKey,
    basis: Basis,
    /// Between the baseline's packet and this one.
    intervals: i32,
    transmission: Transmission,
    history_after: History,
}

/// What [`StateSender::write`] put in a packet.
#[derive(Default)]
pub(crate) struct Written {
    pub states: usize,
    /// The first slot whose state did not fit.
    pub left_from: Option<u32>,
}

#[derive(Debug, Default)]
pub(crate) struct StateSender {
    histories: Runs<History>,
    /// By slot, the number of the last state sent.
    numbers: Vec<u32>,
    free_slots: Vec<u32>,
    /// The records of all unsettled packets in the order sent. The acknowledgements bound the packets.
    in_flight: VecDeque<(Range<u32>, Transmission)>,
    packets: VecDeque<Packet>,
    /// The low bits of the first packet that is not settled.
    horizon: u32,
    delivered_in_a_row: u32,
    has_lost: bool,
    encoder: Encoder,
    spare: Option<Encoding>,
}

impl StateSender {
    /// A slot for an entity whose newest state the peer gets in a reliable message.
    pub fn open(&mut self, log: &StateLog) -> u32 {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.histories.push(History::default());
            self.numbers.push(0);
            self.numbers.len() as u32 - 1
        });
        self.histories.set(slot..slot + 1, self.histories.get(slot).reopened());
        self.numbers[slot as usize] = log.number;
        slot
    }

    pub fn close(&mut self, slot: u32) {
        self.free_slots.push(slot);
    }

    pub fn open_slots(&self) -> usize {
        self.numbers.len() - self.free_slots.len()
    }

    #[inline]
    pub fn is_dirty(&self, slot: u32, log: &StateLog) -> bool {
        self.numbers[slot as usize] != log.number || self.histories.get(slot).is_behind
    }

    /// The state that the peer is presumed to be showing.
    pub fn last_sent<'a>(&self, slot: u32, log: &'a StateLog) -> Option<&'a State> {
        let step = log.number.wrapping_sub(self.numbers[slot as usize]);
        log.aged(step as usize).filter(|_| !self.histories.get(slot).is_behind)
    }

    /// Ends the packet of this `number` with the newest state of each log that the peer lacks, until it is full.
    ///
    /// `wanted` gives slots in rising order. `sent` is the time in the packet's header, or zero.
    /// `note_bits` is told what each state took.
    pub fn write<'a>(
        &mut self,
        packet: &mut BitWriter,
        (number, sent): (u64, SharedTime),
        mut wanted: impl Iterator<Item = Wanted<'a>> + Clone,
        quantisers: &[Quantiser],
        mut note_bits: Option<impl FnMut(&StateLog, usize)>,
    ) -> Written {
        let (time, runs_before) = (PacketTime::from(sent), self.in_flight.len());
        let (mut written, mut next_slot, mut extra_intervals) = (Written::default(), 0, 0);
        let mut last_plan = None::<RunPlan>;
        while let Some((index, log, form)) = wanted.next() {
            if !self.is_dirty(index, log) {
                continue;
            }
            let (history, step) =
                (self.histories.get(index), log.number.wrapping_sub(self.numbers[index as usize]));
            last_plan.take_if(|plan| !(plan.suits(step, log, form) && plan.history == *history));
            let plan = last_plan.get_or_insert_with(|| self.plan(history, step, log, form, time));
            let (body, rest) = match log.short_encoding(plan.key) {
                Some(body) => (body, None),
                None => {
                    let encoding = log.encoding(plan.key, &mut self.encoder, quantisers, &mut self.spare);
                    (&encoding.body, Some(&encoding.rest))
                }
            };
            let start = packet.bit_len();
            if start + MAX_ADDRESS_BITS + body.bits() + rest.map_or(0, Rest::bits) > MAX_DATAGRAM_BYTES * 8 {
                written.left_from = Some(index);
                break;
            }
            let before = std::mem::replace(&mut extra_intervals, i32::from(body.intervals) - plan.intervals);
            let address = Address {
                gap: index - next_slot,
                more_intervals: extra_intervals - before,
                basis: plan.basis,
            };
            packet.write(|bits| {
                address.layout(bits, body.is_expected)?;
                body.copy_to(bits, (0, 0));
                rest.inspect(|rest| rest.copy_to(bits));
                Ok(())
            });
            self.numbers[index as usize] = log.number;
            next_slot = index + 1;
            match &mut note_bits {
                Some(note_bits) => note_bits(log, packet.bit_len() - start),
                None if plan.basis.is_usual() => {
                    let numbers =
                        &mut self.numbers[next_slot as usize..self.histories.end_of_run(index) as usize];
                    next_slot = plan.continue_run(packet, (numbers, next_slot), body.intervals, &mut wanted);
                }
                None => {}
            }
            self.histories.set(index..next_slot, plan.history_after);
            written.states += (next_slot - index) as usize;
            let is_in_packet = self.in_flight.len() > runs_before;
            match self.in_flight.back_mut() {
                Some((run, sent)) if is_in_packet && run.end == index && *sent == plan.transmission => {
                    run.end = next_slot
                }
                _ => self.in_flight.push_back((index..next_slot, plan.transmission)),
            }
        }
        self.packets.push_back(Packet { number, time, runs: self.in_flight.len() - runs_before });
        written
    }

    #[inline(never)]
    fn plan(&self, history: &History, step: u32, log: &StateLog, form: Form, time: PacketTime) -> RunPlan {
        let is_clean =
            self.delivered_in_a_row >= if self.has_lost { CLEAN_AFTER_LOSS } else { CLEAN_AT_FIRST };
        // What an owner loses on the way to the server, every viewer loses.
        let plan = history.plan(&log.summary, step, form, is_clean && form != Form::Exact, self.horizon);
        let between = |then| intervals_between(then, time, log.summary.intervals_per_ms);
        RunPlan {
            history: *history,
            summary: log.summary.word(),
            step,
            form,
            key: EncodingKey::new(plan.form, plan.references),
            basis: plan.basis,
            intervals: plan.baseline_time.map_or(0, between),
            transmission: plan.transmission,
            history_after: history.after_sending(plan.transmission),
        }
    }

    /// Packets are settled in the order sent.
    pub fn settle(&mut self, number: u64, fate: Fate) {
        self.horizon = (number as u32).wrapping_add(1);
        self.has_lost |= fate == Fate::Lost;
        self.delivered_in_a_row =
            if fate == Fate::Lost { 0 } else { self.delivered_in_a_row.saturating_add(1) };
        let Some(packet) = self.packets.pop_front_if(|oldest| oldest.number == number) else { return };
        for (run, sent) in self.in_flight.drain(..packet.runs) {
            let mut slot = run.start;
            while slot < run.end {
                let end = self.histories.end_of_run(slot).min(run.end);
                let after = self.histories.get(slot).after_settling(sent, (number as u32, packet.time), fate);
                self.histories.set(slot..end, after);
                slot = end;
            }
        }
    }
}

impl RunPlan {
    /// Whether it holds for a slot that has its history.
    #[inline(always)]
    fn suits(&self, step: u32, log: &StateLog, form: Form) -> bool {
        step == self.step && log.summary.word() == self.summary && form == self.form
    }

    /// Goes on through slots from `next` that have its history, for as long as it suits each, and each has a usual address
    /// and a short encoding that is already made. Returns the slot after the last one written.
    ///
    /// It writes what [`StateSender::write`] would, in a fraction of the time.
    #[inline(never)]
    fn continue_run<'a>(
        &self,
        packet: &mut BitWriter,
        (numbers, mut next): (&mut [u32], u32),
        intervals: u16,
        wanted: &mut (impl Iterator<Item = Wanted<'a>> + Clone),
    ) -> u32 {
        let mut rest = wanted.clone();
        packet.write(
            #[inline(always)]
            |bits| {
                for number in numbers {
                    let mut ahead = rest.clone();
                    let Some((index, log, form)) = ahead.next() else { break };
                    let fits =
                        bits.bit_len() <= MAX_DATAGRAM_BYTES * 8 - MAX_ADDRESS_BITS - SHORT_BITS as usize;
                    if index != next || !self.suits(log.number.wrapping_sub(*number), log, form) || !fits {
                        break;
                    }
                    let Some(body) = log.short_encoding(self.key).filter(|body| body.intervals == intervals)
                    else {
                        break;
                    };
                    body.copy_to(bits, Address::usual(body.is_expected));
                    (*number, rest, next) = (log.number, ahead, next + 1);
                }
                Ok(())
            },
        );
        *wanted = rest;
        next
    }
}
