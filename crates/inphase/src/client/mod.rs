//! A player's side of a session.

mod authority;
mod config;
mod confirmation;
mod controls;
mod entity;
mod event;
mod frame;
mod models;
mod owned;
mod prediction;
mod receive;
mod replica;
mod replicas;
mod send;
mod stepping;
mod tap;
mod views;

use std::collections::{BTreeMap, VecDeque};

pub use config::{ClientConfig, TimeSource};
pub use entity::Entity;
pub use event::ClientEvent;
use serde::Serialize;

use self::confirmation::Confirmations;
use self::event::Queued;
use self::models::Models;
use self::owned::Tenure;
use self::receive::Receiver;
use self::replicas::Replicas;
use self::send::Sender;
use self::views::Views;
use crate::error::Error;
use crate::ids::{ClientId, EntityId};
use crate::schema::Schema;
use crate::session::{Catalog, EventQueue, Link, Outgoing, Traffic, check_game_message};
use crate::tap::{Observation, Tapped};
use crate::time::{ClockStats, ClockSync, LocalTime, SharedTime};
use crate::wire::{Hello, MAX_MESSAGE_BYTES, ToServer};

/// One player's session with a [`Server`](crate::Server). It does no I/O and reads no clock.
///
/// Each frame, in this order:
/// 1. Hand in what has arrived: [`handle_datagram`](Self::handle_datagram), [`handle_message`](Self::handle_message).
/// 2. [`update`](Self::update) with the frame's time, and read [`poll_event`](Self::poll_event) until it is empty.
/// 3. [`publish`](Self::publish) what you own, and draw [`entities`](Self::entities).
/// 4. Send what [`poll_transmit`](Self::poll_transmit) gives until it is empty.
#[derive(Debug)]
pub struct Client {
    catalog: Catalog,
    config: ClientConfig,
    stage: Stage,
    clock: ClockSync,
    /// The time of the last update, or of joining.
    frame_time: LocalTime,
    link: Link,
    receiver: Receiver,
    sender: Sender,
    outgoing: VecDeque<Outgoing>,
    events: EventQueue<Queued>,
    replicas: Replicas,
    /// The entities that this client owns.
    tenures: BTreeMap<EntityId, Tenure>,
    next_serial: u32,
    confirmations: Confirmations,
    views: Views,
    models: Models,
    tapped: Option<Box<Tapped>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Greeting { hello_sent: Option<LocalTime> },
    Joined(ClientId),
    Closed,
}

/// The state of a client's connection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClientStats {
    /// Round trip, jitter and the quality of shared time.
    pub clock: ClockStats,
    /// Totals of packets and bytes.
    pub traffic: Traffic,
}

impl Client {
    /// A client that starts joining with its first [`poll_transmit`](Self::poll_transmit).
    pub fn new(schema: Schema, config: ClientConfig) -> Result<Self, Error> {
        config.validate()?;
        let catalog = Catalog::new(schema)?;
        let hello = Hello::encode(&catalog.schema);
        Error::unless_within(hello.len(), MAX_MESSAGE_BYTES, "bytes in an encoded schema")?;
        Ok(Self {
            models: Models::new(&catalog.schema),
            catalog,
            stage: Stage::Greeting { hello_sent: None },
            clock: match config.time_source {
                TimeSource::Server | TimeSource::Utc { .. } => ClockSync::default(),
                TimeSource::External { offset } => ClockSync::external(offset),
            },
            config,
            frame_time: LocalTime::ZERO,
            link: Link::default(),
            receiver: Receiver::default(),
            sender: Sender::default(),
            outgoing: VecDeque::from([Outgoing::Message(hello)]),
            events: EventQueue::default(),
            replicas: Replicas::default(),
            tenures: BTreeMap::new(),
            next_serial: 0,
            confirmations: Confirmations::default(),
            views: Views::default(),
            tapped: None,
        })
    }

    /// The schema that this client was made with.
    pub fn schema(&self) -> &Schema {
        &self.catalog.schema
    }

    /// This client's id, while it is joined.
    pub fn id(&self) -> Option<ClientId> {
        match self.stage {
            Stage::Joined(id) => Some(id),
            Stage::Greeting { .. } | Stage::Closed => None,
        }
    }

    /// Whether the server has accepted this client, and neither has ended the session.
    pub fn is_joined(&self) -> bool {
        self.id().is_some()
    }

    /// The shared time at a local time. It is known from the moment of joining.
    pub fn shared_time(&self, local: LocalTime) -> Option<SharedTime> {
        self.clock.shared_time(local)
    }

    /// The shared time of the last [`update`](Self::update): what is published is stamped with it.
    pub fn now(&self) -> SharedTime {
        self.stamp(self.frame_time)
    }

    /// The state of the connection.
    pub fn stats(&self) -> ClientStats {
        ClientStats { clock: self.clock.stats(), traffic: self.link.traffic }
    }

    /// Sends a reliable, ordered message to the server's game. Before joining, it is held.
    pub fn send_message(&mut self, bytes: &[u8]) -> Result<(), Error> {
        check_game_message(bytes)?;
        if self.stage == Stage::Closed {
            return Err(Error::NotJoined);
        }
        self.post(ToServer::Game(bytes.to_vec()));
        Ok(())
    }

    /// Ends the session. Keep calling [`poll_transmit`](Self::poll_transmit) until it is empty.
    pub fn leave(&mut self) {
        self.leave_final_states();
        self.close("the client left");
    }

    /// The transport's connection has ended.
    pub fn handle_disconnect(&mut self, reason: &str) {
        self.outgoing.clear();
        self.end_session(reason);
    }

    fn close(&mut self, reason: &str) {
        if self.stage != Stage::Closed {
            self.outgoing.push_back(Outgoing::Close(reason.to_owned()));
        }
        self.end_session(reason);
    }

    fn end_session(&mut self, reason: &str) {
        self.tap_link(self.frame_time, |client| Observation::Disconnected { client, reason });
        if std::mem::replace(&mut self.stage, Stage::Closed) != Stage::Closed {
            self.replicas.clear();
            self.tenures.clear();
            self.models.predictor.stage.actors.clear();
            self.emit(ClientEvent::Disconnected { reason: reason.to_owned() });
        }
    }

    fn joined_id(&self) -> Result<ClientId, Error> {
        self.id().ok_or(Error::NotJoined)
    }

    /// Before the first clock sample there is nothing to stamp, so any answer will do.
    fn stamp(&self, local: LocalTime) -> SharedTime {
        self.clock.shared_time(local).unwrap_or_default()
    }
}
