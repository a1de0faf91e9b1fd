//! What the two sides of prediction say to each other, apart from [runs of moves](super::moves).
//!
//! Each item is in postcard's format, and is a reliable message or one of several in a datagram's section.

use serde::{Deserialize, Serialize};

use super::CuePolicy;
use super::history::Truth;
use super::limits::MAX_CUE_BYTES;
use super::stage::Raised;
use super::tick::{Anchor, Moment, TickClock};
use crate::{ClientId, EntityId, Error, Motion, SharedTime};

/// The room that sessions leave for a section in a client's datagram, and in the server's.
pub(crate) const MAX_UP_SECTION_BYTES: usize = 500;
pub(crate) const MAX_DOWN_SECTION_BYTES: usize = 900;
/// The world can be paused or slowed. A client could not keep its inputs ahead of one that sped up.
pub(crate) const MAX_TIME_SCALE: f64 = 1.0;
/// In a client's section, this byte comes before an [`Up`]. Any other starts a run of moves.
pub(crate) const NOT_A_RUN: u8 = 0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Up {
    /// Asks for an entity's truths, starting with one that has its `Aux`.
    Follow(EntityId),
    Unfollow(EntityId),
    /// Asks for a [`Down::CuesThrough`].
    AskCues(EntityId),
    Cue(WireCue, CuePolicy),
    Spawn(Box<Spawn>),
    /// Gives up a predicted entity, to the server or to another client.
    Release(EntityId, Option<ClientId>),
}

/// An entity that the client has begun to predict. Both sides start its model from this exact motion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spawn {
    pub entity: EntityId,
    pub kind: u8,
    pub moment: Moment,
    pub motion: Motion,
    pub payload: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Down {
    Clock(Anchor),
    Truth(EntityId, Truth),
    Report(Report),
    Cue(WireCue),
    /// Every cue of the entity up to this moment has been sent before this message.
    CuesThrough(EntityId, Moment),
    Note(EntityId, Moment, Vec<u8>),
}

/// How a client's moves have been arriving.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Report {
    /// The newest move of the packet that was least early since the last report.
    pub move_end: Moment,
    /// The server's moment when that packet arrived.
    pub arrived: Moment,
    pub late_inputs: u64,
    /// The newest claim that matched.
    pub confirmed: Moment,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct WireCue {
    pub entity: EntityId,
    pub time: SharedTime,
    /// The step that raised it, if a client may have predicted that step.
    pub moment: Option<Moment>,
    pub is_from_model: bool,
    pub bytes: Vec<u8>,
}

impl WireCue {
    pub fn from_step(Raised { entity, moment, bytes, .. }: Raised, clock: &TickClock) -> Self {
        Self { entity, time: clock.time_of(moment), moment: Some(moment), is_from_model: true, bytes }
    }

    pub fn from_game(entity: EntityId, time: SharedTime, bytes: &[u8]) -> Result<Self, Error> {
        Error::unless_within(bytes.len(), MAX_CUE_BYTES, "bytes in a cue")?;
        Ok(Self { entity, time, moment: None, is_from_model: false, bytes: bytes.to_vec() })
    }
}

/// Appends what `write` writes, unless the section would then be longer than `limit`.
pub(crate) fn try_append(section: &mut Vec<u8>, limit: usize, write: impl FnOnce(&mut Vec<u8>)) -> bool {
    let before = section.len();
    write(section);
    let fits = section.len() <= limit;
    section.truncate(if fits { section.len() } else { before });
    fits
}
