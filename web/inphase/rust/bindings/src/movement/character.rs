//! The character's settings, input, state and cues, as JavaScript has them.

use inphase_movement::{
    Buttons, Character, CharacterAux, CharacterCue, CharacterInput, CharacterSettings, CharacterState,
    SeatRequest,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Scripted;
use crate::failure::{Failure, Result};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Declared {
    settings: CharacterSettings,
    blocked_by: Vec<(String, CharacterSettings)>,
}

impl Declared {
    pub(super) fn build(self) -> Result<Character> {
        let mut character = Character::new(self.settings)?;
        for (kind, settings) in &self.blocked_by {
            character = character.blocked_by(kind, settings)?;
        }
        Ok(character)
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub(super) struct Controls {
    right: f64,
    forward: f64,
    yaw_rad: f64,
    jump: bool,
    crouch: bool,
    sprint: bool,
    seat: Value,
}

impl Scripted for Character {
    const TYPE: &str = "character";
    type Controls = Controls;

    fn input(controls: Controls) -> Result<CharacterInput> {
        let input = CharacterInput::default()
            .with_stick(controls.right, controls.forward)
            .with_yaw_rad(controls.yaw_rad)
            .with_buttons(Buttons::JUMP, controls.jump)
            .with_buttons(Buttons::CROUCH, controls.crouch)
            .with_buttons(Buttons::SPRINT, controls.sprint);
        let number = controls.seat.as_u64().and_then(|number| u8::try_from(number).ok());
        Ok(input.with_seat(match (controls.seat.as_str(), number) {
            _ if controls.seat.is_null() => return Ok(input),
            (Some("nearest"), _) => SeatRequest::Nearest,
            (Some("leave"), _) => SeatRequest::Leave,
            (_, Some(number)) => SeatRequest::Number(number),
            _ => {
                return Err(Failure::config(
                    r#"an input's seat must be "nearest", "leave" or a seat's number"#,
                ));
            }
        }))
    }

    fn describe(&self, state: &CharacterState, _: &CharacterAux) -> Value {
        json!({
            "stamina": state.stamina,
            "isGrounded": state.is_grounded(),
            "isCrouched": state.is_crouched(),
            "controlFrame": state.control_frame(),
        })
    }

    fn describe_cue(cue: CharacterCue) -> Option<Value> {
        Some(match cue {
            CharacterCue::Jumped => json!({ "type": "jumped" }),
            CharacterCue::Landed { speed_mps, .. } => json!({ "type": "landed", "speedMps": speed_mps }),
            CharacterCue::SatDown(_) => json!({ "type": "satDown" }),
            CharacterCue::StoodUp(_) => json!({ "type": "stoodUp" }),
            CharacterCue::SeatRefused => json!({ "type": "seatRefused" }),
            _ => return None,
        })
    }
}
