//! What a client does with the server's datagrams and messages.

use std::time::Duration;

use super::replica::{self, Arrival, Replica};
use super::{Client, ClientEvent, Stage, TimeSource};
use crate::error::Error;
use crate::ids::{ClientId, EntityId};
use crate::session::{EarlyStates, MAX_ENTITIES, MAX_SERVER_NAME_BYTES, check_payload};
use crate::tap::Observation;
use crate::time::{ClockSync, LocalTime, SharedTime};
use crate::wire::{Appearance, Downstream, Inbox, State, ToClient, decode};

/// Entities whose first states may overtake their introductions at one time, as when joining.
const MAX_EARLY_STATES: usize = 4096;

#[derive(Debug)]
pub(super) struct Receiver {
    /// Taken out while a datagram is read.
    decoder: Option<(Inbox, Downstream)>,
    early: EarlyStates,
    ignores_states: bool,
    pub signals: Vec<f64>,
}

impl Default for Receiver {
    fn default() -> Self {
        Self {
            decoder: Some((Inbox::new(MAX_ENTITIES as u32), Downstream::default())),
            early: EarlyStates::new(MAX_EARLY_STATES),
            ignores_states: false,
            signals: Vec::new(),
        }
    }
}

impl Client {
    /// Takes in a datagram, with the time that it reached the socket. A malformed one is dropped, and the
    /// session goes on.
    pub fn handle_datagram(&mut self, datagram: &[u8], arrived: LocalTime) -> Result<(), Error> {
        let joined = self.is_joined();
        let Some((mut inbox, mut packet)) = self.receiver.decoder.take_if(|_| joined) else { return Ok(()) };
        let outcome = self.read_datagram(datagram, arrived, &mut inbox, &mut packet);
        self.receiver.decoder = Some((inbox, packet));
        outcome
    }

    /// Takes in a reliable message, with the time that it reached the socket. A malformed one ends the session.
    pub fn handle_message(&mut self, message: &[u8], arrived: LocalTime) -> Result<(), Error> {
        self.link.traffic.message_bytes_received += message.len() as u64;
        let outcome = decode(message).map_err(Error::from).and_then(|message| self.obey(message, arrived));
        outcome.inspect_err(|error| self.close(&error.to_string()))
    }

    /// Acknowledges states without reading them, so that one core can load a server with hundreds of clients.
    #[doc(hidden)]
    pub fn ignore_states(&mut self) {
        self.receiver.ignores_states = true;
    }

    fn read_datagram(
        &mut self,
        datagram: &[u8],
        arrived: LocalTime,
        inbox: &mut Inbox,
        packet: &mut Downstream,
    ) -> Result<(), Error> {
        let Some((header, mut reader)) = self.link.open(datagram)? else { return Ok(()) };
        packet.read(&mut reader)?;
        if let Some(exchange) = self.link.acks.exchange(&header) {
            self.clock.record(exchange.sent, packet.sent - exchange.held, packet.sent, arrived);
        }
        self.tap_datagram(&header, datagram.len(), packet.sent, arrived);
        let (mut states, arrived_shared) = (inbox.read(reader, &header), self.stamp(arrived));
        while !self.receiver.ignores_states
            && let Some(received) = states.next(&self.catalog.grids)?
        {
            self.link.traffic.states_received += 1;
            self.link.traffic.motion_bits_received += received.motion_bits as u64;
            self.tap(arrived, Observation::StateBits { entity: received.state.entity, bits: received.bits });
            self.take_state(received.state, Some(packet.sent), arrived, arrived_shared);
        }
        if states.was_whole() {
            self.read_model_items(&packet.model_section, arrived)?;
            self.link.acks.accept(header, arrived);
            self.confirmations.note_packet(header.number, packet);
            self.sender.note_received();
            self.settle_packets(arrived);
        }
        Ok(())
    }

    /// Takes a state that came in a message.
    pub(super) fn receive_state(&mut self, state: &State, arrived: LocalTime) {
        self.take_state(state, None, arrived, self.stamp(arrived));
    }

    /// `sent` is the time of the datagram that brought it, if one did.
    fn take_state(
        &mut self,
        state: &State,
        sent: Option<SharedTime>,
        arrived: LocalTime,
        arrived_shared: SharedTime,
    ) {
        let Some(replica) = self.replicas.get_mut(&state.entity).filter(|replica| replica.kind == state.kind)
        else {
            return self.receiver.early.hold(state, arrived);
        };
        let format = self.catalog.format(state.kind);
        let signals = &mut self.receiver.signals;
        signals.clear();
        if !format.kind.signals.is_empty() {
            signals.resize(format.kind.signals.len(), 0.0);
            format.grid.read_signals(state, signals);
        }
        let arrival = Arrival {
            snapshot: format.grid.snapshot(state),
            base: state.setting.base,
            signals,
            arrived: arrived_shared,
        };
        let time = arrival.snapshot.time;

        if replica.is_superseded_by(time, arrived_shared) {
            replica.silence.note_state(state, sent);
            replica.path_delay = sent.map_or(replica.path_delay, |_| arrived_shared.duration_since(time));
        }
        if let Some(echo) = &mut replica.echo {
            echo.push(format, &arrival);
        }
        if !self.tenures.contains_key(&state.entity) {
            // The usual case needs no second look for the replica.
            match arrival.base == replica.base {
                true => replica.push(&arrival),
                false => replica::push(&mut self.replicas, state.entity, arrival),
            }
            if let Some(tapped) = &mut self.tapped {
                tapped.note_received(state, format.kind, &arrival);
            }
        }
    }

    fn obey(&mut self, message: ToClient, arrived: LocalTime) -> Result<(), Error> {
        match (self.stage, message) {
            (Stage::Closed, _) => {}
            (
                Stage::Greeting { hello_sent: Some(hello_sent) },
                ToClient::Welcome { client, hello_arrived, sent, unix_epoch },
            ) => {
                if let (TimeSource::Utc { unix_epoch: ours }, Some(theirs)) =
                    (self.config.time_source, unix_epoch)
                {
                    let offset_ns = theirs.as_nanos().saturating_sub(ours.as_nanos());
                    self.clock = ClockSync::calibrated(SharedTime::from_nanos(offset_ns));
                }
                self.clock.record(hello_sent, hello_arrived, sent, arrived);
                self.join(client, arrived);
            }
            (Stage::Greeting { .. }, _) | (_, ToClient::Welcome { .. }) => {
                return Err(Error::Malformed("the server's welcome is missing or repeated"));
            }
            (_, ToClient::Game(bytes)) => self.emit(ClientEvent::Message(bytes)),
            (_, ToClient::Model(bytes)) => self.read_model_items(&bytes, arrived)?,
            (_, ToClient::Appear(appearance)) => self.receive_appearance(appearance, arrived)?,
            (_, ToClient::Gone { entity, time, despawned }) => {
                self.receive_departure(entity, time, despawned)
            }
            (_, ToClient::SpawnRefused { entity, reason }) => {
                self.emit(ClientEvent::SpawnRefused { entity, reason });
                self.forget(entity);
            }
            (_, ToClient::AuthorityChanged { entity, authority }) => {
                self.receive_authority(entity, authority)
            }
            (_, ToClient::Home { entity, name }) => {
                Error::unless_within(name.len(), MAX_SERVER_NAME_BYTES, "bytes in a server's name")?;
                if let Some(replica) = self.replicas.get_mut(&entity) {
                    replica.home = Some(name.into());
                }
            }
            (_, ToClient::Grant(grant)) => self.receive_grant(grant, arrived)?,
            (_, ToClient::Revoke { entity }) => self.release(entity, None),
            (_, ToClient::RequestRefused { entity, reason }) => {
                self.emit(ClientEvent::AuthorityRefused { entity, reason })
            }
            (_, ToClient::Requested { entity, by }) => {
                self.emit(ClientEvent::AuthorityRequested { entity, client: by })
            }
        }
        Ok(())
    }

    fn join(&mut self, client: ClientId, arrived: LocalTime) {
        (self.stage, self.frame_time) = (Stage::Joined(client), arrived);
        self.emit(ClientEvent::Joined(client));
    }

    fn receive_appearance(&mut self, appearance: Appearance, arrived: LocalTime) -> Result<(), Error> {
        let Appearance { state, payload, born, authority, lag_us } = appearance;
        self.catalog.check(&state)?;
        check_payload(&payload)?;
        if Some(ClientId(state.entity.spawner)) == self.id() && state.entity.serial >= self.next_serial {
            return Err(Error::Malformed("an entity has an id that this client has yet to give out"));
        }
        // Those that a delayed view has yet to let go count too, so leave room for them.
        Error::unless_within(self.replicas.len() + 1, 2 * MAX_ENTITIES, "entities")?;
        let (format, lag) = (self.catalog.format(state.kind), Duration::from_micros(lag_us.into()));
        let replica = self
            .replicas
            .get_or_insert_with(state.entity, || Replica::new(format, payload, born, authority, lag));
        (replica.died, replica.left_sight) = (None, false);
        (replica.authority, replica.viewing) = (authority, Default::default());
        self.views.note_appearance();
        let early = self.receiver.early.take_after(&state);
        self.receive_state(&state, arrived);
        if let Some((state, _)) = early {
            self.receive_state(&state, arrived);
        }
        Ok(())
    }

    fn receive_departure(&mut self, id: EntityId, time: SharedTime, despawned: bool) {
        let me = self.id();
        let Some(replica) = self.replicas.get_mut(&id) else { return };
        (replica.died, replica.left_sight) = (Some(time), !despawned);
        if replica.authority.client() == me {
            self.forget(id);
        }
    }
}
