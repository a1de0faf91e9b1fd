//! The rifle and the launcher that a person adds to the ready-made character. All of it is predicted.

use std::f64::consts::FRAC_PI_2;

use inphase::model::{Extension, Step};
use inphase::{EntityId, HitShape, Motion, Signal, Vec3};
use inphase_movement::{Character, CharacterInput, Dodge};
use serde::{Deserialize, Serialize};

use super::vitals::{HEALTH, Health};
use super::{Person, ROCKET, character, rocket};

/// A shot starts this far to the right of the eyes, and as far above them. The camera looks along its line, so it goes
/// to the crosshair, and the head is out of the way.
pub const SHOULDER_M: f64 = 0.33;
pub const RIFLE_DAMAGE: f64 = 15.0;
const RANGE_M: f64 = 250.0;
const RIFLE_INTERVAL_S: f64 = 0.15;
const LAUNCHER_INTERVAL_S: f64 = 1.0;

type Body = <Character<Dodge> as inphase::model::Model>::State;

pub struct Arms(Character<Dodge>);

impl Default for Arms {
    fn default() -> Self {
        Self(character())
    }
}

/// A trigger is a tap, which a player who holds it repeats in every frame. So no click is lost, and no shot guessed.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Hands {
    pub yaw_rad: f32,
    pub pitch_rad: f32,
    pub fires_rifle: bool,
    pub fires_rocket: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Stance {
    /// From the way that the body faces, which only someone in a seat can aim away from.
    twist_rad: f32,
    pitch_rad: f32,
    is_down: bool,
    shots_fired: u8,
    pub wait_s: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Shot {
    number: u8,
    pub from: Vec3,
    pub to: Vec3,
    pub victim: Option<EntityId>,
}

impl Extension for Arms {
    type Base = Character<Dodge>;
    type Input = Hands;
    type State = Stance;
    type Cue = Shot;

    fn step(&self, body: &mut Body, stance: &mut Stance, hands: &Hands, step: &mut Step<Person>) {
        // Input comes from a client, so limit it.
        let [yaw_rad, pitch_rad] =
            [hands.yaw_rad, hands.pitch_rad].map(|rad| if rad.is_finite() { f64::from(rad) } else { 0.0 });
        let pitch_rad = pitch_rad.clamp(-FRAC_PI_2, FRAC_PI_2);
        stance.twist_rad = if body.seat().is_some() { yaw_rad as f32 } else { 0.0 };
        stance.pitch_rad = pitch_rad as f32;
        stance.is_down = step.property(HEALTH).is_some_and(Health::is_down);
        stance.wait_s = (stance.wait_s - step.seconds()).max(0.0);
        if stance.is_down || stance.wait_s > 0.0 {
            return;
        }
        let (right, up) = (body.aim(yaw_rad - FRAC_PI_2, 0.0), body.aim(0.0, FRAC_PI_2));
        let shoulder = self.0.eye(body) + (right + up) * SHOULDER_M;
        let aim = body.aim(yaw_rad, pitch_rad);
        if hands.fires_rocket {
            stance.wait_s = LAUNCHER_INTERVAL_S;
            step.launch(ROCKET, Motion::at(shoulder).with_velocity(aim * rocket::SPEED_MPS));
        } else if hands.fires_rifle {
            stance.wait_s = RIFLE_INTERVAL_S;
            stance.shots_fired = stance.shots_fired.wrapping_add(1);
            fire_rifle(stance.shots_fired, shoulder, aim * RANGE_M, step);
        }
    }

    fn base_input(&self, keys: &CharacterInput, stance: &Stance, _: &Step<Person>) -> CharacterInput {
        if stance.is_down { CharacterInput::default().with_yaw_rad(keys.yaw_rad()) } else { *keys }
    }

    fn signals(&self) -> Vec<Signal> {
        let pitch = Signal::bounded("aim_pitch_rad", -2.0, 2.0);
        vec![Signal::angle_rad("aim_twist_rad"), pitch, Signal::boolean("down")]
    }

    fn signal_values(&self, stance: &Stance, values: &mut [f64]) {
        values.copy_from_slice(&[stance.twist_rad.into(), stance.pitch_rad.into(), stance.is_down.into()]);
    }

    fn hit_shapes(&self, base: Vec<HitShape>) -> Vec<HitShape> {
        base.into_iter().map(|shape| shape.unless("down")).collect()
    }

    fn merge_inputs(&self, earlier: &Hands, later: &Hands) -> Hands {
        Hands {
            fires_rifle: earlier.fires_rifle || later.fires_rifle,
            fires_rocket: earlier.fires_rocket || later.fires_rocket,
            ..*later
        }
    }

    fn held_input(&self, hands: &Hands) -> Hands {
        Hands { fires_rifle: false, fires_rocket: false, ..*hands }
    }

    /// The server finds the points a little differently, which is no reason to draw a second tracer.
    fn is_same_cue(&self, played: &Shot, raised: &Shot) -> bool {
        (played.number, played.victim) == (raised.number, raised.victim)
    }
}

fn fire_rifle(number: u8, shoulder: Vec3, way: Vec3, step: &mut Step<Person>) {
    let (Some(from), Some(end)) = (step.muzzle(shoulder), step.muzzle(shoulder + way)) else { return };
    let impact = step.cast_ray(shoulder, way);
    if let Some(impact) = &impact {
        step.hit(impact, RIFLE_DAMAGE, Vec3::ZERO);
    }
    let victim =
        impact.and_then(|impact| impact.entity).filter(|&hit| step.property_of(hit, HEALTH).is_some());
    step.raise_added(Shot { number, from, to: impact.map_or(end, |impact| impact.point), victim });
}
