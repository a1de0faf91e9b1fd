//! Why a connection ends, and the close code that tells the other side.

use inphase::DisconnectCause::{self, *};
use quinn_proto::{ConnectionError, Side, TransportErrorCode};

use super::frame::{self, Kind};

/// A cause's close code is its place here, so add only at the end.
const CAUSES: [DisconnectCause; 15] = [
    ConnectionLost,
    Left,
    Kicked,
    Refused,
    Full,
    WrongVersion,
    WrongSchema,
    WrongScene,
    Unauthorised,
    Replaced,
    ShuttingDown,
    TimedOut,
    TooSlow,
    ProtocolError,
    WrongServer,
];
/// TLS's `no_application_protocol` (RFC 7301, section 3.2).
const NO_COMMON_PROTOCOL_ALERT: u8 = 120;

/// A cause, and the same in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Close {
    pub cause: DisconnectCause,
    pub reason: String,
}

impl Close {
    pub fn new(cause: DisconnectCause, reason: impl ToString) -> Self {
        Self { cause, reason: reason.to_string() }
    }

    /// As in [`Error::Disconnected`](crate::Error::Disconnected). If a replaced client came back, two games with one
    /// token would throw each other out for ever.
    pub fn is_permanent(&self) -> bool {
        matches!(self.cause, Unauthorised | WrongServer | Replaced)
    }

    pub(super) fn code(&self) -> u8 {
        CAUSES.iter().position(|&cause| cause == self.cause).unwrap_or_default() as u8
    }

    /// The stream's last frame. A peer of another version gets the kind that every version reads.
    pub(super) fn to_frame(&self) -> (Kind, Vec<u8>) {
        let reason = frame::encode_reason(&self.reason);
        match self.cause {
            WrongVersion => (Kind::Close, reason.to_vec()),
            _ => (Kind::CloseWithCode, [&[self.code()], reason].concat()),
        }
    }

    /// Reads the peer's last frame, on `side`.
    pub(super) fn from_frame(kind: Kind, body: &[u8], side: Side) -> Self {
        match (kind, body) {
            (Kind::CloseWithCode, &[code, ref reason @ ..]) => Self::from_peer(code.into(), reason, side),
            _ => Self::from_peer(0, body, side),
        }
    }

    /// What QUIC's end of a connection means, on `side`.
    pub(super) fn from_loss(loss: &ConnectionError, side: Side) -> Self {
        let cause = match loss {
            ConnectionError::ApplicationClosed(close) => {
                return Self::from_peer(close.error_code.into(), &close.reason, side);
            }
            ConnectionError::Reset => {
                let reason = "the server has restarted, or no longer knows this connection";
                return Self::new(ConnectionLost, reason);
            }
            ConnectionError::TransportError(error) if is_tls_alert(error.code) => {
                let problem = error.reason.trim_start_matches("unexpected error: ");
                let problem = frame::decode_reason(problem.as_bytes());
                let cause = if side.is_client() { WrongServer } else { ProtocolError };
                return Self::new(cause, format!("the secure handshake failed: {problem}"));
            }
            ConnectionError::ConnectionClosed(close)
                if close.error_code == TransportErrorCode::crypto(NO_COMMON_PROTOCOL_ALERT) =>
            {
                WrongVersion
            }
            ConnectionError::VersionMismatch => WrongVersion,
            ConnectionError::TransportError(_) => ProtocolError,
            ConnectionError::TimedOut => TimedOut,
            _ => ConnectionLost,
        };
        Self::new(cause, frame::decode_reason(loss.to_string().as_bytes()))
    }

    /// A client is believed only about what it can know. It cannot claim that the server kicked it, say.
    pub(super) fn from_peer(code: u64, reason: &[u8], side: Side) -> Self {
        let claimed = usize::try_from(code).ok().and_then(|code| CAUSES.get(code)).copied();
        let cause = claimed.unwrap_or(ConnectionLost);
        let is_believed =
            side.is_client() || cause.is_link_failure() || matches!(cause, WrongScene | ProtocolError);
        Self::new(if is_believed { cause } else { Left }, frame::decode_reason(reason))
    }
}

/// RFC 9000, section 20.1, keeps these codes for TLS.
fn is_tls_alert(code: TransportErrorCode) -> bool {
    (0x100..0x200).contains(&u64::from(code))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heard(cause: DisconnectCause, side: Side) -> Close {
        let (kind, body) = Close::new(cause, "why").to_frame();
        Close::from_frame(kind, &body, side)
    }

    #[test]
    fn a_client_hears_each_cause_and_any_version_can_read_that_it_is_the_wrong_one() {
        for cause in CAUSES.into_iter().filter(|&cause| cause != WrongVersion) {
            assert_eq!(heard(cause, Side::Client), Close::new(cause, "why"));
        }
        assert_eq!(Close::new(WrongVersion, "why").to_frame(), (Kind::Close, b"why".to_vec()));
    }

    #[test]
    fn a_client_cannot_claim_a_cause_that_is_the_servers_to_give() {
        for cause in [Kicked, Refused, Full, Unauthorised, Replaced, ShuttingDown] {
            assert_eq!(heard(cause, Side::Server).cause, Left);
        }
        assert_eq!(heard(WrongScene, Side::Server).cause, WrongScene);
    }

    #[test]
    fn an_unknown_or_missing_code_is_a_lost_connection() {
        let read = |body: &[u8]| Close::from_frame(Kind::CloseWithCode, body, Side::Client);
        assert_eq!(read(b"\xffwhy"), Close::new(ConnectionLost, "why"));
        assert_eq!(read(b""), Close::new(ConnectionLost, ""));
    }
}
