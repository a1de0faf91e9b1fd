//! A C model as an extension of a ready-made one, such as a rifle for the character.

use std::any::Any;
use std::ptr::null_mut;
use std::time::Duration;

use inphase::Signal;
use inphase::model::{CuePolicy, Extended, ExtendedCue, Extension, HitReport, Model, Step};

use super::adapter::PlainState;
use super::context::CallsC;
use super::step::Base;
use super::{CallbackModel, InphaseModel};
use crate::basics::INPHASE_MAX_CUE_BYTES;
use crate::movement::stepped::Stock;
use crate::status::Outcome;

pub(crate) type WithAdded<M> = Extended<Added<M>>;

pub(crate) struct Added<M> {
    base: M,
    callbacks: CallbackModel,
}

pub(crate) unsafe fn extend<M: Stock>(base: M, model: *const InphaseModel) -> Outcome<WithAdded<M>> {
    let callbacks = unsafe { CallbackModel::read_extension(model) }?;
    Ok(Extended::new(base.clone(), Added { base, callbacks }))
}

impl<M: Stock> CallsC for WithAdded<M> {
    const MAX_CUE_BYTES: usize = INPHASE_MAX_CUE_BYTES - 3;

    fn cue(bytes: Vec<u8>) -> Self::Cue {
        ExtendedCue::Added(bytes)
    }
}

impl<M: Stock> Extension for Added<M> {
    type Base = M;
    type Input = Vec<u8>;
    /// Empty until its first step, which stands for all zeros.
    type State = PlainState;
    type Cue = Vec<u8>;

    fn step(
        &self,
        base: &mut M::State,
        state: &mut PlainState,
        input: &Vec<u8>,
        step: &mut Step<'_, WithAdded<M>>,
    ) {
        let character = (&self.base as &dyn Any).downcast_ref().zip((base as &dyn Any).downcast_ref());
        let base = Base { motion: self.base.motion(base), character };
        self.callbacks.call_step(state, input, null_mut(), step, Some(base));
    }

    fn take_hit(&self, state: &mut PlainState, hit: &HitReport) {
        self.callbacks.call_take_hit(state, hit);
    }

    fn signals(&self) -> Vec<Signal> {
        self.callbacks.signals()
    }

    fn signal_values(&self, state: &PlainState, values: &mut [f64]) {
        self.callbacks.signal_values(state, &Vec::new(), values);
    }

    fn is_finished(&self, state: &PlainState) -> bool {
        self.callbacks.is_finished(state)
    }

    fn merge_inputs(&self, earlier: &Vec<u8>, later: &Vec<u8>) -> Vec<u8> {
        self.callbacks.merge_inputs(earlier, later)
    }

    fn held_input(&self, input: &Vec<u8>) -> Vec<u8> {
        self.callbacks.held_input(input)
    }

    fn guess_input(&self, last: &Vec<u8>, age: Duration) -> Vec<u8> {
        self.callbacks.guess_input(last, age)
    }

    fn cue_policy(&self, cue: &Vec<u8>) -> CuePolicy {
        self.callbacks.cue_policy(cue)
    }

    fn is_same_cue(&self, played: &Vec<u8>, raised: &Vec<u8>) -> bool {
        self.callbacks.is_same_cue(played, raised)
    }

    fn name(&self) -> &str {
        "C extension"
    }

    /// The size of the state takes the place of that of the aux, since an empty first state does not show it.
    fn version(&self) -> u64 {
        (self.callbacks.state_size() as u64) << 48 | self.callbacks.version()
    }
}
