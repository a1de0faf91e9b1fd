//! A limit on how often something may happen, with room for a burst (the generic cell rate algorithm).

use std::time::Duration;

use inphase::LocalTime;

pub(super) struct RateLimit {
    interval: Duration,
    burst: Duration,
    /// When everything allowed so far would have happened at the steady rate.
    paid_until: LocalTime,
}

impl RateLimit {
    pub fn new(per_second: u32, burst: u32) -> Self {
        let interval = Duration::from_secs(1) / per_second;
        Self { interval, burst: interval * burst, paid_until: LocalTime::ZERO }
    }

    pub fn allows(&mut self, now: LocalTime) -> bool {
        let allowed = self.paid_until.duration_since(now) < self.burst;
        if allowed {
            self.paid_until = self.paid_until.max(now) + self.interval;
        }
        allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_gets_the_burst_and_then_the_rate() {
        let mut limit = RateLimit::new(100, 20);
        let mut allowed_in = |micros: std::ops::Range<i64>| {
            micros.step_by(10).filter(|&at| limit.allows(LocalTime::from_micros(at))).count()
        };
        assert_eq!(allowed_in(0..1_000_000), 120);
        assert_eq!(allowed_in(1_000_000..2_000_000), 100);
    }
}
