//! Takes in what other servers publish of their entities, and asks again for what was missed.

use std::collections::BTreeMap;
use std::time::Duration;

use super::export::REPEAT_INTERVAL;
use super::protocol::{Description, Item, Outbox, Topic, Update};
use super::timers::{SILENCE_LIMIT, has_passed};
use crate::checks::{check_cue, check_payload};
use crate::error::Error;
use crate::ids::EntityId;
use crate::limits::MAX_ENTITIES;
use crate::model::{CuePolicy, CueRecord};
use crate::properties::Edit;
use crate::server::world::mirrors::{self, Report};
use crate::server::world::{Audiences, Index, Source, World, lifecycle, publishing};
use crate::time::{LocalTime, SharedTime};

/// Longer than a round trip between continents.
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Imports {
    /// When this server last asked about each entity.
    asked: BTreeMap<EntityId, LocalTime>,
}

impl Imports {
    pub fn receive_update(
        &mut self,
        from: u32,
        update: &Update,
        world: &mut World,
        outbox: &mut Outbox,
    ) -> Result<(), Error> {
        let (report, entity) = (report(from, update, world)?, update.state.entity);
        match world.entities.find(entity) {
            Ok(index) if mirrors::update(world, index, &report) => {
                if update.properties_version != world.entities.record(index).properties_version {
                    self.ask(entity, from, &Item::AskEntity(entity), world, outbox);
                }
                self.catch_up(index, update.cue_count, world, outbox);
            }
            Ok(_) => {}
            Err(_) => self.ask(entity, from, &Item::AskEntity(entity), world, outbox),
        }
        Ok(())
    }

    pub fn receive_properties(
        &mut self,
        index: Index,
        (version, time): (u32, SharedTime),
        contents: (Vec<Edit>, Audiences),
        world: &mut World,
        outbox: &mut Outbox,
    ) -> Result<(), Error> {
        let record = world.entities.record(index);
        match version.wrapping_sub(record.properties_version) as i32 {
            ..=0 => {}
            1 => {
                mirrors::update_properties(world, index, time, contents, false)?;
                world.entities.record_mut(index).properties_version = version;
            }
            _ => {
                self.ask(record.id, world.home_of(index), &Item::AskEntity(record.id), world, outbox);
                // The audiences are whole, and what they hide must not wait for the answer.
                mirrors::update_properties(world, index, time, (Vec::new(), contents.1), false)?;
            }
        }
        Ok(())
    }

    pub fn receive_gone(
        &mut self,
        index: Index,
        time: SharedTime,
        cue_count: u32,
        world: &mut World,
        outbox: &mut Outbox,
    ) {
        if self.catch_up(index, cue_count, world, outbox) {
            lifecycle::despawn(world, index, time.min(world.clock.latest));
        }
    }

    pub fn receive_cue(
        &mut self,
        index: Index,
        (cue, policy): (CueRecord, CuePolicy),
        number: Option<u32>,
        world: &mut World,
        outbox: &mut Outbox,
    ) -> Result<(), Error> {
        check_cue(&cue.bytes)?;
        if let Some(number) = number {
            if number <= world.entities.record(index).cue_count
                || !self.catch_up(index, number - 1, world, outbox)
            {
                return Ok(());
            }
            world.entities.count_cue(index);
        }
        publishing::raise_cue(world, index, CueRecord { moment: None, ..cue }, policy.without_server());
        Ok(())
    }

    /// A mirror falls silent when its home dies, the broker is away, its despawn was lost, or it is outside the
    /// regions subscribed to.
    pub fn review(&mut self, world: &mut World, outbox: &mut Outbox, now: LocalTime) {
        self.asked.retain(|_, asked| !has_passed(ASK_AGAIN_AFTER, *asked, now));
        for index in 0..world.entities.records.len() {
            let source = world.entities.records[index].as_ref().map(|record| &record.source);
            let Some(Source::Mirror(mirror)) = source else { continue };
            if has_passed(SILENCE_LIMIT, mirror.heard, now) {
                mirrors::forget(world, index);
            } else if has_passed(REPEAT_INTERVAL + ASK_AGAIN_AFTER, mirror.heard, now) {
                self.catch_up(index, u32::MAX, world, outbox);
            }
        }
    }

    /// Returns whether the mirror has had this many reliable cues, and asks for the rest if not.
    fn catch_up(&mut self, index: Index, wanted: u32, world: &World, outbox: &mut Outbox) -> bool {
        let (entity, cue_count) = (world.entities.record(index).id, world.entities.record(index).cue_count);
        if cue_count < wanted {
            self.ask(entity, world.home_of(index), &Item::AskMissed { entity, cue_count }, world, outbox);
        }
        cue_count >= wanted
    }

    fn ask(&mut self, entity: EntityId, home: u32, question: &Item, world: &World, outbox: &mut Outbox) {
        if self.asked.len() < MAX_ENTITIES && !self.asked.contains_key(&entity) {
            self.asked.insert(entity, world.clock.local(world.clock.latest));
            outbox.send(Topic::server(home), question);
        }
    }
}

/// Returns the mirror, unless this server already knows of a later epoch.
pub(super) fn receive_description(
    from: u32,
    description: Description,
    world: &mut World,
) -> Result<Option<Index>, Error> {
    let Description { update, payload, born, properties, audiences, origin } = description;
    let report = report(from, &update, world)?;
    check_payload(&payload)?;
    let index = match world.entities.find(update.state.entity) {
        Ok(index) if mirrors::update(world, index, &report) => {
            mirrors::update_properties(world, index, world.clock.latest, (properties, audiences), true)?;
            index
        }
        Ok(_) => return Ok(None),
        Err(_) => {
            let index = mirrors::add(world, &report, payload, born, (properties, audiences))?;
            world.entities.record_mut(index).origin = origin.map(Box::new);
            skip_cues(index, update.cue_count, world);
            index
        }
    };
    world.entities.record_mut(index).properties_version = update.properties_version;
    Ok(Some(index))
}

pub(super) fn skip_cues(index: Index, cue_count: u32, world: &mut World) {
    let record = world.entities.record_mut(index);
    record.cue_count = record.cue_count.max(cue_count);
}

fn report<'a>(home: u32, update: &'a Update, world: &World) -> Result<Report<'a>, Error> {
    world.catalog.check(&update.state)?;
    if update.authority.client().is_some_and(|client| world.roster.contains(client)) {
        return Err(Error::Malformed("another server speaks for a client of this one"));
    }
    Ok(Report {
        home,
        state: &update.state,
        authority: update.authority,
        epoch: update.epoch,
        is_quiet: update.is_quiet,
    })
}
