//! One entity stepped by hand, with no session.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::combat::{HitReport, Shooter, TargetPose, Targets, Viewpoint};
use super::definition::{Effects, Model, Step, Surroundings};
use super::tick::{Moment, TICK, Tick, TickClock};
use crate::error::Error;
use crate::ids::EntityId;
use crate::motion::{Body, Motion};
use crate::properties::{EntityProperties, Properties, Property};
use crate::schema::Kind;
use crate::time::SharedTime;

/// Runs a [`Model`] with no network: for its unit tests, and as a reference to compare a session with.
pub struct Sandbox<M: Model> {
    model: Arc<M>,
    state: M::State,
    aux: Arc<M::Aux>,
    tick: Tick,
    tick_seconds: f64,
    clock: TickClock,
    stand_ins: StandIns,
    shooter: Shooter,
}

/// Stand-ins for what a session would know of its entities.
#[derive(Clone, Default)]
struct StandIns {
    /// Each with its kind's name.
    bodies: BTreeMap<EntityId, (String, Body)>,
    /// Those of them that can be hit.
    targets: BTreeMap<EntityId, Kind>,
    /// Each with a kind that has just those properties.
    properties: BTreeMap<EntityId, (Kind, Properties)>,
}

impl<M: Model> Sandbox<M> {
    /// An entity that starts with `motion` at tick zero.
    pub fn new(model: M, motion: Motion, tick_rate_hz: f64) -> Self {
        Self {
            state: model.start(&motion),
            model: Arc::new(model),
            aux: Arc::default(),
            tick: Tick::default(),
            tick_seconds: 1.0 / tick_rate_hz,
            clock: TickClock::new(tick_rate_hz),
            stand_ins: StandIns::default(),
            shooter: Shooter::default(),
        }
    }

    /// Runs one tick, and returns the cues that it raised.
    pub fn step(&mut self, input: &M::Input, world: &M::World) -> Vec<M::Cue> {
        self.tick = Tick::new(self.tick.number() + 1);
        let (mut effects, end) = (Effects::new(false), Moment::from(self.tick));
        let (own_pose, shooter) = (TargetPose::of(&*self.model, &self.state), &mut self.shooter);
        shooter.launched_before = shooter.launched_before.wrapping_add(shooter.launches.len() as u32);
        shooter.launches.clear();
        shooter.hits.clear();
        let mut step = Step {
            entity: self.entity(),
            tick: self.tick,
            seconds: self.tick_seconds,
            input_age: None,
            world,
            surroundings: &self.stand_ins,
            aux: &mut self.aux,
            effects: &mut effects,
            viewpoint: &Viewpoint {
                targets: &self.stand_ins,
                clock: &self.clock,
                start: end - TICK,
                end,
                drawn_at: None,
            },
            own_pose: &|| own_pose,
            shooter: &mut self.shooter,
        };
        self.model.step(&mut self.state, input, &mut step);
        effects.cues
    }

    /// Puts another entity where [`Step::body`] finds it, until it is set again.
    pub fn set_body(&mut self, entity: EntityId, kind: &str, body: Body) {
        self.stand_ins.bodies.insert(entity, (kind.to_owned(), body));
    }

    /// As [`set_body`](Self::set_body), for an entity that casts can hit. Its signals have their first values.
    pub fn set_target(&mut self, entity: EntityId, kind: &Kind, body: Body) {
        self.set_body(entity, kind.name(), body);
        self.stand_ins.targets.insert(entity, kind.clone());
    }

    /// The [hits](Step::hit) of the last tick.
    pub fn hits(&self) -> &[HitReport] {
        &self.shooter.hits
    }

    /// The kind and the motion in the world of each projectile that the last tick [launched](Step::launch).
    pub fn launches(&self) -> impl Iterator<Item = (&str, Motion)> {
        self.shooter.launches.iter().map(|launch| (launch.kind.as_str(), launch.motion))
    }

    /// The id that the entity being stepped has.
    pub fn entity(&self) -> EntityId {
        EntityId::from_bits(u64::MAX)
    }

    /// Sets a property of that entity or another, for [`Step::property`] and [`Step::property_of`].
    pub fn set_property<T>(
        &mut self,
        entity: EntityId,
        property: Property<T>,
        value: impl Borrow<T>,
    ) -> Result<(), Error> {
        let (kind, store) =
            self.stand_ins.properties.entry(entity).or_insert_with(|| (Kind::new(""), Properties::default()));
        if property.index_in(kind).is_err() {
            *kind = kind.clone().with_property(property);
        }
        property.write(value.borrow())?.apply(kind, store).map(drop)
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
            shooter: self.shooter.clone(),
            ..*self
        }
    }
}

impl Surroundings for StandIns {
    fn body(&self, entity: EntityId) -> Option<Body> {
        self.bodies.get(&entity).map(|(_, body)| *body)
    }

    fn entities(&self, kind: &str) -> Vec<EntityId> {
        self.bodies.iter().filter(|(_, (name, _))| name == kind).map(|(&entity, _)| entity).collect()
    }

    fn kind_of(&self, entity: EntityId) -> Option<&str> {
        self.bodies.get(&entity).map(|(kind, _)| kind.as_str())
    }

    fn properties(&self, entity: EntityId) -> Option<EntityProperties<'_>> {
        self.properties.get(&entity).map(|(kind, store)| EntityProperties { kind, store })
    }

    fn extrapolated_s(&self, _: EntityId) -> f64 {
        0.0
    }

    fn riders(&self, _: EntityId) -> Vec<EntityId> {
        Vec::new()
    }

    fn signal(&self, _: EntityId, _: &str) -> Option<f64> {
        None
    }
}

impl Targets for StandIns {
    fn visit_targets(&self, visit: &mut dyn FnMut(EntityId, &Kind, Option<Body>)) {
        self.targets.iter().for_each(|(&entity, kind)| visit(entity, kind, None));
    }

    fn entities(&self, kind: &str) -> Option<Vec<EntityId>> {
        Some(Surroundings::entities(self, kind))
    }

    fn pose_at(&self, entity: EntityId, _: SharedTime) -> Option<TargetPose> {
        let shapes = self.targets.get(&entity).map_or(0, |kind| kind.active_shapes(&kind.initial_signals()));
        Some(TargetPose { body: self.body(entity)?, base: None, shapes })
    }
}
