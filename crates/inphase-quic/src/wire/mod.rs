//! What every connection carries, whether this crate does its QUIC or a browser does.

pub(crate) mod close;
pub(crate) mod frame;

use std::time::Duration;

use bytes::Bytes;
use inphase::{DisconnectCause, LocalTime};

pub(crate) use self::close::Close;

/// How long dropping a socket may block so that its peers hear why. It normally takes one round trip.
/// It starts afresh while a backlog of messages is shrinking, until the connections give up by themselves.
pub(crate) const FAREWELL_TIMEOUT: Duration = Duration::from_secs(1);

/// A connection's life as the game sees it: `Opened`, then traffic, then `Closed`.
/// A client that never gets through sees only `Closed`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    /// With the subject of the token that admitted it, on a server that asks for one.
    Opened {
        subject: Option<String>,
    },
    Datagram {
        bytes: Bytes,
        arrived: LocalTime,
    },
    Message {
        bytes: Bytes,
        arrived: LocalTime,
    },
    Closed(Close),
}

/// One of the core's transmits, with the cause of a close.
pub(crate) enum Outgoing<'a> {
    Datagram(&'a [u8]),
    Message(&'a [u8]),
    Close(Close),
}

impl Outgoing<'_> {
    pub fn close(reason: String, cause: Option<DisconnectCause>) -> Self {
        Self::Close(Close { cause: cause.unwrap_or(DisconnectCause::ConnectionLost), reason })
    }
}
