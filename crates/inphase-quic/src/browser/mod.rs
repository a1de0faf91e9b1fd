//! What stands in for sockets, threads and the system's clock in a web page.
//!
//! The browser does QUIC, as WebTransport. `link.js` and `carrier.js` move its bytes, and the [`Dialer`] gives them the
//! framing that native connections have. Everything above that is the same code as on any other platform.

mod address;
mod dialer;
mod script;

use std::time::Duration;

use inphase::{LocalTime, ReconnectKey};

pub use self::address::ServerAddress;
pub(crate) use self::dialer::Dialer;
use crate::Error;

/// The transport's settings for [`QuicClient::start_connecting_with`](crate::QuicClient::start_connecting_with).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClientOptions {
    /// Whether a worker reads the connection, as it does by default. Without one, a packet counts as arriving when the
    /// page's thread is next free.
    pub reader_thread: bool,
}

impl Default for ClientOptions {
    fn default() -> Self {
        Self { reader_thread: true }
    }
}

impl ClientOptions {
    /// Sets [`reader_thread`](Self::reader_thread).
    #[must_use]
    pub fn with_reader_thread(self, reader_thread: bool) -> Self {
        Self { reader_thread }
    }
}

/// The time on the clock that stamps this page's packets, which is that of `performance.now()`. Pass it wherever the
/// core asks for a [`LocalTime`].
pub fn now() -> LocalTime {
    page_time(script::performance_now())
}

/// The same instant on the clock of [`now`], for a time in milliseconds such as `requestAnimationFrame` gives.
pub fn page_time(time_ms: f64) -> LocalTime {
    LocalTime::from_secs_f64(time_ms / 1e3)
}

/// The start of 1970 on the clock of [`now`], as the system's date has it, for [`inphase::TimeSource::Utc`].
pub fn unix_epoch() -> LocalTime {
    page_time(script::performance_now() - script::date_now())
}

pub(crate) fn random_key() -> Result<ReconnectKey, Error> {
    let bytes = script::random_bytes(size_of::<ReconnectKey>()).try_into();
    bytes.map(ReconnectKey).map_err(|_| Error::setup("the browser gave too few random bytes"))
}

#[cfg(feature = "jspi")]
pub(crate) fn sleep(span: Duration) {
    script::sleep(milliseconds(span));
}

fn milliseconds(span: Duration) -> f64 {
    span.as_secs_f64() * 1e3
}
