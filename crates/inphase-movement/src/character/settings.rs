//! How a character is built and how it feels.

use inphase::Vec3;
use serde::{Deserialize, Serialize};

use crate::error::{InvalidSetting, require, require_each};
use crate::version::Fingerprint;

/// The same on every peer. The defaults are an adult in an action game: quicker and heavier than life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CharacterSettings {
    /// The world's up, as a unit vector. Default +y.
    pub up: Vec3,
    /// Default 0.35.
    pub radius_m: f64,
    /// From the feet to the top of the head. Default 1.8.
    pub height_m: f64,
    /// Default 1.1.
    pub crouched_height_m: f64,
    /// The tallest step that is walked up, and the furthest that the feet follow a floor down. Default 0.4.
    pub step_height_m: f64,
    /// The steepest floor. Default 46 degrees, so that a 45-degree ramp is not on the limit.
    pub max_slope_rad: f64,
    /// Default 4.5. Speeds are horizontal, whatever the slope.
    pub walk_speed_mps: f64,
    /// Default 7.5.
    pub sprint_speed_mps: f64,
    /// Default 2.
    pub crouch_speed_mps: f64,
    /// On the floor. Default 40.
    pub acceleration_mps2: f64,
    /// Braking on the floor with the stick centred. Default 30.
    pub friction_mps2: f64,
    /// Steering in the air. Default 8.
    pub air_control_mps2: f64,
    /// How quickly the body follows the yaw. The direction of travel follows at once. Default 20.
    pub turn_rate_rad_per_s: f64,
    /// Default 20.
    pub gravity_mps2: f64,
    /// Default 55.
    pub max_fall_speed_mps: f64,
    /// Default 1.1.
    pub jump_height_m: f64,
    /// A jump still works this long after leaving a ledge, and when pressed this long before landing. Default 0.1.
    pub jump_grace_s: f64,
    /// How long a full stamina bar sprints. Default 5.
    pub sprint_duration_s: f64,
    /// How long an empty bar takes to fill. Default 8.
    pub recovery_duration_s: f64,
    /// Characters of one kind block each other, and slide round each other. Default false.
    pub solid: bool,
}

impl Default for CharacterSettings {
    fn default() -> Self {
        Self {
            up: Vec3::Y,
            radius_m: 0.35,
            height_m: 1.8,
            crouched_height_m: 1.1,
            step_height_m: 0.4,
            max_slope_rad: 46f64.to_radians(),
            walk_speed_mps: 4.5,
            sprint_speed_mps: 7.5,
            crouch_speed_mps: 2.0,
            acceleration_mps2: 40.0,
            friction_mps2: 30.0,
            air_control_mps2: 8.0,
            turn_rate_rad_per_s: 20.0,
            gravity_mps2: 20.0,
            max_fall_speed_mps: 55.0,
            jump_height_m: 1.1,
            jump_grace_s: 0.1,
            sprint_duration_s: 5.0,
            recovery_duration_s: 8.0,
            solid: false,
        }
    }
}

impl CharacterSettings {
    pub(super) fn version(&self) -> u64 {
        let numbers = [
            self.radius_m,
            self.height_m,
            self.crouched_height_m,
            self.step_height_m,
            self.max_slope_rad,
            self.walk_speed_mps,
            self.sprint_speed_mps,
            self.crouch_speed_mps,
            self.acceleration_mps2,
            self.friction_mps2,
            self.air_control_mps2,
            self.turn_rate_rad_per_s,
            self.gravity_mps2,
            self.max_fall_speed_mps,
            self.jump_height_m,
            self.jump_grace_s,
            self.sprint_duration_s,
            self.recovery_duration_s,
        ];
        let print = Fingerprint::new().numbers(&numbers).vectors(&[self.up]);
        if self.solid { print.word(1) } else { print }.finish()
    }

    pub(super) fn validate(&self) -> Result<(), InvalidSetting> {
        require((self.up.length() - 1.0).abs() < 1e-6, "up", "a unit vector")?;
        require_each!(self, 0.01..=100.0, "from 0.01 to 100": radius_m, height_m);
        require_each!(self, 2.0 * self.radius_m..=self.height_m, "from twice radius_m to height_m": crouched_height_m);
        require_each!(self, 0.0..=self.height_m, "from zero to height_m": step_height_m);
        require_each!(self, 0.0..=1.4, "from 0 to 1.4 radians (80 degrees)": max_slope_rad);
        require_each!(self, positive: acceleration_mps2, turn_rate_rad_per_s, max_fall_speed_mps);
        require_each!(self, positive: sprint_duration_s, recovery_duration_s);
        require_each!(self, not_negative: walk_speed_mps, sprint_speed_mps, crouch_speed_mps, friction_mps2);
        require_each!(self, not_negative: air_control_mps2, gravity_mps2, jump_height_m, jump_grace_s);
        Ok(())
    }
}
