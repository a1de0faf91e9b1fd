//! The shapes of the light plane and the tanker. Their nose points along -z.

use std::f32::consts::TAU;

use bevy::prelude::*;
use inphase_movement::AircraftSettings;

use super::palette::*;
use super::rig::{Drive, Part};
use super::sculpture::{Sculpture, ring};
use crate::world::DROGUE;

/// The share of a chord that is fixed. The rest is a control surface.
const HINGE: f32 = 0.72;
const THICKNESS: f32 = 0.065;
/// More than a real surface moves, so that it shows from the chase camera.
const THROW_RAD: f32 = 0.6;

/// One half of a wing or tailplane, or a fin: the leading edge and the chord at its root and tip.
#[derive(Clone, Copy)]
struct Panel {
    root: (Vec3, f32),
    tip: (Vec3, f32),
}

impl Panel {
    fn mirrored(self, side: f32) -> Self {
        let mirror = |(edge, chord): (Vec3, f32)| (edge * vec3(side, 1.0, 1.0), chord);
        Self { root: mirror(self.root), tip: mirror(self.tip) }
    }

    /// The point `span` of the way to the tip, `chord` of the way back, and `lift` chords above the chord line.
    fn point(self, span: f32, chord: f32, lift: f32) -> Vec3 {
        let up = Vec3::Z.cross(self.tip.0 - self.root.0).normalize();
        self.root.0.lerp(self.tip.0, span)
            + (Vec3::Z * chord + up * lift) * self.root.1.lerp(self.tip.1, span)
    }

    fn add_to(self, airframe: &mut Sculpture, colour: Color, tip_colour: Color) {
        let aerofoil =
            [(0.0, 0.0), (0.08, 0.7), (0.3, 1.0), (HINGE, 0.5), (HINGE, -0.5), (0.3, -1.0), (0.08, -0.7)];
        let section = |span| aerofoil.map(|(chord, lift)| self.point(span, chord, lift * THICKNESS)).to_vec();
        airframe
            .loft(&[section(0.0), section(0.86)], colour)
            .loft(&[section(0.86), section(1.0)], tip_colour);
    }

    /// The trailing edge between two fractions of the span, hinged about the line from root to tip.
    fn surface(self, spans: [f32; 2], signal: &'static str, throw_rad: f32, colour: Color) -> Part {
        let [pivot, outer] = spans.map(|span| self.point(span, HINGE, 0.0));
        let wedge = [(HINGE, 0.5), (1.0, 0.0), (HINGE, -0.5)];
        let section =
            |span| wedge.map(|(chord, lift)| self.point(span, chord, lift * THICKNESS) - pivot).to_vec();
        let drive = Drive::Hinge { signal, rest: 0.0, turn: (outer - pivot).normalize() * throw_rad };
        Part::moving(Sculpture::default().loft(&spans.map(section), colour), pivot, drive)
    }
}

struct Surfaces {
    wing: Panel,
    tailplane: Panel,
    fin: Panel,
}

impl Surfaces {
    /// Adds the fixed panels to `airframe`, and returns the hinged ones.
    fn add_to(&self, airframe: &mut Sculpture, colour: Color, trim: Color) -> Vec<Part> {
        self.fin.add_to(airframe, trim, trim);
        let mut parts = vec![self.fin.surface([0.0, 1.0], "rudder", THROW_RAD, NAVY)];
        for side in [-1.0, 1.0] {
            let (wing, tailplane) = (self.wing.mirrored(side), self.tailplane.mirrored(side));
            wing.add_to(airframe, colour, trim);
            tailplane.add_to(airframe, colour, trim);
            parts.extend([
                wing.surface([0.0, 0.52], "flaps", side * THROW_RAD, colour),
                wing.surface([0.53, 1.0], "aileron", -THROW_RAD, NAVY),
                tailplane.surface([0.08, 1.0], "elevator", -side * THROW_RAD, NAVY),
            ]);
        }
        parts
    }
}

/// Drawn around the wheels and skids that the flight model has.
pub fn light_plane() -> Vec<Part> {
    let mut airframe = Sculpture::default();
    let frames =
        [(-2.3, 0.0, 0.3, 0.28), (-1.8, -0.03, 0.5, 0.48), (-0.6, 0.0, 0.62, 0.6), (1.2, 0.02, 0.58, 0.56)];
    let hull = fuselage(frames.into_iter().chain([(3.0, 0.18, 0.3, 0.32), (4.8, 0.3, 0.08, 0.12)]));
    airframe
        .loft_painted(&hull, |at| if at.z < -1.8 || (-0.2..0.15).contains(&at.y) { ORANGE } else { WHITE });
    airframe.ellipsoid(vec3(0.0, 0.45, 0.15), vec3(0.5, 0.52, 1.35), GLASS);
    let surfaces = Surfaces {
        wing: Panel { root: (vec3(0.3, -0.32, -0.65), 1.9), tip: (vec3(5.5, 0.2, -0.35), 1.15) },
        tailplane: Panel { root: (vec3(0.0, 0.3, 3.7), 1.15), tip: (vec3(1.9, 0.3, 4.05), 0.75) },
        fin: Panel { root: (vec3(0.0, 0.35, 3.5), 1.5), tip: (vec3(0.0, 1.75, 4.35), 0.75) },
    };
    let mut parts = surfaces.add_to(&mut airframe, WHITE, ORANGE);
    parts.push(propeller(vec3(0.0, 0.0, -2.35), 0.95));
    let wheels = AircraftSettings::light_plane().wheels;
    parts.extend(wheels.iter().map(|tyre| gear_leg(Vec3::from_array(tyre.to_array().map(|m| m as f32)))));
    parts.push(Part::fixed(&airframe));
    parts
}

pub fn tanker() -> Vec<Part> {
    let mut airframe = Sculpture::default();
    let nose =
        [(-11.0, -0.5, 0.2, 0.2), (-10.2, -0.4, 0.9, 0.8), (-9.2, -0.25, 1.3, 1.2), (-8.2, 0.0, 1.55, 1.6)];
    let rest = [(-6.5, 0.0, 1.7, 1.7), (4.0, 0.0, 1.7, 1.7), (8.5, 0.6, 1.1, 1.0), (12.5, 1.1, 0.3, 0.3)];
    airframe.loft_painted(&fuselage(nose.into_iter().chain(rest)), |at| match (at.z, at.y) {
        (-9.2..-8.2, 0.6..) => GLASS,
        (..-10.2, _) | (_, ..-1.0) => NAVY,
        _ => STEEL,
    });
    let surfaces = Surfaces {
        wing: Panel { root: (vec3(0.0, 1.6, -2.6), 4.4), tip: (vec3(15.0, 2.1, -1.6), 2.2) },
        tailplane: Panel { root: (vec3(0.0, 1.2, 9.2), 3.0), tip: (vec3(5.6, 1.2, 10.4), 1.5) },
        fin: Panel { root: (vec3(0.0, 1.3, 8.2), 4.2), tip: (vec3(0.0, 6.4, 10.6), 1.8) },
    };
    let mut parts = surfaces.add_to(&mut airframe, STEEL, YELLOW);
    for x in [-8.6, -4.4, 4.4, 8.6] {
        airframe.ellipsoid(vec3(x, 1.35, -2.2), vec3(0.6, 0.7, 2.3), NAVY);
        parts.push(propeller(vec3(x, 1.35, -4.45), 1.7));
    }
    add_hose(&mut airframe, vec3(0.0, -0.4, 8.0));
    parts.push(Part::fixed(&airframe));
    parts
}

/// Rings from stations along z, each with the height of its centre, its half width and its half height.
fn fuselage(frames: impl Iterator<Item = (f32, f32, f32, f32)>) -> Vec<Vec<Vec3>> {
    frames.map(|(z, y, half_width, half_height)| ring(vec3(0.0, y, z), half_width, half_height)).collect()
}

fn add_hose(airframe: &mut Sculpture, reel: Vec3) {
    let drogue = DROGUE.as_vec3();
    let along = |share: f32| reel.lerp(drogue, share) - Vec3::Y * 3.0 * share * (1.0 - share);
    for length in 0..8 {
        let [from, to] = [length, length + 1].map(|end| along(end as f32 / 8.0));
        airframe.rod(from, to, [0.06; 2], if length % 2 == 0 { RUBBER } else { WHITE });
    }
    airframe.rod(drogue - Vec3::Z * 0.8, drogue, [0.08, 0.45], YELLOW);
}

fn propeller(hub: Vec3, radius_m: f32) -> Part {
    let mut propeller = Sculpture::default();
    propeller.rod(Vec3::Z * 0.1, Vec3::Z * -0.4 * radius_m, [0.22 * radius_m, 0.02], WHITE);
    for blade in [0.0, 1.0, 2.0] {
        let turn = Quat::from_rotation_z(blade * TAU / 3.0);
        for (middle, length, colour) in [(0.43, 0.86, RUBBER), (0.93, 0.14, YELLOW)] {
            let size = vec3(0.14, length, 0.03) * radius_m;
            let pitched = turn * Quat::from_rotation_y(0.4);
            propeller.turned_cuboid(turn * Vec3::Y * middle * radius_m, pitched, size, colour);
        }
    }
    Part::moving(&propeller, hub, Drive::Propeller)
}

/// The nose leg folds backwards and the main legs inwards.
fn gear_leg(tyre_bottom: Vec3) -> Part {
    const TYRE_RADIUS_M: f32 = 0.24;
    let pivot = tyre_bottom.with_y(-0.4);
    let axle = tyre_bottom + Vec3::Y * TYRE_RADIUS_M - pivot;
    let mut leg = Sculpture::default();
    leg.rod(Vec3::ZERO, axle, [0.06, 0.04], STEEL);
    leg.rod(axle - Vec3::X * 0.08, axle + Vec3::X * 0.08, [TYRE_RADIUS_M; 2], RUBBER);
    leg.rod(axle - Vec3::X * 0.09, axle + Vec3::X * 0.09, [0.1; 2], WHITE);
    let axis = if pivot.x == 0.0 { Vec3::X } else { Vec3::Z * pivot.x.signum() };
    Part::moving(&leg, pivot, Drive::Hinge { signal: "gear", rest: 1.0, turn: axis * TAU / 4.0 })
}
