//! How states have really been arriving, and so how long a view must wait for them.
//!
//! The measure is the age of the newest state at each frame, which takes in transit, jitter, loss and the send
//! interval at once. Ages are only compared with each other, so a constant offset between clocks does no harm.

use std::collections::VecDeque;

use crate::time::SharedTime;

/// The worst age is kept for each period of this length. A period lasts until something arrives, so an outage of
/// any length counts once.
const PERIOD_S: f64 = 0.25;
/// Fewer frames than this would miss the moments when the age peaks.
const MIN_PERIOD_FRAMES: u32 = 6;
/// Long enough to remember a satellite link's handovers, which come every 15 s.
const MEMORY_S: f64 = 16.0;
const MAX_PERIODS: usize = 128;
/// What is usual is judged over this long, so that a change of route is followed within a few seconds.
const RECENT_S: f64 = 2.0;
/// One or two periods can be an outage and its backlog.
const MIN_RECENT_PERIODS: usize = 3;
/// A period whose best was this much worse than the worst of late belongs to another route or another clock.
const BYGONE_S: f64 = 0.25;
/// A bad period is about one in twelve. Waiting out rarer ones costs more delay than they cost in error.
const BAD_QUANTILE: f64 = 0.92;
/// The gain of RFC 3550's jitter estimate.
const JITTER_GAIN: f64 = 1.0 / 16.0;

#[derive(Clone, Copy, Debug)]
struct Period {
    length_s: f64,
    least_age_s: f64,
    worst_age_s: f64,
    arrivals: u32,
    frames: u32,
}

impl Period {
    const EMPTY: Self = Self {
        length_s: 0.0,
        least_age_s: f64::INFINITY,
        worst_age_s: f64::NEG_INFINITY,
        arrivals: 0,
        frames: 0,
    };
}

/// The ages of the newest state over the last while.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ages {
    /// The fastest transit.
    pub least_s: f64,
    /// What the age reaches in an ordinary period.
    pub usual_s: f64,
    /// What it reaches in a bad one.
    pub bad_s: f64,
    /// What it reached in the worst.
    pub worst_s: f64,
    /// The time between arrivals, lately.
    pub interval_s: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Arrivals {
    periods: VecDeque<Period>,
    current: Period,
    arrived_since_frame: bool,
    last_transit_s: Option<f64>,
    pub jitter_s: f64,
}

impl Default for Arrivals {
    fn default() -> Self {
        Self {
            periods: VecDeque::new(),
            current: Period::EMPTY,
            arrived_since_frame: false,
            last_transit_s: None,
            jitter_s: 0.0,
        }
    }
}

impl Arrivals {
    /// A state newer than any other has arrived.
    #[inline]
    pub fn note_state(&mut self, time: SharedTime, arrived: SharedTime) {
        let transit_s = arrived.secs_since(time);
        if let Some(last_s) = self.last_transit_s.replace(transit_s) {
            self.jitter_s += ((transit_s - last_s).abs().min(1.0) - self.jitter_s) * JITTER_GAIN;
        }
        self.current.least_age_s = self.current.least_age_s.min(transit_s);
        self.note_confirmation();
    }

    #[inline]
    pub fn note_confirmation(&mut self) {
        self.current.arrivals = self.current.arrivals.saturating_add(1);
        self.arrived_since_frame = true;
    }

    /// Notes the newest state's age at a frame. Returns a new summary a few times a second.
    #[inline]
    pub fn note_frame(&mut self, age_s: f64, frame_s: f64) -> Option<Ages> {
        let current = &mut self.current;
        current.length_s += frame_s;
        current.frames = current.frames.saturating_add(1);
        current.least_age_s = current.least_age_s.min(age_s);
        current.worst_age_s = current.worst_age_s.max(age_s);
        let ended = std::mem::take(&mut self.arrived_since_frame)
            && current.length_s >= PERIOD_S
            && current.frames >= MIN_PERIOD_FRAMES;
        ended.then(|| self.end_period())
    }

    /// Arrivals a second, counting any silence up to now.
    pub fn rate_hz(&self) -> f64 {
        let periods = self.periods.iter().take(self.recent_periods()).chain([&self.current]);
        let (count, length_s) = periods
            .fold((0.0, 0.0), |sum, period| (sum.0 + f64::from(period.arrivals), sum.1 + period.length_s));
        if length_s > 0.0 { count / length_s } else { 0.0 }
    }

    fn end_period(&mut self) -> Ages {
        self.periods.truncate(MAX_PERIODS - 1);
        self.periods.push_front(std::mem::replace(&mut self.current, Period::EMPTY));
        self.periods.truncate(self.periods_covering(MEMORY_S).max(MIN_RECENT_PERIODS));
        let recent = self.recent_periods();
        let recent_worst_s =
            self.periods.iter().take(recent).map(|period| period.worst_age_s).fold(f64::MIN, f64::max);
        self.periods.retain(|period| period.least_age_s <= recent_worst_s + BYGONE_S);
        self.summarise(recent.min(self.periods.len()))
    }

    fn periods_covering(&self, span_s: f64) -> usize {
        let mut covered_s = 0.0;
        let needed = |period: &&Period| {
            let short = covered_s < span_s;
            covered_s += period.length_s;
            short
        };
        self.periods.iter().take_while(needed).count()
    }

    fn recent_periods(&self) -> usize {
        self.periods_covering(RECENT_S).max(MIN_RECENT_PERIODS)
    }

    fn summarise(&self, recent: usize) -> Ages {
        let mut worst_ages = [0.0; MAX_PERIODS];
        let worst_ages = &mut worst_ages[..self.periods.len()];
        for (worst_s, period) in worst_ages.iter_mut().zip(&self.periods) {
            *worst_s = period.worst_age_s;
        }
        let usual_s = quantile(&mut worst_ages[..recent], 0.5);
        Ages {
            least_s: self
                .periods
                .iter()
                .take(recent)
                .map(|period| period.least_age_s)
                .fold(f64::MAX, f64::min),
            usual_s,
            bad_s: quantile(worst_ages, BAD_QUANTILE).max(usual_s),
            worst_s: worst_ages.iter().copied().fold(f64::MIN, f64::max),
            interval_s: 1.0 / self.rate_hz(),
        }
    }
}

fn quantile(values: &mut [f64], fraction: f64) -> f64 {
    let rank = ((values.len() - 1) as f64 * fraction) as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

impl Ages {
    /// A first guess, from one state's age and the interval at which its sender claims to send.
    pub fn guess(age_s: f64, interval_s: f64) -> Self {
        let usual_s = age_s + interval_s;
        Self { least_s: age_s, usual_s, bad_s: usual_s, worst_s: usual_s, interval_s }
    }
}
