//! A pilot's controls in one tick, in a few small integers. Every bit pattern is a legal request.

use serde::{Deserialize, Serialize};

use super::Controls;
use crate::maths::quantised;

/// With 127 steps, the smallest movement of the elevator would be a thirtieth of a g at cruising speed.
const FULL_PITCH: f64 = 1000.0;
const FULL_AXIS: f64 = i8::MAX as f64;
const FULL_LEVER: f64 = u8::MAX as f64;

/// One tick's controls. The default has everything centred or closed, and the gear down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AircraftInput {
    /// As bytes, so that the fields after it stay in place and a repeat costs only what changed.
    pitch: [u8; 2],
    roll: i8,
    yaw: i8,
    throttle: u8,
    trim: i8,
    flaps: u8,
    airbrake: u8,
    wheel_brakes: u8,
    gear_up: bool,
}

impl AircraftInput {
    /// From -1 to 1: positive raises the nose, rolls to the right and yaws to the right.
    #[must_use]
    pub fn with_stick(self, pitch: f64, roll: f64, yaw: f64) -> Self {
        let pitch = (quantised(pitch, FULL_PITCH) as i16).to_le_bytes();
        Self { pitch, roll: quantised(roll, FULL_AXIS) as i8, yaw: quantised(yaw, FULL_AXIS) as i8, ..self }
    }

    /// From 0 to 1.
    #[must_use]
    pub fn with_throttle(self, throttle: f64) -> Self {
        Self { throttle: quantised(throttle, FULL_LEVER) as u8, ..self }
    }

    /// From -1 to 1: positive raises the nose, and so lowers the speed at which it flies hands off.
    #[must_use]
    pub fn with_trim(self, trim: f64) -> Self {
        Self { trim: quantised(trim, FULL_AXIS) as i8, ..self }
    }

    /// From 0 to 1.
    #[must_use]
    pub fn with_flaps(self, flaps: f64) -> Self {
        Self { flaps: quantised(flaps, FULL_LEVER) as u8, ..self }
    }

    /// From 0 to 1.
    #[must_use]
    pub fn with_airbrake(self, airbrake: f64) -> Self {
        Self { airbrake: quantised(airbrake, FULL_LEVER) as u8, ..self }
    }

    /// From 0 to 1.
    #[must_use]
    pub fn with_wheel_brakes(self, brakes: f64) -> Self {
        Self { wheel_brakes: quantised(brakes, FULL_LEVER) as u8, ..self }
    }

    /// Raises or lowers the gear. It stays down while there is weight on it.
    #[must_use]
    pub fn with_gear_up(self, gear_up: bool) -> Self {
        Self { gear_up, ..self }
    }

    /// Where the pilot wants each control.
    pub fn controls(self) -> Controls {
        let axis = |steps: f64, full: f64| (steps / full).clamp(-1.0, 1.0);
        Controls {
            elevator: axis(i16::from_le_bytes(self.pitch).into(), FULL_PITCH),
            aileron: axis(self.roll.into(), FULL_AXIS),
            rudder: axis(self.yaw.into(), FULL_AXIS),
            trim: axis(self.trim.into(), FULL_AXIS),
            throttle: axis(self.throttle.into(), FULL_LEVER),
            flaps: axis(self.flaps.into(), FULL_LEVER),
            airbrake: axis(self.airbrake.into(), FULL_LEVER),
            wheel_brakes: axis(self.wheel_brakes.into(), FULL_LEVER),
            gear: f64::from(!self.gear_up),
        }
    }
}
