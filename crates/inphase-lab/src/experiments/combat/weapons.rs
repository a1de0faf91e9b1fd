//! A character with a rifle and a rocket launcher, and its rocket.

use inphase::model::{CuePolicy, Extended, Extension, Model, Step};
use inphase::{EntityId, Motion, Vec3};
use inphase_movement::{Character, CharacterState, Dodge, DodgeState, Level};
use serde::{Deserialize, Serialize};

pub(super) const ROCKET: &str = "rocket";
pub(super) const RANGE_M: f64 = 100.0;
pub(super) const ROCKET_MPS: f64 = 40.0;
const ROCKET_RADIUS_M: f64 = 0.1;

pub(super) type Soldier = Extended<Weapons>;

pub(super) struct Weapons(pub Character<Dodge>);

/// One pull of a trigger.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Fire {
    /// The player's own count, by which the score finds the server's verdict.
    pub number: u32,
    pub is_rocket: bool,
    pub direction: [f32; 3],
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Fired {
    Shot { number: u32, hit: Option<EntityId> },
    Rocket { number: u32, rocket: Option<EntityId> },
}

impl Extension for Weapons {
    type Base = Character<Dodge>;
    type Input = Option<Fire>;
    type State = ();
    type Cue = Fired;

    fn step(
        &self,
        body: &mut CharacterState<DodgeState>,
        (): &mut (),
        fire: &Option<Fire>,
        step: &mut Step<'_, Soldier>,
    ) {
        let Some(Fire { number, is_rocket, direction }) = *fire else { return };
        let (eye, direction) = (self.0.eye(body), Vec3::from_f32(direction).normalize_or_zero());
        let fired = if is_rocket {
            Fired::Rocket {
                number,
                rocket: step.launch(ROCKET, Motion::at(eye).with_velocity(direction * ROCKET_MPS)),
            }
        } else {
            Fired::Shot {
                number,
                hit: step.cast_ray(eye, direction * RANGE_M).and_then(|impact| impact.entity),
            }
        };
        step.raise_added(fired);
    }

    fn merge_inputs(&self, earlier: &Option<Fire>, later: &Option<Fire>) -> Option<Fire> {
        earlier.or(*later)
    }

    fn held_input(&self, _: &Option<Fire>) -> Option<Fire> {
        None
    }

    fn cue_policy(&self, _: &Fired) -> CuePolicy {
        CuePolicy::EVERYONE.without_viewers()
    }
}

pub(super) struct Rocket;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Flight {
    position: Vec3,
    velocity: Vec3,
    flown_m: f64,
}

impl Model for Rocket {
    type Input = ();
    type State = Flight;
    type Aux = ();
    /// It has struck this entity.
    type Cue = EntityId;
    type Debug = ();
    type World = Level;

    fn start(&self, motion: &Motion) -> Flight {
        Flight { position: motion.position, velocity: motion.velocity.unwrap_or_default(), flown_m: 0.0 }
    }

    fn step(&self, flight: &mut Flight, (): &(), step: &mut Step<'_, Self>) {
        let way = flight.velocity * step.seconds();
        let Some(impact) = step.cast_ball(Vec3::ZERO, way, ROCKET_RADIUS_M) else {
            flight.position += way;
            flight.flown_m += way.length();
            return;
        };
        flight.position += way.clamp_length_max(impact.distance_m);
        flight.flown_m = RANGE_M;
        if let Some(entity) = impact.entity {
            step.raise(entity);
        }
    }

    fn motion(&self, flight: &Flight) -> Motion {
        Motion::at(flight.position).with_velocity(flight.velocity)
    }

    fn is_finished(&self, flight: &Flight) -> bool {
        flight.flown_m >= RANGE_M
    }

    fn cue_policy(&self, _: &EntityId) -> CuePolicy {
        CuePolicy::EVERYONE.without_viewers()
    }
}
