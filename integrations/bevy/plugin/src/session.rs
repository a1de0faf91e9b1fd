//! The resource that holds this app's client or server, and the systems that start and end its frame.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering};

use bevy_ecs::prelude::*;
use bevy_time::prelude::*;
use inphase::{Client, ClientEvent, EntityId, Kind, LocalTime, Server};
use inphase_quic::{QuicClient, QuicServer};

use crate::{ClientNews, ServerNews};

/// This app's part in a game. Insert it to start, and remove it to leave.
///
/// Make it from a `QuicClient` or a `QuicServer`, or from a bare `Client` or `Server` whose bytes you carry
/// yourself. A server with a [local player](Server::attach_local_player) is a host, and has both sides.
#[derive(Resource, Debug)]
pub struct Session {
    peer: Peer,
    /// Tells this session's entities from an earlier one's, whose ids may be the same.
    pub(crate) serial: u64,
    frame_time: LocalTime,
    /// The socket has failed, or the connection has ended.
    is_closed: bool,
    /// The client has been asked to load a scene, in which play has yet to start.
    awaits_scene: bool,
}

#[derive(Debug)]
enum Peer {
    Client(Box<Client>),
    Server(Box<Server>),
    QuicClient(Box<QuicClient>),
    QuicServer(Box<QuicServer>),
}

macro_rules! session_from {
    ($($peer:ident),*) => {$(
        impl From<$peer> for Session {
            fn from(peer: $peer) -> Self {
                Self::new(Peer::$peer(Box::new(peer)))
            }
        }
    )*};
}

session_from!(Client, Server, QuicClient, QuicServer);

impl Session {
    fn new(peer: Peer) -> Self {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        let serial = NEXT_SERIAL.fetch_add(1, Ordering::Relaxed);
        Self { peer, serial, frame_time: LocalTime::ZERO, is_closed: false, awaits_scene: false }
    }

    /// The client, or a host's own player. `None` on a dedicated server.
    pub fn client(&self) -> Option<&Client> {
        match &self.peer {
            Peer::Client(client) => Some(client),
            Peer::QuicClient(client) => Some(client),
            _ => self.server()?.local_player(),
        }
    }

    /// As [`client`](Self::client), to act through it.
    pub fn client_mut(&mut self) -> Option<&mut Client> {
        match &mut self.peer {
            Peer::Client(client) => Some(client),
            Peer::QuicClient(client) => Some(client),
            Peer::Server(server) => server.local_player_mut(),
            Peer::QuicServer(server) => server.local_player_mut(),
        }
    }

    /// The server. `None` on a client.
    pub fn server(&self) -> Option<&Server> {
        match &self.peer {
            Peer::Server(server) => Some(server),
            Peer::QuicServer(server) => Some(server),
            _ => None,
        }
    }

    /// As [`server`](Self::server), to act through it.
    pub fn server_mut(&mut self) -> Option<&mut Server> {
        match &mut self.peer {
            Peer::Server(server) => Some(server),
            Peer::QuicServer(server) => Some(server),
            _ => None,
        }
    }

    /// The server's transport, for its address and its peers, or to relay while waiting for a tick.
    pub fn quic_server_mut(&mut self) -> Option<&mut QuicServer> {
        match &mut self.peer {
            Peer::QuicServer(server) => Some(server),
            _ => None,
        }
    }

    /// The instant of this frame: that of `Time<Real>`, on the clock of [`inphase_quic::now`].
    pub fn frame_time(&self) -> LocalTime {
        self.frame_time
    }

    /// Gives each side the [world](inphase::model::Model::World) that its models step in.
    pub fn set_world<W: Any + Clone + Send + Sync>(&mut self, world: W) {
        if let Some(server) = self.server_mut() {
            server.set_world(world.clone());
        }
        if let Some(client) = self.client_mut() {
            client.set_world(world);
        }
    }

    pub(crate) fn kinds(&self) -> &[Kind] {
        let schema = self.server().map(Server::schema).or(self.client().map(Client::schema));
        schema.map_or(&[], |schema| schema.kinds())
    }

    pub(crate) fn kind(&self, name: &str) -> Option<&Kind> {
        self.kinds().iter().find(|kind| kind.name() == name)
    }

    pub(crate) fn has_motion(&self, kind: &str) -> bool {
        self.kind(kind).is_none_or(Kind::has_motion)
    }

    /// Whether the server would refuse this peer's player an entity that moves.
    pub(crate) fn is_player_loading(&self) -> bool {
        let host = self.server().zip(self.client());
        self.awaits_scene || host.is_some_and(|(server, player)| server.scene() != player.scene())
    }

    /// The side that can act for an entity: a host's player for what it controls, and otherwise the server.
    pub(crate) fn side_for(&mut self, id: EntityId) -> Side<'_> {
        self.side(self.client().is_some_and(|player| player.controls(id)))
    }

    /// On a host, `player` chooses between the two sides. Other peers have only one.
    pub(crate) fn side(&mut self, player: bool) -> Side<'_> {
        let server = match &mut self.peer {
            Peer::Client(client) => return Side::Client(client),
            Peer::QuicClient(client) => return Side::Client(client),
            Peer::Server(server) => &mut **server,
            Peer::QuicServer(server) => server.core_mut(),
        };
        if player && server.local_player().is_some() {
            return Side::Client(server.local_player_mut().expect("it was there a line ago"));
        }
        Side::Server(server)
    }

    fn receive(&mut self) -> Result<(), inphase_quic::Error> {
        match &mut self.peer {
            Peer::QuicClient(client) => client.receive().map(drop),
            Peer::QuicServer(server) => server.receive().map(drop),
            _ => Ok(()),
        }
    }

    fn flush(&mut self) {
        match &mut self.peer {
            Peer::QuicClient(client) => client.flush(),
            Peer::QuicServer(server) => server.flush(),
            _ => {}
        }
    }
}

pub(crate) enum Side<'a> {
    Client(&'a mut Client),
    Server(&'a mut Server),
}

/// Calls a method that the core's `Client` and `Server` both have.
macro_rules! on_side {
    ($side:expr, $peer:ident => $call:expr) => {
        match $side {
            $crate::session::Side::Client($peer) => $call,
            $crate::session::Side::Server($peer) => $call,
        }
    };
}
pub(crate) use on_side;

pub(crate) fn advance(
    mut session: ResMut<Session>,
    time: Res<Time<Real>>,
    mut client_news: MessageWriter<ClientNews>,
    mut server_news: MessageWriter<ServerNews>,
) {
    if !session.is_closed
        && let Err(error) = session.receive()
    {
        tracing::warn!("{error}");
        session.is_closed = true;
        if let Side::Client(client) = session.side(false) {
            client.handle_disconnect(&error.to_string());
        }
    }
    // The game's own simulation moves by this clock's deltas, so views sampled on it cannot shake against that.
    let now = inphase_quic::local_time(time.last_update().unwrap_or(time.startup()));
    session.frame_time = now;
    on_side!(session.side(false), peer => peer.update(now));
    // Inputs should not wait for the rest of the frame.
    session.flush();
    if let Some(server) = session.server_mut() {
        server_news.write_batch(std::iter::from_fn(|| server.poll_event()).map(ServerNews));
    }
    while let Some(event) = session.client_mut().and_then(Client::poll_event) {
        match event {
            ClientEvent::LoadScene(_) => session.awaits_scene = true,
            ClientEvent::SceneStarted => session.awaits_scene = false,
            _ => {}
        }
        client_news.write(ClientNews(event));
    }
}

pub(crate) fn flush(mut session: ResMut<Session>) {
    session.flush();
}
