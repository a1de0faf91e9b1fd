//! The car as a session sees it.

use std::mem::discriminant;
use std::time::Duration;

use inphase::model::{CuePolicy, HitReport, Model, Step};
use inphase::{Body, HitShape, Motion, Predictability, Signal, Vec3};

use super::step::Drive;
use super::{Car, CarAux, CarCue, CarInput, CarState, signals};
use crate::collision::{Level, Scene, Surroundings};
use crate::version::Fingerprint;

/// Outlasts a burst of loss. After it the car slows to a stop.
const GUESS_LIMIT: Duration = Duration::from_millis(500);

impl Model for Car {
    type Input = CarInput;
    type State = CarState;
    type Aux = CarAux;
    type Cue = CarCue;
    type Debug = ();
    type World = Level;

    fn start(&self, motion: &Motion) -> CarState {
        CarState::new(Body { rotation: motion.rotation.normalize(), ..Body::from(*motion) })
    }

    fn step(&self, state: &mut CarState, input: &CarInput, step: &mut Step<'_, Self>) {
        for cue in self.advance(state, *input, step.aux(), step.world(), step) {
            step.raise(cue);
        }
    }

    fn motion(&self, state: &CarState) -> Motion {
        state.body.into()
    }

    fn hit_shapes(&self) -> Vec<HitShape> {
        vec![HitShape::cuboid(Vec3::ZERO, self.settings.size_m / 2.0)]
    }

    fn take_hit(&self, state: &mut CarState, hit: &HitReport) {
        if hit.push != Vec3::ZERO {
            state.push(hit.push);
        }
    }

    fn predictability(&self) -> Predictability {
        Predictability::Predictable
    }

    fn signals(&self) -> Vec<Signal> {
        signals::declarations()
    }

    fn signal_values(&self, state: &CarState, _: &CarAux, values: &mut [f64]) {
        values.copy_from_slice(&signals::values(state));
    }

    fn name(&self) -> &str {
        "Car"
    }

    fn world_digest(&self, level: &Level) -> Option<u64> {
        level.fixed_digest()
    }

    fn version(&self) -> u64 {
        let own = Fingerprint::new().word(self.settings.version());
        let with_kinds = self.other_kinds.iter().fold(own, |print, (kind, chassis)| {
            let named = kind.bytes().map(u64::from).fold(print, Fingerprint::word);
            named.vectors(&[chassis.size_m]).numbers(&[chassis.mass_kg])
        });
        with_kinds.finish()
    }

    fn guess_input(&self, last: &CarInput, age: Duration) -> CarInput {
        if age <= GUESS_LIMIT { *last } else { CarInput::unattended() }
    }

    fn cue_policy(&self, cue: &CarCue) -> CuePolicy {
        match cue {
            // A sound that is resent would come after the car has moved on.
            CarCue::Landed { .. } => CuePolicy::EVERYONE.unreliable(),
            _ => CuePolicy::EVERYONE,
        }
    }

    fn is_same_cue(&self, played: &CarCue, raised: &CarCue) -> bool {
        discriminant(played) == discriminant(raised)
    }
}

impl Car {
    /// Steps the car from inside a model of your own, which adds input or state such as fuel and damage.
    ///
    /// `step` is that model's, and gives the step's length and where other entities are. The cues are returned for it
    /// to raise. [`Model::step`] does this and no more.
    #[must_use = "the cues are not raised"]
    pub fn advance(
        &self,
        state: &mut CarState,
        input: CarInput,
        aux: &CarAux,
        level: &Level,
        step: &Step<'_, impl Model>,
    ) -> Vec<CarCue> {
        let level = &*level.among(step);
        let neighbours = self.neighbours(step);
        let (own, own_kind) = (step.entity(), step.kind_of(step.entity()));
        // A game gives cars shapes for characters to bump into, and may give some to a turret that rides this one.
        let riders = if level.bases().next().is_some() { step.riders(own).collect() } else { Vec::new() };
        let is_left_out = |entity| {
            entity == own
                || own_kind.is_some() && step.kind_of(entity) == own_kind
                || riders.contains(&entity)
                || neighbours.iter().any(|other| other.entity == entity)
        };
        let poses = |entity| if is_left_out(entity) { None } else { step.body(entity) };
        let scene = Scene::new(Surroundings { level, poses: &poses }, None);
        state.input = input;
        Drive { settings: &self.settings, aux: aux.bounded(), scene: &scene, state, cues: Vec::new() }
            .run(&neighbours, step.seconds())
    }
}
