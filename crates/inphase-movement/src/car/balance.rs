//! Keeps a car on its wheels: it turns level in the air, and rolls back when it has overturned.

use inphase::Vec3;

use super::{CarCue, CarSettings, CarState};
use crate::maths::{FORWARD, across, vector_towards};

// Each is a cosine of the car's tilt.
const OVERTURNED: f64 = 0.5;
const RIGHTED: f64 = 0.85;
const ON_ITS_ROOF: f64 = -0.5;
/// Faster than this on four wheels, a tilted car is driving round a banked wall, and not propped against one.
const BANKING_MPS: f64 = 5.0;
const RIGHTING_RAD_PER_S: f64 = 2.5;
/// Quicker than any weight could turn it back.
const RIGHTING_RAD_PER_S2: f64 = 120.0;
/// A car that is not upright by then is wedged. It rests, and tries again.
const MAX_RIGHTING_S: f64 = 3.0;

impl CarSettings {
    /// `is_touching` says whether any part of the car touches anything.
    pub(super) fn balance(&self, state: &mut CarState, is_touching: bool, dt_s: f64) -> Option<CarCue> {
        let own_up = state.body.rotation * Vec3::Y;
        let (uprightness, hinge) = (own_up.dot(self.up), own_up.cross(self.up));
        let was_righting = state.overturned_s >= self.righting_delay_s;
        let is_on_its_wheels = state.compression.iter().all(|&compression| compression > 0.0)
            && state.speed_mps.abs() > BANKING_MPS;
        if is_on_its_wheels
            || uprightness > if was_righting { RIGHTED } else { OVERTURNED }
            || state.overturned_s > self.righting_delay_s + MAX_RIGHTING_S
        {
            state.overturned_s = 0.0;
        } else if is_touching || was_righting {
            state.overturned_s += dt_s;
        }

        let body = &mut state.body;
        if state.overturned_s >= self.righting_delay_s {
            // From the roof the shortest way may be end over end, but the easiest is sideways.
            let nose = body.rotation * FORWARD;
            let hinge = if uprightness < ON_ITS_ROOF { nose * nose.dot(hinge).signum() } else { hinge };
            let spin = hinge.normalize_or_zero() * RIGHTING_RAD_PER_S;
            body.spin = vector_towards(body.spin, spin, RIGHTING_RAD_PER_S2 * dt_s);
            return (!was_righting).then_some(CarCue::Righting);
        }
        if !is_touching && uprightness > 0.0 {
            // A critically damped spring, which leaves the yaw alone.
            let rate = self.air_levelling_per_s;
            body.spin += (hinge * rate - across(body.spin, self.up) * 2.0) * (rate * dt_s);
        }
        None
    }
}
