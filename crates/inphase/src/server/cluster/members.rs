//! Which other servers there are, and whether each has the same schema and range as this one.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::protocol::{Heartbeat, Item, Outbox, Topic};
use super::timers::{SILENCE_LIMIT, has_passed};
use crate::checks::{check_limit, check_server_name};
use crate::error::Error;
use crate::ids::ClientId;
use crate::schema::{Declaration, Schema, mismatch, validate};
use crate::server::world::{World, players};
use crate::time::LocalTime;

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
/// A server that has listened for this long has heard every other, even just after the broker restarts.
const LISTENING_TIME: Duration = Duration::from_secs(2);
const MAX_SERVERS: usize = 1024;
/// A server's clients are in two blocks, apart from the few that stay for days.
const MAX_BLOCKS_IN_USE: usize = 256;

/// Another server of the world.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Neighbour {
    /// The name that it joined with.
    pub name: String,
    /// Why the two ignore each other's entities, if they do.
    pub conflict: Option<String>,
    /// Whether it has the world's time, and so has finished joining.
    pub synchronised: bool,
}

#[derive(Default)]
pub(crate) struct Members {
    others: BTreeMap<u32, Member>,
    /// Counts the schemas that this server has adopted.
    own_edition: u32,
    last_heartbeat: Option<(Heartbeat, LocalTime)>,
    first_review: Option<LocalTime>,
    has_listened: bool,
}

struct Member {
    heartbeat: Heartbeat,
    heard: LocalTime,
    /// The last that it sent, with its edition.
    schema: Option<(u32, Schema)>,
    conflict: Option<String>,
}

impl Member {
    fn schema_in_use(&self) -> Option<&Schema> {
        let (edition, schema) = self.schema.as_ref()?;
        (self.heartbeat.schema_edition == Some(*edition)).then_some(schema)
    }

    fn shares_world(&self) -> bool {
        self.conflict.is_none() && self.schema_in_use().is_some()
    }

    fn judge(&mut self, world: &World) {
        let (ours, theirs) = (world.config.interest_range_m, self.heartbeat.interest_range_m);
        let range =
            |range_m: Option<f64>| range_m.map_or("no limit".to_owned(), |range_m| format!("{range_m} m"));
        self.conflict = if ours == theirs {
            let difference = self.schema_in_use().and_then(|schema| mismatch(&world.catalog.schema, schema));
            difference.map(|difference| format!("taking it for the client, {difference}"))
        } else {
            Some(format!("its interest range is {}, and this server's is {}", range(theirs), range(ours)))
        };
    }

    /// Tells the world its name, and which clients are its.
    fn list(&self, number: u32, world: &mut World) {
        world.servers.names.insert(number, self.heartbeat.name.clone());
        world.servers.id_blocks.retain(|_, server| *server != number);
        if self.shares_world() {
            world.servers.id_blocks.extend(self.heartbeat.id_blocks.iter().map(|&block| (block, number)));
        }
    }
}

impl Members {
    /// The schema that other servers are playing, which a server with none of its own must take.
    pub fn schema_in_use(&self) -> Option<&Schema> {
        self.others.values().find_map(Member::schema_in_use)
    }

    pub(super) fn has_heard_no_timeline(&self) -> bool {
        self.has_listened && !self.others.values().any(|member| member.heartbeat.synchronised)
    }

    pub(super) fn shares_world_with(&self, number: u32) -> bool {
        self.others.get(&number).is_some_and(Member::shares_world)
    }

    /// A server that can take over this one's entities.
    pub(super) fn successor(&self) -> Option<u32> {
        let is_able = |member: &Member| {
            member.conflict.is_none() && member.heartbeat.synchronised && !member.heartbeat.is_draining
        };
        let able = self.others.iter().filter(|(_, member)| is_able(member));
        able.max_by_key(|(_, member)| member.heard).map(|(&number, _)| number)
    }

    pub(super) fn neighbours(&self) -> Vec<Neighbour> {
        let neighbour = |member: &Member| Neighbour {
            name: member.heartbeat.name.clone(),
            conflict: member.conflict.clone(),
            synchronised: member.heartbeat.synchronised,
        };
        self.others.values().map(neighbour).collect()
    }

    pub(super) fn review(&mut self, world: &mut World, now: LocalTime) {
        self.has_listened |= has_passed(LISTENING_TIME, *self.first_review.get_or_insert(now), now);
        for (number, _) in
            self.others.extract_if(.., |_, member| has_passed(SILENCE_LIMIT, member.heard, now))
        {
            world.servers.names.remove(&number);
            world.servers.id_blocks.retain(|_, server| *server != number);
        }
        self.adopt_schema_in_use(world);
    }

    pub(super) fn send_heartbeat(
        &mut self,
        world: &World,
        synchronised: bool,
        is_draining: bool,
        messages_sent: u64,
        outbox: &mut Outbox,
        now: LocalTime,
    ) {
        let mut id_blocks: Vec<_> = world.roster.clients().map(ClientId::block).collect();
        id_blocks.dedup();
        id_blocks.truncate(MAX_BLOCKS_IN_USE);
        let heartbeat = Heartbeat {
            name: world.servers.names[&world.servers.own].clone(),
            id_blocks,
            interest_range_m: world.config.interest_range_m,
            schema_edition: (!world.may_adopt_schema()).then_some(self.own_edition),
            synchronised,
            is_draining,
            messages_sent,
        };
        let is_stale = |(last, sent): &(Heartbeat, LocalTime)| {
            *last != heartbeat || has_passed(HEARTBEAT_INTERVAL, *sent, now)
        };
        if self.last_heartbeat.as_ref().is_none_or(is_stale) {
            outbox.send(Topic::WORLD, &Item::Heartbeat(heartbeat.clone()));
            self.last_heartbeat = Some((heartbeat, now));
        }
    }

    pub(super) fn receive_heartbeat(
        &mut self,
        from: u32,
        heartbeat: Heartbeat,
        heard: LocalTime,
        world: &mut World,
        outbox: &mut Outbox,
    ) -> Result<(), Error> {
        check_server_name(&heartbeat.name)?;
        check_limit(heartbeat.id_blocks.len(), MAX_BLOCKS_IN_USE, "blocks of ids in use")?;
        let known = self.others.remove(&from);
        check_limit(self.others.len() + 2, MAX_SERVERS, "servers in a world")?;
        if known.is_none() {
            // A newcomer should not have to wait for the next heartbeat.
            self.last_heartbeat = None;
        }
        let mut member =
            Member { heartbeat, heard, schema: known.and_then(|known| known.schema), conflict: None };
        if member.heartbeat.schema_edition.is_some() && member.schema_in_use().is_none() {
            outbox.send(Topic::server(from), &Item::AskSchema);
        }
        member.judge(world);
        member.list(from, world);
        self.others.insert(from, member);
        Ok(())
    }

    pub(super) fn send_schema(&self, to: u32, world: &World, outbox: &mut Outbox) {
        let schema = Declaration::of(&world.catalog.schema);
        outbox.send(Topic::server(to), &Item::Schema { edition: self.own_edition, schema });
    }

    pub(super) fn receive_schema(
        &mut self,
        from: u32,
        edition: u32,
        schema: Schema,
        world: &mut World,
    ) -> Result<(), Error> {
        validate(&schema)?;
        if let Some(member) = self.others.get_mut(&from) {
            member.schema = Some((edition, schema));
            member.judge(world);
            member.list(from, world);
        }
        self.adopt_schema_in_use(world);
        Ok(())
    }

    pub(super) fn note_schema_adopted(&mut self, world: &mut World) {
        self.own_edition = self.own_edition.wrapping_add(1);
        for (&number, member) in &mut self.others {
            member.judge(world);
            member.list(number, world);
        }
    }

    fn adopt_schema_in_use(&self, world: &mut World) {
        if let Some(schema) = self.schema_in_use().filter(|_| world.may_adopt_schema())
            && mismatch(&world.catalog.schema, schema).is_some()
        {
            players::adopt_schema(world, schema);
        }
    }
}
