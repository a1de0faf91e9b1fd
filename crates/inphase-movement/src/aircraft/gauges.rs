//! What the instruments read.

use inphase::{Quat, Vec3};

use super::aero::Airflow;
use super::{Aircraft, AircraftAux, AircraftState};
use crate::maths::{FORWARD, GRAVITY_MPS2, levelled};

/// Below this airspeed the angle of attack is noise, and the stall warning is silent.
const STALL_WARNING_MIN_MPS: f64 = 5.0;

/// An aircraft's instruments.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Gauges {
    /// True airspeed.
    pub airspeed_mps: f64,
    /// Along the world's up, from its origin.
    pub height_m: f64,
    /// The rate of change of height.
    pub climb_mps: f64,
    /// Positive with the nose up.
    pub pitch_rad: f64,
    /// Positive with the right wing down.
    pub bank_rad: f64,
    /// To the right of -z when up is +y, from -π to π.
    pub heading_rad: f64,
    /// Between the nose and the airflow, positive with the nose above it.
    pub angle_of_attack_rad: f64,
    /// The weight that the pilot feels: 1 in level flight.
    pub load_factor: f64,
    /// Of the propeller.
    pub rpm: f64,
    /// Whether the wing is past its stalling angle.
    pub stalled: bool,
}

impl Aircraft {
    /// Reads the instruments.
    pub fn gauges(&self, state: &AircraftState, aux: &AircraftAux) -> Gauges {
        let (settings, body) = (&self.settings, state.body);
        let air = Airflow::new(body, aux.wind, settings.up);
        let up = body.rotation.inverse() * settings.up;
        let nose = levelled(Quat::IDENTITY, settings.up).inverse() * (body.rotation * FORWARD);
        let idle_rpm = if aux.engine_off { 0.0 } else { settings.idle_rpm };
        let stalled = air.angle_of_attack_rad().abs() > settings.stall_angle_rad;
        Gauges {
            airspeed_mps: air.speed_mps(),
            height_m: body.position.dot(settings.up),
            climb_mps: body.velocity.dot(settings.up),
            pitch_rad: libm::asin(up.dot(FORWARD).clamp(-1.0, 1.0)),
            bank_rad: libm::atan2(-up.x, up.y),
            heading_rad: libm::atan2(nose.x, -nose.z),
            angle_of_attack_rad: air.angle_of_attack_rad(),
            load_factor: (state.acceleration / GRAVITY_MPS2 + settings.up).dot(body.rotation * Vec3::Y),
            rpm: idle_rpm + (settings.max_rpm - idle_rpm) * state.power_share,
            stalled: stalled && air.speed_mps() > STALL_WARNING_MIN_MPS,
        }
    }
}
