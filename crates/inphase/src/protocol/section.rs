//! The bytes in a datagram ahead of its states: a client's moves, and messages that need not be reliable.

use super::bytes::{put, take};
use super::message::{ToClient, ToServer};
use super::moves::Run;
use crate::catalog::Catalog;
use crate::error::Error;
use crate::model::Moment;

/// In a client's section, this byte comes before a message. Any other starts a run of moves.
const NOT_A_RUN: u8 = 0;
const UNREADABLE: Error = Error::Malformed("a datagram's section cannot be read");

#[derive(Debug, Default, PartialEq)]
pub(crate) struct ClientSection(pub(super) Vec<u8>);

#[derive(Debug, Default, PartialEq)]
pub(crate) struct ServerSection(pub(super) Vec<u8>);

pub(crate) enum ClientItem {
    Moves(Run),
    Message(ToServer),
}

impl ClientSection {
    /// Leaves room for controls and a state.
    const MAX_BYTES: usize = 500;

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Returns whether it fitted.
    pub fn try_push_moves(&mut self, run: &Run) -> bool {
        try_append(&mut self.0, Self::MAX_BYTES, |out| run.write(out))
    }

    /// Returns whether it fitted.
    pub fn try_push(&mut self, message: &ToServer) -> bool {
        try_append(&mut self.0, Self::MAX_BYTES, |out| put(out, &(NOT_A_RUN, message)))
    }

    /// A move's tick travels as its low bits, and is taken to be the one nearest to `near`.
    pub fn read(&self, near: Moment, catalog: &Catalog) -> Result<Vec<ClientItem>, Error> {
        let (mut bytes, mut items) = (&self.0[..], Vec::new());
        while let Some((&head, rest)) = bytes.split_first() {
            if head != NOT_A_RUN {
                items.push(ClientItem::Moves(Run::read(&mut bytes, near).ok_or(UNREADABLE)?));
                continue;
            }
            bytes = rest;
            let message: ToServer = take(&mut bytes).ok_or(UNREADABLE)?;
            message.check(catalog)?;
            items.push(ClientItem::Message(match message {
                ToServer::Cue(cue, policy) => ToServer::Cue(cue, policy.unreliable()),
                ToServer::Message(envelope) if !envelope.definition(&catalog.schema).reliable => {
                    ToServer::Message(envelope)
                }
                _ => return Err(UNREADABLE),
            }));
        }
        Ok(items)
    }
}

impl ServerSection {
    /// Leaves room for the longest header.
    pub const MAX_BYTES: usize = 900;

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Returns whether it fitted, with the section no longer than `limit`.
    pub fn try_push(&mut self, message: &ToClient, limit: usize) -> bool {
        try_append(&mut self.0, limit, |out| put(out, message))
    }

    pub fn read(&self, catalog: &Catalog) -> Result<Vec<ToClient>, Error> {
        let (mut bytes, mut messages) = (&self.0[..], Vec::new());
        while !bytes.is_empty() {
            let message = take(&mut bytes).filter(ToClient::may_be_unreliable).ok_or(UNREADABLE)?;
            message.check(catalog)?;
            messages.push(message);
        }
        Ok(messages)
    }
}

/// Appends what `write` writes, unless the section would then be longer than `limit`.
fn try_append(section: &mut Vec<u8>, limit: usize, write: impl FnOnce(&mut Vec<u8>)) -> bool {
    let before = section.len();
    write(section);
    let fits = section.len() <= limit;
    if !fits {
        section.truncate(before);
    }
    fits
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ids::EntityId;

    #[test]
    fn a_message_that_must_be_reliable_is_refused_in_a_section() {
        let mut section = ServerSection::default();
        assert!(section.try_push(&ToClient::Revoke { entity: EntityId::from_bits(1) }, 100));
        assert_eq!(section.read(&Catalog::empty()).err(), Some(UNREADABLE));
    }

    proptest! {
        #[test]
        fn what_fitted_reads_back_and_the_rest_leaves_no_trace(notes in prop::collection::vec(0..256usize, 0..12)) {
            let mut section = ServerSection::default();
            let note = |length| ToClient::DebugNote(EntityId::from_bits(1), Moment::default(), vec![7; length]);
            let fitted = notes.iter().filter(|&&length| section.try_push(&note(length), ServerSection::MAX_BYTES));
            let fitted: Vec<_> = fitted.map(|&length| format!("{:?}", note(length))).collect();
            let read = section.read(&Catalog::empty()).unwrap();
            prop_assert_eq!(read.iter().map(|message| format!("{message:?}")).collect::<Vec<_>>(), fitted);
        }

        #[test]
        fn any_bytes_give_no_more_items_than_bytes(bytes in prop::collection::vec(any::<u8>(), 0..200)) {
            let up = ClientSection(bytes.clone()).read(Moment::default(), &Catalog::empty());
            let down = ServerSection(bytes.clone()).read(&Catalog::empty());
            prop_assert!(up.map_or(0, |items| items.len()).max(down.map_or(0, |items| items.len())) <= bytes.len());
        }
    }
}
