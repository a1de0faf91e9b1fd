//! The shape of a deck hand, with its feet at the origin and its face along -z.

use bevy::prelude::*;

use super::palette::*;
use super::rig::{Drive, Part};
use super::sculpture::Sculpture;

pub fn person(jacket: Color) -> Vec<Part> {
    let mut trunk = Sculpture::default();
    trunk
        .ellipsoid(vec3(0.0, 1.17, 0.0), vec3(0.25, 0.38, 0.18), jacket)
        .cuboid(vec3(0.0, 1.22, 0.19), vec3(0.3, 0.36, 0.14), WHITE)
        .ellipsoid(vec3(0.0, 1.65, 0.0), Vec3::splat(0.16), WHITE)
        .ellipsoid(vec3(0.0, 1.65, -0.07), vec3(0.13, 0.085, 0.11), GLASS);
    let mut leg = Sculpture::default();
    leg.rod(Vec3::ZERO, Vec3::Y * -0.82, [0.105, 0.07], NAVY);
    leg.cuboid(vec3(0.0, -0.85, -0.04), vec3(0.15, 0.1, 0.27), RUBBER);
    let mut arm = Sculpture::default();
    arm.ellipsoid(Vec3::ZERO, Vec3::splat(0.085), jacket).rod(
        Vec3::ZERO,
        Vec3::Y * -0.54,
        [0.075, 0.055],
        jacket,
    );
    arm.ellipsoid(Vec3::Y * -0.58, Vec3::splat(0.07), WHITE);

    let mut parts = vec![Part::fixed(&trunk)];
    for side in [-1.0, 1.0] {
        parts.push(Part::moving(&leg, vec3(side * 0.11, 0.9, 0.0), Drive::Limb { swing_rad: side * 0.7 }));
        parts.push(Part::moving(&arm, vec3(side * 0.28, 1.38, 0.0), Drive::Limb { swing_rad: side * -0.6 }));
    }
    parts
}
