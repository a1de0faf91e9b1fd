//! The names that peers know each other and their entities by, and who moves an entity.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::digest::digest;

/// Ids come in blocks of `2^this`, each given out by one server. A block's first id stands for that server itself.
pub(crate) const ID_BLOCK_BITS: u32 = 14;

/// Serial numbers from here up are projectiles'.
pub(crate) const FIRST_PROJECTILE_SERIAL: u32 = 1 << 31;

/// One connection to a server. A server never uses the same id twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ClientId(pub(crate) u32);

/// An entity, under the same id on every peer, so it can be put in a game's messages.
///
/// It holds its spawner's id and a serial number, so a client names a new entity without asking the server. It is
/// displayed as the two with `#` between: `3#0` is client 3's first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EntityId {
    /// The spawning client, or zero for the server.
    pub(crate) spawner: u32,
    pub(crate) serial: u32,
}

/// A set of clients, such as a team, a room or a floor. The numbers are the game's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Group(pub u32);

/// A secret by which a server knows a client again after a lost connection. Make it from 16 random bytes.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReconnectKey(pub [u8; 16]);

impl fmt::Debug for ReconnectKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("ReconnectKey(..)")
    }
}

/// Who moves an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Authority {
    /// The server: its game publishes the motion, or it steps a model.
    Server,
    /// The server, from this client's input. The client predicts with the same model.
    Predicted(ClientId),
    /// This client, which publishes the motion. The server checks and relays it.
    Owner(ClientId),
}

impl Authority {
    /// The client in control, as owner or predictor.
    pub fn client(self) -> Option<ClientId> {
        match self {
            Self::Server => None,
            Self::Predicted(client) | Self::Owner(client) => Some(client),
        }
    }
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

    pub(crate) fn block(self) -> u32 {
        self.0 >> ID_BLOCK_BITS
    }

    pub(crate) fn stands_for_a_server(self) -> bool {
        self.0.trailing_zeros() >= ID_BLOCK_BITS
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

    /// `None` if a server spawned it, or a step launched it.
    pub(crate) fn spawning_client(self) -> Option<ClientId> {
        Some(ClientId(self.spawner)).filter(|client| !client.stands_for_a_server() && !self.is_projectile())
    }

    pub(crate) fn is_projectile(self) -> bool {
        self.serial >= FIRST_PROJECTILE_SERIAL
    }

    /// The id of the projectile that this entity launches after `count` others, which every peer can work out.
    pub(crate) fn projectile(self, count: u32) -> Self {
        // Launchers' hashes are near each other, so they are spread before each counts on from its own.
        let first = digest(&self.serial).wrapping_mul(0x9e37_79b9);
        Self { serial: first.wrapping_add(count) | FIRST_PROJECTILE_SERIAL, ..self }
    }
}

impl fmt::Display for ClientId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl fmt::Display for EntityId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}#{}", self.spawner, self.serial)
    }
}

/// Reads what `Display` writes. A dot will do in place of the `#`.
impl FromStr for EntityId {
    type Err = ParseEntityIdError;

    fn from_str(text: &str) -> Result<Self, ParseEntityIdError> {
        let parse = |(spawner, serial): (&str, &str)| {
            Some(Self { spawner: spawner.parse().ok()?, serial: serial.parse().ok()? })
        };
        text.split_once(['#', '.']).and_then(parse).ok_or(ParseEntityIdError)
    }
}

/// The text is not an [`EntityId`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected two whole numbers with # between, such as 1#0")]
#[non_exhaustive]
pub struct ParseEntityIdError;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entity_id_reads_back_and_other_text_is_refused() {
        let id = EntityId { spawner: 7, serial: u32::MAX };
        assert_eq!(id.to_string().parse(), Ok(id));
        assert_eq!(("7#2".parse(), id.to_string().as_str()), ("7.2".parse::<EntityId>(), "7#4294967295"));
        for text in ["", "1", "1.", "1.2.3", "-1.0", "1.4294967296"] {
            assert_eq!(text.parse::<EntityId>(), Err(ParseEntityIdError), "{text}");
        }
    }
}
