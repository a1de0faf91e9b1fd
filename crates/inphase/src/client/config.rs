//! A client's settings.

use std::time::Duration;

use crate::checks::{check_limit, within};
use crate::error::Error;
use crate::ids::ReconnectKey;
use crate::limits::MAX_GREETING_BYTES;
use crate::time::{LocalTime, SharedTime};

/// The settings of a [`Client`](super::Client). The defaults suit any link.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClientConfig {
    /// What the server's game is given as this client asks to join, such as a name or a password. At most 1,024 bytes.
    pub greeting: Vec<u8>,
    /// Gets this player its place and entities back, if it rejoins within the server's
    /// [grace](crate::ServerConfig::reconnect_grace_s) with the same key. Store it, to come back after a crash too. A
    /// player whose token has a subject is known by that instead.
    pub reconnect_key: Option<ReconnectKey>,
    /// Where shared time comes from.
    pub time_source: TimeSource,
    /// How often changing [controls](crate::Signal::control) are sent to the server: 1 ms to 1 s. The default is 16 ms.
    pub control_interval: Duration,
    /// The most that is sent, in states and messages, with an allowance for headers. It is lowered while the link is
    /// congested. The default is 256,000.
    pub max_bytes_per_s: f64,
    /// For a load generator: acknowledges states without reading them, so that one core can be hundreds of clients.
    /// Entities then stay where they appeared.
    pub discards_states: bool,
}

/// Where a client's shared time comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimeSource {
    /// It is measured from the server's packets.
    #[default]
    Server,
    /// NTP or GPS keeps both this peer's clock and the server's on UTC. A server that does not
    /// [know the date](crate::Server::set_unix_epoch) is measured instead.
    Utc {
        /// The start of 1970 on this peer's clock, such as `inphase_quic::unix_epoch()`.
        unix_epoch: LocalTime,
    },
    /// Something else keeps this peer's clock in step with the server's, at an offset that you know.
    External {
        /// The shared time at [`LocalTime::ZERO`].
        offset: SharedTime,
    },
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            greeting: Vec::new(),
            reconnect_key: None,
            time_source: TimeSource::default(),
            control_interval: Duration::from_millis(16),
            max_bytes_per_s: 256_000.0,
            discards_states: false,
        }
    }
}

impl ClientConfig {
    pub(super) fn validate(&self) -> Result<(), Error> {
        check_limit(self.greeting.len(), MAX_GREETING_BYTES, "bytes in a greeting")?;
        within("control_interval in seconds", self.control_interval.as_secs_f64(), 0.001..=1.0)
            .and(within("max_bytes_per_s", self.max_bytes_per_s, 2000.0..=1e9))
            .map_err(Error::InvalidConfig)
    }
}
