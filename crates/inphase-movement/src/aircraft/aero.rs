//! The forces of the air and the propeller.
//!
//! Each wing has its own angle of attack, so roll damping, and the wing that drops in a stall, follow from the lift
//! curve. The tail and the controls are stability derivatives.

use std::f64::consts::PI;
use std::ops::AddAssign;

use inphase::{Body, Vec3};

use super::{AircraftSettings, Controls};
use crate::maths::FORWARD;

const SEA_LEVEL_DENSITY_KG_PER_M3: f64 = 1.225;
/// Within 2% of the standard atmosphere's density up to 5 km.
const DENSITY_SCALE_HEIGHT_M: f64 = 10_000.0;
/// Where each wing's lift acts, as a share of the span: the centroid of half an ellipse.
pub(super) const WING_ARM: f64 = 2.0 / (3.0 * PI);
/// Oswald's span efficiency, typical of a straight wing.
const SPAN_EFFICIENCY: f64 = 0.8;
/// The flow separates over this much more angle of attack once the stall has begun.
const STALL_WIDTH_RAD: f64 = 0.12;
/// The force coefficient of a flat plate square to the flow, which a stalled wing resembles.
const PLATE_FORCE: f64 = 1.6;
/// The side force coefficient for each radian of sideslip, typical of a light aircraft.
const SIDE_FORCE: f64 = 0.4;

/// A force and its moment about the centre of gravity, in body axes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Load {
    pub force: Vec3,
    pub moment: Vec3,
}

impl Load {
    pub fn at(point: Vec3, force: Vec3) -> Self {
        Self { force, moment: point.cross(force) }
    }
}

impl AddAssign for Load {
    fn add_assign(&mut self, other: Self) {
        self.force += other.force;
        self.moment += other.moment;
    }
}

/// The aircraft's motion through the air, in body axes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Airflow {
    pub velocity: Vec3,
    pub spin: Vec3,
    pub density_kg_per_m3: f64,
}

impl Airflow {
    pub fn new(body: Body, wind: Vec3, up: Vec3) -> Self {
        let (to_body, height_m) = (body.rotation.inverse(), body.position.dot(up).max(0.0));
        Self {
            velocity: to_body * (body.velocity - wind),
            spin: to_body * body.spin,
            density_kg_per_m3: SEA_LEVEL_DENSITY_KG_PER_M3 * libm::exp(-height_m / DENSITY_SCALE_HEIGHT_M),
        }
    }

    pub fn speed_mps(&self) -> f64 {
        self.velocity.length()
    }

    pub fn pressure_pa(&self) -> f64 {
        0.5 * self.density_kg_per_m3 * self.velocity.length_squared()
    }

    pub fn angle_of_attack_rad(&self) -> f64 {
        // At rest, atan2 of two negative zeros would be half a turn.
        if self.velocity == Vec3::ZERO { 0.0 } else { libm::atan2(-self.velocity.y, -self.velocity.z) }
    }

    /// The sine of the sideslip, positive when moving to the right.
    pub fn slip(&self) -> f64 {
        self.velocity.normalize_or_zero().x
    }
}

impl AircraftSettings {
    pub(super) fn air_load(&self, air: Airflow, controls: Controls) -> Load {
        let mut load = self.tail_and_fuselage_load(air, controls);
        for side in [-1.0, 1.0] {
            let point = Vec3::X * (side * WING_ARM * self.span_m);
            // Only the flow across the span makes lift.
            let velocity = Vec3 { x: 0.0, ..air.velocity + air.spin.cross(point) };
            let wing = Airflow { velocity, ..air };
            let (lift, drag) = self.wing_coefficients(wing.angle_of_attack_rad(), controls.flaps);
            let along = velocity.normalize_or_zero();
            let force =
                (Vec3::X.cross(along) * lift - along * drag) * (wing.pressure_pa() * self.wing_area_m2 / 2.0);
            load += Load::at(point, force);
        }
        load
    }

    /// The coefficients of lift and of the drag that comes with it, at any angle.
    pub(super) fn wing_coefficients(&self, angle_rad: f64, flaps: f64) -> (f64, f64) {
        let lift = self.camber_lift + self.flap_lift * flaps + self.lift_slope * angle_rad;
        let drag = lift * lift * self.wing_area_m2 / (PI * SPAN_EFFICIENCY * self.span_m * self.span_m);
        let past_stall = ((angle_rad.abs() - self.stall_angle_rad) / STALL_WIDTH_RAD).clamp(0.0, 1.0);
        if past_stall == 0.0 {
            return (lift, drag);
        }
        let separated = past_stall * past_stall * (3.0 - 2.0 * past_stall);
        let (sine, cosine) = libm::sincos(angle_rad);
        let blend = |attached: f64, plate: f64| attached + (plate - attached) * separated;
        (blend(lift, PLATE_FORCE * sine * cosine), blend(drag, PLATE_FORCE * sine * sine))
    }

    pub(super) fn form_drag(&self, controls: Controls) -> f64 {
        self.parasite_drag
            + self.flap_drag * controls.flaps
            + self.airbrake_drag * controls.airbrake
            + self.gear_drag * controls.gear
    }

    pub(super) fn chord_m(&self) -> f64 {
        self.wing_area_m2 / self.span_m
    }

    fn tail_and_fuselage_load(&self, air: Airflow, controls: Controls) -> Load {
        let (along, chord_m) = (air.velocity.normalize_or_zero(), self.chord_m());
        let unit_force_n = air.pressure_pa() * self.wing_area_m2;
        // Dynamic pressure over twice the speed, written so that it is zero at rest.
        let unit_damping = air.density_kg_per_m3 * air.speed_mps() * self.wing_area_m2 / 4.0;
        let trimmed_rad = self.neutral_angle_rad
            + self.trim_authority_rad * controls.trim
            + self.elevator_authority_rad * controls.elevator;
        let pitch = self.pitch_stability * libm::sin(trimmed_rad - air.angle_of_attack_rad());
        let yaw_right = self.yaw_stability * air.slip() + self.rudder_moment * controls.rudder;
        let roll_right = self.aileron_moment * controls.aileron - self.dihedral_effect * air.slip();
        let moment =
            Vec3::new(pitch * chord_m, -yaw_right * self.span_m, -roll_right * self.span_m) * unit_force_n;
        let damping = Vec3::new(
            self.pitch_damping * chord_m * chord_m * air.spin.x,
            self.yaw_damping * self.span_m * self.span_m * air.spin.y,
            0.0,
        );
        Load {
            force: (along * self.form_drag(controls) + Vec3::X * (SIDE_FORCE * air.slip())) * -unit_force_n,
            moment: moment - damping * unit_damping,
        }
    }

    /// Static thrust at rest, easing into power over speed.
    pub(super) fn full_thrust_n(&self, air: Airflow) -> f64 {
        if self.power_w == 0.0 {
            return 0.0;
        }
        let effective_mps = libm::hypot(air.velocity.dot(FORWARD), self.power_w / self.static_thrust_n);
        self.power_w / effective_mps * air.density_kg_per_m3 / SEA_LEVEL_DENSITY_KG_PER_M3
    }
}
