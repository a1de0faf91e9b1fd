//! The models' part of a server's update: step them, deal out their cues, publish them, and send truths.

use std::any::Any;

use super::world::{Index, Source, World};
use super::{Server, ServerEvent};
use crate::ids::{ClientId, EntityId};
use crate::model::{CuePolicy, ModelEvent, ModelFault, Outside, Publication, WireCue, put};
use crate::motion::Body;
use crate::session::{Catalog, Placement, check_base};
use crate::time::SharedTime;
use crate::wire::ToClient;

struct Known<'a> {
    world: &'a World,
    catalog: &'a Catalog,
}

impl Outside for Known<'_> {
    fn body_at(&self, entity: EntityId, time: SharedTime) -> Option<Body> {
        Some(self.world.estimate(self.world.find(entity).ok()?, time, self.catalog))
    }

    fn entities(&self, kind: &str) -> Option<Vec<EntityId>> {
        let kind = self.catalog.schema.kind_index(kind).ok()?;
        let records = self.world.indices().map(|index| self.world.record(index));
        Some(records.filter(|record| record.kind == kind).map(|record| record.id).collect())
    }

    fn kind_of(&self, entity: EntityId) -> Option<&str> {
        Some(self.catalog.format(self.world.record(self.world.find(entity).ok()?).kind).kind.name())
    }
}

impl Known<'_> {
    /// A controller may have its entity's truths, and so may any viewer of a kind that allows it.
    fn may_follow(&self, client: ClientId, entity: EntityId) -> bool {
        self.world.find(entity).map(|index| self.world.record(index)).is_ok_and(|record| {
            record.authority.client() == Some(client)
                || self.catalog.format(record.kind).kind.simulated_by_viewers
                    && record.slot_at(client).is_some()
        })
    }
}

impl Server {
    pub(super) fn step_models(&mut self, worlds: &[&dyn Any]) {
        let known = Known { world: &self.world, catalog: &self.catalog };
        self.models.referee.update(self.frame_time, self.models.worlds.with(worlds), &known);
        self.models.referee.schedule(self.frame_time, |client, entity| known.may_follow(client, entity));
        for (cue, policy) in std::mem::take(&mut self.models.referee.cues) {
            self.deal_cue(cue, policy);
        }
        // Backwards, since a finished entity leaves the stage.
        for actor in (0..self.models.referee.stage.actors.len()).rev() {
            self.publish_actor(actor);
        }
        if self.models.referee.has_news_for_anyone() {
            self.post.note_news();
        }
        self.flush_models();
    }

    fn publish_actor(&mut self, position: usize) {
        loop {
            let referee = &mut self.models.referee;
            let actor = &mut referee.stage.actors[position];
            let Some(publication) =
                actor.side.publisher.next(&actor.history, self.frame_time, &referee.clock)
            else {
                return;
            };
            let Ok(index) = self.world.find(actor.entity) else { return };
            self.publish_frame(index, &publication);
            if publication.is_finished {
                return self.remove(index, publication.time);
            }
        }
    }

    fn publish_frame(&mut self, index: Index, publication: &Publication) {
        let Publication { time, motion, base, is_teleport, .. } = *publication;
        let (id, stage) = (self.world.record(index).id, &mut self.models.referee.stage);
        if motion.validate().is_err() {
            return stage.report(id, ModelFault::InvalidMotion);
        }
        // A base that has just been despawned is left by the model's next step.
        if base.is_some_and(|base| check_base(id, base, |link| self.world.base_of(link)).is_err()) {
            return;
        }
        let (record, log) = self.world.entry(index);
        let Source::Server { author, .. } = &mut record.source else { return };
        let (format, placement) = (self.catalog.format(record.kind), Placement { motion, base });
        stage.write_signals(id, publication, &format.kind.signals, &mut author.signals);
        if is_teleport {
            author.teleport(time, placement, format, log);
        }
        if is_teleport || author.publish(time, placement, format, log) {
            self.post.note_news();
        }
    }

    /// Gives a cue to the game and to each client that sees its entity, as `policy` says.
    pub(super) fn deal_cue(&mut self, cue: WireCue, policy: CuePolicy) {
        self.announce_newcomers();
        self.export_cue(&cue, policy);
        let Ok(record) = self.world.find(cue.entity).map(|index| self.world.record(index)) else { return };
        for &(client, _) in &record.watchers {
            let is_wanted =
                if record.authority.client() == Some(client) { policy.controller } else { policy.viewers };
            if is_wanted {
                self.models.referee.send_cue(client, cue.clone(), policy.reliable);
            }
        }
        if policy.server {
            self.events.push_holding(cue.bytes.len(), ServerEvent::Model(ModelEvent::Cue(cue.into())));
        }
        if !policy.reliable {
            self.post.note_news();
        }
        self.flush_models();
    }

    /// Passes on the referee's faults and reliable items, so that they keep their place among the session's.
    pub(super) fn flush_models(&mut self) {
        for (entity, fault) in self.models.referee.stage.output.faults.drain(..) {
            self.events.push(ServerEvent::Model(ModelEvent::Fault { entity, fault }));
        }
        for (client, item) in self.models.referee.outgoing.drain(..) {
            let mut message = Vec::new();
            put(&mut message, &item);
            self.post.send(client, &ToClient::Model(message));
        }
    }
}
