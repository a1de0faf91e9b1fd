//! What an entity's author says about it at one instant.

use serde::{Deserialize, Serialize};

use super::{Body, Quat, Vec3};

/// Far beyond the Moon, and near enough that a millimetre grid fits the wire's integers.
const MAX_DISTANCE_M: f64 = 1e9;
/// The largest magnitude of any rate, in metres or radians and seconds, and of the centre of gravity's offset.
const MAX_RATE: f64 = 1e6;
const MAX_TIME_SCALE: f64 = 1000.0;

/// A pose, with whatever rates its author knows. Those left out are worked out from successive poses.
///
/// Rates are in the world frame, for each second of the author's simulation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Motion {
    /// Where the model's reference point is.
    pub position: Vec3,
    /// The attitude.
    pub rotation: Quat,
    /// The velocity of the reference point.
    pub velocity: Option<Vec3>,
    /// The angular velocity.
    pub spin: Option<Vec3>,
    /// The acceleration of the centre of gravity.
    pub acceleration: Option<Vec3>,
    /// The rate of change of `spin`.
    pub angular_acceleration: Option<Vec3>,
    /// Where the centre of gravity is, from the reference point, in body axes. Viewers predict that point.
    pub centre_of_gravity: Vec3,
    /// Simulated seconds for each real second: 4 under time acceleration, 0 while paused.
    pub time_scale: f64,
}

/// Why a [`Motion`] was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the motion's {field} must be {requirement}")]
pub struct InvalidMotion {
    field: &'static str,
    requirement: &'static str,
}

impl Motion {
    /// A pose with no rates.
    #[inline]
    pub fn new(position: impl Into<Vec3>, rotation: impl Into<Quat>) -> Self {
        Self {
            position: position.into(),
            rotation: rotation.into(),
            velocity: None,
            spin: None,
            acceleration: None,
            angular_acceleration: None,
            centre_of_gravity: Vec3::ZERO,
            time_scale: 1.0,
        }
    }

    /// A position with no rotation and no rates.
    #[inline]
    pub fn at(position: impl Into<Vec3>) -> Self {
        Self::new(position, Quat::IDENTITY)
    }

    /// Sets [`velocity`](Self::velocity).
    #[must_use]
    #[inline]
    pub fn with_velocity(self, velocity: impl Into<Vec3>) -> Self {
        Self { velocity: Some(velocity.into()), ..self }
    }

    /// Sets [`spin`](Self::spin).
    #[must_use]
    #[inline]
    pub fn with_spin(self, spin: impl Into<Vec3>) -> Self {
        Self { spin: Some(spin.into()), ..self }
    }

    /// Sets [`velocity`](Self::velocity) from body axes: a flight model's u, v and w, over the ground.
    #[must_use]
    pub fn with_body_velocity(self, velocity: impl Into<Vec3>) -> Self {
        self.with_velocity(self.rotation * velocity.into())
    }

    /// Sets [`spin`](Self::spin) from body axes: a flight model's p, q and r.
    #[must_use]
    pub fn with_body_spin(self, spin: impl Into<Vec3>) -> Self {
        self.with_spin(self.rotation * spin.into())
    }

    /// Sets [`acceleration`](Self::acceleration).
    #[must_use]
    pub fn with_acceleration(self, acceleration: impl Into<Vec3>) -> Self {
        Self { acceleration: Some(acceleration.into()), ..self }
    }

    /// Sets [`angular_acceleration`](Self::angular_acceleration).
    #[must_use]
    pub fn with_angular_acceleration(self, angular_acceleration: impl Into<Vec3>) -> Self {
        Self { angular_acceleration: Some(angular_acceleration.into()), ..self }
    }

    /// Sets [`centre_of_gravity`](Self::centre_of_gravity).
    #[must_use]
    pub fn with_centre_of_gravity(self, offset: impl Into<Vec3>) -> Self {
        Self { centre_of_gravity: offset.into(), ..self }
    }

    /// Sets [`time_scale`](Self::time_scale).
    #[must_use]
    pub fn with_time_scale(self, time_scale: f64) -> Self {
        Self { time_scale, ..self }
    }

    /// Comparisons are written so that NaN fails them.
    #[inline]
    pub(crate) fn validate(&self) -> Result<(), InvalidMotion> {
        let require =
            |holds: bool, field, requirement| holds.then_some(()).ok_or(InvalidMotion { field, requirement });
        let near = self.position.length_squared() <= MAX_DISTANCE_M * MAX_DISTANCE_M;
        require(near, "position", "finite and within 1e9 m of the origin")?;
        require((self.rotation.glam().length_squared() - 1.0).abs() < 0.1, "rotation", "a unit quaternion")?;
        require((0.0..=MAX_TIME_SCALE).contains(&self.time_scale), "time scale", "between 0 and 1000")?;
        let bounded = |field, vector: Option<Vec3>| {
            let holds = vector.is_none_or(|vector| vector.length_squared() <= MAX_RATE * MAX_RATE);
            require(holds, field, "finite and at most 1e6 in size")
        };
        bounded("velocity", self.velocity)?;
        bounded("spin", self.spin)?;
        bounded("acceleration", self.acceleration)?;
        bounded("angular acceleration", self.angular_acceleration)?;
        bounded("centre of gravity", Some(self.centre_of_gravity))
    }

    /// The nearest pose and first rates that are valid. The wire holds larger ones, which a peer may have sent.
    pub(crate) fn clamped(self) -> Self {
        // Rounding must not leave a vector just over its limit.
        let within = |vector: Vec3, limit: f64| vector.clamp_length_max(limit * (1.0 - 1e-9));
        Self {
            position: within(self.position, MAX_DISTANCE_M),
            velocity: self.velocity.map(|velocity| within(velocity, MAX_RATE)),
            spin: self.spin.map(|spin| within(spin, MAX_RATE)),
            centre_of_gravity: within(self.centre_of_gravity, MAX_RATE),
            time_scale: self.time_scale.min(MAX_TIME_SCALE),
            ..self
        }
    }
}

/// The reference point's pose, with zero for the rates that the motion leaves out.
impl From<Motion> for Body {
    fn from(Motion { position, rotation, velocity, spin, .. }: Motion) -> Self {
        Self { position, rotation, velocity: velocity.unwrap_or_default(), spin: spin.unwrap_or_default() }
    }
}

impl From<Body> for Motion {
    fn from(body: Body) -> Self {
        Self::new(body.position, body.rotation).with_velocity(body.velocity).with_spin(body.spin)
    }
}
