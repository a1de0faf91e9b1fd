//! The aircraft's settings, input, state and cues, as JavaScript has them.

use inphase_movement::{Aircraft, AircraftAux, AircraftCue, AircraftInput, AircraftSettings, AircraftState};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Scripted, from_json};
use crate::failure::Result;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Declared {
    /// Those that differ from the preset's.
    settings: Map<String, Value>,
    preset: Option<Preset>,
    #[serde(default)]
    shared_gauges: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Preset {
    LightPlane,
    Glider,
}

impl Declared {
    pub(super) fn build(self) -> Result<Aircraft> {
        let mut settings = json!(match self.preset {
            None | Some(Preset::LightPlane) => AircraftSettings::light_plane(),
            Some(Preset::Glider) => AircraftSettings::glider(),
        });
        for (name, value) in self.settings {
            settings[name] = value;
        }
        let aircraft = Aircraft::new(from_json(&settings.to_string(), "an aircraft's settings")?)?;
        Ok(if self.shared_gauges { aircraft.with_shared_gauges() } else { aircraft })
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub(super) struct Controls {
    pitch: f64,
    roll: f64,
    yaw: f64,
    trim: f64,
    throttle: f64,
    flaps: f64,
    airbrake: f64,
    wheel_brakes: f64,
    gear_up: bool,
}

impl Scripted for Aircraft {
    const TYPE: &str = "aircraft";
    type Controls = Controls;

    fn input(controls: Controls) -> Result<AircraftInput> {
        Ok(AircraftInput::default()
            .with_stick(controls.pitch, controls.roll, controls.yaw)
            .with_trim(controls.trim)
            .with_throttle(controls.throttle)
            .with_flaps(controls.flaps)
            .with_airbrake(controls.airbrake)
            .with_wheel_brakes(controls.wheel_brakes)
            .with_gear_up(controls.gear_up))
    }

    fn describe(&self, state: &AircraftState, aux: &AircraftAux) -> Value {
        let (gauges, held) = (self.gauges(state, aux), state.controls.to_input().controls());
        json!({
            "controls": Controls {
                pitch: held.elevator,
                roll: held.aileron,
                yaw: held.rudder,
                trim: held.trim,
                throttle: held.throttle,
                flaps: held.flaps,
                airbrake: held.airbrake,
                wheel_brakes: held.wheel_brakes,
                gear_up: held.gear == 0.0,
            },
            "airspeedMps": gauges.airspeed_mps,
            "heightM": gauges.height_m,
            "climbMps": gauges.climb_mps,
            "pitchRad": gauges.pitch_rad,
            "bankRad": gauges.bank_rad,
            "headingRad": gauges.heading_rad,
            "angleOfAttackRad": gauges.angle_of_attack_rad,
            "loadFactor": gauges.load_factor,
            "rpm": gauges.rpm,
            "isStalled": gauges.stalled,
            "isOnGround": state.is_on_ground(),
            "wind": aux.wind,
        })
    }

    fn describe_cue(cue: AircraftCue) -> Option<Value> {
        Some(match cue {
            AircraftCue::TouchedDown { speed_mps, .. } => {
                json!({ "type": "touchedDown", "speedMps": speed_mps })
            }
            AircraftCue::LiftedOff => json!({ "type": "liftedOff" }),
            AircraftCue::Crashed { speed_mps, .. } => json!({ "type": "crashed", "speedMps": speed_mps }),
            AircraftCue::RopeBroke => json!({ "type": "ropeBroke" }),
            _ => return None,
        })
    }
}
