//! Tells the server what this client's views need, and where it looks from.

use crate::client::output::Output;
use crate::client::replica::Replica;
use crate::codec::state::Detail;
use crate::ids::EntityId;
use crate::motion::Vec3;
use crate::protocol::{ToServer, Viewing};
use crate::time::SharedTime;

/// The server reviews who sees what at about this rate, so it has no use for a fresher viewpoint.
const VIEWPOINT_INTERVAL_S: f64 = 0.25;
/// Keeps a message of changed views well under the size limit.
const VIEWINGS_PER_MESSAGE: usize = 2048;

#[derive(Debug, Default)]
pub(super) struct ViewReports {
    changed: Vec<(EntityId, Viewing)>,
    viewpoint: Option<Vec3>,
    viewpoint_sent: SharedTime,
}

impl ViewReports {
    #[inline(always)]
    pub fn note_needs(&mut self, id: EntityId, replica: &mut Replica) {
        let watched = replica.echo.as_ref().map_or(&replica.track, |echo| &echo.track);
        let detail = if watched.lives_on_prediction() { Detail::Fine } else { Detail::Coarse };
        let viewing = Viewing { detail, echo: replica.echo.is_some() };
        if std::mem::replace(&mut replica.viewing, viewing) != viewing {
            self.changed.push((id, viewing));
        }
    }

    pub fn send(&mut self, viewpoint: Option<Vec3>, now: SharedTime, out: &mut Output) {
        for viewings in self.changed.chunks(VIEWINGS_PER_MESSAGE) {
            out.send(ToServer::Viewing(viewings.to_vec()));
        }
        self.changed.clear();
        if self.viewpoint != viewpoint && now.secs_since(self.viewpoint_sent).abs() >= VIEWPOINT_INTERVAL_S {
            (self.viewpoint, self.viewpoint_sent) = (viewpoint, now);
            out.send(ToServer::Viewpoint(viewpoint));
        }
    }
}
