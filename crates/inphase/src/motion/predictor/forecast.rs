//! One prediction, made once for each newest state: a smooth curve through the departures at the fitted horizons.

use glam::DVec3;

use super::horizons::{HORIZONS_S, KNOTS};
use crate::motion::curve::Hermite;
use crate::motion::{Body, Quat, Snapshot, Vec3};

/// A state confirmed for longer than this has shown that it is not departing from a straight line as forecast.
const TRUSTED_WHILE_CONFIRMED_S: f64 = 0.15;

/// How a body is expected to depart from constant velocity and spin, in the world frame.
#[derive(Clone, Debug)]
pub(crate) struct Forecast {
    moved: Spline,
    turned: Spline,
}

impl Forecast {
    /// The departures are in body axes. A body that is still has none.
    pub(super) fn new(
        newest: &Snapshot,
        moved: Option<[DVec3; KNOTS]>,
        turned: Option<[DVec3; KNOTS]>,
    ) -> Self {
        let to_world = newest.body.rotation;
        Self { moved: Spline::through(moved, to_world), turned: Spline::through(turned, to_world) }
    }

    /// Where the body of the newest state is `ahead_s` after the `confirmed_s` in which it is known to have kept
    /// its velocity and spin.
    pub fn carry(&self, newest: &Body, confirmed_s: f64, ahead_s: f64) -> Body {
        let trusted_s = confirmed_s.min(TRUSTED_WHILE_CONFIRMED_S);
        let departure = |spline: &Spline| {
            let (value, rate) = spline.at(trusted_s + ahead_s);
            if confirmed_s == 0.0 {
                return (value, rate);
            }
            let trust = (trusted_s / confirmed_s) * (trusted_s / confirmed_s);
            ((value - spline.at(trusted_s).0) * trust, rate * trust)
        };
        let ((moved, faster), (turned, spun)) = (departure(&self.moved), departure(&self.turned));
        let straight = newest.after(confirmed_s + ahead_s);
        Body {
            position: straight.position + moved,
            rotation: straight.rotation.turned_by(turned),
            velocity: straight.velocity + faster,
            spin: straight.spin + spun,
        }
    }
}

/// Starts at zero, passes through a value at each horizon, and goes straight on after the last.
#[derive(Clone, Debug, Default)]
struct Spline {
    values: [Vec3; KNOTS + 1],
}

const TIMES_S: [f64; KNOTS + 1] = {
    let mut times_s = [0.0; KNOTS + 1];
    times_s.split_at_mut(1).1.copy_from_slice(&HORIZONS_S);
    times_s
};

impl Spline {
    fn through(departures: Option<[DVec3; KNOTS]>, to_world: Quat) -> Self {
        let mut spline = Self::default();
        for (value, departure) in spline.values[1..].iter_mut().zip(departures.into_iter().flatten()) {
            *value = to_world * Vec3::from_glam(departure);
        }
        spline
    }

    fn at(&self, ahead_s: f64) -> (Vec3, Vec3) {
        let Some(end) = (1..=KNOTS).find(|knot| ahead_s <= TIMES_S[*knot]) else {
            let rate = self.rate_at_knot(KNOTS);
            return (self.values[KNOTS] + rate * (ahead_s - TIMES_S[KNOTS]), rate);
        };
        let start = end - 1;
        let curve = Hermite::new(ahead_s - TIMES_S[start], TIMES_S[end] - TIMES_S[start]);
        let change = self.values[end] - self.values[start];
        let (moved, rate) = curve.at(change, self.rate_at_knot(start), self.rate_at_knot(end));
        (self.values[start] + moved, rate)
    }

    /// The slope of the parabola through the nearest three knots, so that a constant acceleration is kept exactly.
    fn rate_at_knot(&self, knot: usize) -> Vec3 {
        let first = knot.clamp(1, KNOTS - 1) - 1;
        let slope =
            |from: usize| (self.values[from + 1] - self.values[from]) / (TIMES_S[from + 1] - TIMES_S[from]);
        let bend = (slope(first + 1) - slope(first)) / (TIMES_S[first + 2] - TIMES_S[first]);
        slope(first) + bend * (2.0 * TIMES_S[knot] - TIMES_S[first] - TIMES_S[first + 1])
    }
}
