//! A peer's own clock, as a function of the lab's true time.

use inphase::LocalTime;

/// Ordinary crystals are this far off at worst.
const MAX_RANDOM_DRIFT_PPM: f64 = 100.0;
/// From one hour of uptime to a day.
const RANDOM_UPTIME_S: std::ops::Range<u32> = 3_600..86_400;

/// A clock with any origin that runs at a steady, possibly wrong, rate. The default reads true time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clock {
    origin: LocalTime,
    drift: f64,
}

impl Clock {
    /// A clock that reads `seconds` when the run starts, and keeps perfect time.
    pub fn starting_at_s(seconds: f64) -> Self {
        Self { origin: LocalTime::from_secs_f64(seconds), drift: 0.0 }
    }

    /// A clock as a real machine has: hours from any other, and up to 100 ppm off.
    pub fn drifting(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self::starting_at_s(f64::from(random.u32(RANDOM_UPTIME_S)) + random.f64())
            .with_drift_ppm(MAX_RANDOM_DRIFT_PPM * (2.0 * random.f64() - 1.0))
    }

    /// Makes it run fast by this many parts per million, or slow if negative.
    #[must_use]
    pub fn with_drift_ppm(self, drift_ppm: f64) -> Self {
        Self { drift: drift_ppm / 1e6, ..self }
    }

    /// The same clock, set forward by `seconds`, or back if negative.
    #[must_use]
    pub fn stepped_by(self, seconds: f64) -> Self {
        Self { origin: self.origin.plus_secs(seconds), ..self }
    }

    /// What it reads at a true time.
    pub fn read(&self, true_s: f64) -> LocalTime {
        self.origin.plus_secs(true_s * (1.0 + self.drift))
    }

    /// The true time at which it gives this reading.
    pub fn true_s(&self, reading: LocalTime) -> f64 {
        reading.secs_since(self.origin) / (1.0 + self.drift)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fast_clock_gains_and_can_be_read_backwards() {
        let clock = Clock::starting_at_s(5e6).with_drift_ppm(100.0).stepped_by(-1.0);
        assert_eq!(clock.read(1000.0), LocalTime::from_micros(5_000_999_100_000));
        assert!((clock.true_s(clock.read(12.345)) - 12.345).abs() < 1e-9);
    }
}
