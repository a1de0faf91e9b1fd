//! What is keeping a server from sharing its world, for as long as it goes on.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A fault is reported for this long after it was last seen, so that a health check every 10 s cannot miss it.
const REPORTED_FOR: Duration = Duration::from_secs(12);

/// Why some of the world is not reaching this server, or the reverse. It keeps serving its own clients, and the log
/// has the details. The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Fault {
    /// There is no connection to NATS.
    Disconnected,
    /// NATS refuses a subscription or a message, as when the account lacks a right.
    Refused,
    /// Servers of this world keep their bucket in different JetStream domains, and so follow different clocks.
    SplitWorld,
    /// The world's bucket does not answer, so no time reference can be chosen and no ids claimed.
    BucketUnavailable,
    /// Messages to or from other servers are being dropped.
    DroppingMessages,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Disconnected => "no connection to NATS",
            Self::Refused => "NATS refuses a subscription or a message",
            Self::SplitWorld => "the world is split between JetStream domains",
            Self::BucketUnavailable => "the world's bucket does not answer",
            Self::DroppingMessages => "messages between servers are being dropped",
        })
    }
}

/// The faults seen lately. Clones share them, between the server's thread and the carrier's.
#[derive(Clone, Default)]
pub(crate) struct Faults(Arc<Mutex<Seen>>);

#[derive(Default)]
struct Seen {
    /// When each was last seen, and the details of its first sighting in this spell.
    last: BTreeMap<Fault, (Instant, String)>,
    messages_dropped: u64,
}

impl Faults {
    /// Logs it once in each spell, however often it recurs.
    pub fn note(&self, fault: Fault, detail: impl fmt::Display) {
        self.lock().note(fault, detail, Instant::now());
    }

    pub fn note_dropped_message(&self, cause: impl fmt::Display) {
        self.count_dropped_message();
        self.note(Fault::DroppingMessages, cause);
    }

    /// For a loss whose cause is reported already.
    pub fn count_dropped_message(&self) {
        self.lock().messages_dropped += 1;
    }

    pub fn messages_dropped(&self) -> u64 {
        self.lock().messages_dropped
    }

    pub fn gravest(&self) -> Option<Fault> {
        self.lock().gravest()
    }

    pub fn forget_cleared(&self) {
        self.lock().forget_cleared(Instant::now());
    }

    /// What NATS said, if it has refused anything lately.
    pub fn refusal(&self) -> Option<String> {
        self.lock().last.get(&Fault::Refused).map(|(_, detail)| detail.clone())
    }

    fn lock(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Seen {
    fn note(&mut self, fault: Fault, detail: impl fmt::Display, now: Instant) {
        let (seen, _) = self.last.entry(fault).or_insert_with(|| {
            let detail = detail.to_string();
            tracing::warn!(detail, "{fault}");
            (now, detail)
        });
        *seen = now;
    }

    fn forget_cleared(&mut self, now: Instant) {
        for (fault, _) in self.last.extract_if(.., |_, (seen, _)| now - *seen > REPORTED_FOR) {
            tracing::info!(%fault, "a fault has cleared");
        }
    }

    fn gravest(&self) -> Option<Fault> {
        self.last.keys().next().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gravest_fault_is_reported_until_it_has_not_been_seen_for_a_while() {
        let (mut seen, start) = (Seen::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        seen.note(Fault::DroppingMessages, "", at(0));
        seen.note(Fault::Refused, "", at(1));
        seen.note(Fault::DroppingMessages, "", at(10));
        let reported = [11, 14, 23].map(|seconds| {
            seen.forget_cleared(at(seconds));
            seen.gravest()
        });
        assert_eq!(reported, [Some(Fault::Refused), Some(Fault::DroppingMessages), None]);
    }
}
