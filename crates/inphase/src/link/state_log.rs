//! An entity's recent states on the sending side.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::time::Duration;

use super::address::starts_chain;
use super::baselines::is_long_rest;
use super::encoding::{Body, Encoder, Encoding, EncodingKey, Encodings, Source};
use super::forecast::{Forecast, LIFE_STATES};
use crate::codec::quantiser::Quantiser;
use crate::codec::state::{Form, State};
use crate::time::SharedTime;

/// Baselines are this many states old at most: a round trip of half a second at 60 Hz.
const CAPACITY: usize = 32;
/// Bounds the states that are kept for rewinding, whatever their timestamps. It is four seconds at 250 Hz.
const MAX_STATES: usize = 1024;
/// On a round trip of a few intervals, a record uses no older state than these.
const USUAL_TAPS: usize = 6;

/// A crowded server reads a log for every viewer, seldom from the cache. So what it needs comes first.
#[derive(Debug)]
#[repr(C, align(64))]
pub(crate) struct StateLog {
    pub(super) summary: Summary,
    /// Of the newest state, counting from the first.
    pub(super) number: u32,
    /// The forecast's encodings are those of the newest state.
    is_forecast_made: bool,
    /// How many states in a row have come in a later interval than the one before.
    rising: u8,
    kept_for_ms: u16,
    /// The state before the newest differs only in being this much earlier, and is not among the states. Most of a large
    /// world is at rest, and so takes one state's memory.
    repeated_after_us: Option<NonZeroU32>,
    forecast: Option<Box<Forecast>>,
    states: VecDeque<State>,
    /// Those that were not forecast.
    encodings: Encodings,
}

/// What a sender needs to know of the newest state to choose its encoding.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Summary {
    pub intervals_per_ms: f32,
    /// How many earlier states can be baselines.
    pub earlier: u8,
    /// How many of them have a send interval to themselves, if the last has the one just gone by.
    pub regular: u8,
    /// How many of them lead to the newest with no jump between.
    pub continued: u8,
    pub starts_chain: bool,
    pub omits_a_rate: bool,
    pub is_steady: bool,
}

impl Summary {
    /// Equal for equal summaries, and quick to compare.
    #[inline(always)]
    pub fn word(&self) -> u64 {
        let flags =
            u8::from(self.starts_chain) | u8::from(self.omits_a_rate) << 1 | u8::from(self.is_steady) << 2;
        let rest = u32::from_le_bytes([self.earlier, self.regular, self.continued, flags]);
        u64::from(self.intervals_per_ms.to_bits()) | u64::from(rest) << 32
    }
}

impl StateLog {
    pub fn new(mut first: State) -> Self {
        first.flags.keep_rates();
        Self {
            summary: Summary { is_steady: first.flags.steady, ..Summary::default() },
            encodings: Encodings::default(),
            states: VecDeque::from([first]),
            repeated_after_us: None,
            forecast: None,
            is_forecast_made: false,
            number: 0,
            rising: 0,
            kept_for_ms: 0,
        }
    }

    /// Makes the [history](Self::history) reach this far back, however many states that takes.
    pub fn keep_for(&mut self, kept_for: Duration) {
        self.kept_for_ms = kept_for.as_millis().saturating_add(1).try_into().unwrap_or(u16::MAX);
    }

    pub fn push(&mut self, state: &State, quantiser: &Quantiser) {
        if let Some(repeated) = self.repeated() {
            self.states.push_front(repeated);
            self.repeated_after_us = None;
        }
        let previous = self.newest();
        let continued =
            if state.continues(previous) { (CAPACITY as u8).min(self.summary.continued + 1) } else { 0 };
        let implies_rates = state.flags.form == Form::Exact && !previous.flags.steady;
        let (has_rested, interval) = (is_long_rest(previous, state), quantiser.interval_of(state));
        let advance = interval - quantiser.interval_of(previous);
        self.revise_forecast();
        let recycled = self.retire(state, if has_rested { 1 } else { CAPACITY - 1 });
        let newest = self.states.push_back_mut(recycled.unwrap_or(State::BLANK));
        newest.copy_from(state);
        if !implies_rates {
            newest.flags.keep_rates();
        }
        let has_risen = advance > 0 && self.summary.earlier > 0;
        self.rising = if has_risen { (CAPACITY as u8).min(self.rising + 1) } else { 0 };
        self.number = self.number.wrapping_add(1);
        self.summary = Summary {
            intervals_per_ms: quantiser.intervals_per_ms,
            omits_a_rate: newest.flags.omits_rate != [false; 2],
            earlier: self.states.len().min(CAPACITY) as u8 - 1,
            regular: if advance == 1 { self.rising } else { 0 },
            continued,
            starts_chain: starts_chain(interval),
            is_steady: state.flags.steady,
        };
        if has_rested {
            self.give_back_memory();
        }
        self.encodings.clear();
        self.is_forecast_made = false;
    }

    #[cold]
    fn give_back_memory(&mut self) {
        if let [earlier, newest] = self.states.make_contiguous()
            && let Ok(gap_us) = u32::try_from(newest.numbers.time_us - earlier.numbers.time_us)
            && *earlier == moved_back(newest, gap_us)
        {
            self.repeated_after_us = NonZeroU32::new(gap_us);
            self.states.pop_front();
        }
        self.states.shrink_to_fit();
        (self.encodings, self.forecast) = Default::default();
    }

    #[inline(always)]
    fn repeated(&self) -> Option<State> {
        self.repeated_after_us.map(|gap_us| moved_back(self.newest(), gap_us.get()))
    }

    /// Makes the encodings that viewers are expected to want of the newest state. It changes no bit that is sent.
    #[inline]
    pub fn encode_ahead(&mut self, encoder: &mut Encoder, quantisers: &[Quantiser]) {
        let Self { forecast: Some(forecast), is_forecast_made: false, summary, states, .. } = self else {
            return;
        };
        forecast.make(|key| {
            let can_be_wanted = key.reach() <= summary.earlier && key.age() <= summary.continued;
            let encoding = can_be_wanted.then(|| encoder.encode(key, source(states, summary), quantisers))?;
            encoding.rest.is_empty().then_some(encoding.body)
        });
        self.is_forecast_made = true;
    }

    /// Learns from the state that is about to be succeeded.
    #[inline(always)]
    fn revise_forecast(&mut self) {
        for key in self.encodings.short_keys().filter(|key| key.is_settled()) {
            self.forecast.get_or_insert_default().expect(key);
        }
        // Entities take turns, so that no tick pays for them all.
        if self.number.wrapping_add(self.newest().entity.serial).is_multiple_of(LIFE_STATES) {
            self.forecast.take_if(|forecast| forecast.is_empty());
            self.forecast.iter_mut().for_each(|forecast| forecast.clear());
        }
    }

    /// Reads what a sender will, to bring it into the cache.
    #[inline(always)]
    pub fn warm_encodings(&self) -> i64 {
        self.forecast.as_ref().map_or(0, |forecast| forecast.warm())
    }

    /// Reads from the states that the next one will be judged and coded against, and replace, to bring them into the cache.
    #[inline]
    pub fn warm(&self) -> i64 {
        let touch = |state: &State| {
            state.numbers.time_us
                ^ i64::from(state.kind)
                ^ state.signals.len() as i64
                ^ i64::from(state.setting.epoch)
        };
        let touch_pose =
            |sum, state: &State| sum ^ i64::from(state.flags.steady) ^ i64::from(state.numbers.rotation[2]);
        let coded = self.forecast.as_ref().map_or(0, |forecast| {
            self.states.iter().rev().take(USUAL_TAPS).fold(forecast.warm(), touch_pose)
        });
        coded ^ touch(self.newest()) ^ touch(&self.states[0]) ^ self.encodings.warm()
    }

    /// Drops all but `kept` states, unless the history needs them when `next` is added. Returns one to use again.
    fn retire(&mut self, next: &State, kept: usize) -> Option<State> {
        let (mut retired, kept_for) = (None, Duration::from_millis(self.kept_for_ms.into()));
        while self.states.len() > kept
            && (kept_for.is_zero()
                || self.states.len() >= MAX_STATES
                || self.states[1].time() + kept_for <= next.time())
        {
            retired = self.states.pop_front();
        }
        retired
    }

    #[inline]
    pub fn newest(&self) -> &State {
        &self.states[self.states.len() - 1]
    }

    /// Whether the newest state is steady, without reading it.
    #[inline]
    pub fn is_steady(&self) -> bool {
        self.summary.is_steady
    }

    /// The state that is this many before the newest. After a long rest, one that repeats it may stand for it.
    #[inline]
    pub fn aged(&self, age: usize) -> Option<&State> {
        let age = age.saturating_sub(self.repeated_after_us.is_some().into());
        self.states.get((self.states.len() - 1).checked_sub(age)?)
    }

    /// How far back the [history](Self::history) holds.
    pub fn kept_from(&self) -> SharedTime {
        self.states[0].time()
            - Duration::from_micros(self.repeated_after_us.map_or(0, NonZeroU32::get).into())
    }

    /// From the oldest to the newest.
    pub fn history(&self) -> impl DoubleEndedIterator<Item = &State> {
        self.states.iter()
    }

    /// An encoding that has been made, if it is no more than a body.
    #[inline(always)]
    pub(super) fn short_encoding(&self, key: EncodingKey) -> Option<&Body> {
        let forecast = self.forecast.as_ref().filter(|_| self.is_forecast_made);
        forecast.and_then(|forecast| forecast.get(key)).or_else(|| {
            self.encodings.get(key).filter(|encoding| encoding.rest.is_empty()).map(|encoding| &encoding.body)
        })
    }

    /// Makes it if need be, and in `spare` if it cannot be kept.
    #[inline(always)]
    pub(super) fn encoding<'a>(
        &'a self,
        key: EncodingKey,
        encoder: &mut Encoder,
        quantisers: &[Quantiser],
        spare: &'a mut Option<Encoding>,
    ) -> &'a Encoding {
        let make = || {
            let both = self.repeated().map(|repeated| VecDeque::from([repeated, self.newest().clone()]));
            encoder.encode(key, source(both.as_ref().unwrap_or(&self.states), &self.summary), quantisers)
        };
        self.encodings.get_or_make(key, spare, make)
    }
}

#[cold]
fn moved_back(state: &State, by_us: u32) -> State {
    let mut earlier = state.clone();
    earlier.numbers.time_us -= i64::from(by_us);
    earlier
}

#[inline(always)]
fn source<'a>(states: &'a VecDeque<State>, summary: &Summary) -> Source<impl Fn(u8) -> &'a State> {
    let aged = move |age: u8| &states[states.len() - 1 - usize::from(age)];
    Source { aged, starts_chain: summary.starts_chain, continued: summary.continued }
}
