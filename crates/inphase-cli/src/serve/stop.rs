//! Stopping on request: Ctrl-C stops at once, and SIGTERM or Ctrl-Break first gives clients time to leave.
//! A match may also end by itself, once its players have gone or if they never come.

use std::io;
use std::time::{Duration, Instant};

use inphase_os::stop::StopRequests;

/// However soon an empty match ends, its first player gets this long to hear from the matchmaker and connect.
const MIN_WAIT_FOR_FIRST_PLAYER: Duration = Duration::from_secs(10);

pub struct Stop {
    requests: StopRequests,
    drain: Duration,
    drain_ends: Option<Instant>,
    empty: Option<EmptyTimer>,
}

/// Runs out when a match has had no players for `span`.
struct EmptyTimer {
    span: Duration,
    /// `None` until a player has come or is expected.
    ends: Option<Instant>,
}

impl EmptyTimer {
    fn expect_players(&mut self, now: Instant) {
        self.ends.get_or_insert(now + self.span.max(MIN_WAIT_FOR_FIRST_PLAYER));
    }

    fn has_run_out(&mut self, players: usize, now: Instant) -> bool {
        if players > 0 {
            self.ends = Some(now + self.span);
        }
        players == 0 && self.ends.is_some_and(|end| now >= end)
    }
}

impl Stop {
    pub fn on_signals(drain: Duration, when_empty_for: Option<Duration>) -> io::Result<Self> {
        Ok(Self {
            requests: StopRequests::catch()?,
            drain,
            drain_ends: None,
            empty: when_empty_for.map(|span| EmptyTimer { span, ends: None }),
        })
    }

    /// True once, on the first call after the request to drain.
    pub fn begin_draining(&mut self) -> bool {
        let begins = self.requests.after_draining() && !self.is_draining();
        if begins {
            self.drain_ends = Some(Instant::now() + self.drain);
        }
        begins
    }

    pub fn is_draining(&self) -> bool {
        self.drain_ends.is_some()
    }

    /// From the first call, the match counts as empty until somebody joins.
    pub fn expect_players(&mut self) {
        if let Some(empty) = &mut self.empty {
            empty.expect_players(Instant::now());
        }
    }

    /// `players` counts those that are away too, since they may yet come back.
    pub fn is_due(&mut self, players: usize) -> bool {
        let deserted = self.empty.as_mut().is_some_and(|empty| empty.has_run_out(players, Instant::now()));
        let drained = self.drain_ends.is_some_and(|end| players == 0 || Instant::now() >= end);
        drained || deserted || self.requests.at_once()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The second at which a match ends that is allocated at 100 s, and has a player during `occupied`.
    fn end_s(span_s: u64, occupied: std::ops::Range<u64>) -> Option<u64> {
        let (mut timer, start) =
            (EmptyTimer { span: Duration::from_secs(span_s), ends: None }, Instant::now());
        (0..1000).find(|second| {
            let now = start + Duration::from_secs(*second);
            if *second >= 100 {
                timer.expect_players(now);
            }
            timer.has_run_out(occupied.contains(second).into(), now)
        })
    }

    #[test]
    fn an_empty_match_is_timed_from_its_allocation_or_its_last_player() {
        assert_eq!([end_s(30, 0..0), end_s(30, 120..501)], [Some(130), Some(530)]);
        assert_eq!([end_s(0, 0..0), end_s(0, 102..105)], [Some(110), Some(105)]);
    }
}
