//! The car's settings, input, state, cues and wheels, as JavaScript has them.

use inphase::{Body, Vec3};
use inphase_movement::{Car, CarAux, CarCue, CarInput, CarSettings, CarState};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Scripted;
use crate::failure::Result;
use crate::rows;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Declared {
    settings: CarSettings,
    colliding_with: Vec<(String, CarSettings)>,
}

impl Declared {
    pub(super) fn build(self) -> Result<Car> {
        let mut car = Car::new(self.settings)?;
        for (kind, settings) in self.colliding_with {
            car = car.colliding_with(kind, &settings)?;
        }
        Ok(car)
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Controls {
    steering: f64,
    throttle: f64,
    brake: f64,
    handbrake: bool,
}

impl Scripted for Car {
    const TYPE: &str = "car";
    type Controls = Controls;

    fn input(Controls { steering, throttle, brake, handbrake }: Controls) -> Result<CarInput> {
        let input = CarInput::default().with_steering(steering).with_throttle(throttle);
        Ok(input.with_brake(brake).with_handbrake(handbrake))
    }

    fn describe(&self, state: &CarState, _: &CarAux) -> Value {
        let input = state.input();
        json!({
            "controls": Controls {
                steering: input.steering(),
                throttle: input.throttle(),
                brake: input.brake(),
                handbrake: input.handbrake(),
            },
            "speedMps": state.speed_mps(),
            "isOnGround": state.is_on_ground(),
            "isOverturned": state.is_overturned(),
        })
    }

    fn describe_cue(cue: CarCue) -> Option<Value> {
        Some(match cue {
            CarCue::Landed { speed_mps, .. } => json!({ "type": "landed", "speedMps": speed_mps }),
            CarCue::Crashed { speed_mps, other, .. } => {
                json!({ "type": "crashed", "speedMps": speed_mps, "otherId": other.map(|id| id.to_string()) })
            }
            CarCue::Righting => json!({ "type": "righting" }),
            _ => return None,
        })
    }
}

pub(super) fn wheel_rows(car: &Car, signal: impl Fn(&str) -> Option<f64>) -> Vec<f64> {
    let rows = car.shown_wheels(signal).map(|wheel| {
        let spin = Vec3::X * wheel.spin_rad_per_s;
        rows::pose(Body { position: wheel.position, rotation: wheel.rotation, spin, ..Body::default() })
    });
    rows.concat()
}
