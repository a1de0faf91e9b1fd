//! The order in which a server hands things to its transport: reliable messages first, then each client's batch.

use std::collections::VecDeque;

use super::Server;
use super::fan_out::{Batch, Occasion};
use super::peer::Peer;
use crate::ids::ClientId;
use crate::session::{Outgoing, Transmit};
use crate::time::{LocalTime, SharedTime};
use crate::wire::{ToClient, encode};

/// Everything that waits to be sent.
#[derive(Debug, Default)]
pub(super) struct Post {
    letters: VecDeque<(ClientId, Letter)>,
    /// What the last [`Transmit`] borrowed from.
    lent: Option<Outgoing>,
    /// Every client is to be offered a batch.
    round: Option<Occasion>,
    /// As `round`, for the other servers of a world.
    has_made_states: bool,
    waiting: VecDeque<ClientId>,
    pub batch: Batch,
}

#[derive(Debug)]
enum Letter {
    Ready(Outgoing),
    /// Encoded as it leaves, because it says when that was.
    Welcome {
        hello_arrived: SharedTime,
        unix_epoch: Option<SharedTime>,
    },
}

impl Letter {
    fn seal(self, client: ClientId, sent: SharedTime) -> Outgoing {
        match self {
            Self::Ready(outgoing) => outgoing,
            Self::Welcome { hello_arrived, unix_epoch } => {
                Outgoing::Message(encode(&ToClient::Welcome { client, hello_arrived, sent, unix_epoch }))
            }
        }
    }
}

impl Post {
    pub fn send(&mut self, client: ClientId, message: &ToClient) {
        self.letters.push_back((client, Letter::Ready(Outgoing::Message(encode(message)))));
    }

    pub fn welcome(&mut self, client: ClientId, hello_arrived: SharedTime, unix_epoch: Option<SharedTime>) {
        self.letters.push_back((client, Letter::Welcome { hello_arrived, unix_epoch }));
    }

    pub fn close(&mut self, client: ClientId, reason: &str) {
        self.letters.push_back((client, Letter::Ready(Outgoing::Close(reason.to_owned()))));
    }

    /// One client's next letter, ahead of everyone else's.
    pub fn take_letter_to(&mut self, client: ClientId, now: SharedTime) -> Option<Outgoing> {
        let position = self.letters.iter().position(|(to, _)| *to == client)?;
        self.letters.remove(position).map(|(_, letter)| letter.seal(client, now))
    }

    /// The server itself has made a state.
    pub fn note_news(&mut self) {
        self.round = self.round.max(Some(Occasion::News));
        self.has_made_states = true;
    }

    pub fn take_has_made_states(&mut self) -> bool {
        std::mem::take(&mut self.has_made_states)
    }

    pub fn note_tick(&mut self) {
        self.round = Some(Occasion::Tick);
    }

    pub fn schedule(&mut self, client: ClientId, peer: &mut Peer, occasion: Occasion) {
        if peer.schedule.occasion.is_none() {
            self.waiting.push_back(client);
        }
        peer.schedule.occasion = peer.schedule.occasion.max(Some(occasion));
    }

    /// What [`Server::prepare_transmit`] has just made ready.
    pub fn prepared(&self) -> Transmit<'_> {
        self.lent.as_ref().map_or(Transmit::Datagram(&self.batch.datagram), Outgoing::as_transmit)
    }
}

impl Server {
    /// The next thing to send, and to whom. Call it until it returns `None`, with the time at which the bytes
    /// will leave.
    pub fn poll_transmit(&mut self, now: LocalTime) -> Option<(ClientId, Transmit<'_>)> {
        self.clock = self.timebase.shared(now);
        let client = loop {
            self.collect_from_local_player(now);
            let client = self.prepare_transmit(now)?;
            if !self.deliver_to_local_player(client, now) {
                break client;
            }
        };
        Some((client, self.post.prepared()))
    }

    fn prepare_transmit(&mut self, now: LocalTime) -> Option<ClientId> {
        self.announce_newcomers();
        self.post.lent = None;
        if let Some((client, letter)) = self.post.letters.pop_front() {
            let outgoing = letter.seal(client, self.timebase.shared(now));
            if let Some(peer) = self.peers.get_mut(&client) {
                peer.link.traffic.count_sent(&outgoing);
            }
            self.post.lent = Some(outgoing);
            return Some(client);
        }
        if let Some(occasion) = self.post.round.take() {
            for (&client, peer) in self.peers.iter_mut().filter(|(_, peer)| peer.joined) {
                self.post.schedule(client, peer, occasion);
            }
        }
        loop {
            if let Some(client) = self.post.batch.client
                && self.write_datagram(client, now)
            {
                return Some(client);
            }
            let next = self.post.waiting.pop_front()?;
            self.begin_batch(next, now);
        }
    }
}
