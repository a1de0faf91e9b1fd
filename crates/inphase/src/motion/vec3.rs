//! The vector of the public API. It is our own type so that no maths library's version becomes part of that API.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use glam::{DVec3, Vec3A};
use serde::{Deserialize, Serialize};

/// A position, direction or rate in any right-handed Cartesian frame, in metres, seconds and radians.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Vec3 {
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

impl Vec3 {
    /// The zero vector.
    pub const ZERO: Self = Self::new(0.0, 0.0, 0.0);
    /// The unit vector along x.
    pub const X: Self = Self::new(1.0, 0.0, 0.0);
    /// The unit vector along y.
    pub const Y: Self = Self::new(0.0, 1.0, 0.0);
    /// The unit vector along z.
    pub const Z: Self = Self::new(0.0, 0.0, 1.0);

    /// A vector from its components.
    #[inline]
    pub const fn new(x: f64, y: f64, z: f64) -> Self {
        Self { x, y, z }
    }

    /// The components as `[x, y, z]`.
    #[inline]
    pub const fn to_array(self) -> [f64; 3] {
        [self.x, self.y, self.z]
    }

    /// A vector from an engine's `[x, y, z]`.
    #[inline]
    pub fn from_f32(components: [f32; 3]) -> Self {
        components.map(f64::from).into()
    }

    /// The components, rounded for an engine. Far from the origin, use a [`FloatingOrigin`](crate::FloatingOrigin).
    #[inline]
    pub fn to_f32(self) -> [f32; 3] {
        self.to_array().map(|component| component as f32)
    }

    /// The dot product.
    #[inline]
    pub fn dot(self, other: Self) -> f64 {
        self.glam().dot(other.glam())
    }

    /// The cross product.
    #[inline]
    pub fn cross(self, other: Self) -> Self {
        Self::from_glam(self.glam().cross(other.glam()))
    }

    /// The Euclidean length.
    #[inline]
    pub fn length(self) -> f64 {
        self.length_squared().sqrt()
    }

    /// The square of the length.
    #[inline]
    pub fn length_squared(self) -> f64 {
        self.dot(self)
    }

    /// The distance to another point.
    #[inline]
    pub fn distance(self, other: Self) -> f64 {
        (self - other).length()
    }

    /// The unit vector in this direction, or zero if there is no direction.
    #[inline]
    pub fn normalize_or_zero(self) -> Self {
        Self::from_glam(self.glam().normalize_or_zero())
    }

    /// This vector, shortened to `max` if it is longer.
    #[inline]
    pub fn clamp_length_max(self, max: f64) -> Self {
        Self::from_glam(self.glam().clamp_length_max(max))
    }

    /// The point `fraction` of the way to `other`.
    #[inline]
    pub fn lerp(self, other: Self, fraction: f64) -> Self {
        self + (other - self) * fraction
    }

    /// Whether no component is infinite or NaN.
    #[inline]
    pub fn is_finite(self) -> bool {
        self.glam().is_finite()
    }

    /// Quicker than comparing each component.
    #[inline(always)]
    pub(crate) fn is_zero(self) -> bool {
        (self.x.to_bits() | self.y.to_bits() | self.z.to_bits()) << 1 == 0
    }

    /// In single precision, which is enough for what is small, and fits one register.
    #[inline]
    pub(super) fn narrow(self) -> Vec3A {
        self.glam().as_vec3a()
    }

    #[inline]
    pub(super) fn widen(vector: Vec3A) -> Self {
        Self::from_glam(vector.as_dvec3())
    }

    #[inline]
    pub(super) const fn glam(self) -> DVec3 {
        DVec3::new(self.x, self.y, self.z)
    }

    #[inline]
    pub(super) const fn from_glam(vector: DVec3) -> Self {
        Self::new(vector.x, vector.y, vector.z)
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $right:ty, |$a:ident, $b:ident| $result:expr) => {
        impl $trait<$right> for Vec3 {
            type Output = Self;

            #[inline]
            fn $method(self, $b: $right) -> Self {
                let $a = self.glam();
                Self::from_glam($result)
            }
        }
    };
}

operator!(Add, add, Vec3, |a, b| a + b.glam());
operator!(Sub, sub, Vec3, |a, b| a - b.glam());
operator!(Mul, mul, f64, |a, b| a * b);
operator!(Div, div, f64, |a, b| a / b);

impl Mul<Vec3> for f64 {
    type Output = Vec3;

    #[inline]
    fn mul(self, vector: Vec3) -> Vec3 {
        vector * self
    }
}

impl Neg for Vec3 {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        self * -1.0
    }
}

impl AddAssign for Vec3 {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Vec3 {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl MulAssign<f64> for Vec3 {
    #[inline]
    fn mul_assign(&mut self, factor: f64) {
        *self = *self * factor;
    }
}

impl DivAssign<f64> for Vec3 {
    #[inline]
    fn div_assign(&mut self, divisor: f64) {
        *self = *self / divisor;
    }
}

impl From<[f64; 3]> for Vec3 {
    #[inline]
    fn from([x, y, z]: [f64; 3]) -> Self {
        Self::new(x, y, z)
    }
}

impl From<Vec3> for [f64; 3] {
    #[inline]
    fn from(vector: Vec3) -> Self {
        vector.to_array()
    }
}

#[cfg(feature = "mint")]
impl From<mint::Vector3<f64>> for Vec3 {
    fn from(vector: mint::Vector3<f64>) -> Self {
        Self::new(vector.x, vector.y, vector.z)
    }
}

#[cfg(feature = "mint")]
impl From<Vec3> for mint::Vector3<f64> {
    fn from(vector: Vec3) -> Self {
        vector.to_array().into()
    }
}
