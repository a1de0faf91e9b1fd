//! What stands still: the playground's own bay, or a lattice of dots for a recording of another game.

use bevy::light::NotShadowCaster;
use bevy::prelude::*;
use inphase_bevy::Pose;

use super::palette::NAVY;
use super::sculpture::Sculpture;
use super::sightlines::Scenery;
use super::{Paints, Subject, deck, landscape};
use crate::world;

const DOT_SPACING_M: f32 = 20.0;
const DOTS_EACH_WAY: i8 = 4;

pub fn bay(app: &mut App) {
    app.insert_resource(Scenery(world::level())).add_systems(Startup, spawn_bay);
}

fn spawn_bay(mut commands: Commands, paints: Res<Paints>, mut meshes: ResMut<Assets<Mesh>>) {
    let mut scenery = |shape: Sculpture| (Pose::default(), Mesh3d(meshes.add(shape.mesh())));
    commands.spawn((scenery(deck::deck()), paints.solid.clone()));
    commands.spawn((scenery(landscape::land_and_sea()), paints.distant.clone(), NotShadowCaster));
    commands.spawn((scenery(landscape::clouds()), paints.cloud.clone(), NotShadowCaster));
}

#[derive(Component)]
struct Lattice;

pub fn lattice(app: &mut App) {
    app.add_systems(Startup, spawn_lattice).add_systems(Update, centre_lattice);
}

fn spawn_lattice(mut commands: Commands, paints: Res<Paints>, mut meshes: ResMut<Assets<Mesh>>) {
    let (mut dots, row) = (Sculpture::default(), || (-DOTS_EACH_WAY..=DOTS_EACH_WAY).map(f32::from));
    for point in row().flat_map(|x| row().flat_map(move |y| row().map(move |z| vec3(x, y, z)))) {
        dots.cuboid(point * DOT_SPACING_M, Vec3::splat(0.25), NAVY);
    }
    commands.spawn((Lattice, Pose::default(), Mesh3d(meshes.add(dots.mesh())), paints.solid.clone()));
}

/// It moves by whole cells, so it seems to stand still.
fn centre_lattice(
    subject: Single<&Pose, With<Subject>>,
    mut lattice: Single<&mut Pose, (With<Lattice>, Without<Subject>)>,
) {
    let spacing_m = f64::from(DOT_SPACING_M);
    lattice.position = (subject.position / spacing_m).round() * spacing_m;
}
