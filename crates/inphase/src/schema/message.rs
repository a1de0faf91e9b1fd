//! What a schema says of one type of message.

use serde::{Deserialize, Serialize};

use super::value_type::ValueType;
use crate::digest::name_digest;

/// Says which type a message is of. Compare it with a [`Message`](crate::Message).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MessageId(u32);

impl MessageId {
    /// The id of the message with this name.
    pub const fn of(name: &str) -> Self {
        Self(name_digest(name))
    }

    /// The id as a plain number.
    pub const fn to_bits(self) -> u32 {
        self.0
    }
}

/// A type of message as a schema declares it. A Rust game makes one from a [`Message`](crate::Message).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MessageDefinition {
    pub(crate) name: String,
    /// The type of what it holds.
    pub value_type: ValueType,
    /// Whether it always arrives, and in order.
    pub reliable: bool,
    /// Whether a client may address it to other clients.
    pub between_players: bool,
    #[serde(skip)]
    pub(super) id: MessageId,
    /// The server has it and this client's own schema does not.
    #[serde(skip)]
    pub(crate) is_foreign: bool,
}

impl MessageDefinition {
    /// A reliable message between the server and a client.
    pub fn new(name: impl Into<String>, value_type: ValueType) -> Self {
        let name = name.into();
        Self {
            id: MessageId::of(&name),
            name,
            value_type,
            reliable: true,
            between_players: false,
            is_foreign: false,
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What events know it by.
    pub fn id(&self) -> MessageId {
        self.id
    }
}
