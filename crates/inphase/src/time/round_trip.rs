//! The round trip and its jitter, as quantiles, so that one stalled packet changes neither.

use std::collections::VecDeque;

/// About a second of packets.
const KEPT: usize = 32;

#[derive(Clone, Debug, Default)]
pub(super) struct RoundTrips {
    recent_s: VecDeque<f64>,
}

impl RoundTrips {
    pub fn record(&mut self, round_trip_s: f64) {
        if self.recent_s.len() == KEPT {
            self.recent_s.pop_front();
        }
        self.recent_s.push_back(round_trip_s.max(0.0));
    }

    /// The median, and half the spread of the middle 80%. Both are zero before the first sample.
    pub fn median_and_jitter_s(&self) -> (f64, f64) {
        let count = self.recent_s.len();
        let mut sorted = [0.0; KEPT];
        sorted.iter_mut().zip(&self.recent_s).for_each(|(slot, sample)| *slot = *sample);
        sorted[..count].sort_unstable_by(f64::total_cmp);
        (sorted[count / 2], (sorted[count * 9 / 10] - sorted[count / 10]) / 2.0)
    }
}
