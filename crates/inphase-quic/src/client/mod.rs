//! The core's [`Client`] with a connection of its own.

mod bridge;
#[cfg(target_family = "wasm")]
mod page;
#[cfg(any(not(target_family = "wasm"), feature = "jspi"))]
mod waiting;

use std::any::Any;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use inphase::{Client, DisconnectCause, LocalTime};

pub(crate) use self::bridge::ClientBridge;
#[cfg(target_family = "wasm")]
use crate::browser::{Dialer, random_key};
#[cfg(not(target_family = "wasm"))]
use crate::dialer::{Dialer, random_key};
use crate::shadow::shadow;
use crate::wire::{Close, Event, FAREWELL_TIMEOUT, Outgoing};
use crate::{ClientOptions, Error, ServerAddress, TransportStats, now};

/// Room for several lost handshake packets on the worst link worth playing on.
pub(crate) const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// No event says that a connection has room again, so a client that is leaving looks this often.
const ROOM_POLL_INTERVAL: Duration = Duration::from_millis(1);

/// A [`Client`] connected to a server. It dereferences to that client, so `spawn`, `publish`, `entities` and the
/// rest are called on it directly.
///
/// Each frame, call [`update`](Self::update) first. After publishing, call [`flush`](Self::flush), or
/// [`wait_for_frame`](Self::wait_for_frame) if nothing else paces the loop.
///
/// A thread reads the socket, so arrival times are exact and the connection lasts however long a frame takes.
/// Dropping the client leaves the server, which blocks for one round trip, and at most a second unless
/// messages are still waiting to go.
///
/// Built for a web page, it goes over WebTransport, a worker does the reading, and dropping it does not block. The
/// methods that wait then need the `jspi` feature.
///
/// The core's methods that carry bytes belong to the connection, and calling one is an error at compile time:
///
/// ```compile_fail,E0277
/// fn steal(client: &mut inphase_quic::QuicClient) {
///     client.poll_transmit(inphase_quic::now());
/// }
/// ```
pub struct QuicClient {
    core: Client,
    dialer: Dialer,
    bridge: ClientBridge,
    events: Vec<Event>,
    options: ClientOptions,
    connect_timeout: Duration,
    /// `None` once joined.
    join_deadline: Option<LocalTime>,
}

impl QuicClient {
    /// Returns without waiting for the server. Keep calling [`update`](Self::update): the core then reports that
    /// it has joined or been disconnected. A host name, unlike an IP address, blocks while it is looked up.
    pub fn start_connecting(server: &ServerAddress, core: Client) -> Result<Self, Error> {
        Self::start(server, core, ClientOptions::default())
    }

    /// As [`reconnect`](Self::reconnect), but returns as [`start_connecting`](Self::start_connecting) does.
    pub fn start_reconnecting(&mut self, server: &ServerAddress, mut core: Client) -> Result<(), Error> {
        if let Some(key) = self.core.reconnect_key() {
            core.set_default_reconnect_key(key);
        }
        let successor = Self::start(server, core, self.options.clone())?;
        // To leave would give up the player's place.
        let why = Close::new(DisconnectCause::ConnectionLost, "the client is connecting again");
        self.dialer.abort(&why);
        self.bridge.deliver(&mut self.core, Event::Closed(why));
        *self = successor;
        Ok(())
    }

    fn start(server: &ServerAddress, mut core: Client, options: ClientOptions) -> Result<Self, Error> {
        core.set_default_reconnect_key(random_key()?);
        Ok(Self {
            core,
            dialer: Dialer::connect(server, options.reader_thread)?,
            bridge: ClientBridge::Connecting,
            events: Vec::new(),
            options,
            connect_timeout: server.connect_timeout,
            join_deadline: Some(now() + server.connect_timeout),
        })
    }

    /// Starts a frame: [`receive`](Self::receive), [`Client::update`], [`flush`](Self::flush).
    /// Returns the frame's time. Never blocks.
    pub fn update(&mut self) -> Result<LocalTime, Error> {
        let now = self.receive()?;
        self.core.update(now);
        self.flush();
        Ok(now)
    }

    /// As [`update`](Self::update), for a frame at `now` on the clock of [`now`](crate::now), lending the worlds
    /// that models step in. See [`Client::update_in`].
    pub fn update_in(&mut self, now: LocalTime, worlds: &[&dyn Any]) -> Result<(), Error> {
        self.receive()?;
        self.core.update_in(now, worlds);
        self.flush();
        Ok(())
    }

    /// Hands the core what has arrived, and returns the time. For a game that updates the core itself.
    ///
    /// Once the connection has ended it returns [`Error::Disconnected`]; the core's last events can still be read.
    pub fn receive(&mut self) -> Result<LocalTime, Error> {
        self.receive_by(LocalTime::ZERO)?;
        Ok(now())
    }

    /// Sends what the core has ready. What the connection has no room for yet stays with the core. Never blocks.
    pub fn flush(&mut self) {
        self.send_what_fits();
    }

    /// The core client, for the methods that this type's own hide.
    pub fn core_mut(&mut self) -> &mut Client {
        &mut self.core
    }

    /// The socket's totals.
    pub fn transport_stats(&self) -> TransportStats {
        self.dialer.stats()
    }

    shadow! {
        handle_datagram(datagram, arrived),
        handle_message(message, arrived),
        handle_disconnect(reason),
        handle_disconnect_with(cause, reason),
        poll_transmit(now),
        set_default_reconnect_key(key),
    }

    fn leave_and_close(&mut self) {
        self.core.leave();
        let reason =
            if self.send_backlog() { "the client left" } else { "the client left with messages unsent" };
        self.dialer.close(&Close::new(DisconnectCause::Left, reason));
    }

    /// Returns whether that was everything.
    fn send_what_fits(&mut self) -> bool {
        let mut is_everything = false;
        while !is_everything && self.dialer.has_room_for_message() {
            is_everything =
                !self.bridge.send_next(&mut self.core, now(), |outgoing| self.dialer.send(outgoing));
        }
        self.dialer.flush();
        is_everything
    }

    /// Empties the core, for as long as the server keeps taking messages. Returns whether it did.
    fn send_backlog(&mut self) -> bool {
        let mut deadline = now() + FAREWELL_TIMEOUT;
        while !self.send_what_fits() {
            while !self.dialer.has_room_for_message() {
                if now() >= deadline || self.receive_by(now() + ROOM_POLL_INTERVAL).is_err() {
                    return false;
                }
            }
            deadline = now() + FAREWELL_TIMEOUT;
        }
        true
    }

    fn receive_by(&mut self, deadline: LocalTime) -> Result<(), Error> {
        self.dialer.receive(deadline, &mut self.events)?;
        for event in self.events.drain(..) {
            if matches!(event, Event::Opened { .. }) {
                // A slow handshake takes none of the time that the server's game has to decide.
                self.join_deadline = Some(now() + self.connect_timeout);
            }
            self.bridge.deliver(&mut self.core, event);
        }
        self.join_deadline.take_if(|_| self.core.is_joined());
        // The endpoint times the handshake. This is for a server that completes it and then says nothing.
        if self.bridge == ClientBridge::Open && self.join_deadline.is_some_and(|deadline| deadline <= now()) {
            let why = Close::new(DisconnectCause::TimedOut, "the server did not answer the request to join");
            self.dialer.send(Outgoing::Close(why.clone()));
            self.bridge.deliver(&mut self.core, Event::Closed(why));
        }
        match &self.bridge {
            ClientBridge::Closed(why) => Err(Error::Disconnected {
                cause: why.cause,
                reason: why.reason.clone(),
                permanent: why.is_permanent(),
            }),
            ClientBridge::Connecting | ClientBridge::Open => Ok(()),
        }
    }
}

impl Deref for QuicClient {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.core
    }
}

impl DerefMut for QuicClient {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.core
    }
}

impl fmt::Debug for QuicClient {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("QuicClient").field("connection", &self.bridge).finish_non_exhaustive()
    }
}

impl Drop for QuicClient {
    fn drop(&mut self) {
        self.leave_and_close();
    }
}
