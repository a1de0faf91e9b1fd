//! What QUIC's ways of ending mean, and how far a peer's reason is believed.

use inphase::DisconnectCause::*;
use quinn_proto::{ConnectionError, Side, TransportErrorCode};

use super::frame::{self, Kind};
use crate::wire::Close;

/// TLS's `no_application_protocol` (RFC 7301, section 3.2).
const NO_COMMON_PROTOCOL_ALERT: u8 = 120;

impl Close {
    /// Reads the peer's last frame, on `side`.
    pub(super) fn from_frame(kind: Kind, body: &[u8], side: Side) -> Self {
        Self::from_last_frame(kind, body).believed_by(side)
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

    pub(super) fn from_peer(code: u64, reason: &[u8], side: Side) -> Self {
        Self::from_code(code, reason).believed_by(side)
    }

    /// A client is believed only about what it can know. It cannot claim that the server kicked it, say.
    fn believed_by(self, side: Side) -> Self {
        let Self { cause, reason } = self;
        let is_believed =
            side.is_client() || cause.is_link_failure() || matches!(cause, WrongScene | ProtocolError);
        Self::new(if is_believed { cause } else { Left }, reason)
    }
}

/// RFC 9000, section 20.1, keeps these codes for TLS.
fn is_tls_alert(code: TransportErrorCode) -> bool {
    (0x100..0x200).contains(&u64::from(code))
}

#[cfg(test)]
mod tests {
    use inphase::DisconnectCause;

    use super::*;
    use crate::wire::close::CAUSES;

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
