//! Chooses the states that go to one client, and packs them into datagrams.
//!
//! A batch holds everything that the client lacks. Only when that would not fit its budget is anything ranked.

use super::Server;
use super::peer::Peer;
use super::world::{Index, World};
use crate::ids::ClientId;
use crate::motion::Vec3;
use crate::session::{Allowance, Catalog};
use crate::tap::Observation;
use crate::time::LocalTime;
use crate::wire::{BitWriter, Detail, Downstream, Fate};

/// Lets a formation's states, which arrive together, all go at once. Half is kept for entities shown in Present.
const RELAY_BURST_PACKETS: f64 = 8.0;
/// Added to every entity's error, so that one that is predicted perfectly still gets its turn.
const BASE_ERROR_M: f64 = 0.05;
/// Past this an entity is simply wrong, and more error should not let it crowd out all the others.
const MAX_ERROR_M: f64 = 10.0;
/// Entities nearer than about this matter alike.
const NEAR_M: f64 = 20.0;
/// An error of attitude counts as the error that it makes this far from the centre.
const LEVER_M: f64 = 5.0;

/// Why a client is to be sent a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Occasion {
    /// Only if it lacks something.
    News,
    /// In any case: the packet also acknowledges, keeps the clock and confirms what is steady.
    Tick,
}

#[derive(Debug)]
pub(super) struct Schedule {
    /// Set while the client waits in the queue of those to be sent a batch.
    pub occasion: Option<Occasion>,
    relay_packets: Allowance,
    /// A running mean, to tell beforehand whether a batch will fit the budget.
    bytes_per_state: f64,
}

/// The batch being sent. One client's is finished before the next is begun.
#[derive(Debug, Default)]
pub(super) struct Batch {
    pub client: Option<ClientId>,
    /// In rising order.
    slots: Vec<u32>,
    sent: usize,
    /// Nothing was held back for lack of budget.
    complete: bool,
    packet: BitWriter,
    body: Downstream,
    pub datagram: Vec<u8>,
}

impl Schedule {
    pub fn new(relay_packets_per_s: f64) -> Self {
        let burst = RELAY_BURST_PACKETS.min(relay_packets_per_s);
        Self {
            occasion: None,
            relay_packets: Allowance::new(relay_packets_per_s, burst),
            bytes_per_state: 16.0,
        }
    }
}

impl Server {
    /// Sends an owner's new state on to each viewer whose allowance lasts. The others get it with their next packet.
    pub(super) fn relay(&mut self, index: Index, now: LocalTime) {
        for &(client, slot) in &self.world.record(index).watchers {
            let Some(peer) = self.peers.get_mut(&client).filter(|peer| peer.schedule.occasion.is_none())
            else {
                continue;
            };
            let Some(sighting) = peer.sighting(slot).filter(|sighting| sighting.wants_states()).copied()
            else {
                continue;
            };
            let packets = &mut peer.schedule.relay_packets;
            let reserve = if sighting.viewing.detail == Detail::Fine { 0.0 } else { packets.burst / 2.0 };
            if packets.balance(now) >= reserve + 1.0 {
                packets.spend(1.0);
                self.post.schedule(client, peer, Occasion::News);
            }
        }
    }

    pub(super) fn settle_packets(&mut self, client: ClientId, now: LocalTime) {
        while let Some(peer) = self.peers.get_mut(&client)
            && let Some(settled) = peer.link.poll_settled(now)
        {
            if settled.fate == Fate::Delivered {
                peer.budget.note_delivered(settled.bytes);
            }
            self.settle_model_section(client, settled.number, settled.fate);
            let (number, lost) = (settled.number, settled.fate == Fate::Lost);
            self.tap(Observation::DatagramSettled { client, number, lost });
        }
    }

    /// Begins the client's batch, if it has an occasion for one.
    pub(super) fn begin_batch(&mut self, client: ClientId, now: LocalTime) {
        self.settle_packets(client, now);
        let models_have_news = self.models_want_to_send(client);
        let Some(peer) = self.peers.get_mut(&client) else { return };
        let Some(occasion) = peer.schedule.occasion.take() else { return };
        let batch = &mut self.post.batch;
        batch.slots.clear();
        for (slot, sighting) in (0..).zip(&peer.sightings) {
            if let Some(sighting) = sighting
                && sighting.wants_states()
                && peer.link.outbox.has_news(slot, &self.world.logs[sighting.index as usize])
            {
                batch.slots.push(slot);
            }
        }
        let affordable = (peer.budget.available_bytes(now) / peer.schedule.bytes_per_state) as usize;
        batch.complete = batch.slots.len() <= affordable;
        if !batch.complete && occasion == Occasion::Tick {
            keep_most_urgent(
                &mut batch.slots,
                affordable,
                peer,
                &self.world,
                &self.catalog,
                &self.interest.positions,
            );
        } else if !batch.complete {
            batch.slots.clear();
        }
        batch.sent = 0;
        batch.client =
            (occasion == Occasion::Tick || models_have_news || !batch.slots.is_empty()).then_some(client);
    }

    /// Writes the batch's next datagram, and ends the batch with its last. Returns false if the client has gone.
    pub(super) fn write_datagram(&mut self, client: ClientId, now: LocalTime) -> bool {
        let mut body = std::mem::take(&mut self.post.batch.body);
        body.model_section.clear();
        if let Some(number) = self.peers.get(&client).map(|peer| peer.link.acks.next_number()) {
            self.write_model_section(client, number, &mut body.model_section);
        }
        let batch = &mut self.post.batch;
        (batch.body, batch.client) = (body, None);
        let Some(peer) = self.peers.get_mut(&client) else { return false };
        let number = peer.link.acks.write_header(&mut batch.packet, now);
        batch.body.sent = self.timebase.shared(now);
        let complete_flag = batch.body.write(&mut batch.packet);

        let (first, bits_before) = (batch.sent, batch.packet.bit_len());
        for &slot in &batch.slots[first..] {
            if let Some(sighting) = &mut peer.sightings[slot as usize] {
                let log = &mut self.world.logs[sighting.index as usize];
                let start = batch.packet.bit_len();
                if !peer.link.outbox.write(
                    &mut batch.packet,
                    slot,
                    log,
                    sighting.viewing.detail,
                    &self.catalog.grids,
                ) {
                    batch.client = Some(client);
                    break;
                }
                sighting.priority = 0.0;
                if let Some(tapped) = &mut self.tapped {
                    let (entity, bits) = (log.newest().entity, batch.packet.bit_len() - start);
                    tapped.tap.observe(self.clock, Observation::StateBits { entity, bits });
                }
            }
            batch.sent += 1;
        }
        if batch.sent > first {
            let bytes_per_state =
                (batch.packet.bit_len() - bits_before) as f64 / 8.0 / (batch.sent - first) as f64;
            peer.schedule.bytes_per_state += (bytes_per_state.max(1.0) - peer.schedule.bytes_per_state) / 4.0;
        }
        if batch.complete && batch.client.is_none() {
            batch.packet.set_bit(complete_flag);
        }
        peer.link.seal(number, &batch.packet, &mut batch.datagram, now);
        let bytes = batch.datagram.len();
        peer.budget.note_sent(bytes);
        self.tap(Observation::DatagramSent { client, number, bytes });
        true
    }
}

/// Each waiting entity gains priority from what this viewer is getting wrong, so none can starve.
fn keep_most_urgent(
    slots: &mut Vec<u32>,
    count: usize,
    peer: &mut Peer,
    world: &World,
    catalog: &Catalog,
    positions: &[Vec3],
) {
    for &slot in slots.iter() {
        let Some(sighting) = &mut peer.sightings[slot as usize] else { continue };
        let log = &world.logs[sighting.index as usize];
        let grid = catalog.format(log.newest().kind).grid;
        let error_m = peer.link.outbox.last_sent(slot, log).map_or(MAX_ERROR_M, |sent| {
            let (seen, truth) = (grid.snapshot(sent), grid.snapshot(log.newest()));
            let seen = seen.body.after(truth.time.secs_since(seen.time));
            seen.position.distance(truth.body.position)
                + LEVER_M * seen.rotation.angle_between(truth.body.rotation)
        });
        let position = positions[sighting.index as usize];
        let range_m =
            peer.foci.iter().map(|focus| focus.distance(position)).reduce(f64::min).unwrap_or_default();
        sighting.priority += ((BASE_ERROR_M + error_m.min(MAX_ERROR_M)) / (NEAR_M + range_m)) as f32;
    }
    let priority = |slot: &u32| peer.sightings[*slot as usize].map_or(0.0, |sighting| sighting.priority);
    slots.select_nth_unstable_by(count, |a, b| priority(b).total_cmp(&priority(a)));
    slots.truncate(count);
    slots.sort_unstable();
}
