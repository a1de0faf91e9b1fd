//! The models' part of a client's frame: step them, publish what is owned, show them, and release cues.

use std::any::Any;

use super::Client;
use super::replica::{self, Arrival};
use super::replicas::Replicas;
use crate::ids::{Authority, EntityId};
use crate::model::{ModelFault, Outside, Publication, Role};
use crate::motion::{Body, RateEstimator};
use crate::session::{Catalog, Placement};
use crate::time::SharedTime;
use crate::view::{Shown, View};

struct Known<'a> {
    replicas: &'a Replicas,
    catalog: &'a Catalog,
}

impl Outside for Known<'_> {
    fn body_at(&self, entity: EntityId, time: SharedTime) -> Option<Body> {
        replica::estimate(self.replicas, entity, time).map(|shown| shown.body())
    }

    fn entities(&self, kind: &str) -> Option<Vec<EntityId>> {
        let kind = self.catalog.schema.kind_index(kind).ok()?;
        let alive =
            self.replicas.iter().filter(|(_, replica)| replica.kind == kind && replica.died.is_none());
        Some(alive.map(|(&id, _)| id).collect())
    }

    fn kind_of(&self, entity: EntityId) -> Option<&str> {
        Some(self.catalog.format(self.replicas.get(&entity)?.kind).kind.name())
    }

    fn known_through(&self, entity: EntityId) -> Option<SharedTime> {
        self.replicas.get(&entity)?.track.known_through()
    }
}

impl Client {
    pub(super) fn step_models(&mut self, worlds: &[&dyn Any]) {
        if self.models.can_simulate {
            self.review_simulated_views();
        }
        let known = Known { replicas: &self.replicas, catalog: &self.catalog };
        self.models.predictor.update(
            self.now(),
            &self.clock.stats(),
            self.models.worlds.with(worlds),
            &known,
        );
        let authored =
            self.models.predictor.stage.actors.iter().filter(|actor| actor.side.role != Role::Viewer);
        for id in authored.map(|actor| actor.entity).collect::<Vec<_>>() {
            while let Some(publication) = self.next_publication(id) {
                self.publish_frame(id, &publication);
            }
        }
        self.flush_models();
    }

    fn review_simulated_views(&mut self) {
        let (me, predictor) = (self.id(), &mut self.models.predictor);
        for (&id, replica) in self.replicas.iter().filter(|(_, replica)| replica.authority.client() != me) {
            let kind = self.catalog.format(replica.kind).kind;
            let is_wanted =
                replica.view == View::Simulated && !matches!(replica.authority, Authority::Owner(_));
            match kind.code().filter(|_| kind.simulated_by_viewers) {
                Some(code) if is_wanted => predictor.follow(id, code.clone()),
                Some(_) if predictor.is_following(id) => predictor.stop(id),
                _ => {}
            }
        }
    }

    fn next_publication(&mut self, id: EntityId) -> Option<Publication> {
        let (now, predictor) = (self.now(), &mut self.models.predictor);
        let actor = predictor.stage.get_mut(id)?;
        actor.side.publisher.next(&actor.history, now, &predictor.clock)
    }

    fn publish_frame(&mut self, id: EntityId, publication: &Publication) {
        let Some(format) = self.replicas.get(&id).map(|replica| self.catalog.format(replica.kind)) else {
            return;
        };
        let stage = &mut self.models.predictor.stage;
        let Publication { time, motion, base, is_teleport, is_finished, .. } = *publication;
        if let Some(tenure) = self.tenures.get_mut(&id) {
            stage.write_signals(id, publication, &format.kind.signals, &mut tenure.author.signals);
            stage.write_signals(id, publication, &format.kind.signals, &mut tenure.held_controls);
            if self.place(id, time, Placement { motion, base }, is_teleport).is_err() {
                self.models.predictor.stage.report(id, ModelFault::InvalidMotion);
            }
            if is_finished {
                self.despawn_at(id, time);
            }
        } else if motion.validate().is_ok() {
            // The server sends a predictor no states, yet riders and estimates read the entity's track.
            let mut signals = format.kind.initial_signals();
            stage.write_signals(id, publication, &format.kind.signals, &mut signals);
            let teleports = stage.get(id).map_or(0, |actor| actor.side.publisher.teleports);
            let snapshot = RateEstimator::default().observe(time, &motion, teleports);
            replica::push(
                &mut self.replicas,
                id,
                Arrival { snapshot, base, signals: &signals, arrived: time },
            );
        }
    }

    /// Replaces the tracks' samples of the entities that are stepped here, or are blending back to their track.
    /// `samples` is in the order of ids, and each is relative to its base.
    pub(super) fn show_models(
        &mut self,
        ids: &[EntityId],
        samples: &mut Vec<(EntityId, Option<EntityId>, Shown)>,
    ) {
        for &id in ids {
            let Some(replica) = self.replicas.get(&id) else {
                self.models.predictor.forget_display(id);
                continue;
            };
            let place = samples.binary_search_by_key(&id, |&(id, ..)| id);
            let sample = place.ok().map(|place| samples.remove(place)).map(|(_, base, shown)| (base, shown));
            let settings = &self.catalog.format(replica.kind).kind.view_settings;
            let drawn = |id| self.replicas.get(&id)?.shown;
            let has_died = replica.died.is_some();
            match self.models.predictor.show(id, sample, settings, &drawn) {
                Some((base, shown)) => samples.insert(place.unwrap_or_else(|place| place), (id, base, shown)),
                None if has_died => self.forget(id),
                // It stays known, since the server may yet say that it lives.
                None => self.hide(id),
            }
        }
    }

    pub(super) fn release_cues(&mut self) {
        let is_reached = |id, time| match self.replicas.get(&id) {
            Some(replica) => replica.shown.is_some_and(|shown| shown.time >= time),
            None => true,
        };
        self.models.predictor.release_cues(is_reached);
        self.flush_models();
    }

    /// A signal of the model that this client is stepping, at the instant shown.
    pub(super) fn model_signal(&self, id: EntityId, kind: u8, index: usize) -> Option<f64> {
        let predictor = &self.models.predictor;
        predictor.stage.get(id)?.signal_at(
            predictor.shown_moment(),
            &self.catalog.format(kind).kind.signals[index],
            index,
        )
    }
}
