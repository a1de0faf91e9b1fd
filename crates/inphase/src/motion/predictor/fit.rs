//! One entity's fitted predictor: a regression for position and another for attitude.

use glam::DVec3;

use super::features::{self, Features};
use super::forecast::Forecast;
use super::horizons::{HORIZONS_S, KNOTS};
use super::regression::{Regression, expected};
use super::reversals::Reversals;
use crate::motion::{Body, Snapshot, Vec3};

/// Errors below these are rounding, in metres and radians.
const POSITION_NOISE: f64 = 0.002;
const ATTITUDE_NOISE: f64 = 0.001;

/// What has been learnt about one entity.
#[derive(Clone, Debug)]
pub(crate) struct Fit {
    position: PositionFit,
    attitude: Regression<{ features::ATTITUDE }>,
    reversals: Reversals,
}

/// The cost grows as the square of the number of features, so an entity with no controls does not pay for them.
#[derive(Clone, Debug)]
enum PositionFit {
    Plain(Box<Regression<{ features::POSITION }>>),
    Piloted(Box<Regression<{ features::PILOTED_POSITION }>>),
}

impl PositionFit {
    fn new(newest: &Snapshot, has_controls: bool) -> Self {
        if has_controls {
            Self::Piloted(Box::new(Regression::new(features::position_prior(newest), POSITION_NOISE)))
        } else {
            Self::Plain(Box::new(Regression::new(features::position_prior(newest), POSITION_NOISE)))
        }
    }

    fn learn(&mut self, features: &Features, moved: &[Vec3; KNOTS], since_last_s: f64) -> Option<()> {
        match self {
            Self::Plain(fit) => fit.learn(features.position.as_ref()?, moved, since_last_s),
            Self::Piloted(fit) => fit.learn(&features.piloted_position()?, moved, since_last_s),
        }
        Some(())
    }

    fn predict(&self, features: &Features) -> Option<[DVec3; KNOTS]> {
        Some(match self {
            Self::Plain(fit) => fit.predict(features.position.as_ref()?),
            Self::Piloted(fit) => fit.predict(&features.piloted_position()?),
        })
    }

    fn mean_square_errors(&self) -> &[f64; KNOTS] {
        match self {
            Self::Plain(fit) => fit.mean_square_errors(),
            Self::Piloted(fit) => fit.mean_square_errors(),
        }
    }
}

impl Fit {
    pub fn new(newest: &Snapshot, has_controls: bool) -> Self {
        Self {
            position: PositionFit::new(newest, has_controls),
            attitude: Regression::new(features::attitude_prior(newest), ATTITUDE_NOISE),
            reversals: Reversals::default(),
        }
    }

    /// Learns from a past state, its features, and where the body really was at each horizon after it.
    pub fn learn(&mut self, from: &Body, features: &Features, outcomes: &[Body; KNOTS], since_last_s: f64) {
        let to_body = from.rotation.inverse();
        let departures = |of: &dyn Fn(&Body, f64) -> Vec3| {
            std::array::from_fn(|knot| to_body * of(&outcomes[knot], HORIZONS_S[knot]))
        };
        if features.position.is_some() {
            let moved = departures(&|body, seconds| body.position - from.position - from.velocity * seconds);
            self.position.learn(features, &moved, since_last_s);
            self.reversals.learn(from, outcomes);
        }
        if let Some(features) = &features.attitude {
            let turned = departures(&|body, seconds| from.after(seconds).rotation.turn_to(body.rotation));
            self.attitude.learn(features, &turned, since_last_s);
        }
    }

    pub fn forecast(&self, newest: &Snapshot, features: &Features) -> Forecast {
        Forecast::new(
            newest,
            self.position.predict(features),
            features.attitude.as_ref().map(|features| self.attitude.predict(features)),
            self.reversals.are_likely(&newest.body),
            self.position.mean_square_errors()[KNOTS - 1].sqrt(),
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

    /// The forecast for an entity about which nothing has been learnt.
    pub fn prior_forecast(newest: &Snapshot, features: &Features) -> Forecast {
        let position = features::position_prior::<{ features::POSITION }>(newest);
        let attitude = features::attitude_prior(newest);
        Forecast::new(
            newest,
            features.position.as_ref().map(|features| position.map(|prior| expected(&prior, features))),
            features.attitude.as_ref().map(|features| attitude.map(|prior| expected(&prior, features))),
            false,
            f64::INFINITY,
        )
    }
}
