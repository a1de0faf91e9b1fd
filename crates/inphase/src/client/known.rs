//! A client's entities as a model's step sees them.

use super::replicas::Replicas;
use crate::catalog::Catalog;
use crate::ids::EntityId;
use crate::model::{KnownEntities, TargetPose, Targets};
use crate::motion::Body;
use crate::properties::EntityProperties;
use crate::schema::Kind;
use crate::time::SharedTime;

pub(super) struct Known<'a>(pub &'a Replicas, pub &'a Catalog);

impl KnownEntities for Known<'_> {
    fn body_at(&self, entity: EntityId, time: SharedTime) -> Option<Body> {
        self.0.estimate(entity, time).map(|shown| shown.body())
    }

    fn kind_of(&self, entity: EntityId) -> Option<&str> {
        Some(self.1.kind(self.0.get(&entity)?.kind).name())
    }

    fn riders(&self, base: EntityId) -> Vec<EntityId> {
        let riders =
            self.0.iter().filter(|(_, replica)| replica.base == Some(base) && replica.died.is_none());
        riders.map(|(&id, _)| id).collect()
    }

    fn signal(&self, entity: EntityId, name: &str) -> Option<(usize, f64)> {
        let replica = self.0.get(&entity)?;
        let kind = self.1.kind(replica.kind);
        let index = kind.signal_index(name.into()).filter(|&index| !kind.signals[index].local)?;
        Some((index, *replica.track.newest_signals().get(index)?))
    }

    fn properties(&self, entity: EntityId) -> Option<EntityProperties<'_>> {
        let replica = self.0.get(&entity)?;
        Some(EntityProperties {
            kind: self.1.kind(replica.kind),
            store: &replica.properties.as_ref()?.newest,
        })
    }

    fn known_through(&self, entity: EntityId) -> Option<SharedTime> {
        self.0.get(&entity)?.track.known_through()
    }
}

impl Targets for Known<'_> {
    fn visit_targets(&self, visit: &mut dyn FnMut(EntityId, &Kind, Option<Body>)) {
        for (&id, replica) in self.0.iter() {
            let kind = self.1.kind(replica.kind);
            if let Some(shown) = replica.shown.filter(|_| !kind.hit_shapes.is_empty()) {
                visit(id, kind, Some(shown.body()));
            }
        }
    }

    fn entities(&self, kind: &str) -> Option<Vec<EntityId>> {
        let kind = self.1.schema.kind_index(kind.into()).ok()?;
        let alive = self.0.iter().filter(|(_, replica)| replica.kind == kind && replica.died.is_none());
        Some(alive.map(|(&id, _)| id).collect())
    }

    /// A track has no shapes but those drawn, and none at all until an entity that this client steps has published.
    fn pose_at(&self, entity: EntityId, time: SharedTime) -> Option<TargetPose> {
        let (replica, drawn) = (self.0.get(&entity)?, self.drawn(entity).map(|(_, drawn)| drawn));
        let Some(body) = replica.track.body_at(time) else {
            return drawn.map(|drawn| TargetPose { base: None, ..drawn });
        };
        Some(TargetPose { body, base: replica.base, shapes: drawn.map_or(0, |drawn| drawn.shapes) })
    }

    fn drawn(&self, entity: EntityId) -> Option<(SharedTime, TargetPose)> {
        let replica = self.0.get(&entity)?;
        let (shown, shapes) =
            (replica.shown?, self.1.kind(replica.kind).active_shapes(replica.track.signals()));
        Some((shown.time, TargetPose { body: shown.body(), base: replica.base, shapes }))
    }
}
