//! Small geometric helpers, and the body axes that every model shares: x right, y up, -z forward.

use std::f64::consts::{PI, TAU};

use inphase::{Quat, Vec3};

/// The direction that a character or a vehicle faces, in its own axes. x is to the right and y is up.
pub const FORWARD: Vec3 = Vec3::new(0.0, 0.0, -1.0);

/// Standard gravity.
pub(crate) const GRAVITY_MPS2: f64 = 9.806_65;

/// The part of `vector` at right angles to the unit vector `normal`.
pub(crate) fn across(vector: Vec3, normal: Vec3) -> Vec3 {
    vector - normal * vector.dot(normal)
}

/// `attitude` tipped the shortest way until its y axis is `up`.
pub(crate) fn levelled(attitude: Quat, up: Vec3) -> Quat {
    let own_up = attitude * Vec3::Y;
    let hinge = own_up.cross(up);
    let angle = libm::atan2(hinge.length(), own_up.dot(up));
    // Exactly upside down, every way is as short as another.
    let hinge = if hinge.length() < 1e-12 { attitude * Vec3::X } else { hinge.normalize_or_zero() };
    attitude.turned_by(hinge * angle).normalize()
}

/// The same angle, from -π to π.
pub(crate) fn wrapped(angle_rad: f64) -> f64 {
    (angle_rad + PI).rem_euclid(TAU) - PI
}

/// `value` moved towards `target` by at most `limit`.
pub(crate) fn towards(value: f64, target: f64, limit: f64) -> f64 {
    target.max(value - limit).min(value + limit)
}

/// As [`towards`], for a vector. It never moves two vectors further apart.
pub(crate) fn vector_towards(value: Vec3, target: Vec3, limit: f64) -> Vec3 {
    let gap = value.distance(target);
    if gap <= limit { target } else { value.lerp(target, limit / gap) }
}

/// A stick's position in whole steps, with `full` at each end. NaN is the centre.
pub(crate) fn quantised(position: f64, full: f64) -> f64 {
    if position.is_nan() { 0.0 } else { (position.clamp(-1.0, 1.0) * full).round() }
}
