//! The only code that knows a model's types: a list of its inputs and states, and `step` between them.
//!
//! Everything above works through [`AnyFrames`], so a session holds several models and is compiled once.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::codec::{self, InputBytes};
use super::limits::{MAX_CUE_BYTES, MAX_STATE_BYTES};
use super::step::{Effects, Surroundings};
use super::world::Worlds;
use super::{CuePolicy, Field, Model, Step, Tick, list_fields};
use crate::{EntityId, Motion};

/// An input, and what came of it.
pub(crate) struct Frame<M: Model> {
    /// In a guessed frame, the last real input.
    input: M::Input,
    pub state: M::State,
    /// Shared with the frames around it until it changes.
    pub aux: Arc<M::Aux>,
}

/// A frame as bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct EncodedFrame {
    pub input: Vec<u8>,
    pub state: Vec<u8>,
    /// Left out while the receiver already has it.
    pub aux: Option<Vec<u8>>,
}

/// How a frame differs from the server's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Difference {
    pub input: bool,
    /// Enough to reconcile.
    pub state: bool,
}

/// Everything that one move is run with.
pub(crate) struct Call<'a> {
    pub entity: EntityId,
    pub tick: Tick,
    pub sub_steps: u32,
    pub sub_step_seconds: f64,
    pub input_age: Option<Duration>,
    pub worlds: Worlds<'a>,
    pub surroundings: &'a dyn Surroundings,
}

/// What a move caused outside its state.
#[derive(Default)]
pub(crate) struct Outcome {
    pub teleported: bool,
    /// `None` stands for a cue too large to send.
    pub cues: Vec<(CuePolicy, Option<Vec<u8>>)>,
    pub debug: Option<Vec<u8>>,
}

/// The frames of one entity, by index.
pub(crate) trait AnyFrames: Any + Send + Sync {
    /// Inserts a copy of a frame after it.
    fn duplicate(&mut self, index: usize);
    fn remove(&mut self, indices: Range<usize>);
    /// Makes a frame's state that of the one before.
    fn revert(&mut self, index: usize);

    /// Returns whether the bytes are an input.
    fn set_input(&mut self, index: usize, bytes: &[u8]) -> bool;
    /// Gives a frame the input that this peer's game has set, if it has ever set one.
    fn take_own_input(&mut self, index: usize) -> Option<InputBytes>;
    fn merge_inputs(&self, earlier: &[u8], later: &[u8]) -> Option<InputBytes>;

    /// Works out a frame from the one before. Returns what it caused, if anything.
    fn step(&mut self, index: usize, call: &Call<'_>) -> Option<Box<Outcome>>;
    fn place(&mut self, index: usize, motion: &Motion);

    /// The motion, and the base that it is relative to.
    fn motion(&self, index: usize) -> (Motion, Option<EntityId>);
    /// Whether that motion is in range. Asked after every step, so it is not built just to be checked.
    fn is_valid(&self, index: usize) -> bool;
    fn signals(&self, index: usize, values: &mut [f64]);
    fn is_finished(&self, index: usize) -> bool;
    fn is_same_cue(&self, played: &[u8], raised: &[u8]) -> bool;

    fn digest(&self, index: usize) -> u32;
    /// `None` if the frame is too large to send.
    fn encode(&self, index: usize) -> Option<EncodedFrame>;
    /// `None` if `truth` is malformed.
    fn compare(&self, index: usize, truth: &EncodedFrame) -> Option<Difference>;
    /// Whether `truth` has a state whose motion is in range. Any other would be drawn, and given to engines.
    fn accepts(&self, truth: &EncodedFrame) -> bool;
    /// `None`, with nothing changed, if `truth` is malformed.
    fn load(&mut self, index: usize, truth: &EncodedFrame) -> Option<()>;

    /// Every value in a frame, by name.
    fn fields(&self, index: usize) -> Vec<Field>;
    /// Every value in an encoded debug note, by name.
    fn note_fields(&self, note: &[u8]) -> Vec<Field>;
}

pub(crate) struct Frames<M: Model> {
    pub model: Arc<M>,
    pub frames: Vec<Frame<M>>,
    own_input: Option<M::Input>,
    own_input_is_unused: bool,
    effects: Effects<M>,
}

impl<M: Model> Frames<M> {
    pub fn new(model: Arc<M>, motion: &Motion, wants_debug: bool) -> Self {
        let first = Frame { input: M::Input::default(), state: model.start(motion), aux: Arc::default() };
        let effects = Effects::new(wants_debug);
        Self { model, frames: vec![first], own_input: None, own_input_is_unused: false, effects }
    }

    /// Returns whether the input is small enough to send.
    pub fn set_own_input(&mut self, input: M::Input) -> bool {
        let input = match &self.own_input {
            Some(earlier) if self.own_input_is_unused => self.model.merge_inputs(earlier, &input),
            _ => input,
        };
        let fits = InputBytes::encode(&input).is_some();
        if fits {
            (self.own_input, self.own_input_is_unused) = (Some(input), true);
        }
        fits
    }

    pub fn edit(&mut self, index: usize, change: impl FnOnce(&mut M::State, &mut M::Aux)) {
        let frame = &mut self.frames[index];
        change(&mut frame.state, Arc::make_mut(&mut frame.aux));
    }

    #[cold]
    fn take_outcome(&mut self) -> Box<Outcome> {
        let encode = |cue| (self.model.cue_policy(&cue), codec::encode(&cue, MAX_CUE_BYTES));
        Box::new(Outcome {
            teleported: std::mem::take(&mut self.effects.teleported),
            cues: self.effects.cues.drain(..).map(encode).collect(),
            debug: self.effects.debug.take().and_then(|note| codec::encode(&note, MAX_CUE_BYTES)),
        })
    }
}

impl<M: Model> AnyFrames for Frames<M> {
    fn duplicate(&mut self, index: usize) {
        let Frame { input, state, aux } = &self.frames[index];
        self.frames.insert(index + 1, Frame { input: input.clone(), state: state.clone(), aux: aux.clone() });
    }

    fn remove(&mut self, indices: Range<usize>) {
        self.frames.drain(indices);
    }

    fn revert(&mut self, index: usize) {
        self.frames[index].state = self.frames[index - 1].state.clone();
    }

    fn set_input(&mut self, index: usize, bytes: &[u8]) -> bool {
        codec::decode(bytes).map(|input| self.frames[index].input = input).is_some()
    }

    fn take_own_input(&mut self, index: usize) -> Option<InputBytes> {
        let input = self.own_input.take()?;
        (self.own_input, self.own_input_is_unused) = (Some(self.model.held_input(&input)), false);
        self.frames[index].input = input;
        InputBytes::encode(&self.frames[index].input)
    }

    fn merge_inputs(&self, earlier: &[u8], later: &[u8]) -> Option<InputBytes> {
        InputBytes::encode(&self.model.merge_inputs(&codec::decode(earlier)?, &codec::decode(later)?))
    }

    fn step(&mut self, index: usize, call: &Call<'_>) -> Option<Box<Outcome>> {
        let [previous, frame] = &mut self.frames[index - 1..=index] else { unreachable!("two frames") };
        frame.state.clone_from(&previous.state);
        if !Arc::ptr_eq(&frame.aux, &previous.aux) {
            frame.aux = previous.aux.clone();
        }
        if self.model.is_finished(&frame.state) {
            return None;
        }
        let mut replacement = call.input_age.map(|age| {
            frame.input.clone_from(&previous.input);
            self.model.guess_input(&frame.input, age)
        });
        let mut step = Step {
            entity: call.entity,
            tick: call.tick,
            seconds: call.sub_step_seconds,
            input_age: call.input_age,
            world: call.worlds.get()?,
            surroundings: call.surroundings,
            aux: &mut frame.aux,
            effects: &mut self.effects,
        };
        for sub_step in 0..call.sub_steps {
            if sub_step == 1 {
                replacement = Some(self.model.held_input(replacement.as_ref().unwrap_or(&frame.input)));
            }
            self.model.step(&mut frame.state, replacement.as_ref().unwrap_or(&frame.input), &mut step);
        }
        let Effects { cues, teleported, debug, .. } = &self.effects;
        (*teleported || !cues.is_empty() || debug.is_some()).then(|| self.take_outcome())
    }

    fn place(&mut self, index: usize, motion: &Motion) {
        self.model.place(&mut self.frames[index].state, motion);
    }

    fn motion(&self, index: usize) -> (Motion, Option<EntityId>) {
        let state = &self.frames[index].state;
        (self.model.motion(state), self.model.base(state))
    }

    fn is_valid(&self, index: usize) -> bool {
        self.model.motion(&self.frames[index].state).validate().is_ok()
    }

    fn signals(&self, index: usize, values: &mut [f64]) {
        self.model.signal_values(&self.frames[index].state, &self.frames[index].aux, values);
    }

    fn is_finished(&self, index: usize) -> bool {
        self.model.is_finished(&self.frames[index].state)
    }

    fn is_same_cue(&self, played: &[u8], raised: &[u8]) -> bool {
        let decoded = || codec::decode(played).zip(codec::decode(raised));
        played == raised || decoded().is_some_and(|(played, raised)| self.model.is_same_cue(&played, &raised))
    }

    fn digest(&self, index: usize) -> u32 {
        codec::digest(&(&self.frames[index].state, &*self.frames[index].aux))
    }

    fn encode(&self, index: usize) -> Option<EncodedFrame> {
        let frame = &self.frames[index];
        Some(EncodedFrame {
            input: InputBytes::encode(&frame.input)?.to_vec(),
            state: codec::encode(&frame.state, MAX_STATE_BYTES)?,
            aux: Some(codec::encode(&*frame.aux, MAX_STATE_BYTES)?),
        })
    }

    fn compare(&self, index: usize, truth: &EncodedFrame) -> Option<Difference> {
        let Some(own) = self.encode(index) else { return Some(Difference { input: true, state: true }) };
        let predicted = &self.frames[index].state;
        let state = own.aux != truth.aux
            || own.state != truth.state
                && self.model.should_reconcile(predicted, &codec::decode(&truth.state)?);
        Some(Difference { input: own.input != truth.input, state })
    }

    fn accepts(&self, truth: &EncodedFrame) -> bool {
        codec::decode(&truth.state).is_some_and(|state| self.model.motion(&state).validate().is_ok())
    }

    fn load(&mut self, index: usize, truth: &EncodedFrame) -> Option<()> {
        let (own, true_aux) = (&self.frames[index].aux, truth.aux.as_ref()?);
        // Later frames share this one, so keeping it saves each replayed step two atomic operations.
        let is_right = codec::encode(&**own, MAX_STATE_BYTES).as_ref() == Some(true_aux);
        let aux = if is_right { own.clone() } else { Arc::new(codec::decode(true_aux)?) };
        self.frames[index] =
            Frame { input: codec::decode(&truth.input)?, state: codec::decode(&truth.state)?, aux };
        Some(())
    }

    fn fields(&self, index: usize) -> Vec<Field> {
        let (frame, mut fields) = (&self.frames[index], Vec::new());
        list_fields("state", &frame.state, &mut fields);
        list_fields("aux", &*frame.aux, &mut fields);
        list_fields("input", &frame.input, &mut fields);
        fields
    }

    fn note_fields(&self, note: &[u8]) -> Vec<Field> {
        let mut fields = Vec::new();
        list_fields("", &codec::decode::<M::Debug>(note), &mut fields);
        fields
    }
}
