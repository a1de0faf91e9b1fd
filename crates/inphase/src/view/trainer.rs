//! Feeds the predictor with examples from a track's own history: a past state, and what really followed it.

use super::controls::Controls;
use super::history::History;
use crate::motion::predictor::{Features, Fit, Forecast, HORIZONS_S};
use crate::motion::{Body, Signal, Snapshot};
use crate::time::SharedTime;

/// Across a longer gap between states, the interpolated path is too much of a guess to learn from.
const MAX_GAP_S: f64 = 0.3;
/// A silence is not many seconds of evidence that the entity has changed its ways.
const MAX_FORGOTTEN_S: f64 = 0.5;

#[derive(Clone, Debug)]
pub(super) struct Trainer {
    fit: Fit,
    controls: Controls,
    last_example: Option<SharedTime>,
}

impl Trainer {
    pub fn new(newest: &Snapshot, signals: &[Signal]) -> Self {
        let controls = Controls::among(signals);
        Self { fit: Fit::new(newest, !controls.is_empty()), controls, last_example: None }
    }

    /// The fit, once it has had an example.
    pub fn fit(&self) -> Option<&Fit> {
        self.last_example.map(|_| &self.fit)
    }

    /// What follows a state of `history`, once the fit has had an example.
    pub fn forecast(&self, state: &Snapshot, history: &History) -> Option<Forecast> {
        Some(self.fit()?.forecast(state, &self.features_of(state, history)))
    }

    fn features_of(&self, state: &Snapshot, history: &History) -> Features {
        let mut features = Features::gather(state, history.back_from(state.time).skip(1));
        features.controls = self.controls.at(history, state.time);
        features
    }

    /// Learns from the latest state whose future is known to the longest horizon.
    pub fn learn(&mut self, history: &History, spacing_s: f64) -> Option<()> {
        let latest = history.newest()?.snapshot.time.plus_secs(-HORIZONS_S[HORIZONS_S.len() - 1]);
        let since_last_s =
            |time: SharedTime| self.last_example.map_or(spacing_s, |last| time.secs_since(last).abs());
        if since_last_s(latest) < spacing_s {
            return None;
        }
        let from = history.back_from(latest).next().filter(|from| since_last_s(from.time) >= spacing_s)?;
        let mut outcomes = [Body::default(); HORIZONS_S.len()];
        for (outcome, ahead_s) in outcomes.iter_mut().zip(HORIZONS_S) {
            *outcome = outcome_of(from, ahead_s, history)?;
        }
        let forgotten_s = since_last_s(from.time).min(MAX_FORGOTTEN_S);
        self.fit.learn(&from.body, &self.features_of(from, history), &outcomes, forgotten_s);
        self.last_example = Some(from.time);
        Some(())
    }
}

fn outcome_of(from: &Snapshot, ahead_s: f64, history: &History) -> Option<Body> {
    let time = from.time.plus_secs(ahead_s);
    let (before, after) = history.around(time);
    let (before, after) = (before?, after.or(before.filter(|newest| newest.valid_through >= time))?);
    let known =
        after.snapshot.continues(from) && after.snapshot.time.secs_since(before.valid_through) <= MAX_GAP_S;
    let shift = from.centre_of_gravity - before.snapshot.centre_of_gravity;
    known.then(|| before.towards(after, time).at_offset(shift))
}
