//! Who gets a cue, and how.

use serde::{Deserialize, Serialize};

/// Who gets a cue, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CuePolicy {
    /// The client that controls the entity gets it.
    pub controller: bool,
    /// Other clients get it, when their view reaches its time.
    pub viewers: bool,
    /// The server's game gets it.
    pub server: bool,
    /// A client that steps the entity plays it at once, rather than waiting for the server's word.
    pub predicted: bool,
    /// It reaches viewers despite loss.
    pub reliable: bool,
}

impl CuePolicy {
    /// Everyone gets it reliably, and it is predicted. Each method takes one of these away.
    pub const EVERYONE: Self =
        Self { controller: true, viewers: true, server: true, predicted: true, reliable: true };

    /// Clears [`controller`](Self::controller).
    #[must_use]
    pub const fn without_controller(self) -> Self {
        Self { controller: false, ..self }
    }

    /// Clears [`viewers`](Self::viewers).
    #[must_use]
    pub const fn without_viewers(self) -> Self {
        Self { viewers: false, ..self }
    }

    /// Clears [`server`](Self::server).
    #[must_use]
    pub const fn without_server(self) -> Self {
        Self { server: false, ..self }
    }

    /// Clears [`predicted`](Self::predicted), for what cannot be taken back, such as a death.
    #[must_use]
    pub const fn unpredicted(self) -> Self {
        Self { predicted: false, ..self }
    }

    /// Clears [`reliable`](Self::reliable), for what is frequent and soon forgotten, such as a footstep.
    #[must_use]
    pub const fn unreliable(self) -> Self {
        Self { reliable: false, ..self }
    }
}
