//! What a client's and a server's sessions have in common.

mod author;
mod catalog;
mod early;
mod events;
mod handover;
mod link;

pub(crate) use author::{Author, Placement, next_multiple, validity_limit};
pub(crate) use catalog::{Catalog, Format};
pub(crate) use early::EarlyStates;
pub(crate) use events::EventQueue;
pub use handover::Handover;
pub(crate) use handover::{carried, motion_of};
pub(crate) use link::{Link, Outgoing};
pub use link::{Traffic, Transmit};

use std::time::Duration;

use crate::error::Error;
use crate::ids::EntityId;

/// The most entities that a world holds.
pub const MAX_ENTITIES: usize = 1 << 17;
/// The longest game message. With its framing it fits [`MAX_MESSAGE_BYTES`](crate::MAX_MESSAGE_BYTES).
pub const MAX_GAME_MESSAGE_BYTES: usize = 64_000;
/// The longest payload of a spawn. Every viewer is sent it whenever the entity comes into sight.
pub const MAX_PAYLOAD_BYTES: usize = 4096;
/// The longest hidden state that a handover carries.
pub const MAX_HIDDEN_STATE_BYTES: usize = 32_768;
pub(crate) const MAX_SERVER_NAME_BYTES: usize = 64;
/// The longest chain of bases: a pilot in a jeep on a lift on a ship has three.
pub(crate) const MAX_BASE_DEPTH: usize = 4;

/// A state stamped further ahead than this comes from a clock that is simply wrong.
pub(crate) const MAX_CLOCK_ERROR: Duration = Duration::from_secs(1);

/// Far more than any hitch between an update and a publish, which must not become an error.
const MAX_PUBLISH_OFFSET_S: f64 = 30.0;

/// `offset_s` is from the last update to the time that the game gave a motion.
pub(crate) fn check_publish_time(offset_s: f64) -> Result<(), Error> {
    (offset_s.abs() <= MAX_PUBLISH_OFFSET_S).then_some(()).ok_or(Error::PublishTime { offset_s })
}

pub(crate) fn check_game_message(bytes: &[u8]) -> Result<(), Error> {
    Error::unless_within(bytes.len(), MAX_GAME_MESSAGE_BYTES, "bytes in a game message")
}

pub(crate) fn check_payload(bytes: &[u8]) -> Result<(), Error> {
    Error::unless_within(bytes.len(), MAX_PAYLOAD_BYTES, "bytes in a spawn's payload")
}

pub(crate) fn check_hidden_state(bytes: &[u8]) -> Result<(), Error> {
    Error::unless_within(bytes.len(), MAX_HIDDEN_STATE_BYTES, "bytes of hidden state")
}

/// Checks that `rider` may ride on `base`. `base_of` gives an entity's own base, or `None` if it is unknown.
pub(crate) fn check_base(
    rider: EntityId,
    base: EntityId,
    base_of: impl Fn(EntityId) -> Option<Option<EntityId>>,
) -> Result<(), Error> {
    let mut link = base;
    for _ in 0..MAX_BASE_DEPTH {
        match base_of(link).ok_or(Error::UnknownEntity(link))? {
            _ if link == rider => break,
            Some(next) => link = next,
            None => return Ok(()),
        }
    }
    Err(Error::InvalidBase { rider, base })
}
