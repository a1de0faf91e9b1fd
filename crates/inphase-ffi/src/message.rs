//! Declaring, addressing and sealing typed messages.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use inphase::{
    ClientId, EntityId, Error, Group, Message, MessageDefinition, MessageId, RawMessage, Received, To,
};

use crate::args::{array, check_reserved, choose, refuse_unused, required, text};
use crate::basics::{INPHASE_NO_ENTITY, InphaseEntityId};
use crate::status::{Failure, Outcome};
use crate::value::{Codec, Given, InphaseValueType, Wanted};

/// A type of message, such as a line of chat. Start from all zeros, make it a constant, and give it both to the schema
/// and to the calls that send and read it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct InphaseMessage {
    /// What peers and events know it by.
    pub name: *const c_char,
    /// The type of what it holds.
    pub r#type: MaybeUninit<InphaseValueType>,
    /// It is sent once in a datagram, so it may be lost or overtaken but never waits for a loss.
    pub unreliable: bool,
    /// A client may address it to other clients. Any server relays it, within a rate for each sender.
    pub between_players: bool,
    /// Zero. Room for later versions.
    pub reserved: [u64; 4],
}

/// Who a message is for. A `recipient` goes with it, which is zero unless the comment names one.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InphaseTo {
    /// The server's game.
    Server = 0,
    /// The client `recipient`.
    Client = 1,
    /// Each member of the group `recipient`. A client may address only a group that it is in.
    Group = 2,
    /// Every client, and so also one that sends it.
    Everyone = 3,
}

pub(crate) unsafe fn read_to(to: MaybeUninit<InphaseTo>, recipient: u32) -> Outcome<To> {
    let choices = [
        (InphaseTo::Server, To::Server),
        (InphaseTo::Client, To::Client(ClientId::from_bits(recipient))),
        (InphaseTo::Group, To::Group(Group(recipient))),
        (InphaseTo::Everyone, To::Everyone),
    ];
    let to = unsafe { choose(to, &choices, "to") }?;
    refuse_unused(&[("recipient", split_to(to).1 != recipient)], "unless it is to a client or a group")?;
    Ok(to)
}

pub(crate) fn split_to(to: To) -> (InphaseTo, u32) {
    match to {
        To::Client(client) => (InphaseTo::Client, client.to_bits()),
        To::Group(group) => (InphaseTo::Group, group.0),
        To::Everyone => (InphaseTo::Everyone, 0),
        _ => (InphaseTo::Server, 0),
    }
}

/// What a call needs of an [`InphaseMessage`].
pub(crate) struct MessageHandle<'a> {
    declared: &'a InphaseMessage,
    name: &'a str,
    values: Codec<'a>,
}

impl MessageHandle<'_> {
    pub(crate) unsafe fn read(message: *const InphaseMessage) -> Outcome<Self> {
        unsafe {
            let declared = required(message, "message")?;
            let name = text(declared.name, "a message's name")?;
            check_reserved(&declared.reserved, "a message")?;
            Ok(Self { declared, name, values: Codec::new(declared.r#type, "value", name)? })
        }
    }

    pub(crate) fn definition(&self) -> MessageDefinition {
        let mut definition = MessageDefinition::new(self.name, self.values.in_schema);
        definition.reliable = !self.declared.unreliable;
        definition.between_players = self.declared.between_players;
        definition
    }

    pub(crate) unsafe fn send(
        &self,
        value: Given,
        (entities, entity_count): (*const InphaseEntityId, usize),
        send: impl FnOnce(Message<RawMessage>, RawMessage) -> Result<(), Error>,
    ) -> Outcome {
        let bytes = unsafe { self.values.encode(value) }?;
        let listed = unsafe { array(entities, entity_count, "entities") }?;
        let names = listed.iter().map(|&id| EntityId::from_bits(id)).chain(self.values.entity_in(&bytes));
        let names = names.filter(|id| id.to_bits() != INPHASE_NO_ENTITY).collect();
        send(Message::raw(MessageId::of(self.name)), RawMessage { bytes, names }).map_err(|error| match error
        {
            // The core has only the name's hash, and its remedy is for Rust.
            Error::UnknownMessage(_) => Failure::not_found(format_args!(
                "the schema has no message named {:?}: add it with inphase_schema_add_message",
                self.name
            )),
            other => other.into(),
        })
    }

    /// Empty unless `received` is of this type.
    pub(crate) unsafe fn give(&self, received: Option<&Received>, wanted: Wanted) -> Outcome {
        let received = received.filter(|received| received.id == MessageId::of(self.name));
        unsafe { self.values.give(received.map(|received| &received.bytes[..]), wanted) }
    }
}
