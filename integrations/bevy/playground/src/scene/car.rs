//! The shape of an open car, around the box and the wheels that its model has. Its nose points along -z.

use std::f32::consts::TAU;

use bevy::prelude::*;
use inphase_bevy::ToBevy;
use inphase_movement::Car;

use super::palette::*;
use super::rig::{Drive, Part};
use super::sculpture::Sculpture;

const TYRE_WIDTH_M: f32 = 0.3;

pub fn car() -> Vec<Part> {
    let model = Car::default();
    let half = model.settings().size_m.to_bevy().as_vec3() / 2.0;
    let mut body = Sculpture::default();
    // The tub is narrow at each axle, to leave the springs in view.
    let section = |(z, width, bottom, top): (f32, f32, f32, f32)| {
        let corners =
            [(-0.85, bottom), (0.85, bottom), (1.0, top - 0.3), (0.9, top), (-0.9, top), (-1.0, top - 0.3)];
        corners.map(|(x, y)| half * vec3(x * width, y, z)).to_vec()
    };
    let nose = [(-1.0, 0.5, -0.5, 0.2), (-0.45, 0.62, -1.0, 0.8), (-0.33, 1.0, -1.0, 1.0)];
    let tail = [(0.33, 1.0, -1.0, 1.0), (0.45, 0.62, -1.0, 0.9), (1.0, 0.6, -0.5, 0.7)];
    let tub: Vec<_> = nose.into_iter().chain(tail).map(section).collect();
    body.loft_painted(&tub, |at| if at.y < -0.3 * half.y { NAVY } else { RED });
    body.cuboid(Vec3::Y * half.y, vec3(1.5, 0.02, 1.1), RUBBER);
    body.turned_cuboid(
        vec3(0.0, half.y + 0.17, -0.66),
        Quat::from_rotation_x(0.5),
        vec3(1.5, 0.42, 0.03),
        GLASS,
    );
    body.cuboid(vec3(0.0, half.y + 0.2, half.z - 0.2), vec3(1.7, 0.04, 0.4), WHITE);
    for side in [-1.0, 1.0] {
        let at = |x: f32, y, z| vec3(side * x, y, z);
        body.rod(at(0.4, 0.3, half.z - 0.3), at(0.4, half.y + 0.2, half.z - 0.2), [0.03; 2], STEEL)
            .cuboid(at(0.45, half.y + 0.15, 0.42), vec3(0.5, 0.3, 0.12), RUBBER)
            .ellipsoid(at(0.27, -0.03, -half.z), vec3(0.1, 0.08, 0.05), WHITE)
            .cuboid(at(0.33, 0.12, half.z), vec3(0.24, 0.1, 0.04), YELLOW);
    }
    let wheel = wheel(model.settings().wheel_radius_m as f32);
    let wheels = (0..4).map(|index| Part::moving(&wheel, Vec3::ZERO, Drive::Wheel { index, roll_rad: 0.0 }));
    let mut strut = Sculpture::default();
    strut.rod(Vec3::ZERO, Vec3::NEG_Z, [0.03; 2], STEEL).rod(Vec3::ZERO, Vec3::Z * -0.55, [0.065; 2], YELLOW);
    let struts = model.shown_wheels(|_| None).into_iter().enumerate().map(|(index, wheel)| {
        let mount = (wheel.position.to_bevy().as_vec3() * vec3(0.55, 0.0, 1.0)).with_y(0.15 * half.y);
        Part::moving(&strut, mount, Drive::Strut { index })
    });
    wheels.chain(struts).chain([Part::fixed(&body)]).collect()
}

/// Its spokes show it turning.
fn wheel(radius_m: f32) -> Sculpture {
    let (mut wheel, across) = (Sculpture::default(), Vec3::X * TYRE_WIDTH_M / 2.0);
    wheel.rod(-across, across, [radius_m; 2], RUBBER).rod(across * -1.15, across * 1.15, [0.08; 2], STEEL);
    for spoke in [0.0, 1.0, 2.0] {
        let turn = Quat::from_rotation_x(spoke * TAU / 3.0);
        let size = vec3(TYRE_WIDTH_M + 0.02, 0.75 * radius_m, 0.09);
        wheel.turned_cuboid(turn * Vec3::Y * size.y / 2.0, turn, size, WHITE);
    }
    wheel
}
