//! The shapes of a person, whose feet are at the origin, and of its rocket. Both face along -z.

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

    let mut parts = vec![
        Part::moving(&trunk, Vec3::ZERO, Drive::Aim { pitches: false }),
        Part::moving(&arms_and_rifle(jacket), Vec3::Y * 1.38, Drive::Aim { pitches: true }),
    ];
    for side in [-1.0, 1.0] {
        parts.push(Part::moving(&leg, vec3(side * 0.11, 0.9, 0.0), Drive::Limb { swing_rad: side * 0.7 }));
    }
    parts
}

/// Around the point between the shoulders.
fn arms_and_rifle(jacket: Color) -> Sculpture {
    let mut arms = Sculpture::default();
    for (shoulder, elbow, hand) in [
        (Vec3::X * 0.28, vec3(0.38, -0.24, -0.1), vec3(0.21, -0.13, -0.3)),
        (Vec3::X * -0.28, vec3(-0.14, -0.18, -0.3), vec3(0.17, -0.1, -0.55)),
    ] {
        arms.ellipsoid(shoulder, Vec3::splat(0.085), jacket)
            .rod(shoulder, elbow, [0.075, 0.065], jacket)
            .ellipsoid(elbow, Vec3::splat(0.065), jacket)
            .rod(elbow, hand, [0.065, 0.055], jacket)
            .ellipsoid(hand, Vec3::splat(0.07), WHITE);
    }
    arms.cuboid(vec3(0.2, -0.04, -0.36), vec3(0.06, 0.12, 0.56), RUBBER);
    arms.rod(vec3(0.2, -0.02, -0.6), vec3(0.2, -0.02, -0.95), [0.02; 2], STEEL);
    arms
}

pub fn rocket() -> Vec<Part> {
    let mut rocket = Sculpture::default();
    rocket
        .rod(Vec3::Z * -0.2, Vec3::ZERO, [0.01, 0.07], RED)
        .rod(Vec3::ZERO, Vec3::Z * 0.4, [0.07; 2], WHITE)
        .rod(Vec3::Z * 0.4, Vec3::Z * 0.8, [0.06, 0.01], FLAME)
        .cuboid(Vec3::Z * 0.33, vec3(0.3, 0.015, 0.14), RED)
        .cuboid(Vec3::Z * 0.33, vec3(0.015, 0.3, 0.14), RED);
    vec![Part::fixed(&rocket)]
}
