//! Publishes the entities whose home is this server.

use std::collections::BTreeMap;
use std::time::Duration;

use super::protocol::{Description, Item, Outbox, Topic, Update};
use super::regions::topic_of;
use super::timers::{SILENCE_LIMIT, has_passed};
use crate::ids::EntityId;
use crate::model::{CuePolicy, CueRecord};
use crate::properties::{DirtyProperties, Edit, PropertySet};
use crate::server::world::{Index, World};
use crate::time::{LocalTime, SharedTime};

/// An entity with no new state is repeated this often, to keep its mirrors alive and to reach new subscribers.
pub(super) const REPEAT_INTERVAL: Duration = Duration::from_millis(1500);
/// Reliable cues and despawns are kept for longer than a mirror survives without them.
const KEPT_FOR: Duration = SILENCE_LIMIT.saturating_mul(2);
/// All that 512 clients can raise in that time at 50 a second. Later ones are sent only once.
const MAX_KEPT: usize = 1 << 18;
/// Where a despawn is kept among its entity's cues.
const AFTER_ALL_CUES: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Exports {
    /// By index. `None` for a mirror, and for an entity that has yet to be published.
    last: Vec<Option<Export>>,
    changed: Vec<Index>,
    /// The properties that have changed since the last were published, and when the newest did.
    dirty: BTreeMap<Index, (DirtyProperties, SharedTime)>,
    any_may_be_due: bool,
    server_states_seen: u64,
    /// What a mirror may have missed, by entity and cue number.
    kept: BTreeMap<(EntityId, u32), (Item, LocalTime)>,
}

#[derive(Clone, Copy)]
struct Export {
    /// The time of the state, the epoch, and whether the controller is quiet.
    version: (SharedTime, u32, bool),
    topic: Topic,
    sent: LocalTime,
}

impl Exports {
    /// Has an entity's update go out without waiting for the next look at them all.
    pub fn note_change(&mut self, index: Index) {
        if self.changed.len() < self.last.len() {
            self.changed.push(index);
        } else {
            self.any_may_be_due = true;
        }
    }

    /// With no changes, it is the audiences that are to go.
    pub fn note_properties(&mut self, index: Index, changes: &[Edit], time: SharedTime) {
        let (dirty, newest) = self.dirty.entry(index).or_default();
        changes.iter().for_each(|change| dirty.mark(change));
        *newest = time;
    }

    /// Publishes an entity's changed properties as its next version.
    pub fn send_properties(&mut self, index: Index, world: &mut World, outbox: &mut Outbox) {
        let Some((mut dirty, time)) = self.dirty.remove(&index) else { return };
        let record = world.entities.record_mut(index);
        record.properties_version = record.properties_version.wrapping_add(1);
        // Until it has been published, its description will have them.
        if let Some(Some(export)) = self.last.get(index) {
            let edits =
                dirty.take_edits(&record.properties, PropertySet::ALL, world.catalog.kind(record.kind));
            let (entity, version, audiences) =
                (record.id, record.properties_version, record.audiences.clone());
            outbox.send(export.topic, &Item::Properties { entity, version, time, edits, audiences });
        }
    }

    pub fn review(&mut self, now: LocalTime) {
        self.any_may_be_due = true;
        self.kept.retain(|_, (_, since)| !has_passed(KEPT_FOR, *since, now));
    }

    /// Returns the topic that the entity was last published on.
    pub fn end(&mut self, index: Index) -> Option<Topic> {
        self.dirty.remove(&index);
        self.last.get_mut(index)?.take().map(|export| export.topic)
    }

    pub fn send_changes(&mut self, world: &mut World, outbox: &mut Outbox, now: LocalTime) {
        while let Some((&index, _)) = self.dirty.first_key_value() {
            self.send_properties(index, world, outbox);
        }
        while let Some(index) = self.changed.pop() {
            self.send_if_due(index, world, outbox, now);
        }
        let server_states = world.changes.server_states;
        self.any_may_be_due |=
            std::mem::replace(&mut self.server_states_seen, server_states) != server_states;
        if std::mem::take(&mut self.any_may_be_due) {
            (0..world.entities.records.len()).for_each(|index| self.send_if_due(index, world, outbox, now));
        }
    }

    pub fn send_despawn(
        &mut self,
        index: Index,
        time: SharedTime,
        world: &World,
        outbox: &mut Outbox,
        now: LocalTime,
    ) {
        let Some(topic) = self.end(index) else { return };
        let record = world.entities.record(index);
        let item = Item::Gone { entity: record.id, time, cue_count: record.cue_count };
        outbox.send(topic, &item);
        self.keep(record.id, AFTER_ALL_CUES, item, now);
    }

    pub fn send_cue(
        &mut self,
        index: Index,
        cue: &CueRecord,
        policy: CuePolicy,
        world: &mut World,
        outbox: &mut Outbox,
    ) {
        let now = world.clock.local(world.clock.latest);
        if self.last.get(index).is_none_or(Option::is_none) {
            self.send(index, world, outbox, now);
        }
        let number = policy.reliable.then(|| world.entities.count_cue(index));
        let item = Item::Cue { cue: CueRecord { moment: None, ..cue.clone() }, policy, number };
        outbox.send(topic_of(world, index), &item);
        if let Some(number) = number {
            self.keep(cue.entity, number, item, now);
        }
    }

    /// Answers a mirror that has had `cue_count` of an entity's cues.
    pub fn resend(&self, entity: EntityId, cue_count: u32, to: Topic, world: &World, outbox: &mut Outbox) {
        let mut missed =
            self.kept.range((entity, cue_count.saturating_add(1))..=(entity, AFTER_ALL_CUES)).peekable();
        let expired = match missed.peek() {
            Some((_, (Item::Gone { cue_count, .. }, _))) => Some(*cue_count),
            Some(((_, first), _)) => Some(first - 1),
            None => world.find_at_home(entity).ok().map(|index| world.entities.record(index).cue_count),
        };
        if let Some(cue_count) = expired.filter(|&expired| expired > cue_count) {
            outbox.send(to, &Item::CuesExpired { entity, cue_count });
        }
        missed.for_each(|(_, (item, _))| outbox.send(to, item));
    }

    fn keep(&mut self, entity: EntityId, number: u32, item: Item, now: LocalTime) {
        if self.kept.len() < MAX_KEPT {
            self.kept.insert((entity, number), (item, now));
        }
    }

    fn send_if_due(&mut self, index: Index, world: &World, outbox: &mut Outbox, now: LocalTime) {
        if world.entities.records[index].as_ref().is_none_or(|record| record.is_mirror()) {
            return;
        }
        let is_current = |last: &Export| {
            last.version == version(world, index) && !has_passed(REPEAT_INTERVAL, last.sent, now)
        };
        if !self.last.get(index).and_then(Option::as_ref).is_some_and(is_current) {
            self.send(index, world, outbox, now);
        }
    }

    fn send(&mut self, index: Index, world: &World, outbox: &mut Outbox, now: LocalTime) {
        self.last.resize(world.entities.records.len(), None);
        let topic = topic_of(world, index);
        let last = self.last[index].replace(Export { version: version(world, index), topic, sent: now });
        let item = match last {
            Some(_) => Item::Update(Update::of(world, index)),
            None => Item::Description(Description::of(world, index)),
        };
        outbox.send(topic, &item);
        if let Some(left) = last.filter(|last| last.topic != topic) {
            // Otherwise those who listen only there would keep it where it was.
            outbox.send(left.topic, &item);
        }
    }
}

fn version(world: &World, index: Index) -> (SharedTime, u32, bool) {
    let record = world.entities.record(index);
    (world.entities.logs[index].newest().time(), record.epoch, record.is_quiet)
}
