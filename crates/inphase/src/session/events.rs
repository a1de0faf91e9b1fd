//! Events that wait for the game to poll them. A game that never polls loses the oldest instead of memory.

use std::collections::VecDeque;

/// Two events for every entity of a full world, or 500 of the longest messages.
const MAX_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub(crate) struct EventQueue<E> {
    events: VecDeque<(E, usize)>,
    bytes: usize,
}

impl<E> Default for EventQueue<E> {
    fn default() -> Self {
        Self { events: VecDeque::new(), bytes: 0 }
    }
}

impl<E> EventQueue<E> {
    pub fn push(&mut self, event: E) {
        self.push_holding(0, event);
    }

    /// For an event that owns `heap_bytes` more.
    pub fn push_holding(&mut self, heap_bytes: usize, event: E) {
        let bytes = size_of::<E>() + heap_bytes;
        self.bytes += bytes;
        self.events.push_back((event, bytes));
        while self.bytes > MAX_BYTES {
            self.pop();
        }
    }

    pub fn pop(&mut self) -> Option<E> {
        let (event, bytes) = self.events.pop_front()?;
        self.bytes -= bytes;
        Some(event)
    }
}
