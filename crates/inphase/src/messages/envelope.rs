//! A message as it travels, and as a game is given it.

use serde::{Deserialize, Serialize};

use crate::checks::{check_game_message, check_limit};
use crate::error::Error;
use crate::ids::{ClientId, EntityId, Group};
use crate::limits::{MAX_NAMED_ENTITIES, MAX_UNRELIABLE_MESSAGE_BYTES};
use crate::schema::{MessageDefinition, MessageId, Schema};

/// An entity's id at its longest.
const ID_BYTES: usize = 10;

/// Who a message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum To {
    /// The server's game.
    Server,
    /// One client.
    Client(ClientId),
    /// Each member of a group. A client may address only a group that it is in.
    Group(Group),
    /// Every client. One that sends it gets it too, so that all see a conversation alike.
    Everyone,
}

/// A typed message that has arrived. [`Message::read`](crate::Message::read) gives its value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Received {
    /// Its type.
    pub id: MessageId,
    /// The client that sent it, as the server vouches. `None` if the server did.
    pub from: Option<ClientId>,
    /// Who it was addressed to.
    pub to: To,
    /// Its value in postcard's format.
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Envelope {
    /// The type's place in the schema.
    pub message: u8,
    pub from: Option<ClientId>,
    pub to: To,
    /// The entities that must have appeared before it is delivered.
    pub names: Vec<EntityId>,
    pub bytes: Vec<u8>,
}

impl Envelope {
    /// It has passed [`check`](Self::check).
    pub fn definition<'a>(&self, schema: &'a Schema) -> &'a MessageDefinition {
        &schema.messages()[usize::from(self.message)]
    }

    pub fn check(&self, schema: &Schema) -> Result<(), Error> {
        let definition = schema.messages().get(usize::from(self.message));
        let definition = definition.ok_or(Error::Malformed("a message's type is unknown"))?;
        check_game_message(&self.bytes)?;
        check_limit(self.names.len(), MAX_NAMED_ENTITIES, "entities named in a message")?;
        if !definition.reliable {
            check_limit(self.size(), MAX_UNRELIABLE_MESSAGE_BYTES, "bytes in an unreliable message")?;
        }
        if definition.value_type.fits(&self.bytes) {
            Ok(())
        } else {
            Err(Error::WrongType(definition.name.clone()))
        }
    }

    /// Whether a client may address it so.
    pub fn check_address(&self, schema: &Schema) -> Result<(), Error> {
        let definition = self.definition(schema);
        if self.to == To::Server || definition.between_players {
            return Ok(());
        }
        Err(Error::NotBetweenPlayers(definition.name.clone()))
    }

    pub fn size(&self) -> usize {
        self.bytes.len() + ID_BYTES * self.names.len()
    }

    pub fn open(self, schema: &Schema) -> Received {
        Received { id: self.definition(schema).id(), from: self.from, to: self.to, bytes: self.bytes }
    }
}
