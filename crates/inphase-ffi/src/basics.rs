//! The version, the limits, and the plain numbers that name instants and peers.

use std::ffi::c_char;

use inphase::{Authority, ClientId, EntityId, Group};

/// An instant on this peer's own clock, in nanoseconds from any origin.
pub type InphaseLocalTime = i64;
/// An instant on the timeline that all peers share, in nanoseconds.
pub type InphaseSharedTime = i64;
/// An entity, under the same number on every peer. Zero is an ordinary id.
pub type InphaseEntityId = u64;
/// One connection to a server. It is never zero, and never used twice.
pub type InphaseClientId = u32;
/// A set of clients, such as a team or a room. The numbers are your own, and zero is an ordinary one.
pub type InphaseGroup = u32;
/// A kind: its place among those added to this peer's schema, from zero. So it can index an array of yours.
pub type InphaseKindId = u32;

/// Stands where there is no entity, as the base of one that is not riding.
pub const INPHASE_NO_ENTITY: InphaseEntityId = 0xffff_ffff_ffff_ffff;
/// Stands where there is no client.
pub const INPHASE_NO_CLIENT: InphaseClientId = 0;
/// Stands where there is no group.
pub const INPHASE_NO_GROUP: InphaseGroup = 0xffff_ffff;

/// The longest name of a game, a kind, a signal, a property or a message.
pub const INPHASE_MAX_NAME_BYTES: usize = 64;
/// The longest datagram that your own transport must carry.
pub const INPHASE_MAX_DATAGRAM_BYTES: usize = 1100;
/// The longest reliable message that your own transport must carry. A buffer of this size holds any result.
pub const INPHASE_MAX_MESSAGE_BYTES: usize = 65_536;
/// The longest message of the game's own.
pub const INPHASE_MAX_GAME_MESSAGE_BYTES: usize = 64_000;
/// The longest payload of a spawn.
pub const INPHASE_MAX_PAYLOAD_BYTES: usize = 4096;
/// The longest hidden state that a handover carries.
pub const INPHASE_MAX_HIDDEN_STATE_BYTES: usize = 32_768;
/// The longest cue.
pub const INPHASE_MAX_CUE_BYTES: usize = 256;
/// The most that one entity's properties hold for each of their two writers, counting 4 more for each value or entry.
pub const INPHASE_MAX_PROPERTY_BYTES: usize = 24_000;
/// The longest unreliable message, counting 10 more for each entity that it names.
pub const INPHASE_MAX_UNRELIABLE_MESSAGE_BYTES: usize = 400;
/// The most entities that one message can name.
pub const INPHASE_MAX_NAMED_ENTITIES: usize = 128;
/// The longest greeting that a client joins with.
pub const INPHASE_MAX_GREETING_BYTES: usize = 1024;
/// The length of a reconnect key.
pub const INPHASE_RECONNECT_KEY_BYTES: usize = 16;

// Compiled programs keep these numbers, so a change in the core must not pass unnoticed.
const _: () = assert!(
    INPHASE_MAX_DATAGRAM_BYTES == inphase::MAX_DATAGRAM_BYTES
        && INPHASE_MAX_MESSAGE_BYTES == inphase::MAX_MESSAGE_BYTES
        && INPHASE_MAX_GAME_MESSAGE_BYTES == inphase::MAX_GAME_MESSAGE_BYTES
        && INPHASE_MAX_PAYLOAD_BYTES == inphase::MAX_PAYLOAD_BYTES
        && INPHASE_MAX_HIDDEN_STATE_BYTES == inphase::MAX_HIDDEN_STATE_BYTES
        && INPHASE_MAX_CUE_BYTES == inphase::model::MAX_CUE_BYTES
        && INPHASE_MAX_PROPERTY_BYTES == inphase::MAX_PROPERTY_BYTES
        && INPHASE_MAX_UNRELIABLE_MESSAGE_BYTES == inphase::MAX_UNRELIABLE_MESSAGE_BYTES
        && INPHASE_MAX_NAMED_ENTITIES == inphase::MAX_NAMED_ENTITIES
        && INPHASE_MAX_GREETING_BYTES == inphase::MAX_GREETING_BYTES
);

/// Who moves an entity.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InphaseAuthority {
    /// The server: its game publishes the motion, or it steps a model.
    #[default]
    Server = 0,
    /// The server, from a client's input. That client predicts with the same model.
    Predicted = 1,
    /// A client, whose motion the server checks and relays.
    Owner = 2,
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn inphase_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// A monotonic clock. The built-in transport needs its times from this one; with your own, any clock will do.
#[unsafe(no_mangle)]
pub extern "C" fn inphase_now() -> InphaseLocalTime {
    crate::quic::now().as_nanos()
}

pub(crate) fn id_or_none(entity: Option<EntityId>) -> InphaseEntityId {
    entity.map_or(INPHASE_NO_ENTITY, EntityId::to_bits)
}

pub(crate) fn group_or_none(group: InphaseGroup) -> Option<Group> {
    (group != INPHASE_NO_GROUP).then_some(Group(group))
}

/// An authority, and the client that it names.
pub(crate) fn split_authority(authority: Authority) -> (InphaseAuthority, InphaseClientId) {
    let sort = match authority {
        Authority::Predicted(_) => InphaseAuthority::Predicted,
        Authority::Owner(_) => InphaseAuthority::Owner,
        _ => InphaseAuthority::Server,
    };
    (sort, authority.client().map_or(INPHASE_NO_CLIENT, ClientId::to_bits))
}
