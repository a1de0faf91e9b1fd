//! This process's end of a session: a client, a dedicated server, or a host, which is both.

use std::any::Any;

use inphase::{Authority, Body, Client, ClientId, EntityId, LocalTime, Property, RawProperty, Server};
use inphase_quic::{QuicClient, QuicServer};

use crate::error::Error;

pub(crate) enum Peer {
    Client(Box<QuicClient>),
    Server(Box<QuicServer>),
}

pub(crate) enum Side<'a> {
    Client(&'a mut Client),
    Server(&'a mut Server),
}

/// Calls a method that the core's `Client` and `Server` both have.
macro_rules! on_side {
    ($side:expr, $core:ident => $call:expr) => {
        match $side {
            $crate::peer::Side::Client($core) => $call,
            $crate::peer::Side::Server($core) => $call,
        }
    };
}
pub(crate) use on_side;

/// What this peer does for an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Viewer,
    /// Its player moves it, and publishes.
    Owner,
    /// Its player gives the input, and predicts.
    Predictor,
    /// It is the server, and no player has the entity.
    Server,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Status {
    pub role: Role,
    pub controller: Option<ClientId>,
    /// It has the last word on the motion, and writes the authority's properties.
    pub is_authority: bool,
}

impl Status {
    pub const GONE: Self = Self { role: Role::Viewer, controller: None, is_authority: false };

    pub fn is_controlled(self) -> bool {
        matches!(self.role, Role::Owner | Role::Predictor)
    }
}

impl Peer {
    /// The client, or a host's own player.
    pub fn player(&self) -> Option<&Client> {
        match self {
            Self::Client(client) => Some(client),
            Self::Server(server) => server.local_player(),
        }
    }

    pub fn player_mut(&mut self) -> Option<&mut Client> {
        match self {
            Self::Client(client) => Some(client),
            Self::Server(server) => server.local_player_mut(),
        }
    }

    pub fn server(&self) -> Option<&Server> {
        match self {
            Self::Client(_) => None,
            Self::Server(server) => Some(server),
        }
    }

    pub fn server_mut(&mut self) -> Option<&mut Server> {
        match self {
            Self::Client(_) => None,
            Self::Server(server) => Some(server),
        }
    }

    /// The server if there is one, and otherwise the client.
    pub fn side(&mut self) -> Side<'_> {
        match self {
            Self::Client(client) => Side::Client(client),
            Self::Server(server) => Side::Server(server),
        }
    }

    /// The player if there is one, and otherwise the server.
    pub fn player_side(&mut self) -> Side<'_> {
        if self.player().is_none() {
            return self.side();
        }
        Side::Client(self.player_mut().expect("it was there a line ago"))
    }

    /// The side that writes an entity's motion and its authority's properties. A host's player does so only for what it
    /// owns: the server is the authority of what it predicts.
    pub fn authority_side(&mut self, id: EntityId) -> Side<'_> {
        let is_owner = self.status(id).is_some_and(|status| status.role == Role::Owner);
        if is_owner { self.player_side() } else { self.side() }
    }

    pub fn controls(&self, id: EntityId) -> bool {
        self.player().is_some_and(|player| player.controls(id))
    }

    pub fn receive(&mut self) -> Result<(), Error> {
        match self {
            Self::Client(client) => {
                if let Err(error) = client.receive() {
                    // The game hears of it as an event. One that has ended already keeps its own cause.
                    client.core_mut().handle_disconnect(&error.to_string());
                }
            }
            Self::Server(server) => _ = server.receive()?,
        }
        Ok(())
    }

    pub fn update(&mut self, now: LocalTime, world: &dyn Any) {
        on_side!(self.side(), core => core.update_in(now, &[world]));
    }

    pub fn flush(&mut self) {
        match self {
            Self::Client(client) => client.flush(),
            Self::Server(server) => server.flush(),
        }
    }

    /// Each entity that should have a node, with its kind. A host goes by its server.
    pub fn entities(&self) -> Box<dyn Iterator<Item = (EntityId, &str)> + '_> {
        match self {
            Self::Client(client) => Box::new(client.entities().map(|entity| (entity.id(), entity.kind()))),
            Self::Server(server) => Box::new(server.entities().map(|entity| (entity.id(), entity.kind()))),
        }
    }

    /// `None` if the entity is gone.
    pub fn status(&self, id: EntityId) -> Option<Status> {
        let authority = match self {
            Self::Server(server) => server.entity(id)?.authority(),
            Self::Client(client) => match client.entity(id) {
                Some(entity) => entity.authority(),
                // What a client has just spawned to predict is not shown until its first tick.
                None => Authority::Predicted(client.id().filter(|_| client.controls(id))?),
            },
        };
        let is_server = self.server().is_some();
        let role = match authority {
            Authority::Owner(_) if self.controls(id) => Role::Owner,
            Authority::Predicted(_) if self.controls(id) => Role::Predictor,
            Authority::Server if is_server => Role::Server,
            _ => Role::Viewer,
        };
        let is_authority = role == Role::Owner || is_server && !matches!(authority, Authority::Owner(_));
        Some(Status { role, controller: authority.client(), is_authority })
    }

    /// Where this peer's player sees an entity.
    pub fn viewed(&self, id: EntityId) -> Option<Body> {
        Some(self.player()?.entity(id)?.shown().body())
    }

    /// Where the server takes it to be now.
    pub fn estimated(&self, id: EntityId) -> Option<Body> {
        let server = self.server()?;
        Some(server.entity(id)?.estimate(server.now()))
    }

    pub fn signal(&self, id: EntityId, name: &str) -> Option<f64> {
        let viewed = self.player().and_then(|player| player.entity(id)?.signal(name));
        viewed.or_else(|| self.server()?.entity(id)?.signal(name))
    }

    /// A host has the server's values, since its game acts on them.
    pub fn property(&self, id: EntityId, property: Property<RawProperty>) -> Option<Vec<u8>> {
        let raw = match self {
            Self::Client(client) => client.entity(id)?.property(property),
            Self::Server(server) => server.entity(id)?.property(property),
        };
        if let Some(RawProperty::Value(bytes)) = raw { Some(bytes) } else { None }
    }
}
