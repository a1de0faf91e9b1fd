//! Ridge regression with forgetting, for three body axes and every horizon at once.
//!
//! Each `DVec3` here is three separate problems, one for each axis. The horizons share their features, so they share one
//! matrix and one factorisation.

use std::array::from_fn;

use glam::DVec3;

use super::horizons::KNOTS;
use crate::motion::Vec3;

/// Several manoeuvres' worth.
const MEMORY_S: f64 = 30.0;
/// The expected error follows the last few seconds.
const ERROR_MEMORY_S: f64 = 4.0;
/// How hard each weight is pulled to its prior, as a fraction of its feature's energy.
const RIDGE: f64 = 0.02;
/// Added to that, so that a feature which has been all but silent keeps its prior. In units of noise squared.
const RIDGE_FLOOR: f64 = 1e4;
/// How much each axis borrows from the other two, so that a first turn benefits from earlier climbs.
const POOLING: f64 = 0.02;
/// An error more than this many times the usual mean square is an outlier, such as a collision, and counts less.
const OUTLIER: f64 = 9.0;
/// The weights change slowly, and solving for them is most of the cost of learning.
const EXAMPLES_PER_SOLVE: u32 = 4;
/// The horizon at which outliers are judged.
const OUTLIER_KNOT: usize = 2;

#[derive(Clone, Debug)]
pub(super) struct Regression<const FEATURES: usize> {
    /// The lower triangle of the sum of each feature times each other.
    energy: [[DVec3; FEATURES]; FEATURES],
    /// The sum of each feature times what the prior left unexplained.
    evidence: [[DVec3; FEATURES]; KNOTS],
    prior: [[f64; FEATURES]; KNOTS],
    /// What is added to the prior.
    learnt: [[DVec3; FEATURES]; KNOTS],
    /// The root of each feature's energy, which is about the largest that it has been.
    reach: [DVec3; FEATURES],
    mean_square_errors: [f64; KNOTS],
    noise_squared: f64,
    examples: u32,
}

impl<const FEATURES: usize> Regression<FEATURES> {
    pub fn new(prior: [[f64; FEATURES]; KNOTS], noise: f64) -> Self {
        Self {
            energy: [[DVec3::ZERO; FEATURES]; FEATURES],
            evidence: [[DVec3::ZERO; FEATURES]; KNOTS],
            prior,
            learnt: [[DVec3::ZERO; FEATURES]; KNOTS],
            reach: [DVec3::ZERO; FEATURES],
            mean_square_errors: [0.0; KNOTS],
            noise_squared: noise * noise,
            examples: 0,
        }
    }

    /// The departure at each horizon. What was learnt of a feature counts only up to the size that it was learnt at, or a
    /// first few examples at a crawl would decide the forecast at speed.
    pub fn predict(&self, features: &[DVec3; FEATURES]) -> [DVec3; KNOTS] {
        let clamped: [DVec3; FEATURES] =
            from_fn(|feature| features[feature].clamp(-self.reach[feature], self.reach[feature]));
        from_fn(|knot| expected(&self.prior[knot], features) + weighted_sum(&self.learnt[knot], &clamped))
    }

    pub fn mean_square_errors(&self) -> &[f64; KNOTS] {
        &self.mean_square_errors
    }

    pub fn learn(&mut self, features: &[DVec3; FEATURES], outcomes: &[Vec3; KNOTS], since_last_s: f64) {
        self.examples = self.examples.wrapping_add(1);
        let trust = self.score(features, outcomes, since_last_s);
        let kept = MEMORY_S / (MEMORY_S + since_last_s);
        let trusted = features.map(|feature| feature * trust);
        for (index, row) in self.energy.iter_mut().enumerate() {
            for (sum, other) in row[..=index].iter_mut().zip(features) {
                *sum = *sum * kept + trusted[index] * *other;
            }
        }
        for ((row, prior), outcome) in self.evidence.iter_mut().zip(&self.prior).zip(outcomes) {
            let unexplained = outcome.glam() - expected(prior, features);
            for (sum, feature) in row.iter_mut().zip(&trusted) {
                *sum = *sum * kept + *feature * unexplained;
            }
        }
        if self.examples.is_multiple_of(EXAMPLES_PER_SOLVE) {
            self.solve();
        }
    }

    /// Scores the present weights on an example that they have not seen, and says how much the example should count.
    fn score(&mut self, features: &[DVec3; FEATURES], outcomes: &[Vec3; KNOTS], since_last_s: f64) -> f64 {
        let predicted = self.predict(features);
        let errors: [f64; KNOTS] = from_fn(|knot| predicted[knot].distance_squared(outcomes[knot].glam()));
        let limit = OUTLIER * (self.mean_square_errors[OUTLIER_KNOT] + self.noise_squared);
        let trust = if self.examples == 1 { 1.0 } else { (limit / errors[OUTLIER_KNOT]).min(1.0) };
        let gain =
            (since_last_s / (since_last_s + ERROR_MEMORY_S)).max(1.0 / f64::from(self.examples.max(1)));
        for (mean, error) in self.mean_square_errors.iter_mut().zip(errors) {
            *mean += (error * trust - *mean) * gain;
        }
        trust
    }

    /// Solves the normal equations by an LDLᵀ factorisation, which the ridge keeps positive definite.
    fn solve(&mut self) {
        let mut lower = self.energy.map(|row| row.map(pooled));
        let mut inverse_diagonal = [DVec3::ZERO; FEATURES];
        for row in 0..FEATURES {
            self.reach[row] = lower[row][row].map(f64::sqrt);
            lower[row][row] = lower[row][row] * (1.0 + RIDGE) + RIDGE_FLOOR * self.noise_squared;
            let mut unscaled = lower[row];
            for column in 0..=row {
                let known = weighted_sum(&unscaled[..column], &lower[column][..column]);
                unscaled[column] -= known;
                lower[row][column] = unscaled[column] * inverse_diagonal[column];
            }
            inverse_diagonal[row] = unscaled[row].recip();
        }
        for knot in 0..KNOTS {
            let mut change = self.evidence[knot].map(pooled);
            for row in 0..FEATURES {
                let known = weighted_sum(&lower[row][..row], &change[..row]);
                change[row] -= known;
            }
            for row in (0..FEATURES).rev() {
                let known: DVec3 = (row + 1..FEATURES).map(|below| lower[below][row] * change[below]).sum();
                change[row] = change[row] * inverse_diagonal[row] - known;
            }
            self.learnt[knot] = change;
        }
    }
}

fn pooled(sums: DVec3) -> DVec3 {
    sums + POOLING * sums.element_sum()
}

#[inline]
fn weighted_sum(weights: &[DVec3], features: &[DVec3]) -> DVec3 {
    weights.iter().zip(features).map(|(weight, feature)| *weight * *feature).sum()
}

/// The departure that a prior gives.
#[inline]
pub(super) fn expected(prior: &[f64], features: &[DVec3]) -> DVec3 {
    prior.iter().zip(features).map(|(weight, feature)| *feature * *weight).sum()
}
