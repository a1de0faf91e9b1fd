//! Follows the clock of the world's time reference, and passes from one reference to the next with no step.

use crate::time::{ClockSync, LocalTime, SharedTime};

/// What two references disagree by is worked off at this rate: 1.25 cm/s of surge at 250 m/s.
const SLEW_RATE: f64 = 50e-6;
/// Unequal paths explain no more than this. A larger gap means that two worlds have met, and one must step.
const MAX_SLEWED_S: f64 = 0.25;

#[derive(Default)]
pub(crate) struct Timeline {
    reference: Option<u32>,
    is_reference: bool,
    /// It runs on at the same rate when its reference has gone, so a successor carries the timeline on.
    followed: ClockSync,
    /// The clock of a new reference, until it has locked.
    learning: Option<ClockSync>,
    residual_s: f64,
    is_synchronised: bool,
    advanced: LocalTime,
}

impl Timeline {
    pub fn reference(&self) -> Option<u32> {
        self.reference
    }

    pub fn reference_to_ask(&self) -> Option<u32> {
        self.reference.filter(|_| !self.is_reference)
    }

    pub fn is_synchronised(&self) -> bool {
        self.is_synchronised
    }

    pub fn set_reference(&mut self, number: u32, is_this_server: bool) {
        if self.reference.replace(number) != Some(number) {
            self.learning = (!is_this_server).then(ClockSync::default);
            self.is_reference = is_this_server;
            self.is_synchronised |= is_this_server;
        }
    }

    /// Where the samples of this server's clock go, if it is the reference.
    pub fn clock_of(&mut self, number: u32) -> Option<&mut ClockSync> {
        (self.reference == Some(number)).then(|| self.learning.as_mut().unwrap_or(&mut self.followed))
    }

    /// Returns the shared time at `now`.
    pub fn advance(&mut self, now: LocalTime) -> SharedTime {
        let slewed_s = SLEW_RATE * now.secs_since(std::mem::replace(&mut self.advanced, now)).abs();
        self.residual_s -= self.residual_s.clamp(-slewed_s, slewed_s);
        if let Some(locked) = self.learning.take_if(|clock| clock.stats().locked) {
            let before = self.at(now);
            (self.followed, self.residual_s) = (locked, 0.0);
            let gap_s = before.secs_since(self.at(now));
            if std::mem::replace(&mut self.is_synchronised, true) && gap_s.abs() <= MAX_SLEWED_S {
                self.residual_s = gap_s;
            }
        }
        self.at(now)
    }

    fn at(&self, now: LocalTime) -> SharedTime {
        self.followed
            .shared_time(now)
            .unwrap_or(SharedTime::from_nanos(now.as_nanos()))
            .plus_secs(self.residual_s)
    }
}
