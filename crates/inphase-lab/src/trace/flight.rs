//! A made-up flight, for runs that have no recording.

use inphase::{Motion, Quat, Vec3};

use super::MotionTrace;

const RATE_HZ: u32 = 60;
const SPEED_MPS: f64 = 200.0;
const ALTITUDE_M: f64 = 3000.0;
const GRAVITY_MPS2: f64 = 9.81;
/// Short enough for a central difference to be exact to the wire's precision.
const DIFFERENCE_S: f64 = 1e-4;

impl MotionTrace {
    /// A jet at 200 m/s that weaves, climbs and dives in banked turns of up to about 2 g, with a `throttle`
    /// signal. It has 60 rows a second; y is up and the nose points along -z.
    pub fn built_in_flight(seconds: f64) -> Self {
        let (mut position, mut previous_s) = (Vec3::Y * ALTITUDE_M, 0.0);
        let flight = Self::record(seconds, RATE_HZ, |t_s| {
            let simpson = velocity(previous_s) + velocity((previous_s + t_s) / 2.0) * 4.0 + velocity(t_s);
            position += simpson * ((t_s - previous_s) / 6.0);
            previous_s = t_s;
            let turn = attitude(t_s - DIFFERENCE_S).turn_to(attitude(t_s + DIFFERENCE_S));
            Motion::new(position, attitude(t_s))
                .with_velocity(velocity(t_s))
                .with_spin(turn / (2.0 * DIFFERENCE_S))
        });
        flight.with_signal("throttle", |t_s| 0.7 + 3.0 * climb_rad(t_s))
    }
}

/// The periods share no factor, so the flight never repeats.
fn heading_rad(t_s: f64) -> f64 {
    0.3 * (0.19 * t_s).sin() + 0.04 * (0.67 * t_s + 1.0).sin() + 0.003 * (1.9 * t_s).sin()
}

fn climb_rad(t_s: f64) -> f64 {
    0.08 * (0.23 * t_s).sin() + 0.005 * (1.3 * t_s + 2.0).sin()
}

fn velocity(t_s: f64) -> Vec3 {
    let ((right, ahead), (up, level)) = (heading_rad(t_s).sin_cos(), climb_rad(t_s).sin_cos());
    Vec3::new(right * level, up, -ahead * level) * SPEED_MPS
}

/// The nose follows the path, and the wings bank so that lift alone makes the turn.
fn attitude(t_s: f64) -> Quat {
    let acceleration = (velocity(t_s + DIFFERENCE_S) - velocity(t_s - DIFFERENCE_S)) / (2.0 * DIFFERENCE_S);
    let back = -velocity(t_s).normalize_or_zero();
    let right = (acceleration + Vec3::Y * GRAVITY_MPS2).cross(back).normalize_or_zero();
    Quat::from_axes(right, back.cross(right), back)
}
