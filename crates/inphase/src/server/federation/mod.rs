//! One world on several servers, over any broker that can publish and subscribe.
//!
//! Each entity has one home server, which publishes its states on the topic of the region that it is in. The other
//! servers subscribe to the regions around their clients, and keep a mirror of each entity that they hear of. Any
//! message may be lost, so whatever matters is repeated or times out.

mod export;
mod id_blocks;
mod members;
mod migration;
mod mirror;
mod protocol;
mod regions;
mod timeline;

use std::time::Duration;

use serde::Serialize;

use self::export::Exports;
use self::id_blocks::IdBlocks;
use self::members::Members;
pub use self::members::Neighbour;
use self::migration::Migrations;
use self::mirror::Inquiries;
pub(super) use self::mirror::Mirror;
pub use self::protocol::Topic;
use self::protocol::{Header, Item, Outbox};
use self::regions::Subscriptions;
use self::timeline::Timeline;
use super::Server;
use super::timebase::Timebase;
use crate::error::Error;
use crate::session::MAX_SERVER_NAME_BYTES;
use crate::time::LocalTime;

/// How often clocks are compared, and subscriptions and time-outs are reviewed.
const REVIEW_INTERVAL: Duration = Duration::from_millis(100);
/// A server or an entity that has not been heard of for this long is gone. Several heartbeats fit in it.
const SILENCE_LIMIT: Duration = Duration::from_secs(5);
/// News of entities that is older than this sat in a queue, or comes from another timeline.
const MAX_MESSAGE_AGE_S: f64 = 2.0;

/// A server's part in a federation. It is empty on a lone server.
#[derive(Default)]
pub(super) struct Membership {
    /// Its first block of ids, by which the others know it. A lone server's is zero.
    number: u32,
    name: String,
    ids: IdBlocks,
    members: Members,
    timeline: Timeline,
    subscriptions: Subscriptions,
    exports: Exports,
    inquiries: Inquiries,
    migrations: Migrations,
    outbox: Outbox,
    reviewed: Option<LocalTime>,
}

/// What joins a [`Server`] to the others of its world, in place of a transport. `inphase-cluster` drives it over NATS.
///
/// Every few milliseconds: [`handle_message`](Self::handle_message) for what has arrived, publish what
/// [`poll_transmit`](Self::poll_transmit) gives, and subscribe to [`poll_topics`](Self::poll_topics). The servers
/// trust each other, so let nobody else publish.
#[derive(Debug)]
pub struct Federation<'a>(&'a mut Server);

/// How a server stands with the others.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FederationStatus {
    /// The other servers heard from in the last 5 s.
    pub neighbours: Vec<Neighbour>,
    /// The name of the server whose clock the world follows, while that server is heard from.
    pub time_reference: Option<String>,
    /// Whether this server is on the world's timeline. Accept no client and spawn nothing before that.
    pub synchronised: bool,
    /// Whether making this server the time reference would cause no step in shared time.
    pub may_be_time_reference: bool,
    /// Whether it will soon need [`Federation::add_id_block`].
    pub wants_id_block: bool,
}

impl Server {
    /// Makes this new server one of several that share a world. Viewers see `name` as the home of its entities.
    ///
    /// `id_block` is one of [`Federation::ID_BLOCKS`] that no server of this world has had. It also stands for
    /// this server in [`Federation::set_time_reference`].
    #[doc(hidden)]
    pub fn federate(&mut self, name: &str, id_block: u32) -> Result<Federation<'_>, Error> {
        if self.federation.is_active() || !self.peers.is_empty() || self.world.len() > 0 {
            return Err(Error::InvalidConfig(
                "only a server with no clients or entities can join a world".into(),
            ));
        }
        Error::unless_within(name.len(), MAX_SERVER_NAME_BYTES, "bytes in a server's name")?;
        self.federation.ids.add(id_block)?;
        (self.federation.number, self.federation.name) = (id_block, name.to_owned());
        Ok(Federation(self))
    }

    /// Its link to the other servers, after [`federate`](Self::federate).
    #[doc(hidden)]
    pub fn federation(&mut self) -> Option<Federation<'_>> {
        self.federation.is_active().then_some(Federation(self))
    }

    fn review_federation(&mut self, now: LocalTime) {
        self.federation.members.forget_silent(now);
        self.adopt_world_schema();
        self.show_card(now);
        if let Some(reference) = self.federation.timeline.reference_to_ask() {
            self.federation.outbox.send(Topic::server(reference), &Item::Ping { sent: now });
        }
        self.review_subscriptions(now);
        self.review_migrations(now);
        self.expire_mirrors(now);
        self.federation.exports.note_any_may_be_due();
    }

    fn obey_server(&mut self, header: Header, item: Item, arrived: LocalTime) -> Result<(), Error> {
        let (from, federation) = (header.from, &mut self.federation);
        match item {
            Item::Card(card) => self.receive_card(from, card, arrived)?,
            Item::AskSchema => self.send_schema(from),
            Item::Schema { edition, schema } => self.receive_schema(from, edition, schema.into_schema())?,
            Item::Ping { sent } if federation.timeline.is_synchronised() => {
                federation
                    .outbox
                    .send(Topic::server(from), &Item::Pong { ping_sent: sent, arrived: self.clock });
            }
            Item::Pong { ping_sent, arrived: arrived_there } => {
                if let Some(clock) = federation.timeline.clock_of(from) {
                    clock.record(ping_sent, arrived_there, header.sent, arrived);
                }
            }
            _ if !federation.timeline.is_synchronised()
                || !federation.members.shares_world_with(from)
                || self.clock.secs_since(header.sent).abs() > MAX_MESSAGE_AGE_S => {}
            Item::Ping { .. } => {}
            Item::News(news) => self.receive_news(from, &news, arrived)?,
            Item::AskEntity(entity) => self.describe(entity, from),
            Item::Description(description) => drop(self.receive_description(from, description, arrived)?),
            Item::Gone { entity, time } => self.receive_gone(from, entity, time),
            Item::Cue(cue, policy) => self.receive_foreign_cue(from, cue, policy)?,
            Item::Request { entity, client } => self.receive_foreign_request(entity, client),
            Item::Refusal { entity, client, reason } => self.receive_refusal(entity, client, reason)?,
            Item::Offer(offer) => self.receive_offer(from, *offer, arrived)?,
            Item::Accepted { entity, epoch } => federation.migrations.settle_offer(entity, epoch),
        }
        Ok(())
    }
}

impl Membership {
    pub fn is_active(&self) -> bool {
        self.number != 0
    }
}

impl Federation<'_> {
    /// The blocks of ids. Each serves 16,383 connections.
    pub const ID_BLOCKS: std::ops::Range<u32> = id_blocks::BLOCKS;
    /// The longest message between servers.
    pub const MAX_MESSAGE_BYTES: usize = protocol::MAX_MESSAGE_BYTES;

    /// Takes in another server's message, with the time that it reached the socket. The rest of a malformed one
    /// is dropped.
    pub fn handle_message(&mut self, message: &[u8], arrived: LocalTime) -> Result<(), Error> {
        let (header, items) = protocol::read(message)?;
        if header.from == self.0.federation.number {
            return Ok(());
        }
        self.0.clock = self.0.timebase.shared(arrived);
        items.into_iter().try_for_each(|item| self.0.obey_server(header, item?, arrived))
    }

    /// The next message to publish. Call it until it returns `None`. Drop what cannot be published at once.
    pub fn poll_transmit(&mut self, now: LocalTime) -> Option<(Topic, Vec<u8>)> {
        let server = &mut *self.0;
        server.timebase = Timebase::through(now, server.federation.timeline.advance(now));
        server.clock = server.timebase.shared(now);
        if server.federation.reviewed.is_none_or(|then| has_passed(REVIEW_INTERVAL, then, now)) {
            server.federation.reviewed = Some(now);
            server.review_federation(now);
        }
        server.export_changes(now);
        server.federation.outbox.pop(server.federation.number, server.clock)
    }

    /// All the topics to subscribe to, whenever they have changed.
    pub fn poll_topics(&mut self) -> Option<Vec<Topic>> {
        let federation = &mut self.0.federation;
        let regions = federation.subscriptions.take_if_changed()?;
        Some([Topic::WORLD, Topic::server(federation.number)].into_iter().chain(regions).collect())
    }

    /// Says which server's clock the world follows, by the block that it joined with. All must come to agree.
    pub fn set_time_reference(&mut self, id_block: u32) {
        let federation = &mut self.0.federation;
        federation.timeline.set_reference(id_block, id_block == federation.number);
    }

    /// Gives it another block that no server of this world has had.
    pub fn add_id_block(&mut self, id_block: u32) -> Result<(), Error> {
        self.0.federation.ids.add(id_block)
    }

    /// How it stands with the others.
    pub fn status(&self) -> FederationStatus {
        let federation = &self.0.federation;
        let synchronised = federation.timeline.is_synchronised();
        let reference = federation.timeline.reference();
        FederationStatus {
            neighbours: federation.members.neighbours(),
            time_reference: reference.and_then(|number| federation.name_of(number)).map(str::to_owned),
            synchronised,
            may_be_time_reference: synchronised || federation.members.has_heard_no_timeline(),
            wants_id_block: federation.ids.is_low(),
        }
    }
}

/// A clock that has stepped back counts too, so that no timer can stick.
fn has_passed(span: Duration, since: LocalTime, now: LocalTime) -> bool {
    now.secs_since(since).abs() >= span.as_secs_f64()
}
