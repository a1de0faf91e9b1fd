//! Predicting past an entity's newest state.
//!
//! No fixed formula suits every mover: acceleration is most of the answer for an airliner, and doubles the error for
//! a person on foot. So each entity gets a small linear predictor that is fitted while it runs. A few clues are taken
//! from its last states, and ridge regression learns, for each body axis and each of a few horizons, how much of each
//! clue has been showing up in its departure from a straight line and a constant spin.

mod clues;
mod custom;
mod forecast;
mod regression;

use super::{Body, Snapshot, Vec3};
pub(crate) use clues::Clues;
pub use custom::{CustomPredictor, Predictor};
pub(crate) use forecast::Forecast;
use regression::{Regression, expected};

/// The horizons that are fitted; a spline joins them. They span a local link to the far side of the world.
pub(crate) const HORIZONS_S: [f64; KNOTS] = [0.06, 0.13, 0.22, 0.36, 0.6];
const KNOTS: usize = 5;
/// Errors below these are rounding, in metres and radians.
const POSITION_NOISE: f64 = 0.002;
const ATTITUDE_NOISE: f64 = 0.001;

/// What has been learnt about one entity.
#[derive(Clone, Debug)]
pub(crate) struct Fit {
    position: Regression<{ clues::POSITION }>,
    attitude: Regression<{ clues::ATTITUDE }>,
}

impl Fit {
    pub fn new(newest: &Snapshot) -> Self {
        Self {
            position: Regression::new(clues::position_prior(newest), POSITION_NOISE),
            attitude: Regression::new(clues::attitude_prior(newest), ATTITUDE_NOISE),
        }
    }

    /// Learns from a past state, its clues, and where the body really was at each horizon after it.
    pub fn learn(&mut self, from: &Body, clues: &Clues, outcomes: &[Body; KNOTS], since_last_s: f64) {
        let to_body = from.rotation.inverse();
        let departures = |of: &dyn Fn(&Body, f64) -> Vec3| {
            std::array::from_fn(|knot| to_body * of(&outcomes[knot], HORIZONS_S[knot]))
        };
        if let Some(clues) = &clues.position {
            let moved = departures(&|body, seconds| body.position - from.position - from.velocity * seconds);
            self.position.learn(clues, &moved, since_last_s);
        }
        if let Some(clues) = &clues.attitude {
            let turned = departures(&|body, seconds| from.after(seconds).rotation.turn_to(body.rotation));
            self.attitude.learn(clues, &turned, since_last_s);
        }
    }

    pub fn forecast(&self, newest: &Snapshot, clues: &Clues) -> Forecast {
        Forecast::new(
            newest,
            clues.position.as_ref().map(|clues| self.position.predict(clues)),
            clues.attitude.as_ref().map(|clues| self.attitude.predict(clues)),
        )
    }

    /// The root-mean-square error of recent predictions of position this far ahead.
    pub fn expected_error_m(&self, ahead_s: f64) -> f64 {
        let knot = HORIZONS_S[..KNOTS - 1].partition_point(|horizon_s| *horizon_s < ahead_s);
        let (errors, after_s) = (self.position.mean_square_errors(), HORIZONS_S[knot]);
        if knot == 0 || ahead_s > after_s {
            // Outside the fitted horizons, the error is taken to be that of a wrong acceleration.
            return errors[knot].sqrt() * (ahead_s / after_s) * (ahead_s / after_s);
        }
        let fraction = (ahead_s - HORIZONS_S[knot - 1]) / (after_s - HORIZONS_S[knot - 1]);
        errors[knot - 1].sqrt() * (1.0 - fraction) + errors[knot].sqrt() * fraction
    }

    /// The longest horizon whose expected error is within `error_m`, to the nearest 10 ms.
    pub fn horizon_within_s(&self, error_m: f64) -> f64 {
        let horizons = (1..).map(|step| f64::from(step) * 0.01).take_while(|s| *s <= HORIZONS_S[KNOTS - 1]);
        horizons.take_while(|ahead_s| self.expected_error_m(*ahead_s) <= error_m).last().unwrap_or(0.0)
    }
}

impl Forecast {
    /// The forecast for an entity about which nothing has been learnt.
    pub fn unfitted(newest: &Snapshot, clues: &Clues) -> Self {
        let (position, attitude) = (clues::position_prior(newest), clues::attitude_prior(newest));
        Self::new(
            newest,
            clues.position.as_ref().map(|clues| position.map(|prior| expected(&prior, clues))),
            clues.attitude.as_ref().map(|clues| attitude.map(|prior| expected(&prior, clues))),
        )
    }
}
