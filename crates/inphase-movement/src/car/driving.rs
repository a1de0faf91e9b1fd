//! From a driver's input to what is asked of the tyres, with the aids that let keys drive a car at its limit.

use inphase::Vec3;

use super::{CarAux, CarSettings, CarState};
use crate::maths::{FORWARD, GRAVITY_MPS2, towards};

/// From the centre to full lock. It turns a keyboard's steps into ramps.
const STEERING_TRAVEL_S: f64 = 0.2;
/// Added to the angle of the tightest turn that the tyres can hold, since the front ones slip more than the rear.
const UNDERSTEER_RAD: f64 = 0.05;
/// Past this slip of the rear tyres, the front wheels turn into the slide, as their castor would turn them.
const CASTOR_FROM_RAD: f64 = 0.12;
/// Any slower, and there is no slide to start or to catch.
const SLIDING_FROM_MPS: f64 = 4.0;
/// The rear tyres let go quickly, and bite again slowly enough for a drift to outlast the handbrake.
const DRIFT_ONSET_S: f64 = 0.1;
const DRIFT_RECOVERY_S: f64 = 0.8;
/// A throttle against the way of travel brakes fully from this speed.
const FULL_COUNTER_BRAKING_MPS: f64 = 2.0;
/// Slower than this with no throttle, the car holds itself.
const HOLDING_MPS: f64 = 1.0;
/// What it holds against besides the slope: a deck that gathers way, but not another car that pushes.
const HOLDING_MPS2: f64 = 3.0;

/// What the tyres are asked for in one sub-step.
pub(super) struct Demand {
    /// Forwards.
    pub drive_mps2: f64,
    /// Against rolling, either way.
    pub resistance_mps2: f64,
}

impl CarSettings {
    /// Turns the front wheels. `rear_velocity` is that of the rear axle over the ground, in body axes.
    pub(super) fn steer(&self, state: &mut CarState, aux: CarAux, rear_velocity: Vec3, dt_s: f64) {
        let (ahead_mps, speed_mps) = (-rear_velocity.z, rear_velocity.length());
        state.steering = towards(state.steering, state.input.steering(), dt_s / STEERING_TRAVEL_S);
        let tightest_m = (speed_mps * speed_mps / (self.grip * aux.grip_factor * GRAVITY_MPS2)).max(1e-3);
        let lock_rad = (self.wheelbase_m / tightest_m + UNDERSTEER_RAD).min(self.max_steering_rad);
        let slip_rad = libm::atan2(rear_velocity.x, ahead_mps.abs());
        let castor_rad =
            towards(slip_rad, 0.0, CASTOR_FROM_RAD) * (ahead_mps / SLIDING_FROM_MPS).clamp(0.0, 1.0);
        state.steering_rad =
            (state.steering * lock_rad + castor_rad).clamp(-self.max_steering_rad, self.max_steering_rad);
        state.drift = if state.input.handbrake() && speed_mps > SLIDING_FROM_MPS {
            towards(state.drift, 1.0, dt_s / DRIFT_ONSET_S)
        } else {
            towards(state.drift, 0.0, dt_s / DRIFT_RECOVERY_S)
        };
    }

    /// The way that the wheel at `place` rolls, in body axes. All four turn about one point, so that none scrubs.
    pub(super) fn rolling_direction(&self, place: Vec3, steering_rad: f64) -> Vec3 {
        if place.z > 0.0 {
            return FORWARD;
        }
        let (sine, cosine) = libm::sincos(steering_rad);
        (Vec3::X * sine + FORWARD * (cosine - sine * place.x / self.wheelbase_m)).normalize_or_zero()
    }

    pub(super) fn demand(&self, state: &CarState, aux: CarAux) -> Demand {
        let (throttle, braking_mps2) = (state.input.throttle(), state.braking() * self.braking_mps2);
        if throttle == 0.0 {
            let slope = (state.body.rotation * FORWARD).dot(self.up).abs();
            let is_held = state.speed_mps.abs() < HOLDING_MPS || state.input.is_unattended();
            let idle_mps2 = if is_held { HOLDING_MPS2 + slope * GRAVITY_MPS2 } else { self.coasting_mps2 };
            return Demand { drive_mps2: 0.0, resistance_mps2: idle_mps2.max(braking_mps2) };
        }
        let top_mps = if throttle > 0.0 { self.top_speed_mps } else { self.reverse_speed_mps };
        let pace = (state.speed_mps * throttle.signum() / top_mps).max(0.0);
        let effort = throttle.abs() * aux.power_factor * (1.0 - state.input.brake());
        let pull_mps2 = (self.acceleration_mps2 * (effort - pace * pace)).max(-self.coasting_mps2);
        // Against the way of travel the engine does part of the braking.
        let engine_braking_mps2 = if state.speed_mps * throttle < 0.0 { pull_mps2 } else { 0.0 };
        let pedal_mps2 = state.input.brake() * self.braking_mps2;
        Demand {
            drive_mps2: pull_mps2 * throttle.signum(),
            resistance_mps2: (braking_mps2 - engine_braking_mps2).max(pedal_mps2),
        }
    }
}

impl CarState {
    /// From 0 to 1: the brake, or a throttle against the way of travel.
    pub(super) fn braking(&self) -> f64 {
        let against = -self.input.throttle() * (self.speed_mps / FULL_COUNTER_BRAKING_MPS).clamp(-1.0, 1.0);
        self.input.brake().max(against)
    }
}
