//! A rocket, which flies straight and bursts on the first thing that its shooter sees it meet.

use bevy::math::{DQuat, DVec3};
use inphase::model::{Model, Step};
use inphase::{Motion, Quat, Vec3};
use inphase_bevy::{ToBevy, ToInphase};
use inphase_movement::Level;
use serde::{Deserialize, Serialize};

use super::vitals::HEALTH;

/// Slow enough that a runner has to be led.
pub const SPEED_MPS: f64 = 32.0;
pub const BLAST_M: f64 = 4.0;
const RADIUS_M: f64 = 0.1;
const FUEL_S: f64 = 4.0;
/// These two are at the centre of the blast, and fall to nothing at its edge.
const DAMAGE: f64 = 80.0;
const PUSH_MPS: f64 = 4.0;

pub struct Rocket;

#[derive(Clone, Serialize, Deserialize)]
pub struct Flight {
    position: Vec3,
    rotation: Quat,
    velocity: Vec3,
    fuel_s: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Burst {
    pub centre: Vec3,
    /// Whether it reached a person other than its shooter.
    pub has_victim: bool,
}

impl Model for Rocket {
    type Input = ();
    type State = Flight;
    type Aux = ();
    type Cue = Burst;
    type Debug = ();
    type World = Level;

    fn start(&self, motion: &Motion) -> Flight {
        let velocity = motion.velocity.unwrap_or_default();
        let nose = velocity.to_bevy().normalize_or(DVec3::NEG_Z);
        let rotation = DQuat::from_rotation_arc(DVec3::NEG_Z, nose).to_inphase();
        Flight { position: motion.position, rotation, velocity, fuel_s: FUEL_S }
    }

    fn step(&self, flight: &mut Flight, (): &(), step: &mut Step<Self>) {
        let way = flight.velocity * step.seconds();
        let Some(impact) = step.cast_ball(Vec3::ZERO, way, RADIUS_M) else {
            flight.position += way;
            flight.fuel_s -= step.seconds();
            return;
        };
        flight.position += way.clamp_length_max(impact.distance_m);
        flight.fuel_s = 0.0;
        let mut has_victim = false;
        for reached in step.blast(flight.position, BLAST_M) {
            let share = 1.0 - reached.distance_m / BLAST_M;
            step.hit(&reached, DAMAGE * share, (Vec3::Y - reached.normal) * (PUSH_MPS * share));
            let other = reached.entity.filter(|&entity| Some(entity) != step.launcher());
            has_victim |= other.is_some_and(|other| step.property_of(other, HEALTH).is_some());
        }
        step.raise(Burst { centre: flight.position, has_victim });
    }

    fn motion(&self, flight: &Flight) -> Motion {
        Motion::new(flight.position, flight.rotation).with_velocity(flight.velocity)
    }

    fn is_finished(&self, flight: &Flight) -> bool {
        flight.fuel_s <= 0.0
    }

    fn is_same_cue(&self, played: &Burst, raised: &Burst) -> bool {
        played.has_victim == raised.has_victim && played.centre.distance(raised.centre) < BLAST_M
    }
}
