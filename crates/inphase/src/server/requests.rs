//! Answers clients that ask to control an entity.

use super::world::Index;
use super::{AuthorityPolicy, Server, ServerEvent};
use crate::error::Error;
use crate::ids::{ClientId, EntityId};
use crate::wire::ToClient;

impl Server {
    /// Answers [`ServerEvent::AuthorityRequested`] with no.
    pub fn refuse_authority(&mut self, id: EntityId, client: ClientId, reason: &str) -> Result<(), Error> {
        crate::session::check_game_message(reason.as_bytes())?;
        if !self.is_in_world(client) {
            return Err(Error::UnknownClient(client));
        }
        self.send_refusal(id, client, reason.to_owned());
        Ok(())
    }

    pub(super) fn receive_request(&mut self, client: ClientId, entity: EntityId) {
        // An entity out of the client's sight must look just like one that does not exist.
        let seen =
            self.world.find(entity).ok().filter(|&index| self.world.record(index).slot_at(client).is_some());
        let outcome = match seen {
            None => Err(Error::UnknownEntity(entity).to_string()),
            Some(index) if self.entity_at(index).is_mirror() => {
                self.forward_request(client, index).map_err(|error| error.to_string())
            }
            Some(index) => self.weigh_request(client, index),
        };
        if let Err(reason) = outcome {
            self.send_refusal(entity, client, reason);
        }
    }

    /// Applies the policy. The error is the reason to give the client.
    pub(super) fn weigh_request(&mut self, client: ClientId, index: Index) -> Result<(), String> {
        let record = self.world.record(index);
        let (entity, kind) = (record.id, self.catalog.format(record.kind).kind);
        if self.config.authority_policy == AuthorityPolicy::Game {
            self.events.push(ServerEvent::AuthorityRequested { entity, client });
            return Ok(());
        }
        match record.authority.client() {
            _ if !kind.claimable => Err(format!("kind {:?} is not claimable", kind.name)),
            None => self.set_authority(entity, kind.claim_by(client)).map_err(|error| error.to_string()),
            Some(holder) => {
                if holder != client {
                    self.post.send(holder, &ToClient::Requested { entity, by: client });
                }
                Err(format!("client {holder} controls it"))
            }
        }
    }

    pub(super) fn send_refusal(&mut self, entity: EntityId, client: ClientId, reason: String) {
        if self.joined_peer(client).is_ok() {
            self.post.send(client, &ToClient::RequestRefused { entity, reason });
        } else if let Some(server) = self.federation.server_of(client) {
            self.forward_refusal(server, entity, client, reason);
        }
    }
}
