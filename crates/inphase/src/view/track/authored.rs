//! The track of an entity that this peer moves.
//!
//! It shows exactly what is published. Only the seam with the last authority's path is smoothed, so that a handover
//! is no more than a change of view.

use super::Track;
use crate::time::SharedTime;
use crate::view::Shown;

impl Track {
    /// This peer begins or ceases to make the states. Beginning again marks another seam.
    pub(crate) fn set_authored(&mut self, is_authored: bool) {
        self.timing.selector.is_authored = is_authored;
        self.is_taking_over = is_authored && self.last.is_some();
    }

    #[inline]
    pub(crate) fn is_authored(&self) -> bool {
        self.timing.selector.is_authored
    }

    /// Shows the frame at `now` again, since a state has been published for it.
    pub(crate) fn show_authored(&mut self, now: SharedTime) -> Option<Shown> {
        let Some(time) = self.last.as_ref().map(|last| last.time) else { return self.sample(now) };
        let shown = self.show_instant(time, 0.0);
        self.is_taking_over = false;
        shown
    }
}
