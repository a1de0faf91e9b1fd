//! Moves an entity from one authority to the next.
//!
//! An owner is asked to stop, and the next tenure starts from the state that it stopped at, so two never overlap.
//! Every tenure has a new epoch, which voids the states still in flight from the last.

use std::time::Duration;

use super::coast::Coast;
use super::world::{Index, Record, Source};
use super::{AuthorityPolicy, Server, ServerEvent};
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};
use crate::motion::Snapshot;
use crate::schema::WhenOwnerLeaves;
use crate::session::{Author, Handover, check_hidden_state};
use crate::time::SharedTime;
use crate::wire::{Grant, GrantCause, ToClient};

/// An owner that does not answer in this time loses the entity anyway. It allows for a few retransmissions.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(3);

/// A handover that waits for the owner to stop.
#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    to: Authority,
    asked: SharedTime,
}

impl Server {
    /// Gives an entity to a new authority; [`Authority::Server`] takes it.
    ///
    /// An owner is first asked to stop, which takes a round trip, or 3 s if it does not answer.
    /// [`ServerEvent::AuthorityChanged`] marks the end. A later call replaces one that is still waiting.
    pub fn set_authority(&mut self, id: EntityId, to: Authority) -> Result<(), Error> {
        let index = self.find_at_home(id)?;
        if let Some(client) = to.client().filter(|&client| self.federation.server_of(client).is_none()) {
            self.joined_peer(client)?;
            if self.world.record(index).authority.client() != Some(client) {
                self.check_room_for(client, id)?;
            }
        }
        self.check_model_authority(index, to)?;
        let record = self.world.entry(index).0;
        match (&mut record.source, record.authority) {
            (Source::Owner { transfer: Some(transfer), .. }, _) => transfer.to = to,
            (_, from) if from == to => {}
            (Source::Owner { transfer, .. }, Authority::Owner(owner)) => {
                *transfer = Some(Transfer { to, asked: self.clock });
                self.post.send(owner, &ToClient::Revoke { entity: id });
            }
            _ => self.pass(index, to, false),
        }
        Ok(())
    }

    /// Where the server's game should go on from with an entity that it has just taken.
    pub fn handover(&self, id: EntityId) -> Result<Handover, Error> {
        let index = self.world.find(id)?;
        let (snapshot, base) = self.world.snapshot_at(index, self.frame_time, &self.catalog);
        Ok(Handover::new(snapshot, base, self.world.record(index).hidden_state.clone(), self.frame_time))
    }

    /// Sets what the next authority of an entity needs and viewers do not, such as trim and engine state.
    pub fn set_hidden_state(&mut self, id: EntityId, bytes: &[u8]) -> Result<(), Error> {
        check_hidden_state(bytes)?;
        if self.models.referee.stage.get(id).is_some() {
            return Err(Error::Stepped(id));
        }
        let record = self.world.entry(self.world.find(id)?).0;
        if !matches!(record.source, Source::Server { .. }) {
            return Err(Error::NotAuthority(id));
        }
        bytes.clone_into(&mut record.hidden_state);
        Ok(())
    }

    /// The owner has stopped.
    pub(super) fn receive_release(&mut self, index: Index, successor: Option<ClientId>) {
        if self.finish_transfer(index) {
            return;
        }
        let record = self.world.record(index);
        let (entity, kind) = (record.id, self.catalog.format(record.kind).kind);
        let comes_to_rest = self.comes_to_rest_unmanned(index);
        let successor = successor.filter(|&client| self.is_in_world(client));
        match (successor, self.config.authority_policy) {
            (Some(client), AuthorityPolicy::FirstCome)
                if kind.claimable && self.check_room_for(client, entity).is_ok() =>
            {
                self.pass(index, kind.claim_by(client), false);
            }
            (Some(client), AuthorityPolicy::Game) => {
                self.pass(index, Authority::Server, comes_to_rest);
                self.events.push(ServerEvent::AuthorityRequested { entity, client });
            }
            _ => self.pass(index, Authority::Server, comes_to_rest),
        }
    }

    /// The client in control has left.
    pub(super) fn abandon(&mut self, index: Index) {
        if self.finish_transfer(index) {
            return;
        }
        let record = self.world.record(index);
        match self.catalog.format(record.kind).kind.when_owner_leaves {
            WhenOwnerLeaves::Despawn => self.remove(index, self.clock),
            WhenOwnerLeaves::CoastToRest => self.pass(index, Authority::Server, true),
            WhenOwnerLeaves::ServerCarriesOn => self.pass(index, Authority::Server, false),
            WhenOwnerLeaves::PassToAnotherClient => {
                let heirs = self.clients().filter(|&client| self.check_room_for(client, record.id).is_ok());
                let heir = heirs.min_by_key(|client| self.peers[client].controlled.len());
                let role = if matches!(record.authority, Authority::Predicted(_)) {
                    Authority::Predicted
                } else {
                    Authority::Owner
                };
                self.pass(index, heir.map_or(Authority::Server, role), true);
            }
        }
    }

    pub(super) fn finish_overdue_transfers(&mut self) {
        for index in 0..self.world.records.len() {
            if let Some(Record { source: Source::Owner { transfer: Some(transfer), .. }, .. }) =
                &self.world.records[index]
                && self.frame_time.secs_since(transfer.asked).abs() > RELEASE_TIMEOUT.as_secs_f64()
            {
                self.finish_transfer(index);
            }
        }
    }

    /// Sets the state of an entity that a client owns, and starts the owner on a new tenure from there.
    pub(super) fn overrule(&mut self, index: Index, snapshot: Snapshot, base: Option<EntityId>) {
        let (record, log) = self.world.entry(index);
        let format = self.catalog.format(record.kind);
        let mut state = log.newest().clone();
        format.grid.quantise(&snapshot, record.signals(), &mut state);
        state.setting.base = base;
        log.push(&state);
        record.epoch = record.epoch.wrapping_add(1);
        self.grant(index, GrantCause::Correction);
        self.federation.note_change(index);
        self.relay(index, self.timebase.local(self.clock));
    }

    /// Whether the client has joined this server, or is of another in the world.
    pub(super) fn is_in_world(&self, client: ClientId) -> bool {
        self.peers.get(&client).is_some_and(|peer| peer.joined) || self.federation.server_of(client).is_some()
    }

    pub(super) fn comes_to_rest_unmanned(&self, index: Index) -> bool {
        self.catalog.format(self.world.record(index).kind).kind.when_owner_leaves
            != WhenOwnerLeaves::ServerCarriesOn
    }

    /// What a client spawned counts against its quota already.
    pub(super) fn check_room_for(&self, client: ClientId, entity: EntityId) -> Result<(), Error> {
        if entity.spawner == client.0 { Ok(()) } else { self.check_quota(client) }
    }

    /// Completes a handover that was waiting for the owner, if one was.
    fn finish_transfer(&mut self, index: Index) -> bool {
        let Source::Owner { transfer: Some(Transfer { to, .. }), .. } = self.world.record(index).source
        else {
            return false;
        };
        let still_here = to.client().is_none_or(|client| self.is_in_world(client));
        self.pass(
            index,
            if still_here { to } else { Authority::Server },
            !still_here && self.comes_to_rest_unmanned(index),
        );
        true
    }

    /// Starts the next tenure, once the last has ended. `comes_to_rest` is for an entity that nobody will move.
    pub(super) fn pass(&mut self, index: Index, to: Authority, comes_to_rest: bool) {
        self.announce_newcomers();
        let model_state = self.stop_model(index);
        let (record, log) = self.world.entry(index);
        let format = self.catalog.format(record.kind);
        if let Source::Server { author, .. } = &mut record.source {
            author.flush(format, log);
        }
        if let Some(model_state) = model_state {
            record.hidden_state = model_state;
        }
        if let Some(server) = to.client().and_then(|client| self.federation.server_of(client)) {
            return self.offer(index, server, to);
        }
        record.epoch = record.epoch.wrapping_add(1);
        record.source = match to {
            Authority::Owner(_) => Source::owner(log.newest(), record.epoch, format),
            Authority::Server | Authority::Predicted(_) => {
                let author = Author::resume(log.newest(), record.epoch, format);
                let coast = Coast::new(*author.latest(), author.base(), comes_to_rest);
                Source::Server { author: Box::new(author), coast: Some(Box::new(coast)) }
            }
        };
        self.announce_authority(index, to);
        if matches!(to, Authority::Predicted(_)) || to == Authority::Server && !comes_to_rest {
            self.start_model(index);
        }
        self.grant(index, GrantCause::Handover);
    }

    /// Records the new authority, and tells the game and every viewer but the heir.
    pub(super) fn announce_authority(&mut self, index: Index, to: Authority) {
        let record = self.world.entry(index).0;
        let (entity, from) = (record.id, std::mem::replace(&mut record.authority, to));
        self.change_controller(
            index,
            from.client(),
            to.client().filter(|client| self.peers.contains_key(client)),
        );
        for &(watcher, _) in
            self.world.record(index).watchers.iter().filter(|(watcher, _)| Some(*watcher) != to.client())
        {
            self.post.send(watcher, &ToClient::AuthorityChanged { entity, authority: to });
        }
        self.federation.note_change(index);
        self.has_new_unmanned |= to == Authority::Server;
        self.events.push(ServerEvent::AuthorityChanged { entity, from, to });
    }

    fn change_controller(&mut self, index: Index, from: Option<ClientId>, to: Option<ClientId>) {
        if let Some(client) = to.filter(|&client| self.world.record(index).slot_at(client).is_none()) {
            self.show(client, index);
        }
        for (client, controlled) in [(from, false), (to, true)] {
            let Some((client, peer)) = client.and_then(|client| Some((client, self.peers.get_mut(&client)?)))
            else {
                continue;
            };
            peer.controlled.retain(|&other| other != index);
            peer.controlled.extend(controlled.then_some(index));
            if let Some(sighting) =
                self.world.record(index).slot_at(client).and_then(|slot| peer.sighting(slot))
            {
                sighting.controlled = controlled;
            }
        }
    }

    fn grant(&mut self, index: Index, cause: GrantCause) {
        let record = self.world.record(index);
        let Some(client) = record.authority.client() else { return };
        let (state, hidden) = (self.world.logs[index].newest().clone(), record.hidden_state.clone());
        self.post.send(
            client,
            &ToClient::Grant(Grant {
                authority: record.authority,
                epoch: record.epoch,
                state,
                hidden,
                cause,
            }),
        );
    }
}
