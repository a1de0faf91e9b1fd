//! An entity's recent states on the sending side, and the encodings of the newest.
//!
//! Most viewers have acknowledged one of a few states, so each encoding is made once and copied to all of them.

use std::collections::VecDeque;

use super::bits::{BitWriter, Coder};
use super::delta;
use super::grid::Grid;
use super::state::{Detail, State};

/// Baselines are this many states old at most: a round trip of half a second at 60 Hz.
const CAPACITY: usize = 32;
/// Viewers with more distinct baselines than this share the last place, and encode again.
const MAX_ENCODINGS: usize = 24;
/// Round trips of 100 to 350 ms at 30 Hz cost five bits.
pub(super) const DISTANCE_ORDER: u32 = 2;

/// One state of a log at one detail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Version {
    pub number: u32,
    pub detail: Detail,
}

/// All that decides the bits of the newest state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Recipe {
    pub detail: Detail,
    /// How many transmissions ago the baseline was sent, or zero for no baseline.
    pub distance: u8,
    pub baseline: Version,
}

#[derive(Debug)]
pub(crate) struct StateLog {
    newest_number: u32,
    /// Only the first `fresh_encodings` describe the newest state; the rest keep their memory.
    encodings: Vec<(Recipe, BitWriter)>,
    fresh_encodings: usize,
    states: VecDeque<State>,
}

/// Working copies for encoding, kept to avoid allocation.
#[derive(Debug)]
pub(super) struct Scratch(pub [State; 2]);

impl StateLog {
    pub fn new(first: State) -> Self {
        Self { newest_number: 0, encodings: Vec::new(), fresh_encodings: 0, states: VecDeque::from([first]) }
    }

    pub fn push(&mut self, state: &State) {
        let recycled = if self.states.len() == CAPACITY { self.states.pop_front() } else { None };
        let mut copy = recycled.unwrap_or(State::BLANK);
        copy.copy_from(state, Detail::Fine);
        self.states.push_back(copy);
        self.newest_number = self.newest_number.wrapping_add(1);
        self.fresh_encodings = 0;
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
        self.states
            .get((self.states.len() - 1).checked_sub(self.newest_number.wrapping_sub(number) as usize)?)
    }

    #[inline]
    pub(super) fn encoding(&mut self, recipe: Recipe, grids: &[Grid], scratch: &mut Scratch) -> &BitWriter {
        let known = self.encodings[..self.fresh_encodings].iter().position(|(made, _)| *made == recipe);
        let index = known.unwrap_or_else(|| self.encode(recipe, grids, scratch));
        &self.encodings[index].1
    }

    fn encode(&mut self, recipe: Recipe, grids: &[Grid], Scratch([state, baseline]): &mut Scratch) -> usize {
        state.copy_from(self.newest(), recipe.detail);
        let held = self.get(recipe.baseline.number).filter(|_| recipe.distance > 0);
        let (baseline, distance) = held.map_or((None, 0), |held| {
            baseline.copy_from(held, recipe.baseline.detail);
            (Some(&*baseline), recipe.distance.into())
        });

        let index = self.fresh_encodings.min(MAX_ENCODINGS - 1);
        self.fresh_encodings = index + 1;
        if index == self.encodings.len() {
            self.encodings.push(Default::default());
        }
        let (made, bits) = &mut self.encodings[index];
        *made = recipe;
        bits.clear();
        bits.write(|bits| {
            let (grid, blank) = (&grids[usize::from(state.kind)], State::BLANK);
            bits.golomb(distance, DISTANCE_ORDER)?;
            delta::identity(bits, state, baseline)?;
            delta::motion(bits, state, baseline.unwrap_or(&blank), distance, grid)?;
            delta::signals(bits, state, baseline.unwrap_or(&blank), grid)
        });
        index
    }
}
