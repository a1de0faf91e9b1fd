//! The core's `Model` in terms of C callbacks.

use std::ffi::c_void;
use std::time::Duration;

use inphase::model::{CuePolicy, HitReport, Model, Step, Stepping};
use inphase::{EntityId, Motion, Signal, Vec3};
use inphase_movement::Level;
use serde::{Deserialize, Serialize};

use super::context::CallsC;
use super::step::{Base, lend};
use super::{INPHASE_MAX_INPUT_BYTES, INPHASE_MAX_STATE_BYTES, InphaseModel, plain};
use crate::args::{duration, refuse_unused};
use crate::basics::{INPHASE_MAX_CUE_BYTES, INPHASE_NO_ENTITY};
use crate::cue::{INPHASE_CUE_EVERYONE, known_policy};
use crate::growable;
use crate::motion::InphaseMotion;
use crate::signal::read_signals;
use crate::status::{Failure, Outcome};

/// How long a missing input is held by default, as the header promises and as a Rust model does.
const GUESS_LIMIT: Duration = Duration::from_millis(500);
/// These leave room for the input and the state of any ready-made model.
const MAX_ADDED_INPUT_BYTES: usize = 104;
const MAX_ADDED_STATE_BYTES: usize = 3584;

/// Peers compare the name of a model's type, so renaming this one would part old programs from new.
pub(crate) struct CallbackModel {
    /// `step` is present, as are `start` and `motion` unless it is an extension. `signals` is no longer read.
    c: InphaseModel,
    signals: Vec<Signal>,
    stepping: Stepping,
}

// The header says on which threads the callbacks run; what `user` points at is the program's to guard.
unsafe impl Send for CallbackModel {}
unsafe impl Sync for CallbackModel {}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct PlainState {
    pub bytes: Vec<u8>,
    /// Every C model is the same Rust type, so this is how a session's caller is held to the right input.
    pub input_size: usize,
    /// Likewise for the aux.
    pub aux_size: usize,
}

impl PlainState {
    /// An extension's state does not know its sizes before its first step, and the caller's word is taken.
    pub(crate) fn size_or(&self, given: usize) -> usize {
        if self.bytes.is_empty() { given.min(MAX_ADDED_STATE_BYTES) } else { self.bytes.len() }
    }

    /// Likewise. A state that the game has set is also yet to learn this one.
    pub(crate) fn input_size_or(&self, given: usize) -> usize {
        if self.input_size == 0 { given.min(MAX_ADDED_INPUT_BYTES) } else { self.input_size }
    }
}

impl CallbackModel {
    pub(crate) unsafe fn read(model: *const InphaseModel) -> Outcome<Self> {
        let c = unsafe { growable::read(model) }?;
        c.start.ok_or_else(|| Failure::null("the model's start"))?;
        c.motion.ok_or_else(|| Failure::null("the model's motion"))?;
        unsafe { Self::checked(c, INPHASE_MAX_INPUT_BYTES, INPHASE_MAX_STATE_BYTES) }
    }

    /// It is then not used as a `Model` by a session, and so is never asked to start or for its motion.
    pub(super) unsafe fn read_extension(model: *const InphaseModel) -> Outcome<Self> {
        let c = unsafe { growable::read(model) }?;
        let settings = [
            ("start", c.start.is_some()),
            ("motion", c.motion.is_some()),
            ("base", c.base.is_some()),
            ("place", c.place.is_some()),
            ("should_reconcile", c.should_reconcile.is_some()),
            ("interpolate", c.interpolate.is_some()),
            ("aux_size", c.aux_size != 0),
            ("max_step_s", c.max_step_s != 0.0),
        ];
        refuse_unused(&settings, "in a model that extends a ready-made one")?;
        unsafe { Self::checked(c, MAX_ADDED_INPUT_BYTES, MAX_ADDED_STATE_BYTES) }
    }

    unsafe fn checked(c: InphaseModel, max_input: usize, max_state: usize) -> Outcome<Self> {
        let required = [
            (c.step.is_some(), "the model's step"),
            (c.signal_values.is_some() || c.signal_count == 0, "the model's signal_values"),
        ];
        if let Some((_, name)) = required.iter().find(|(is_present, _)| !is_present) {
            return Err(Failure::null(name));
        }
        if c.input_size > max_input || !(1..=max_state).contains(&c.state_size) {
            return Err(Failure::invalid(format_args!(
                "a model's input_size must be at most {max_input} and its state_size from 1 to \
                 {max_state}, not {} and {}",
                c.input_size, c.state_size
            )));
        }
        if c.aux_size > INPHASE_MAX_STATE_BYTES {
            return Err(Failure::invalid(format_args!(
                "a model's aux_size must be at most {INPHASE_MAX_STATE_BYTES}, not {}",
                c.aux_size
            )));
        }
        let max_step = duration(c.max_step_s, "max_step_s")?;
        let stepping = if max_step.is_zero() { Stepping::Fixed } else { Stepping::Variable { max_step } };
        Ok(Self { c, signals: unsafe { read_signals(c.signals, c.signal_count) }?, stepping })
    }

    pub(super) fn state_size(&self) -> usize {
        self.c.state_size
    }

    pub(super) fn call_step<M: CallsC>(
        &self,
        state: &mut PlainState,
        input: &[u8],
        aux: *mut c_void,
        context: &mut Step<'_, M>,
        base: Option<Base>,
    ) {
        let step = self.c.step.expect("checked");
        self.modify(state, |state| {
            self.inspect_input(input, |input| {
                lend(context, aux, base, |context| unsafe { step(self.c.user, state, input, context) })
            });
        });
    }

    pub(super) fn call_take_hit(&self, state: &mut PlainState, hit: &HitReport) {
        if let Some(take) = self.c.take_hit {
            self.modify(state, |state| unsafe { take(self.c.user, state, &hit.into()) });
        }
    }

    fn inspect<T>(&self, state: &PlainState, read: impl FnOnce(*const c_void) -> T) -> T {
        plain::inspect::<INPHASE_MAX_STATE_BYTES, T>(&state.bytes, self.c.state_size, read)
    }

    fn modify(&self, state: &mut PlainState, write: impl FnOnce(*mut c_void)) {
        (state.input_size, state.aux_size) = (self.c.input_size, self.c.aux_size);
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

impl CallsC for CallbackModel {
    const MAX_CUE_BYTES: usize = INPHASE_MAX_CUE_BYTES - 2;

    fn cue(bytes: Vec<u8>) -> Vec<u8> {
        bytes
    }
}

impl Model for CallbackModel {
    /// Empty stands for all zeros.
    type Input = Vec<u8>;
    type State = PlainState;
    /// Without its trailing zeros.
    type Aux = Vec<u8>;
    type Cue = Vec<u8>;
    type Debug = ();
    type World = Level;

    fn start(&self, motion: &Motion) -> PlainState {
        let (mut state, start) =
            (PlainState { bytes: Vec::new(), input_size: 0, aux_size: 0 }, self.c.start.expect("checked"));
        self.modify(&mut state, |state| unsafe { start(self.c.user, state, &(*motion).into()) });
        state
    }

    fn step(&self, state: &mut PlainState, input: &Vec<u8>, context: &mut Step<'_, Self>) {
        let mut aux = context.aux().clone();
        plain::modify::<INPHASE_MAX_STATE_BYTES>(&mut aux, self.c.aux_size, |aux| {
            self.call_step(state, input, aux, context, None);
        });
        plain::trim(&mut aux);
        // Any write makes the history keep another copy.
        if aux != *context.aux() {
            *context.aux_mut() = aux;
        }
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

    fn signal_values(&self, state: &PlainState, aux: &Vec<u8>, values: &mut [f64]) {
        if let Some(write) = self.c.signal_values.filter(|_| values.len() >= self.signals.len()) {
            plain::inspect::<INPHASE_MAX_STATE_BYTES, ()>(aux, self.c.aux_size, |aux| {
                self.inspect(state, |state| unsafe { write(self.c.user, state, aux, values.as_mut_ptr()) })
            });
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

    fn take_hit(&self, state: &mut PlainState, hit: &HitReport) {
        if self.c.take_hit.is_some() {
            self.call_take_hit(state, hit);
        } else if hit.push != Vec3::ZERO && self.base(state).is_none() {
            let motion = self.motion(state);
            self.place(state, &motion.with_velocity(motion.velocity.unwrap_or_default() + hit.push));
        }
    }

    fn is_finished(&self, state: &PlainState) -> bool {
        self.c.is_finished.is_some_and(|ask| self.inspect(state, |state| unsafe { ask(self.c.user, state) }))
    }

    fn stepping(&self) -> Stepping {
        self.stepping
    }

    fn name(&self) -> &str {
        "C model"
    }

    /// Peers already compare the size of a state.
    fn version(&self) -> u64 {
        (self.c.aux_size as u64) << 48 | (self.c.input_size as u64) << 32 | u64::from(self.c.version)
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

    fn guess_input(&self, last: &Vec<u8>, age: Duration) -> Vec<u8> {
        match self.c.guess_input {
            Some(guess) => self.modified_input(&self.held_input(last), |input| unsafe {
                guess(self.c.user, input, age.as_secs_f64())
            }),
            None if age <= GUESS_LIMIT => self.held_input(last),
            None => Vec::new(),
        }
    }

    fn interpolate(&self, from: &PlainState, to: &PlainState, fraction: f64) -> PlainState {
        let mut shown = to.clone();
        if let Some(blend) = self.c.interpolate {
            self.modify(&mut shown, |to| {
                self.inspect(from, |from| unsafe { blend(self.c.user, from, to, fraction) })
            });
        }
        shown
    }

    fn cue_policy(&self, cue: &Vec<u8>) -> CuePolicy {
        known_policy(self.c.cue_policy.map_or(INPHASE_CUE_EVERYONE, |ask| {
            inspect_cue(cue, |cue, length| unsafe { ask(self.c.user, cue, length) })
        }))
    }

    fn is_same_cue(&self, played: &Vec<u8>, raised: &Vec<u8>) -> bool {
        self.c.is_same_cue.is_some_and(|ask| {
            inspect_cue(played, |played, played_length| {
                inspect_cue(raised, |raised, raised_length| unsafe {
                    ask(self.c.user, played, played_length, raised, raised_length)
                })
            })
        })
    }
}

/// Padded with zeros, because a peer's cue may be shorter than the struct that a callback takes it for.
fn inspect_cue<T>(cue: &[u8], read: impl FnOnce(*const c_void, usize) -> T) -> T {
    let length = cue.len().min(INPHASE_MAX_CUE_BYTES);
    plain::inspect::<INPHASE_MAX_CUE_BYTES, T>(cue, INPHASE_MAX_CUE_BYTES, |cue| read(cue, length))
}
