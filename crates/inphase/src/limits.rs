//! The limits of size and number that every peer keeps to.

use std::time::Duration;

/// The largest datagram that a session sends or accepts. It fits QUIC on the smallest path that QUIC allows,
/// and will never rise.
pub const MAX_DATAGRAM_BYTES: usize = 1100;
/// The largest reliable message that a session hands to its transport or accepts from it. It will never rise.
pub const MAX_MESSAGE_BYTES: usize = 65_536;
/// The most entities that a world holds.
pub const MAX_ENTITIES: usize = 1 << 17;
/// The longest game message. With its framing it fits [`MAX_MESSAGE_BYTES`].
pub const MAX_GAME_MESSAGE_BYTES: usize = 64_000;
/// The longest payload of a spawn. Every viewer is sent it whenever the entity comes into sight.
pub const MAX_PAYLOAD_BYTES: usize = 4096;
/// The longest hidden state that a handover carries.
pub const MAX_HIDDEN_STATE_BYTES: usize = 32_768;
/// The most that a model's `Input` may serialise to. Each one is sent several times.
pub const MAX_INPUT_BYTES: usize = 128;
/// The most that a model's `State` or `Aux` may serialise to.
pub const MAX_STATE_BYTES: usize = 4096;
/// The most bytes in a cue or a debug note, so that it fits a datagram beside other things.
pub const MAX_CUE_BYTES: usize = 256;

/// Leaves room for the rest of a greeting.
pub(crate) const MAX_SCHEMA_BYTES: usize = MAX_MESSAGE_BYTES - 8;
pub(crate) const MAX_SERVER_NAME_BYTES: usize = 64;
/// The longest chain of bases: a pilot in a jeep on a lift on a ship has three.
pub(crate) const MAX_BASE_DEPTH: usize = 4;
/// A state stamped further ahead than this comes from a clock that is simply wrong.
pub(crate) const MAX_CLOCK_ERROR: Duration = Duration::from_secs(1);
