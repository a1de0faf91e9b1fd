//! The one list of what has happened in a world. Connections, the cluster, the observer and the game's events all
//! come from it.

use std::collections::VecDeque;

use super::entities::Index;
use crate::ids::{Authority, ClientId};
use crate::messages::Envelope;
use crate::model::{Anchor, CuePolicy, CueRecord};
use crate::properties::Edit;
use crate::protocol::ToClient;
use crate::server::event::ServerEvent;
use crate::time::SharedTime;

#[derive(Clone, Debug)]
pub(crate) enum Change {
    /// `by` is the client of this server that spawned it.
    Spawned {
        index: Index,
        by: Option<ClientId>,
    },
    /// A mirror that has only fallen silent may well `live_on` at its home.
    Despawned {
        index: Index,
        time: SharedTime,
        lives_on: bool,
    },
    AuthorityChanged {
        index: Index,
        from: Authority,
        to: Authority,
    },
    HomeChanged(Index),
    /// It has become a mirror of a server that has yet to be offered it.
    Migrating(Index),
    /// A state has arrived for it, or has overruled its owner.
    State(Index),
    /// `controller` is the client that controlled the entity then.
    Cue {
        index: Index,
        cue: CueRecord,
        policy: CuePolicy,
        controller: Option<ClientId>,
    },
    /// `by` is the owner that made the changes, which needs no telling.
    Properties {
        index: Index,
        time: SharedTime,
        changes: Vec<Edit>,
        by: Option<ClientId>,
    },
    /// The group of the entity, or of one of its properties.
    AudienceChanged(Index),
    /// The client's groups, or whether it is ready for the scene.
    SightChanged(ClientId),
    Quiet(Index),
    /// The client is about to be given the entity, and cannot move it without what it rides on. Only in an update.
    BasesNeeded {
        index: Index,
        client: ClientId,
    },
    /// `recipients` are those of this server. `is_local` unless another server passed it on.
    Message {
        envelope: Envelope,
        recipients: Vec<ClientId>,
        is_local: bool,
    },
    /// A client of this server asks for an entity whose home is another.
    RemoteRequest {
        index: Index,
        client: ClientId,
    },
    /// The client has forgotten an entity that it was not allowed to despawn.
    DespawnRefused {
        index: Index,
        client: ClientId,
    },
    TickClock(Anchor),
    SchemaAdopted,
    /// For one client, which may be another server's.
    Reply {
        to: ClientId,
        message: ToClient,
    },
    /// For the game.
    Event(ServerEvent),
}

#[derive(Debug, Default)]
pub(crate) struct Changes {
    list: VecDeque<Change>,
    /// Counts the states that the server has made itself. They are too many to list, and readers need only know that
    /// there are new ones.
    pub server_states: u64,
}

impl Changes {
    pub fn push(&mut self, change: Change) {
        self.list.push_back(change);
    }

    pub fn reply(&mut self, to: ClientId, message: ToClient) {
        self.push(Change::Reply { to, message });
    }

    pub fn tell_game(&mut self, event: ServerEvent) {
        self.push(Change::Event(event));
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn pop(&mut self) -> Option<Change> {
        self.list.pop_front()
    }
}
