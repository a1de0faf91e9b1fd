//! Joining and leaving.

use super::peer::Peer;
use super::{Server, ServerEvent};
use crate::error::Error;
use crate::ids::ClientId;
use crate::model::Referee;
use crate::schema::Schema;
use crate::session::Catalog;
use crate::tap::Observation;
use crate::time::LocalTime;
use crate::wire::Hello;

/// Several retransmissions on the worst link that is playable.
const GREETING_TIMEOUT_S: f64 = 10.0;

impl Server {
    /// The transport has a new connection. It joins when its greeting arrives, and is closed after 10 s without one.
    pub fn accept(&mut self, now: LocalTime) -> Result<ClientId, Error> {
        Error::unless_within(self.peers.len() + 1, self.config.max_clients, "clients")?;
        let client =
            self.take_client_id().ok_or(Error::Limit { what: "ids left for connections", limit: 0 })?;
        self.clock = self.timebase.shared(now);
        self.peers.insert(client, Peer::new(&self.config, now));
        Ok(client)
    }

    /// The transport's connection has ended.
    pub fn handle_disconnect(&mut self, client: ClientId, reason: &str) {
        let Some(peer) = self.peers.get_mut(&client) else { return };
        let had_joined = std::mem::replace(&mut peer.joined, false);
        while let Some(index) = self.peers.get_mut(&client).and_then(|peer| peer.controlled.pop()) {
            self.abandon(index);
        }
        let sightings = self.peers.remove(&client).map(|peer| peer.sightings).unwrap_or_default();
        for sighting in sightings.iter().flatten() {
            self.world.entry(sighting.index as usize).0.watchers.retain(|(watcher, _)| *watcher != client);
        }
        self.forget_model_client(client);
        self.tap(Observation::Disconnected { client, reason });
        let (bytes, reason) = (reason.len(), reason.to_owned());
        let event = if had_joined {
            ServerEvent::Left { client, reason }
        } else {
            ServerEvent::Refused { client, reason }
        };
        self.events.push_holding(bytes, event);
    }

    /// Ends a client's session, and tells it why.
    pub fn disconnect(&mut self, client: ClientId, reason: &str) {
        if self.peers.contains_key(&client) {
            self.handle_disconnect(client, reason);
            self.post.close(client, reason);
        }
    }

    pub(super) fn receive_greeting(&mut self, client: ClientId, message: &[u8], arrived: LocalTime) {
        match self.check_greeting(message) {
            Ok(()) => self.welcome(client, arrived),
            Err(reason) => self.disconnect(client, &reason),
        }
    }

    pub(super) fn close_silent_connections(&mut self, now: LocalTime) {
        let silent = |peer: &Peer| !peer.joined && now.secs_since(peer.accepted).abs() > GREETING_TIMEOUT_S;
        while let Some((&client, _)) = self.peers.iter().find(|(_, peer)| silent(peer)) {
            self.disconnect(client, "the client did not greet the server in time");
        }
    }

    pub(super) fn may_adopt_schema(&self) -> bool {
        self.adopts_schema && self.world.len() == 0 && self.clients().next().is_none()
    }

    pub(super) fn adopt_schema(&mut self, schema: Schema) -> Result<(), Error> {
        self.catalog = Catalog::new(schema)?;
        self.models.referee = Referee::new(self.catalog.schema.tick_rate_hz());
        self.note_new_schema();
        Ok(())
    }

    fn take_client_id(&mut self) -> Option<ClientId> {
        if self.federation.is_active() {
            return self.federation.take_client_id();
        }
        let next = self.next_client.checked_add(1)?;
        Some(ClientId(std::mem::replace(&mut self.next_client, next)))
    }

    fn check_greeting(&mut self, message: &[u8]) -> Result<(), String> {
        let schema = Hello::decode(message)?;
        if self.may_adopt_schema() {
            let adopted = self.federation.world_schema().unwrap_or(&schema).clone();
            self.adopt_schema(adopted).map_err(|error| error.to_string())?;
        }
        self.catalog.schema.mismatch(&schema).map_or(Ok(()), Err)
    }

    fn welcome(&mut self, client: ClientId, arrived: LocalTime) {
        let Some(peer) = self.peers.get_mut(&client) else { return };
        (peer.joined, peer.next_review) = (true, self.timebase.local(self.frame_time));
        // In a world of several servers, shared time follows another's clock and drifts from this one's date.
        let unix_epoch = self.unix_epoch.filter(|_| !self.federation.is_active());
        let unix_epoch = unix_epoch.map(|epoch| self.timebase.shared(epoch));
        self.post.welcome(client, self.timebase.shared(arrived), unix_epoch);
        self.events.push(ServerEvent::Joined(client));
        self.welcome_model_client(client);
    }
}
