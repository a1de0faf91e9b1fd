//! The order of a client's frame.

use super::Client;
use crate::time::LocalTime;

impl Client {
    /// Starts a frame at `now`: the instant that your own simulation's state is for.
    ///
    /// Every view is sampled for this instant and [`publish`](Self::publish) stamps with it, so uneven frames
    /// cannot make a neighbour shake.
    pub fn update(&mut self, now: LocalTime) {
        let elapsed_s = now.secs_since(std::mem::replace(&mut self.frame_time, now));
        if !self.is_joined() {
            return;
        }
        self.smooth_controls(elapsed_s);
        self.tend_tenures();
        self.show_entities();
    }
}
