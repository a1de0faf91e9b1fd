//! Taking states into a track.

use super::{Track, TrackError};
use crate::motion::{InvalidMotion, Motion, RateEstimator, Snapshot};
use crate::time::SharedTime;

/// If all that arrives for this long is older than the newest state, the sender's clock has been set back.
const REWOUND_AFTER_S: f64 = 0.5;
/// The predictor learns from states this far behind the instant shown.
const KEPT_FOR_TRAINING_S: f64 = 1.5;

impl Track {
    /// Adds the state that was true at `time`. States may come late, twice or out of order.
    ///
    /// Any signals keep their values.
    pub fn push(
        &mut self,
        time: SharedTime,
        motion: Motion,
        arrived: SharedTime,
    ) -> Result<(), InvalidMotion> {
        motion.validate()?;
        let signals =
            self.path.history.around(time).0.map_or(&self.shown_signals, |held| &held.signals).clone();
        self.push_motion(time, &motion, &signals, self.teleports_at(time), arrived);
        Ok(())
    }

    /// As [`push`](Self::push), with a value for each declared signal and the sender's count of teleports.
    ///
    /// Nothing is shown between two states whose counts differ. A count, unlike a flag, survives a lost packet.
    pub fn push_with(
        &mut self,
        time: SharedTime,
        motion: Motion,
        signals: &[f64],
        teleports: u8,
        arrived: SharedTime,
    ) -> Result<(), TrackError> {
        motion.validate()?;
        self.check_signals(signals).map_err(TrackError::Signals)?;
        self.push_motion(time, &motion, signals, teleports, arrived);
        Ok(())
    }

    /// Says that the newest state, carried on at constant velocity and spin, still holds at `valid_through`.
    ///
    /// Call it when a sender withholds states because nothing changed, or its silence will look like a bad link.
    #[inline]
    pub fn confirm(&mut self, valid_through: SharedTime) {
        let known_through = self.path.history.known_through();
        if self.path.history.confirm(valid_through) {
            self.timing.arrivals.note_confirmation();
            self.revised |= self.last.as_ref().map(|last| last.time) > known_through;
        }
    }

    /// `signals` has a value for each declared signal. A state with the time of a held one replaces it.
    pub(crate) fn push_snapshot(&mut self, snapshot: &Snapshot, signals: &[f64], arrived: SharedTime) {
        if self.is_authored() {
            self.path.history.forget_after(snapshot.time);
        }
        let newest_time = self.path.history.newest_time();
        if newest_time.is_none_or(|newest| snapshot.time > newest) {
            self.only_old_states_since = None;
            let confirmed_through =
                self.path.history.known_through().filter(|&known| Some(known) > newest_time);
            let was_confirmed = confirmed_through
                .is_some_and(|known| snapshot.time.secs_since(known) < self.send_interval_s / 2.0);
            self.timing.arrivals.note_state(snapshot.time, arrived, was_confirmed);
        } else if Some(snapshot.time) != newest_time && self.sender_has_rewound(arrived) {
            self.path.history.clear();
            self.timing.restart();
        }
        let training_interval_s =
            self.timing.training_interval_s().filter(|_| self.settings.predictor.is_none());
        if let Some(last) = &self.last {
            let kept_s =
                self.kept_behind_s.max(if training_interval_s.is_some() { KEPT_FOR_TRAINING_S } else { 0.0 });
            let history = &self.path.history;
            let before = history.newest_time().filter(|&newest| newest <= snapshot.time);
            let before = before.or_else(|| Some(history.around(snapshot.time).0?.snapshot.time));
            self.revised |= before.is_none_or(|before| last.time >= before);
            self.path.history.forget_before(last.time.min(snapshot.time).plus_secs(-kept_s));
        }
        self.path.history.insert(snapshot, signals, self.send_interval_s);
        if Some(snapshot.time) <= newest_time {
            self.path.forget_forecast();
        }
        if let Some(spacing_s) = training_interval_s {
            self.path.learn(spacing_s);
        }
    }

    fn sender_has_rewound(&mut self, arrived: SharedTime) -> bool {
        let since = *self.only_old_states_since.get_or_insert(arrived);
        arrived.secs_since(since).abs() > REWOUND_AFTER_S
    }

    fn teleports_at(&self, time: SharedTime) -> u8 {
        let (before, after) = self.path.history.around(time);
        before.or(after).map_or(0, |held| held.snapshot.teleports)
    }

    fn check_signals(&self, values: &[f64]) -> Result<(), String> {
        if values.len() != self.signals.len() {
            return Err(format!(
                "the track has {} signals, but {} values came",
                self.signals.len(),
                values.len()
            ));
        }
        match self.signals.iter().zip(values).find(|(signal, value)| !signal.range.contains(**value)) {
            Some((signal, value)) => {
                Err(format!("signal {:?} must be {}, not {value}", signal.name, signal.range))
            }
            None => Ok(()),
        }
    }

    fn push_motion(
        &mut self,
        time: SharedTime,
        motion: &Motion,
        signals: &[f64],
        teleports: u8,
        arrived: SharedTime,
    ) {
        let snapshot = match self.path.history.around(time) {
            (Some(held), _) if held.snapshot.time == time => return,
            (Some(before), Some(_)) => {
                RateEstimator::following(before.snapshot).observe(time, motion, teleports)
            }
            (None, Some(_)) => RateEstimator::default().observe(time, motion, teleports),
            (newest, None) => {
                let rates = self.rates.get_or_insert_default();
                if let Some(newest) = newest.filter(|newest| newest.valid_through > newest.snapshot.time) {
                    let time = newest
                        .valid_through
                        .min(time.plus_secs(-self.send_interval_s))
                        .max(newest.snapshot.time);
                    **rates = RateEstimator::following(Snapshot {
                        time,
                        body: newest.carried_on(time),
                        ..newest.snapshot
                    });
                }
                rates.observe(time, motion, teleports)
            }
        };
        self.push_snapshot(&snapshot, signals, arrived);
    }
}
