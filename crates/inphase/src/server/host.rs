//! Joins a server's parts, and has the order of a tick.
//!
//! The world can be changed only through here, and every change is passed on before the call returns. So nothing
//! has to be flushed, and no part sees another out of date.

use std::any::Any;

use super::cluster::Cluster;
use super::connection::Connections;
use super::event::ServerEvent;
use super::observation::WorldObserver;
use super::world::{self, Change, World, commands};
use crate::checks::check_limit;
use crate::entity::next_multiple;
use crate::error::Error;
use crate::event_queue::EventQueue;
use crate::ids::ClientId;
use crate::link::Outgoing;
use crate::model::{ModelEvent, ModelWorlds};
use crate::observe::Observer;
use crate::protocol::decode_hello;
use crate::time::LocalTime;

pub(super) struct Host {
    world: World,
    pub connections: Connections,
    pub cluster: Option<Box<Cluster>>,
    pub events: EventQueue<ServerEvent>,
    pub unix_epoch: Option<LocalTime>,
    observer: WorldObserver,
    /// A lone server's last client id.
    last_client: ClientId,
}

impl Host {
    pub const IN_CLUSTER: &str = "a ClusterLink is made only for a server in a cluster";

    pub fn new(world: World) -> Self {
        let (connections, cluster, events, unix_epoch, observer) = Default::default();
        Self { world, connections, cluster, events, unix_epoch, observer, last_client: ClientId(0) }
    }

    #[inline]
    pub fn world(&self) -> &World {
        &self.world
    }

    #[inline]
    pub fn change<T>(&mut self, change: impl FnOnce(&mut World) -> T) -> T {
        let outcome = change(&mut self.world);
        if !self.world.changes.is_empty() {
            self.dispatch();
        }
        outcome
    }

    pub fn change_in_cluster<T>(
        &mut self,
        change: impl FnOnce(&mut Cluster, &mut World, &Connections) -> T,
    ) -> T {
        let outcome =
            change(self.cluster.as_mut().expect(Self::IN_CLUSTER), &mut self.world, &self.connections);
        self.dispatch();
        outcome
    }

    /// The game's worlds, which are no part of what changes describe.
    pub fn model_worlds(&mut self) -> &mut ModelWorlds {
        &mut self.world.simulation.worlds
    }

    pub fn set_observer(&mut self, observer: Box<dyn Observer>) {
        self.observer = WorldObserver::new(observer, &self.world);
    }

    pub fn accept(&mut self, now: LocalTime) -> Result<ClientId, Error> {
        check_limit(self.connections.len() + 1, self.world.config.max_clients, "clients")?;
        let client = match &mut self.cluster {
            Some(cluster) => cluster.ids.take(),
            None => (self.last_client.0..u32::MAX).skip(1).map(ClientId).find(|id| !id.stands_for_a_server()),
        };
        self.last_client = client.ok_or(Error::Limit { what: "ids left for connections", limit: 0 })?;
        self.world.clock.advance(now);
        self.connections.accept(self.last_client, now);
        Ok(self.last_client)
    }

    pub fn close(&mut self, client: ClientId, reason: &str, is_open: bool) {
        self.connections.close(client, reason, is_open, &self.world);
        self.apply_commands_unless_checked();
    }

    pub fn receive_datagram(&mut self, client: ClientId, datagram: &[u8], arrived: LocalTime) {
        self.world.clock.advance(arrived);
        self.connections.receive_datagram(client, datagram, arrived, &self.world, &mut self.observer.slot);
        self.apply_commands_unless_checked();
    }

    pub fn receive_message(&mut self, client: ClientId, message: &[u8], arrived: LocalTime) {
        self.world.clock.advance(arrived);
        if self.events.is_full() {
            self.close(client, "the server's game is not reading its events", true);
        } else if !self.connections.is_stranger(client) {
            self.connections.receive_message(client, message, arrived, &self.world);
            self.apply_commands_unless_checked();
        } else if let Err(reason) = self.greet(client, message) {
            self.close(client, &reason, true);
        }
    }

    pub fn update(&mut self, now: LocalTime, lent: &[&dyn Any]) {
        let (clock, rate_hz) = (&mut self.world.clock, self.world.config.send_rate_hz);
        clock.advance(now);
        let previous = std::mem::replace(&mut clock.tick, clock.latest);
        let is_send_due = next_multiple(previous, rate_hz) != next_multiple(clock.tick, rate_hz);

        self.apply_commands();
        self.change(|world| world::update(world, lent));
        self.connections.update(&self.world, is_send_due, self.events.has_room());
        self.apply_commands();
        self.observer.end_update(&self.world);
        if !self.connections.has_unannounced() {
            self.world.entities.clear_tombstones();
        }
    }

    pub fn prepare_transmit(&mut self, now: LocalTime) -> Option<ClientId> {
        self.world.clock.advance(now);
        self.connections.prepare_transmit(&mut self.world, &mut self.observer.slot, now)
    }

    pub fn take_outgoing(&mut self, client: ClientId, now: LocalTime) -> Option<Outgoing> {
        self.connections.take_outgoing(client, &self.world, now)
    }

    fn greet(&mut self, client: ClientId, hello: &[u8]) -> Result<(), String> {
        let cluster_schema = self.cluster.as_ref().and_then(|cluster| cluster.members.schema_in_use());
        let outcome = commands::join(&mut self.world, client, &decode_hello(hello)?, cluster_schema);
        self.dispatch();
        outcome?;
        // In a cluster, shared time follows another server's clock and drifts from this one's date.
        let unix_epoch =
            self.unix_epoch.filter(|_| self.cluster.is_none()).map(|epoch| self.world.clock.shared(epoch));
        self.connections.welcome(client, hello.len(), unix_epoch, &self.world);
        Ok(())
    }

    /// The game's owner check may run only inside an update, so with one set, all that clients send waits for that.
    fn apply_commands_unless_checked(&mut self) {
        if self.world.owner_check.is_none() {
            self.apply_commands();
        }
    }

    fn apply_commands(&mut self) {
        while let Some((client, command, arrived)) = self.connections.next_command(&self.world) {
            self.change(|world| commands::apply(world, client, command, arrived));
        }
    }

    fn dispatch(&mut self) {
        while let Some(change) = self.world.changes.pop() {
            self.connections.apply_change(&change, &self.world);
            if let Some(cluster) = &mut self.cluster {
                cluster.apply_change(&change, &mut self.world);
            }
            self.observer.apply_change(&change, &self.world);
            if let Some(event) = event_of(change, &self.world) {
                let weight = event.weight();
                self.events.push(event, weight);
            }
        }
    }
}

fn event_of(change: Change, world: &World) -> Option<ServerEvent> {
    let id = |index| world.entities.record(index).id;
    Some(match change {
        Change::Spawned { index, by: Some(client) } => ServerEvent::Spawned { entity: id(index), client },
        Change::Despawned { index, .. } => ServerEvent::Despawned { entity: id(index) },
        Change::AuthorityChanged { index, from, to } => {
            ServerEvent::AuthorityChanged { entity: id(index), from, to }
        }
        Change::Cue { cue, policy, .. } if policy.server => ServerEvent::Model(ModelEvent::Cue(cue.into())),
        Change::Event(event) => event,
        _ => return None,
    })
}
