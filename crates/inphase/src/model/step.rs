//! What a model's `step` can reach beyond its own state and input.

use std::sync::Arc;
use std::time::Duration;

use super::{Model, Tick};
use crate::{Body, EntityId};

/// The other entities, as they are when a step begins.
pub(crate) trait Surroundings {
    fn body(&self, entity: EntityId) -> Option<Body>;

    /// In the order of their ids, so that every peer meets them in the same order.
    fn entities(&self, kind: &str) -> Vec<EntityId>;

    fn kind_of(&self, entity: EntityId) -> Option<&str>;

    fn extrapolated_s(&self, entity: EntityId) -> f64;
}

/// What steps have caused outside their state.
pub(crate) struct Effects<M: Model> {
    pub cues: Vec<M::Cue>,
    pub teleported: bool,
    pub wants_debug: bool,
    pub debug: Option<M::Debug>,
}

impl<M: Model> Effects<M> {
    pub fn new(wants_debug: bool) -> Self {
        Self { cues: Vec::new(), teleported: false, wants_debug, debug: None }
    }
}

/// The context of one call to [`Model::step`].
pub struct Step<'a, M: Model> {
    pub(crate) entity: EntityId,
    pub(crate) tick: Tick,
    pub(crate) seconds: f64,
    pub(crate) input_age: Option<Duration>,
    pub(crate) world: &'a M::World,
    pub(crate) surroundings: &'a dyn Surroundings,
    pub(crate) aux: &'a mut Arc<M::Aux>,
    pub(crate) effects: &'a mut Effects<M>,
}

impl<'a, M: Model> Step<'a, M> {
    /// The entity being stepped.
    pub fn entity(&self) -> EntityId {
        self.entity
    }

    /// The tick that this step ends at, or ends within.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The length of this step. Slowing the world makes steps rarer, not shorter.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// `None` if the input is the player's own for this step. If it is [a guess](Model::guess_input), the time
    /// since the last real one.
    pub fn input_age(&self) -> Option<Duration> {
        self.input_age
    }

    /// The game's world.
    pub fn world(&self) -> &'a M::World {
        self.world
    }

    /// Where another entity is in the world as this step begins, unsmoothed.
    ///
    /// It is exact for an entity that this peer also steps, and the best estimate for any other.
    pub fn body(&self, entity: EntityId) -> Option<Body> {
        self.surroundings.body(entity)
    }

    /// The [`body`](Self::body) of every other entity of a kind, in the order of their ids.
    pub fn bodies(&self, kind: &str) -> impl Iterator<Item = (EntityId, Body)> + use<'a, M> {
        let (surroundings, own) = (self.surroundings, self.entity);
        let others = surroundings.entities(kind).into_iter().filter(move |&entity| entity != own);
        others.filter_map(move |entity| Some((entity, surroundings.body(entity)?)))
    }

    /// The name of an entity's kind, if this peer knows the entity.
    pub fn kind_of(&self, entity: EntityId) -> Option<&'a str> {
        self.surroundings.kind_of(entity)
    }

    /// How far a client has carried another entity's [`body`](Self::body) past the newest that it knows of it. An
    /// estimate passes through whatever stopped the entity in that time. Zero on the server, and where it is exact.
    pub fn extrapolated_s(&self, entity: EntityId) -> f64 {
        self.surroundings.extrapolated_s(entity)
    }

    /// The entity's `Aux`.
    pub fn aux(&self) -> &M::Aux {
        self.aux
    }

    /// Changes `Aux` from this step on, predictively. Each call may copy it, so call this only to write.
    pub fn aux_mut(&mut self) -> &mut M::Aux {
        Arc::make_mut(self.aux)
    }

    /// Raises a cue. It plays once, however often this step is replayed.
    pub fn raise(&mut self, cue: M::Cue) {
        self.effects.cues.push(cue);
    }

    /// Says that this step jumped, so that nobody is shown a pose in between.
    pub fn mark_teleport(&mut self) {
        self.effects.teleported = true;
    }

    /// Notes something about this step. `note` runs only on a server built with the `debug-buffer` feature.
    pub fn debug(&mut self, note: impl FnOnce() -> M::Debug) {
        if cfg!(feature = "debug-buffer") && self.effects.wants_debug {
            self.effects.debug = Some(note());
        }
    }
}
