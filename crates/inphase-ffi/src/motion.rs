//! Poses and their rates, as plain values that never change size.

use inphase::{Body, Motion, Quat, SharedTime, Shown, Vec3};

use crate::args::{check_reserved, required};
use crate::basics::InphaseSharedTime;
use crate::status::{Failure, Outcome};

/// For `InphaseMotion.given`: the velocity counts even if it is zero.
pub const INPHASE_GIVEN_VELOCITY: u64 = 1;
/// The spin counts even if it is zero.
pub const INPHASE_GIVEN_SPIN: u64 = 2;
/// The acceleration counts even if it is zero.
pub const INPHASE_GIVEN_ACCELERATION: u64 = 4;
/// The angular acceleration counts even if it is zero.
pub const INPHASE_GIVEN_ANGULAR_ACCELERATION: u64 = 8;
/// The time scale counts even if it is zero, which is a pause.
pub const INPHASE_GIVEN_TIME_SCALE: u64 = 16;
const ALL_GIVEN: u64 = 31;

/// A position, direction or rate.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct InphaseVec3 {
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

/// A rotation from body axes to world axes, as a unit quaternion. All zeros is also read as no rotation.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct InphaseQuat {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub w: f64,
}

/// A pose, with whatever rates you know, in the world frame. Start from all zeros and set what you have.
/// A rate that is zero, and not named in `given`, is worked out from successive poses.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct InphaseMotion {
    /// Where the model's reference point is.
    pub position: InphaseVec3,
    /// The attitude.
    pub rotation: InphaseQuat,
    /// The velocity of the reference point.
    pub velocity: InphaseVec3,
    /// The angular velocity.
    pub spin: InphaseVec3,
    /// The acceleration of the centre of gravity.
    pub acceleration: InphaseVec3,
    /// The rate of change of `spin`.
    pub angular_acceleration: InphaseVec3,
    /// From the reference point, in body axes. Viewers predict that point.
    pub centre_of_gravity: InphaseVec3,
    /// Simulated seconds for each real second. Zero is read as 1 unless it is named in `given`.
    pub time_scale: f64,
    /// Any of the `INPHASE_GIVEN_` flags.
    pub given: u64,
    /// Zero. Room for later versions.
    pub reserved: [u64; 4],
}

/// An entity's motion in the world at one instant.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseShown {
    /// The instant depicted.
    pub time: InphaseSharedTime,
    /// Where the reference point is.
    pub position: InphaseVec3,
    /// The attitude.
    pub rotation: InphaseQuat,
    /// The velocity of the reference point.
    pub velocity: InphaseVec3,
    /// The angular velocity.
    pub spin: InphaseVec3,
    /// The root-mean-square error of recent predictions this far ahead. Always 0 on a server.
    pub expected_error_m: f64,
    /// The author's simulated seconds for each real second. Always 1 on a server.
    pub time_scale: f64,
    /// Zero. Room for later versions.
    pub reserved: [u64; 4],
}

/// A pose and its rates.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseBody {
    /// Where the reference point is.
    pub position: InphaseVec3,
    /// The attitude.
    pub rotation: InphaseQuat,
    /// The velocity of the reference point.
    pub velocity: InphaseVec3,
    /// The angular velocity.
    pub spin: InphaseVec3,
}

impl From<Body> for InphaseBody {
    fn from(Body { position, rotation, velocity, spin }: Body) -> Self {
        Self {
            position: position.into(),
            rotation: rotation.into(),
            velocity: velocity.into(),
            spin: spin.into(),
        }
    }
}

impl From<InphaseVec3> for Vec3 {
    fn from(InphaseVec3 { x, y, z }: InphaseVec3) -> Self {
        Self { x, y, z }
    }
}

impl From<Vec3> for InphaseVec3 {
    fn from(Vec3 { x, y, z }: Vec3) -> Self {
        Self { x, y, z }
    }
}

impl From<InphaseQuat> for Quat {
    fn from(rotation @ InphaseQuat { x, y, z, w }: InphaseQuat) -> Self {
        if rotation == InphaseQuat::default() { Self::IDENTITY } else { Self { x, y, z, w } }
    }
}

impl From<Quat> for InphaseQuat {
    fn from(Quat { x, y, z, w }: Quat) -> Self {
        Self { x, y, z, w }
    }
}

pub(crate) unsafe fn read_motion(motion: *const InphaseMotion) -> Outcome<Motion> {
    let motion = *unsafe { required(motion, "motion") }?;
    if motion.given & !ALL_GIVEN != 0 {
        return Err(Failure::invalid("the motion's `given` has an unknown flag: start from all zeros"));
    }
    check_reserved(&motion.reserved, "the motion")?;
    Ok(motion.into())
}

impl From<InphaseMotion> for Motion {
    fn from(from: InphaseMotion) -> Self {
        let rate = |rate: InphaseVec3, flag| {
            (from.given & flag != 0 || rate != InphaseVec3::default()).then(|| rate.into())
        };
        let mut motion =
            Self::new(from.position, from.rotation).with_centre_of_gravity(from.centre_of_gravity);
        motion.velocity = rate(from.velocity, INPHASE_GIVEN_VELOCITY);
        motion.spin = rate(from.spin, INPHASE_GIVEN_SPIN);
        motion.acceleration = rate(from.acceleration, INPHASE_GIVEN_ACCELERATION);
        motion.angular_acceleration = rate(from.angular_acceleration, INPHASE_GIVEN_ANGULAR_ACCELERATION);
        if from.given & INPHASE_GIVEN_TIME_SCALE != 0 || from.time_scale != 0.0 {
            motion.time_scale = from.time_scale;
        }
        motion
    }
}

impl From<Motion> for InphaseMotion {
    fn from(from: Motion) -> Self {
        let mut given = INPHASE_GIVEN_TIME_SCALE;
        let mut rate = |rate: Option<Vec3>, flag| rate.inspect(|_| given |= flag).unwrap_or_default().into();
        Self {
            position: from.position.into(),
            rotation: from.rotation.into(),
            velocity: rate(from.velocity, INPHASE_GIVEN_VELOCITY),
            spin: rate(from.spin, INPHASE_GIVEN_SPIN),
            acceleration: rate(from.acceleration, INPHASE_GIVEN_ACCELERATION),
            angular_acceleration: rate(from.angular_acceleration, INPHASE_GIVEN_ANGULAR_ACCELERATION),
            centre_of_gravity: from.centre_of_gravity.into(),
            time_scale: from.time_scale,
            given,
            reserved: [0; 4],
        }
    }
}

impl InphaseShown {
    pub(crate) fn of_body(body: Body, time: SharedTime) -> Self {
        Self {
            time: time.as_nanos(),
            position: body.position.into(),
            rotation: body.rotation.into(),
            velocity: body.velocity.into(),
            spin: body.spin.into(),
            expected_error_m: 0.0,
            time_scale: 1.0,
            reserved: [0; 4],
        }
    }
}

impl From<Shown> for InphaseShown {
    fn from(shown @ Shown { expected_error_m, time_scale, .. }: Shown) -> Self {
        Self { expected_error_m, time_scale, ..Self::of_body(shown.body(), shown.time) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_zeros_is_a_pose_with_no_rates_and_any_other_rate_counts_without_its_flag() {
        assert_eq!(Motion::from(InphaseMotion::default()), Motion::at(Vec3::ZERO));
        let motion = InphaseMotion { spin: Vec3::Y.into(), time_scale: 4.0, ..InphaseMotion::default() };
        assert_eq!(Motion::from(motion), Motion::at(Vec3::ZERO).with_spin(Vec3::Y).with_time_scale(4.0));
    }

    #[test]
    fn a_motion_survives_the_round_trip_with_its_zeros() {
        let paused = Motion::at(Vec3::X).with_velocity(Vec3::ZERO).with_time_scale(0.0);
        let full = paused.with_spin(Vec3::X).with_acceleration(Vec3::Y).with_angular_acceleration(Vec3::Z);
        for motion in [paused, full.with_centre_of_gravity(-Vec3::X)] {
            assert_eq!(Motion::from(InphaseMotion::from(motion)), motion);
        }
    }
}
