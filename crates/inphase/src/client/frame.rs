//! The order of a client's frame.

use std::any::Any;

use super::Client;
use crate::time::LocalTime;

impl Client {
    /// Starts a frame at `now`: the instant that your own simulation's state is for.
    ///
    /// Every view is sampled for this instant and [`publish`](Self::publish) stamps with it, so uneven frames
    /// cannot make a neighbour shake.
    ///
    /// Models are corrected by what has arrived, then stepped, before anything is shown.
    pub fn update(&mut self, now: LocalTime) {
        self.update_in(now, &[]);
    }

    /// As [`update`](Self::update), lending each [`Model::World`](crate::model::Model::World) that steps need.
    pub fn update_in(&mut self, now: LocalTime, worlds: &[&dyn Any]) {
        let elapsed_s = now.secs_since(std::mem::replace(&mut self.frame_time, now));
        if !self.is_joined() {
            return;
        }
        self.smooth_controls(elapsed_s);
        self.step_models(worlds);
        self.tend_tenures();
        self.show_entities();
        self.release_cues();
        self.tap_frame();
    }
}
