//! What a client tells its observer at the end of a frame.
//!
//! Comparing the replicas with what the observer has been told finds every arrival, departure and handover, so the code
//! that makes those changes need not know of observers. Only an entity that lasts less than a frame has to be
//! noted as it goes.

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
    /// Each entity's kind and authority, and when it ends if that is known.
    entities: BTreeMap<EntityId, (u8, Authority, Option<SharedTime>)>,
    clock_resets: u32,
}

impl Observed {
    pub fn new(world: &World) -> Self {
        Self { entities: BTreeMap::new(), clock_resets: world.clock.stats().resets }
    }

    /// The entity is about to be forgotten, perhaps in the frame that it came in.
    pub fn note_leaving(&mut self, entity: EntityId, world: &World, observer: &mut ObserverSlot) {
        if observer.is_set()
            && let Some(replica) = world.replicas.get(&entity)
            && self.entities.insert(entity, (replica.kind, replica.authority, replica.died)).is_none()
        {
            report_appearance(entity, replica, world, observer);
        }
    }

    pub fn end_frame(world: &World, out: &mut Output) {
        let (observed, observer) = (&mut out.observed, &mut out.observer);
        for (entity, time, changes) in out.shown_changes.drain(..) {
            if let Some(&(kind, ..)) = observed.entities.get(&entity) {
                observer.tell_properties(time, entity, world.catalog.kind(kind), &changes);
            }
        }
        let (now, resets) = (world.now(), world.clock.stats().resets);
        if std::mem::replace(&mut observed.clock_resets, resets) != resets {
            observer.tell(now, Observation::ClockReset);
        }
        for (&entity, replica) in world.replicas.iter() {
            let authority = replica.authority;
            match observed.entities.insert(entity, (replica.kind, authority, replica.died)) {
                None => report_appearance(entity, replica, world, observer),
                Some((_, before, _)) if before != authority => {
                    observer.tell(now, Observation::AuthorityChanged { entity, authority })
                }
                Some(_) => {}
            }
            report_drawn(entity, replica, world, observer);
        }
        for (entity, (.., end)) in
            observed.entities.extract_if(.., |entity, _| !world.replicas.contains_key(entity))
        {
            observer.tell(end.unwrap_or(now), Observation::Gone { entity });
        }
        observer.end_update(now, &world.catalog.schema, world.id);
    }
}

fn report_appearance(entity: EntityId, replica: &Replica, world: &World, observer: &mut ObserverSlot) {
    let (now, kind, authority) = (world.now(), world.catalog.kind(replica.kind), replica.authority);
    observer.tell(now, Observation::Appeared { entity, kind, payload: &replica.payload, authority });
    if let Some(properties) = &replica.properties {
        observer.tell_properties(now, entity, kind, &properties.shown.to_edits(|_| true));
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
