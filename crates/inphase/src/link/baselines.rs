//! The states that a receiver keeps of one slot, because later ones may be coded against them.
//!
//! A sender's baseline only ever moves on, so few are needed. Keeping no more than that keeps a crowd in the cache.

use super::address::Baseline;
use crate::codec::state::State;

/// The receiver keeps at most this many states of each slot.
pub(super) const STATES_HELD: usize = 32;

#[derive(Debug)]
#[repr(C)]
pub(super) struct Held {
    pub packet: u64,
    /// The send intervals since its own baseline.
    pub intervals: u16,
    pub state: State,
}

/// A ring in the order of packets, which grows only when its oldest state is still needed.
#[derive(Debug, Default)]
pub(super) struct Baselines {
    ring: Vec<Held>,
    oldest: usize,
    has_forgotten: bool,
}

impl Baselines {
    /// The state that a record names, and how many older ones are held.
    #[inline(always)]
    pub fn find(&self, baseline: Baseline, horizon: u64) -> Option<(&Held, usize)> {
        let last = match baseline {
            Baseline::Newest => horizon.checked_sub(1),
            Baseline::Back(back) => horizon.checked_sub(back.into()),
            Baseline::None => None,
        }?;
        let older = self.count_through(last).checked_sub(1)?;
        let held = &self.ring[self.place(older)];
        (baseline == Baseline::Newest || held.packet == last).then_some((held, older))
    }

    #[inline(always)]
    pub fn keep(&mut self, packet: u64, intervals: u16, state: &State, needs_oldest: bool) {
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
        (newest.packet, newest.intervals) = (packet, intervals);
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
        self.ring.insert(self.oldest, Held { packet: 0, intervals: 0, state: State::BLANK });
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
                baselines.keep(packet, packet as u16, &State::BLANK, needs_oldest);
                arrived.insert(packet);
                prop_assert!(baselines.ring.len() <= STATES_HELD);
                for horizon in 0..=60 {
                    let found = baselines.find(Baseline::Newest, horizon).map(|(held, _)| held.intervals.into());
                    let newest = arrived.range(..horizon).next_back().copied();
                    prop_assert!(found == newest || (found.is_none() && newest != arrived.last().copied()));
                }
            }
        }
    }
}
