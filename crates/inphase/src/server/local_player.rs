//! A listen server's own player: an ordinary client, joined through memory instead of a transport.

use super::Server;
use crate::client::Client;
use crate::error::Error;
use crate::ids::ClientId;
use crate::session::Transmit;
use crate::time::LocalTime;

#[derive(Debug)]
pub(super) struct LocalPlayer {
    id: ClientId,
    pub client: Client,
}

impl Server {
    /// Makes this a listen server, with a new `client` as the host's player. It has joined when this returns.
    ///
    /// The server's [`update`](Self::update) updates it, and [`poll_transmit`](Self::poll_transmit) carries its
    /// traffic without showing it to the transport, so keep polling even with nobody connected.
    pub fn attach_local_player(&mut self, client: Client) -> Result<ClientId, Error> {
        Error::unless_within(usize::from(self.local_player.is_some()) + 1, 1, "local players")?;
        let now = self.timebase.local(self.clock);
        let id = self.accept(now)?;
        self.local_player = Some(Box::new(LocalPlayer { id, client }));
        self.collect_from_local_player(now);
        while let Some(outgoing) = self.post.take_letter_to(id, self.clock) {
            if let Transmit::Close(reason) = outgoing.as_transmit() {
                self.local_player = None;
                return Err(Error::InvalidSchema(reason.to_owned()));
            }
            if let Some(player) = &mut self.local_player {
                deliver(&mut player.client, outgoing.as_transmit(), now);
            }
        }
        Ok(id)
    }

    /// The host's player.
    pub fn local_player(&self) -> Option<&Client> {
        self.local_player.as_ref().map(|player| &player.client)
    }

    /// The host's player, to read its events and publish for it.
    pub fn local_player_mut(&mut self) -> Option<&mut Client> {
        self.local_player.as_mut().map(|player| &mut player.client)
    }

    pub(super) fn collect_from_local_player(&mut self, now: LocalTime) {
        let Some(mut player) = self.local_player.take() else { return };
        while let Some(transmit) = player.client.poll_transmit(now) {
            // A refusal reaches the player as it would any client: by being disconnected, or as a loss.
            let _ = match transmit {
                Transmit::Datagram(bytes) => self.handle_datagram(player.id, bytes, now),
                Transmit::Message(bytes) => self.handle_message(player.id, bytes, now),
                Transmit::Close(reason) => {
                    self.handle_disconnect(player.id, reason);
                    Ok(())
                }
            };
        }
        self.local_player = Some(player);
    }

    /// Returns false if what has been prepared is for another client.
    pub(super) fn deliver_to_local_player(&mut self, to: ClientId, now: LocalTime) -> bool {
        let Some(player) = self.local_player.as_mut().filter(|player| player.id == to) else { return false };
        deliver(&mut player.client, self.post.prepared(), now);
        true
    }
}

fn deliver(client: &mut Client, transmit: Transmit, now: LocalTime) {
    // A client that cannot read a message disconnects, which is how its game hears of it.
    let _ = match transmit {
        Transmit::Datagram(bytes) => client.handle_datagram(bytes, now),
        Transmit::Message(bytes) => client.handle_message(bytes, now),
        Transmit::Close(reason) => {
            client.handle_disconnect(reason);
            Ok(())
        }
    };
}
