//! A camera that follows the subject from behind, and that the arrow keys or the mouse swing round.

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::input::mouse::AccumulatedMouseMotion;
use bevy::light::cluster::ClusterConfig;
use bevy::prelude::*;
use inphase_bevy::{InphaseSystems, OriginAnchor};

use super::landscape::HORIZON_M;
use super::{Figure, Graphics, Sky};
use crate::keys::Axis;

const KEY_TURN_RAD_PER_S: f32 = 1.8;
const MOUSE_TURN_RAD: f32 = 0.005;
/// From just above the floor to nearly overhead.
const PITCHES_RAD: (f32, f32) = (-1.3, 0.15);
const FOLLOW_RATE_PER_S: f32 = 4.0;

/// The one figure that the camera follows: the player's person or aircraft, or an entity of a recording.
#[derive(Component)]
pub struct Subject;

/// Where the camera points: in the world for a person, and from an aircraft's nose.
#[derive(Resource, Clone, Copy)]
pub struct Look {
    /// To the left.
    pub yaw_rad: f32,
    pitch_rad: f32,
}

impl Default for Look {
    fn default() -> Self {
        Self { yaw_rad: 0.0, pitch_rad: -0.2 }
    }
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Look>()
        .add_systems(Startup, set_up)
        .add_systems(PreUpdate, look.in_set(InphaseSystems::Input))
        .add_systems(PostUpdate, (follow, centre_sky).chain().before(TransformSystems::Propagate));
}

fn set_up(mut commands: Commands, graphics: Res<Graphics>) {
    commands.spawn((
        Camera3d::default(),
        Projection::from(PerspectiveProjection { fov: 0.9, near: 0.3, far: 2.0 * HORIZON_M, ..default() }),
        Transform::from_xyz(70.0, 50.0, 70.0).looking_at(vec3(10.0, 24.0, -20.0), Vec3::Y),
        OriginAnchor,
        Tonemapping::None,
        // The sun is the only light.
        ClusterConfig::Single,
        if graphics.plain { Msaa::Off } else { Msaa::Sample4 },
    ));
}

fn look(
    (time, keys): (Res<Time<Real>>, Res<ButtonInput<KeyCode>>),
    (buttons, mouse): (Res<ButtonInput<MouseButton>>, Res<AccumulatedMouseMotion>),
    mut look: ResMut<Look>,
) {
    let held = vec2(
        keys.axis(KeyCode::ArrowLeft, KeyCode::ArrowRight) as f32,
        keys.axis(KeyCode::ArrowUp, KeyCode::ArrowDown) as f32,
    );
    let dragged = mouse.delta * f32::from(buttons.pressed(MouseButton::Right));
    let turn = held * KEY_TURN_RAD_PER_S * time.delta_secs() + dragged * MOUSE_TURN_RAD;
    look.yaw_rad -= turn.x;
    look.pitch_rad = (look.pitch_rad - turn.y).clamp(PITCHES_RAD.0, PITCHES_RAD.1);
}

type Followed = (With<Subject>, Without<Camera>);

fn follow(
    (time, look): (Res<Time<Real>>, Res<Look>),
    subject: Single<(&Transform, &Figure), Followed>,
    mut camera: Single<&mut Transform, With<Camera>>,
    mut frame: Local<Quat>,
) {
    let (subject, figure) = *subject;
    let (height_m, distance_m) = match figure {
        Figure::Person { .. } => (1.6, 5.0),
        Figure::Tanker => (5.0, 45.0),
        Figure::Plane | Figure::Ferry | Figure::Axes => (2.2, 14.0),
    };
    if let Figure::Person { .. } = figure {
        *frame = Quat::IDENTITY;
    } else {
        // It lags the aircraft's attitude, so that a roll can be seen.
        frame.smooth_nudge(&subject.rotation, FOLLOW_RATE_PER_S, time.delta_secs());
    }
    camera.rotation = *frame * Quat::from_euler(EulerRot::YXZ, look.yaw_rad, look.pitch_rad, 0.0);
    camera.translation = subject.translation + *frame * Vec3::Y * height_m + camera.back() * distance_m;
}

fn centre_sky(
    camera: Single<&Transform, With<Camera>>,
    mut sky: Single<&mut Transform, (With<Sky>, Without<Camera>)>,
) {
    sky.translation = camera.translation;
}
