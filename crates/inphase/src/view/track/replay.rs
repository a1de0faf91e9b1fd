//! Showing a track at an instant that the caller chooses.

use super::Track;
use crate::time::SharedTime;
use crate::view::{Lead, Shown};

impl Track {
    /// In place of [`sample`](Self::sample), shows exactly `time`: for playing a recording, whose states can be
    /// pushed ahead of need. Use one or the other for a track's whole life, and start a new track to go back.
    pub fn sample_at(&mut self, time: SharedTime) -> Option<Shown> {
        self.plan_and_show(time, 0.0, Lead::Instant(time))
    }
}
