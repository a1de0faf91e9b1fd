//! Carries games' messages to the clients of other servers. Each server numbers its reliable ones and keeps them for a
//! while, and one that finds a gap asks again.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::protocol::{Item, Outbox, Relayed, Topic};
use super::timers::has_passed;
use crate::error::Error;
use crate::link::message_cost;
use crate::protocol::ToClient;
use crate::server::world::{World, messages};
use crate::time::LocalTime;

/// Outlasts a broker's restart.
const KEPT_FOR: Duration = Duration::from_secs(60);
/// Past this the oldest are forgotten early.
const MAX_KEPT_BYTES: usize = 32 << 20;
/// The most that one request draws.
const MAX_RESENT_BYTES: usize = 1 << 20;
/// Longer than a round trip between continents.
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(500);
/// A server that is silent for this long has died.
const READER_LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct MessageLog {
    /// How many reliable messages this server has sent.
    pub sent: u64,
    /// How many of other servers' it has had to do without.
    pub lost: u64,
    kept: VecDeque<(Relayed, LocalTime)>,
    kept_bytes: usize,
    readers: BTreeMap<u32, Reader>,
}

/// This server's place in another's log.
struct Reader {
    next: u64,
    heard: LocalTime,
    asked: Option<LocalTime>,
}

impl MessageLog {
    pub fn send(&mut self, message: Relayed, is_reliable: bool, outbox: &mut Outbox, now: LocalTime) {
        let number = is_reliable.then_some(self.sent);
        outbox.send(Topic::WORLD, &Item::Message { message: message.clone(), number });
        if is_reliable {
            self.sent += 1;
            self.kept_bytes += cost(&message);
            self.kept.push_back((message, now));
            self.forget_old(now);
        }
    }

    pub fn forget_old(&mut self, now: LocalTime) {
        while let Some((message, _)) = self
            .kept
            .pop_front_if(|(_, sent)| self.kept_bytes > MAX_KEPT_BYTES || has_passed(KEPT_FOR, *sent, now))
        {
            self.kept_bytes -= cost(&message);
        }
        self.readers.retain(|_, reader| !has_passed(READER_LIFETIME, reader.heard, now));
    }

    pub fn resend(&self, from_number: u64, to: Topic, outbox: &mut Outbox) {
        let (first, mut bytes) = (self.sent - self.kept.len() as u64, 0);
        if from_number < first {
            outbox.send(to, &Item::MessagesExpired(first));
        }
        let missed = (first..).zip(&self.kept).skip(from_number.saturating_sub(first) as usize);
        for (number, (message, _)) in missed {
            outbox.send(to, &Item::Message { message: message.clone(), number: Some(number) });
            bytes += cost(message);
            if bytes > MAX_RESENT_BYTES {
                return;
            }
        }
    }

    /// Another server has sent this many. Returns whether this one has just that many, and asks for any that it lacks.
    pub fn catch_up(&mut self, server: u32, count: u64, outbox: &mut Outbox, now: LocalTime) -> bool {
        let reader = self.readers.entry(server).or_insert(Reader { next: count, heard: now, asked: None });
        reader.heard = now;
        if reader.next < count && reader.asked.is_none_or(|asked| has_passed(ASK_AGAIN_AFTER, asked, now)) {
            reader.asked = Some(now);
            outbox.send(Topic::server(server), &Item::AskMessages(reader.next));
        }
        reader.next == count
    }

    pub fn skip_to(&mut self, server: u32, number: u64) {
        if let Some(reader) = self.readers.get_mut(&server).filter(|reader| reader.next < number) {
            self.lost = self.lost.saturating_add(number - std::mem::replace(&mut reader.next, number));
        }
    }

    pub fn receive(
        &mut self,
        server: u32,
        message: Relayed,
        number: Option<u64>,
        world: &mut World,
        outbox: &mut Outbox,
    ) -> Result<(), Error> {
        if let Some(number) = number {
            if !self.catch_up(server, number, outbox, world.clock.local(world.clock.latest)) {
                return Ok(());
            }
            self.readers.entry(server).and_modify(|reader| reader.next = number.saturating_add(1));
        }
        match message {
            Relayed::Message { envelope, server: addressee } => {
                envelope.check(&world.catalog.schema)?;
                if addressee.is_none_or(|addressee| addressee == world.servers.own) {
                    messages::receive_from_server(world, envelope);
                }
            }
            Relayed::Undelivered { client, message, to, refusal } if world.roster.contains(client) => {
                world.changes.reply(client, ToClient::Undelivered { message, to, refusal });
            }
            Relayed::Undelivered { .. } => {}
        }
        Ok(())
    }
}

fn cost(message: &Relayed) -> usize {
    message_cost(match message {
        Relayed::Message { envelope, .. } => envelope.size(),
        Relayed::Undelivered { refusal, .. } => refusal.text.len(),
    })
}
