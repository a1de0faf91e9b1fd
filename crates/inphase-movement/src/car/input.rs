//! A driver's controls in one tick, in four bytes. Every bit pattern is a legal request.

use serde::{Deserialize, Serialize};

use crate::maths::quantised;

const FULL_AXIS: f64 = i8::MAX as f64;
const FULL_PEDAL: f64 = u8::MAX as f64;
const HANDBRAKE: u8 = 1;
const UNATTENDED: u8 = 2;

/// One tick's controls. With the default, a car coasts to rest and then holds itself there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CarInput {
    steering: i8,
    throttle: i8,
    brake: u8,
    flags: u8,
}

impl CarInput {
    /// From -1 to 1: positive turns to the right. The wheels follow smoothly, so keys will do.
    #[must_use]
    pub fn with_steering(self, steering: f64) -> Self {
        Self { steering: quantised(steering, FULL_AXIS) as i8, ..self }
    }

    /// From -1, full reverse, to 1. Against the way that the car is rolling it brakes first, so two keys will do.
    #[must_use]
    pub fn with_throttle(self, throttle: f64) -> Self {
        Self { throttle: quantised(throttle, FULL_AXIS) as i8, ..self }
    }

    /// From 0 to 1. It stops the car and never reverses it.
    #[must_use]
    pub fn with_brake(self, brake: f64) -> Self {
        Self { brake: quantised(brake, FULL_PEDAL) as u8, ..self }
    }

    /// Locks the rear wheels, so that they slide in a turn.
    #[must_use]
    pub fn with_handbrake(self, handbrake: bool) -> Self {
        Self { flags: if handbrake { HANDBRAKE } else { 0 }, ..self }
    }

    /// From -1 to 1.
    pub fn steering(self) -> f64 {
        (f64::from(self.steering) / FULL_AXIS).max(-1.0)
    }

    /// From -1 to 1.
    pub fn throttle(self) -> f64 {
        (f64::from(self.throttle) / FULL_AXIS).max(-1.0)
    }

    /// From 0 to 1.
    pub fn brake(self) -> f64 {
        f64::from(self.brake) / FULL_PEDAL
    }

    /// Whether the handbrake is on.
    pub fn handbrake(self) -> bool {
        self.flags & HANDBRAKE != 0
    }

    /// With nobody at the wheel, a car slows at any speed as firmly as it holds itself at rest.
    pub(super) fn unattended() -> Self {
        Self { flags: UNATTENDED, ..Self::default() }
    }

    pub(super) fn is_unattended(self) -> bool {
        self.flags & UNATTENDED != 0
    }
}
