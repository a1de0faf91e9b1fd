//! When an owner's controls are relayed to the server, which is more often than poses are.

use std::time::Duration;

use crate::protocol::{Control, Upstream};
use crate::time::LocalTime;

/// Unchanged controls are repeated for this long in case of loss. After that, the states carry them.
const REPEAT_FOR: Duration = Duration::from_millis(250);

/// When controls are to be sent.
#[derive(Debug, Default)]
pub(super) struct ControlRelay {
    changed: LocalTime,
    pub due: Option<LocalTime>,
    /// Where to go on from when there are more controls than a datagram takes.
    cursor: usize,
}

impl ControlRelay {
    pub fn note_change(&mut self, now: LocalTime) {
        let clock_stepped_back = now < self.changed;
        self.changed = now;
        self.due = self.due.filter(|_| !clock_stepped_back).or(Some(now));
    }

    /// Keeps those of `controls` whose turn it is to be sent, and sets when the next are due.
    pub fn take_turn(&mut self, controls: &mut Vec<Control>, interval: Duration, now: LocalTime) {
        if controls.len() > Upstream::MAX_CONTROLS {
            self.cursor = (self.cursor + Upstream::MAX_CONTROLS) % controls.len();
            controls.rotate_left(self.cursor);
            controls.truncate(Upstream::MAX_CONTROLS);
        }
        self.due = (now < self.changed + REPEAT_FOR).then(|| now + interval);
    }
}
