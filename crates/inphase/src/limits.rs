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
/// The most that one entity's properties hold for each of their two writers, counting 4 more for each value or entry.
pub const MAX_PROPERTY_BYTES: usize = 24_000;
/// The longest unreliable message, counting 10 more for each entity that it names. It shares a datagram with states.
pub const MAX_UNRELIABLE_MESSAGE_BYTES: usize = 400;
/// The most entities that one message can name.
pub const MAX_NAMED_ENTITIES: usize = 128;
/// The longest greeting that a client joins with.
pub const MAX_GREETING_BYTES: usize = 1024;

/// Leaves room for the rest of a client's first message.
pub(crate) const MAX_SCHEMA_BYTES: usize = MAX_MESSAGE_BYTES - MAX_GREETING_BYTES - 64;
/// A set of a kind's properties is one `u64`.
pub(crate) const MAX_PROPERTIES: usize = 64;
pub(crate) const MAX_SCENE_NAME_BYTES: usize = 256;
pub(crate) const MAX_SERVER_NAME_BYTES: usize = 64;
/// The longest chain of bases: a pilot in a jeep on a lift on a ship has three.
pub(crate) const MAX_BASE_DEPTH: usize = 4;
/// A state stamped further ahead than this comes from a clock that is simply wrong.
pub(crate) const MAX_CLOCK_ERROR: Duration = Duration::from_secs(1);
