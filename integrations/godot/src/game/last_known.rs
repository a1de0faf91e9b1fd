//! What was last known of each entity, for one that comes and goes between two ticks.
//!
//! The core never lists such an entity, but passes on its cues, and those need a node.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use inphase::observe::{Observation, Observer};
use inphase::{Body, ClientId, EntityId, Kind, PropertyId, SharedTime};

/// It holds the entities that the core does, and those that have gone since the last tick. Clones share them.
#[derive(Clone, Default)]
pub(super) struct LastKnown(Arc<Mutex<BTreeMap<EntityId, Record>>>);

#[derive(Default)]
pub(super) struct Record {
    pub kind: String,
    pub controller: Option<ClientId>,
    pub body: Option<Body>,
    pub signals: Vec<f64>,
    pub properties: BTreeMap<PropertyId, Vec<u8>>,
    is_present: bool,
}

impl LastKnown {
    pub fn take_if_gone(&self, id: EntityId) -> Option<Record> {
        self.records().extract_if(id..=id, |_, record| !record.is_present).next().map(|(_, record)| record)
    }

    pub fn forget(&self, id: EntityId) {
        self.records().remove(&id);
    }

    pub fn forget_gone(&self) {
        self.records().retain(|_, record| record.is_present);
    }

    fn records(&self) -> MutexGuard<'_, BTreeMap<EntityId, Record>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A client observes an entity's first state before its appearance.
    fn add_or_edit(&self, id: EntityId, kind: &Kind, edit: impl FnOnce(&mut Record)) {
        let new = || Record { kind: kind.name().to_owned(), ..Record::default() };
        edit(self.records().entry(id).or_insert_with(new));
    }

    fn edit(&self, id: EntityId, edit: impl FnOnce(&mut Record)) {
        self.records().entry(id).and_modify(edit);
    }
}

impl Observer for LastKnown {
    fn observe(&mut self, _: SharedTime, observation: Observation<'_>) {
        match observation {
            Observation::Appeared { entity, kind, authority, .. } => {
                self.add_or_edit(entity, kind, |record| {
                    record.controller = authority.client();
                    record.is_present = true;
                })
            }
            Observation::State(state) => self.add_or_edit(state.entity, state.kind, |record| {
                record.body = Some(state.body);
                state.signals.clone_into(&mut record.signals);
            }),
            Observation::AuthorityChanged { entity, authority, .. } => {
                self.edit(entity, |record| record.controller = authority.client());
            }
            Observation::Property { entity, property, value, .. } => {
                self.edit(entity, |record| match value {
                    Some(value) => _ = record.properties.insert(property.id(), value.to_vec()),
                    None => _ = record.properties.remove(&property.id()),
                })
            }
            Observation::Gone { entity, .. } => self.edit(entity, |record| record.is_present = false),
            _ => {}
        }
    }
}
