//! The path between two states: cubic Hermite curves, so that turns stay curved and speed has no steps.

use std::f64::consts::FRAC_PI_2;

use super::{Body, Quat, Snapshot, Vec3};

/// Up to this turn between two states, a cubic on the quaternion's components is right to 0.02 degrees.
const MAX_CUBIC_TURN_RAD: f64 = 1.0;

/// The weights of a cubic Hermite curve at one point, for its value and for its slope.
#[derive(Clone, Copy)]
pub(crate) struct Hermite {
    value: [f64; 3],
    slope: [f64; 3],
}

impl Hermite {
    #[inline]
    pub fn new(elapsed_s: f64, span_s: f64) -> Self {
        let per_second = 1.0 / span_s;
        let done = elapsed_s * per_second;
        let left = 1.0 - done;
        Self {
            value: [done * done * (3.0 - 2.0 * done), elapsed_s * left * left, -elapsed_s * done * left],
            slope: [6.0 * done * left * per_second, left * (1.0 - 3.0 * done), done * (3.0 * done - 2.0)],
        }
    }

    /// The change since the start and its rate, given the whole change and the rates at the two ends.
    #[inline]
    pub fn at(self, change: Vec3, start_rate: Vec3, end_rate: Vec3) -> (Vec3, Vec3) {
        let mix = |weights: [f64; 3]| change * weights[0] + start_rate * weights[1] + end_rate * weights[2];
        (mix(self.value), mix(self.slope))
    }
}

/// The body `elapsed_s` along a path that takes `span_s` from one state to the next.
#[inline(always)]
pub(crate) fn interpolate(from: &Body, to: &Body, elapsed_s: f64, span_s: f64) -> Body {
    let curve = Hermite::new(elapsed_s, span_s);
    let (moved, velocity) = curve.at(to.position - from.position, from.velocity, to.velocity);
    let fastest_spin_squared = from.spin.length_squared().max(to.spin.length_squared());
    let rotation = if fastest_spin_squared * span_s * span_s <= MAX_CUBIC_TURN_RAD * MAX_CUBIC_TURN_RAD {
        cubic_rotation(from, to, curve)
    } else {
        fast_rotation(from, to, elapsed_s, span_s, curve.value[0])
    };
    let spin = from.spin.lerp(to.spin, elapsed_s / span_s);
    Body { position: from.position + moved, rotation, velocity, spin }
}

/// Each end's own spin says which way round, and how many times, the body turned. Where the two disagree, a blend of
/// their stories would flip half-way, so the slower is believed and the rest is made up the shorter way round.
fn fast_rotation(from: &Body, to: &Body, elapsed_s: f64, span_s: f64, arrived: f64) -> Quat {
    let stories = |at_s: f64| (from.after(at_s).rotation, to.after(at_s - span_s).rotation);
    let (one, other) = stories(span_s / 2.0);
    if from.spin.distance(to.spin) * span_s < FRAC_PI_2 && one.angle_between(other) < FRAC_PI_2 {
        let (one, other) = stories(elapsed_s);
        return one.slerp(other, arrived);
    }
    let spin = if from.spin.length_squared() < to.spin.length_squared() { from.spin } else { to.spin };
    let rest = from.rotation.turned_by(spin * span_s).turn_to(to.rotation);
    from.rotation.turned_by(spin * elapsed_s).turned_by(rest * arrived)
}

/// Needs no trigonometry, which would be most of the cost of a buffered view.
#[inline]
fn cubic_rotation(from: &Body, to: &Body, curve: Hermite) -> Quat {
    let start = from.rotation.glam();
    let end = to.rotation.glam() * 1f64.copysign(start.dot(to.rotation.glam()));
    let half = |spin: Vec3, weight: f64, scalar: f64| {
        let part = spin * (0.5 * weight);
        Quat::from_xyzw(part.x, part.y, part.z, scalar).glam()
    };
    let [arrived, start_weight, end_weight] = curve.value;
    let sum = half(from.spin, start_weight, 1.0 - arrived) * start + half(to.spin, end_weight, arrived) * end;
    // The square root of the standard library is exact, and is one instruction where libm's is a call.
    let unit = sum * sum.length_squared().sqrt().recip();
    Quat::from_xyzw(unit.x, unit.y, unit.z, unit.w)
}

/// The body on the straight path between two states, for when their rates say nothing about the way between.
pub(crate) fn interpolate_linearly(from: &Body, to: &Body, elapsed_s: f64, span_s: f64) -> Body {
    let velocity = (to.position - from.position) / span_s;
    Body { velocity, spin: from.rotation.turn_to(to.rotation) / span_s, ..*from }.after(elapsed_s)
}

impl Snapshot {
    /// A guess at the state up to a second or so away, from this state alone. It is exact in a steady turn.
    pub fn carried_to(&self, time: crate::time::SharedTime) -> Self {
        let seconds = time.secs_since(self.time);
        let mut body = self.body.after(seconds);
        let Some(acceleration) = self.acceleration else { return Self { time, body, ..*self } };

        // The acceleration swings round with the path, but no faster than the body turns: a thrown ball's does not.
        let velocity = self.body.velocity;
        let axis = velocity.cross(acceleration).normalize_or_zero();
        let path_rate =
            velocity.cross(acceleration).length() / velocity.length_squared().max(f64::MIN_POSITIVE);
        let angle = path_rate.min(self.body.spin.length()) * seconds;
        let [cos_once, sin_once, cos_twice, sin_twice] = swing_integrals(angle);
        let sideways = axis.cross(acceleration);
        body.position += (acceleration * cos_twice + sideways * sin_twice) * (seconds * seconds);
        body.velocity += (acceleration * cos_once + sideways * sin_once) * seconds;
        let swung = Quat::from_scaled_axis(axis * angle) * acceleration;
        Self { time, body, acceleration: Some(swung), ..*self }
    }
}

/// The first and second integrals, over a unit of time, of the cosine and sine of a steady turn through `angle`.
fn swing_integrals(angle: f64) -> [f64; 4] {
    if angle.abs() < 1e-3 {
        return [1.0, angle / 2.0, 0.5, angle / 6.0];
    }
    let (sin, cos) = libm::sincos(angle);
    [sin / angle, (1.0 - cos) / angle, (1.0 - cos) / (angle * angle), (angle - sin) / (angle * angle)]
}
