//! The one monotonic clock that every client and server in a process reads.

use std::ops::RangeInclusive;
use std::sync::LazyLock;
use std::time::{Instant, SystemTime};

use inphase::LocalTime;

use crate::Error;

/// From a sleepy lobby to the finest wait that an operating system gives.
const RATES_HZ: RangeInclusive<f64> = 0.1..=1000.0;

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// The time on the clock that stamps this process's packets. Pass it wherever the core asks for a [`LocalTime`].
pub fn now() -> LocalTime {
    let origin = *ORIGIN;
    LocalTime::ZERO + origin.elapsed()
}

/// The same instant on the clock of [`now`], for an engine that keeps its frame time as an [`Instant`].
pub fn local_time(instant: Instant) -> LocalTime {
    LocalTime::ZERO + instant.saturating_duration_since(*ORIGIN) - ORIGIN.saturating_duration_since(instant)
}

/// The start of 1970 on the clock of [`now`], as the system's date has it, for [`inphase::TimeSource::Utc`].
pub fn unix_epoch() -> LocalTime {
    now() - SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// The inverse of [`local_time`], for times since the clock's origin.
pub(crate) fn instant(time: LocalTime) -> Instant {
    *ORIGIN + time.duration_since(LocalTime::ZERO)
}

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

    #[test]
    fn instants_convert_exactly() {
        let time = LocalTime::from_nanos(86_400_000_000_001);
        assert_eq!(local_time(instant(time)), time);
    }
}
