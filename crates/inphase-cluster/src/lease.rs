//! When to write the lease that names the world's time reference.
//!
//! Its holder keeps rewriting it, and anyone may take it once its revision has stood still. Every write names the
//! revision that it replaces, so of two that try at once one fails. No two clocks are ever compared.

use std::time::{Duration, Instant};

/// Six renewals. Nothing waits on a successor, since every clock runs on, so it can afford to be patient.
const LAPSES_AFTER: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub holder: Option<u32>,
    pub revision: u64,
}

#[derive(Default)]
pub(crate) struct Lease {
    /// The revision last read, and when it was first read.
    seen: Option<(u64, Instant)>,
}

impl Lease {
    /// Whether the server `own`, if it is fit to hold the lease, should write its number now.
    pub fn is_open_to(&mut self, own: u32, entry: Entry, now: Instant) -> bool {
        self.seen.take_if(|(revision, _)| *revision != entry.revision);
        let (_, since) = *self.seen.get_or_insert((entry.revision, now));
        entry.holder.is_none_or(|holder| holder == own) || now - since >= LAPSES_AFTER
    }

    /// The holder could not renew during an outage, so it gets a whole term afterwards.
    pub fn note_outage(&mut self) {
        self.seen = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_is_taken_only_when_free_or_after_standing_still_while_it_could_be_renewed() {
        let (mut lease, start) = (Lease::default(), Instant::now());
        let is_open = |lease: &mut Lease, holder, revision, at_s| {
            lease.is_open_to(1, Entry { holder, revision }, start + Duration::from_secs(at_s))
        };
        assert!(is_open(&mut lease, None, 0, 0) && is_open(&mut lease, Some(1), 1, 0));
        assert!(!(2..10).any(|step| is_open(&mut lease, Some(2), step, 2 * step)));
        lease.note_outage();
        let after_outage = [60, 62, 63].map(|at_s| is_open(&mut lease, Some(2), 9, at_s));
        assert_eq!(after_outage, [false, false, true]);
    }
}
