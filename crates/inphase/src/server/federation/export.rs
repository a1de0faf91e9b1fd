//! Publishes the entities whose home is this server.

use std::time::Duration;

use super::protocol::{Description, Item, News};
use super::{Membership, Topic, has_passed};
use crate::ids::EntityId;
use crate::model::{CuePolicy, WireCue};
use crate::server::Server;
use crate::server::world::{Index, Source};
use crate::time::{LocalTime, SharedTime};

/// An entity with no news is repeated this often, to keep its mirrors alive and to reach new subscribers.
const REPEAT_INTERVAL: Duration = Duration::from_millis(1500);

#[derive(Default)]
pub(super) struct Exports {
    /// By index. `None` for a mirror, and for an entity that has yet to be published.
    last: Vec<Option<Export>>,
    changed: Vec<Index>,
    any_may_be_due: bool,
}

#[derive(Clone, Copy)]
struct Export {
    /// The time of the state, and the tenure.
    version: (SharedTime, u32),
    topic: Topic,
    sent: LocalTime,
}

impl Exports {
    pub fn note_any_may_be_due(&mut self) {
        self.any_may_be_due = true;
    }

    /// Returns the topic that it was last published on.
    pub fn end(&mut self, index: Index) -> Option<Topic> {
        self.last.get_mut(index)?.take().map(|export| export.topic)
    }
}

impl Membership {
    /// Has an entity's news go out without waiting for the next look at them all.
    pub fn note_change(&mut self, index: Index) {
        if self.is_active() && self.exports.changed.len() < self.exports.last.len() {
            self.exports.changed.push(index);
        } else {
            self.exports.any_may_be_due = true;
        }
    }
}

impl Server {
    pub(super) fn export_changes(&mut self, now: LocalTime) {
        if !self.federation.timeline.is_synchronised() {
            return;
        }
        self.announce_newcomers();
        self.federation.exports.last.resize(self.world.records.len(), None);
        while let Some(index) = self.federation.exports.changed.pop() {
            self.export(index, now);
        }
        if std::mem::take(&mut self.federation.exports.any_may_be_due) | self.post.take_has_made_states() {
            (0..self.world.records.len()).for_each(|index| self.export(index, now));
        }
    }

    pub(in crate::server) fn export_despawn(&mut self, index: Index, time: SharedTime) {
        if let Some(topic) = self.federation.exports.end(index) {
            self.federation.outbox.send(topic, &Item::Gone { entity: self.world.record(index).id, time });
        }
    }

    pub(in crate::server) fn export_cue(&mut self, cue: &WireCue, policy: CuePolicy) {
        if self.federation.is_active()
            && policy.viewers
            && let Ok(index) = self.find_at_home(cue.entity)
        {
            let (topic, cue) = (self.topic_of(index), WireCue { moment: None, ..cue.clone() });
            self.federation.outbox.send(topic, &Item::Cue(cue, policy));
        }
    }

    pub(super) fn describe(&mut self, entity: EntityId, to: u32) {
        if let Ok(index) = self.find_at_home(entity) {
            let description = self.description(index);
            self.federation.outbox.send(Topic::server(to), &Item::Description(description));
        }
    }

    pub(super) fn description(&self, index: Index) -> Description {
        let record = self.world.record(index);
        Description { news: self.news(index), payload: record.payload.clone(), born: record.born }
    }

    fn news(&self, index: Index) -> News {
        let record = self.world.record(index);
        News {
            state: self.world.logs[index].newest().clone(),
            authority: record.authority,
            epoch: record.epoch,
        }
    }

    fn export(&mut self, index: Index, now: LocalTime) {
        let record = self.world.records[index].as_ref();
        let Some(record) = record.filter(|record| !matches!(record.source, Source::Mirror(_))) else {
            return;
        };
        let version = (self.world.logs[index].newest().time(), record.epoch);
        let last = self.federation.exports.last[index];
        if last.is_some_and(|last| last.version == version && !has_passed(REPEAT_INTERVAL, last.sent, now)) {
            return;
        }
        let topic = self.topic_of(index);
        let item = if last.is_some() {
            Item::News(self.news(index))
        } else {
            Item::Description(self.description(index))
        };
        self.federation.outbox.send(topic, &item);
        if let Some(left) = last.filter(|last| last.topic != topic) {
            // Otherwise those who listen only there would keep it where it was.
            self.federation.outbox.send(left.topic, &item);
        }
        self.federation.exports.last[index] = Some(Export { version, topic, sent: now });
    }
}
