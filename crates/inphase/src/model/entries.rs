//! The only code that knows a model's types: a list of its inputs and states, and `step` between them.
//!
//! Everything above works through [`AnyEntries`], so a session holds several models and is compiled once.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::combat::{HitReport, Shooter, TargetPose, Viewpoint};
use super::cue_policy::CuePolicy;
use super::definition::{Effects, Model, Step, Surroundings};
use super::encoding::{self, InputBytes};
use super::fields::{Field, list_fields};
use super::tick::Tick;
use super::worlds::StepWorlds;
use crate::digest::digest;
use crate::ids::EntityId;
use crate::limits::{MAX_CUE_BYTES, MAX_STATE_BYTES};
use crate::motion::{InvalidMotion, Motion};

/// An input, and what came of it.
pub(crate) struct Entry<M: Model> {
    /// In a guessed entry, the last real input.
    input: M::Input,
    pub state: M::State,
    /// Shared with the entries around it until it changes.
    pub aux: Arc<M::Aux>,
}

/// An entry as bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct EncodedEntry {
    pub input: Vec<u8>,
    pub state: Vec<u8>,
    /// Left out while the receiver already has it.
    pub aux: Option<Vec<u8>>,
}

/// How an entry differs from the server's.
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
    pub worlds: StepWorlds<'a>,
    pub surroundings: &'a dyn Surroundings,
    pub viewpoint: Viewpoint<'a>,
}

/// What a move caused outside its state.
#[derive(Default)]
pub(crate) struct Outcome {
    pub teleported: bool,
    /// `None` stands for a cue too large to send.
    pub cues: Vec<(CuePolicy, Option<Vec<u8>>)>,
    pub debug: Option<Vec<u8>>,
}

/// The entries of one entity, by index.
pub(crate) trait AnyEntries: Any + Send + Sync {
    /// Inserts a copy of an entry after it.
    fn duplicate(&mut self, index: usize);
    fn remove(&mut self, indices: Range<usize>);
    /// Makes an entry's state that of the one before.
    fn revert(&mut self, index: usize);

    /// Returns whether the bytes are an input.
    fn set_input(&mut self, index: usize, bytes: &[u8]) -> bool;
    /// Gives an entry the input that this peer's game has set, if it has ever set one.
    fn take_own_input(&mut self, index: usize) -> Option<InputBytes>;
    fn merge_inputs(&self, earlier: &[u8], later: &[u8]) -> Option<InputBytes>;

    /// Works out an entry from the one before. Returns what it caused, if anything.
    fn step(&mut self, index: usize, call: &Call<'_>, shooter: &mut Shooter) -> Option<Box<Outcome>>;
    fn place(&mut self, index: usize, motion: &Motion);
    /// A hit that would leave the motion invalid is ignored.
    fn take_hit(&mut self, index: usize, hit: &HitReport) -> Result<(), InvalidMotion>;

    /// The motion, and the base that it is relative to.
    fn motion(&self, index: usize) -> (Motion, Option<EntityId>);
    /// Whether that motion is in range. Asked after every step, so it is not built just to be checked.
    fn is_valid(&self, index: usize) -> bool;
    fn signals(&self, index: usize, values: &mut [f64]);
    fn is_finished(&self, index: usize) -> bool;
    fn is_same_cue(&self, played: &[u8], raised: &[u8]) -> bool;

    fn digest(&self, index: usize) -> u32;
    /// `None` if the entry is too large to send.
    fn encode(&self, index: usize) -> Option<EncodedEntry>;
    /// `None` if `authoritative` is malformed.
    fn compare(&self, index: usize, authoritative: &EncodedEntry) -> Option<Difference>;
    /// Whether `authoritative` has a state whose motion is in range. Any other would be drawn, and given to engines.
    fn accepts(&self, authoritative: &EncodedEntry) -> bool;
    /// `None`, with nothing changed, if `authoritative` is malformed.
    fn load(&mut self, index: usize, authoritative: &EncodedEntry) -> Option<()>;

    /// Every value in an entry, by name.
    fn fields(&self, index: usize) -> Vec<Field>;
    /// Every value in an encoded debug note, by name.
    fn note_fields(&self, note: &[u8]) -> Vec<Field>;
}

pub(crate) struct Entries<M: Model> {
    pub model: Arc<M>,
    pub entries: Vec<Entry<M>>,
    own_input: Option<M::Input>,
    own_input_is_unused: bool,
    effects: Effects<M>,
}

impl<M: Model> Entries<M> {
    pub fn new(model: Arc<M>, motion: &Motion, wants_debug: bool) -> Self {
        let first = Entry { input: M::Input::default(), state: model.start(motion), aux: Arc::default() };
        let effects = Effects::new(wants_debug);
        Self { model, entries: vec![first], own_input: None, own_input_is_unused: false, effects }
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

    pub fn edit(
        &mut self,
        index: usize,
        change: impl FnOnce(&mut M::State, &mut M::Aux),
    ) -> Result<(), InvalidMotion> {
        let entry = &mut self.entries[index];
        let (mut state, mut aux) = (entry.state.clone(), M::Aux::clone(&entry.aux));
        change(&mut state, &mut aux);
        self.model.motion(&state).validate()?;
        (entry.state, entry.aux) = (state, Arc::new(aux));
        Ok(())
    }

    #[cold]
    fn take_outcome(&mut self) -> Box<Outcome> {
        let encode = |cue| (self.model.cue_policy(&cue), encoding::encode(&cue, MAX_CUE_BYTES));
        Box::new(Outcome {
            teleported: std::mem::take(&mut self.effects.teleported),
            cues: self.effects.cues.drain(..).map(encode).collect(),
            debug: self.effects.debug.take().and_then(|note| encoding::encode(&note, MAX_CUE_BYTES)),
        })
    }
}

impl<M: Model> AnyEntries for Entries<M> {
    fn duplicate(&mut self, index: usize) {
        let Entry { input, state, aux } = &self.entries[index];
        self.entries
            .insert(index + 1, Entry { input: input.clone(), state: state.clone(), aux: aux.clone() });
    }

    fn remove(&mut self, indices: Range<usize>) {
        self.entries.drain(indices);
    }

    fn revert(&mut self, index: usize) {
        self.entries[index].state = self.entries[index - 1].state.clone();
    }

    fn set_input(&mut self, index: usize, bytes: &[u8]) -> bool {
        encoding::decode(bytes).map(|input| self.entries[index].input = input).is_some()
    }

    fn take_own_input(&mut self, index: usize) -> Option<InputBytes> {
        let input = self.own_input.take()?;
        (self.own_input, self.own_input_is_unused) = (Some(self.model.held_input(&input)), false);
        self.entries[index].input = input;
        InputBytes::encode(&self.entries[index].input)
    }

    fn merge_inputs(&self, earlier: &[u8], later: &[u8]) -> Option<InputBytes> {
        InputBytes::encode(&self.model.merge_inputs(&encoding::decode(earlier)?, &encoding::decode(later)?))
    }

    fn step(&mut self, index: usize, call: &Call<'_>, shooter: &mut Shooter) -> Option<Box<Outcome>> {
        let [previous, entry] = &mut self.entries[index - 1..=index] else { unreachable!("two entries") };
        entry.state.clone_from(&previous.state);
        if !Arc::ptr_eq(&entry.aux, &previous.aux) {
            entry.aux = previous.aux.clone();
        }
        if self.model.is_finished(&entry.state) {
            return None;
        }
        let mut replacement = call.input_age.map(|age| {
            entry.input.clone_from(&previous.input);
            self.model.guess_input(&entry.input, age)
        });
        let mut step = Step {
            entity: call.entity,
            tick: call.tick,
            seconds: call.sub_step_seconds,
            input_age: call.input_age,
            world: call.worlds.get()?,
            surroundings: call.surroundings,
            aux: &mut entry.aux,
            effects: &mut self.effects,
            viewpoint: &call.viewpoint,
            own_pose: &|| TargetPose::of(&*self.model, &previous.state),
            shooter,
        };
        for sub_step in 0..call.sub_steps {
            if sub_step == 1 {
                replacement = Some(self.model.held_input(replacement.as_ref().unwrap_or(&entry.input)));
            }
            self.model.step(&mut entry.state, replacement.as_ref().unwrap_or(&entry.input), &mut step);
        }
        let Effects { cues, teleported, debug, .. } = &self.effects;
        (*teleported || !cues.is_empty() || debug.is_some()).then(|| self.take_outcome())
    }

    fn place(&mut self, index: usize, motion: &Motion) {
        self.model.place(&mut self.entries[index].state, motion);
    }

    fn take_hit(&mut self, index: usize, hit: &HitReport) -> Result<(), InvalidMotion> {
        let model = self.model.clone();
        self.edit(index, |state, _| model.take_hit(state, hit))
    }

    fn motion(&self, index: usize) -> (Motion, Option<EntityId>) {
        let state = &self.entries[index].state;
        (self.model.motion(state), self.model.base(state))
    }

    fn is_valid(&self, index: usize) -> bool {
        self.model.motion(&self.entries[index].state).validate().is_ok()
    }

    fn signals(&self, index: usize, values: &mut [f64]) {
        self.model.signal_values(&self.entries[index].state, &self.entries[index].aux, values);
    }

    fn is_finished(&self, index: usize) -> bool {
        self.model.is_finished(&self.entries[index].state)
    }

    fn is_same_cue(&self, played: &[u8], raised: &[u8]) -> bool {
        let decoded = || encoding::decode(played).zip(encoding::decode(raised));
        played == raised || decoded().is_some_and(|(played, raised)| self.model.is_same_cue(&played, &raised))
    }

    fn digest(&self, index: usize) -> u32 {
        digest(&(&self.entries[index].state, &*self.entries[index].aux))
    }

    fn encode(&self, index: usize) -> Option<EncodedEntry> {
        let entry = &self.entries[index];
        Some(EncodedEntry {
            input: InputBytes::encode(&entry.input)?.to_vec(),
            state: encoding::encode(&entry.state, MAX_STATE_BYTES)?,
            aux: Some(encoding::encode(&*entry.aux, MAX_STATE_BYTES)?),
        })
    }

    fn compare(&self, index: usize, authoritative: &EncodedEntry) -> Option<Difference> {
        let Some(own) = self.encode(index) else { return Some(Difference { input: true, state: true }) };
        let predicted = &self.entries[index].state;
        let state = own.aux != authoritative.aux
            || own.state != authoritative.state
                && self.model.should_reconcile(predicted, &encoding::decode(&authoritative.state)?);
        Some(Difference { input: own.input != authoritative.input, state })
    }

    fn accepts(&self, authoritative: &EncodedEntry) -> bool {
        encoding::decode(&authoritative.state)
            .is_some_and(|state| self.model.motion(&state).validate().is_ok())
    }

    fn load(&mut self, index: usize, authoritative: &EncodedEntry) -> Option<()> {
        let (own, encoded_aux) = (&self.entries[index].aux, authoritative.aux.as_ref()?);
        // Later entries share this one, so keeping it saves each replayed step two atomic operations.
        let is_right = encoding::encode(&**own, MAX_STATE_BYTES).as_ref() == Some(encoded_aux);
        let aux = if is_right { own.clone() } else { Arc::new(encoding::decode(encoded_aux)?) };
        self.entries[index] = Entry {
            input: encoding::decode(&authoritative.input)?,
            state: encoding::decode(&authoritative.state)?,
            aux,
        };
        Some(())
    }

    fn fields(&self, index: usize) -> Vec<Field> {
        let (entry, mut fields) = (&self.entries[index], Vec::new());
        list_fields("state", &entry.state, &mut fields);
        list_fields("aux", &*entry.aux, &mut fields);
        list_fields("input", &entry.input, &mut fields);
        fields
    }

    fn note_fields(&self, note: &[u8]) -> Vec<Field> {
        let mut fields = Vec::new();
        list_fields("", &encoding::decode::<M::Debug>(note), &mut fields);
        fields
    }
}
