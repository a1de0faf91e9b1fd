//! An entity's recent states on the sending side, and the encodings of the newest.
//!
//! Most viewers have acknowledged one of a few states, so each encoding is made once and copied to all of them.

use std::collections::VecDeque;
use std::num::NonZeroU8;
use std::time::Duration;

use crate::codec::bits::{BitWriter, CHUNK_BITS};
use crate::codec::delta;
use crate::codec::quantiser::Quantiser;
use crate::codec::state::{BLANK, Detail, State};

/// Baselines are this many states old at most: a round trip of half a second at 60 Hz.
const CAPACITY: usize = 32;
/// Bounds the older states, whatever their timestamps. It is four seconds at 250 Hz.
const MAX_OLDER_STATES: usize = 1024;
/// Enough for the baselines of round trips from nothing to a quarter of a second at 30 Hz.
const PLACES: usize = 8;

/// One state of a log at one detail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Version {
    pub number: u32,
    pub detail: Detail,
}

/// All that decides the bits of the newest state: its detail, and its baseline's age and detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct EncodingKey(NonZeroU8);

/// The newest state, coded against one baseline.
#[derive(Clone, Copy, Debug)]
pub(super) struct Encoding {
    /// Whole send intervals since the baseline.
    pub intervals: u16,
    pub bits: u16,
    /// Where its other chunks start in the log. Most states have none.
    rest: u16,
    pub first_chunk: u128,
}

/// A crowded server reads a log for every viewer, seldom from the cache. So the fields that it needs come first, and
/// the commonest encodings share their pair of cache lines.
#[derive(Debug)]
#[repr(C, align(128))]
pub(crate) struct StateLog {
    newest_number: u32,
    state_count: u8,
    /// Of each of `encodings`, if that is of the newest state.
    keys: [Option<EncodingKey>; PLACES],
    /// Whether a viewer has been sent each.
    used: [bool; PLACES],
    /// The keys that were used for the state before.
    likely: [Option<EncodingKey>; PLACES],
    /// Each at its key's [place](EncodingKey::place).
    encodings: [Encoding; PLACES],
    /// Those whose place was taken. At most one for each key, which bounds them.
    other_encodings: Vec<(EncodingKey, Encoding)>,
    chunks: Vec<u128>,
    states: VecDeque<State>,
    /// Only for an entity that shots are rewound against.
    older: Option<Box<OlderStates>>,
}

/// States that are too old to be baselines.
#[derive(Debug)]
struct OlderStates {
    kept_for: Duration,
    states: VecDeque<State>,
}

/// Working copies for encoding, kept to avoid allocation.
#[derive(Debug)]
pub(crate) struct Scratch {
    state: State,
    baseline: State,
    bits: BitWriter,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { state: State::BLANK, baseline: State::BLANK, bits: BitWriter::default() }
    }
}

impl EncodingKey {
    const FINE: u8 = 1;
    const FINE_BASELINE: u8 = 2;
    const AGE_SHIFT: u32 = 2;
    const HAS_BASELINE: NonZeroU8 = NonZeroU8::new((CAPACITY as u8) << Self::AGE_SHIFT).unwrap();
    /// An age means nothing without a baseline, so any will do.
    const NO_BASELINE: NonZeroU8 = NonZeroU8::new(1 << Self::AGE_SHIFT).unwrap();

    /// How many states older the baseline is.
    #[inline(always)]
    pub fn age(self) -> Option<usize> {
        self.0.get().checked_sub(Self::HAS_BASELINE.get()).map(|bits| usize::from(bits >> Self::AGE_SHIFT))
    }

    /// Young baselines come first, and fine states are half-way round from coarse ones.
    #[inline(always)]
    fn place(self) -> usize {
        let bits = usize::from(self.0.get());
        ((bits >> Self::AGE_SHIFT) + PLACES - 1 + (bits & usize::from(Self::FINE)) * PLACES / 2) % PLACES
    }

    fn detail(self, bit: u8) -> Detail {
        if self.0.get() & bit == 0 { Detail::Coarse } else { Detail::Fine }
    }
}

impl OlderStates {
    /// Keeps a state, and returns one that is no longer needed.
    fn exchange(&mut self, retired: State, newest: &State) -> Option<State> {
        self.states.push_back(retired);
        let mut spare = None;
        while self.states.len() > MAX_OLDER_STATES
            || self.states.get(1).is_some_and(|next| next.time() + self.kept_for <= newest.time())
        {
            spare = self.states.pop_front();
        }
        spare
    }
}

impl StateLog {
    pub fn new(first: State) -> Self {
        let unmade = Encoding { intervals: 0, bits: 0, rest: 0, first_chunk: 0 };
        Self {
            newest_number: 0,
            state_count: 1,
            keys: [None; PLACES],
            used: [false; PLACES],
            likely: [None; PLACES],
            chunks: Vec::new(),
            encodings: [unmade; PLACES],
            other_encodings: Vec::new(),
            states: VecDeque::from([first]),
            older: None,
        }
    }

    /// Makes the [history](Self::history) reach this far back, however many states that takes.
    pub fn keep_for(&mut self, kept_for: Duration) {
        self.older = Some(Box::new(OlderStates { kept_for, states: VecDeque::new() }));
    }

    pub fn push(&mut self, state: &State) {
        let mut recycled = if self.states.len() == CAPACITY { self.states.pop_front() } else { None };
        if let Some(older) = &mut self.older {
            recycled = recycled.and_then(|retired| older.exchange(retired, state));
        }
        self.states.push_back_mut(recycled.unwrap_or(State::BLANK)).copy_from(state);
        (self.newest_number, self.state_count) =
            (self.newest_number.wrapping_add(1), self.states.len() as u8);
        self.likely = std::array::from_fn(|place| self.keys[place].filter(|_| self.used[place]));
        (self.keys, self.used) = Default::default();
        self.other_encodings.clear();
        self.chunks.clear();
    }

    /// Codes the newest state as viewers needed the one before, while it is still in the cache.
    pub fn encode_ahead(&mut self, quantisers: &[Quantiser], scratch: &mut Scratch) {
        for key in std::mem::take(&mut self.likely).into_iter().flatten() {
            self.make(key, quantisers, scratch);
        }
    }

    /// Reads from the states that the next one will be judged and coded against, to bring them into the cache.
    #[inline]
    pub fn warm(&self) -> i64 {
        let touch = |age: usize| self.aged(age).map_or(0, State::touch);
        let ages = self.keys.iter().flatten().filter_map(|key| key.age()?.checked_sub(1));
        ages.fold(touch(0) ^ touch(CAPACITY - 1), |sum, age| sum ^ touch(age))
    }

    pub fn newest(&self) -> &State {
        &self.states[self.states.len() - 1]
    }

    /// From the oldest to the newest.
    pub fn states(&self) -> impl DoubleEndedIterator<Item = &State> {
        self.states.iter()
    }

    /// As [`states`](Self::states), with those that are [kept](Self::keep_for) for longer.
    pub fn history(&self) -> impl DoubleEndedIterator<Item = &State> {
        self.older.iter().flat_map(|older| &older.states).chain(&self.states)
    }

    #[inline]
    pub(super) fn newest_number(&self) -> u32 {
        self.newest_number
    }

    pub(super) fn get(&self, number: u32) -> Option<&State> {
        self.aged(self.newest_number.wrapping_sub(number) as usize)
    }

    /// It has no baseline if the log no longer holds that one.
    #[inline(always)]
    pub(super) fn key(&self, detail: Detail, baseline: Option<Version>) -> EncodingKey {
        let bit = |detail: Detail, bit: u8| if detail == Detail::Fine { bit } else { 0 };
        let against = match baseline.map(|held| (self.newest_number.wrapping_sub(held.number), held.detail)) {
            Some((age, detail)) if age < self.state_count.into() => {
                EncodingKey::HAS_BASELINE
                    | (age as u8) << EncodingKey::AGE_SHIFT
                    | bit(detail, EncodingKey::FINE_BASELINE)
            }
            _ => EncodingKey::NO_BASELINE,
        };
        EncodingKey(against | bit(detail, EncodingKey::FINE))
    }

    /// The encoding, if it is at hand.
    #[inline(always)]
    pub(super) fn made(&mut self, key: EncodingKey) -> Option<&Encoding> {
        let place = key.place();
        self.used[place] = true;
        (self.keys[place] == Some(key)).then(|| &self.encodings[place])
    }

    /// The length of an encoding that has just been [made](Self::made).
    pub(super) fn encoded_bits(&self, key: EncodingKey) -> usize {
        self.encodings[key.place()].bits.into()
    }

    /// The encoding, and its chunks after the first.
    pub(super) fn encoding(
        &mut self,
        key: EncodingKey,
        quantisers: &[Quantiser],
        scratch: &mut Scratch,
    ) -> (Encoding, &[u128]) {
        if self.made(key).is_none() {
            self.make(key, quantisers, scratch);
        }
        let encoding = self.encodings[key.place()];
        (encoding, &self.chunks[encoding.rest.into()..][..usize::from(encoding.bits - 1) / CHUNK_BITS])
    }

    fn make(&mut self, key: EncodingKey, quantisers: &[Quantiser], scratch: &mut Scratch) {
        let encoding = match self.other_encodings.iter().position(|(other, _)| *other == key) {
            Some(index) => self.other_encodings.swap_remove(index).1,
            None => self.encode(key, quantisers, scratch),
        };
        let place = key.place();
        if let Some(displaced) = self.keys[place].replace(key) {
            self.other_encodings.push((displaced, self.encodings[place]));
        }
        self.encodings[place] = encoding;
    }

    fn aged(&self, age: usize) -> Option<&State> {
        self.states.get((self.states.len() - 1).checked_sub(age)?)
    }

    #[inline(never)]
    fn encode(&mut self, key: EncodingKey, quantisers: &[Quantiser], scratch: &mut Scratch) -> Encoding {
        let Scratch { state, baseline, bits } = scratch;
        let quantiser = &quantisers[usize::from(self.newest().kind)];
        state.copy_from(self.newest());
        quantiser.reduce(state, key.detail(EncodingKey::FINE));
        let baseline = key.age().and_then(|age| self.aged(age)).map(|held| {
            baseline.copy_from(held);
            quantiser.reduce(baseline, key.detail(EncodingKey::FINE_BASELINE));
            &*baseline
        });
        let intervals = baseline.map_or(0, |baseline| quantiser.intervals_between(baseline, state));
        bits.clear();
        bits.write(|bits| {
            delta::identity(bits, state, baseline)?;
            delta::motion(bits, state, baseline.unwrap_or(&BLANK), intervals, quantiser)?;
            delta::signals(bits, state, baseline.unwrap_or(&BLANK), quantiser)
        });
        let (mut chunks, rest) = (bits.chunks(), self.chunks.len() as u16);
        let first_chunk = chunks.next().unwrap_or_default();
        self.chunks.extend(chunks);
        Encoding { intervals, bits: bits.bit_len() as u16, rest, first_chunk }
    }
}
