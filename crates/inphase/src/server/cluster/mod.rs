//! One world on several servers, over any broker that can publish and subscribe.
//!
//! Each entity has one home server, which publishes its states on the topic of the region that it is in. The other
//! servers subscribe to the regions around their clients, and keep a mirror of each entity that they hear of. Any
//! message may be lost, so whatever matters is repeated or times out.

mod export;
mod id_blocks;
mod import;
mod members;
mod message_log;
mod migration;
mod protocol;
mod regions;
mod timeline;
mod timers;

use std::time::Duration;

use serde::Serialize;

use self::export::Exports;
pub(super) use self::id_blocks::BLOCKS;
use self::id_blocks::IdBlocks;
use self::import::Imports;
use self::members::Members;
pub use self::members::Neighbour;
use self::message_log::MessageLog;
use self::migration::Migrations;
pub(super) use self::protocol::MAX_MESSAGE_BYTES;
pub use self::protocol::Topic;
#[cfg(fuzzing)]
pub use self::protocol::read_cluster_message;
use self::protocol::{Description, Header, Item, Outbox, Relayed};
use self::regions::Subscriptions;
use self::timeline::Timeline;
use self::timers::has_passed;
use super::world::{Change, Index, Record, World, authority};
use crate::checks::check_game_message;
use crate::error::Error;
use crate::ids::{Authority, EntityId};
use crate::messages::To;
use crate::motion::Vec3;
use crate::protocol::ToClient;
use crate::time::LocalTime;

/// How often clocks are compared, and subscriptions and time-outs are reviewed.
const REVIEW_INTERVAL: Duration = Duration::from_millis(100);
/// An update that is older than this sat in a queue, or comes from another timeline.
const MAX_MESSAGE_AGE_S: f64 = 2.0;
/// A draining server hands on this many entities at a time, which bounds what it repeats in each review.
const MAX_HANDED_ON_TOGETHER: usize = 256;

/// How a server stands with the others.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Membership {
    /// The other servers heard from in the last 5 s.
    pub neighbours: Vec<Neighbour>,
    /// The name of the server whose clock the world follows, while that server is heard from.
    pub time_reference: Option<String>,
    /// Whether this server is on the world's timeline. Accept no client and spawn nothing before that.
    pub synchronised: bool,
    /// Whether making this server the time reference would cause no step in shared time.
    pub may_be_time_reference: bool,
    /// Whether it will soon need [`add_id_block`](crate::ClusterLink::add_id_block).
    pub wants_id_block: bool,
    /// While it [drains](crate::ClusterLink::drain), the entities that another server has yet to take. It is zero if
    /// no other can take them.
    pub entities_to_hand_on: usize,
    /// The reliable messages from other servers that never came, because the broker was away for over a minute.
    pub messages_lost: u64,
}

/// A server's part in a cluster.
#[derive(Default)]
pub(super) struct Cluster {
    pub ids: IdBlocks,
    pub members: Members,
    pub timeline: Timeline,
    pub is_draining: bool,
    subscriptions: Subscriptions,
    exports: Exports,
    imports: Imports,
    migrations: Migrations,
    messages: MessageLog,
    outbox: Outbox,
    reviewed: Option<LocalTime>,
}

impl Cluster {
    pub fn status(&self, world: &World) -> Membership {
        let synchronised = self.timeline.is_synchronised();
        let can_hand_on = self.is_draining && self.members.successor().is_some();
        Membership {
            neighbours: self.members.neighbours(),
            time_reference: self
                .timeline
                .reference()
                .and_then(|number| world.servers.names.get(&number).cloned()),
            synchronised,
            may_be_time_reference: synchronised || self.members.has_heard_no_timeline(),
            messages_lost: self.messages.lost,
            wants_id_block: self.ids.is_low(),
            entities_to_hand_on: if can_hand_on {
                parked(world).len() + self.migrations.outgoing_count()
            } else {
                0
            },
        }
    }

    pub fn poll_topics(&mut self, own: u32) -> Option<Vec<Topic>> {
        Some(
            [Topic::WORLD, Topic::server(own)]
                .into_iter()
                .chain(self.subscriptions.take_if_changed()?)
                .collect(),
        )
    }

    pub fn apply_change(&mut self, change: &Change, world: &mut World) {
        let (outbox, now) = (&mut self.outbox, world.clock.local(world.clock.latest));
        match *change {
            Change::Spawned { index, .. }
            | Change::State(index)
            | Change::AuthorityChanged { index, .. }
            | Change::Quiet(index) => {
                self.exports.note_change(index);
            }
            Change::Properties { index, time, ref changes, .. } if is_at_home(world, index) => {
                self.exports.note_properties(index, changes, time);
            }
            Change::AudienceChanged(index) if is_at_home(world, index) => {
                self.exports.note_properties(index, &[], world.clock.latest);
            }
            Change::Message { ref envelope, is_local: true, .. } if !matches!(envelope.to, To::Client(client) if world.roster.contains(client)) =>
            {
                if !envelope.names.is_empty() {
                    // What it names must be known to the others first.
                    self.exports.send_changes(world, outbox, now);
                    outbox.close_messages();
                }
                let is_reliable = envelope.definition(&world.catalog.schema).reliable;
                let server =
                    if let To::Client(client) = envelope.to { world.servers.server_of(client) } else { None };
                self.messages.send(
                    Relayed::Message { envelope: envelope.clone(), server },
                    is_reliable,
                    outbox,
                    now,
                );
            }
            Change::Reply { to: client, message: ToClient::Undelivered { message, to, ref refusal } }
                if world.roster.get_any(client).is_none() =>
            {
                self.messages.send(
                    Relayed::Undelivered { client, message, to, refusal: refusal.clone() },
                    true,
                    outbox,
                    now,
                );
            }
            Change::Despawned { index, time, .. } => {
                self.exports.send_despawn(index, time, world, outbox, now)
            }
            Change::HomeChanged(index) if world.entities.record(index).is_mirror() => {
                self.exports.send_properties(index, world, outbox);
                self.exports.end(index);
            }
            Change::Migrating(index) => self.migrations.propose(index, world, outbox),
            Change::Cue { index, ref cue, policy, .. }
                if policy.viewers && !world.entities.record(index).is_mirror() =>
            {
                self.exports.send_cue(index, cue, policy, world, outbox);
            }
            Change::RemoteRequest { index, client } => {
                self.migrations.forward_request(client, index, world, outbox)
            }
            Change::Reply { to: client, message: ToClient::RequestRefused { entity, ref refusal } } => {
                if let Some(server) = world.servers.server_of(client) {
                    outbox.send(
                        Topic::server(server),
                        &Item::Refusal { entity, client, refusal: refusal.clone() },
                    );
                }
            }
            Change::SchemaAdopted => self.members.note_schema_adopted(world),
            _ => {}
        }
    }

    pub fn receive(&mut self, message: &[u8], arrived: LocalTime, world: &mut World) -> Result<(), Error> {
        let (header, mut items) = protocol::read(message)?;
        if header.from == world.servers.own {
            return Ok(());
        }
        world.clock.advance(arrived);
        items.try_for_each(|item| self.apply_item(header, item?, arrived, world))
    }

    /// Follows the time reference, and sees to whatever is due. `viewpoints` has each client's.
    pub fn update<'a>(
        &mut self,
        world: &mut World,
        viewpoints: impl Iterator<Item = &'a [Vec3]>,
        now: LocalTime,
    ) {
        world.clock.align(now, self.timeline.advance(now));
        if self.reviewed.is_some_and(|then| !has_passed(REVIEW_INTERVAL, then, now)) {
            return;
        }
        self.reviewed = Some(now);
        let outbox = &mut self.outbox;
        self.members.review(world, now);
        self.members.send_heartbeat(
            world,
            self.timeline.is_synchronised(),
            self.is_draining,
            self.messages.sent,
            outbox,
            now,
        );
        self.messages.forget_old(now);
        if let Some(reference) = self.timeline.reference_to_ask() {
            outbox.send(Topic::server(reference), &Item::Ping { sent: now });
        }
        self.subscriptions.review(world.config.interest_range_m, viewpoints, now);
        self.migrations.review(world, outbox, now);
        self.imports.review(world, outbox, now);
        self.exports.review(now);
        if let Some(successor) = self.members.successor().filter(|_| self.is_draining) {
            let room = MAX_HANDED_ON_TOGETHER.saturating_sub(self.migrations.outgoing_count());
            parked(world)
                .into_iter()
                .take(room)
                .for_each(|index| authority::hand_on(world, index, successor));
        }
    }

    pub fn poll_transmit(&mut self, world: &mut World, now: LocalTime) -> Option<(Topic, Vec<u8>)> {
        if self.timeline.is_synchronised() {
            self.exports.send_changes(world, &mut self.outbox, now);
        }
        self.outbox.pop(world.servers.own, world.clock.latest)
    }

    fn apply_item(
        &mut self,
        header: Header,
        item: Item,
        arrived: LocalTime,
        world: &mut World,
    ) -> Result<(), Error> {
        let (from, outbox) = (header.from, &mut self.outbox);
        match item {
            Item::Heartbeat(heartbeat) => {
                let messages_sent = heartbeat.messages_sent;
                self.members.receive_heartbeat(from, heartbeat, arrived, world, outbox)?;
                if self.members.shares_world_with(from) {
                    self.messages.catch_up(from, messages_sent, outbox, arrived);
                }
            }
            Item::AskSchema => self.members.send_schema(from, world, outbox),
            Item::Schema { edition, schema } => {
                self.members.receive_schema(from, edition, schema.into_schema(), world)?
            }
            Item::Ping { sent } if self.timeline.is_synchronised() => {
                outbox
                    .send(Topic::server(from), &Item::Pong { ping_sent: sent, arrived: world.clock.latest });
            }
            Item::Pong { ping_sent, arrived: arrived_there } => {
                if let Some(clock) = self.timeline.clock_of(from) {
                    clock.record(ping_sent, arrived_there, header.sent, arrived);
                }
            }
            _ if !self.timeline.is_synchronised()
                || world.clock.latest.secs_since(header.sent).abs() > MAX_MESSAGE_AGE_S => {}
            // An empty server that takes its schema from others has yet to say that it shares this one's.
            Item::Ready { entity, epoch } => self.migrations.receive_ready(entity, epoch, outbox),
            Item::Committed { entity, epoch } => self.migrations.receive_committed(entity, epoch),
            item if self.members.shares_world_with(from) => self.apply_entity_item(from, item, world)?,
            _ => {}
        }
        Ok(())
    }

    fn apply_entity_item(&mut self, from: u32, item: Item, world: &mut World) -> Result<(), Error> {
        let (sender, outbox) = (Topic::server(from), &mut self.outbox);
        match item {
            Item::Update(update) => self.imports.receive_update(from, &update, world, outbox)?,
            Item::AskEntity(entity) => {
                if let Ok(index) = world.find_at_home(entity) {
                    self.exports.send_properties(index, world, outbox);
                    outbox.close_messages();
                    outbox.send(sender, &Item::Description(Description::of(world, index)));
                }
            }
            Item::Description(description) => _ = import::receive_description(from, description, world)?,
            Item::Gone { entity, time, cue_count } => {
                if let Some(index) = find_mirror(world, entity, from) {
                    self.imports.receive_gone(index, time, cue_count, world, outbox);
                }
            }
            Item::Cue { cue, policy, number } => {
                if let Some(index) = find_mirror(world, cue.entity, from) {
                    self.imports.receive_cue(index, (cue, policy), number, world, outbox)?;
                }
            }
            Item::AskMissed { entity, cue_count } => {
                self.exports.resend(entity, cue_count, sender, world, outbox)
            }
            Item::CuesExpired { entity, cue_count } => {
                if let Some(index) = find_mirror(world, entity, from) {
                    import::skip_cues(index, cue_count, world);
                }
            }
            Item::Request { entity, client } if world.servers.server_of(client).is_some() => {
                authority::request(world, client, entity);
            }
            Item::Refusal { entity, client, refusal } => {
                check_game_message(refusal.text.as_bytes())?;
                self.migrations.refuse_if_waiting(entity, client, refusal, world);
            }
            Item::Properties { entity, version, time, edits, audiences } => {
                if let Some(index) = find_mirror(world, entity, from) {
                    self.imports.receive_properties(
                        index,
                        (version, time),
                        (edits, audiences),
                        world,
                        outbox,
                    )?;
                }
            }
            Item::Message { message, number } => {
                self.messages.receive(from, message, number, world, outbox)?
            }
            Item::AskMessages(number) => self.messages.resend(number, sender, outbox),
            Item::MessagesExpired(number) => self.messages.skip_to(from, number),
            Item::Propose { entity, epoch } => outbox.send(sender, &Item::Ready { entity, epoch }),
            Item::Commit(commit) => self.migrations.receive_commit(from, *commit, world, outbox)?,
            _ => {}
        }
        Ok(())
    }
}

fn is_at_home(world: &World, index: Index) -> bool {
    world.entities.is_alive(index) && !world.entities.record(index).is_mirror()
}

fn find_mirror(world: &World, entity: EntityId, home: u32) -> Option<Index> {
    world.entities.find(entity).ok().filter(|&index| world.home_of(index) == home)
}

/// This server's entities that no client controls or answers for.
fn parked(world: &World) -> Vec<Index> {
    let is_kept = |record: &Record| {
        record.custody.reserved.is_some()
            || record.custody.keeper.is_some_and(|keeper| world.roster.get_any(keeper).is_some())
    };
    world
        .entities
        .select(|record| record.authority == Authority::Server && !record.is_mirror() && !is_kept(record))
}
