//! Why a connection ends, and the close code that tells the other side.

use inphase::DisconnectCause::{self, *};

use super::frame::{self, Kind};

/// A cause's close code is its place here, so add only at the end.
pub(crate) const CAUSES: [DisconnectCause; 15] = [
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

    pub fn code(&self) -> u8 {
        CAUSES.iter().position(|&cause| cause == self.cause).unwrap_or_default() as u8
    }

    /// The stream's last frame. A peer of another version gets the kind that every version reads.
    pub fn to_frame(&self) -> (Kind, Vec<u8>) {
        let reason = frame::encode_reason(&self.reason);
        match self.cause {
            WrongVersion => (Kind::Close, reason.to_vec()),
            _ => (Kind::CloseWithCode, [&[self.code()], reason].concat()),
        }
    }

    /// What the peer says in its last frame.
    pub fn from_last_frame(kind: Kind, body: &[u8]) -> Self {
        match (kind, body) {
            (Kind::CloseWithCode, &[code, ref reason @ ..]) => Self::from_code(code.into(), reason),
            _ => Self::from_code(0, body),
        }
    }

    /// What the peer says with a close code.
    pub fn from_code(code: u64, reason: &[u8]) -> Self {
        let cause = usize::try_from(code).ok().and_then(|code| CAUSES.get(code)).copied();
        Self::new(cause.unwrap_or(ConnectionLost), frame::decode_reason(reason))
    }
}
