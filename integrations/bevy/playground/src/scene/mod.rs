//! Everything that is drawn in three dimensions.

mod aircraft;
mod backdrop;
mod camera;
mod car;
mod cast;
mod deck;
mod effects;
mod landscape;
mod paint;
mod palette;
mod person;
mod rig;
mod sculpture;
mod sightlines;

use bevy::light::{CascadeShadowConfigBuilder, NotShadowCaster};
use bevy::prelude::*;

pub use self::backdrop::{bay, lattice};
pub use self::camera::{Look, Subject, look};
pub use self::cast::{Actor, Cast, Role};
use self::paint::Paints;
pub use self::palette::JACKETS;
pub use self::rig::{Figure, Ghost, is_driving};
pub use self::sightlines::Sightlines;

#[derive(clap::Args, Resource, Clone, Copy)]
pub struct Graphics {
    /// Draw no shadows and smooth no edges, for a machine with no graphics card
    #[arg(long)]
    plain: bool,
}

#[derive(Component)]
struct Sky;

pub fn plugin(app: &mut App) {
    app.init_resource::<rig::Wardrobe>()
        .add_plugins((paint::plugin, camera::plugin))
        .add_observer(rig::choose_figure)
        .add_observer(rig::dress)
        .add_systems(Startup, spawn_sun_and_sky)
        .add_systems(Update, (rig::stride, rig::move_parts).chain())
        .add_systems(Update, (effects::play_cues, effects::trail_smoke, effects::fade).chain());
}

fn spawn_sun_and_sky(
    mut commands: Commands,
    graphics: Res<Graphics>,
    paints: Res<Paints>,
    mut meshes: ResMut<Assets<Mesh>>,
) {
    commands.spawn((
        DirectionalLight { shadow_maps_enabled: !graphics.plain, ..default() },
        CascadeShadowConfigBuilder { num_cascades: 2, first_cascade_far_bound: 25.0, ..default() }.build(),
        Transform::default().looking_to(vec3(0.55, -0.7, -0.35), Vec3::Y),
    ));
    commands.spawn((Sky, Mesh3d(meshes.add(landscape::sky())), paints.unlit.clone(), NotShadowCaster));
}
