//! Moving a track into another frame, when its entity boards or leaves a base.

use super::Track;
use crate::motion::{Body, Snapshot};
use crate::time::SharedTime;

impl Track {
    /// Re-expresses everything held, so that nothing jumps, and makes ready the `first` state in the new frame.
    ///
    /// `frames_at` gives the old frame and the new in the world, and `drawn` gives them as they were last drawn.
    /// If either frame is unknown there is nothing to be continuous with, and the path starts afresh.
    pub(crate) fn reframe(
        &mut self,
        first: &mut Snapshot,
        frames_at: impl Fn(SharedTime) -> Option<(Body, Body)>,
        drawn: Option<(Body, Body)>,
    ) {
        self.path.forget_fit();
        let Some(frames) = frames_at(first.time) else {
            self.path.history.clear();
            self.smoother.clear();
            self.last = None;
            return;
        };
        let convert = |body: Body, (old, new): (Body, Body)| body.carried_by(old).relative_to(new);
        if let Some(before) = self.path.at(first.time, &self.settings) {
            copy_rates(first, before.teleports, convert(before.body, frames));
        }

        // A straight line in one frame is a curve in the other, so no state can stand for long.
        let needed_from = self.last.as_ref().map_or(first.time, |last| last.time.min(first.time));
        self.path.history.expand_confirmations(
            needed_from.plus_secs(-self.send_interval_s),
            first.time,
            self.send_interval_s,
        );
        for snapshot in self.path.history.snapshots_mut() {
            snapshot.body = convert(snapshot.body, frames_at(snapshot.time).unwrap_or(frames));
            (snapshot.acceleration, snapshot.angular_acceleration) = (None, None);
        }
        if let Some(last) = &mut self.last {
            let frames = frames_at(last.time).unwrap_or(frames);
            let shown = convert(self.smoother.moving(&last.body), drawn.unwrap_or(frames));
            last.body = convert(last.body, frames);
            self.smoother.carry_on_from(&shown, &last.body, &self.settings);
            (self.revised, self.is_taking_over) = (true, self.timing.selector.is_authored);
        }
    }
}

/// An author that gives no rates has none for its first pose in a frame, so the path before it supplies them.
fn copy_rates(first: &mut Snapshot, teleports: u8, before: Body) {
    if first.teleports != teleports {
        return;
    }
    if first.velocity_is_derived {
        first.body.velocity = before.velocity;
    }
    if first.spin_is_derived {
        first.body.spin = before.spin;
    }
}
