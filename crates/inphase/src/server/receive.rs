//! What a server does with its clients' datagrams and messages.

use super::{Server, ServerEvent};
use crate::error::Error;
use crate::ids::{ClientId, EntityId};
use crate::motion::Motion;
use crate::session::check_game_message;
use crate::tap::Observation;
use crate::time::LocalTime;
use crate::wire::{Inbox, ToServer, Upstream, Viewing, decode};

impl Server {
    /// Takes in a client's datagram, with the time that it reached the socket. One that is malformed or past the
    /// client's rate is dropped, and the session goes on.
    pub fn handle_datagram(
        &mut self,
        client: ClientId,
        datagram: &[u8],
        arrived: LocalTime,
    ) -> Result<(), Error> {
        self.clock = self.timebase.shared(arrived);
        let limit = self.config.max_client_datagrams_per_s as usize;
        let peer = self.joined_peer(client)?;
        if !peer.datagram_rate.try_spend(1.0, arrived) {
            return Err(Error::Limit { what: "datagrams a second", limit });
        }
        let Some((mut inbox, mut packet)) = peer.decoder.take() else { return Ok(()) };
        let outcome = self.read_datagram(client, datagram, arrived, &mut inbox, &mut packet);
        self.joined_peer(client)?.decoder = Some((inbox, packet));
        outcome
    }

    /// Takes in a client's reliable message, with the time that it reached the socket. One that is malformed or
    /// past the client's rates ends its session.
    pub fn handle_message(
        &mut self,
        client: ClientId,
        message: &[u8],
        arrived: LocalTime,
    ) -> Result<(), Error> {
        self.clock = self.timebase.shared(arrived);
        let peer = self.peers.get_mut(&client).ok_or(Error::UnknownClient(client))?;
        peer.link.traffic.message_bytes_received += message.len() as u64;
        let outcome = if !peer.joined {
            self.receive_greeting(client, message, arrived);
            Ok(())
        } else if !peer.message_rate.try_spend(1.0, arrived) {
            Err(Error::Limit {
                what: "messages a second",
                limit: self.config.max_client_messages_per_s as usize,
            })
        } else if !peer.message_byte_rate.try_spend(message.len() as f64, arrived) {
            Err(Error::Limit {
                what: "bytes of messages a second",
                limit: self.config.max_client_message_bytes_per_s as usize,
            })
        } else {
            decode(message).map_err(Error::from).and_then(|message| self.obey(client, message, arrived))
        };
        outcome.inspect_err(|error| self.disconnect(client, &error.to_string()))
    }

    fn read_datagram(
        &mut self,
        client: ClientId,
        datagram: &[u8],
        arrived: LocalTime,
        inbox: &mut Inbox,
        packet: &mut Upstream,
    ) -> Result<(), Error> {
        let Some((header, mut reader)) = self.joined_peer(client)?.link.open(datagram)? else {
            return Ok(());
        };
        packet.read(&mut reader)?;
        self.tap_datagram(client, &header, datagram.len(), arrived);
        let (mut states, mut count, mut motion_bits) = (inbox.read(reader, &header), 0, 0);
        while let Some(received) = states.next(&self.catalog.grids)? {
            (count, motion_bits) = (count + 1, motion_bits + received.motion_bits as u64);
            self.tap(Observation::StateBits { entity: received.state.entity, bits: received.bits });
            self.receive_owner_state(client, received.state, header.number, arrived);
        }
        for control in &packet.controls {
            self.receive_control(client, control, header.number);
        }
        if !states.was_whole() {
            return Ok(());
        }
        self.read_model_section(client, &packet.model_section, arrived)?;

        let peer = self.joined_peer(client)?;
        peer.link.traffic.states_received += count;
        peer.link.traffic.motion_bits_received += motion_bits;
        peer.link.acks.accept(header, arrived);
        if let Some(exchange) = peer.link.acks.exchange(&header) {
            peer.budget.note_round_trip(arrived.duration_since(exchange.sent + exchange.held), arrived);
        }
        Ok(())
    }

    /// A request that has merely been overtaken by events is ignored; only a malformed one is an error.
    fn obey(&mut self, client: ClientId, message: ToServer, arrived: LocalTime) -> Result<(), Error> {
        match message {
            ToServer::Game(bytes) => {
                check_game_message(&bytes)?;
                self.events.push_holding(bytes.len(), ServerEvent::Message { client, bytes });
            }
            ToServer::Model(bytes) => self.read_model_message(client, &bytes)?,
            ToServer::Spawn { state, payload } => self.receive_spawn(client, state, payload, arrived)?,
            ToServer::Despawn { entity, time } => self.receive_despawn(client, entity, time),
            ToServer::Viewing(viewings) => {
                viewings
                    .into_iter()
                    .for_each(|(entity, viewing)| self.receive_viewing(client, entity, viewing));
            }
            ToServer::Viewpoint(viewpoint) => {
                Motion::at(viewpoint.unwrap_or_default()).validate()?;
                self.joined_peer(client)?.viewpoint.set_by_client = viewpoint;
            }
            ToServer::Request { entity } => self.receive_request(client, entity),
            ToServer::Release { last, hidden, successor } => {
                if let Some(index) = self.receive_last_state(client, &last, hidden)? {
                    self.receive_release(index, successor);
                }
            }
            ToServer::Parting { last, hidden } => drop(self.receive_last_state(client, &last, hidden)?),
            ToServer::Hidden { entity, hidden } => self.receive_hidden_state(client, entity, hidden)?,
        }
        Ok(())
    }

    fn receive_viewing(&mut self, client: ClientId, entity: EntityId, viewing: Viewing) {
        let slot = self.world.find(entity).ok().and_then(|index| self.world.record(index).slot_at(client));
        if let Some(sighting) = slot.and_then(|slot| self.peers.get_mut(&client)?.sighting(slot)) {
            sighting.viewing = viewing;
        }
    }
}
