//! Limits on what is taken from an address and sent to it. Any source address may be forged.
//!
//! FlightGear answers nothing, so an address cannot show that it listens. It can only show that it persists.

use inphase::TokenBucket;

use crate::MAX_DATAGRAM_BYTES;

/// How many seconds' worth of a rate may come at once, as after a stalled link.
const BURST_S: f64 = 2.0;
/// Each byte from a stranger pays for this many to it, as from an unvalidated address in QUIC (RFC 9000, section 8).
const STRANGER_FACTOR: usize = 3;
/// Each datagram from an established pilot pays for this many to it: a hundred aircraft that send as often as it does.
const DATAGRAMS_PER_DATAGRAM: usize = 100;
const EARNED_BYTES: usize = DATAGRAMS_PER_DATAGRAM * MAX_DATAGRAM_BYTES;
const MAX_BYTES: usize = 10 * EARNED_BYTES;
/// The last of the credit is kept for near aircraft.
const RESERVE_BYTES: usize = EARNED_BYTES / 2;
/// A pilot is established after sending steadily for this long, which is less than FlightGear takes to load.
const ESTABLISHED_AFTER_S: f64 = 5.0;
/// A datagram shows persistence for no longer than this, so a handful of them cannot establish an address.
const MAX_PERSISTENCE_PER_DATAGRAM_S: f64 = 0.25;
/// A longer gap is a lapse, and counts against the pilot. The slowest send every 2 s.
const MAX_STEADY_GAP_S: f64 = 2.5;
/// Enough to stay established through the longest stall that does not end the pilot's stay.
const MAX_PERSISTENCE_S: f64 = 15.0;

pub(super) fn rate_limit(per_second: f64) -> TokenBucket {
    TokenBucket::new(per_second, BURST_S * per_second)
}

/// What a pilot may still be sent. It bounds what a forged address can have sent to a bystander.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Credit {
    bytes: usize,
    /// The time for which it has sent steadily, less its lapses.
    persistence_s: f64,
}

impl Credit {
    /// Takes note of a position of `length` bytes, `gap_s` after the one before.
    pub fn earn(&mut self, length: usize, gap_s: f64) {
        let was_established = self.is_established();
        let shown_s =
            if gap_s > MAX_STEADY_GAP_S { -gap_s } else { gap_s.clamp(0.0, MAX_PERSISTENCE_PER_DATAGRAM_S) };
        self.persistence_s = (self.persistence_s + shown_s).clamp(0.0, MAX_PERSISTENCE_S);
        if was_established && !self.is_established() {
            self.bytes = 0;
        }
        let earned = if self.is_established() { EARNED_BYTES } else { STRANGER_FACTOR * length };
        self.bytes = MAX_BYTES.min(self.bytes + earned);
    }

    pub fn is_low(self) -> bool {
        self.bytes <= RESERVE_BYTES
    }

    /// Pays for all of the datagrams with these lengths, or for none.
    pub fn try_spend(&mut self, lengths: impl IntoIterator<Item = usize>) -> bool {
        // An established pilot's limit is on datagrams, so each costs as much as the longest.
        let cost =
            lengths.into_iter().map(|length| if self.is_established() { MAX_DATAGRAM_BYTES } else { length });
        self.bytes.checked_sub(cost.sum()).map(|left| self.bytes = left).is_some()
    }

    fn is_established(self) -> bool {
        self.persistence_s >= ESTABLISHED_AFTER_S
    }
}
