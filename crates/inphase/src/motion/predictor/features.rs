//! What an entity's last few states suggest about its next, and how far each feature is trusted before any fitting.

use glam::DVec3;

use super::horizons::{HORIZONS_S, KNOTS};
use crate::motion::{Snapshot, Vec3};

pub(super) const POSITION: usize = 16;
pub(super) const ATTITUDE: usize = 8;
/// A stick's two axes, the pedals and the throttle.
pub(crate) const MAX_CONTROLS: usize = 4;
/// Each control adds its value and its rate.
pub(super) const PILOTED_POSITION: usize = POSITION + 2 * MAX_CONTROLS;
/// The least time between the states that are compared, newest first. Closer ones differ mostly by rounding.
const GAPS_S: [f64; STEPS] = [0.03, 0.03, 0.03, 0.12];
const STEPS: usize = 4;
/// A state further back than this says nothing about now.
const MAX_GAP_S: f64 = 3.0;
/// How long an acceleration is first assumed to last. One worked out from poses alone is mostly noise.
const REPORTED_ACCELERATION_LASTS_S: f64 = 100.0;
const DERIVED_ACCELERATION_LASTS_S: f64 = 0.03;
const ANGULAR_ACCELERATION_LASTS_S: f64 = 0.08;
/// What is beyond about 10 g is a shock, such as a collision or a step up a stair, and is a feature of its own. Left in,
/// one shock would outweigh minutes of ordinary examples.
const MAX_SUSTAINED_MPS2: f64 = 100.0;
/// Turns a velocity into something the size of an acceleration, so that one ridge floor suits every feature.
const PER_STEP: f64 = 10.0;
/// A change of acceleration counts as a trend up to this size. A larger one is more often a bump.
const MAX_TREND_MPS2: f64 = 2.0;
/// The features that depend on speed are scaled by these: a run, and a car in town.
const RUNNING_MPS: f64 = 5.0;
const DRIVING_MPS: f64 = 20.0;

/// Vectors in body axes, scaled to be like accelerations. A body that is still has none, and so stays still.
pub(crate) struct Features {
    pub(super) position: Option<[DVec3; POSITION]>,
    pub(super) attitude: Option<[DVec3; ATTITUDE]>,
    /// A pilot moves the controls before the vehicle answers them.
    pub controls: [Control; MAX_CONTROLS],
}

/// One of the pilot's controls, in its own units.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Control {
    pub value: f64,
    pub rate: f64,
}

/// What happened between two states.
#[derive(Clone, Copy)]
struct Step {
    acceleration: Vec3,
    angular_acceleration: Vec3,
    /// How much faster the pose really changed than the rates said.
    velocity_mismatch: Vec3,
    spin_mismatch: Vec3,
}

impl Features {
    /// `earlier` gives the states before `newest`, latest first.
    pub fn gather<'a>(newest: &'a Snapshot, earlier: impl Iterator<Item = &'a Snapshot>) -> Self {
        let [last, second, third, older] = steps(newest, earlier);
        let (velocity, spin) = (newest.body.velocity, newest.body.spin);
        let acceleration = newest.acceleration.unwrap_or(last.acceleration);
        let angular_acceleration = newest.angular_acceleration.unwrap_or(last.angular_acceleration);
        let limit = MAX_SUSTAINED_MPS2 * newest.time_scale * newest.time_scale;
        let sustained = |acceleration: Vec3| {
            let size = acceleration.length();
            if size > limit { acceleration * (limit / size) } else { acceleration }
        };
        let shocks = [acceleration, last.acceleration].map(|whole| whole - sustained(whole));
        let acceleration = sustained(acceleration);
        let [last, second, third, older] = [last, second, third, older]
            .map(|step| Step { acceleration: sustained(step.acceleration), ..step });
        let position = [
            acceleration,
            spin.cross(acceleration),
            acceleration - last.acceleration,
            last.acceleration - second.acceleration,
            second.acceleration - third.acceleration,
            third.acceleration - older.acceleration,
            spin.cross(velocity) - acceleration,
            angular_acceleration.cross(velocity) / PER_STEP,
            last.velocity_mismatch * PER_STEP,
            (second.velocity_mismatch + third.velocity_mismatch + older.velocity_mismatch) * (PER_STEP / 3.0),
            velocity,
            shocks[0],
            shocks[1],
            // With these a linear fit can tell fast from slow, and a trend from a bump.
            velocity.normalize_or_zero() * RUNNING_MPS,
            acceleration * (velocity.length() / DRIVING_MPS),
            (acceleration - second.acceleration).clamp_length_max(MAX_TREND_MPS2),
        ];
        let attitude = [
            angular_acceleration,
            angular_acceleration - last.angular_acceleration,
            second.angular_acceleration,
            third.angular_acceleration,
            older.angular_acceleration,
            last.spin_mismatch * PER_STEP,
            second.spin_mismatch * PER_STEP,
            spin,
        ];
        let to_body = glam::DMat3::from_quat(newest.body.rotation.inverse().glam());
        let in_body_axes = |feature: Vec3| to_body * feature.glam();
        let changing =
            |rate: Vec3, sent: Option<Vec3>| rate != Vec3::ZERO || sent.unwrap_or_default() != Vec3::ZERO;
        Self {
            position: changing(velocity, newest.acceleration).then(|| position.map(in_body_axes)),
            attitude: changing(spin, newest.angular_acceleration).then(|| attitude.map(in_body_axes)),
            controls: Default::default(),
        }
    }

    /// The features of position, and then the controls, any of which may move any axis.
    pub(super) fn piloted_position(&self) -> Option<[DVec3; PILOTED_POSITION]> {
        let mut features = [DVec3::ZERO; PILOTED_POSITION];
        let (position, controls) = features.split_at_mut(POSITION);
        position.copy_from_slice(self.position.as_ref()?);
        for (pair, control) in controls.chunks_exact_mut(2).zip(&self.controls) {
            pair[0] = DVec3::splat(control.value * PER_STEP);
            pair[1] = DVec3::splat(control.rate);
        }
        Some(features)
    }
}

/// The last few steps, latest first. Where the history runs out, the last known one is repeated.
fn steps<'a>(newest: &'a Snapshot, earlier: impl Iterator<Item = &'a Snapshot>) -> [Step; STEPS] {
    let mut earlier = earlier.take_while(|state| state.continues(newest));
    let mut end = newest;
    let mut step = Step {
        acceleration: newest.acceleration.unwrap_or_default(),
        angular_acceleration: newest.angular_acceleration.unwrap_or_default(),
        velocity_mismatch: Vec3::ZERO,
        spin_mismatch: Vec3::ZERO,
    };
    GAPS_S.map(|gap_s| {
        let start = earlier.find(|state| end.time.secs_since(state.time) >= gap_s);
        if let Some(start) = start.filter(|start| end.time.secs_since(start.time) <= MAX_GAP_S) {
            step = Step::between(start, end);
            end = start;
        }
        step
    })
}

impl Step {
    fn between(start: &Snapshot, end: &Snapshot) -> Self {
        let per_second = 1.0 / end.time.secs_since(start.time);
        let (from, to) = (start.body_about(end.centre_of_gravity), end.body);
        Self {
            acceleration: (to.velocity - from.velocity) * per_second,
            angular_acceleration: (to.spin - from.spin) * per_second,
            velocity_mismatch: (to.position - from.position) * per_second
                - from.velocity.lerp(to.velocity, 0.5),
            spin_mismatch: from.rotation.turn_to(to.rotation) * per_second - from.spin.lerp(to.spin, 0.5),
        }
    }
}

/// A constant acceleration that turns with the body, which is right in a steady turn.
pub(super) fn position_prior<const FEATURES: usize>(newest: &Snapshot) -> [[f64; FEATURES]; KNOTS] {
    let lasts_s =
        if newest.velocity_is_derived { DERIVED_ACCELERATION_LASTS_S } else { REPORTED_ACCELERATION_LASTS_S };
    HORIZONS_S.map(|ahead_s| {
        let mut weights = [0.0; FEATURES];
        weights[0] = distance_from_unit_acceleration(ahead_s, lasts_s);
        weights[1] = weights[0] * ahead_s / 3.0;
        weights
    })
}

pub(super) fn attitude_prior(newest: &Snapshot) -> [[f64; ATTITUDE]; KNOTS] {
    let lasts_s =
        if newest.spin_is_derived { DERIVED_ACCELERATION_LASTS_S } else { ANGULAR_ACCELERATION_LASTS_S };
    HORIZONS_S.map(|ahead_s| {
        let mut weights = [0.0; ATTITUDE];
        weights[0] = distance_from_unit_acceleration(ahead_s, lasts_s);
        weights
    })
}

/// Half the square of the time at first, and then a straight line once the acceleration has died away.
fn distance_from_unit_acceleration(ahead_s: f64, lasts_s: f64) -> f64 {
    ahead_s * ahead_s / (2.0 + ahead_s / lasts_s)
}
