//! The typed handles by which a game declares, sends and reads messages.

use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::envelope::{Envelope, Received, To};
use super::named_entities::named_entities;
use crate::error::Error;
use crate::ids::{ClientId, EntityId};
use crate::schema::{MessageDefinition, MessageId, Schema, ValueType};
use crate::value::{decode, encode};

/// A type of message, such as a line of chat or an order to buy. Make it a constant, and add it to the schema.
///
/// By default it is reliable and ordered, and goes only between a client and the server. If its value holds an
/// [`EntityId`], it is delivered after that entity has appeared.
///
/// ```
/// use inphase::{Client, ClientEvent, Message, To};
///
/// const CHAT: Message<String> = Message::new("chat").between_players();
///
/// fn chat(client: &mut Client) -> Result<(), inphase::Error> {
///     client.send(CHAT, To::Everyone, "hello".to_owned())?;
///     while let Some(event) = client.poll_event() {
///         if let ClientEvent::Received(message) = event
///             && let Some(line) = CHAT.read(&message)
///         {
///             println!("{:?}: {line:?}", message.from);
///         }
///     }
///     Ok(())
/// }
/// ```
pub struct Message<T> {
    name: &'static str,
    id: MessageId,
    reliable: bool,
    between_players: bool,
    value_type: fn() -> ValueType,
    write: fn(&T, &str) -> Result<RawMessage, Error>,
    read: fn(&[u8]) -> Option<T>,
}

/// A message's value as bytes, for tools and bindings that lack the game's types.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RawMessage {
    /// The value in postcard's format.
    pub bytes: Vec<u8>,
    /// The entities that must have appeared before it is delivered. It is empty in a message that has been read.
    pub names: Vec<EntityId>,
}

impl<T: Serialize + DeserializeOwned> Message<T> {
    /// A reliable message between a client and the server.
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            id: MessageId::of(name),
            reliable: true,
            between_players: false,
            value_type: ValueType::of::<T>,
            write: |value, name| Ok(RawMessage { bytes: encode(value, name)?, names: named_entities(value) }),
            read: decode,
        }
    }
}

impl Message<RawMessage> {
    /// Sends and reads any message as bytes. To declare one without its type, use a [`MessageDefinition`].
    pub const fn raw(id: MessageId) -> Self {
        Self {
            name: "",
            id,
            reliable: true,
            between_players: false,
            value_type: || ValueType::Other,
            write: |raw, _| Ok(raw.clone()),
            read: |bytes| Some(RawMessage { bytes: bytes.to_vec(), names: Vec::new() }),
        }
    }
}

impl<T> Message<T> {
    /// Sends it once in a datagram, so that it may be lost or overtaken but never waits for a loss. It must be
    /// [short](crate::MAX_UNRELIABLE_MESSAGE_BYTES).
    #[must_use]
    pub const fn unreliable(self) -> Self {
        Self { reliable: false, ..self }
    }

    /// Lets a client address it to other clients. Any server relays it, within a rate for each sender.
    #[must_use]
    pub const fn between_players(self) -> Self {
        Self { between_players: true, ..self }
    }

    /// Its name.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// What events know it by.
    pub const fn id(&self) -> MessageId {
        self.id
    }

    /// The value of a message. `None` if it is of another type, or its sender's bytes are not a `T`.
    pub fn read(&self, message: &Received) -> Option<T> {
        if message.id == self.id { (self.read)(&message.bytes) } else { None }
    }

    pub(crate) fn seal(
        &self,
        value: &T,
        from: Option<ClientId>,
        to: To,
        schema: &Schema,
    ) -> Result<Envelope, Error> {
        let name = || if self.name.is_empty() { format!("{:?}", self.id) } else { self.name.to_owned() };
        let message = schema.message_index(self.id).ok_or_else(|| Error::UnknownMessage(name()))?;
        let RawMessage { bytes, names } = (self.write)(value, self.name)?;
        let envelope = Envelope { message, from, to, names, bytes };
        envelope.check(schema).map(|()| envelope)
    }
}

impl<T> From<Message<T>> for MessageDefinition {
    fn from(message: Message<T>) -> Self {
        let mut definition = Self::new(message.name, (message.value_type)());
        definition.reliable = message.reliable;
        definition.between_players = message.between_players;
        definition
    }
}

impl<T> PartialEq<Message<T>> for MessageId {
    fn eq(&self, message: &Message<T>) -> bool {
        *self == message.id
    }
}

impl<T> Clone for Message<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Message<T> {}

impl<T> fmt::Debug for Message<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Message").field(&self.name).finish()
    }
}
