//! The reliable messages that wait for room in one client's window and budget.
//!
//! A game message may name an entity, so it waits for those spawned before it to be introduced. The session's own
//! messages do not, and so a player is given its entity without waiting for the world to load.

use std::collections::{BTreeMap, VecDeque};

use crate::link::message_cost;
use crate::protocol::{ToClient, encode};
use crate::server::world::Index;

/// What the queue needs to know of a message once it is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sort {
    Grant,
    Revoke,
    ModelState,
    Properties,
    Other,
}

#[derive(Debug, Default)]
pub(super) struct SendQueue {
    ready: VecDeque<(Sort, Vec<u8>)>,
    /// Each game message, after the spawns that came between it and the one before.
    held: VecDeque<(Vec<Index>, Vec<u8>)>,
    /// Those since the last game message that may be pending still.
    recent_spawns: Vec<Index>,
    /// The cues that are to follow each pending entity's appearance.
    early_cues: BTreeMap<Index, Vec<Vec<u8>>>,
    bytes: usize,
    model_states: usize,
    property_messages: usize,
    has_new_revoke: bool,
}

impl SendQueue {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn has_model_state(&self) -> bool {
        self.model_states > 0
    }

    pub fn has_properties(&self) -> bool {
        self.property_messages > 0
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn push_properties(&mut self, message: Option<Vec<u8>>) {
        if let Some(bytes) = message {
            self.property_messages += 1;
            self.bytes += message_cost(bytes.len());
            self.ready.push_back((Sort::Properties, bytes));
        }
    }

    pub fn push(&mut self, message: &ToClient) {
        let sort = match message {
            ToClient::Grant(_) => Sort::Grant,
            ToClient::Revoke { .. } => Sort::Revoke,
            ToClient::ModelState(..) => Sort::ModelState,
            _ => Sort::Other,
        };
        self.has_new_revoke |= sort == Sort::Revoke;
        self.model_states += usize::from(sort == Sort::ModelState);
        let bytes = encode(message);
        self.bytes += message_cost(bytes.len());
        if matches!(message, ToClient::Game(_)) && !(self.held.is_empty() && self.recent_spawns.is_empty()) {
            self.held.push_back((std::mem::take(&mut self.recent_spawns), bytes));
        } else {
            self.ready.push_back((sort, bytes));
        }
    }

    pub fn note_spawn(&mut self, index: Index) {
        self.recent_spawns.push(index);
    }

    pub fn hold_cue(&mut self, index: Index, cue: &ToClient) {
        let bytes = encode(cue);
        self.bytes += message_cost(bytes.len());
        self.early_cues.entry(index).or_default().push(bytes);
    }

    pub fn holds_cues(&self, index: Index) -> bool {
        self.early_cues.contains_key(&index)
    }

    pub fn drop_cues(&mut self, index: Index) {
        let cues = self.early_cues.remove(&index).into_iter().flatten();
        self.bytes -= cues.map(|cue| message_cost(cue.len())).sum::<usize>();
    }

    pub fn release_cues(&mut self, index: Index) {
        self.ready.extend(self.early_cues.remove(&index).into_iter().flatten().map(|cue| (Sort::Other, cue)));
    }

    /// An entity that has left sight before it appeared takes its cues with it.
    pub fn forget_spawns(&mut self, is_pending: impl Fn(Index) -> bool) {
        self.recent_spawns.retain(|&index| is_pending(index));
        for (_, cues) in self.early_cues.extract_if(.., |&index, _| !is_pending(index)) {
            self.bytes -= cues.iter().map(|cue| message_cost(cue.len())).sum::<usize>();
        }
    }

    /// Releases the game messages that need wait no longer, and returns a spawn that the next is waiting for.
    pub fn release(&mut self, is_pending: impl Fn(Index) -> bool) -> Option<Index> {
        while let Some((spawns, _)) = self.held.front_mut() {
            while spawns.pop_if(|index| !is_pending(*index)).is_some() {}
            if let Some(&awaited) = spawns.last() {
                return Some(awaited);
            }
            self.ready.extend(self.held.pop_front().map(|(_, bytes)| (Sort::Other, bytes)));
        }
        None
    }

    /// The queue has to wait, but an owner has little time to answer. So each revoke goes ahead of all but the grants
    /// before it.
    pub fn hurry_revokes(&mut self) {
        if !std::mem::take(&mut self.has_new_revoke) {
            return;
        }
        let (ready, mut front) = (self.ready.make_contiguous(), 0);
        for place in 0..ready.len() {
            match ready[place].0 {
                Sort::Grant => front = place + 1,
                Sort::Revoke => {
                    ready[front..=place].rotate_right(1);
                    front += 1;
                }
                Sort::ModelState | Sort::Properties | Sort::Other => {}
            }
        }
    }

    pub fn pop(&mut self) -> Option<Vec<u8>> {
        let (sort, bytes) = self.ready.pop_front()?;
        self.bytes -= message_cost(bytes.len());
        self.model_states -= usize::from(sort == Sort::ModelState);
        self.property_messages -= usize::from(sort == Sort::Properties);
        Some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_revoke_passes_what_waits_but_never_a_grant() {
        use Sort::{Grant, Other, Revoke};
        let ready =
            [Other, Revoke, Grant, Other, Revoke, Other, Revoke].into_iter().zip((0..).map(|n| vec![n]));
        let mut queue = SendQueue { ready: ready.collect(), has_new_revoke: true, ..SendQueue::default() };
        queue.hurry_revokes();
        assert_eq!(queue.ready.iter().map(|(_, bytes)| bytes[0]).collect::<Vec<_>>(), [1, 0, 2, 4, 6, 3, 5]);
    }

    #[test]
    fn a_game_message_waits_for_earlier_spawns_and_holds_up_only_later_game_messages() {
        let [first, second, update] =
            [ToClient::Game(vec![1]), ToClient::Game(vec![2]), ToClient::WindowUpdate(3)];
        let mut queue = SendQueue::default();
        queue.note_spawn(7);
        [&first, &second, &update].into_iter().for_each(|message| queue.push(message));
        queue.note_spawn(8);
        assert_eq!(queue.release(|_| true), Some(7));
        assert_eq!([queue.pop(), queue.pop()], [Some(encode(&update)), None]);
        assert_eq!(queue.release(|index| index == 8), None);
        assert_eq!(
            [queue.pop(), queue.pop(), queue.pop()],
            [Some(encode(&first)), Some(encode(&second)), None]
        );
        assert_eq!(queue.bytes(), 0);
    }
}
