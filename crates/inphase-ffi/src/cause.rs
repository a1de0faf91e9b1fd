//! Why a session ended, a request was refused or an entity was lost. One enum serves all three, as one event does.

use inphase::{DisconnectCause, LossCause, RefusalCause};

/// Why something happened, for a program to match. The event's `text` says it for people.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InphaseCause {
    /// The event has no cause.
    None = 0,
    /// Ending: the client chose to leave.
    Left = 1,
    /// Ending: the server's game disconnected the client.
    Kicked = 2,
    /// Ending: the server's game refused the request to join.
    Refused = 3,
    /// Ending: the server has no room for another client.
    Full = 4,
    /// Ending: the two speak different versions of the protocol.
    WrongVersion = 5,
    /// Ending: the two schemas conflict.
    WrongSchema = 6,
    /// Ending: the client's level is not the server's.
    WrongScene = 7,
    /// Ending: the token is missing, has expired or is not valid.
    Unauthorised = 8,
    /// Ending: the same player has connected from elsewhere.
    Replaced = 9,
    /// Ending: the server is stopping.
    ShuttingDown = 10,
    /// Ending: one side was not heard from in time. Loss: the server took the entity without this client's answer.
    TimedOut = 11,
    /// Ending: one side fell too far behind with the other's reliable messages.
    TooSlow = 12,
    /// Ending: one side sent bytes that do not follow the protocol.
    ProtocolError = 13,
    /// Ending: the transport's connection ended, and neither side said why.
    ConnectionLost = 14,
    /// Refusal: the schema's rules do not let this client do that.
    NotAllowed = 15,
    /// Refusal: a quota or a rate would be passed.
    Limit = 16,
    /// Refusal: another client controls the entity, or it is being kept for one.
    Taken = 17,
    /// Refusal: there is no such entity or client, or nobody reads such a message.
    NotFound = 18,
    /// Refusal: it may work later.
    Unavailable = 19,
    /// Refusal: the server's game said no.
    ByGame = 20,
    /// Loss: this client released the entity, or handed it over.
    Released = 21,
    /// Loss: the server asked for the entity.
    Revoked = 22,
    /// Ending: the server did not prove that it is the one which the client asked for.
    WrongServer = 23,
}

/// Gives each of the core's causes its namesake.
macro_rules! namesakes {
    ($core:ident: $($name:ident),*) => {
        impl From<$core> for InphaseCause {
            fn from(cause: $core) -> Self {
                match cause {
                    $($core::$name => Self::$name,)*
                    _ => Self::None,
                }
            }
        }
    };
}

namesakes!(DisconnectCause: Left, Kicked, Refused, Full, WrongVersion, WrongSchema, WrongScene, Unauthorised, Replaced,
    ShuttingDown, TimedOut, TooSlow, ProtocolError, ConnectionLost, WrongServer);
namesakes!(RefusalCause: NotAllowed, Limit, Taken, NotFound, Unavailable, ByGame);
namesakes!(LossCause: Released, Revoked, TimedOut);
