//! Steers an aircraft to a moving point: the tanker to its circle, and others to the tanker's hose.
//!
//! This only chooses a speed, height and bank. The model's own autopilot flies them, so the frame rate is no matter.

use inphase::{Body, Client, EntityId, Error, Vec3};
use inphase_bevy::ToInphase;
use inphase_movement::{Aircraft, Autopilot};

use super::DROGUE;

const GRAVITY_MPS2: f64 = 9.81;
const CIRCLE_RADIUS_M: f64 = 1300.0;
const CIRCLE_HEIGHT_M: f64 = 220.0;
const TANKER_SPEED_MPS: f64 = 48.0;
/// Behind the drogue, so that the propeller just clears it.
const STAND_OFF_M: f64 = 4.5;
// Each loop is about a third as quick as the one inside it, the innermost being the autopilot's.
const POSITION_GAIN_PER_S: f64 = 0.13;
const COURSE_GAIN_PER_S: f64 = 0.45;
/// From well above the stall to the light plane's best.
const SPEEDS_MPS: (f64, f64) = (36.0, 70.0);
const MAX_BANK_RAD: f64 = 0.7;
/// Below this, an aircraft that is taking off keeps its wings level.
pub const SAFE_HEIGHT_M: f64 = 45.0;

/// The point of the tanker's circle that is nearest to `position`.
pub fn circle_near(position: Vec3) -> Body {
    let outward = Vec3::new(position.x, 0.0, position.z).normalize_or_zero();
    let spin = Vec3::Y * (TANKER_SPEED_MPS / CIRCLE_RADIUS_M);
    let position = outward * CIRCLE_RADIUS_M + Vec3::Y * CIRCLE_HEIGHT_M;
    Body { position, velocity: spin.cross(position), spin, ..Body::default() }
}

/// Where to fly to refuel.
pub fn station_behind(tanker: Body) -> Body {
    tanker.at_offset(DROGUE.to_inphase() + Vec3::Z * STAND_OFF_M)
}

/// Engages or, with no target, disengages the autopilot of an aircraft that `client` owns.
pub fn steer(client: &mut Client, aircraft: EntityId, target: Option<Body>) -> Result<(), Error> {
    let own = client.entity(aircraft).ok_or(Error::UnknownEntity(aircraft))?.shown().body();
    let autopilot = target.map(|target| towards(own, target));
    client.edit::<Aircraft>(aircraft, move |_, aux| aux.autopilot = autopilot).map(drop)
}

fn towards(own: Body, target: Body) -> Autopilot {
    let level = |vector: Vec3| Vec3::new(vector.x, 0.0, vector.z);
    let wanted = level(target.velocity + (target.position - own.position) * POSITION_GAIN_PER_S);
    // Taken along the track, so that an aircraft that is far ahead slows down.
    let speed_mps = wanted.dot(own.velocity.normalize_or_zero()).clamp(SPEEDS_MPS.0, SPEEDS_MPS.1);
    if own.position.y < SAFE_HEIGHT_M {
        return Autopilot::new(SPEEDS_MPS.0, target.position.y, 0.0);
    }
    let to_the_left_rad = own.velocity.cross(wanted).y.atan2(own.velocity.dot(wanted));
    let turn_rad_per_s = target.spin.y + COURSE_GAIN_PER_S * to_the_left_rad;
    let bank_rad = -(own.velocity.length() * turn_rad_per_s / GRAVITY_MPS2).atan();
    Autopilot::new(speed_mps, target.position.y, bank_rad.clamp(-MAX_BANK_RAD, MAX_BANK_RAD))
}
