//! Which other servers there are, and whether each has the same schema and range as this one.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::id_blocks::block_of;
use super::protocol::{Card, Item};
use super::{Membership, SILENCE_LIMIT, Topic, has_passed};
use crate::error::Error;
use crate::ids::ClientId;
use crate::schema::Schema;
use crate::server::Server;
use crate::session::MAX_SERVER_NAME_BYTES;
use crate::time::LocalTime;

const CARD_INTERVAL: Duration = Duration::from_secs(1);
/// A server that has listened for this long has heard every other's card, even just after the broker restarts.
const LISTENING_TIME: Duration = Duration::from_secs(2);
const MAX_SERVERS: usize = 1024;
/// A server's clients are in two blocks, apart from the few that stay for days.
const MAX_BLOCKS_ON_CARD: usize = 256;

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
pub(super) struct Members {
    others: BTreeMap<u32, Member>,
    own_edition: u32,
    last_card: Option<(Card, LocalTime)>,
    first_review: Option<LocalTime>,
    has_listened: bool,
}

struct Member {
    card: Card,
    heard: LocalTime,
    /// The last that it sent, with its edition.
    schema: Option<(u32, Schema)>,
    conflict: Option<String>,
}

impl Member {
    fn schema_in_use(&self) -> Option<&Schema> {
        let (edition, schema) = self.schema.as_ref()?;
        (self.card.schema_edition == Some(*edition)).then_some(schema)
    }

    fn shares_world(&self) -> bool {
        self.conflict.is_none() && self.schema_in_use().is_some()
    }
}

impl Members {
    pub fn forget_silent(&mut self, now: LocalTime) {
        self.has_listened |= has_passed(LISTENING_TIME, *self.first_review.get_or_insert(now), now);
        self.others.retain(|_, member| !has_passed(SILENCE_LIMIT, member.heard, now));
    }

    pub fn has_heard_no_timeline(&self) -> bool {
        self.has_listened && !self.others.values().any(|member| member.card.synchronised)
    }

    pub fn shares_world_with(&self, number: u32) -> bool {
        self.others.get(&number).is_some_and(Member::shares_world)
    }

    pub fn was_just_heard(&self, number: u32, now: LocalTime) -> bool {
        self.others.get(&number).is_some_and(|member| !has_passed(CARD_INTERVAL, member.heard, now))
    }

    pub fn neighbours(&self) -> Vec<Neighbour> {
        let neighbour = |member: &Member| Neighbour {
            name: member.card.name.clone(),
            conflict: member.conflict.clone(),
            synchronised: member.card.synchronised,
        };
        self.others.values().map(neighbour).collect()
    }
}

impl Membership {
    pub(super) fn name_of(&self, number: u32) -> Option<&str> {
        let other = self.members.others.get(&number).map(|member| member.card.name.as_str());
        other.or((number == self.number).then_some(&self.name))
    }

    /// The other server that a client is on.
    pub fn server_of(&self, client: ClientId) -> Option<u32> {
        let has_it =
            |member: &Member| member.shares_world() && member.card.id_blocks.contains(&block_of(client));
        self.members.others.iter().find(|(_, member)| has_it(member)).map(|(&number, _)| number)
    }

    /// The schema that other servers are playing, which a server with none of its own must take.
    pub fn world_schema(&self) -> Option<&Schema> {
        self.members.others.values().find_map(Member::schema_in_use)
    }
}

impl Server {
    pub(super) fn show_card(&mut self, now: LocalTime) {
        let mut id_blocks: Vec<_> = self.clients().map(block_of).collect();
        id_blocks.dedup();
        id_blocks.truncate(MAX_BLOCKS_ON_CARD);
        let is_playing = !self.may_adopt_schema();
        let Membership { name, members, timeline, outbox, .. } = &mut self.federation;
        let card = Card {
            name: name.clone(),
            id_blocks,
            interest_range_m: self.config.interest_range_m,
            schema_edition: is_playing.then_some(members.own_edition),
            synchronised: timeline.is_synchronised(),
        };
        if members
            .last_card
            .as_ref()
            .is_none_or(|(last, sent)| *last != card || has_passed(CARD_INTERVAL, *sent, now))
        {
            outbox.send(Topic::WORLD, &Item::Card(card.clone()));
            members.last_card = Some((card, now));
        }
    }

    pub(super) fn receive_card(&mut self, from: u32, card: Card, heard: LocalTime) -> Result<(), Error> {
        Error::unless_within(card.name.len(), MAX_SERVER_NAME_BYTES, "bytes in a server's name")?;
        Error::unless_within(card.id_blocks.len(), MAX_BLOCKS_ON_CARD, "blocks of ids in use")?;
        let Membership { members, outbox, .. } = &mut self.federation;
        let known = members.others.remove(&from);
        Error::unless_within(members.others.len() + 2, MAX_SERVERS, "servers in a world")?;
        if known.is_none() {
            // A newcomer should not have to wait for the next heartbeat.
            members.last_card = None;
        }
        let member = Member { card, heard, schema: known.and_then(|known| known.schema), conflict: None };
        if member.card.schema_edition.is_some() && member.schema_in_use().is_none() {
            outbox.send(Topic::server(from), &Item::AskSchema);
        }
        members.others.insert(from, member);
        self.judge_member(from);
        Ok(())
    }

    pub(super) fn send_schema(&mut self, to: u32) {
        let (edition, schema) = (self.federation.members.own_edition, self.catalog.schema.declare());
        self.federation.outbox.send(Topic::server(to), &Item::Schema { edition, schema });
    }

    pub(super) fn receive_schema(&mut self, from: u32, edition: u32, schema: Schema) -> Result<(), Error> {
        schema.validate()?;
        if let Some(member) = self.federation.members.others.get_mut(&from) {
            member.schema = Some((edition, schema));
        }
        self.adopt_world_schema();
        self.judge_member(from);
        Ok(())
    }

    pub(super) fn adopt_world_schema(&mut self) {
        if self.may_adopt_schema()
            && let Some(schema) = self.federation.world_schema()
            && self.catalog.schema.mismatch(schema).is_some()
        {
            // It was validated as it arrived.
            let _ = self.adopt_schema(schema.clone());
        }
    }

    pub(in crate::server) fn note_new_schema(&mut self) {
        let members = &mut self.federation.members;
        members.own_edition = members.own_edition.wrapping_add(1);
        for number in members.others.keys().copied().collect::<Vec<_>>() {
            self.judge_member(number);
        }
    }

    fn judge_member(&mut self, number: u32) {
        let Some(member) = self.federation.members.others.get_mut(&number) else { return };
        let (ours, theirs) = (self.config.interest_range_m, member.card.interest_range_m);
        let range =
            |range_m: Option<f64>| range_m.map_or("no limit".to_owned(), |range_m| format!("{range_m} m"));
        member.conflict = if ours == theirs {
            let difference = member.schema_in_use().and_then(|schema| self.catalog.schema.mismatch(schema));
            difference.map(|difference| format!("it would be refused as a client: {difference}"))
        } else {
            Some(format!("its interest range is {}, and this server's is {}", range(theirs), range(ours)))
        };
    }
}
