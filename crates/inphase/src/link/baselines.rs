//! The states that a receiver keeps of one slot, because later ones may be coded against them.
//!
//! A sender's baseline only ever moves on, so few are needed. Keeping no more than that keeps a crowd in the cache.

use std::time::Duration;

use super::address::{Baseline, PacketTime};
use crate::codec::implied::ImpliedRates;
use crate::codec::quantiser::Quantiser;
use crate::codec::state::{Form, State};
use crate::codec::trend::MAX_DEPTH;

/// The receiver keeps at most this many states of each slot.
pub(super) const STATES_HELD: usize = 32;
const LONG_REST: Duration = Duration::from_secs(1);

/// Whether an entity has rested so long between two states that both ends give back the memory of older ones.
#[inline(always)]
pub(super) fn is_long_rest(earlier: &State, later: &State) -> bool {
    later.is_at_rest() && earlier.is_at_rest() && earlier.time() + LONG_REST <= later.time()
}

/// Whether a receiver keeps the states before such a baseline.
#[inline(always)]
pub(super) fn keeps_depth(form: Form, is_steady: bool) -> bool {
    form <= Form::Coarse && !is_steady
}

/// What later addresses build on.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Coding {
    pub time: PacketTime,
    pub is_in_chain: bool,
}

#[derive(Debug)]
#[repr(C)]
struct Held {
    packet: u64,
    coding: Coding,
    state: State,
}

/// A ring in the order of packets, which grows only when its oldest state is still needed. A state's rank is how
/// many are older.
#[derive(Debug, Default)]
pub(super) struct Baselines {
    ring: Vec<Held>,
    oldest: usize,
    has_forgotten: bool,
    /// Absent until a rate has been left out, and after a long rest.
    implied: Option<Box<ImpliedRates>>,
}

impl Baselines {
    /// The rank of the state that a record names.
    #[inline(always)]
    pub fn find(&self, baseline: Baseline, horizon: u64) -> Option<usize> {
        let last = match baseline {
            Baseline::Newest => horizon.checked_sub(1),
            Baseline::Back(back) => horizon.checked_sub(back.into()),
            Baseline::None => None,
        }?;
        let rank = self.count_through(last).checked_sub(1)?;
        (baseline == Baseline::Newest || self.ring[self.place(rank)].packet == last).then_some(rank)
    }

    #[inline(always)]
    pub fn state(&self, rank: usize) -> &State {
        &self.ring[self.place(rank)].state
    }

    #[inline(always)]
    pub fn coding(&self, rank: usize) -> Coding {
        self.ring[self.place(rank)].coding
    }

    /// Reads from each state that the next record may use or replace, to bring them into the cache.
    #[inline(always)]
    pub fn warm(&self) -> u64 {
        let touch = |held: &Held| held.packet ^ held.state.numbers.position[2] as u64;
        let replaced = self
            .ring
            .get(self.oldest)
            .map_or(0, |held| held.state.signals.len() as u64 ^ held.state.entity.serial as u64);
        let implied = self.implied.as_ref().map_or(0, |implied| implied.warm());
        self.ring.iter().fold(replaced ^ implied, |sum, held| sum ^ touch(held))
    }

    /// The rank of the last state from before a packet.
    #[inline(always)]
    pub fn last_before(&self, packet: u64) -> Option<usize> {
        self.count_through(packet.checked_sub(1)?).checked_sub(1)
    }

    /// A new state's rates, given or implied. The last state before it has this rank.
    #[inline(always)]
    pub fn rates_of(&mut self, state: &State, rank: Option<usize>, quantiser: &Quantiser) -> [[i32; 3]; 2] {
        let previous = rank.filter(|_| state.flags.form == Form::Pose).map(|rank| self.place(rank));
        match previous.map(|place| &self.ring[place].state).filter(|previous| state.continues(previous)) {
            Some(previous) => self.implied.get_or_insert_default().observe(state, previous, quantiser),
            None => state.numbers.rate,
        }
    }

    /// Keeps a state whose baseline had this rank, and `spare` more older ones than packets in order could need.
    #[inline(always)]
    pub fn keep(&mut self, packet: u64, coding: Coding, state: &State, rank: Option<usize>, spare: usize) {
        let Some(rank) = rank else { return self.insert(packet, coding, state, true) };
        let baseline = self.state(rank);
        if is_long_rest(baseline, state) {
            self.forget(rank);
            return self.insert(packet, coding, state, true);
        }
        let has_depth = keeps_depth(baseline.flags.form, baseline.flags.steady);
        let depth = if has_depth { usize::from(MAX_DEPTH) } else { 0 };
        self.insert(packet, coding, state, rank <= depth + spare);
    }

    #[inline(always)]
    fn insert(&mut self, packet: u64, coding: Coding, state: &State, needs_oldest: bool) {
        let (count, earlier) = (self.ring.len(), self.count_through(packet));
        let is_repeat = earlier > 0 && self.ring[self.place(earlier - 1)].packet == packet;
        // A state from before a forgotten one could be taken for that.
        if is_repeat || (earlier == 0 && (self.has_forgotten || count == STATES_HELD)) {
            self.has_forgotten |= !is_repeat;
            return;
        }
        if earlier == 0 || (needs_oldest && count < STATES_HELD) {
            self.grow();
        } else {
            self.has_forgotten = true;
        }
        let newest = &mut self.ring[self.oldest];
        (newest.packet, newest.coding) = (packet, coding);
        newest.state.copy_from(state);
        self.oldest = self.place(1);
        for rank in (self.ring.len() - (count - earlier)..self.ring.len()).rev() {
            let (later, before) = (self.place(rank), self.place(rank - 1));
            self.ring.swap(later, before);
        }
    }

    /// Adds a blank as the oldest.
    #[cold]
    fn grow(&mut self) {
        self.ring.reserve_exact(1);
        self.ring.insert(self.oldest, Held { packet: 0, coding: Coding::default(), state: State::BLANK });
    }

    /// Drops this many of the oldest, and leaves room for one.
    #[cold]
    fn forget(&mut self, count: usize) {
        self.ring.rotate_left(std::mem::take(&mut self.oldest));
        self.ring.drain(..count);
        self.ring.shrink_to(self.ring.len() + 1);
        self.has_forgotten |= count > 0;
        self.implied = None;
    }

    /// How many are from `packet` or before.
    #[inline(always)]
    fn count_through(&self, packet: u64) -> usize {
        (0..self.ring.len())
            .rfind(|&rank| self.ring[self.place(rank)].packet <= packet)
            .map_or(0, |rank| rank + 1)
    }

    /// Where the state is that has this many older than it.
    #[inline(always)]
    fn place(&self, rank: usize) -> usize {
        let place = self.oldest + rank;
        place.checked_sub(self.ring.len()).unwrap_or(place)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn whatever_the_order_of_arrival_a_baseline_is_right_or_forgotten(
            arrivals in prop::collection::vec((0..60u64, any::<bool>()), 1..120),
        ) {
            let (mut baselines, mut arrived) = (Baselines::default(), BTreeSet::new());
            for (packet, needs_oldest) in arrivals {
                baselines.insert(packet, Coding::default(), &State::BLANK, needs_oldest);
                arrived.insert(packet);
                prop_assert!(baselines.ring.len() <= STATES_HELD);
                for horizon in 0..=60 {
                    let found = baselines.find(Baseline::Newest, horizon).map(|rank| baselines.ring[baselines.place(rank)].packet);
                    let newest = arrived.range(..horizon).next_back().copied();
                    prop_assert!(found == newest || (found.is_none() && newest != arrived.last().copied()));
                }
            }
        }
    }
}
