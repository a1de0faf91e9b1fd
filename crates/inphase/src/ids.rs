//! The names that peers know each other and their entities by.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One connection to a server. A server never uses the same id twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ClientId(pub(crate) u32);

/// An entity, under the same id on every peer, so it can be put in a game's messages.
///
/// It holds its spawner's id and a serial number, so a client names a new entity without asking the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EntityId {
    /// The spawning client, or zero for the server.
    pub(crate) spawner: u32,
    pub(crate) serial: u32,
}

impl ClientId {
    /// The id as a plain number.
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }
}

impl EntityId {
    /// The id as a plain number.
    pub const fn to_bits(self) -> u64 {
        (self.spawner as u64) << 32 | self.serial as u64
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    pub const fn from_bits(bits: u64) -> Self {
        Self { spawner: (bits >> 32) as u32, serial: bits as u32 }
    }
}

impl fmt::Display for ClientId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl fmt::Display for EntityId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.spawner, self.serial)
    }
}
