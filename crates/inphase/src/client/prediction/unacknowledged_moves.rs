//! One entity's moves that the server is not known to have.
//!
//! A move rides in a few packets in a row, as only those can arrive in time. It is sent again if they are lost,
//! so that a tap still acts, late. The cost therefore does not grow with the round trip.

use std::collections::VecDeque;

use crate::model::{Moment, Move};
use crate::protocol::MAX_RUN;

struct Queued {
    queued: Move,
    /// Bit `n` is set while packet `first_packet + n` is in flight with this move.
    in_flight: u64,
    first_packet: u64,
}

impl Queued {
    fn bit(&self, packet: u64) -> u64 {
        let offset = packet.wrapping_sub(self.first_packet);
        if offset < 64 { 1 << offset } else { 0 }
    }
}

/// Bounded by the moves that a history keeps.
#[derive(Default)]
pub(crate) struct UnacknowledgedMoves {
    moves: VecDeque<Queued>,
}

impl UnacknowledgedMoves {
    pub fn push(&mut self, queued: Move) {
        self.moves.push_back(Queued { queued, in_flight: 0, first_packet: 0 });
    }

    pub fn forget_before(&mut self, moment: Moment) {
        while self.moves.pop_front_if(|each| each.queued.end < moment).is_some() {}
    }

    pub fn has_unsent(&self) -> bool {
        self.moves.iter().any(|each| each.in_flight == 0)
    }

    /// The unbroken runs of moves that fewer than `copies` packets are carrying, newest run first.
    pub fn runs(&self, copies: u32) -> Vec<Vec<Move>> {
        let wanted = self.moves.iter().filter(|each| each.in_flight.count_ones() < copies);
        let wanted: Vec<Move> = wanted.map(|each| each.queued).collect();
        let unbroken = wanted.chunk_by(|earlier, later| earlier.end == later.start).rev();
        unbroken.flat_map(|run| run.rchunks(MAX_RUN)).map(<[Move]>::to_vec).collect()
    }

    pub fn mark_sent(&mut self, run: &[Move], packet: u64) {
        let first =
            self.moves.partition_point(|each| run.first().is_some_and(|first| each.queued.end < first.end));
        for each in self.moves.iter_mut().skip(first).take(run.len()) {
            if each.in_flight == 0 || each.bit(packet) == 0 {
                (each.first_packet, each.in_flight) = (packet, 0);
            }
            each.in_flight |= each.bit(packet);
        }
    }

    pub fn acknowledge(&mut self, packet: u64) {
        let was_carried = |each: &Queued| each.in_flight & each.bit(packet) != 0;
        // These are nearly always the oldest, and `retain` would move a whole round trip's moves up behind them.
        while self.moves.pop_front_if(|each| was_carried(each)).is_some() {}
        self.moves.retain(|each| !was_carried(each));
    }

    pub fn lose(&mut self, packet: u64) {
        for each in &mut self.moves {
            each.in_flight &= !each.bit(packet);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;
    use crate::model::InputBytes;
    use crate::model::TICK;

    proptest! {
        #[test]
        fn every_move_arrives_and_few_arrive_more_than_its_copies(
            losses in proptest::collection::vec(proptest::bool::weighted(0.4), 100),
            round_trip in 1..30u64,
        ) {
            let (mut moves, mut arrivals) = (UnacknowledgedMoves::default(), BTreeMap::new());
            let is_lost = |packet: u64| losses.get(packet as usize) == Some(&true);
            for packet in 0..200u64 {
                let start = Moment::from(packet as i64 * TICK);
                if packet < 100 {
                    moves.push(Move { start, end: start + TICK, input: InputBytes::copy_of(&[]).unwrap() });
                }
                for run in moves.runs(3) {
                    moves.mark_sent(&run, packet);
                    for each in run.iter().filter(|_| !is_lost(packet)) {
                        *arrivals.entry(each.end).or_insert(0) += 1;
                    }
                }
                match packet.checked_sub(round_trip) {
                    Some(old) if is_lost(old) => moves.lose(old),
                    Some(old) => moves.acknowledge(old),
                    None => {}
                }
            }
            prop_assert_eq!(arrivals.len(), 100);
            prop_assert!(arrivals.values().sum::<u32>() <= 350);
            prop_assert!(moves.moves.is_empty());
        }
    }
}
