//! A relay's settings.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{Callsign, Error};

/// Longer than a geostationary link's. Past it nothing can be predicted.
pub(super) const MAX_ROUND_TRIP: Duration = Duration::from_secs(1);

/// The settings of a [`Relay`](super::Relay).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RelayConfig {
    /// Forward every datagram unchanged, as fgms does.
    pub passthrough: bool,
    /// The round trip assumed for a pilot who has not given one, up to a second. The default is zero.
    pub round_trip: Duration,
    /// The round trips of particular pilots.
    pub round_trips: BTreeMap<Callsign, Duration>,
    /// The most callsigns at once, observers included. The default is 256.
    pub max_pilots: usize,
    /// The most callsigns from one IP address. The default is 16.
    pub max_pilots_per_address: usize,
}

impl Default for RelayConfig {
    fn default() -> Self {
        Self {
            passthrough: false,
            round_trip: Duration::ZERO,
            round_trips: BTreeMap::new(),
            max_pilots: 256,
            max_pilots_per_address: 16,
        }
    }
}

impl RelayConfig {
    pub(super) fn validate(&self) -> Result<(), Error> {
        let require = |holds: bool, otherwise| holds.then_some(()).ok_or(Error::InvalidConfig(otherwise));
        let mut round_trips = self.round_trips.values().chain([&self.round_trip]);
        require(round_trips.all(|time| *time <= MAX_ROUND_TRIP), "a round trip can be at most 1,000 ms")?;
        require(
            self.max_pilots > 0 && self.max_pilots_per_address > 0,
            "a limit on pilots must be at least 1",
        )
    }

    /// `None` if the pilot gets datagrams unchanged.
    pub(super) fn round_trip_of(&self, callsign: Callsign) -> Option<Duration> {
        (!self.passthrough).then(|| *self.round_trips.get(&callsign).unwrap_or(&self.round_trip))
    }
}
