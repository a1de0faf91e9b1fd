//! Limits on what is taken from an address and sent to it. Any source address may be forged.

use inphase::TokenBucket;

/// How many seconds' worth of a rate may come at once, as after a stalled link.
const BURST_S: f64 = 2.0;
/// Each datagram from a pilot pays for this many to it: a hundred aircraft that send as often as the pilot does.
const CREDIT_PER_DATAGRAM: u32 = 100;
const MAX_CREDIT: u32 = 10 * CREDIT_PER_DATAGRAM;
/// The last of the credit is kept for near aircraft.
const RESERVE: u32 = CREDIT_PER_DATAGRAM / 2;

pub(super) fn rate_limit(per_second: f64) -> TokenBucket {
    TokenBucket::new(per_second, BURST_S * per_second)
}

/// How many datagrams a pilot may still be sent. It bounds what a forged address can have sent to a bystander.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Credit(u32);

impl Credit {
    pub fn earn(&mut self) {
        self.0 = MAX_CREDIT.min(self.0 + CREDIT_PER_DATAGRAM);
    }

    pub fn is_low(self) -> bool {
        self.0 <= RESERVE
    }

    pub fn try_spend(&mut self, datagrams: usize) -> bool {
        self.0.checked_sub(datagrams as u32).map(|left| self.0 = left).is_some()
    }
}
