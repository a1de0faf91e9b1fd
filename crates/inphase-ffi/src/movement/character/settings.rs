//! How a character is built.

use inphase::model::Stepping;
use inphase_movement::{Character, CharacterSettings};

use crate::args::duration;
use crate::growable::{self, Config};
use crate::motion::InphaseVec3;
use crate::movement::mirror;
use crate::status::{InphaseStatus, Outcome, guard};

/// The ready-made character: a capsule that walks, jumps, crouches, sprints, rides and sits. Its position is its feet.
///
/// Peers whose settings differ refuse each other. Its signals are `grounded`, `crouched`, `stamina` and `occupied_seat`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseCharacterSettings {
    /// Set by `inphase_character_settings_init`.
    pub size: usize,
    /// The world's up, as a unit vector. Default +y.
    pub up: InphaseVec3,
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
    /// Zero, the default, steps once for each tick. Otherwise steps follow the controller's frames, up to this long.
    pub max_step_s: f64,
    /// A prediction stands while it is this near the server's position, for collision that differs a little between
    /// peers. They need not agree on it. Default 0.
    pub tolerance_m: f64,
    /// The same for velocity. Default 0.
    pub tolerance_mps: f64,
}

/// Fills in the defaults. Pass `sizeof *settings`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_character_settings_init(
    settings: *mut InphaseCharacterSettings,
    size: usize,
) -> InphaseStatus {
    guard(|| unsafe { growable::init(settings, size) })
}

mirror!(InphaseCharacterSettings, CharacterSettings:
    up, radius_m, height_m, crouched_height_m, step_height_m, max_slope_rad, walk_speed_mps, sprint_speed_mps,
    crouch_speed_mps, acceleration_mps2, friction_mps2, air_control_mps2, turn_rate_rad_per_s, gravity_mps2,
    max_fall_speed_mps, jump_height_m, jump_grace_s, sprint_duration_s, recovery_duration_s, solid);

impl Config for InphaseCharacterSettings {
    const INIT: &str = "inphase_character_settings_init";
}

impl Default for InphaseCharacterSettings {
    fn default() -> Self {
        Self::mirroring(&CharacterSettings::default())
    }
}

impl InphaseCharacterSettings {
    pub(crate) fn model(&self) -> Outcome<Character> {
        let mut character = Character::new(self.mirrored())?;
        if self.max_step_s != 0.0 {
            character = character
                .with_stepping(Stepping::Variable { max_step: duration(self.max_step_s, "max_step_s")? });
        }
        if self.tolerance_m != 0.0 || self.tolerance_mps != 0.0 {
            character = character.with_error_tolerance(self.tolerance_m, self.tolerance_mps)?;
        }
        Ok(character)
    }
}
