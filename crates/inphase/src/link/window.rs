//! Flow control for reliable messages, as in HTTP/2: a sender stops once a window's worth is outstanding, and the
//! receiver reopens the window when it has room. So a receiver that falls behind makes the sender wait.

use crate::codec::bits::Malformed;

/// It carries the default budget over a round trip of a second.
const WINDOW_BYTES: usize = 256 << 10;
/// The receiver reopens the window in steps of at least this, so a quiet game never sends an update.
const MIN_UPDATE_BYTES: usize = WINDOW_BYTES / 8;
/// Each message counts for this much more, which bounds their number too.
const MESSAGE_OVERHEAD_BYTES: usize = 64;
/// A peer that leaves sends all that it has at once. Only one that ignores the window gets past this.
const MAX_OUTSTANDING_BYTES: usize = 8 << 20;

/// What a message of this length counts for.
pub(crate) fn message_cost(length: usize) -> usize {
    length + MESSAGE_OVERHEAD_BYTES
}

#[derive(Debug, Default)]
pub(crate) struct SendWindow {
    outstanding_bytes: usize,
}

impl SendWindow {
    pub fn is_open(&self) -> bool {
        self.outstanding_bytes < WINDOW_BYTES
    }

    pub fn note_sent(&mut self, length: usize) {
        self.outstanding_bytes += message_cost(length);
    }

    pub fn reopen(&mut self, bytes: u32) -> Result<(), Malformed> {
        if !(MIN_UPDATE_BYTES..=self.outstanding_bytes).contains(&(bytes as usize)) {
            return Err(Malformed("a window update is not for what was sent"));
        }
        self.outstanding_bytes -= bytes as usize;
        Ok(())
    }
}

#[derive(Debug, Default)]
pub(crate) struct ReceiveWindow {
    outstanding_bytes: usize,
}

impl ReceiveWindow {
    pub fn note_received(&mut self, length: usize) -> Result<(), Malformed> {
        self.outstanding_bytes += message_cost(length);
        if self.outstanding_bytes > MAX_OUTSTANDING_BYTES {
            return Err(Malformed("messages keep coming while the window is closed"));
        }
        Ok(())
    }

    pub fn has_update(&self) -> bool {
        self.outstanding_bytes >= MIN_UPDATE_BYTES
    }

    /// Call it only when there is room for more messages.
    pub fn take_update(&mut self) -> Option<u32> {
        self.has_update().then(|| std::mem::take(&mut self.outstanding_bytes) as u32)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_sender_that_waits_is_never_refused_or_stuck(steps in prop::collection::vec((0..65_536usize, any::<bool>()), 1..200)) {
            let (mut sender, mut receiver) = (SendWindow::default(), ReceiveWindow::default());
            for (length, has_room) in steps {
                if sender.is_open() {
                    sender.note_sent(length);
                    prop_assert!(receiver.note_received(length).is_ok());
                }
                if has_room {
                    prop_assert!(receiver.take_update().is_none_or(|bytes| sender.reopen(bytes).is_ok()));
                    prop_assert!(sender.is_open());
                }
            }
        }
    }

    #[test]
    fn a_peer_cannot_reopen_what_was_not_sent_or_send_without_end() {
        assert!(SendWindow::default().reopen(MIN_UPDATE_BYTES as u32).is_err());
        let mut receiver = ReceiveWindow::default();
        assert_eq!((0..1000).take_while(|_| receiver.note_received(65_472).is_ok()).count(), 128);
    }
}
