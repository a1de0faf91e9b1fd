//! The simulation's own time.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The number of a fixed step, the same on every peer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tick(i64);

impl Tick {
    /// The tick with this number.
    pub const fn new(number: i64) -> Self {
        Self(number)
    }

    /// The tick's number.
    pub const fn number(self) -> i64 {
        self.0
    }
}

impl fmt::Display for Tick {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
