//! The one monotonic clock that every client and server in a process reads.

use std::sync::LazyLock;
use std::time::{Instant, SystemTime};

use inphase::LocalTime;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instants_convert_exactly() {
        let time = LocalTime::from_nanos(86_400_000_000_001);
        assert_eq!(local_time(instant(time)), time);
    }
}
