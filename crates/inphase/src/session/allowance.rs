//! A token bucket, for every limit of rate.

use crate::time::LocalTime;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    pub per_second: f64,
    pub burst: f64,
    /// Negative after [`spend`](Self::spend) has overdrawn it.
    balance: f64,
    refilled: Option<LocalTime>,
}

impl Allowance {
    /// It starts full.
    pub fn new(per_second: f64, burst: f64) -> Self {
        Self { per_second, burst, balance: burst, refilled: None }
    }

    pub fn balance(&mut self, now: LocalTime) -> f64 {
        let elapsed_s = self.refilled.replace(now).map_or(0.0, |then| now.secs_since(then).max(0.0));
        self.balance = (self.balance + elapsed_s * self.per_second).min(self.burst);
        self.balance
    }

    pub fn spend(&mut self, amount: f64) {
        self.balance -= amount;
    }

    pub fn try_spend(&mut self, amount: f64, now: LocalTime) -> bool {
        let affordable = self.balance(now) >= amount;
        if affordable {
            self.spend(amount);
        }
        affordable
    }
}
