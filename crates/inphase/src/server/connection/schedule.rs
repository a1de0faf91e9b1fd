//! When one client is next sent a batch of datagrams, and why.

use crate::codec::state::Detail;
use crate::time::{LocalTime, TokenBucket};

/// Lets a formation's states, which arrive together, all go at once. Half is kept for entities shown in Present.
const RELAY_BURST_PACKETS: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SendReason {
    /// Only if the client lacks something.
    NewStates,
    /// In any case: the packet also acknowledges, keeps the clock and confirms what is steady.
    Tick,
}

#[derive(Debug)]
pub(super) struct Schedule {
    /// Set while the client waits for its batch.
    pub reason: Option<SendReason>,
    pub last_sent: LocalTime,
    /// A running mean, to tell beforehand whether a batch will fit the budget.
    pub bytes_per_state: f64,
    /// Some of its entities may have a priority, which being sent must clear.
    pub has_ranked: bool,
    relay_packets: TokenBucket,
}

impl Schedule {
    pub fn new(relay_packets_per_s: f64) -> Self {
        Self {
            reason: None,
            last_sent: LocalTime::ZERO,
            bytes_per_state: 16.0,
            has_ranked: false,
            relay_packets: TokenBucket::new(
                relay_packets_per_s,
                RELAY_BURST_PACKETS.min(relay_packets_per_s),
            ),
        }
    }

    /// Returns whether the client was not yet waiting for a batch.
    #[inline]
    pub fn request(&mut self, reason: SendReason) -> bool {
        let was_idle = self.reason.is_none();
        self.reason = self.reason.max(Some(reason));
        was_idle
    }

    /// Takes a packet from the allowance for relaying a state ahead of the next tick, if one is left.
    pub fn try_relay(&mut self, detail: Detail, now: LocalTime) -> bool {
        let reserve = if detail == Detail::Fine { 0.0 } else { self.relay_packets.burst / 2.0 };
        let is_allowed = self.relay_packets.balance(now) >= reserve + 1.0;
        if is_allowed {
            self.relay_packets.spend(1.0);
        }
        is_allowed
    }
}
