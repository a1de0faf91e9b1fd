//! The server's verdicts on shots, with their Bevy entities.

use bevy_ecs::prelude::*;
use inphase::ServerEvent;
use inphase::model::{HitReport, ModelEvent};

use crate::{NetworkedEntities, ServerNews};

/// On a server or a host: a model's step has [hit](inphase::model::Step::hit) an entity that is still there.
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct Hit {
    /// The entity that was hit.
    pub target: Entity,
    /// The entity that fired. `None` if it was despawned while its projectile flew.
    pub by: Option<Entity>,
    /// The damage, the push and the place.
    pub report: HitReport,
}

pub(crate) fn report(
    mut news: MessageReader<ServerNews>,
    entities: Res<NetworkedEntities>,
    mut hits: MessageWriter<Hit>,
) {
    for ServerNews(event) in news.read() {
        if let ServerEvent::Model(ModelEvent::Hit(report)) = *event
            && let Some(target) = entities.get(report.target)
        {
            hits.write(Hit { target, by: entities.get(report.by), report });
        }
    }
}
