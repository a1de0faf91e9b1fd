//! What a soldier adds to the ready-made character, and the rocket that it fires. All of it is predicted.

use inphase::model::{Extended, Extension, Model, Step};
use inphase::{Motion, Vec3};
use inphase_movement::{Character, CharacterInput, CharacterState, Level};
use serde::{Deserialize, Serialize};

use crate::game::HEALTH;

const MAGAZINE: u8 = 12;
const ROCKETS: u8 = 3;
const ROCKET_MPS: f64 = 45.0;
const BLAST_M: f64 = 3.0;

pub type Soldier = Extended<Weapons>;

#[derive(Default)]
pub struct Weapons(Character);

/// The triggers are held, so there are no taps to lose.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Hands {
    pub yaw_rad: f32,
    pub pitch_rad: f32,
    pub rifle: bool,
    pub launcher: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ammunition {
    rounds_fired: u8,
    rockets_fired: u8,
    wait_s: f64,
}

impl Extension for Weapons {
    type Base = Character;
    type Input = Hands;
    type State = Ammunition;
    /// A shot has ended here: draw a tracer to it.
    type Cue = Vec3;

    fn base_input(&self, keys: &CharacterInput, _: &Ammunition, step: &Step<Soldier>) -> CharacterInput {
        if step.property(HEALTH) == Some(0) { CharacterInput::default() } else { *keys }
    }

    fn step(
        &self,
        body: &mut CharacterState,
        ammo: &mut Ammunition,
        hands: &Hands,
        step: &mut Step<Soldier>,
    ) {
        ammo.wait_s = (ammo.wait_s - step.seconds()).max(0.0);
        if ammo.wait_s > 0.0 || step.property(HEALTH) == Some(0) {
            return;
        }
        let (eye, aim) = (self.0.eye(body), body.aim(hands.yaw_rad.into(), hands.pitch_rad.into()));
        if hands.launcher && ammo.rockets_fired < ROCKETS {
            (ammo.rockets_fired, ammo.wait_s) = (ammo.rockets_fired + 1, 1.0);
            step.launch("rocket", Motion::at(eye).with_velocity(aim * ROCKET_MPS));
        } else if hands.rifle {
            ammo.rounds_fired = (ammo.rounds_fired + 1) % MAGAZINE;
            ammo.wait_s = if ammo.rounds_fired == 0 { 2.0 } else { 0.3 };
            if let Some(impact) = step.cast_ray(eye, aim * 200.0) {
                step.hit(&impact, 8.0, Vec3::ZERO);
                step.raise_added(impact.point);
            }
        }
    }
}

pub struct Rocket;

#[derive(Clone, Serialize, Deserialize)]
pub struct Flight {
    position: Vec3,
    velocity: Vec3,
    fuel_s: f64,
}

impl Model for Rocket {
    type Input = ();
    type State = Flight;
    type Aux = ();
    /// It has burst here.
    type Cue = Vec3;
    type Debug = ();
    type World = Level;

    fn start(&self, motion: &Motion) -> Flight {
        Flight { position: motion.position, velocity: motion.velocity.unwrap_or_default(), fuel_s: 3.0 }
    }

    fn step(&self, flight: &mut Flight, _: &(), step: &mut Step<Self>) {
        let way = flight.velocity * step.seconds();
        let Some(impact) = step.cast_ball(Vec3::ZERO, way, 0.1) else {
            flight.position += way;
            flight.fuel_s -= step.seconds();
            return;
        };
        (flight.position, flight.fuel_s) = (flight.position + way.clamp_length_max(impact.distance_m), 0.0);
        step.raise(flight.position);
        for reached in step.blast(flight.position, BLAST_M) {
            let share = 1.0 - reached.distance_m / BLAST_M;
            step.hit(&reached, 60.0 * share, (Vec3::Y - reached.normal) * (3.0 * share));
        }
    }

    fn motion(&self, flight: &Flight) -> Motion {
        Motion::at(flight.position).with_velocity(flight.velocity)
    }

    fn is_finished(&self, flight: &Flight) -> bool {
        flight.fuel_s <= 0.0
    }
}
