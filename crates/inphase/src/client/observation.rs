//! What a client tells its observer at the end of a frame.
//!
//! Comparing the replicas with what the observer has been told finds every arrival, departure and handover, so the code
//! that makes those changes need not know of observers.

use std::collections::BTreeMap;

use super::entity::Entity;
use super::output::Output;
use super::replica::Replica;
use super::world::World;
use crate::ids::{Authority, EntityId};
use crate::observe::{EntityState, Observation, ObserverSlot, StateSource};
use crate::time::SharedTime;

#[derive(Default)]
pub(super) struct Observed {
    /// Each entity's authority, and when it ends if that is known.
    entities: BTreeMap<EntityId, (Authority, Option<SharedTime>)>,
    clock_resets: u32,
}

impl Observed {
    pub fn new(world: &World) -> Self {
        Self { entities: BTreeMap::new(), clock_resets: world.clock.stats().resets }
    }

    pub fn end_frame(&mut self, world: &World, out: &mut Output) {
        let observer = &mut out.observer;
        for (entity, time, changes) in out.shown_changes.drain(..) {
            if let Some(replica) = world.replicas.get(&entity).filter(|_| self.entities.contains_key(&entity))
            {
                observer.tell_properties(time, entity, world.catalog.kind(replica.kind), &changes);
            }
        }
        let (now, resets) = (world.now(), world.clock.stats().resets);
        if std::mem::replace(&mut self.clock_resets, resets) != resets {
            observer.tell(now, Observation::ClockReset);
        }
        for (&entity, replica) in world.replicas.iter() {
            let (kind, authority) = (world.catalog.kind(replica.kind), replica.authority);
            match self.entities.insert(entity, (authority, replica.died)) {
                None => {
                    observer.tell(
                        now,
                        Observation::Appeared { entity, kind, payload: &replica.payload, authority },
                    );
                    if let Some(properties) = &replica.properties {
                        observer.tell_properties(now, entity, kind, &properties.shown.to_edits(|_| true));
                    }
                }
                Some((before, _)) if before != authority => {
                    observer.tell(now, Observation::AuthorityChanged { entity, authority })
                }
                Some(_) => {}
            }
            report_drawn(entity, replica, world, observer);
        }
        for (entity, (_, end)) in
            self.entities.extract_if(.., |entity, _| !world.replicas.contains_key(entity))
        {
            observer.tell(end.unwrap_or(now), Observation::Gone { entity });
        }
        observer.end_update(now, &world.catalog.schema, world.id);
    }
}

fn report_drawn(entity: EntityId, replica: &Replica, world: &World, observer: &mut ObserverSlot) {
    let Some(drawn) = Entity::new(world, entity, replica).filter(Entity::has_motion) else { return };
    let (now, shown, kind) = (world.now(), drawn.shown(), world.catalog.kind(replica.kind));
    if !drawn.is_owned() {
        observer.tell(now, Observation::Shown { entity, shown: &shown, stats: &drawn.stats() });
    }
    if world.id.map(Authority::Predicted) == Some(replica.authority) || replica.base.is_some() {
        let signals: Vec<_> =
            kind.signals.iter().map(|signal| drawn.signal(&signal.name).unwrap_or_default()).collect();
        let (time, body, teleports, source) =
            (shown.time, shown.body(), replica.teleports, StateSource::Estimated);
        let state =
            EntityState { entity, kind, time, body, signals: &signals, teleports, steady: false, source };
        observer.tell(now, Observation::State(state));
    }
}
