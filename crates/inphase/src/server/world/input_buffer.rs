//! The moves that a client has sent for one entity, and the rules by which the server runs them.
//!
//! Moves tile the world's own timeline, so however a client's clock runs it cannot gain simulated time.

use std::collections::VecDeque;
use std::time::Duration;

use crate::model::{
    History, InputBytes, MAX_AHEAD, MAX_LATENESS, MAX_MOVE, MIN_MOVE, Moment, Move, StateChecksum, TICK,
    TickClock,
};
use crate::protocol::Run;

/// Variable moves run on arrival while they are within this of the server's clock, either way.
const TIME_BUDGET: Duration = Duration::from_millis(250);
/// A client takes about this long to learn its link's jitter and loss, and to lead by enough for them.
const LEARNING: Duration = Duration::from_secs(4);
/// Until then a missing move is awaited for this long, which covers the repeats that are on their way.
const PATIENCE: Duration = Duration::from_millis(150);
/// Holds the whole window of moves at 200 a second.
const MAX_MOVES: usize = 1024;
/// A client sends 20 checksums a second.
const MAX_CHECKSUMS: usize = 128;

pub(crate) struct InputBuffer {
    /// When this client's control began.
    since: Moment,
    /// When the server learned of it, unless it is never to wait for a move.
    opened: Option<Moment>,
    /// The next move has been sent: the last step's input was real, or the client spawned the entity.
    expects_move: bool,
    /// In time order, and yet to be used, each with when its input arrived.
    waiting: VecDeque<(Move, Moment)>,
    /// The latest arrival of any input that has been used.
    pub last_decided: Moment,
    /// The ends of recent moves, in order, so that no copy of one is used twice.
    seen: VecDeque<Moment>,
    /// Inputs that missed their step, merged, to be merged again into the next.
    late: Option<InputBytes>,
    /// Whether `late` is newer than any input used.
    late_is_newest: bool,
    newest_used: Moment,
    checksums: VecDeque<StateChecksum>,
    /// The most that a packet has lately come after its newest move was due, and when that packet came.
    worst_lateness: (i64, Moment),
}

impl InputBuffer {
    pub fn new(since: Moment, opened: Option<Moment>, expects_move: bool) -> Self {
        let (waiting, seen, checksums, late, late_is_newest) = Default::default();
        Self {
            since,
            opened,
            expects_move,
            waiting,
            seen,
            late,
            late_is_newest,
            newest_used: since,
            last_decided: since,
            worst_lateness: (0, since),
            checksums,
        }
    }

    /// Keeps what is new and within the window around `now`, and ignores the rest.
    pub fn receive(&mut self, run: &Run, now: Moment, clock: &TickClock) {
        let window = self.since.max(now - clock.real_span(MAX_LATENESS))..now + clock.real_span(MAX_AHEAD);
        let lateness =
            run.moves.last().map_or(0, |newest| now - newest.end).min(clock.real_span(MAX_LATENESS));
        if lateness >= self.recent_lateness(now, clock) {
            self.worst_lateness = (lateness, now);
        }
        while self.seen.pop_front_if(|end| *end < window.start).is_some() {}
        let spans = MIN_MOVE..=clock.span(MAX_MOVE).max(TICK);
        for each in run
            .moves
            .iter()
            .filter(|each| window.contains(&each.start) && spans.contains(&(each.end - each.start)))
        {
            let place = self.waiting.partition_point(|(other, _)| other.end < each.end);
            if let Some(waiting) = self.waiting.get_mut(place).filter(|(waiting, _)| waiting.end == each.end)
            {
                // A client that had to start afresh gives the same ticks new inputs.
                if waiting.0 != *each {
                    *waiting = (*each, now);
                }
            } else if let Err(seen_place) = self.seen.binary_search(&each.end)
                && self.seen.len().max(self.waiting.len()) < MAX_MOVES
            {
                self.seen.insert(seen_place, each.end);
                self.waiting.insert(place, (*each, now));
            }
        }
        let is_new = |checksum: &StateChecksum| {
            self.checksums.back().is_none_or(|newest| newest.moment < checksum.moment)
        };
        let has_room = self.checksums.len() < MAX_CHECKSUMS;
        self.checksums.extend(
            run.checksum.filter(|checksum| has_room && window.contains(&checksum.moment) && is_new(checksum)),
        );
    }

    /// Plans every move that is due at `now`, with guesses for those missing. Returns how many came late.
    pub fn plan(&mut self, history: &mut History, is_fixed: bool, now: Moment, clock: &TickClock) -> u64 {
        let budget = if is_fixed { 0 } else { clock.real_span(TIME_BUDGET) };
        let mut late_inputs = 0;
        loop {
            let planned = history.planned();
            while let Some((missed, arrived)) =
                self.waiting.pop_front_if(|(each, _)| each.end < planned + MIN_MOVE)
            {
                self.last_decided = self.last_decided.max(arrived);
                self.late = self.with_late(missed.input, history);
                self.late_is_newest |= missed.end > self.newest_used;
                self.newest_used = self.newest_used.max(missed.end);
                late_inputs += 1;
            }
            let is_due =
                |(each, _): &mut (Move, Moment)| each.start < planned + MIN_MOVE && each.end <= now + budget;
            let (end, input) = match self.waiting.pop_front_if(is_due) {
                Some((due, arrived)) => {
                    self.last_decided = self.last_decided.max(arrived);
                    self.newest_used = due.end;
                    (due.end, self.with_late(due.input, history))
                }
                None if planned.next_tick() > now - budget
                    || self.awaits(planned.next_tick(), now, clock) =>
                {
                    return late_inputs;
                }
                // A client whose every input is late still steers, until its lead has grown.
                None => (planned.next_tick(), self.late.take_if(|_| self.late_is_newest)),
            };
            (self.late_is_newest, self.expects_move) = (false, input.is_some());
            match input {
                Some(input) => history.plan_input(end, &input),
                None => _ = history.plan_guess(end),
            }
        }
    }

    fn awaits(&self, tick: Moment, now: Moment, clock: &TickClock) -> bool {
        self.opened.is_some_and(|opened| {
            self.expects_move
                && now < opened + clock.real_span(LEARNING)
                && now < tick.max(opened) + clock.real_span(PATIENCE)
        })
    }

    fn with_late(&mut self, input: InputBytes, history: &History) -> Option<InputBytes> {
        self.late.take().and_then(|late| history.entries.merge_inputs(&late, &input)).or(Some(input))
    }

    /// How far the client may have run by now: to its latest move, or by the lead that it takes after a delay.
    pub fn reach(&self, now: Moment, clock: &TickClock) -> Moment {
        let after_delay = now + self.recent_lateness(now, clock);
        self.waiting.back().map_or(after_delay, |(latest, _)| latest.end.max(after_delay))
    }

    fn recent_lateness(&self, now: Moment, clock: &TickClock) -> i64 {
        let (lateness, when) = self.worst_lateness;
        if now - when < clock.real_span(LEARNING) { lateness } else { 0 }
    }

    /// The next checksum that `history` has reached.
    pub fn pop_checksum(&mut self, history: &History) -> Option<StateChecksum> {
        self.checksums.pop_front_if(|checksum| checksum.moment <= history.current())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ids::EntityId;
    use crate::model::Stepping;
    use crate::model::counter::code;
    use crate::motion::{Motion, Vec3};

    #[test]
    fn an_input_counts_as_decided_when_it_was_last_changed() {
        let (start, clock) = (Moment::from(100 * TICK), TickClock::new(60.0));
        let decided = |inputs: [u8; 2]| {
            let mut history = code(Stepping::Fixed).start(&Motion::at(Vec3::ZERO), start, false);
            let mut buffer = InputBuffer::new(Moment::default(), None, false);
            for (input, arrived) in inputs.into_iter().zip([start - 90 * TICK, start]) {
                let moves =
                    vec![Move { start, end: start + TICK, input: InputBytes::copy_of(&[input]).unwrap() }];
                let run = Run {
                    entity: EntityId::from_bits(1),
                    is_fixed: true,
                    moves,
                    checksum: None,
                    sights: Vec::new(),
                };
                buffer.receive(&run, arrived, &clock);
            }
            buffer.plan(&mut history, true, start + TICK, &clock);
            buffer.last_decided
        };
        assert_eq!([decided([1, 1]), decided([1, 2])], [start - 90 * TICK, start]);
    }
}
