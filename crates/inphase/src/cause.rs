//! Why a session ended, a request was refused or an entity was lost, as values that a game can match.

use serde::{Deserialize, Serialize};

use crate::error::Error;

/// How every version of the protocol begins the reason for refusing another. No message can go between the two.
pub(crate) const WRONG_VERSION: &str = "the server speaks protocol version";

/// Why a connection ended. The event that has it also has a sentence for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DisconnectCause {
    /// The client chose to leave.
    Left,
    /// The server's game [disconnected](crate::Server::disconnect) the client.
    Kicked,
    /// The server's game [refused](crate::Server::refuse) the client's request to join.
    Refused,
    /// The server has no room for another client.
    Full,
    /// The two speak different versions of the protocol.
    WrongVersion,
    /// The two schemas conflict.
    WrongSchema,
    /// The client's level is not the server's.
    WrongScene,
    /// The client's token is missing, has expired or is not valid.
    Unauthorised,
    /// The same player has connected from elsewhere.
    Replaced,
    /// The server is stopping, or takes no more clients before it does.
    ShuttingDown,
    /// One side was not heard from in time.
    TimedOut,
    /// One side fell too far behind with the other's reliable messages.
    TooSlow,
    /// One side sent bytes that do not follow the protocol.
    ProtocolError,
    /// The transport's connection ended, and neither side said why.
    ConnectionLost,
    /// The server did not prove that it is the one which the client asked for.
    WrongServer,
}

impl DisconnectCause {
    /// Whether the link failed, so that the player may [come back](crate::ServerConfig::reconnect_grace_s).
    pub fn is_link_failure(self) -> bool {
        matches!(self, Self::TimedOut | Self::TooSlow | Self::ConnectionLost)
    }

    /// The two refusals that come before any message can be sent are known by their text.
    pub(crate) fn of_reason(reason: &str) -> Self {
        if reason.starts_with(WRONG_VERSION) {
            Self::WrongVersion
        } else if reason.contains(&Error::Full.to_string()) {
            Self::Full
        } else {
            Self::ConnectionLost
        }
    }
}

/// Why the server refused a spawn, a request for an entity or a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum RefusalCause {
    /// The schema's rules do not let this client do that.
    NotAllowed,
    /// A quota or a rate would be passed.
    Limit,
    /// Another client controls the entity, or it is being kept for one.
    Taken,
    /// There is no such entity or client, or nobody reads such a message.
    NotFound,
    /// It may work later: a server did not answer, a recipient is far behind, or the scene is still loading.
    Unavailable,
    /// The server's game said no.
    ByGame,
}

/// Why a client no longer owns an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LossCause {
    /// Its own game released the entity, or handed it over.
    Released,
    /// The server asked for the entity.
    Revoked,
    /// The server had taken the entity before this client could answer, as after a frame of over 3 s.
    TimedOut,
}

/// A cause, and the same in words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reason<Cause> {
    pub cause: Cause,
    pub text: String,
}

pub(crate) type Refusal = Reason<RefusalCause>;
pub(crate) type Disconnect = Reason<DisconnectCause>;

impl<Cause> Reason<Cause> {
    pub fn new(cause: Cause, text: impl ToString) -> Self {
        Self { cause, text: text.to_string() }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let cause = match error {
            Error::Limit { .. } => RefusalCause::Limit,
            Error::UnknownEntity(_) | Error::UnknownClient(_) => RefusalCause::NotFound,
            Error::HomeElsewhere(_) => RefusalCause::Unavailable,
            _ => RefusalCause::NotAllowed,
        };
        Self::new(cause, error)
    }
}
