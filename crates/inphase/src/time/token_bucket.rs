//! The one limiter of rates.

use super::instant::LocalTime;

/// Limits a rate, and allows a burst above it. A transport can use it for limits of its own.
#[derive(Clone, Copy, Debug)]
pub struct TokenBucket {
    pub(crate) per_second: f64,
    pub(crate) burst: f64,
    balance: f64,
    refilled: Option<LocalTime>,
}

impl TokenBucket {
    /// A full bucket, which holds `burst` tokens and gains `per_second`.
    pub fn new(per_second: f64, burst: f64) -> Self {
        Self { per_second, burst, balance: burst, refilled: None }
    }

    /// The tokens at hand. It is negative while an overdraft is paid off. A clock that steps back earns nothing.
    pub fn balance(&mut self, now: LocalTime) -> f64 {
        let elapsed_s = self.refilled.replace(now).map_or(0.0, |then| now.secs_since(then).max(0.0));
        self.balance = (self.balance + elapsed_s * self.per_second).min(self.burst);
        self.balance
    }

    /// Takes tokens, even if that overdraws the bucket.
    pub fn spend(&mut self, amount: f64) {
        self.balance -= amount;
    }

    /// Takes tokens only if there are enough, and returns whether there were.
    pub fn try_spend(&mut self, amount: f64, now: LocalTime) -> bool {
        let affordable = self.balance(now) >= amount;
        if affordable {
            self.spend(amount);
        }
        affordable
    }
}
