//! The connections that need attention, each listed once, so that they take turns and idle ones cost nothing.

use std::collections::VecDeque;

use super::Handle;

#[derive(Default)]
pub(super) struct ReadyQueue {
    order: VecDeque<Handle>,
    /// Indexed by handle. QUIC reuses handles, so this is as long as the most connections ever open at once.
    listed: Vec<bool>,
}

impl ReadyQueue {
    pub fn push(&mut self, handle: Handle) {
        if self.listed.len() <= handle.0 {
            self.listed.resize(handle.0 + 1, false);
        }
        if !std::mem::replace(&mut self.listed[handle.0], true) {
            self.order.push_back(handle);
        }
    }

    pub fn pop(&mut self) -> Option<Handle> {
        let handle = self.order.pop_front()?;
        self.listed[handle.0] = false;
        Some(handle)
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }
}
