//! Clock synchronisation: shared time from the timestamps of packets that travel anyway.

use std::time::Duration;

use serde::Serialize;

use super::estimate::{Estimate, Exchange};
use super::round_trip::RoundTrips;
use super::{LocalTime, SharedTime};

/// Coarse timestamps can make a round trip slightly negative. Below this, a clock stepped on the way.
const MIN_ROUND_TRIP_S: f64 = -2e-3;

/// Maps this peer's clock to a reference clock, which is the server's or any chosen peer's.
///
/// A `Client` has one built in. Use it directly with your own netcode: stamp a packet each way and
/// [`record`](Self::record) the four times, a few times a second or more.
///
/// It locks one second after the first sample. From then on the mapping is continuous and
/// monotonic, until either clock steps and [`ClockStats::resets`] goes up.
///
/// ```
/// use inphase::{ClockSync, LocalTime, SharedTime};
///
/// let (local, shared) = (LocalTime::from_secs_f64, SharedTime::from_secs_f64);
/// let mut clock = ClockSync::default();
/// clock.record(local(1.0), shared(501.25), shared(501.5), local(1.75));
/// assert_eq!(clock.shared_time(local(2.0)), Some(shared(502.0)));
/// ```
#[derive(Clone, Debug, Default)]
pub struct ClockSync {
    source: Source,
    round_trips: RoundTrips,
    resets: u32,
}

#[derive(Clone, Debug, Default)]
enum Source {
    #[default]
    Unknown,
    /// An outside source gave this offset, and there is no sample yet.
    Calibrated(SharedTime),
    Measured(Box<Estimate>),
    External(SharedTime),
}

/// The state of a [`ClockSync`] and of the link that feeds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClockStats {
    /// The median of recent round trips, without the time that the other side held the packet.
    pub round_trip: Duration,
    /// How far recent round trips stray either way: half the spread of the middle 80%.
    pub jitter: Duration,
    /// How much faster the reference clock runs than this one, in parts per million.
    pub drift_ppm: f64,
    /// The most that shared time can be wrong by, however unequal the two directions are.
    /// Zero with an [external](ClockSync::external) source, which is taken on trust.
    pub uncertainty: Duration,
    /// Whether the mapping has stopped jumping.
    pub locked: bool,
    /// How often the mapping has started afresh because a clock stepped.
    pub resets: u32,
}

impl ClockSync {
    /// Trusts an outside source, such as NTP or GPS, that keeps the local clock in step with the
    /// reference. `offset` is the shared time at [`LocalTime::ZERO`]. Samples then only measure the link.
    pub fn external(offset: SharedTime) -> Self {
        Self { source: Source::External(offset), ..Self::default() }
    }

    /// Starts from an `offset` that an outside source gives for this moment only, as one reading of the date does.
    /// That removes the error of a link whose directions differ. Drift and steps are measured from the samples, and an
    /// offset that they prove wrong is dropped.
    pub fn calibrated(offset: SharedTime) -> Self {
        Self { source: Source::Calibrated(offset), ..Self::default() }
    }

    /// Takes in one exchange: a packet `sent` from here and `received_there`, and any later packet
    /// `sent_there` that `arrived` here. Several exchanges may share their outward packet.
    ///
    /// Give the times at the socket where you can: waiting for a frame looks like a slower link.
    pub fn record(
        &mut self,
        sent: LocalTime,
        received_there: SharedTime,
        sent_there: SharedTime,
        arrived: LocalTime,
    ) {
        let exchange = Exchange { sent, received_there, sent_there, arrived };
        if exchange.round_trip_s() < MIN_ROUND_TRIP_S {
            return;
        }
        match &mut self.source {
            Source::Unknown => self.source = Source::Measured(Box::new(Estimate::starting_with(&exchange))),
            Source::Calibrated(offset) => {
                let estimate = Estimate::calibrated(&exchange, offset_by(*offset, arrived));
                self.source = Source::Measured(Box::new(estimate));
            }
            Source::Measured(estimate) => {
                if estimate.record(&exchange).is_err() {
                    **estimate = estimate.restarted_with(&exchange);
                    self.round_trips = RoundTrips::default();
                    self.resets = self.resets.saturating_add(1);
                }
            }
            Source::External(_) => {}
        }
        self.round_trips.record(exchange.round_trip_s());
    }

    /// The shared time at a local time, or `None` before the first sample.
    pub fn shared_time(&self, local: LocalTime) -> Option<SharedTime> {
        match &self.source {
            Source::Unknown => None,
            Source::Measured(estimate) => Some(estimate.shared_time(local)),
            Source::Calibrated(offset) | Source::External(offset) => Some(offset_by(*offset, local)),
        }
    }

    /// The current figures.
    pub fn stats(&self) -> ClockStats {
        let (round_trip_s, jitter_s) = self.round_trips.median_and_jitter_s();
        let link = ClockStats {
            round_trip: Duration::from_secs_f64(round_trip_s),
            jitter: Duration::from_secs_f64(jitter_s),
            resets: self.resets,
            ..ClockStats::default()
        };
        match &self.source {
            Source::Unknown | Source::Calibrated(_) => link,
            Source::Measured(estimate) => ClockStats {
                drift_ppm: estimate.drift() * 1e6,
                uncertainty: Duration::from_secs_f64(estimate.uncertainty_s()),
                locked: estimate.is_locked(),
                ..link
            },
            Source::External(_) => ClockStats { locked: true, ..link },
        }
    }
}

fn offset_by(offset: SharedTime, local: LocalTime) -> SharedTime {
    SharedTime::from_nanos(offset.as_nanos().saturating_add(local.as_nanos()))
}
