//! What can go wrong while setting up or running a connection.

use std::fmt;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use inphase::DisconnectCause;

/// Why a call to the transport failed.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The connection could not be made, was refused, or has ended.
    #[error("disconnected: {reason}")]
    #[non_exhaustive]
    Disconnected {
        /// Why, for a game to match.
        cause: DisconnectCause,
        /// The other side's words, or what the transport saw.
        reason: String,
        /// Whether connecting again with the same address and token is a mistake: the token was refused, the server
        /// is not the one expected, or the same player has connected from elsewhere.
        permanent: bool,
    },
    /// An address or a fingerprint is malformed, or names no host.
    #[error("bad address {text:?}: {problem}")]
    #[non_exhaustive]
    Address {
        /// What was given.
        text: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A server would be reachable from other machines, but was not told whom to admit.
    #[error("{0} is reachable from other machines: admit by token, or choose open admission")]
    Unguarded(SocketAddr),
    /// A certificate or key file could not be read, written or understood.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A key, token, certificate or option is unusable.
    #[error("{0}")]
    Setup(String),
    /// The operating system refused an operation on the socket.
    #[error("socket {address}: {problem}")]
    #[non_exhaustive]
    Socket {
        /// The socket's local address.
        address: SocketAddr,
        /// The operating system's error.
        problem: io::Error,
    },
}

/// The message, because `unwrap` and a failing `main` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Error {
    pub(crate) fn address(text: &str, problem: impl ToString) -> Self {
        Self::Address { text: text.to_owned(), problem: problem.to_string() }
    }

    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn file(path: &std::path::Path, problem: impl ToString) -> Self {
        Self::File { path: path.to_owned(), problem: problem.to_string() }
    }

    pub(crate) fn setup(problem: impl ToString) -> Self {
        Self::Setup(problem.to_string())
    }
}
