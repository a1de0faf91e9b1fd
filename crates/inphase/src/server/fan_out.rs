//! Chooses the states that go to one client, and packs them into datagrams.
//!
//! A batch holds everything that the client lacks. Only when that would not fit its budget is anything ranked.

use super::Server;
use super::peer::{Peer, Sighting};
use super::world::{Index, World};
use crate::ids::ClientId;
use crate::motion::Vec3;
use crate::session::Catalog;
use crate::tap::Observation;
use crate::time::LocalTime;
use crate::time::TokenBucket;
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
    relay_packets: TokenBucket,
    /// A running mean, to tell beforehand whether a batch will fit the budget.
    bytes_per_state: f64,
    /// Some of its entities may have a priority, which being sent must clear.
    has_ranked: bool,
}

/// The batch being sent. One client's is finished before the next is begun.
#[derive(Debug, Default)]
pub(super) struct Batch {
    pub client: Option<ClientId>,
    /// The first slot that has not had its turn.
    next_slot: u32,
    /// The slots with news, while they are ranked.
    slots: Vec<u32>,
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
            relay_packets: TokenBucket::new(relay_packets_per_s, burst),
            bytes_per_state: 16.0,
            has_ranked: false,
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

    /// This waits for the client's next batch, which then finds its slots in the cache.
    fn settle_packets(&mut self, client: ClientId, now: LocalTime) {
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
        let affordable = (peer.budget.available_bytes(now) / peer.schedule.bytes_per_state) as usize;
        let mut with_news = (0..).zip(&peer.sightings).filter_map(|(slot, sighting)| {
            let sighting = sighting.filter(Sighting::wants_states)?;
            peer.link.outbox.has_news(slot, &self.world.logs[sighting.index as usize]).then_some(slot)
        });
        batch.slots.clear();
        if peer.link.outbox.open_slots() <= affordable {
            // All must fit, so it is enough to know whether there is any.
            batch.slots.extend(with_news.next());
        } else {
            batch.slots.extend(with_news);
        }
        (batch.complete, batch.next_slot) = (batch.slots.len() <= affordable, 0);
        if !batch.complete && occasion == Occasion::Tick {
            let (world, catalog, interest) = (&self.world, &self.catalog, &self.interest);
            choose_most_urgent(&mut batch.slots, affordable, peer, world, catalog, &interest.positions);
        }
        let has_states = batch.complete && !batch.slots.is_empty();
        batch.client = (occasion == Occasion::Tick || models_have_news || has_states).then_some(client);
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

        let bits_before = batch.packet.bit_len();
        let (outbox, logs, grids) =
            (&mut peer.link.outbox, &mut self.world.logs[..], &self.catalog.grids[..]);
        let writes_runs = batch.complete && !peer.schedule.has_ranked;
        while let Some(sighting) = peer.sightings.get_mut(batch.next_slot as usize) {
            let slot = batch.next_slot;
            batch.next_slot += 1;
            let is_due = |each: &&mut Sighting| each.wants_states() && (batch.complete || each.is_chosen);
            let Some(sighting) = sighting.as_mut().filter(is_due) else { continue };
            let log = &mut logs[sighting.index as usize];
            if !outbox.has_news(slot, log) {
                continue;
            }
            let Some(bits) = outbox.write(&mut batch.packet, slot, log, sighting.viewing.detail, grids)
            else {
                (batch.client, batch.next_slot) = (Some(client), slot);
                break;
            };
            (sighting.priority, sighting.is_chosen) = (0.0, false);
            if let Some(tapped) = &mut self.tapped {
                tapped.tap.observe(self.clock, Observation::StateBits { entity: log.newest().entity, bits });
            } else if writes_runs {
                let wanted = peer.sightings[batch.next_slot as usize..].iter().map_while(|sighting| {
                    sighting
                        .as_ref()
                        .filter(|each| each.wants_states())
                        .map(|each| (each.index, each.viewing.detail))
                });
                batch.next_slot += outbox.write_run(&mut batch.packet, logs, wanted);
            }
        }
        let states = outbox.records_in_packet();
        if states > 0 {
            let bytes_per_state = (batch.packet.bit_len() - bits_before) as f64 / 8.0 / states as f64;
            peer.schedule.bytes_per_state += (bytes_per_state.max(1.0) - peer.schedule.bytes_per_state) / 4.0;
        }
        if batch.complete && batch.client.is_none() {
            batch.packet.set_bit(complete_flag);
            peer.schedule.has_ranked = false;
        }
        peer.link.seal(number, &batch.packet, &mut batch.datagram, now);
        let bytes = batch.datagram.len();
        peer.budget.note_sent(bytes);
        self.tap(Observation::DatagramSent { client, number, bytes });
        true
    }
}

/// Each waiting entity gains priority from what this viewer is getting wrong, so none can starve.
fn choose_most_urgent(
    slots: &mut [u32],
    count: usize,
    peer: &mut Peer,
    world: &World,
    catalog: &Catalog,
    positions: &[Vec3],
) {
    peer.schedule.has_ranked = true;
    for &slot in slots.iter() {
        let Some(sighting) = &mut peer.sightings[slot as usize] else { continue };
        let log = &world.logs[sighting.index as usize];
        let grid = catalog.format(log.newest().kind).grid;
        let error_m = peer.link.outbox.last_sent(slot, log).map_or(MAX_ERROR_M, |sent| {
            let (metres, radians) = grid.miss(sent, log.newest());
            metres + LEVER_M * radians
        });
        let position = positions[sighting.index as usize];
        let range_m =
            peer.foci.iter().map(|focus| focus.distance(position)).reduce(f64::min).unwrap_or_default();
        sighting.priority += ((BASE_ERROR_M + error_m.min(MAX_ERROR_M)) / (NEAR_M + range_m)) as f32;
    }
    let priority = |slot: &u32| peer.sightings[*slot as usize].map_or(0.0, |sighting| sighting.priority);
    slots.select_nth_unstable_by(count, |a, b| priority(b).total_cmp(&priority(a)));
    for &slot in &slots[..count] {
        peer.sighting(slot).into_iter().for_each(|sighting| sighting.is_chosen = true);
    }
}
