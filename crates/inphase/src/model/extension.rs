//! Adds input, state and cues to an existing model, and passes everything else on to it.

use std::any::type_name;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::combat::HitReport;
use super::cue_policy::CuePolicy;
use super::definition::{Data, Effects, GUESS_LIMIT, Model, Step, short_name};
use crate::digest::digest;
use crate::ids::EntityId;
use crate::motion::{Motion, Signal};
use crate::schema::{HitShape, Stepping};
use crate::view::Predictability;

type BaseInput<E> = <<E as Extension>::Base as Model>::Input;
type BaseState<E> = <<E as Extension>::Base as Model>::State;

/// What a game adds to a model, such as a weapon to a character. [`Extended`] makes one model of the two.
///
/// The optional methods are [`Model`]'s, for the added part alone.
pub trait Extension: Sized + Send + Sync + 'static {
    /// The model that is extended.
    type Base: Model;
    /// What the player asks for besides.
    type Input: Data + Default;
    /// What evolves besides. It starts as its default, and lasts through a teleport.
    type State: Data + Default;
    /// Raised with [`Step::raise_added`].
    type Cue: Data;

    /// Runs before the base model's step, so `base` is what the player last saw. It must be as pure as [`Model::step`].
    fn step(
        &self,
        base: &mut BaseState<Self>,
        state: &mut Self::State,
        input: &Self::Input,
        step: &mut Step<'_, Extended<Self>>,
    );

    /// The input that the base model is stepped with: none for a player who is dead, say. By default, the player's.
    fn base_input(
        &self,
        input: &BaseInput<Self>,
        _state: &Self::State,
        _step: &Step<'_, Extended<Self>>,
    ) -> BaseInput<Self> {
        input.clone()
    }

    /// Runs after the base model has taken the hit's push.
    fn take_hit(&self, _state: &mut Self::State, _hit: &HitReport) {}

    /// They come after the base model's.
    fn signals(&self) -> Vec<Signal> {
        Vec::new()
    }

    /// Writes one value for each of [`signals`](Self::signals).
    fn signal_values(&self, _state: &Self::State, _values: &mut [f64]) {}

    /// By default, those of the base model.
    fn hit_shapes(&self, base: Vec<HitShape>) -> Vec<HitShape> {
        base
    }

    /// The entity's life ends when either part says so.
    fn is_finished(&self, _state: &Self::State) -> bool {
        false
    }

    /// As [`Model::merge_inputs`].
    fn merge_inputs(&self, _earlier: &Self::Input, later: &Self::Input) -> Self::Input {
        later.clone()
    }

    /// As [`Model::held_input`].
    fn held_input(&self, input: &Self::Input) -> Self::Input {
        input.clone()
    }

    /// As [`Model::guess_input`].
    fn guess_input(&self, last: &Self::Input, age: Duration) -> Self::Input {
        if age <= GUESS_LIMIT { self.held_input(last) } else { Self::Input::default() }
    }

    /// As [`Model::cue_policy`].
    fn cue_policy(&self, _cue: &Self::Cue) -> CuePolicy {
        CuePolicy::EVERYONE
    }

    /// As [`Model::is_same_cue`].
    fn is_same_cue(&self, _played: &Self::Cue, _raised: &Self::Cue) -> bool {
        false
    }

    /// As [`Model::name`].
    fn name(&self) -> &str {
        short_name(type_name::<Self>())
    }

    /// Peers refuse each other if this differs, or the base model's name or version.
    fn version(&self) -> u64 {
        0
    }
}

/// A model with an [`Extension`]. Its input and its state are pairs: the base model's, and then the added part.
pub struct Extended<E: Extension> {
    base: E::Base,
    added: E,
    base_signals: usize,
}

/// A cue of an [`Extended`] model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ExtendedCue<B, A> {
    /// The base model raised it.
    Base(B),
    /// The extension did.
    Added(A),
}

impl<E: Extension> Extended<E> {
    /// The two as one model.
    pub fn new(base: E::Base, added: E) -> Self {
        Self { base_signals: base.signals().len(), base, added }
    }
}

impl<E: Extension> Step<'_, Extended<E>> {
    /// Raises one of the extension's cues.
    pub fn raise_added(&mut self, cue: E::Cue) {
        self.raise(ExtendedCue::Added(cue));
    }
}

impl<E: Extension> Model for Extended<E> {
    type Input = (BaseInput<E>, E::Input);
    type State = (BaseState<E>, E::State);
    type Aux = <E::Base as Model>::Aux;
    type Cue = ExtendedCue<<E::Base as Model>::Cue, E::Cue>;
    type Debug = <E::Base as Model>::Debug;
    type World = <E::Base as Model>::World;

    fn start(&self, motion: &Motion) -> Self::State {
        (self.base.start(motion), E::State::default())
    }

    fn step(&self, (base, added): &mut Self::State, input: &Self::Input, step: &mut Step<'_, Self>) {
        self.added.step(base, added, &input.1, step);
        let base_input = self.added.base_input(&input.0, added, step);
        let mut effects = Effects::new(step.effects.wants_debug);
        let Step { entity, tick, seconds, input_age, world, surroundings, viewpoint, own_pose, .. } = *step;
        let (aux, shooter) = (&mut *step.aux, &mut *step.shooter);
        let mut base_step = Step {
            entity,
            tick,
            seconds,
            input_age,
            world,
            surroundings,
            aux,
            effects: &mut effects,
            viewpoint,
            own_pose,
            shooter,
        };
        self.base.step(base, &base_input, &mut base_step);
        step.effects.cues.extend(effects.cues.into_iter().map(ExtendedCue::Base));
        step.effects.teleported |= effects.teleported;
        step.effects.debug = effects.debug.or(step.effects.debug.take());
    }

    fn motion(&self, state: &Self::State) -> Motion {
        self.base.motion(&state.0)
    }

    fn base(&self, state: &Self::State) -> Option<EntityId> {
        self.base.base(&state.0)
    }

    fn signals(&self) -> Vec<Signal> {
        [self.base.signals(), self.added.signals()].concat()
    }

    fn signal_values(&self, (base, added): &Self::State, aux: &Self::Aux, values: &mut [f64]) {
        let (base_values, added_values) = values.split_at_mut(self.base_signals);
        self.base.signal_values(base, aux, base_values);
        self.added.signal_values(added, added_values);
    }

    fn place(&self, state: &mut Self::State, motion: &Motion) {
        self.base.place(&mut state.0, motion);
    }

    fn hit_shapes(&self) -> Vec<HitShape> {
        self.added.hit_shapes(self.base.hit_shapes())
    }

    fn take_hit(&self, (base, added): &mut Self::State, hit: &HitReport) {
        self.base.take_hit(base, hit);
        self.added.take_hit(added, hit);
    }

    fn is_finished(&self, (base, added): &Self::State) -> bool {
        self.base.is_finished(base) || self.added.is_finished(added)
    }

    fn stepping(&self) -> Stepping {
        self.base.stepping()
    }

    fn predictability(&self) -> Predictability {
        self.base.predictability()
    }

    fn name(&self) -> &str {
        self.added.name()
    }

    fn version(&self) -> u64 {
        digest(&(self.base.name(), self.base.version(), self.added.version())).into()
    }

    fn world_digest(&self, world: &Self::World) -> Option<u64> {
        self.base.world_digest(world)
    }

    fn should_reconcile(&self, predicted: &Self::State, truth: &Self::State) -> bool {
        digest(&predicted.1) != digest(&truth.1) || self.base.should_reconcile(&predicted.0, &truth.0)
    }

    fn interpolate(&self, from: &Self::State, to: &Self::State, fraction: f64) -> Self::State {
        (self.base.interpolate(&from.0, &to.0, fraction), to.1.clone())
    }

    fn merge_inputs(&self, earlier: &Self::Input, later: &Self::Input) -> Self::Input {
        (self.base.merge_inputs(&earlier.0, &later.0), self.added.merge_inputs(&earlier.1, &later.1))
    }

    fn held_input(&self, (base, added): &Self::Input) -> Self::Input {
        (self.base.held_input(base), self.added.held_input(added))
    }

    fn guess_input(&self, (base, added): &Self::Input, age: Duration) -> Self::Input {
        (self.base.guess_input(base, age), self.added.guess_input(added, age))
    }

    fn cue_policy(&self, cue: &Self::Cue) -> CuePolicy {
        match cue {
            ExtendedCue::Base(cue) => self.base.cue_policy(cue),
            ExtendedCue::Added(cue) => self.added.cue_policy(cue),
        }
    }

    fn is_same_cue(&self, played: &Self::Cue, raised: &Self::Cue) -> bool {
        match (played, raised) {
            (ExtendedCue::Base(played), ExtendedCue::Base(raised)) => self.base.is_same_cue(played, raised),
            (ExtendedCue::Added(played), ExtendedCue::Added(raised)) => {
                self.added.is_same_cue(played, raised)
            }
            _ => false,
        }
    }
}
