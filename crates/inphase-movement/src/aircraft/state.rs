//! Everything about an aircraft that changes.

use inphase::{Body, Vec3};
use serde::{Deserialize, Serialize};

use super::{AircraftInput, Autopilot};
use crate::maths::towards;
use crate::rope::Tether;

// The time that each control takes to move by 1. That of the surfaces turns a keyboard's steps into ramps.
const SURFACE_TRAVEL_S: f64 = 0.25;
const TRIM_TRAVEL_S: f64 = 3.0;
const FLAP_TRAVEL_S: f64 = 4.0;
const AIRBRAKE_TRAVEL_S: f64 = 1.0;
const GEAR_TRAVEL_S: f64 = 5.0;

/// An aircraft at one tick.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AircraftState {
    /// The centre of gravity, in the world.
    pub body: Body,
    /// Where the controls are, which lags where the pilot wants them.
    pub controls: Controls,
    /// The engine's share of full power, from 0 to 1, which lags the throttle.
    pub power_share: f64,
    pub(super) on_ground: bool,
    /// How far the tyres are stretched, in body axes. It is what holds a braked aircraft still.
    pub(super) tyre_flex: Vec3,
    /// In the last sub-step, for viewers to predict with.
    pub(super) acceleration: Vec3,
    pub(super) angular_acceleration: Vec3,
    pub(super) rope_pull_n: Vec3,
}

impl AircraftState {
    /// Whether a wheel or any other part touches something.
    pub fn is_on_ground(&self) -> bool {
        self.on_ground
    }

    /// The force of the [tether](AircraftAux::tether), in the world.
    pub fn rope_pull_n(&self) -> Vec3 {
        self.rope_pull_n
    }
}

/// The positions of an aircraft's controls, with the ranges and signs of [`AircraftInput`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Controls {
    pub elevator: f64,
    pub aileron: f64,
    pub rudder: f64,
    pub trim: f64,
    pub throttle: f64,
    pub flaps: f64,
    pub airbrake: f64,
    pub wheel_brakes: f64,
    /// 1 is down and locked.
    pub gear: f64,
}

impl Controls {
    /// The input that keeps every control where it is: what a pilot who takes over should start from.
    pub fn to_input(self) -> AircraftInput {
        AircraftInput::default()
            .with_stick(self.elevator, self.aileron, self.rudder)
            .with_trim(self.trim)
            .with_throttle(self.throttle)
            .with_flaps(self.flaps)
            .with_airbrake(self.airbrake)
            .with_wheel_brakes(self.wheel_brakes)
            .with_gear_up(self.gear < 0.5)
    }

    pub(super) fn move_towards(&mut self, wanted: Self, dt_s: f64) {
        *self = Self {
            elevator: towards(self.elevator, wanted.elevator, dt_s / SURFACE_TRAVEL_S),
            aileron: towards(self.aileron, wanted.aileron, dt_s / SURFACE_TRAVEL_S),
            rudder: towards(self.rudder, wanted.rudder, dt_s / SURFACE_TRAVEL_S),
            trim: towards(self.trim, wanted.trim, dt_s / TRIM_TRAVEL_S),
            flaps: towards(self.flaps, wanted.flaps, dt_s / FLAP_TRAVEL_S),
            airbrake: towards(self.airbrake, wanted.airbrake, dt_s / AIRBRAKE_TRAVEL_S),
            gear: towards(self.gear, wanted.gear, dt_s / GEAR_TRAVEL_S),
            ..wanted
        }
        .bounded();
    }

    /// State can come from a former owner, whose flaps must not be out by a thousand.
    fn bounded(self) -> Self {
        let [elevator, aileron, rudder, trim] =
            [self.elevator, self.aileron, self.rudder, self.trim].map(|axis| axis.clamp(-1.0, 1.0));
        let [flaps, airbrake, gear] =
            [self.flaps, self.airbrake, self.gear].map(|lever| lever.clamp(0.0, 1.0));
        Self { elevator, aileron, rudder, trim, flaps, airbrake, gear, ..self }
    }
}

/// What acts on an aircraft from outside. Each lasts until it is changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AircraftAux {
    /// The velocity of the air, in the world.
    pub wind: Vec3,
    /// Any other force, in the world: a catapult, a winch.
    pub force_n: Vec3,
    /// Where `force_n` acts, in body axes.
    pub force_point: Vec3,
    /// A rope to another entity.
    pub tether: Option<Tether>,
    /// Takes the stick, rudder and throttle from the input.
    pub autopilot: Option<Autopilot>,
    /// The engine gives no power.
    pub engine_off: bool,
}

/// Something to play a sound for, or to count as damage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum AircraftCue {
    /// A wheel or a skid met the ground.
    #[non_exhaustive]
    TouchedDown {
        /// How fast it was descending.
        speed_mps: f64,
    },
    /// Nothing touches the ground any more.
    LiftedOff,
    /// The hull hit something hard.
    #[non_exhaustive]
    Crashed {
        /// How fast it was moving into the surface.
        speed_mps: f64,
    },
    /// The weak link broke, and this end's tether is gone. The game should release the other end.
    RopeBroke,
}
