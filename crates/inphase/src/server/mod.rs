//! The side of a session that holds the world, checks owners and relays states.

mod abandoned;
mod authority;
mod budget;
mod coast;
mod config;
mod connection;
mod entity;
mod event;
mod fan_out;
mod federation;
mod interest;
mod limits;
mod local_player;
mod models;
mod owned;
mod owners;
mod peer;
mod prediction;
mod receive;
mod requests;
mod rewind;
mod spatial;
mod stepping;
mod tap;
mod tick;
mod timebase;
mod transmit;
mod world;

use std::collections::BTreeMap;

pub use config::{AuthorityPolicy, ServerConfig};
pub use entity::ServerEntity;
pub use event::ServerEvent;
pub use federation::{Federation, FederationStatus, Neighbour, Topic};
pub use limits::{OwnerReport, Violation};
pub use peer::ConnectionStats;
pub use rewind::{RewindLimits, Rewound};

use self::federation::Membership;
use self::interest::Interest;
use self::limits::OwnerCheck;
use self::local_player::LocalPlayer;
use self::models::Models;
use self::peer::Peer;
use self::timebase::Timebase;
use self::transmit::Post;
use self::world::World;
use crate::error::Error;
use crate::ids::ClientId;
use crate::schema::Schema;
use crate::session::{Catalog, EventQueue, check_game_message};
use crate::tap::Tapped;
use crate::time::{LocalTime, SharedTime};
use crate::wire::ToClient;

/// The host of a world. It does no I/O and reads no clock; the times passed to it define shared time.
///
/// - For each connection, call [`accept`](Self::accept), then [`handle_datagram`](Self::handle_datagram) and
///   [`handle_message`](Self::handle_message) as bytes arrive.
/// - On each game tick, or at [`poll_timeout`](Self::poll_timeout), call [`update`](Self::update), read
///   [`poll_event`](Self::poll_event) and [`publish`](Self::publish) what the server moves.
/// - After either, send what [`poll_transmit`](Self::poll_transmit) gives. That is how an owner's state is
///   relayed without waiting for a tick.
pub struct Server {
    catalog: Catalog,
    adopts_schema: bool,
    config: ServerConfig,
    /// The time of the last update.
    frame_time: SharedTime,
    /// The time of the last call that gave one.
    clock: SharedTime,
    timebase: Timebase,
    unix_epoch: Option<LocalTime>,
    world: World,
    peers: BTreeMap<ClientId, Peer>,
    next_client: u32,
    next_serial: u32,
    has_new_unmanned: bool,
    interest: Interest,
    owner_check: Option<OwnerCheck>,
    post: Post,
    events: EventQueue<ServerEvent>,
    local_player: Option<Box<LocalPlayer>>,
    models: Models,
    federation: Membership,
    tapped: Option<Box<Tapped>>,
}

impl Server {
    /// A server for clients with this schema.
    pub fn new(schema: Schema, config: ServerConfig) -> Result<Self, Error> {
        Self::with_catalog(Catalog::new(schema)?, config)
    }

    /// A server with no game code, which takes its schema from the first client to join an empty world.
    pub fn adopting_schema(config: ServerConfig) -> Result<Self, Error> {
        Ok(Self { adopts_schema: true, ..Self::with_catalog(Catalog::empty(), config)? })
    }

    fn with_catalog(catalog: Catalog, config: ServerConfig) -> Result<Self, Error> {
        config.validate()?;
        Ok(Self {
            models: Models::new(catalog.schema.tick_rate_hz()),
            catalog,
            adopts_schema: false,
            config,
            frame_time: SharedTime::ZERO,
            clock: SharedTime::ZERO,
            timebase: Timebase::default(),
            unix_epoch: None,
            world: World::default(),
            peers: BTreeMap::new(),
            next_client: 1,
            next_serial: 0,
            has_new_unmanned: false,
            interest: Interest::default(),
            owner_check: None,
            post: Post::default(),
            events: EventQueue::default(),
            local_player: None,
            federation: Membership::default(),
            tapped: None,
        })
    }

    /// The schema in use. It has no kinds while a server waits to adopt one.
    pub fn schema(&self) -> &Schema {
        &self.catalog.schema
    }

    /// The settings in use.
    pub fn config(&self) -> &ServerConfig {
        &self.config
    }

    /// The shared time of the last [`update`](Self::update): what is published is stamped with it.
    pub fn now(&self) -> SharedTime {
        self.frame_time
    }

    /// Says when 1970 began on this server's clock, for clients that join from now on with
    /// [`TimeSource::Utc`](crate::TimeSource::Utc). `inphase-quic` does this for you.
    pub fn set_unix_epoch(&mut self, unix_epoch: LocalTime) {
        self.unix_epoch = Some(unix_epoch);
    }

    /// The next event. Read them all after each [`update`](Self::update).
    pub fn poll_event(&mut self) -> Option<ServerEvent> {
        self.events.pop()
    }

    /// The clients that have joined, in the order that they connected.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.peers.iter().filter(|(_, peer)| peer.joined).map(|(&client, _)| client)
    }

    /// The state of a client's connection.
    pub fn connection_stats(&self, client: ClientId) -> Option<ConnectionStats> {
        self.peers.get(&client).map(Peer::stats)
    }

    /// Sends a reliable, ordered message to a client's game.
    pub fn send_message(&mut self, client: ClientId, bytes: &[u8]) -> Result<(), Error> {
        check_game_message(bytes)?;
        self.joined_peer(client)?;
        self.announce_newcomers();
        self.post.send(client, &ToClient::Game(bytes.to_vec()));
        Ok(())
    }

    /// Sends a reliable, ordered message to every client that has joined.
    pub fn broadcast_message(&mut self, bytes: &[u8]) -> Result<(), Error> {
        check_game_message(bytes)?;
        self.clients().collect::<Vec<_>>().into_iter().try_for_each(|client| self.send_message(client, bytes))
    }

    fn joined_peer(&mut self, client: ClientId) -> Result<&mut Peer, Error> {
        self.peers.get_mut(&client).filter(|peer| peer.joined).ok_or(Error::UnknownClient(client))
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("Server");
        fields
            .field("clients", &self.peers.len())
            .field("entities", &self.world.len())
            .finish_non_exhaustive()
    }
}
