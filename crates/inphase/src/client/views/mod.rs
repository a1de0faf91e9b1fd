//! What a game can choose about its views, and what the server is told of them.

mod company;
mod neighbours;
mod riders;
mod show;

pub(super) use company::Ties;

use self::company::Company;
use self::riders::Riders;
use self::show::{Life, Sample};
use super::Client;
use super::replica::{Echo, Replica};
use crate::error::Error;
use crate::ids::EntityId;
use crate::motion::{Motion, Vec3};
use crate::time::SharedTime;
use crate::view::{View, check_time_offset};
use crate::wire::{ToServer, Viewing};

/// The server reviews who sees what at about this rate, so it has no use for a fresher viewpoint.
const VIEWPOINT_INTERVAL_S: f64 = 0.25;
/// Keeps a message of changed views well under the size limit.
const VIEWINGS_PER_MESSAGE: usize = 2048;

#[derive(Debug, Default)]
pub(super) struct Views {
    viewpoint: Option<Vec3>,
    reported_viewpoint: (Option<Vec3>, SharedTime),
    time_offset_s: f64,
    /// What the next frame is to show, in place of each view's own choice.
    agreed_instant: Option<SharedTime>,
    company: Company,
    riders: Riders,
    // These are refilled in each frame, and kept for their memory.
    samples: Vec<Sample>,
    lives: Vec<(EntityId, Life)>,
    viewings: Vec<(EntityId, Viewing)>,
}

impl Views {
    /// A newcomer needs a range and a party, even if it only takes the place of one that went.
    pub fn note_appearance(&mut self) {
        self.company.note_change();
    }
}

impl Client {
    /// Changes how an entity is shown. The instant shown eases to the new view's, so nothing jumps.
    pub fn set_view(&mut self, id: EntityId, view: View) -> Result<(), Error> {
        self.check_simulated(id, view)?;
        let replica = self.replica_to_change(id)?;
        replica.view = view;
        replica.track.set_view(view);
        Ok(())
    }

    /// Sets where the camera is, for [`View::Auto`] and the server's range of interest. With `None`, the
    /// default, it is wherever the entities that this client controls are.
    pub fn set_viewpoint(&mut self, viewpoint: Option<Vec3>) -> Result<(), Error> {
        Motion::at(viewpoint.unwrap_or_default()).validate()?;
        self.views.viewpoint = viewpoint;
        Ok(())
    }

    /// Shows all the entities of one group at one instant, however far apart they are: that of the member which
    /// needs the longest delay. Group numbers are your own, and `None` takes the entity out of its group.
    ///
    /// Entities that this client controls keep their own instant.
    pub fn set_group(&mut self, id: EntityId, group: Option<u32>) -> Result<(), Error> {
        self.replica_to_change(id)?.ties.group = group;
        Ok(())
    }

    /// Shows every remote entity this much later than its view would, or earlier if negative: to make up for a
    /// display's own lag, say. The limit is 10 s either way, and the change eases in.
    pub fn set_time_offset_s(&mut self, offset_s: f64) -> Result<(), Error> {
        check_time_offset(offset_s).map_err(Error::InvalidConfig)?;
        self.views.time_offset_s = offset_s;
        self.views.company.note_change();
        Ok(())
    }

    /// As [`set_time_offset_s`](Self::set_time_offset_s) for one entity, on top of that and of its kind's
    /// [offset](crate::ViewSettings::time_offset_s). A rider takes its base's.
    pub fn set_entity_time_offset_s(&mut self, id: EntityId, offset_s: f64) -> Result<(), Error> {
        check_time_offset(offset_s).map_err(Error::InvalidConfig)?;
        self.replica_to_change(id)?.track.offset_by(offset_s);
        Ok(())
    }

    /// Makes the next [`update`](Self::update) show every remote entity at exactly this instant, whatever its view
    /// and offsets. Several clients that are given one instant draw one picture, as the screens of a cockpit must.
    ///
    /// Call it before each update. When you stop, each view eases back to its own instant.
    pub fn show_next_at(&mut self, instant: SharedTime) {
        self.views.agreed_instant = Some(instant);
    }

    /// Has the server send back an entity that this client controls, so that [`Entity::echo`](super::Entity::echo)
    /// shows it as others see it in `view`. `None` stops that.
    pub fn set_echo(&mut self, id: EntityId, view: Option<View>) -> Result<(), Error> {
        let replica = self.replicas.get_mut(&id).ok_or(Error::UnknownEntity(id))?;
        replica.echo = view.map(|view| Box::new(Echo::new(self.catalog.format(replica.kind), view)));
        Ok(())
    }

    fn replica_to_change(&mut self, id: EntityId) -> Result<&mut Replica, Error> {
        self.views.company.note_change();
        self.replicas.get_mut(&id).ok_or(Error::UnknownEntity(id))
    }

    fn report_views(&mut self, now: SharedTime) {
        while !self.views.viewings.is_empty() {
            let kept = self.views.viewings.len().saturating_sub(VIEWINGS_PER_MESSAGE);
            let viewings = self.views.viewings.drain(kept..).collect();
            self.post(ToServer::Viewing(viewings));
        }
        let (reported, at) = self.views.reported_viewpoint;
        if reported != self.views.viewpoint && now.secs_since(at).abs() >= VIEWPOINT_INTERVAL_S {
            self.views.reported_viewpoint = (self.views.viewpoint, now);
            self.post(ToServer::Viewpoint(self.views.viewpoint));
        }
    }
}
