//! What the server keeps for each connection.

use std::time::Duration;

use serde::Serialize;

use super::ServerConfig;
use super::budget::Budget;
use super::fan_out::Schedule;
use super::world::Index;
use crate::ids::{ClientId, EntityId};
use crate::motion::Vec3;
use crate::session::{EarlyStates, Link, Traffic};
use crate::time::LocalTime;
use crate::time::TokenBucket;
use crate::wire::{Inbox, Upstream, Viewing};

/// A stalled link delivers its backlog at once, so a client may use this many seconds of its rates together.
const BURST_S: f64 = 5.0;

#[derive(Debug)]
pub(super) struct Peer {
    pub joined: bool,
    pub accepted: LocalTime,
    pub link: Link,
    /// Taken out while a datagram is read.
    pub decoder: Option<(Inbox, Upstream)>,
    pub early: EarlyStates,
    pub datagram_rate: TokenBucket,
    pub message_rate: TokenBucket,
    pub message_byte_rate: TokenBucket,
    /// Serial numbers only rise, so a client cannot reuse the id of a despawned entity.
    last_serial: Option<u32>,
    /// The entities that it owns or predicts.
    pub controlled: Vec<Index>,
    /// What it sees, by slot in its outbox.
    pub sightings: Vec<Option<Sighting>>,
    pub viewpoint: Viewpoint,
    /// Where it looks from, as of its last review.
    pub foci: Vec<Vec3>,
    pub next_review: LocalTime,
    pub budget: Budget,
    pub schedule: Schedule,
}

/// One entity that one client sees.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sighting {
    pub index: u32,
    pub viewing: Viewing,
    /// The client controls the entity, so it needs no states unless it asks for an echo.
    pub controlled: bool,
    /// Grows while the entity's news waits for room in the budget.
    pub priority: f32,
    /// It has a place in a batch that cannot hold everything.
    pub is_chosen: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Viewpoint {
    pub set_by_server: Option<Vec3>,
    pub set_by_client: Option<Vec3>,
}

/// The state of one client's connection, as the server sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ConnectionStats {
    /// A smoothed round trip.
    pub round_trip: Duration,
    /// What the client may be sent now. It is below the configured maximum after delay has risen.
    pub budget_bytes_per_s: f64,
    /// How many entities it sees.
    pub entities_seen: usize,
    /// Totals of packets and bytes.
    pub traffic: Traffic,
}

impl Sighting {
    pub fn wants_states(&self) -> bool {
        !self.controlled || self.viewing.echo
    }
}

impl Peer {
    pub fn new(config: &ServerConfig, now: LocalTime) -> Self {
        let rate = |per_second: f64| TokenBucket::new(per_second, per_second * BURST_S);
        // Spawns that will be refused hold slots too, until the client hears of it.
        let max_slots = 2 * config.max_entities_per_client + 16;
        Self {
            joined: false,
            accepted: now,
            link: Link::default(),
            decoder: Some((Inbox::new(max_slots as u32), Upstream::default())),
            early: EarlyStates::new(max_slots),
            datagram_rate: rate(config.max_client_datagrams_per_s),
            message_rate: rate(config.max_client_messages_per_s),
            message_byte_rate: rate(config.max_client_message_bytes_per_s),
            last_serial: None,
            controlled: Vec::new(),
            sightings: Vec::new(),
            viewpoint: Viewpoint::default(),
            foci: Vec::new(),
            next_review: now,
            budget: Budget::new(config.max_bytes_per_s, config.send_rate_hz),
            schedule: Schedule::new(config.relay_packets_per_s),
        }
    }

    /// Whether `entity` is an id that this peer, which is `client`, may spawn next.
    pub fn claim_entity_id(&mut self, client: ClientId, entity: EntityId) -> bool {
        self.last_serial.replace(entity.serial) < Some(entity.serial) && entity.spawner == client.0
    }

    pub fn sighting(&mut self, slot: u32) -> Option<&mut Sighting> {
        self.sightings.get_mut(slot as usize)?.as_mut()
    }

    pub fn stats(&self) -> ConnectionStats {
        ConnectionStats {
            round_trip: self.budget.round_trip(),
            budget_bytes_per_s: self.budget.bytes_per_s(),
            entities_seen: self.sightings.iter().flatten().count(),
            traffic: self.link.traffic,
        }
    }
}
