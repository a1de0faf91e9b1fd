//! When to write the lease that names the world's time reference, and whom to follow.
//!
//! Its holder keeps rewriting it, and anyone may take it once its revision has stood still. Every write names the
//! revision that it replaces, so of two that try at once one fails.
//!
//! A new server that hears nobody starts a timeline of its own, though the others may only have paused. So the lease
//! also names its holder's timeline, and a server never follows one that is younger than its own: it takes the lease back.

use std::time::{Duration, Instant};

/// Six renewals. Nothing waits on a successor, since every clock runs on, so it can afford to be patient.
const LAPSES_AFTER: Duration = Duration::from_secs(3);
/// Renewals by one holder after which a follower's clock has locked to it, which takes about three.
const RENEWALS_TO_LOCK: u32 = 6;

/// Stands for one unbroken run of shared time. One that began later has a higher number.
pub(crate) type TimelineId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Holder {
    pub server: u32,
    pub timeline: TimelineId,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub holder: Option<Holder>,
    pub revision: u64,
}

/// How a server's clock stands with the world's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Standing {
    /// It is joining, and may yet hear of a timeline.
    #[default]
    Listening,
    /// It is joining, and has heard no server that has one.
    Alone,
    Synchronised,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Wait,
    Follow(u32),
    Write(TimelineId),
    /// Write it with a new timeline.
    StartTimeline,
}

pub(crate) struct Lease {
    own: u32,
    /// The one that this server's clock is on. In doubt it is the younger, so that no older one is made to step.
    timeline: TimelineId,
    /// The revision last read, and when it was first read.
    seen: Option<(u64, Instant)>,
    /// The holder last read, and how often it has been seen to renew.
    renewals: Option<(Holder, u32)>,
}

impl Lease {
    pub fn new(own: u32) -> Self {
        Self { own, timeline: 0, seen: None, renewals: None }
    }

    pub fn decide(&mut self, entry: Entry, standing: Standing, now: Instant) -> Action {
        let is_renewed = self.seen.take_if(|(revision, _)| *revision != entry.revision).is_some();
        let (_, since) = *self.seen.get_or_insert((entry.revision, now));
        let take = match standing {
            Standing::Listening => Action::Wait,
            Standing::Alone => Action::StartTimeline,
            Standing::Synchronised => Action::Write(self.timeline),
        };
        let Some(holder) = entry.holder else { return take };
        self.renewals.take_if(|(last, _)| *last != holder);
        let (_, renewals) = self.renewals.get_or_insert((holder, 0));
        *renewals = renewals.saturating_add(is_renewed.into());
        if holder.server == self.own {
            self.timeline = holder.timeline;
            return Action::Write(self.timeline);
        }
        if standing != Standing::Synchronised {
            self.timeline = self.timeline.max(holder.timeline);
        } else if self.timeline < holder.timeline {
            return take;
        } else if *renewals >= RENEWALS_TO_LOCK {
            self.timeline = holder.timeline;
        }
        if now - since >= LAPSES_AFTER { take } else { Action::Follow(holder.server) }
    }

    /// Begins a timeline at `date`. It counts as younger than any seen before, even if that clock has been set back.
    pub fn start_timeline(&mut self, date: TimelineId) -> TimelineId {
        self.timeline = date.max(self.timeline.saturating_add(1));
        self.timeline
    }

    /// The holder could not renew during an outage, so it gets a whole term afterwards.
    pub fn note_outage(&mut self) {
        (self.seen, self.renewals) = (None, None);
    }
}

#[cfg(test)]
mod tests {
    use super::Action::{Follow, StartTimeline, Wait, Write};
    use super::Standing::{Alone, Listening, Synchronised};
    use super::*;

    const OLD: TimelineId = 10;
    const YOUNG: TimelineId = 20;

    /// The server numbered 1.
    struct Rig(Lease, Instant);

    impl Rig {
        fn new() -> Self {
            Self(Lease::new(1), Instant::now())
        }

        fn joined_to(timeline: TimelineId) -> Self {
            let mut rig = Self::new();
            assert_eq!(rig.read(Listening, (9, timeline), 0, 0), Follow(9));
            rig
        }

        fn read(&mut self, standing: Standing, holder: (u32, u64), revision: u64, at_s: u64) -> Action {
            let holder = Some(Holder { server: holder.0, timeline: holder.1 });
            self.0.decide(Entry { holder, revision }, standing, self.1 + Duration::from_secs(at_s))
        }

        fn read_empty(&mut self, standing: Standing) -> Action {
            self.0.decide(Entry { holder: None, revision: 0 }, standing, self.1)
        }
    }

    #[test]
    fn a_lease_is_taken_only_when_free_or_after_standing_still_while_it_could_be_renewed() {
        assert_eq!([Listening, Alone].map(|standing| Rig::new().read_empty(standing)), [Wait, StartTimeline]);
        let mut rig = Rig::joined_to(OLD);
        assert_eq!(rig.read_empty(Synchronised), Write(OLD));
        assert_eq!(rig.read(Synchronised, (1, OLD), 1, 0), Write(OLD));
        assert!((2..10).all(|step| rig.read(Synchronised, (2, OLD), step, 2 * step) == Follow(2)));
        rig.0.note_outage();
        let after_outage = [60, 62, 63].map(|at_s| rig.read(Synchronised, (2, OLD), 9, at_s));
        assert_eq!(after_outage, [Follow(2), Follow(2), Write(OLD)]);
    }

    #[test]
    fn a_running_server_takes_the_lease_back_from_a_younger_timeline_at_once() {
        assert_eq!(Rig::joined_to(OLD).read(Synchronised, (2, YOUNG), 1, 0), Write(OLD));
    }

    #[test]
    fn a_server_claims_an_older_timeline_only_once_it_has_had_time_to_lock_to_it() {
        for (renewals, claimed) in [(2, YOUNG), (10, OLD)] {
            let mut rig = Rig::joined_to(YOUNG);
            assert!((1..=renewals).all(|step| rig.read(Synchronised, (2, OLD), step, step) == Follow(2)));
            assert_eq!(rig.read(Synchronised, (2, OLD), renewals, 60), Write(claimed));
        }
    }

    #[test]
    fn a_new_timeline_is_younger_than_the_one_that_lapsed_whatever_the_date() {
        let mut rig = Rig::joined_to(YOUNG);
        assert_eq!(rig.read(Alone, (9, YOUNG), 0, 3), StartTimeline);
        assert!(rig.0.start_timeline(OLD) > YOUNG);
    }
}
