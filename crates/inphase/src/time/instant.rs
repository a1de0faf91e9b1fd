//! Instants on a peer's own clock and on the shared timeline, as distinct integer types.
//!
//! Arithmetic saturates, so no timestamp from a peer can overflow.

use std::ops::{Add, AddAssign, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

macro_rules! instant {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(i64);

        impl $name {
            /// The clock's origin.
            pub const ZERO: Self = Self(0);

            /// The instant this many nanoseconds after the origin.
            pub const fn from_nanos(nanos: i64) -> Self {
                Self(nanos)
            }

            /// The instant this many microseconds after the origin.
            pub const fn from_micros(micros: i64) -> Self {
                Self(micros.saturating_mul(1000))
            }

            /// The instant this many milliseconds after the origin.
            pub const fn from_millis(millis: i64) -> Self {
                Self(millis.saturating_mul(1_000_000))
            }

            /// The instant this many seconds after the origin.
            pub fn from_secs_f64(seconds: f64) -> Self {
                Self::ZERO.plus_secs(seconds)
            }

            /// Nanoseconds since the origin.
            pub const fn as_nanos(self) -> i64 {
                self.0
            }

            /// Microseconds since the origin, to the nearest.
            pub const fn as_micros(self) -> i64 {
                self.0.saturating_add(500).div_euclid(1000)
            }

            /// Seconds since the origin.
            pub fn as_secs_f64(self) -> f64 {
                self.secs_since(Self::ZERO)
            }

            /// Seconds from `earlier` to this instant; negative if `earlier` is in fact later.
            pub fn secs_since(self, earlier: Self) -> f64 {
                self.0.saturating_sub(earlier.0) as f64 / 1e9
            }

            /// The time from `earlier` to this instant; zero if `earlier` is in fact later.
            pub fn duration_since(self, earlier: Self) -> Duration {
                Duration::from_nanos(self.0.saturating_sub(earlier.0).max(0) as u64)
            }

            /// This instant moved by a signed number of seconds.
            #[must_use]
            pub fn plus_secs(self, seconds: f64) -> Self {
                Self(self.0.saturating_add((seconds * 1e9 + 0.5f64.copysign(seconds)) as i64))
            }
        }

        impl Add<Duration> for $name {
            type Output = Self;

            fn add(self, span: Duration) -> Self {
                Self(self.0.saturating_add(nanos(span)))
            }
        }

        impl AddAssign<Duration> for $name {
            fn add_assign(&mut self, span: Duration) {
                *self = *self + span;
            }
        }

        impl Sub<Duration> for $name {
            type Output = Self;

            fn sub(self, span: Duration) -> Self {
                Self(self.0.saturating_sub(nanos(span)))
            }
        }
    };
}

instant! {
    /// An instant on this peer's own clock, from any origin. It means nothing to another peer.
    LocalTime
}

instant! {
    /// An instant on the timeline that all peers share, which the server's clock defines.
    SharedTime
}

fn nanos(span: Duration) -> i64 {
    i64::try_from(span.as_nanos()).unwrap_or(i64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nanosecond_survives_sixty_days_of_uptime() {
        let start = SharedTime::ZERO + Duration::from_secs(60 * 86_400);
        assert_eq!(start.plus_secs(-1e-9).secs_since(start), -1e-9);
    }

    #[test]
    fn arithmetic_saturates() {
        let end = LocalTime::from_nanos(i64::MAX);
        assert_eq!(end + Duration::MAX, end);
        assert_eq!(LocalTime::from_nanos(i64::MIN).duration_since(end), Duration::ZERO);
    }
}
