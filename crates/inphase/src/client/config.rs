//! A client's settings.

use std::time::Duration;

use crate::time::SharedTime;

/// The settings of a [`Client`](super::Client). The defaults suit any link.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClientConfig {
    /// Where shared time comes from.
    pub time_source: TimeSource,
    /// How often changing [controls](crate::Signal::control) are sent to the server. The default is 16 ms.
    pub control_interval: Duration,
    /// Acknowledges the states in datagrams without reading them, so nothing moves. It is for load tests: the
    /// server does the same work, and one core can run hundreds of such clients.
    pub ignores_states: bool,
}

/// Where a client's shared time comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimeSource {
    /// It is measured from the server's packets.
    #[default]
    Server,
    /// Something else, such as NTP or GPS, keeps this peer's clock in step with the server's.
    External {
        /// The shared time at [`LocalTime::ZERO`](crate::LocalTime::ZERO).
        offset: SharedTime,
    },
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            time_source: TimeSource::default(),
            control_interval: Duration::from_millis(16),
            ignores_states: false,
        }
    }
}
