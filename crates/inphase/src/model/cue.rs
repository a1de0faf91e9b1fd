//! Events that happen at an instant of an entity's life, and who gets them.

use serde::{Deserialize, Serialize};

use super::protocol::WireCue;
use super::{Model, codec};
use crate::{EntityId, SharedTime};

/// Something that an entity did at one instant: raised in a model's `step`, or by its authority's game.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cue {
    /// The entity that raised it.
    pub entity: EntityId,
    /// When it happened.
    pub time: SharedTime,
    /// Present if the server has yet to agree. A later event confirms or cancels the cue with this number.
    pub prediction: Option<u64>,
    bytes: Vec<u8>,
    is_from_model: bool,
}

impl Cue {
    /// What the entity's model raised. `None` if the cue is not a model's, or is not an `M::Cue`.
    pub fn of_model<M: Model>(&self) -> Option<M::Cue> {
        codec::decode(&self.bytes).filter(|_| self.is_from_model)
    }

    /// What was passed to `raise_cue`. `None` if the cue is a model's.
    pub fn bytes(&self) -> Option<&[u8]> {
        (!self.is_from_model).then_some(&self.bytes)
    }
}

impl From<WireCue> for Cue {
    fn from(WireCue { entity, time, bytes, is_from_model, .. }: WireCue) -> Self {
        Self { entity, time, prediction: None, bytes, is_from_model }
    }
}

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
