//! What can go wrong, in words for a GDScript programmer.

use godot::global::Error as Code;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("there is no session: call host, serve or join first")]
    NoSession,
    #[error("this node is not in a session: pass it to InphaseSession.spawn")]
    NotSpawned,
    #[error("_inphase_step may only raise cues, since it is run again in replays")]
    InStep,
    #[error("only a server or a host can {0}")]
    NotServer(&'static str),
    #[error("this client is still connecting: wait for the signal joined")]
    NotJoined,
    /// A mistake in the settings of a node, or in the arguments of a call.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Core(inphase::Error),
    #[error(transparent)]
    Transport(#[from] inphase_quic::Error),
}

/// Some of the core's errors give advice that only a Rust programmer can follow.
impl From<inphase::Error> for Error {
    fn from(error: inphase::Error) -> Self {
        match error {
            inphase::Error::NotJoined => Self::NotJoined,
            inphase::Error::NotAuthority(_) => {
                Self::NotServer("do this to a node that this peer does not own")
            }
            inphase::Error::UnknownClient(player) => Self::Invalid(format!("there is no player {player}")),
            inphase::Error::ToItself => {
                Self::invalid("a dedicated server must send to a player or to EVERYONE")
            }
            error => Self::Core(error),
        }
    }
}

impl Error {
    pub fn invalid(text: impl ToString) -> Self {
        Self::Invalid(text.to_string())
    }

    pub fn code(&self) -> Code {
        match self {
            Self::NoSession | Self::NotSpawned | Self::NotJoined => Code::ERR_UNCONFIGURED,
            Self::InStep => Code::ERR_BUSY,
            Self::NotServer(_) => Code::ERR_UNAUTHORIZED,
            Self::Invalid(_) | Self::Core(_) => Code::ERR_INVALID_PARAMETER,
            Self::Transport(_) => Code::ERR_CANT_CONNECT,
        }
    }
}
