//! The order of a server's update.

use super::{Server, local, shared};
use crate::session::next_multiple;
use crate::time::LocalTime;

impl Server {
    /// Starts a tick at `now`, which [`publish`](Self::publish) then stamps with. Call it at your game's own
    /// rate, or at [`poll_timeout`](Self::poll_timeout) if there is no game.
    pub fn update(&mut self, now: LocalTime) {
        let previous = std::mem::replace(&mut self.frame_time, shared(now));
        self.clock = self.frame_time;
        self.collect_from_local_player(now);
        self.close_silent_connections(now);
        self.finish_overdue_transfers();
        self.tend_entities();
        self.review_interest();
        if next_multiple(previous, self.config.send_rate_hz)
            != next_multiple(self.frame_time, self.config.send_rate_hz)
        {
            self.post.note_tick();
        }
        if let Some(player) = &mut self.local_player {
            player.client.update(now);
        }
    }

    /// When [`update`](Self::update) is next needed.
    pub fn poll_timeout(&self) -> LocalTime {
        local(next_multiple(self.frame_time, self.config.send_rate_hz))
    }
}
