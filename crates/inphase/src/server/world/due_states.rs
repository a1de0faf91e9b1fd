//! States that the game's publishes have made due, and that have yet to be rounded, logged and coded.
//!
//! That is most of what a publish costs. Done for many entities together, its cache misses overlap, and other threads
//! can do it.

use std::fmt;

use super::entities::{Entities, Index};
use super::record::{Record, Source};
use super::state::World;
use crate::catalog::Catalog;
use crate::link::{Encoder, StateLog};

/// About a tenth of a millisecond.
const STATES_PER_SHARE: usize = 384;
/// About as many cache misses as a core keeps in flight.
const WARMED_TOGETHER: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct DueStates {
    /// An entry is cleared when its state has been made.
    due: Vec<Option<u32>>,
    /// One for each share of the largest round so far.
    encoders: Vec<Encoder>,
}

/// Some entities whose published motions are to become states, from
/// [`Server::fan_out_states`](crate::Server::fan_out_states). Each share can go to a thread of its own.
///
/// If it is dropped instead, the server does the work when it next needs the states.
pub struct StateShare<'a> {
    due: &'a mut [Option<u32>],
    /// The index of the first record and log.
    first: Index,
    records: &'a mut [Option<Record>],
    logs: &'a mut [StateLog],
    catalog: &'a Catalog,
    encoder: &'a mut Encoder,
}

impl DueStates {
    #[inline]
    pub fn push(&mut self, index: Index) {
        self.due.push(Some(index as u32));
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.due.is_empty()
    }
}

impl StateShare<'_> {
    /// Makes the states.
    pub fn run(self) {
        let place = |index: u32| index as Index - self.first;
        for due in self.due.chunks_mut(WARMED_TOGETHER) {
            let warm = |place: Index| match &self.records[place] {
                Some(Record { source: Source::Server { publisher, .. }, .. }) => {
                    publisher.warm() ^ self.logs[place].warm()
                }
                _ => 0,
            };
            std::hint::black_box(due.iter().flatten().fold(0, |sum, &index| sum ^ warm(place(index))));
            for place in due.iter_mut().filter_map(Option::take).map(place) {
                if let Some(Record { kind, source: Source::Server { publisher, .. }, .. }) =
                    &mut self.records[place]
                {
                    publisher.catch_up(self.catalog.format(*kind), &mut self.logs[place]);
                    self.logs[place].encode_ahead(self.encoder, &self.catalog.quantisers);
                }
            }
        }
    }
}

impl fmt::Debug for StateShare<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("StateShare").field("states", &self.due.len()).finish_non_exhaustive()
    }
}

/// Makes those that no share has.
pub(crate) fn make_all(world: &mut World) {
    let World {
        due_states: DueStates { due, encoders },
        entities: Entities { records, logs, .. },
        catalog,
        ..
    } = world;
    encoders.resize_with(encoders.len().max(1), Encoder::default);
    StateShare { due, first: 0, records, logs, catalog, encoder: &mut encoders[0] }.run();
    due.clear();
}

/// There are none if the states would not fill two.
pub(crate) fn share_out(world: &mut World) -> Vec<StateShare<'_>> {
    let World { due_states: DueStates { due, encoders }, entities, catalog, .. } = world;
    due.retain(Option::is_some);
    if due.len() < 2 * STATES_PER_SHARE {
        return Vec::new();
    }
    due.sort_unstable();
    due.dedup();
    let (mut records, mut logs) = (&mut entities.records[..], &mut entities.logs[..]);
    let (mut shares, mut first) = (Vec::new(), 0);
    encoders.resize_with(encoders.len().max(due.len().div_ceil(STATES_PER_SHARE)), Encoder::default);
    for (due, encoder) in due.chunks_mut(STATES_PER_SHARE).zip(encoders) {
        let end = due.iter().flatten().next_back().map_or(first, |&last| last as Index + 1);
        let (own_records, own_logs);
        (own_records, records) = records.split_at_mut(end - first);
        (own_logs, logs) = logs.split_at_mut(end - first);
        shares.push(StateShare { due, first, records: own_records, logs: own_logs, catalog, encoder });
        first = end;
    }
    shares
}
