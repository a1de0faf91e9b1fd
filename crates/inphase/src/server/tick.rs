//! The order of a server's update.

use std::any::Any;

use super::Server;
use crate::session::next_multiple;
use crate::time::LocalTime;

impl Server {
    /// Starts a tick at `now`, which [`publish`](Self::publish) then stamps with. Call it at your game's own
    /// rate, or at [`poll_timeout`](Self::poll_timeout) if there is no game.
    ///
    /// Models are stepped through every tick that is due, on the inputs that have arrived.
    pub fn update(&mut self, now: LocalTime) {
        self.update_in(now, &[]);
    }

    /// As [`update`](Self::update), lending each [`Model::World`](crate::model::Model::World) that steps need.
    pub fn update_in(&mut self, now: LocalTime, worlds: &[&dyn Any]) {
        let previous = std::mem::replace(&mut self.frame_time, self.timebase.shared(now));
        self.clock = self.frame_time;
        self.collect_from_local_player(now);
        self.close_silent_connections(now);
        self.finish_overdue_transfers();
        self.clear_excess_abandoned();
        self.step_models(worlds);
        self.tend_entities();
        self.review_interest();
        self.tap_tick();
        if next_multiple(previous, self.config.send_rate_hz)
            != next_multiple(self.frame_time, self.config.send_rate_hz)
        {
            self.post.note_tick();
        }
        if let Some(player) = &mut self.local_player {
            player.client.update_in(now, &self.models.worlds.with(worlds).iter().collect::<Vec<_>>());
        }
    }

    /// When [`update`](Self::update) is next needed.
    pub fn poll_timeout(&self) -> LocalTime {
        let next_send = next_multiple(self.frame_time, self.config.send_rate_hz);
        self.timebase.local(
            self.models.referee.next_tick_time().map_or(next_send, |next_tick| next_tick.min(next_send)),
        )
    }
}
