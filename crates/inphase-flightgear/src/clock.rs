//! A simulator's clock, learnt from the stamps on its datagrams.
//!
//! FlightGear stamps its own states and displays others by one clock, which it reads once a frame and rounds down to
//! 1/120 s. Arrival minus stamp is then the offset between the clocks plus a lateness that is never negative, so its
//! floor gives the offset. Its mean matters too: FlightGear reads its socket straight after sending, so the mean says
//! what its clock typically shows when it reads a datagram.

use inphase::LocalTime;

/// Until this many stamps have come, the floor is still falling and is followed at once.
const SETTLING_STAMPS: u32 = 20;
/// After that the offset eases to it, because a change of offset looks like a change of speed.
const EASING_S: f64 = 2.0;
/// Several times quicker than FlightGear's own response to a change in lateness.
const MEAN_OVER_STAMPS: u32 = 30;
/// A stamp that is later than this was held up by a stall, and says little about the usual frame.
const MAX_LATENESS_S: f64 = 0.06;
/// If every stamp is too late for this long, the clock has been set back.
const SET_BACK_AFTER_S: f64 = 1.0;

/// What the path from the simulator can do to its stamps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Path {
    /// How fast the floor may rise, in seconds a second.
    drift: f64,
    /// A lasting change of more than this is a step of the clock.
    step_s: f64,
}

impl Path {
    pub const SAME_MACHINE: Self = Self { drift: 10e-6, step_s: 0.05 };
    pub const INTERNET: Self = Self { drift: 200e-6, step_s: 0.25 };
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct StampClock {
    path: Path,
    floor_s: f64,
    /// Local time minus the simulator's, with the least delay of the path.
    offset_s: f64,
    mean_s: f64,
    stamps: u32,
    stamps_in_mean: u32,
    last_arrival: LocalTime,
    late_since: Option<LocalTime>,
}

impl StampClock {
    pub fn new(path: Path, stamp_s: f64, arrived: LocalTime) -> Self {
        let gap_s = arrived.as_secs_f64() - stamp_s;
        Self {
            path,
            floor_s: gap_s,
            offset_s: gap_s,
            mean_s: gap_s,
            stamps: 1,
            stamps_in_mean: 1,
            last_arrival: arrived,
            late_since: None,
        }
    }

    /// Forgets all that came before this stamp.
    pub fn restart(&mut self, stamp_s: f64, arrived: LocalTime) {
        *self = Self::new(self.path, stamp_s, arrived);
    }

    /// Learns from a stamp, unless it shows that the clock has stepped. Returns whether it has.
    pub fn note(&mut self, stamp_s: f64, arrived: LocalTime) -> bool {
        let gap_s = arrived.as_secs_f64() - stamp_s;
        let late = gap_s > self.floor_s + self.path.step_s;
        self.late_since = late.then(|| self.late_since.unwrap_or(arrived));
        let set_back = self.late_since.is_some_and(|since| arrived.secs_since(since) >= SET_BACK_AFTER_S);
        if set_back || gap_s < self.floor_s - self.path.step_s {
            return true;
        }
        let elapsed_s = arrived.duration_since(self.last_arrival).as_secs_f64();
        self.last_arrival = arrived;
        self.stamps = self.stamps.saturating_add(1);
        self.floor_s = gap_s.min(self.floor_s + self.path.drift * elapsed_s);
        let easing = if self.stamps <= SETTLING_STAMPS { 1.0 } else { elapsed_s / (elapsed_s + EASING_S) };
        self.offset_s += (self.floor_s - self.offset_s) * easing;
        self.stamps_in_mean = MEAN_OVER_STAMPS.min(self.stamps_in_mean + 1);
        self.mean_s +=
            (gap_s.min(self.floor_s + MAX_LATENESS_S) - self.mean_s) / f64::from(self.stamps_in_mean);
        false
    }

    /// The simulator's frames are of another sort from now on, as when it has finished loading.
    pub fn forget_lateness(&mut self) {
        self.stamps_in_mean = 0;
    }

    /// When a datagram with this stamp would arrive, if nothing held it up.
    pub fn local_time(&self, stamp_s: f64) -> LocalTime {
        LocalTime::from_secs_f64(stamp_s + self.offset_s)
    }

    /// The inverse of [`local_time`](Self::local_time).
    pub fn stamp_s(&self, time: LocalTime) -> f64 {
        time.as_secs_f64() - self.offset_s
    }

    /// The mean stamp of a frame whose datagram arrives at `time`.
    pub fn typical_stamp_s(&self, time: LocalTime) -> f64 {
        time.as_secs_f64() - self.mean_s
    }
}
