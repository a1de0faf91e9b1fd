//! The core's `Model` in terms of C callbacks.

use std::ffi::c_void;

use inphase::model::{Model, Step, Stepping};
use inphase::{EntityId, Motion, Signal};
use serde::{Deserialize, Serialize};

use super::step::lend;
use super::{INPHASE_MAX_INPUT_BYTES, INPHASE_MAX_STATE_BYTES, InphaseModel, plain};
use crate::args::duration;
use crate::basics::INPHASE_NO_ENTITY;
use crate::growable;
use crate::motion::InphaseMotion;
use crate::signal::read_signals;
use crate::status::{Failure, Outcome};

/// Peers compare the name of a model's type, so renaming this one would part old programs from new.
pub(crate) struct CallbackModel {
    /// `start`, `step` and `motion` are present, and `signals` is no longer read.
    c: InphaseModel,
    signals: Vec<Signal>,
    stepping: Stepping,
}

// The header says on which threads the callbacks run; what `user` points at is the program's to guard.
unsafe impl Send for CallbackModel {}
unsafe impl Sync for CallbackModel {}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PlainState {
    pub bytes: Vec<u8>,
    /// Every C model is the same Rust type, so this is how a session's caller is held to the right input.
    pub input_size: usize,
}

impl CallbackModel {
    pub(crate) unsafe fn read(model: *const InphaseModel) -> Outcome<Self> {
        let c = unsafe { growable::read(model) }?;
        let required = [
            (c.start.is_some(), "the model's start"),
            (c.step.is_some(), "the model's step"),
            (c.motion.is_some(), "the model's motion"),
            (c.signal_values.is_some() || c.signal_count == 0, "the model's signal_values"),
        ];
        if let Some((_, name)) = required.iter().find(|(is_present, _)| !is_present) {
            return Err(Failure::null(name));
        }
        if c.input_size > INPHASE_MAX_INPUT_BYTES || !(1..=INPHASE_MAX_STATE_BYTES).contains(&c.state_size) {
            return Err(Failure::invalid(format_args!(
                "a model's input_size must be at most {INPHASE_MAX_INPUT_BYTES} and its state_size from 1 to \
                 {INPHASE_MAX_STATE_BYTES}, not {} and {}",
                c.input_size, c.state_size
            )));
        }
        let max_step = duration(c.max_step_s, "max_step_s")?;
        let stepping = if max_step.is_zero() { Stepping::Fixed } else { Stepping::Variable { max_step } };
        Ok(Self { c, signals: unsafe { read_signals(c.signals, c.signal_count) }?, stepping })
    }

    fn inspect<T>(&self, state: &PlainState, read: impl FnOnce(*const c_void) -> T) -> T {
        plain::inspect::<INPHASE_MAX_STATE_BYTES, T>(&state.bytes, self.c.state_size, read)
    }

    fn modify(&self, state: &mut PlainState, write: impl FnOnce(*mut c_void)) {
        state.input_size = self.c.input_size;
        plain::modify::<INPHASE_MAX_STATE_BYTES>(&mut state.bytes, self.c.state_size, write);
    }

    fn inspect_input(&self, input: &[u8], read: impl FnOnce(*const c_void)) {
        plain::inspect::<INPHASE_MAX_INPUT_BYTES, ()>(input, self.c.input_size, read);
    }

    fn modified_input(&self, input: &[u8], write: impl FnOnce(*mut c_void)) -> Vec<u8> {
        let mut input = input.to_vec();
        plain::modify::<INPHASE_MAX_INPUT_BYTES>(&mut input, self.c.input_size, write);
        input
    }
}

impl Model for CallbackModel {
    /// Empty stands for all zeros.
    type Input = Vec<u8>;
    type State = PlainState;
    type Aux = ();
    type Cue = Vec<u8>;
    type Debug = ();
    type World = ();

    fn start(&self, motion: &Motion) -> PlainState {
        let (mut state, start) =
            (PlainState { bytes: Vec::new(), input_size: 0 }, self.c.start.expect("checked"));
        self.modify(&mut state, |state| unsafe { start(self.c.user, state, &(*motion).into()) });
        state
    }

    fn step(&self, state: &mut PlainState, input: &Vec<u8>, context: &mut Step<'_, Self>) {
        let step = self.c.step.expect("checked");
        self.modify(state, |state| {
            self.inspect_input(input, |input| {
                lend(context, |context| unsafe { step(self.c.user, state, input, context) })
            });
        });
    }

    fn motion(&self, state: &PlainState) -> Motion {
        let (mut motion, project) = (InphaseMotion::default(), self.c.motion.expect("checked"));
        self.inspect(state, |state| unsafe { project(self.c.user, state, &raw mut motion) });
        motion.into()
    }

    fn base(&self, state: &PlainState) -> Option<EntityId> {
        let base = self.c.base?;
        let id = self.inspect(state, |state| unsafe { base(self.c.user, state) });
        (id != INPHASE_NO_ENTITY).then_some(EntityId::from_bits(id))
    }

    fn signals(&self) -> Vec<Signal> {
        self.signals.clone()
    }

    fn signal_values(&self, state: &PlainState, (): &(), values: &mut [f64]) {
        if let Some(write) = self.c.signal_values.filter(|_| values.len() >= self.signals.len()) {
            self.inspect(state, |state| unsafe { write(self.c.user, state, values.as_mut_ptr()) });
        }
    }

    fn place(&self, state: &mut PlainState, motion: &Motion) {
        match self.c.place {
            Some(place) => {
                self.modify(state, |state| unsafe { place(self.c.user, state, &(*motion).into()) })
            }
            None => *state = self.start(motion),
        }
    }

    fn is_finished(&self, state: &PlainState) -> bool {
        self.c.is_finished.is_some_and(|ask| self.inspect(state, |state| unsafe { ask(self.c.user, state) }))
    }

    fn stepping(&self) -> Stepping {
        self.stepping
    }

    /// Peers already compare the size of a state.
    fn version(&self) -> u64 {
        (self.c.input_size as u64) << 32 | u64::from(self.c.version)
    }

    fn should_reconcile(&self, predicted: &PlainState, truth: &PlainState) -> bool {
        self.c.should_reconcile.is_none_or(|ask| {
            self.inspect(predicted, |predicted| {
                self.inspect(truth, |truth| unsafe { ask(self.c.user, predicted, truth) })
            })
        })
    }

    fn merge_inputs(&self, earlier: &Vec<u8>, later: &Vec<u8>) -> Vec<u8> {
        let Some(merge) = self.c.merge_inputs else { return later.clone() };
        self.modified_input(later, |later| {
            self.inspect_input(earlier, |earlier| unsafe { merge(self.c.user, earlier, later) })
        })
    }

    fn held_input(&self, input: &Vec<u8>) -> Vec<u8> {
        let Some(hold) = self.c.hold_input else { return input.clone() };
        self.modified_input(input, |input| unsafe { hold(self.c.user, input) })
    }
}
