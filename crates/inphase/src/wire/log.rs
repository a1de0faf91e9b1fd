//! An entity's recent states on the sending side, and the encodings of the newest.
//!
//! Most viewers have acknowledged one of a few states, so each encoding is made once and copied to all of them.

use std::collections::VecDeque;

use super::bits::{BitWriter, CHUNK_BITS};
use super::delta;
use super::grid::Grid;
use super::state::{Detail, State};

/// Baselines are this many states old at most: a round trip of half a second at 60 Hz.
const CAPACITY: usize = 32;

/// One state of a log at one detail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Version {
    pub number: u32,
    pub detail: Detail,
}

/// All that decides the bits of the newest state: its detail, and its baseline's age and detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Recipe(u8);

/// The newest state, coded against one baseline.
#[derive(Clone, Copy, Debug)]
pub(super) struct Encoding {
    recipe: Recipe,
    /// Whole send intervals since the baseline.
    pub intervals: u16,
    pub bits: u16,
    /// Where its other chunks start in the log. Most states have none.
    rest: u16,
    pub first_chunk: u128,
}

#[derive(Debug)]
pub(crate) struct StateLog {
    newest_number: u32,
    /// The last one made is kept at hand, since the next viewer is likely to want the same.
    encoding: Option<Encoding>,
    /// At most one for each recipe, which bounds them.
    other_encodings: Vec<Encoding>,
    chunks: Vec<u128>,
    states: VecDeque<State>,
}

/// Working copies for encoding, kept to avoid allocation.
#[derive(Debug)]
pub(super) struct Scratch {
    state: State,
    baseline: State,
    bits: BitWriter,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { state: State::BLANK, baseline: State::BLANK, bits: BitWriter::default() }
    }
}

impl Recipe {
    const FINE: u8 = 1;
    const FINE_BASELINE: u8 = 2;
    const AGE_SHIFT: u32 = 2;
    const NO_BASELINE: u8 = (CAPACITY as u8) << Self::AGE_SHIFT;

    #[inline]
    pub fn has_baseline(self) -> bool {
        self.0 < Self::NO_BASELINE
    }

    fn detail(self, bit: u8) -> Detail {
        if self.0 & bit == 0 { Detail::Coarse } else { Detail::Fine }
    }
}

impl StateLog {
    pub fn new(first: State) -> Self {
        Self {
            newest_number: 0,
            encoding: None,
            other_encodings: Vec::new(),
            chunks: Vec::new(),
            states: VecDeque::from([first]),
        }
    }

    pub fn push(&mut self, state: &State) {
        let recycled = if self.states.len() == CAPACITY { self.states.pop_front() } else { None };
        self.states.push_back_mut(recycled.unwrap_or(State::BLANK)).copy_from(state);
        self.newest_number = self.newest_number.wrapping_add(1);
        self.encoding = None;
        self.other_encodings.clear();
        self.chunks.clear();
    }

    pub fn newest(&self) -> &State {
        &self.states[self.states.len() - 1]
    }

    /// From the oldest to the newest.
    pub fn states(&self) -> impl DoubleEndedIterator<Item = &State> {
        self.states.iter()
    }

    #[inline]
    pub(super) fn newest_number(&self) -> u32 {
        self.newest_number
    }

    pub(super) fn get(&self, number: u32) -> Option<&State> {
        self.aged(self.newest_number.wrapping_sub(number) as usize)
    }

    /// It has no baseline if the log no longer holds that one.
    #[inline]
    pub(super) fn recipe(&self, detail: Detail, baseline: Option<Version>) -> Recipe {
        let bit = |detail: Detail, bit: u8| if detail == Detail::Fine { bit } else { 0 };
        let against = match baseline.map(|held| (self.newest_number.wrapping_sub(held.number), held.detail)) {
            Some((age, detail)) if (age as usize) < self.states.len() => {
                (age as u8) << Recipe::AGE_SHIFT | bit(detail, Recipe::FINE_BASELINE)
            }
            _ => Recipe::NO_BASELINE,
        };
        Recipe(against | bit(detail, Recipe::FINE))
    }

    #[inline]
    pub(super) fn encoding(&mut self, recipe: Recipe, grids: &[Grid], scratch: &mut Scratch) -> Encoding {
        self.made(recipe).copied().unwrap_or_else(|| self.encode(recipe, grids, scratch))
    }

    #[inline(always)]
    pub(super) fn made(&self, recipe: Recipe) -> Option<&Encoding> {
        match &self.encoding {
            Some(made) if made.recipe == recipe => Some(made),
            _ => self.other_encodings.iter().find(|made| made.recipe == recipe),
        }
    }

    /// Writes one of this log's encodings.
    #[inline]
    pub(super) fn write(&self, encoding: &Encoding, packet: &mut BitWriter) {
        let (mut left, mut next) = (usize::from(encoding.bits), usize::from(encoding.rest));
        packet.push(encoding.first_chunk, left.min(CHUNK_BITS));
        while left > CHUNK_BITS {
            left -= CHUNK_BITS;
            packet.push(self.chunks[next], left.min(CHUNK_BITS));
            next += 1;
        }
    }

    fn aged(&self, age: usize) -> Option<&State> {
        self.states.get((self.states.len() - 1).checked_sub(age)?)
    }

    #[inline(never)]
    fn encode(&mut self, recipe: Recipe, grids: &[Grid], scratch: &mut Scratch) -> Encoding {
        let Scratch { state, baseline, bits } = scratch;
        let grid = &grids[usize::from(self.newest().kind)];
        state.copy_from(self.newest());
        grid.reduce(state, recipe.detail(Recipe::FINE));
        let baseline = self.aged((recipe.0 >> Recipe::AGE_SHIFT).into()).map(|held| {
            baseline.copy_from(held);
            grid.reduce(baseline, recipe.detail(Recipe::FINE_BASELINE));
            &*baseline
        });
        let intervals = baseline.map_or(0, |baseline| grid.intervals_between(baseline, state));
        bits.clear();
        bits.write(|bits| {
            let blank = State::BLANK;
            delta::identity(bits, state, baseline)?;
            delta::motion(bits, state, baseline.unwrap_or(&blank), intervals, grid)?;
            delta::signals(bits, state, baseline.unwrap_or(&blank), grid)
        });
        let (mut chunks, rest) = (bits.chunks(), self.chunks.len() as u16);
        let first_chunk = chunks.next().unwrap_or_default();
        self.chunks.extend(chunks);
        let encoding = Encoding { recipe, intervals, bits: bits.bit_len() as u16, rest, first_chunk };
        self.other_encodings.extend(self.encoding.replace(encoding));
        encoding
    }
}
