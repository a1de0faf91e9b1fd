//! Events that happen at an instant of an entity's life.

use std::any::TypeId;

use serde::{Deserialize, Serialize};

use super::definition::Model;
use super::encoding;
use super::tick::Moment;
use crate::checks::check_cue;
use crate::error::Error;
use crate::ids::EntityId;
use crate::time::SharedTime;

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
    pub(super) bytes: Vec<u8>,
    is_from_model: bool,
    cue_type: Option<TypeId>,
}

impl Cue {
    /// What the entity's model raised. `None` if the cue is not a model's, or is not an `M::Cue`.
    pub fn of_model<M: Model>(&self) -> Option<M::Cue> {
        let is_of_model =
            self.is_from_model && self.cue_type.is_none_or(|known| known == TypeId::of::<M::Cue>());
        encoding::decode(&self.bytes).filter(|_| is_of_model)
    }

    /// What was passed to `raise_cue`. `None` if the cue is a model's.
    pub fn bytes(&self) -> Option<&[u8]> {
        (!self.is_from_model).then_some(&self.bytes)
    }
}

impl From<CueRecord> for Cue {
    fn from(CueRecord { entity, time, bytes, is_from_model, cue_type, .. }: CueRecord) -> Self {
        Self { entity, time, prediction: None, bytes, is_from_model, cue_type }
    }
}

/// A cue as it travels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CueRecord {
    pub entity: EntityId,
    pub time: SharedTime,
    /// The step that raised it, if a client may have predicted that step.
    pub moment: Option<Moment>,
    pub is_from_model: bool,
    pub bytes: Vec<u8>,
    /// It came to this peer in a reliable message, so it is never dropped, and its sender waits instead.
    #[serde(skip)]
    pub came_reliably: bool,
    /// Of the model of its entity's kind, if this peer has that. The bytes of one type can also read as another.
    #[serde(skip)]
    pub cue_type: Option<TypeId>,
}

impl CueRecord {
    pub fn from_game(entity: EntityId, time: SharedTime, bytes: &[u8]) -> Result<Self, Error> {
        check_cue(bytes)?;
        Ok(Self {
            entity,
            time,
            moment: None,
            is_from_model: false,
            bytes: bytes.to_vec(),
            came_reliably: false,
            cue_type: None,
        })
    }
}
