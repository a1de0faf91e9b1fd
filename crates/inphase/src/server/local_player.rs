//! A listen server's own player: an ordinary client, joined through memory instead of a transport.

use super::host::Host;
use crate::cause::{Disconnect, DisconnectCause};
use crate::client::Client;
use crate::error::Error;
use crate::ids::ClientId;
use crate::link::{Outgoing, Transmit};
use crate::time::LocalTime;

pub(super) struct LocalPlayer {
    pub id: ClientId,
    pub client: Client,
}

impl LocalPlayer {
    pub fn join(client: Client, host: &mut Host) -> Result<Self, Error> {
        let now = host.world().clock.local(host.world().clock.latest);
        let mut player = Self { id: host.accept(now, None)?, client };
        host.admit(player.id)?;
        player.send_to(host, now);
        while let Some(outgoing) = host.take_outgoing(player.id, now) {
            if let Outgoing::Close(why) = outgoing {
                return Err(Error::InvalidSchema(why.text));
            }
            player.receive(outgoing.as_transmit(), now);
        }
        Ok(player)
    }

    pub fn send_to(&mut self, host: &mut Host, now: LocalTime) {
        while let Some(transmit) = self.client.poll_transmit(now) {
            match transmit {
                Transmit::Datagram(bytes) => host.receive_datagram(self.id, bytes, now),
                Transmit::Message(bytes) => host.receive_message(self.id, bytes, now),
                Transmit::Close(reason) => {
                    host.close(self.id, Disconnect::new(DisconnectCause::Left, reason), false)
                }
            }
        }
    }

    pub fn receive(&mut self, transmit: Transmit, now: LocalTime) {
        // Neither call fails: a client that cannot read a message disconnects, and its game hears of that.
        match transmit {
            Transmit::Datagram(bytes) => _ = self.client.handle_datagram(bytes, now),
            Transmit::Message(bytes) => _ = self.client.handle_message(bytes, now),
            Transmit::Close(reason) => self.client.handle_disconnect(reason),
        }
    }
}
