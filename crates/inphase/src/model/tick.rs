//! The simulation's own time, and its mapping to shared time.
//!
//! Every step ends at a [`Moment`]: a whole tick, or for variable steps a fraction of one. The server changes
//! the mapping to pause, slow or speed up the world, or to shed time that it could not keep up with.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::SharedTime;

/// Moments in a tick. At 60 Hz one is a quarter of a microsecond, so a display has no visible steps.
pub(crate) const TICK: i64 = 1 << 16;
/// Variable steps end on multiples of this, so that their ends take one byte more than a tick's.
pub(crate) const SUBTICK: i64 = TICK / 256;
/// At this speed a client that sends a packet in each frame still keeps its moves ahead of the server.
pub(crate) const MAX_TIME_SCALE: f64 = 8.0;
/// Centuries at any tick rate, and small enough that no sum of a few moments overflows.
const MAX_MOMENT: i64 = 1 << 59;

/// The number of a fixed step, the same on every peer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tick(i64);

impl Tick {
    /// The tick with this number.
    pub const fn new(number: i64) -> Self {
        Self(number)
    }

    /// The tick's number.
    pub const fn number(self) -> i64 {
        self.0
    }
}

impl fmt::Display for Tick {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// An instant of simulated time. Spans between moments are plain `i64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "i64", into = "i64")]
pub(crate) struct Moment(i64);

impl Moment {
    pub const MIN: Self = Self(-MAX_MOMENT);
    pub const MAX: Self = Self(MAX_MOMENT);

    /// The last multiple of `unit` at or before this moment.
    #[inline]
    pub fn floor(self, unit: i64) -> Self {
        Self(self.0 - self.0.rem_euclid(unit))
    }

    /// The first whole tick after this moment.
    pub fn next_tick(self) -> Self {
        self.floor(TICK) + TICK
    }

    /// The tick that this moment ends, or lies within.
    pub fn tick(self) -> Tick {
        Tick((self.0 + TICK - 1).div_euclid(TICK))
    }
}

impl From<i64> for Moment {
    fn from(count: i64) -> Self {
        Self(count.clamp(-MAX_MOMENT, MAX_MOMENT))
    }
}

impl From<Moment> for i64 {
    fn from(moment: Moment) -> Self {
        moment.0
    }
}

impl From<Tick> for Moment {
    fn from(tick: Tick) -> Self {
        tick.0.saturating_mul(TICK).into()
    }
}

impl Add<i64> for Moment {
    type Output = Self;

    fn add(self, span: i64) -> Self {
        Self(self.0 + span)
    }
}

impl Sub<i64> for Moment {
    type Output = Self;

    fn sub(self, span: i64) -> Self {
        Self(self.0 - span)
    }
}

impl Sub for Moment {
    type Output = i64;

    fn sub(self, earlier: Self) -> i64 {
        self.0 - earlier.0
    }
}

/// The part of the mapping that the server changes and replicates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Anchor {
    pub time: SharedTime,
    pub moment: Moment,
    /// Simulated seconds for each second of shared time.
    pub scale: f64,
}

impl Anchor {
    /// What every peer assumes until it is told otherwise.
    pub const INITIAL: Self = Self { time: SharedTime::ZERO, moment: Moment(0), scale: 1.0 };
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct TickClock {
    seconds_per_moment: f64,
    pub anchor: Anchor,
}

impl TickClock {
    pub fn new(tick_rate_hz: f64) -> Self {
        Self { seconds_per_moment: 1.0 / tick_rate_hz / TICK as f64, anchor: Anchor::INITIAL }
    }

    pub fn moment_at(&self, time: SharedTime) -> Moment {
        let simulated = time.secs_since(self.anchor.time) * self.anchor.scale;
        self.anchor.moment.0.saturating_add((simulated / self.seconds_per_moment).round() as i64).into()
    }

    /// While the world is paused, every moment maps to the instant of the pause.
    pub fn time_of(&self, moment: Moment) -> SharedTime {
        if self.is_paused() {
            return self.anchor.time;
        }
        self.anchor.time.plus_secs(self.seconds(moment - self.anchor.moment) / self.anchor.scale)
    }

    pub fn is_paused(&self) -> bool {
        self.anchor.scale == 0.0
    }

    /// The simulated seconds in a span of moments.
    pub fn seconds(&self, span: i64) -> f64 {
        span as f64 * self.seconds_per_moment
    }

    /// The moments in a span of simulated time.
    pub fn span(&self, duration: Duration) -> i64 {
        (duration.as_secs_f64() / self.seconds_per_moment) as i64
    }

    /// At least the moments that pass in a span of real time: more than [`span`](Self::span) if the world runs fast.
    pub fn real_span(&self, duration: Duration) -> i64 {
        (duration.as_secs_f64() * self.anchor.scale.max(1.0) / self.seconds_per_moment) as i64
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_tick_lasts_exactly_one_over_the_rate() {
        assert_eq!(TickClock::new(60.0).seconds(TICK), 1.0 / 60.0);
    }

    proptest! {
        #[test]
        fn a_ticks_time_maps_back_to_it(tick in 0..60 * 86_400 * 240i64, scale in 0.01..4.0f64) {
            let mut clock = TickClock::new(240.0);
            clock.anchor.scale = scale;
            let moment = Moment::from(Tick::new(tick));
            prop_assert_eq!(clock.moment_at(clock.time_of(moment)), moment);
        }
    }
}
