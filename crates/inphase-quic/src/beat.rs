//! The instants at which a loop with a set rate runs.

use std::ops::RangeInclusive;

use inphase::LocalTime;

use crate::Error;

/// From a sleepy lobby to the finest wait that an operating system gives.
const RATES_HZ: RangeInclusive<f64> = 0.1..=1000.0;

/// The first multiple of `1 / rate_hz` after `time`. The core sends on the same multiples, so a loop paced by this
/// stays in step with it, and skips the beats that it missed.
pub(crate) fn next_beat(time: LocalTime, rate_hz: f64) -> Result<LocalTime, Error> {
    if !RATES_HZ.contains(&rate_hz) {
        return Err(Error::Setup(format!("a loop's rate must be in {RATES_HZ:?} Hz, not {rate_hz}")));
    }
    Ok(LocalTime::from_secs_f64(((time.as_secs_f64() * rate_hz).floor() + 1.0) / rate_hz))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn beats_do_not_drift_from_multiples_of_the_period() {
        let at = LocalTime::from_micros;
        assert_eq!(next_beat(at(25_000), 100.0).unwrap(), at(30_000));
        assert_eq!(next_beat(at(86_399_990_000), 30.0).unwrap(), at(86_400_000_000));
        assert!(next_beat(at(0), 0.0).is_err() && next_beat(at(0), f64::NAN).is_err());
    }
}
