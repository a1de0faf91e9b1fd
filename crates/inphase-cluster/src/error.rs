//! Why a server could not join its world.

/// Why a server could not join its world. Once it has joined, nothing fails: it waits for NATS to come back.
#[derive(Debug, thiserror::Error)]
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
