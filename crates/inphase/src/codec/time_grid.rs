//! The instants that are cheap to name: multiples of 1/1200 s, which the usual frame and send rates all fall on.

use crate::time::SharedTime;

pub(super) const GRAINS_PER_S: f64 = 1200.0;

/// The last grain at or before a time.
pub(super) fn containing(time_us: i64) -> i64 {
    time_us.saturating_mul(3).saturating_add(1).div_euclid(2500)
}

/// The time of a grain, to the nearest microsecond.
pub(super) fn start_us(grain: i64) -> i64 {
    grain.saturating_mul(2500).saturating_add(1).div_euclid(3)
}

/// The last instant at or before `time` whose timestamp is cheap.
pub(crate) fn cheap_instant(time: SharedTime) -> SharedTime {
    SharedTime::from_micros(start_us(containing(time.as_micros())))
}
