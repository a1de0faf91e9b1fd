//! One prediction, made once for each newest state: a smooth curve through the departures at the fitted horizons.

use glam::DVec3;

use super::horizons::{HORIZONS_S, KNOTS};
use crate::motion::curve::Hermite;
use crate::motion::{Body, Quat, Snapshot, Vec3};

/// A state confirmed for longer than this has shown that it is not departing from a straight line as forecast.
const TRUSTED_WHILE_CONFIRMED_S: f64 = 0.15;

/// Where the velocity along the track passes through zero, a body that is braking has less than this share of its speed
/// left. One with more is swerving, or near the top of an arc.
const BRAKED_TO: f64 = 0.3;
/// Finds the instant of a stop to a microsecond or so.
const BISECTIONS: u32 = 16;

/// How a body is expected to depart from constant velocity and spin, in the world frame.
#[derive(Clone, Debug)]
pub(crate) struct Forecast {
    moved: Spline,
    turned: Spline,
    /// When it comes to rest, and stays there.
    stops_after_s: f64,
}

impl Forecast {
    /// The departures are in body axes. A body that is still has none.
    ///
    /// Braking ends at rest, unless the body `reverses`, as a swing does or a ball that is thrown straight up.
    /// `furthest_error_m` is how well it has been predicted at the last horizon.
    pub(super) fn new(
        newest: &Snapshot,
        moved: Option<[DVec3; KNOTS]>,
        turned: Option<[DVec3; KNOTS]>,
        reverses: bool,
        furthest_error_m: f64,
    ) -> Self {
        let to_world = newest.body.rotation;
        let mut moved = Spline::through(moved, to_world);
        moved.keep_curving(furthest_error_m);
        let stops_after_s = if reverses { None } else { moved.cancels_after_s(newest.body.velocity) };
        Self {
            moved,
            turned: Spline::through(turned, to_world),
            stops_after_s: stops_after_s.unwrap_or(f64::INFINITY),
        }
    }

    /// Where the body of the newest state is `ahead_s` after the `confirmed_s` in which it is known to have kept
    /// its velocity and spin.
    pub fn carry(&self, newest: &Body, confirmed_s: f64, ahead_s: f64) -> Body {
        let body = self.carry_without_stopping(newest, confirmed_s, ahead_s);
        // A body that was confirmed to keep its velocity was not braking.
        if confirmed_s + ahead_s <= self.stops_after_s || confirmed_s > self.stops_after_s {
            return body;
        }
        let position =
            self.carry_without_stopping(newest, confirmed_s, self.stops_after_s - confirmed_s).position;
        Body { position, velocity: Vec3::ZERO, ..body }
    }

    fn carry_without_stopping(&self, newest: &Body, confirmed_s: f64, ahead_s: f64) -> Body {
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

/// Starts at zero, and passes through a value at each horizon.
#[derive(Clone, Debug, Default)]
struct Spline {
    values: [Vec3; KNOTS + 1],
    /// What it keeps after the last horizon.
    last_acceleration: Vec3,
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

    /// Goes on curving after the last horizon, in so far as the departure there exceeds the usual `error`: wholly for
    /// an airliner in a turn, and not at all for a person.
    fn keep_curving(&mut self, error: f64) {
        let departure = self.values[KNOTS].length();
        if departure > error {
            let change = self.rate_at_knot(KNOTS) - self.rate_at_knot(KNOTS - 1);
            let trust = 1.0 - error / departure;
            self.last_acceleration = change * (trust / (TIMES_S[KNOTS] - TIMES_S[KNOTS - 1]));
        }
    }

    fn at(&self, ahead_s: f64) -> (Vec3, Vec3) {
        let Some(end) = (1..=KNOTS).find(|knot| ahead_s <= TIMES_S[*knot]) else {
            let rate = self.rate_at_knot(KNOTS);
            let beyond_s = ahead_s - TIMES_S[KNOTS];
            let gained = self.last_acceleration * beyond_s;
            return (self.values[KNOTS] + (rate + gained / 2.0) * beyond_s, rate + gained);
        };
        let start = end - 1;
        let curve = Hermite::new(ahead_s - TIMES_S[start], TIMES_S[end] - TIMES_S[start]);
        let change = self.values[end] - self.values[start];
        let (moved, rate) = curve.at(change, self.rate_at_knot(start), self.rate_at_knot(end));
        (self.values[start] + moved, rate)
    }

    /// When its rate first brings a body with this velocity to rest.
    fn cancels_after_s(&self, velocity: Vec3) -> Option<f64> {
        let has_reversed = |rate: Vec3| (velocity + rate).dot(velocity) < 0.0;
        let knot = (1..=KNOTS).find(|knot| has_reversed(self.rate_at_knot(*knot)))?;
        let (mut before_s, mut after_s) = (TIMES_S[knot - 1], TIMES_S[knot]);
        for _ in 0..BISECTIONS {
            let middle_s = (before_s + after_s) / 2.0;
            if has_reversed(self.at(middle_s).1) {
                after_s = middle_s;
            } else {
                before_s = middle_s;
            }
        }
        let left = velocity + self.at(before_s).1;
        let sideways = left.cross(velocity).length() / velocity.length_squared();
        (sideways < BRAKED_TO).then_some(before_s)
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
