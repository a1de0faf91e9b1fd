//! Turns the server's silence about a steady entity into a time through which its last state holds.

use std::time::Duration;

use crate::codec::state::State;
use crate::entity::validity_limit;
use crate::protocol::Downstream;
use crate::time::SharedTime;

/// A resent state looks late, so the lag rises by at most this for each state, and falls at once.
const LAG_RISE: Duration = Duration::from_millis(10);

/// When the server last spoke.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Confirmations {
    newest_packet: Option<u64>,
    any: Option<SharedTime>,
    /// The last time that it had nothing more to tell.
    complete: Option<SharedTime>,
}

/// What silence means for one entity.
#[derive(Clone, Copy, Debug)]
pub(super) struct Silence {
    /// From the entity's author to the server.
    lag: Duration,
    /// Set while the newest state is steady.
    valid_at_most_until: Option<SharedTime>,
    at_rest: bool,
    send_rate_hz: f64,
}

impl Confirmations {
    pub fn note_packet(&mut self, number: u64, packet: &Downstream) {
        if self.newest_packet < Some(number) {
            (self.newest_packet, self.any) = (Some(number), Some(packet.sent));
            self.complete = if packet.complete { self.any } else { self.complete };
        }
    }

    /// The last instant at which the author would have sent a state, had the newest stopped describing the entity.
    #[inline]
    pub fn valid_through(&self, silence: &Silence) -> Option<SharedTime> {
        let (limit, send_rate_hz) = (silence.valid_at_most_until?, silence.send_rate_hz);
        // A server short of bytes may be sitting on news of a moving entity. Any news of a resting one is urgent.
        let heard = if silence.at_rest { self.any } else { self.complete }?;
        let last_due = ((heard - silence.lag).as_secs_f64() * send_rate_hz + 0.01).floor() / send_rate_hz;
        Some(SharedTime::from_secs_f64(last_due).min(limit))
    }
}

impl Silence {
    pub fn new(lag: Duration, send_rate_hz: f64) -> Self {
        Self { lag, valid_at_most_until: None, at_rest: false, send_rate_hz }
    }

    /// `sent` is when the server sent this newest state in a datagram.
    pub fn note_state(&mut self, state: &State, sent: Option<SharedTime>) {
        if let Some(sent) = sent {
            self.lag = sent.duration_since(state.time()).min(self.lag + LAG_RISE);
        }
        self.valid_at_most_until = state.flags.steady.then(|| state.time() + validity_limit(state));
        self.at_rest = state.is_at_rest();
    }
}
