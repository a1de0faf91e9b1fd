//! The limits that a client keeps to and the server enforces.

use std::time::Duration;

use super::tick::TICK;

/// The most that a model's `Input` may serialise to. Each one is sent several times.
pub const MAX_INPUT_BYTES: usize = 128;
/// The most that a model's `State` or `Aux` may serialise to.
pub const MAX_STATE_BYTES: usize = 4096;
/// The most bytes in a cue or a debug note, so that it fits a datagram beside other things.
pub const MAX_CUE_BYTES: usize = 256;

/// A move this late is dropped: the player no longer wants that tap.
pub(crate) const MAX_LATENESS: Duration = Duration::from_secs(1);
/// An honest client's moves arrive at most a few ticks early, or a round trip early when the world pauses.
pub(crate) const MAX_AHEAD: Duration = Duration::from_secs(2);
/// A longer frame is a freeze, and is filled with guesses.
pub(crate) const MAX_MOVE: Duration = Duration::from_millis(250);
/// Shorter frames share one move, which bounds the steps that a client can cost. It is 2 ms at 60 Hz.
pub(crate) const MIN_MOVE: i64 = TICK / 8;
