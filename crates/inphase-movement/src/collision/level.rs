//! The world of the ready-made models: fixed shapes, and shapes that move with entities.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use inphase::{Body, EntityId};

use super::Sweep;

/// Everything solid. The default is empty sky. Clones share their shapes.
#[derive(Clone, Default)]
pub struct Level {
    pub(super) fixed: Option<Arc<dyn Sweep>>,
    /// Ordered, so that every peer breaks ties alike.
    pub(super) bases: BTreeMap<EntityId, Arc<dyn Sweep>>,
}

impl Level {
    /// A level with these fixed shapes, in the world frame.
    pub fn new(fixed: impl Sweep + 'static) -> Self {
        Self { fixed: Some(Arc::new(fixed)), bases: BTreeMap::new() }
    }

    /// Makes an entity solid, with shapes in its own frame: a lift, a deck. Characters that stand on it ride it.
    pub fn set_base(&mut self, entity: EntityId, shapes: impl Sweep + 'static) {
        self.bases.insert(entity, Arc::new(shapes));
    }

    /// Forgets an entity's shapes, and says whether it had any.
    pub fn remove_base(&mut self, entity: EntityId) -> bool {
        self.bases.remove(&entity).is_some()
    }

    pub(crate) fn bases(&self) -> impl Iterator<Item = EntityId> {
        self.bases.keys().copied()
    }
}

impl fmt::Debug for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Level").field("bases", &self.bases.keys()).finish_non_exhaustive()
    }
}

/// A level, and where other entities are in the world as a step starts.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub level: &'a Level,
    pub poses: &'a dyn Fn(EntityId) -> Option<Body>,
}

impl Surroundings<'_> {
    pub fn pose(&self, entity: EntityId) -> Option<Body> {
        (self.poses)(entity)
    }
}
