//! A client's connection to its server: joining and leaving, reliable messages, and the pace of what it sends.

mod receiver;
mod sender;

use std::collections::VecDeque;

use self::receiver::Receiver;
use self::sender::Sender;
use super::config::{ClientConfig, TimeSource};
use super::event::ClientEvent;
use super::output::Output;
use super::world::{World, messages, properties};
use crate::cause::{Disconnect, DisconnectCause};
use crate::error::Error;
use crate::ids::ReconnectKey;
use crate::link::{Budget, Link, Outgoing, ReceiveWindow, SendWindow, Traffic, Transmit};
use crate::observe::Observation;
use crate::protocol::{Hello, PropertyChanges, Start, ToClient, ToServer, Welcome, decode, encode};
use crate::time::{ClockSync, LocalTime, SharedTime};

/// The budget lets through two intervals of this rate at once, so that slow kinds and slow frames can use it all.
const BURST_RATE_HZ: f64 = 10.0;
/// The session's own messages are never refused, so this is what bounds them if the server stops reading.
const MAX_WAITING_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    New,
    Greeting { hello_sent: LocalTime },
    Joined,
    Closed,
}

pub(super) struct Connection {
    stage: Stage,
    greeting: Vec<u8>,
    pub reconnect_key: Option<ReconnectKey>,
    /// Why the connection has ended, or the server has said that it is about to.
    pub cause: Option<DisconnectCause>,
    time_source: TimeSource,
    link: Link,
    budget: Budget,
    send_window: SendWindow,
    receive_window: ReceiveWindow,
    receiver: Receiver,
    sender: Sender,
    /// All that was waiting when this client closed the connection.
    farewell: VecDeque<Outgoing>,
    /// What the last [`Transmit`] borrowed from.
    lent: Option<Outgoing>,
}

impl Connection {
    pub fn new(config: &ClientConfig) -> Self {
        Self {
            stage: Stage::New,
            greeting: config.greeting.clone(),
            reconnect_key: config.reconnect_key,
            cause: None,
            time_source: config.time_source,
            link: Link::default(),
            budget: Budget::new(config.max_bytes_per_s, BURST_RATE_HZ),
            send_window: SendWindow::default(),
            receive_window: ReceiveWindow::default(),
            receiver: Receiver::new(config.discards_states),
            sender: Sender::new(config.control_interval),
            farewell: VecDeque::new(),
            lent: None,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.stage == Stage::Closed
    }

    pub fn traffic(&self) -> Traffic {
        self.link.traffic
    }

    pub fn budget_bytes_per_s(&self) -> f64 {
        self.budget.bytes_per_s()
    }

    pub fn poll_timeout(&self, world: &World) -> Option<LocalTime> {
        (self.stage == Stage::Joined).then(|| self.sender.next_due(world))
    }

    /// A malformed datagram is counted and dropped.
    pub fn receive_datagram(
        &mut self,
        datagram: &[u8],
        arrived: LocalTime,
        world: &mut World,
        out: &mut Output,
    ) {
        let Some(client) = world.id else { return };
        match self.receiver.read((datagram, arrived), client, &mut self.link, &mut self.budget, world, out) {
            Ok(true) => {
                self.sender.note_received();
                self.settle_packets(arrived, world, out);
            }
            Ok(false) => {}
            Err(_) => self.link.traffic.datagrams_refused += 1,
        }
    }

    /// A malformed message ends the session.
    pub fn receive_message(&mut self, bytes: &[u8], arrived: LocalTime, world: &mut World, out: &mut Output) {
        if self.is_closed() {
            return;
        }
        self.link.traffic.message_bytes_received += bytes.len() as u64;
        if let Err(error) = self.apply_message(bytes, arrived, world, out) {
            self.close(Disconnect::new(DisconnectCause::ProtocolError, error), world, out);
        }
    }

    pub fn poll_transmit(
        &mut self,
        now: LocalTime,
        world: &mut World,
        out: &mut Output,
    ) -> Option<Transmit<'_>> {
        if out.bytes_waiting() > MAX_WAITING_BYTES {
            while out.pop_message().is_some() {}
            let why = "the server has fallen too far behind with this client's reliable messages";
            self.close(Disconnect::new(DisconnectCause::TooSlow, why), world, out);
        }
        if let Some(outgoing) =
            self.farewell.pop_front().or_else(|| self.next_message(now, world, out).map(Outgoing::Message))
        {
            if let Outgoing::Message(bytes) = &outgoing {
                self.link.note_message_sent(bytes.len());
            }
            return Some(self.lent.insert(outgoing).as_transmit());
        }
        let client = world.id?;
        self.settle_packets(now, world, out);
        let is_written = self.sender.poll(client, &mut self.link, &mut self.budget, world, out, now);
        is_written.then_some(Transmit::Datagram(&self.sender.datagram))
    }

    /// Ends the session. What is waiting goes first, whatever the window and the budget.
    pub fn close(&mut self, why: Disconnect, world: &mut World, out: &mut Output) {
        if self.is_closed() {
            return;
        }
        if self.stage == Stage::New {
            self.farewell.push_back(Outgoing::Message(self.hello(world)));
        }
        self.farewell.extend(std::iter::from_fn(|| dequeue(world, out)).map(Outgoing::Message));
        self.farewell.push_back(Outgoing::Message(encode(&ToServer::Closing(why.cause))));
        self.farewell.push_back(Outgoing::Close(why.clone()));
        self.end(why, world, out);
    }

    /// The transport's connection has ended.
    pub fn handle_disconnect(&mut self, why: Disconnect, world: &mut World, out: &mut Output) {
        self.farewell.clear();
        while out.pop_message().is_some() {}
        if !self.is_closed() {
            self.end(Disconnect { cause: self.cause.unwrap_or(why.cause), ..why }, world, out);
        }
    }

    fn hello(&self, world: &World) -> Vec<u8> {
        Hello {
            schema: world.own_schema.clone(),
            greeting: self.greeting.clone(),
            reconnect_key: self.reconnect_key,
        }
        .encode()
    }

    fn end(&mut self, Disconnect { cause, text }: Disconnect, world: &mut World, out: &mut Output) {
        if let Some(client) = world.id {
            out.observer.tell(world.now(), Observation::Disconnected { client, reason: &text });
        }
        (self.stage, self.cause) = (Stage::Closed, Some(cause));
        world.clear(out);
        out.emit(ClientEvent::Disconnected { cause, reason: text });
    }

    fn next_message(&mut self, now: LocalTime, world: &mut World, out: &mut Output) -> Option<Vec<u8>> {
        match self.stage {
            // The server may be asking its game, and holds nothing for a client that has yet to join.
            Stage::Closed | Stage::Greeting { .. } => return None,
            Stage::New => {
                self.stage = Stage::Greeting { hello_sent: now };
                return Some(self.hello(world));
            }
            Stage::Joined => properties::flush_all(world, out),
        }
        if out.events.has_room()
            && let Some(bytes) = self.receive_window.take_update()
        {
            return Some(encode(&ToServer::WindowUpdate(bytes)));
        }
        if out.bytes_waiting() == 0 || !self.send_window.is_open() || !self.budget.allows_message(now) {
            out.hurry_revoked();
            return None;
        }
        let message = dequeue(world, out)?;
        self.send_window.note_sent(message.len());
        self.budget.note_message_sent(message.len());
        Some(message)
    }

    fn apply_message(
        &mut self,
        bytes: &[u8],
        arrived: LocalTime,
        world: &mut World,
        out: &mut Output,
    ) -> Result<(), Error> {
        if let Some(changes) = PropertyChanges::open(bytes).filter(|_| self.stage == Stage::Joined) {
            self.receive_window.note_received(bytes.len())?;
            return properties::receive(world, changes, world.stamp(arrived), out);
        }
        let mut message: ToClient = decode(bytes)?;
        if let ToClient::Cue(cue) = &mut message {
            cue.came_reliably = true;
        }
        message.check(&world.catalog)?;
        if let ToClient::WindowUpdate(bytes) = message {
            return Ok(self.send_window.reopen(bytes)?);
        }
        self.receive_window.note_received(bytes.len())?;
        match (self.stage, message) {
            (_, ToClient::Closing(cause)) => {
                self.cause = Some(cause);
                Ok(())
            }
            (Stage::Joined, message) => messages::apply(world, message, arrived, out),
            (Stage::Greeting { hello_sent }, ToClient::Welcome(welcome)) => {
                self.join(*welcome, hello_sent, arrived, world, out)
            }
            _ => Err(Error::Malformed("the server's welcome is missing")),
        }
    }

    fn join(
        &mut self,
        welcome: Welcome,
        hello_sent: LocalTime,
        arrived: LocalTime,
        world: &mut World,
        out: &mut Output,
    ) -> Result<(), Error> {
        if let Some(schema) = welcome.schema {
            world.adopt_schema(schema)?;
        }
        world.world_check.set_server(welcome.world_digests, &world.catalog)?;
        if let (TimeSource::Utc { unix_epoch: ours }, Some(theirs)) = (self.time_source, welcome.unix_epoch) {
            world.clock = ClockSync::calibrated(SharedTime::from_nanos(
                theirs.as_nanos().saturating_sub(ours.as_nanos()),
            ));
        }
        world.clock.record(hello_sent, welcome.hello_arrived, welcome.sent, arrived);
        (self.stage, world.id, world.frame_time) = (Stage::Joined, Some(welcome.client), arrived);
        out.now = world.now();
        out.emit(ClientEvent::Joined(welcome.client));
        Ok(())
    }

    fn settle_packets(&mut self, now: LocalTime, world: &mut World, out: &mut Output) {
        while let Some(settled) = self.link.poll_settled(now) {
            self.budget.note_settled(&settled, now);
            world.ownership.sender.settle(settled.number, settled.fate);
            world.simulation.settle(settled.number, settled.fate);
            if let Some(client) = world.id.filter(|_| out.observer.is_set()) {
                out.observer.tell_settled(world.stamp(now), client, settled);
            }
        }
    }
}

/// A spawn goes with the motion, signals and properties that the game has given the entity by now.
fn dequeue(world: &mut World, out: &mut Output) -> Option<Vec<u8>> {
    let mut message = out.pop_message()?;
    if let ToServer::Spawn(spawn) = &mut message
        && let Some(owned) = world.ownership.entities.get_mut(&spawn.entity())
    {
        owned.is_unannounced = false;
        let state = owned.flush(&world.catalog);
        let (id, base) = (state.entity, state.setting.base);
        match &mut spawn.start {
            // The server would refuse a base whose own spawn is still to come.
            Start::Owned(first) if base.is_some_and(|base| base.spawner == id.spawner && base > id) => {
                first.signals = state.signals;
            }
            start => *start = Start::Owned(state),
        }
        spawn.properties = properties::take_first_values(world, id);
    }
    Some(encode(&message))
}
