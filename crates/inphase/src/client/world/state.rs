//! All that a client knows of the world.

use std::collections::BTreeSet;

use super::held_messages::HeldMessages;
use super::scenes::Scenes;
use super::world_check::WorldCheck;
use crate::catalog::Catalog;
use crate::client::confirmation::Confirmations;
use crate::client::event::ClientEvent;
use crate::client::output::Output;
use crate::client::ownership::{OwnedEntity, Ownership};
use crate::client::prediction::{ClientSimulation, Role};
use crate::client::replicas::Replicas;
use crate::entity::{Author, EarlyStates};
use crate::error::Error;
use crate::ids::{ClientId, EntityId};
use crate::link::StateLog;
use crate::schema::{Declaration, Schema, adopt, conflict, validate};
use crate::time::{ClockSync, LocalTime, SharedTime, TokenBucket};

/// Entities whose first states may overtake their introductions at one time, as when joining.
const MAX_EARLY_STATES: usize = 4096;
/// Copies of hidden state take at most a quarter of the default budget. They wait their turn past that.
const BACKUP_BYTES_PER_S: f64 = 64_000.0;

pub(in crate::client) struct World {
    /// The server's, once this client has joined.
    pub catalog: Catalog,
    /// As the game gave it.
    pub own_schema: Schema,
    /// This client's, while it is joined.
    pub id: Option<ClientId>,
    pub clock: ClockSync,
    /// The time of the last update, or of joining.
    pub frame_time: LocalTime,
    pub replicas: Replicas,
    /// An entity has appeared, or the game has changed a view, since playout last looked.
    pub views_have_changed: bool,
    pub confirmations: Confirmations,
    pub ownership: Ownership,
    pub simulation: ClientSimulation,
    pub scenes: Scenes,
    pub world_check: WorldCheck,
    /// By the server's slot, each entity whose kind has properties, and that kind.
    pub(super) property_slots: Vec<Option<(EntityId, u8)>>,
    /// The entities with changes that their views have yet to reach.
    pub(super) delayed_properties: BTreeSet<EntityId>,
    pub(super) held_messages: HeldMessages,
    pub(super) next_serial: u32,
    pub(super) early: EarlyStates,
    pub(super) backup_rate: TokenBucket,
    /// Whether any kind can be shown in the simulated view.
    pub(super) can_simulate: bool,
    /// Kept for its memory.
    pub(super) signals: Vec<f64>,
}

impl World {
    pub fn new(catalog: Catalog, clock: ClockSync) -> Self {
        Self {
            simulation: ClientSimulation::new(catalog.schema.tick_rate_hz()),
            can_simulate: catalog.schema.kinds().iter().any(|kind| kind.simulated_by_viewers),
            own_schema: catalog.schema.clone(),
            catalog,
            scenes: Scenes::default(),
            world_check: WorldCheck::default(),
            property_slots: Vec::new(),
            delayed_properties: BTreeSet::new(),
            held_messages: HeldMessages::default(),
            id: None,
            clock,
            frame_time: LocalTime::ZERO,
            replicas: Replicas::default(),
            views_have_changed: false,
            confirmations: Confirmations::default(),
            ownership: Ownership::default(),
            next_serial: 0,
            early: EarlyStates::new(MAX_EARLY_STATES),
            backup_rate: TokenBucket::new(BACKUP_BYTES_PER_S, BACKUP_BYTES_PER_S),
            signals: Vec::new(),
        }
    }

    /// Takes the server's schema, as this client joins.
    pub fn adopt_schema(&mut self, server: Declaration) -> Result<(), Error> {
        let server = server.into_schema();
        validate(&server)?;
        if let Some(difference) = conflict(&server, &self.own_schema) {
            return Err(Error::InvalidSchema(difference));
        }
        if server.tick_rate_hz() != self.own_schema.tick_rate_hz() {
            // Only a client with no models is let in so, so nothing is being stepped.
            let before =
                std::mem::replace(&mut self.simulation, ClientSimulation::new(server.tick_rate_hz()));
            self.simulation.worlds = before.worlds;
        }
        self.catalog = Catalog::new(adopt(&self.own_schema, server))?;
        self.can_simulate = self.catalog.schema.kinds().iter().any(|kind| kind.simulated_by_viewers);
        Ok(())
    }

    /// Before the first clock sample there is nothing to stamp, so any answer will do.
    pub fn stamp(&self, local: LocalTime) -> SharedTime {
        self.clock.shared_time(local).unwrap_or_default()
    }

    pub fn now(&self) -> SharedTime {
        self.stamp(self.frame_time)
    }

    pub fn joined_id(&self) -> Result<ClientId, Error> {
        self.id.ok_or(Error::NotJoined)
    }

    pub fn controls(&self, id: EntityId) -> bool {
        self.ownership.contains(id) || self.simulation.role(id) == Some(Role::Controller)
    }

    /// The error says why this client does not own it.
    pub fn owned(&mut self, id: EntityId) -> Result<&mut OwnedEntity, Error> {
        self.joined_id()?;
        self.ownership
            .entities
            .get_mut(&id)
            .ok_or_else(|| self.replicas.find(id).err().unwrap_or(Error::NotAuthority(id)))
    }

    pub(super) fn begin_owning(
        &mut self,
        author: Author,
        log: StateLog,
        hidden_state: Vec<u8>,
    ) -> &mut OwnedEntity {
        if let Some(replica) = self.replicas.get_mut(&log.newest().entity) {
            replica.track.set_authored(true);
        }
        self.ownership.begin(author, log, hidden_state)
    }

    pub(super) fn stop_owning(&mut self, id: EntityId) -> Option<OwnedEntity> {
        let owned = self.ownership.end(id)?;
        if let Some(replica) = self.replicas.get_mut(&id) {
            replica.track.set_authored(false);
        }
        Some(owned)
    }

    /// Stops showing an entity, which stays known.
    pub fn hide(&mut self, entity: EntityId, out: &mut Output) {
        if let Some(replica) = self.replicas.get_mut(&entity)
            && replica.shown.take().is_some()
            && !replica.is_foreign
        {
            out.emit(ClientEvent::Gone { entity, despawned: !replica.left_sight });
        }
    }

    /// Removes entities at once. `ids` is in order.
    pub fn forget(&mut self, ids: &[EntityId], out: &mut Output) {
        for &id in ids {
            out.observed.note_leaving(id, self, &mut out.observer);
            self.simulation.stop(id, out);
            self.stop_owning(id);
            self.hide(id, out);
        }
        // In one pass, since a whole level may end in one frame.
        self.replicas.retain(|id| ids.binary_search(&id).is_err());
    }

    /// The session is over.
    pub fn clear(&mut self, out: &mut Output) {
        self.id = None;
        self.replicas.clear();
        self.held_messages.release(self.frame_time, &self.replicas, &self.catalog.schema, out);
        self.ownership.dirty_properties.clear();
        self.ownership.entities.clear();
        self.simulation.models.entities.clear();
    }
}
