//! Chooses the states that go to one client, and packs them into datagrams.
//!
//! A batch holds everything that the client lacks. Only when that would not fit its budget is anything ranked.

use super::notes::Notes;
use super::peer::Connection;
use super::schedule::SendReason;
use super::visibility::VisibleEntity;
use crate::codec::bits::BitWriter;
use crate::codec::state::{Detail, Form};
use crate::link::{Fate, StateLog, Written};
use crate::observe::Observation;
use crate::protocol::Downstream;
use crate::server::frame::{PacketSource, range_m};
use crate::time::LocalTime;

/// However small its budget, a client gets a packet this often, to acknowledge its own and keep its clock.
const KEEP_ALIVE_S: f64 = 0.25;
/// Added to every entity's error, so that one that is predicted perfectly still gets its turn.
const BASE_ERROR_M: f64 = 0.05;
/// Past this an entity is simply wrong, and more error should not let it crowd out all the others.
const MAX_ERROR_M: f64 = 10.0;
/// Entities nearer than about this matter alike.
const NEAR_M: f64 = 20.0;
/// An error of attitude counts as the error that it makes this far from the centre.
const LEVER_M: f64 = 5.0;

/// One client's is finished before the next is begun.
#[derive(Debug, Default)]
pub(super) struct Batch {
    /// Another datagram is to be written.
    pub is_open: bool,
    pub datagram: Vec<u8>,
    pub notes: Notes,
    /// The first slot that has not had its turn.
    next_slot: u32,
    /// The dirty slots, while they are ranked.
    slots: Vec<u32>,
    /// Nothing was held back for lack of budget.
    is_complete: bool,
    packet: BitWriter,
    body: Downstream,
}

impl Batch {
    /// Writes the client's next datagram, if it is to have one. While the batch stays open, it has more.
    pub fn advance(&mut self, peer: &mut Connection, source: &PacketSource, now: LocalTime) -> bool {
        if !self.is_open {
            self.begin(peer, source, now);
        }
        if !self.is_open {
            return false;
        }
        self.write_datagram(peer, source, now);
        if peer.queue.bytes() > 0 {
            self.notes.note_messages(peer.client);
        }
        true
    }

    /// Opens the client's batch, if it is to have one.
    fn begin(&mut self, peer: &mut Connection, source: &PacketSource, now: LocalTime) {
        // Settling waits for this moment, which then finds the client's slots in the cache.
        while let Some(settled) = peer.link.poll_settled(now) {
            peer.sender.settle(settled.number, settled.fate);
            peer.budget.note_settled(&settled, now);
            peer.receiver.stalls.note_fate(settled.fate);
            peer.models.settle(settled.number, settled.fate);
            let (client, number, lost) = (peer.client, settled.number, settled.fate == Fate::Lost);
            self.notes.observe(source.clock.latest, Observation::DatagramSettled { client, number, lost });
        }
        let Some(reason) = peer.schedule.reason.take() else { return };
        let affordable = (peer.budget.available_bytes(now) / peer.schedule.bytes_per_state) as usize;
        // Headers alone can be more than a small budget, so packets become rarer rather than empty.
        if affordable == 0 && now.secs_since(peer.schedule.last_sent).abs() < KEEP_ALIVE_S {
            return;
        }
        let mut dirty = (0..).zip(&peer.visibility.visible).filter_map(|(slot, visible)| {
            let visible = visible.filter(VisibleEntity::wants_states)?;
            peer.sender.is_dirty(slot, &source.logs[visible.index as usize]).then_some(slot)
        });
        self.slots.clear();
        if peer.sender.open_slots() <= affordable {
            // All must fit, so it is enough to know whether there is any.
            self.slots.extend(dirty.next());
        } else {
            self.slots.extend(dirty);
        }
        (self.is_complete, self.next_slot) = (self.slots.len() <= affordable, 0);
        if !self.is_complete && reason == SendReason::Tick {
            choose_most_urgent(&mut self.slots, affordable, peer, source);
        }
        let has_states = self.is_complete && !self.slots.is_empty();
        if has_states && 2 * peer.sender.open_slots() < source.logs.len() {
            warm_scattered_logs(peer, source);
        }
        self.is_open = has_states
            || peer.models.is_dirty()
            || reason == SendReason::Tick && (!self.is_complete || needs_empty_packet(peer, source, now));
    }

    /// Writes the batch's next datagram, and closes the batch with its last.
    fn write_datagram(&mut self, peer: &mut Connection, source: &PacketSource, now: LocalTime) {
        let number = peer.link.begin_packet(&mut self.packet, now);
        self.body.sent = source.clock.shared(now);
        self.body.section.clear();
        if !peer.models.is_idle() {
            let overflow =
                peer.models.write(&mut self.body.section, number, source.simulation, source.clock.tick);
            overflow.reliable.iter().for_each(|message| peer.queue.push(message));
            self.notes.too_large.extend(overflow.too_large.iter().map(|&entity| (peer.client, entity)));
        }
        let complete_flag = self.body.write(&mut self.packet);

        let bits_before = self.packet.bit_len();
        let Written { states, left_from } = self.write_states(peer, source, number);
        let has_all_states = left_from.is_none();
        if states > 0 {
            let bytes_per_state = (self.packet.bit_len() - bits_before) as f64 / 8.0 / states as f64;
            peer.schedule.bytes_per_state += (bytes_per_state.max(1.0) - peer.schedule.bytes_per_state) / 4.0;
        }
        if self.is_complete && has_all_states {
            self.packet.set_bit(complete_flag);
            peer.schedule.has_ranked = false;
        }
        peer.link.seal(&self.packet, states, &mut self.datagram, now);
        let (client, bytes) = (peer.client, self.datagram.len());
        peer.budget.note_datagram_sent(bytes);
        peer.schedule.note_sent(states, peer.link.traffic.states_received, now);
        self.notes.observe(self.body.sent, Observation::DatagramSent { client, number, bytes });
        self.is_open = !has_all_states || peer.models.is_dirty() && peer.budget.available_bytes(now) > 0.0;
    }

    fn write_states(&mut self, peer: &mut Connection, source: &PacketSource, number: u64) -> Written {
        let Self { packet, notes, next_slot, is_complete, body, .. } = self;
        let (first, is_complete, sent) = (*next_slot, *is_complete, body.sent);
        let is_due = move |entity: &VisibleEntity| entity.wants_states() && (is_complete || entity.is_chosen);
        let coarse = if peer.receiver.stalls.are_recent() { Form::Coarse } else { Form::Pose };
        let (visible, logs) =
            (peer.visibility.visible.get_mut(first as usize..).unwrap_or_default(), source.logs);
        let wanted = visible.iter().zip(first..).filter_map(move |(entity, slot)| {
            let entity = entity.as_ref().filter(|entity| is_due(entity))?;
            let form = if entity.viewing.detail == Detail::Fine { Form::Fine } else { coarse };
            Some((slot, &logs[entity.index as usize], form))
        });
        let note_bits = notes.is_observed.then_some(|log: &StateLog, bits| {
            notes.observe(sent, Observation::StateBits { entity: log.newest().entity, bits });
        });
        let written =
            peer.sender.write(packet, (number, sent), wanted, &source.catalog.quantisers, note_bits);
        *next_slot = written.left_from.unwrap_or(first + visible.len() as u32);
        if peer.schedule.has_ranked {
            for entity in
                visible[..(*next_slot - first) as usize].iter_mut().flatten().filter(|entity| is_due(entity))
            {
                (entity.priority, entity.is_chosen) = (0.0, false);
            }
        }
        written
    }
}

/// A client that sees a small part of the world reads logs from all over it. In a short loop, their cache misses overlap.
#[inline(never)]
fn warm_scattered_logs(peer: &Connection, source: &PacketSource) {
    let logs = peer.visibility.visible.iter().flatten().map(|entity| &source.logs[entity.index as usize]);
    std::hint::black_box(logs.fold(0, |sum, log| sum ^ log.warm_encodings()));
}

/// Whether a tick that has no state for the client has anything else to tell it.
fn needs_empty_packet(peer: &Connection, source: &PacketSource, now: LocalTime) -> bool {
    let mut visible = peer.visibility.visible.iter().flatten();
    !peer.schedule.is_served_by_states(peer.link.traffic.states_received, now)
        || !peer.models.is_idle()
        || visible.any(|entity| entity.wants_states() && source.logs[entity.index as usize].is_steady())
}

/// Each waiting entity gains priority from what this viewer is getting wrong, so none can starve.
fn choose_most_urgent(slots: &mut [u32], count: usize, peer: &mut Connection, source: &PacketSource) {
    peer.schedule.has_ranked = true;
    let (visible, viewpoints) = (&mut peer.visibility.visible, &peer.visibility.viewpoints);
    for &slot in slots.iter() {
        let Some(entity) = &mut visible[slot as usize] else { continue };
        let log = &source.logs[entity.index as usize];
        let error_m = peer.sender.last_sent(slot, log).map_or(MAX_ERROR_M, |sent| {
            let (metres, radians) = source.catalog.format(sent.kind).quantiser.miss(sent, log.newest());
            metres + LEVER_M * radians
        });
        let range_m = range_m(viewpoints, source.positions[entity.index as usize]);
        entity.priority += ((BASE_ERROR_M + error_m.min(MAX_ERROR_M)) / (NEAR_M + range_m)) as f32;
    }
    let priority = |slot: &u32| visible[*slot as usize].map_or(0.0, |entity| entity.priority);
    slots.select_nth_unstable_by(count, |a, b| priority(b).total_cmp(&priority(a)));
    for &slot in &slots[..count] {
        if let Some(entity) = &mut visible[slot as usize] {
            entity.is_chosen = true;
        }
    }
}
