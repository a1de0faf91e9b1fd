//! What a cast needs to know of a session's entities.

use crate::ids::EntityId;
use crate::motion::Body;
use crate::schema::Kind;
use crate::time::SharedTime;

#[derive(Clone, Copy, Debug)]
pub(crate) struct TargetPose {
    pub body: Body,
    pub base: Option<EntityId>,
    /// A bit for each hit shape that is there.
    pub shapes: u16,
}

pub(crate) trait Targets {
    /// Visits each entity that has hit shapes. With it comes a recent pose in the world, if that is cheap to give.
    fn visit_targets(&self, visit: &mut dyn FnMut(EntityId, &Kind, Option<Body>));

    /// `None` if there is no such kind.
    fn entities(&self, kind: &str) -> Option<Vec<EntityId>>;

    /// Relative to its base, and unsmoothed.
    fn pose_at(&self, entity: EntityId, time: SharedTime) -> Option<TargetPose>;

    /// On a client, what the last frame drew, in the world, and the instant that it depicted.
    fn drawn(&self, _: EntityId) -> Option<(SharedTime, TargetPose)> {
        None
    }

    /// On a server, the most that a viewer has reason to delay the entity, apart from its own link. `among_others` counts
    /// the wait for a slower neighbour too, which takes longer to work out.
    fn view_delay_s(&self, _: EntityId, _among_others: bool) -> f64 {
        0.0
    }
}
