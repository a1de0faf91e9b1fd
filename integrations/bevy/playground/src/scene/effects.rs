//! The models' cues, made visible: dust for each jump, landing and dodge, tracers, and rockets' smoke and bursts.

use std::collections::HashMap;

use bevy::ecs::system::SystemParam;
use bevy::light::NotShadowCaster;
use bevy::math::DVec3;
use bevy::prelude::*;
use inphase::model::ExtendedCue;
use inphase_bevy::{CueStatus, ModelCue, Pose, ToBevy, WorldOrigin};
use inphase_movement::CharacterCue;

use super::palette::{FLAME, ORANGE, RED, WHITE};
use super::sculpture::{Sculpture, ring};
use super::{Figure, Paints};
use crate::world::Person;
use crate::world::arms::Shot;
use crate::world::rocket::{self, Rocket};

/// From where a shot is cast to the tip of the rifle as it is drawn, in the shot's axes.
const BARREL: DVec3 = DVec3::new(-0.13, -0.6, -0.95);
const SMOKE_SPACING_M: f64 = 1.5;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shape {
    Dust,
    Tracer,
    Spark,
    Wound,
    Smoke,
    Fireball,
}

impl Shape {
    fn life_s(self) -> f32 {
        match self {
            Self::Tracer => 0.12,
            Self::Spark | Self::Wound => 0.25,
            Self::Dust | Self::Smoke | Self::Fireball => 0.45,
        }
    }

    /// `age` runs from 0 to 1. A tracer keeps the length that it has.
    fn scale(self, age: f32, length: f32) -> Vec3 {
        match self {
            Self::Dust => Vec3::splat(1.0 + age.sqrt()).with_y(1.5 * (1.0 - age)),
            Self::Tracer => Vec3::splat(1.0 - age).with_z(length),
            Self::Spark | Self::Wound | Self::Smoke => Vec3::splat(1.0 - age),
            Self::Fireball => Vec3::splat((0.5 + 2.0 * age).min(1.0) * (1.0 - age.powi(3))),
        }
    }

    fn sculpt(self) -> Sculpture {
        let mut shape = Sculpture::default();
        match self {
            Self::Dust => {
                for point in ring(Vec3::ZERO, 0.45, 0.45) {
                    shape.ellipsoid(vec3(point.x, 0.08, point.y), Vec3::splat(0.06), WHITE);
                }
            }
            Self::Tracer => _ = shape.rod(Vec3::ZERO, Vec3::NEG_Z, [0.015, 0.035], FLAME),
            Self::Spark => _ = shape.ellipsoid(Vec3::ZERO, Vec3::splat(0.1), FLAME),
            Self::Wound => _ = shape.ellipsoid(Vec3::ZERO, Vec3::splat(0.14), RED),
            Self::Smoke => _ = shape.ellipsoid(Vec3::ZERO, Vec3::splat(0.1), WHITE),
            Self::Fireball => {
                let radius_m = rocket::BLAST_M as f32 / 4.0;
                shape.ellipsoid(Vec3::ZERO, Vec3::splat(1.35 * radius_m), FLAME);
                for (x, y, z) in [(1.0, 1.0, 1.0), (1.0, -1.0, -1.0), (-1.0, 1.0, -1.0), (-1.0, -1.0, 1.0)] {
                    shape.ellipsoid(vec3(x, y, z) * 0.5 * radius_m, Vec3::splat(0.9 * radius_m), ORANGE);
                }
            }
        }
        shape
    }
}

#[derive(Component)]
pub struct Effect {
    shape: Shape,
    raised_s: f32,
    length: f32,
    prediction: Option<u64>,
}

#[derive(SystemParam)]
pub struct Effects<'w, 's> {
    commands: Commands<'w, 's>,
    time: Res<'w, Time>,
    paints: Res<'w, Paints>,
    meshes: ResMut<'w, Assets<Mesh>>,
    made: Local<'s, HashMap<Shape, Mesh3d>>,
    live: Query<'w, 's, (Entity, &'static Effect)>,
}

impl Effects<'_, '_> {
    fn spawn(&mut self, shape: Shape, pose: Pose, length: f32, prediction: Option<u64>) {
        let mesh = self.made.entry(shape).or_insert_with(|| Mesh3d(self.meshes.add(shape.sculpt().mesh())));
        let paint =
            if matches!(shape, Shape::Dust | Shape::Smoke) { &self.paints.solid } else { &self.paints.unlit };
        let effect = Effect { shape, raised_s: self.time.elapsed_secs(), length, prediction };
        self.commands.spawn((effect, pose, mesh.clone(), paint.clone(), NotShadowCaster));
    }

    fn spawn_at(&mut self, shape: Shape, position: DVec3, prediction: Option<u64>) {
        self.spawn(shape, Pose::at(position), 1.0, prediction);
    }

    fn trace(&mut self, shot: Shot, prediction: Option<u64>) {
        let (from, to) = (shot.from.to_bevy(), shot.to.to_bevy());
        let facing = |way: DVec3| Transform::IDENTITY.looking_to(way.as_vec3(), Vec3::Y).rotation.as_dquat();
        let muzzle = from + facing(to - from) * BARREL;
        let mut pose = Pose::at(muzzle);
        pose.rotation = facing(to - muzzle);
        self.spawn(Shape::Tracer, pose, muzzle.distance(to) as f32, prediction);
        self.spawn_at(if shot.victim.is_some() { Shape::Wound } else { Shape::Spark }, to, prediction);
    }

    fn cancel(&mut self, prediction: Option<u64>) {
        for (entity, _) in self.live.iter().filter(|(_, effect)| effect.prediction == prediction) {
            self.commands.entity(entity).try_despawn();
        }
    }
}

pub fn play_cues(
    (mut people, mut rockets): (MessageReader<ModelCue<Person>>, MessageReader<ModelCue<Rocket>>),
    poses: Query<&Pose>,
    mut effects: Effects,
) {
    use CharacterCue::{Custom, Jumped, Landed};

    for &ModelCue { entity, cue, status, prediction, .. } in people.read() {
        match (status, cue, poses.get(entity)) {
            (CueStatus::Play, ExtendedCue::Added(shot), _) => effects.trace(shot, prediction),
            (CueStatus::Play, ExtendedCue::Base(Jumped | Landed { .. } | Custom(_)), Ok(feet)) => {
                effects.spawn_at(Shape::Dust, feet.position, prediction);
            }
            (CueStatus::Cancelled, ..) => effects.cancel(prediction),
            _ => {}
        }
    }
    for &ModelCue { cue, status, prediction, .. } in rockets.read() {
        match status {
            CueStatus::Play => effects.spawn_at(Shape::Fireball, cue.centre.to_bevy(), prediction),
            CueStatus::Cancelled => effects.cancel(prediction),
            _ => {}
        }
    }
}

/// Where a rocket left its last puff of smoke.
#[derive(Component)]
pub struct Trail(DVec3);

pub fn trail_smoke(figures: Query<(Entity, &Figure, &Pose, Option<&mut Trail>)>, mut effects: Effects) {
    for (entity, &figure, pose, trail) in figures {
        match (figure, trail) {
            (Figure::Rocket, None) => _ = effects.commands.entity(entity).try_insert(Trail(pose.position)),
            // After a seek in a recording, the way between was never flown.
            (_, Some(mut trail)) if trail.0.distance(pose.position) > rocket::SPEED_MPS => {
                trail.0 = pose.position
            }
            (_, Some(mut trail)) => {
                while trail.0.distance(pose.position) > SMOKE_SPACING_M {
                    trail.0 = trail.0.move_towards(pose.position, SMOKE_SPACING_M);
                    effects.spawn_at(Shape::Smoke, trail.0, None);
                }
            }
            _ => {}
        }
    }
}

/// It also places each effect, which the plugin would first do in the next frame.
pub fn fade(
    mut commands: Commands,
    (time, origin): (Res<Time>, Res<WorldOrigin>),
    effects: Query<(Entity, &Effect, &Pose, &mut Transform)>,
) {
    for (entity, effect, pose, mut transform) in effects {
        let age = (time.elapsed_secs() - effect.raised_s) / effect.shape.life_s();
        if age < 1.0 {
            transform.translation = origin.to_local(pose.position);
            transform.rotation = pose.rotation.as_quat();
            transform.scale = effect.shape.scale(age, effect.length);
        } else {
            commands.entity(entity).try_despawn();
        }
    }
}
