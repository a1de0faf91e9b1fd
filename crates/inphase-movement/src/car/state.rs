//! Everything about a car that changes.

use inphase::{Body, EntityId, Vec3};
use serde::{Deserialize, Serialize};

use super::CarInput;
use super::settings::SAG;
use super::traffic::Impacts;

/// Far beyond any drive.
pub(super) const MAX_SPEED_MPS: f64 = 150.0;
/// A longer flight is no different.
pub(super) const MAX_AIRBORNE_S: f64 = 1.0;

/// A car at one tick.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CarState {
    /// The centre of the body's box, which is also its centre of gravity, in the world.
    pub body: Body,
    pub(super) input: CarInput,
    /// From -1 to 1. It lags the input.
    pub(super) steering: f64,
    /// What that comes to at this speed, between the two front wheels.
    pub(super) steering_rad: f64,
    pub(super) speed_mps: f64,
    /// From 0, with the rear tyres' grip whole, to 1 under the handbrake.
    pub(super) drift: f64,
    pub(super) skid: f64,
    /// Of each spring, from 0 when its wheel hangs free to 1.
    pub(super) compression: [f64; 4],
    pub(super) airborne_s: f64,
    pub(super) overturned_s: f64,
    /// The speed of the last crash, fading, so that one crash raises one cue.
    pub(super) crash_mps: f64,
    pub(super) impacts: Impacts,
}

impl CarState {
    pub(super) fn new(body: Body) -> Self {
        Self {
            body,
            input: CarInput::default(),
            steering: 0.0,
            steering_rad: 0.0,
            speed_mps: -body.body_velocity().z,
            drift: 0.0,
            skid: 0.0,
            compression: [SAG; 4],
            airborne_s: 0.0,
            overturned_s: 0.0,
            crash_mps: 0.0,
            impacts: Impacts::default(),
        }
    }

    /// Adds to the velocity: a blast, a boost pad.
    pub fn push(&mut self, velocity: impl Into<Vec3>) {
        self.body.velocity += velocity.into();
    }

    /// What a speedometer reads: the speed over the ground, negative in reverse. In the air it keeps its last value.
    pub fn speed_mps(&self) -> f64 {
        self.speed_mps
    }

    /// Whether a wheel is on the ground.
    pub fn is_on_ground(&self) -> bool {
        self.airborne_s == 0.0
    }

    /// Whether it lies on its side or its roof, or is still rolling back.
    pub fn is_overturned(&self) -> bool {
        self.overturned_s > 0.0
    }

    /// The input of the last step: what a driver who takes over should start from.
    pub fn input(&self) -> CarInput {
        if self.input.is_unattended() { CarInput::default() } else { self.input }
    }

    /// State can come from a former owner, of which only the motion has been checked.
    pub(super) fn bound(&mut self) {
        self.body.velocity = self.body.velocity.clamp_length_max(MAX_SPEED_MPS);
        self.steering = within(self.steering, -1.0, 1.0);
        self.speed_mps = within(self.speed_mps, -MAX_SPEED_MPS, MAX_SPEED_MPS);
        self.drift = within(self.drift, 0.0, 1.0);
        self.airborne_s = within(self.airborne_s, 0.0, MAX_AIRBORNE_S);
        self.overturned_s = within(self.overturned_s, 0.0, f64::MAX);
        self.crash_mps = within(self.crash_mps, 0.0, 2.0 * MAX_SPEED_MPS);
        self.impacts.bound();
    }
}

/// As `clamp`, for a range that holds zero. NaN becomes zero.
pub(super) fn within(value: f64, min: f64, max: f64) -> f64 {
    if value.is_nan() { 0.0 } else { value.clamp(min, max) }
}

/// What the game does to a car. Each lasts until it is changed, and counts from 0 to 4.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CarAux {
    /// Multiplies the engine's pull: 0 for a wreck, 2 for a boost. Top speed goes as its square root. Default 1.
    pub power_factor: f64,
    /// Multiplies the tyres' grip: 0.2 on ice. Default 1.
    pub grip_factor: f64,
}

impl CarAux {
    pub(super) fn bounded(self) -> Self {
        let [power_factor, grip_factor] =
            [self.power_factor, self.grip_factor].map(|factor| within(factor, 0.0, 4.0));
        Self { power_factor, grip_factor }
    }
}

impl Default for CarAux {
    fn default() -> Self {
        Self { power_factor: 1.0, grip_factor: 1.0 }
    }
}

/// Something to play a sound for, or to count as damage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CarCue {
    /// A wheel met the ground after a jump.
    #[non_exhaustive]
    Landed {
        /// How fast it was moving into the ground.
        speed_mps: f64,
    },
    /// The body hit something hard, other than with its underside.
    #[non_exhaustive]
    Crashed {
        /// How fast the two were closing.
        speed_mps: f64,
        /// The car or base that it hit; `None` for the fixed level.
        other: Option<EntityId>,
    },
    /// It has lain overturned for [long enough](crate::CarSettings::righting_delay_s), and starts to roll back.
    Righting,
}
