//! A controller's moves, the checksum that it sends with them, and the limits that both sides keep to.

use std::time::Duration;

use super::encoding::InputBytes;
use super::history::History;
use super::tick::{Moment, TICK};

/// A move this late is dropped: the player no longer wants that tap.
pub(crate) const MAX_LATENESS: Duration = Duration::from_secs(1);
/// An honest client's moves arrive at most a few ticks early, or a round trip early when the world pauses.
pub(crate) const MAX_AHEAD: Duration = Duration::from_secs(2);
/// A longer frame is a freeze, and is filled with guesses.
pub(crate) const MAX_MOVE: Duration = Duration::from_millis(250);
/// Shorter frames share one move, which bounds the steps that a client can cost. It is 2 ms at 60 Hz.
pub(crate) const MIN_MOVE: i64 = TICK / 8;

/// One input, and the span of simulated time that it is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Move {
    pub start: Moment,
    pub end: Moment,
    pub input: InputBytes,
}

/// What a client says came of its moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct StateChecksum {
    pub moment: Moment,
    pub digest: u32,
    /// The low bits of the position in centimetres: enough to tell a visible error from an invisible one.
    pub position: [u16; 3],
}

impl StateChecksum {
    pub fn of(history: &History, index: usize) -> Self {
        let position = history.entries.motion(index).0.position.to_array();
        Self {
            moment: history.mark(index).end,
            digest: history.entries.digest(index),
            position: position.map(|metres| (metres * 100.0) as i64 as u16),
        }
    }

    pub fn is_near(&self, other: &Self) -> bool {
        (0..3).all(|axis| (self.position[axis].wrapping_sub(other.position[axis]) as i16).unsigned_abs() <= 1)
    }
}
