//! One entity stepped by hand, with no session.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::definition::{Effects, Model, Step, Surroundings};
use super::tick::Tick;
use crate::ids::EntityId;
use crate::motion::{Body, Motion};

/// Runs a [`Model`] with no network: for its unit tests, and as a reference to compare a session with.
pub struct Sandbox<M: Model> {
    model: Arc<M>,
    state: M::State,
    aux: Arc<M::Aux>,
    tick: Tick,
    tick_seconds: f64,
    stand_ins: StandIns,
}

/// Stand-ins for other entities, each with its kind.
#[derive(Clone, Default)]
struct StandIns(BTreeMap<EntityId, (String, Body)>);

impl<M: Model> Sandbox<M> {
    /// An entity that starts with `motion` at tick zero.
    pub fn new(model: M, motion: Motion, tick_rate_hz: f64) -> Self {
        Self {
            state: model.start(&motion),
            model: Arc::new(model),
            aux: Arc::default(),
            tick: Tick::default(),
            tick_seconds: 1.0 / tick_rate_hz,
            stand_ins: StandIns::default(),
        }
    }

    /// Runs one tick, and returns the cues that it raised.
    pub fn step(&mut self, input: &M::Input, world: &M::World) -> Vec<M::Cue> {
        self.tick = Tick::new(self.tick.number() + 1);
        let mut effects = Effects::new(false);
        let mut step = Step {
            entity: EntityId::from_bits(u64::MAX),
            tick: self.tick,
            seconds: self.tick_seconds,
            input_age: None,
            world,
            surroundings: &self.stand_ins,
            aux: &mut self.aux,
            effects: &mut effects,
        };
        self.model.step(&mut self.state, input, &mut step);
        effects.cues
    }

    /// Puts another entity where [`Step::body`] finds it, until it is set again.
    pub fn set_body(&mut self, entity: EntityId, kind: &str, body: Body) {
        self.stand_ins.0.insert(entity, (kind.to_owned(), body));
    }

    /// Changes `State` or `Aux` between steps.
    pub fn edit(&mut self, change: impl FnOnce(&mut M::State, &mut M::Aux)) {
        change(&mut self.state, Arc::make_mut(&mut self.aux));
    }

    /// The model.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The last tick run.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The state after the last tick.
    pub fn state(&self) -> &M::State {
        &self.state
    }

    /// `Aux` after the last tick.
    pub fn aux(&self) -> &M::Aux {
        &self.aux
    }

    /// The model's [motion](Model::motion) after the last tick.
    pub fn motion(&self) -> Motion {
        self.model.motion(&self.state)
    }
}

/// A copy shares the model, as the entities of a session do.
impl<M: Model> Clone for Sandbox<M> {
    fn clone(&self) -> Self {
        Self {
            model: self.model.clone(),
            state: self.state.clone(),
            aux: self.aux.clone(),
            stand_ins: self.stand_ins.clone(),
            ..*self
        }
    }
}

impl Surroundings for StandIns {
    fn body(&self, entity: EntityId) -> Option<Body> {
        self.0.get(&entity).map(|(_, body)| *body)
    }

    fn entities(&self, kind: &str) -> Vec<EntityId> {
        self.0.iter().filter(|(_, (name, _))| name == kind).map(|(&entity, _)| entity).collect()
    }

    fn kind_of(&self, entity: EntityId) -> Option<&str> {
        self.0.get(&entity).map(|(kind, _)| kind.as_str())
    }

    fn extrapolated_s(&self, _: EntityId) -> f64 {
        0.0
    }
}
