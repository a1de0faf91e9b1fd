//! Noticing a prediction that is never right, as when a step reads a variable that only one peer has.

use inphase::LocalTime;

/// Longer than the round trip of a playable link, which is the time from one correction to the next.
const MAX_GAP_S: f64 = 0.5;
/// Longer than a shove or a burst of loss goes on causing corrections.
const SUSPECT_S: f64 = 3.0;

/// A run of corrections with no pause.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Streak {
    first_and_last: Option<(LocalTime, LocalTime)>,
    is_reported: bool,
}

impl Streak {
    /// Adds a correction. Returns true the first time that a run has lasted suspiciously long.
    pub fn add(&mut self, now: LocalTime) -> bool {
        let first = match self.first_and_last {
            Some((first, last)) if now.secs_since(last) <= MAX_GAP_S => first,
            _ => now,
        };
        self.first_and_last = Some((first, now));
        let is_news = !self.is_reported && now.secs_since(first) >= SUSPECT_S;
        self.is_reported |= is_news;
        is_news
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reports(interval_s: f64) -> Vec<u32> {
        let (mut streak, start) = (Streak::default(), inphase_quic::now());
        (0..100).filter(|&index| streak.add(start.plus_secs(f64::from(index) * interval_s))).collect()
    }

    #[test]
    fn an_unbroken_run_is_reported_once_and_frequent_corrections_never() {
        assert_eq!(reports(0.4), [8]);
        assert_eq!(reports(0.6), [0; 0]);
    }
}
