//! How many bytes a client may be sent. The transport has no congestion control for datagrams, so this is it.
//!
//! Loss is ignored, since radio links lose packets however little is sent. The signal is a standing queue: a
//! window in which even the fastest round trip is well above the path's own.

use std::time::Duration;

use crate::time::LocalTime;
use crate::time::TokenBucket;
use crate::wire::MAX_DATAGRAM_BYTES;

/// IP, UDP and QUIC.
const PACKET_OVERHEAD_BYTES: usize = 64;
/// 64 kbit/s. Less than this is not what fills a queue, and a few vehicles need it.
const MIN_BYTES_PER_S: f64 = 8000.0;
/// A window is at least this long and at least a round trip, so that it shows the effect of the last change.
const MIN_WINDOW_S: f64 = 0.2;
/// Above what jitter leaves in the fastest round trip of a window.
const QUEUE_LIMIT_S: f64 = 0.04;
/// A cut leaves this share of what was getting through, so the queue drains at a quarter of a second a second.
const CUT: f64 = 0.75;
/// Growth for each window: careful near the rate that last filled the queue, and quick away from it.
const CAREFUL_GROWTH: f64 = 1.04;
const QUICK_GROWTH: f64 = 1.25;
/// If this many cuts have not shortened the round trip, the path has changed and the queue was not ours.
const FUTILE_CUTS: u32 = 4;

#[derive(Debug)]
pub(super) struct Budget {
    bytes: TokenBucket,
    max_bytes_per_s: f64,
    send_rate_hz: f64,
    smoothed_round_trip_s: Option<f64>,
    /// The round trip with no queue.
    path_round_trip_s: f64,
    window: Option<Window>,
    congestion: Option<Congestion>,
    /// What was getting through when the queue last grew.
    capacity_bytes_per_s: f64,
}

#[derive(Clone, Copy, Debug)]
struct Window {
    start: LocalTime,
    fastest_s: f64,
    delivered_bytes: usize,
}

/// A run of windows with a standing queue.
#[derive(Clone, Copy, Debug)]
struct Congestion {
    bytes_per_s_before: f64,
    last_round_trip_s: f64,
    futile_cuts: u32,
}

impl Budget {
    pub fn new(max_bytes_per_s: f64, send_rate_hz: f64) -> Self {
        Self {
            bytes: TokenBucket::new(max_bytes_per_s, burst(max_bytes_per_s, send_rate_hz)),
            max_bytes_per_s,
            send_rate_hz,
            smoothed_round_trip_s: None,
            path_round_trip_s: f64::INFINITY,
            window: None,
            congestion: None,
            capacity_bytes_per_s: f64::INFINITY,
        }
    }

    pub fn bytes_per_s(&self) -> f64 {
        self.bytes.per_second
    }

    pub fn round_trip(&self) -> Duration {
        Duration::from_secs_f64(self.smoothed_round_trip_s.unwrap_or_default())
    }

    /// What may go now. It is negative while the last packets are being paid off.
    pub fn available_bytes(&mut self, now: LocalTime) -> f64 {
        self.bytes.balance(now)
    }

    pub fn note_sent(&mut self, bytes: usize) {
        self.bytes.spend((bytes + PACKET_OVERHEAD_BYTES) as f64);
    }

    pub fn note_delivered(&mut self, bytes: usize) {
        if let Some(window) = &mut self.window {
            window.delivered_bytes += bytes + PACKET_OVERHEAD_BYTES;
        }
    }

    pub fn note_round_trip(&mut self, round_trip: Duration, now: LocalTime) {
        let sample_s = round_trip.as_secs_f64();
        let smoothed_s = self.smoothed_round_trip_s.map_or(sample_s, |old| old + (sample_s - old) / 8.0);
        self.smoothed_round_trip_s = Some(smoothed_s);
        self.path_round_trip_s = self.path_round_trip_s.min(sample_s);

        let fresh = Window { start: now, fastest_s: f64::INFINITY, delivered_bytes: 0 };
        let window = self.window.get_or_insert(fresh);
        window.fastest_s = window.fastest_s.min(sample_s);
        let length_s = now.secs_since(window.start).abs();
        if length_s >= window.fastest_s.max(MIN_WINDOW_S) {
            let ended = std::mem::replace(window, fresh);
            let rate = self.next_rate(ended.fastest_s, ended.delivered_bytes as f64 / length_s);
            let rate = rate.max(MIN_BYTES_PER_S).min(self.max_bytes_per_s);
            (self.bytes.per_second, self.bytes.burst) = (rate, burst(rate, self.send_rate_hz));
        }
    }

    fn next_rate(&mut self, round_trip_s: f64, delivered_bytes_per_s: f64) -> f64 {
        let rate = self.bytes.per_second;
        if round_trip_s - self.path_round_trip_s <= QUEUE_LIMIT_S {
            self.congestion = None;
            let near_capacity = (CUT * 0.95..1.2).contains(&(rate / self.capacity_bytes_per_s));
            return rate * if near_capacity { CAREFUL_GROWTH } else { QUICK_GROWTH };
        }
        let Some(congestion) = &mut self.congestion else {
            self.congestion = Some(Congestion {
                bytes_per_s_before: rate,
                last_round_trip_s: round_trip_s,
                futile_cuts: 0,
            });
            self.capacity_bytes_per_s = delivered_bytes_per_s.min(rate);
            return self.capacity_bytes_per_s * CUT;
        };
        let draining = round_trip_s
            < std::mem::replace(&mut congestion.last_round_trip_s, round_trip_s) - QUEUE_LIMIT_S / 2.0;
        if draining {
            congestion.futile_cuts = 0;
            return rate;
        }
        congestion.futile_cuts += 1;
        if congestion.futile_cuts < FUTILE_CUTS {
            return rate.min(delivered_bytes_per_s) * CUT;
        }
        let restored = congestion.bytes_per_s_before;
        (self.path_round_trip_s, self.congestion) = (round_trip_s, None);
        restored
    }
}

/// Two ticks' worth, so that a kind sent at half the server's rate can use it all, and always a whole datagram.
fn burst(bytes_per_s: f64, send_rate_hz: f64) -> f64 {
    (2.0 * bytes_per_s / send_rate_hz).max(MAX_DATAGRAM_BYTES as f64)
}
