//! What can go wrong.

use std::fmt;

use crate::Callsign;

/// Why a datagram, a value or a setting was refused.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A datagram breaks the protocol, in this way.
    #[error("not a FlightGear multiplayer datagram: {0}")]
    Malformed(&'static str),
    /// A text or a list does not fit its place in a datagram.
    #[error("{what} can have at most {max_bytes} bytes")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    TooLong { what: &'static str, max_bytes: usize },
    /// The id is unknown, or its values are of another type.
    #[error("FlightGear has no property {0} of that type")]
    NoSuchProperty(u16),
    /// A server has this callsign from another address.
    #[error("the callsign {0} is in use")]
    CallsignInUse(Callsign),
    /// A bridge is already serving another simulator.
    #[error("another FlightGear is using this bridge; each needs a bridge of its own")]
    BridgeInUse,
    /// A datagram is past this limit.
    #[error("past the limit on {0}")]
    Limit(&'static str),
    /// A setting is out of range.
    #[error("{0}")]
    InvalidConfig(&'static str),
}

/// The message, because `unwrap` and a failing `main` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
