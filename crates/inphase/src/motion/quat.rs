//! The rotation of the public API. glam does the arithmetic, with libm so that every platform agrees.

use std::ops::Mul;

use glam::DQuat;
use serde::{Deserialize, Serialize};

use super::Vec3;

/// A rotation from body axes to world axes, as a unit quaternion.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Quat {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub w: f64,
}

impl Quat {
    /// No rotation.
    pub const IDENTITY: Self = Self::from_xyzw(0.0, 0.0, 0.0, 1.0);

    /// A quaternion from its components, scalar last.
    #[inline]
    pub const fn from_xyzw(x: f64, y: f64, z: f64, w: f64) -> Self {
        Self { x, y, z, w }
    }

    /// The rotation about `turn` by its length in radians.
    #[inline]
    pub fn from_scaled_axis(turn: Vec3) -> Self {
        Self::from_glam(DQuat::from_scaled_axis(turn.glam()))
    }

    /// The rotation that takes the body's x, y and z axes to these orthonormal world directions.
    pub fn from_axes(x: Vec3, y: Vec3, z: Vec3) -> Self {
        Self::from_glam(DQuat::from_mat3(&glam::DMat3::from_cols(x.glam(), y.glam(), z.glam())))
    }

    /// The axis of the shorter way round, scaled by the angle in radians.
    #[inline]
    pub fn to_scaled_axis(self) -> Vec3 {
        Vec3::from_glam((self.glam() * 1f64.copysign(self.w)).to_scaled_axis())
    }

    /// The components as `[x, y, z, w]`.
    #[inline]
    pub const fn to_array(self) -> [f64; 4] {
        [self.x, self.y, self.z, self.w]
    }

    /// The opposite rotation.
    #[inline]
    pub fn inverse(self) -> Self {
        Self::from_glam(self.glam().conjugate())
    }

    /// This quaternion scaled to unit length.
    #[inline]
    pub fn normalize(self) -> Self {
        Self::from_glam(self.glam().normalize())
    }

    /// The angle of the shortest rotation to `other`, in radians.
    #[inline]
    pub fn angle_between(self, other: Self) -> f64 {
        self.turn_to(other).length()
    }

    /// Whether `other` is within a small angle of this attitude, without trigonometry.
    #[inline]
    pub(super) fn is_within(self, small_angle: f64, other: Self) -> bool {
        (other * self.inverse()).glam().xyz().length_squared() * 4.0 <= small_angle * small_angle
    }

    /// The world-frame scaled axis that turns this attitude into `other`.
    #[inline]
    pub fn turn_to(self, other: Self) -> Vec3 {
        (other * self.inverse()).to_scaled_axis()
    }

    /// This attitude turned by a world-frame scaled axis.
    #[inline]
    pub fn turned_by(self, turn: Vec3) -> Self {
        Self::from_scaled_axis(turn) * self
    }

    /// The attitude `fraction` of the way to `other`, the shorter way round.
    #[inline]
    pub fn slerp(self, other: Self, fraction: f64) -> Self {
        self.turned_by(self.turn_to(other) * fraction)
    }

    /// Whether no component is infinite or NaN.
    #[inline]
    pub fn is_finite(self) -> bool {
        self.glam().is_finite()
    }

    #[inline]
    pub(super) const fn glam(self) -> DQuat {
        DQuat::from_xyzw(self.x, self.y, self.z, self.w)
    }

    #[inline]
    const fn from_glam(rotation: DQuat) -> Self {
        Self::from_xyzw(rotation.x, rotation.y, rotation.z, rotation.w)
    }
}

impl Default for Quat {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl Mul for Quat {
    type Output = Self;

    #[inline]
    fn mul(self, first: Self) -> Self {
        Self::from_glam(self.glam() * first.glam())
    }
}

impl Mul<Vec3> for Quat {
    type Output = Vec3;

    #[inline]
    fn mul(self, vector: Vec3) -> Vec3 {
        Vec3::from_glam(self.glam() * vector.glam())
    }
}

impl From<[f64; 4]> for Quat {
    #[inline]
    fn from([x, y, z, w]: [f64; 4]) -> Self {
        Self::from_xyzw(x, y, z, w)
    }
}

impl From<Quat> for [f64; 4] {
    #[inline]
    fn from(rotation: Quat) -> Self {
        rotation.to_array()
    }
}

#[cfg(feature = "mint")]
impl From<mint::Quaternion<f64>> for Quat {
    fn from(rotation: mint::Quaternion<f64>) -> Self {
        Self::from_xyzw(rotation.v.x, rotation.v.y, rotation.v.z, rotation.s)
    }
}

#[cfg(feature = "mint")]
impl From<Quat> for mint::Quaternion<f64> {
    fn from(rotation: Quat) -> Self {
        rotation.to_array().into()
    }
}
