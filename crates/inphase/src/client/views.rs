//! Samples every entity's track once a frame, and tells the server what those views need.

use super::replica::{self, Echo, new_track};
use super::{Client, ClientEvent};
use crate::error::Error;
use crate::ids::EntityId;
use crate::motion::Vec3;
use crate::session::MAX_BASE_DEPTH;
use crate::time::SharedTime;
use crate::view::{Shown, View};
use crate::wire::{Detail, ToServer, Viewing};

/// The server reviews who sees what at about this rate, so it has no use for a fresher viewpoint.
const VIEWPOINT_INTERVAL_S: f64 = 0.25;
/// Keeps a message of changed views well under the size limit.
const VIEWINGS_PER_MESSAGE: usize = 2048;

#[derive(Debug, Default)]
pub(super) struct Views {
    viewpoint: Option<Vec3>,
    reported_viewpoint: (Option<Vec3>, SharedTime),
}

impl Client {
    /// Changes how an entity is shown. The instant shown eases to the new view's, so nothing jumps.
    pub fn set_view(&mut self, id: EntityId, view: View) -> Result<(), Error> {
        self.check_simulated(id, view)?;
        let replica = self.replicas.get_mut(&id).ok_or(Error::UnknownEntity(id))?;
        replica.view = view;
        if !self.tenures.contains_key(&id) {
            replica.track.set_view(view);
        }
        Ok(())
    }

    /// Sets where the camera is, for [`View::Auto`] and the server's range of interest. With `None`, the
    /// default, it is wherever the entities that this client controls are.
    pub fn set_viewpoint(&mut self, viewpoint: Option<Vec3>) -> Result<(), Error> {
        crate::Motion::at(viewpoint.unwrap_or_default()).validate()?;
        self.views.viewpoint = viewpoint;
        Ok(())
    }

    /// Has the server send back an entity that this client controls, so that [`Entity::echo`](super::Entity::echo)
    /// shows it as others see it in `view`. `None` stops that.
    pub fn set_echo(&mut self, id: EntityId, view: Option<View>) -> Result<(), Error> {
        let replica = self.replicas.get_mut(&id).ok_or(Error::UnknownEntity(id))?;
        let format = self.catalog.format(replica.kind);
        replica.echo =
            view.map(|view| Box::new(Echo { track: new_track(format, view), base: None, shown: None }));
        Ok(())
    }

    pub(super) fn show_entities(&mut self) {
        let (now, me) = (self.now(), self.id());
        let own = self.replicas.values().find(|replica| replica.authority.client() == me);
        let viewpoint = self.views.viewpoint.or(own.and_then(|replica| Some(replica.shown?.position)));
        let (mut samples, mut viewings) = (Vec::new(), Vec::new());
        for (&id, replica) in &mut self.replicas {
            let rate = self.catalog.format(replica.kind).kind.send_rate_hz;
            let confirmed = self.confirmations.valid_through(&replica.silence, rate);
            if let Some(echo) = &mut replica.echo {
                confirmed.inspect(|&through| echo.track.confirm(through));
                echo.shown = echo.track.sample(now);
            }
            let owned = self.tenures.contains_key(&id);
            confirmed.filter(|_| !owned).inspect(|&through| replica.track.confirm(through));
            if let Some((viewpoint, shown)) = viewpoint.zip(replica.shown) {
                replica.track.set_range(viewpoint.distance(shown.position));
            }
            samples.extend(replica.track.sample(now).map(|shown| (id, replica.base, shown)));
            let watched = replica.echo.as_ref().map_or(&replica.track, |echo| &echo.track);
            let detail =
                if watched.view_in_effect() == View::Present { Detail::Fine } else { Detail::Coarse };
            let viewing = Viewing { detail, echo: replica.echo.is_some() };
            if std::mem::replace(&mut replica.viewing, viewing) != viewing {
                viewings.push((id, viewing));
            }
        }
        self.show_models(&mut samples);
        for depth in 0..=MAX_BASE_DEPTH {
            for &(id, base, shown) in samples.iter().filter(|(_, base, _)| base.is_some() == (depth > 0)) {
                self.present(id, base, shown);
            }
        }
        viewings.chunks(VIEWINGS_PER_MESSAGE).for_each(|chunk| self.post(ToServer::Viewing(chunk.to_vec())));
        let (reported, at) = self.views.reported_viewpoint;
        if reported != self.views.viewpoint && now.secs_since(at).abs() >= VIEWPOINT_INTERVAL_S {
            self.views.reported_viewpoint = (self.views.viewpoint, now);
            self.post(ToServer::Viewpoint(self.views.viewpoint));
        }
    }

    /// The game has just published for an owned entity, so this frame should show that.
    pub(super) fn show_published(&mut self, id: EntityId) {
        let Some(replica) = self.replicas.get(&id) else { return };
        let time = replica.shown.map_or(self.now(), |shown| shown.time);
        if let Some(shown) = replica::estimate(&self.replicas, id, time) {
            self.present(id, None, shown);
        }
    }

    /// Shows a sample that is relative to `base`, and lets the entity appear or go as the sample's time says.
    fn present(&mut self, id: EntityId, base: Option<EntityId>, mut shown: Shown) {
        if let Some(base) = base {
            let Some(base) = self.replicas.get(&base).and_then(|base| base.shown) else { return };
            shown = shown.with_body(shown.body().carried_by(base.body()));
        }
        let Some(replica) = self.replicas.get_mut(&id) else { return };
        if replica.died.is_some_and(|died| shown.time >= died) {
            self.forget(id);
        } else if (replica.shown.is_some() || shown.time >= replica.born)
            && replica.shown.replace(shown).is_none()
        {
            self.emit(ClientEvent::Appeared(id));
        }
    }
}
