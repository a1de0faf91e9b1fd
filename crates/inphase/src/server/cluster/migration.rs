//! Handover between servers. An entity's home moves to the server of the client that takes it, so a pilot's own
//! vehicle never depends on another server.
//!
//! It is a two-phase commit, so that however the broker fails, an entity never has two homes. The old home stops the
//! entity and proposes. Until the other says that it is ready, the old home may take the entity back. After that it
//! may not, and repeats its commit until that is acknowledged.

use std::collections::BTreeMap;
use std::time::Duration;

use super::import::{receive_description, skip_cues};
use super::protocol::{Commit, Description, Item, Outbox, Topic};
use super::timers::{SILENCE_LIMIT, has_passed};
use crate::cause::{Refusal, RefusalCause};
use crate::checks::{check_hidden_state, check_limit};
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};
use crate::limits::MAX_ENTITIES;
use crate::protocol::ToClient;
use crate::server::world::{Index, World, authority};
use crate::time::LocalTime;

/// A proposal that is not answered in this time is withdrawn. It is shorter than the life of a silent mirror.
const PROPOSAL_TIMEOUT: Duration = Duration::from_secs(3);
/// A server that is silent for this long has died, and its successor has another number.
const COMMIT_LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct Migrations {
    /// This server's clients' requests that wait for another's answer.
    requests: BTreeMap<(ClientId, EntityId), LocalTime>,
    outgoing: BTreeMap<(EntityId, u32), Outgoing>,
    /// The commits taken, so that a repeat cannot revive an entity that has since been despawned.
    taken: BTreeMap<(EntityId, u32), LocalTime>,
}

/// An entity that is leaving this server, by its id and next epoch.
struct Outgoing {
    server: u32,
    since: LocalTime,
    /// It outlives the entity's mirror, if the broker is away for long.
    commit: Box<Commit>,
    is_committed: bool,
}

impl Migrations {
    pub fn outgoing_count(&self) -> usize {
        self.outgoing.len()
    }

    /// Passes a client's request for a mirror to the entity's home, whose policy decides.
    pub fn forward_request(
        &mut self,
        client: ClientId,
        index: Index,
        world: &mut World,
        outbox: &mut Outbox,
    ) {
        let entity = world.entities.record(index).id;
        let waiting =
            self.requests.range((client, EntityId::from_bits(0))..=(client, EntityId::from_bits(u64::MAX)));
        if let Err(error) =
            check_limit(waiting.count() + 1, world.config.max_entities_per_client, "unanswered requests")
        {
            return world.changes.reply(client, ToClient::RequestRefused { entity, refusal: error.into() });
        }
        self.requests.insert((client, entity), world.clock.local(world.clock.latest));
        outbox.send(Topic::server(world.home_of(index)), &Item::Request { entity, client });
    }

    pub fn refuse_if_waiting(
        &mut self,
        entity: EntityId,
        client: ClientId,
        refusal: Refusal,
        world: &mut World,
    ) {
        if self.requests.remove(&(client, entity)).is_some() {
            world.changes.reply(client, ToClient::RequestRefused { entity, refusal });
        }
    }

    /// The world has made the entity a mirror of the server that is to have it.
    pub fn propose(&mut self, index: Index, world: &World, outbox: &mut Outbox) {
        let (record, server) = (world.entities.record(index), world.home_of(index));
        let commit = Box::new(Commit {
            description: Description::of(world, index),
            hidden: record.hidden_state.clone(),
        });
        let since = world.clock.local(world.clock.latest);
        self.outgoing
            .insert((record.id, record.epoch), Outgoing { server, since, commit, is_committed: false });
        outbox.send(Topic::server(server), &Item::Propose { entity: record.id, epoch: record.epoch });
    }

    pub fn receive_ready(&mut self, entity: EntityId, epoch: u32, outbox: &mut Outbox) {
        if let Some(outgoing) =
            self.outgoing.get_mut(&(entity, epoch)).filter(|outgoing| !outgoing.is_committed)
        {
            outgoing.is_committed = true;
            outbox.send(Topic::server(outgoing.server), &Item::Commit(outgoing.commit.clone()));
        }
    }

    pub fn receive_commit(
        &mut self,
        from: u32,
        commit: Commit,
        world: &mut World,
        outbox: &mut Outbox,
    ) -> Result<(), Error> {
        let Commit { mut description, hidden } = commit;
        check_hidden_state(&hidden)?;
        let update = &mut description.update;
        let (entity, epoch, to, cue_count) =
            (update.state.entity, update.epoch, update.authority, update.cue_count);
        // Between the two epochs, nobody has it.
        (update.epoch, update.authority) = (epoch.wrapping_sub(1), Authority::Server);
        if !self.taken.contains_key(&(entity, epoch)) {
            check_limit(self.taken.len() + 1, 8 * MAX_ENTITIES, "handovers from other servers in an hour")?;
            if let Some(index) = receive_description(from, description, world)? {
                self.taken.insert((entity, epoch), world.clock.local(world.clock.latest));
                world.entities.record_mut(index).hidden_state = hidden;
                skip_cues(index, cue_count, world);
                self.take_in(index, to, world);
            }
        }
        outbox.send(Topic::server(from), &Item::Committed { entity, epoch });
        Ok(())
    }

    pub fn receive_committed(&mut self, entity: EntityId, epoch: u32) {
        self.outgoing.remove(&(entity, epoch));
    }

    pub fn review(&mut self, world: &mut World, outbox: &mut Outbox, now: LocalTime) {
        self.taken.retain(|_, then| !has_passed(COMMIT_LIFETIME + SILENCE_LIMIT, *then, now));
        for ((client, entity), _) in
            self.requests.extract_if(.., |_, asked| has_passed(SILENCE_LIMIT, *asked, now))
        {
            let refusal = Refusal::new(RefusalCause::Unavailable, "the entity's home server did not answer");
            world.changes.reply(client, ToClient::RequestRefused { entity, refusal });
        }
        self.outgoing.retain(|&(entity, epoch), outgoing| {
            let topic = Topic::server(outgoing.server);
            if outgoing.is_committed {
                if world.servers.names.contains_key(&outgoing.server) {
                    outbox.send(topic, &Item::Commit(outgoing.commit.clone()));
                }
                return !has_passed(COMMIT_LIFETIME, outgoing.since, now);
            }
            if !has_passed(PROPOSAL_TIMEOUT, outgoing.since, now) {
                outbox.send(topic, &Item::Propose { entity, epoch });
                return true;
            }
            if let Ok(index) = world.entities.find(entity) {
                authority::leave_unmanned(world, index);
            }
            false
        });
    }

    /// Makes this server a mirror's home. It keeps the entity itself if the client cannot have it after all.
    fn take_in(&mut self, index: Index, to: Authority, world: &mut World) {
        let entity = world.entities.record(index).id;
        let Some(client) = to.client() else { return authority::leave_unmanned(world, index) };
        let was_asked_for = self.requests.contains_key(&(client, entity));
        if world.roster.contains(client) && authority::give(world, index, to, was_asked_for) {
            self.requests.remove(&(client, entity));
        } else {
            authority::leave_unmanned(world, index);
            self.refuse_if_waiting(
                entity,
                client,
                Refusal::new(RefusalCause::NotAllowed, "this client's server cannot give it that authority"),
                world,
            );
        }
    }
}
