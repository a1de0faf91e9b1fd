//! One frame of every view.
//!
//! The few entities that models show come first, because they blend from what the last frame drew. Each of the rest
//! is then planned, sampled and drawn while its memory is in the cache. Riders come last, after their bases.

use super::Views;
use crate::client::confirmation::Confirmations;
use crate::client::replica::Replica;
use crate::client::{Client, ClientEvent};
use crate::ids::EntityId;
use crate::time::SharedTime;
use crate::view::{Lead, Shown};
use crate::wire::{Detail, Viewing};

/// An entity, its base, and its pose relative to that.
pub(super) type Sample = (EntityId, Option<EntityId>, Shown);

/// A view has reached an entity's spawn or its despawn.
#[derive(Clone, Copy, Debug)]
pub(super) enum Life {
    Began,
    Ended,
}

#[derive(Clone, Copy)]
struct Frame {
    now: SharedTime,
    /// What every entity follows, in place of its own lead.
    agreed: Option<Lead>,
    /// A review has already had every track plan.
    is_planned: bool,
}

impl Client {
    pub(in crate::client) fn show_entities(&mut self) {
        let (now, me) = (self.now(), self.id());
        let mut frame =
            Frame { now, agreed: self.views.agreed_instant.take().map(Lead::Instant), is_planned: false };
        if self.views.company.begin_frame(now, self.replicas.len()) {
            self.views.company.find_neighbours(&mut self.replicas, &self.catalog, me, self.views.viewpoint);
            for (&id, replica) in self.replicas.iter_mut() {
                self.views.plan(id, replica, &self.confirmations, frame);
            }
            self.views.company.form_parties(&mut self.replicas, self.views.time_offset_s);
            frame.is_planned = true;
        }
        self.views.company.advance();

        let modelled = self.models.predictor.begin_showing();
        let mut samples = std::mem::take(&mut self.views.samples);
        samples.extend(modelled.iter().filter_map(|&id| self.sample_modelled(id, frame)));
        self.show_models(&modelled, &mut samples);
        self.show_tracks(&modelled, frame);
        for &(id, _, shown) in samples.iter().filter(|(_, base, _)| base.is_none()) {
            let life = self.replicas.get_mut(&id).and_then(|replica| replica.draw(shown));
            self.views.lives.extend(life.map(|life| (id, life)));
        }
        self.views.riders.sample(&mut self.replicas, frame.agreed, &mut samples);
        self.views.riders.draw(&samples, &mut self.replicas, &mut self.views.lives);
        samples.clear();
        self.views.samples = samples;
        self.announce_lives();
        self.report_views(now);
    }

    /// The game has just published for an owned entity, so this frame should show that, and its riders on it.
    pub(in crate::client) fn show_published(&mut self, id: EntityId) {
        let (now, is_stepped) = (self.now(), self.models.predictor.role(id).is_some());
        let Some(replica) = self.replicas.get_mut(&id).filter(|_| !is_stepped) else { return };
        let Some(shown) = replica.track.show_authored(now) else { return };
        let base = replica.base;
        if base.is_none() {
            self.views.lives.extend(replica.draw(shown).map(|life| (id, life)));
        }
        self.views.riders.redraw((id, base, shown), &mut self.replicas, &mut self.views.lives);
        self.announce_lives();
    }

    /// What the track of an entity that a model shows has to offer, for blending to or from.
    fn sample_modelled(&mut self, id: EntityId, frame: Frame) -> Option<Sample> {
        let replica = self.replicas.get_mut(&id)?;
        // A model is drawn on its base as that is drawn, and hides a change of base for itself.
        replica.is_boarding = false;
        self.views.plan(id, replica, &self.confirmations, frame);
        let lead = frame.agreed.unwrap_or_else(|| self.views.company.lead_of(replica));
        Some((id, replica.base, replica.track.show(lead)?))
    }

    /// `modelled` is in the order of ids.
    #[inline(never)]
    fn show_tracks(&mut self, modelled: &[EntityId], frame: Frame) {
        for (&id, replica) in self.replicas.iter_mut().filter(|(id, _)| modelled.binary_search(id).is_err()) {
            self.views.plan(id, replica, &self.confirmations, frame);
            if replica.base.is_some() {
                self.views.riders.add(id);
                continue;
            }
            let lead = frame.agreed.unwrap_or_else(|| self.views.company.lead_of(replica));
            let Some(time) = replica.track.advance(lead) else { continue };
            // The two are kept apart so that a plain pose goes from registers straight to its place.
            let life = match replica.track.show_plainly(time) {
                Some(shown) => replica.draw(shown),
                None => replica.draw_fully(time),
            };
            if let Some(life) = life {
                self.views.lives.push((id, life));
            }
        }
    }

    fn announce_lives(&mut self) {
        let mut lives = std::mem::take(&mut self.views.lives);
        lives.retain(|&(id, life)| {
            match life {
                Life::Began => self.emit(ClientEvent::Appeared(id)),
                Life::Ended => self.let_go(id),
            }
            matches!(life, Life::Ended)
        });
        // In one pass, since a whole level may end in one frame.
        if !lives.is_empty() {
            lives.sort_unstable_by_key(|&(id, _)| id);
            self.replicas.retain(|id| lives.binary_search_by_key(&id, |&(ended, _)| ended).is_err());
            lives.clear();
        }
        self.views.lives = lives;
    }
}

impl Views {
    /// Lets an entity's track decide on its delay, and notes any change in what it needs from the server.
    #[inline(always)]
    fn plan(&mut self, id: EntityId, replica: &mut Replica, confirmations: &Confirmations, frame: Frame) {
        if frame.is_planned {
            return;
        }
        if let Some(through) = confirmations.valid_through(&replica.silence) {
            replica.confirm(through);
        }
        replica.track.plan(frame.now, self.time_offset_s);
        if let Some(echo) = &mut replica.echo {
            echo.shown =
                echo.track.plan_and_show(frame.now, self.time_offset_s, frame.agreed.unwrap_or(Lead::Own));
        }
        let watched = replica.echo.as_ref().map_or(&replica.track, |echo| &echo.track);
        let detail = if watched.lives_on_prediction() { Detail::Fine } else { Detail::Coarse };
        let viewing = Viewing { detail, echo: replica.echo.is_some() };
        if std::mem::replace(&mut replica.viewing, viewing) != viewing {
            self.viewings.push((id, viewing));
        }
    }
}

impl Replica {
    /// Takes a pose in the world as this frame's, if the entity exists at that pose's instant.
    #[inline(always)]
    pub(super) fn draw(&mut self, shown: Shown) -> Option<Life> {
        if self.has_died_by(shown.time) {
            return Some(Life::Ended);
        }
        let is_new = self.shown.is_none();
        if is_new && shown.time < self.born {
            return None;
        }
        self.shown = Some(shown);
        is_new.then_some(Life::Began)
    }

    #[inline(never)]
    fn draw_fully(&mut self, time: SharedTime) -> Option<Life> {
        self.track.show_fully(time).and_then(|shown| self.draw(shown))
    }

    #[inline]
    pub(super) fn has_died_by(&self, time: SharedTime) -> bool {
        self.died.is_some_and(|died| time >= died)
    }
}
