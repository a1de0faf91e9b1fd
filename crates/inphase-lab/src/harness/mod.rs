//! One real server and any number of real clients, joined by virtual links in virtual time.
//!
//! Each packet is handled at the instant it arrives, and its receiver is asked at once for what it has to send.
//! Frames are separate events, at which the test gets control.

mod agenda;
mod connection;
mod host;
mod peer;
mod run;

use std::collections::{BTreeMap, BTreeSet};

pub use connection::LinkTraffic;
use inphase::{
    Client, ClientId, EntityId, LocalTime, ReconnectKey, Schema, Server, ServerConfig, SharedTime, Shown,
    TimeSource,
};
pub use peer::{Frames, Peer, PeerId};

use self::agenda::{Agenda, Event};
use self::connection::{Connection, Direction, Parcel};
use self::host::Host;
use self::peer::ClockChoice;
use crate::{Clock, Error, Link};

/// A whole session in virtual time. The [crate's front page](crate) has an example.
///
/// Times named `_s` are true time: seconds since the lab was made, which no peer can read. The server starts
/// with a [drifting](Clock::drifting) clock and [no frames](Frames::None).
///
/// # Panics
///
/// Methods that take a [`PeerId`] panic if it is another lab's, or is the server where only a client makes sense.
/// A link or frame rate that [`connect`](Self::connect) would refuse panics if it is set later.
pub struct Lab {
    schema: Schema,
    server: Server,
    /// The server's first, then the clients'.
    hosts: Vec<Host>,
    remotes: Vec<Remote>,
    links: BTreeMap<ClientId, PeerId>,
    agenda: Agenda,
    /// Peers that may have something new to send.
    touched: BTreeSet<PeerId>,
    /// Clients whose links were lent out to be changed, and have not been checked since.
    unchecked_links: BTreeSet<PeerId>,
    random: fastrand::Rng,
}

struct Remote {
    /// As it was connected.
    description: Peer,
    client: Client,
    connection: Connection,
}

impl Lab {
    /// How long each end of a dead link waits before it gives up, as `inphase-quic` does by default.
    pub const IDLE_TIMEOUT_S: f64 = 30.0;

    /// A lab whose server has the default configuration. The seed decides all that is random.
    pub fn new(schema: Schema, seed: u64) -> Result<Self, Error> {
        Ok(Self::with_server(Server::new(schema.clone(), ServerConfig::default())?, schema, seed))
    }

    /// A lab around your own server. `schema` is for the clients.
    pub fn with_server(server: Server, schema: Schema, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self {
            schema,
            server,
            hosts: vec![Host::new(Clock::drifting(random.u64(..)), random.u64(..))],
            remotes: Vec::new(),
            links: BTreeMap::new(),
            agenda: Agenda::default(),
            touched: BTreeSet::from([PeerId::SERVER]),
            unchecked_links: BTreeSet::new(),
            random,
        }
    }

    /// Makes a client and opens its connection. Joining takes a round trip or two from there:
    /// see [`run_until_joined`](Self::run_until_joined). An [impossible link](Link::validate) or frame rate is refused.
    ///
    /// A client that has no [key](inphase::ClientConfig::reconnect_key) is given one, as a real transport does.
    pub fn connect(&mut self, peer: impl Into<Peer>) -> Result<PeerId, Error> {
        let (mut peer, id) = (peer.into(), PeerId(self.hosts.len()));
        peer.link.validate()?;
        peer.frames.validate()?;
        peer.config.reconnect_key.get_or_insert(ReconnectKey((id.0 as u128).to_le_bytes()));
        let description = peer.clone();
        let drifting = Clock::drifting(self.random.u64(..));
        let clock = match peer.clock {
            ClockChoice::Drifting => drifting,
            ClockChoice::Given(clock) => clock,
            ClockChoice::Exact => {
                peer.config.time_source = TimeSource::External { offset: SharedTime::ZERO };
                self.clock(PeerId::SERVER)
            }
        };
        let client = Client::new(peer.schema.unwrap_or_else(|| self.schema.clone()), peer.config)?;
        let now = self.local_time(PeerId::SERVER);
        let client_id = match &peer.subject {
            Some(subject) => self.server_mut().accept_as(now, subject)?,
            None => self.server_mut().accept(now)?,
        };
        self.links.insert(client_id, id);
        let connection = Connection::new(id, client_id, peer.link, &mut self.random);
        self.remotes.push(Remote { description, client, connection });
        self.hosts.push(Host {
            reads_once_a_frame: peer.reads_once_a_frame,
            ..Host::new(clock, self.random.u64(..))
        });
        self.set_frames(id, peer.frames);
        self.touched.insert(id);
        Ok(id)
    }

    /// Connects a new client as `peer` was connected, with its subject and its key: the same player, started again.
    /// The old client is left as it is.
    pub fn reconnect(&mut self, peer: PeerId) -> Result<PeerId, Error> {
        self.connect(self.remote(peer).description.clone())
    }

    /// Ends a client's process with no goodbye. It has no more frames, and its link is [severed](Self::sever).
    pub fn crash(&mut self, peer: PeerId) {
        self.sever(peer);
        self.set_frames(peer, Frames::None);
        let host = &mut self.hosts[peer.0];
        host.has_crashed = true;
        host.unread.clear();
    }

    /// Cuts a client's link for good, and tells neither end. What is in flight still arrives. After
    /// [`IDLE_TIMEOUT_S`](Self::IDLE_TIMEOUT_S), each end's connection ends as
    /// [`TimedOut`](inphase::DisconnectCause::TimedOut).
    pub fn sever(&mut self, peer: PeerId) {
        if self.is_connected(peer) {
            // What the client did before this still goes out.
            self.send_from(peer);
            self.remote_mut(peer).connection.is_severed = true;
            for direction in [Direction::Up, Direction::Down] {
                self.agenda.add(self.now_s() + Self::IDLE_TIMEOUT_S, Event::IdleTimeout(peer, direction));
            }
        }
    }

    /// Whether a client's connection still carries anything: it has been neither closed nor severed.
    pub fn is_connected(&self, peer: PeerId) -> bool {
        let connection = &self.remote(peer).connection;
        connection.is_open() && !connection.is_severed
    }

    /// Breaks a client's connection and tells both ends at once. What is in flight is lost.
    pub fn disconnect(&mut self, peer: PeerId, reason: &str) {
        if self.remote(peer).connection.is_open() {
            self.remote_mut(peer).connection.close_reason = Some(reason.into());
            self.deliver(peer, Direction::Up, Parcel::Close(reason.into()));
            self.deliver(peer, Direction::Down, Parcel::Close(reason.into()));
        }
    }

    /// The server.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// The server, to act through. Whatever you make it queue is sent at this instant.
    pub fn server_mut(&mut self) -> &mut Server {
        self.touched.insert(PeerId::SERVER);
        &mut self.server
    }

    /// A client.
    pub fn client(&self, peer: PeerId) -> &Client {
        &self.remote(peer).client
    }

    /// A client, to act through. Whatever you make it queue is sent at this instant.
    pub fn client_mut(&mut self, peer: PeerId) -> &mut Client {
        self.touched.insert(peer);
        &mut self.remote_mut(peer).client
    }

    /// The name by which the server knows a client.
    pub fn client_id(&self, peer: PeerId) -> ClientId {
        self.remote(peer).connection.client_id
    }

    /// Every client that was ever connected, in that order.
    pub fn peers(&self) -> impl Iterator<Item = PeerId> + use<> {
        (1..self.hosts.len()).map(PeerId)
    }

    /// What a client showed of an entity in its last frame, if it was visible.
    pub fn shown(&self, peer: PeerId, entity: EntityId) -> Option<Shown> {
        self.remote(peer).client.entity(entity).map(|entity| entity.shown())
    }

    /// A client's link.
    pub fn link(&self, peer: PeerId) -> &Link {
        &self.remote(peer).connection.link
    }

    /// A client's link, to change. Packets already in flight keep their fate.
    pub fn link_mut(&mut self, peer: PeerId) -> &mut Link {
        self.unchecked_links.insert(peer);
        &mut self.remote_mut(peer).connection.link
    }

    /// What a client has sent to the server.
    pub fn traffic_up(&self, peer: PeerId) -> LinkTraffic {
        self.remote(peer).connection.lanes[Direction::Up as usize].traffic
    }

    /// What the server has sent to a client.
    pub fn traffic_down(&self, peer: PeerId) -> LinkTraffic {
        self.remote(peer).connection.lanes[Direction::Down as usize].traffic
    }

    /// The true time.
    pub fn now_s(&self) -> f64 {
        self.agenda.now_s()
    }

    /// What a peer's clock reads now.
    pub fn local_time(&self, peer: PeerId) -> LocalTime {
        self.clock(peer).read(self.now_s())
    }

    /// The true time of a shared instant, by the server's clock as it is set now.
    pub fn true_s(&self, time: SharedTime) -> f64 {
        self.clock(PeerId::SERVER).true_s(LocalTime::from_nanos(time.as_nanos()))
    }

    /// A peer's clock.
    pub fn clock(&self, peer: PeerId) -> Clock {
        self.hosts[peer.0].clock
    }

    /// Replaces a peer's clock. Set the server's before connecting a client [with a copy](Peer::with_exact_clock).
    pub fn set_clock(&mut self, peer: PeerId, clock: Clock) {
        self.hosts[peer.0].clock = clock;
        self.touched.insert(peer);
    }

    /// Sets a peer's clock forward by `seconds`, or back if negative.
    pub fn step_clock(&mut self, peer: PeerId, seconds: f64) {
        self.set_clock(peer, self.clock(peer).stepped_by(seconds));
    }

    /// Changes when a peer's frames come. Give the server frames if it has a game loop or a local player.
    pub fn set_frames(&mut self, peer: PeerId, frames: Frames) {
        frames.validate().unwrap_or_else(|error| panic!("{error}"));
        self.hosts[peer.0].frames = frames;
        self.schedule_frame(peer);
    }

    /// Stops a peer for this long, as a long frame or a hidden window does. It is then handed all its
    /// packets in one go, each with its true arrival time.
    pub fn freeze(&mut self, peer: PeerId, seconds: f64) {
        // What the peer did before it froze still goes out.
        self.send_from(peer);
        let (until_s, host) = (self.now_s() + seconds, &mut self.hosts[peer.0]);
        host.socket_frozen = false;
        self.agenda.replace(&mut host.thaw, Some(until_s), Event::Thaw(peer));
    }

    /// As [`freeze`](Self::freeze), but its whole process stops, so every packet seems to arrive as it wakes.
    pub fn suspend(&mut self, peer: PeerId, seconds: f64) {
        self.freeze(peer, seconds);
        self.hosts[peer.0].socket_frozen = true;
    }

    fn remote(&self, peer: PeerId) -> &Remote {
        &self.remotes[Self::client_index(peer)]
    }

    fn remote_mut(&mut self, peer: PeerId) -> &mut Remote {
        &mut self.remotes[Self::client_index(peer)]
    }

    fn client_index(peer: PeerId) -> usize {
        peer.0.checked_sub(1).expect("this needs a client, and was given the server")
    }
}
