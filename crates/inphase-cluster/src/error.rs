//! Why a server could not join its world.

use std::fmt;

/// Why a server could not join its world. Once it has joined, nothing fails: it reports a
/// [`Fault`](crate::Fault), and waits for that to clear.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option is wrong, or a file that it names cannot be used.
    #[error("{0}")]
    InvalidOption(String),
    /// NATS cannot be reached, or has refused the credentials.
    #[error("cannot connect to NATS: {0}")]
    Connect(String),
    /// The world's key-value bucket cannot be used.
    #[error("cannot use NATS's key-value store, which needs JetStream (nats-server -js): {0}")]
    KeyValue(String),
    /// NATS has refused a subscription or a message.
    #[error(
        "NATS refused this server ({0}). It must be allowed to publish on inphase.WORLD.>, $KV.inphase-1-WORLD.> and \
         $JS.API.> (or $JS.DOMAIN.API.>), and to subscribe to inphase.WORLD.> and _INBOX.>"
    )]
    Refused(String),
    /// A server of the world keeps its bucket in another JetStream, and so follows another clock.
    #[error(
        "the world is split: the server {server:?} uses the JetStream domain {theirs:?}, and this one uses another \
         JetStream, in the domain {ours:?}. Give every server the same domain (--nats-domain)"
    )]
    #[non_exhaustive]
    SplitWorld {
        /// The other server's name.
        server: String,
        /// Its domain, which is empty if that has no name.
        theirs: String,
        /// This server's domain, likewise.
        ours: String,
    },
    /// A server of the world has another schema or range of interest.
    #[error("cannot share a world with the server {server:?}: {reason}")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    Conflict { server: String, reason: String },
    /// The server that keeps the world's time did not answer.
    #[error(
        "could not get the world's time: its time reference is silent, or speaks another protocol version"
    )]
    NoTimeline,
    /// The server refused to join the cluster.
    #[error(transparent)]
    Session(#[from] inphase::Error),
}

/// The message, because `unwrap` and a failing `main` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
