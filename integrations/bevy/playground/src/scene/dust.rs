//! A ring of dust for each jump, landing and dodge: the models' cues, made visible.

use bevy::light::NotShadowCaster;
use bevy::prelude::*;
use inphase_bevy::{CueStatus, ModelCue, Pose};

use super::Paints;
use super::palette::WHITE;
use super::sculpture::{Sculpture, ring};
use crate::world::Person;

const LIFE_S: f32 = 0.45;

#[derive(Component)]
pub struct Dust {
    raised_s: f32,
    prediction: Option<u64>,
}

pub fn raise(
    mut commands: Commands,
    mut cues: MessageReader<ModelCue<Person>>,
    (poses, clouds): (Query<&Pose>, Query<(Entity, &Dust)>),
    (time, paints, mut meshes): (Res<Time>, Res<Paints>, ResMut<Assets<Mesh>>),
    mut mesh: Local<Option<Mesh3d>>,
) {
    for &ModelCue { entity, status, prediction, .. } in cues.read() {
        if let (CueStatus::Play, Ok(pose)) = (status, poses.get(entity)) {
            let mesh = mesh.get_or_insert_with(|| Mesh3d(meshes.add(puffs().mesh()))).clone();
            let dust = Dust { raised_s: time.elapsed_secs(), prediction };
            commands.spawn((dust, Pose::at(pose.position), mesh, paints.solid.clone(), NotShadowCaster));
        } else if status == CueStatus::Cancelled {
            for (cloud, _) in clouds.iter().filter(|(_, dust)| dust.prediction == prediction) {
                commands.entity(cloud).try_despawn();
            }
        }
    }
}

fn puffs() -> Sculpture {
    let mut puffs = Sculpture::default();
    for point in ring(Vec3::ZERO, 0.45, 0.45) {
        puffs.ellipsoid(vec3(point.x, 0.08, point.y), Vec3::splat(0.06), WHITE);
    }
    puffs
}

pub fn settle(mut commands: Commands, time: Res<Time>, clouds: Query<(Entity, &Dust, &mut Transform)>) {
    for (entity, dust, mut transform) in clouds {
        let age = (time.elapsed_secs() - dust.raised_s) / LIFE_S;
        if age < 1.0 {
            transform.scale = Vec3::splat(1.0 + age.sqrt()).with_y(1.5 * (1.0 - age));
        } else {
            commands.entity(entity).try_despawn();
        }
    }
}
