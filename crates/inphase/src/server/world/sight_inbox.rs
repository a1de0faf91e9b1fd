//! The sights that one client has sent, until the moves that they are for are run.
//!
//! They are kept by client, since a projectile's first sights come before the server has launched it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use crate::ids::EntityId;
use crate::model::{Allowance, MAX_AHEAD, MAX_LATENESS, Moment, Sight, TickClock};
use crate::protocol::Run;
use crate::server::config::ServerConfig;

/// Holds the whole window for a beam that casts in every tick, and a dozen projectiles in a crowd.
const MAX_SIGHTS: usize = 2048;
/// Beside the round trip, a shot ages by a frame, by the wait for a packet at each end, and by the repeats of a lost move.
const TURNAROUND: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
pub(crate) struct SightInbox {
    /// `None` once it has been used, so that a repeat is not.
    sights: BTreeMap<(EntityId, Moment), Option<Sight>>,
    pruned: Moment,
}

/// When a packet came, and over what link.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub moment: Moment,
    pub worst_round_trip: Duration,
}

impl SightInbox {
    /// Limits count back from the arrival. A client that leads by more only has its shots land later.
    pub(super) fn receive(&mut self, run: &Run, arrival: Arrival, clock: &TickClock, config: &ServerConfig) {
        if run.sights.is_empty() {
            return;
        }
        let window: Range<Moment> =
            arrival.moment - clock.real_span(MAX_LATENESS)..arrival.moment + clock.real_span(MAX_AHEAD);
        if (window.start - self.pruned).abs() > clock.real_span(TURNAROUND) {
            self.sights.retain(|(_, end), _| window.contains(end));
            self.pruned = window.start;
        }
        for (place, sight) in &run.sights {
            let end = run.moves[usize::from(*place)].end;
            if !window.contains(&end) || self.sights.len() == MAX_SIGHTS {
                continue;
            }
            let early_s = clock.time_of(end).secs_since(clock.time_of(arrival.moment));
            let mut sight = sight.clone();
            sight.allowance = Allowance {
                link_s: early_s + (arrival.worst_round_trip + TURNAROUND).as_secs_f64(),
                limit_s: early_s + config.max_rewind_s,
                max_error_m: config.max_rewind_error_m,
            };
            self.sights.entry((run.entity, end)).or_insert(Some(sight));
        }
    }

    /// The unused sights of an entity's moves that end by `moment`, oldest first.
    pub(super) fn take(&mut self, entity: EntityId, moment: Moment) -> impl Iterator<Item = (Moment, Sight)> {
        let due = self.sights.range_mut((entity, Moment::MIN)..=(entity, moment));
        due.filter_map(|(&(_, end), sight)| Some((end, sight.take()?)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{InputBytes, Move, TICK};

    const ENTITY: EntityId = EntityId::from_bits(1);

    proptest! {
        #[test]
        fn a_sight_is_used_once_however_often_it_comes(ticks in prop::collection::vec(-100..200i64, 0..100)) {
            let (mut inbox, clock, mut used) = (SightInbox::default(), TickClock::new(60.0), Vec::new());
            let arrival = Arrival { moment: Moment::default(), worst_round_trip: Duration::ZERO };
            for &tick in &ticks {
                let end = Moment::from(tick * TICK);
                let moves = vec![Move { start: end - TICK, end, input: InputBytes::copy_of(&[]).unwrap() }];
                let run = Run { entity: ENTITY, is_fixed: true, moves, checksum: None, sights: vec![(0, Sight::new(0.1))] };
                inbox.receive(&run, arrival, &clock, &ServerConfig::default());
                used.extend(inbox.take(ENTITY, Moment::MAX).map(|(end, _)| i64::from(end) / TICK));
            }
            let mut in_window: Vec<_> = ticks.into_iter().filter(|tick| (-60..120).contains(tick)).collect();
            in_window.sort_unstable();
            in_window.dedup();
            used.sort_unstable();
            prop_assert_eq!(used, in_window);
        }
    }
}
