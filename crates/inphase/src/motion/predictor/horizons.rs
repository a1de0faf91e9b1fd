//! How far ahead the predictor is fitted.

/// The horizons that are fitted; a spline joins them. They span a local link to the far side of the world.
pub(crate) const HORIZONS_S: [f64; KNOTS] = [0.06, 0.13, 0.22, 0.36, 0.6];
pub(super) const KNOTS: usize = 5;
