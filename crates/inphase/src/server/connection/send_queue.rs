//! The reliable messages that wait for room in one client's window and budget.
//!
//! A game message may name an entity, so it waits for those spawned before it to be introduced. The session's own
//! messages do not, and so a player is given its entity without waiting for the world to load.

use std::collections::VecDeque;

use crate::link::message_cost;
use crate::protocol::{ToClient, encode};
use crate::server::world::Index;

#[derive(Debug, Default)]
pub(super) struct SendQueue {
    ready: VecDeque<Vec<u8>>,
    /// Each game message, after the spawns that came between it and the one before.
    held: VecDeque<(Vec<Index>, Vec<u8>)>,
    /// Those since the last game message that may be pending still.
    recent_spawns: Vec<Index>,
    bytes: usize,
}

impl SendQueue {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn push(&mut self, message: &ToClient) {
        let bytes = encode(message);
        self.bytes += message_cost(bytes.len());
        if matches!(message, ToClient::Game(_)) && !(self.held.is_empty() && self.recent_spawns.is_empty()) {
            self.held.push_back((std::mem::take(&mut self.recent_spawns), bytes));
        } else {
            self.ready.push_back(bytes);
        }
    }

    pub fn note_spawn(&mut self, index: Index) {
        self.recent_spawns.push(index);
    }

    pub fn forget_spawns(&mut self, is_pending: impl Fn(Index) -> bool) {
        self.recent_spawns.retain(|&index| is_pending(index));
    }

    /// Releases the game messages that need wait no longer, and returns a spawn that the next is waiting for.
    pub fn release(&mut self, is_pending: impl Fn(Index) -> bool) -> Option<Index> {
        while let Some((spawns, _)) = self.held.front_mut() {
            while spawns.pop_if(|index| !is_pending(*index)).is_some() {}
            if let Some(&awaited) = spawns.last() {
                return Some(awaited);
            }
            self.ready.extend(self.held.pop_front().map(|(_, bytes)| bytes));
        }
        None
    }

    pub fn pop(&mut self) -> Option<Vec<u8>> {
        self.ready.pop_front().inspect(|bytes| self.bytes -= message_cost(bytes.len()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
