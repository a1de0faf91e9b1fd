//! A camera that follows the subject from behind, and that the arrow keys or the mouse swing round.

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::input::mouse::AccumulatedMouseMotion;
use bevy::light::cluster::ClusterConfig;
use bevy::math::DQuat;
use bevy::prelude::*;
use bevy_egui::EguiPostUpdateSet;
use inphase_bevy::{
    InphaseSystems, ModelState, Networked, NetworkedEntities, OriginAnchor, Pose, Signals, ToBevy,
};
use inphase_movement::CharacterSettings;

use super::landscape::HORIZON_M;
use super::{Figure, Graphics, Sightlines, Sky, is_driving};
use crate::keys::Axis;
use crate::world::Person;
use crate::world::arms::SHOULDER_M;

const KEY_TURN_RAD_PER_S: f32 = 1.8;
const MOUSE_TURN_RAD: f32 = 0.005;
const PITCHES_RAD: (f32, f32) = (-1.3, 0.9);
/// A vehicle is seen from a little above.
const CHASE_TILT_RAD: f32 = 0.15;
/// More than the near plane's distance.
const WALL_GAP_M: f32 = 0.5;
const FOLLOW_RATE_PER_S: f32 = 4.0;

/// The one figure that the camera follows: the player's person or aircraft, or an entity of a recording.
#[derive(Component)]
pub struct Subject;

/// Where the camera points: in a person's control frame, and from a vehicle's nose.
#[derive(Resource, Clone, Copy)]
pub struct Look {
    /// To the left.
    pub yaw_rad: f32,
    pub pitch_rad: f32,
}

impl Default for Look {
    fn default() -> Self {
        Self { yaw_rad: 0.0, pitch_rad: -0.05 }
    }
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Look>()
        .add_systems(Startup, set_up)
        .add_systems(PreUpdate, look.in_set(InphaseSystems::Input))
        // Before egui, so that name tags are placed by this frame's camera.
        .add_systems(
            PostUpdate,
            (follow, centre_sky)
                .chain()
                .before(TransformSystems::Propagate)
                .before(EguiPostUpdateSet::EndPass),
        );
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

pub fn look(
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

type Followed<'a> = (&'a Transform, &'a Figure, &'a Signals, Option<(&'a Networked, &'a ModelState<Person>)>);

fn follow(
    (time, look, sightlines): (Res<Time<Real>>, Res<Look>, Sightlines),
    subject: Single<Followed, (With<Subject>, Without<Camera>)>,
    (entities, poses): (Res<NetworkedEntities>, Query<&Pose>),
    mut camera: Single<&mut Transform, With<Camera>>,
    mut frame: Local<Quat>,
) {
    let (subject, figure, signals, model) = *subject;
    let is_aiming = matches!(figure, Figure::Person { .. }) && !is_driving(signals);
    let (rightward_m, height_m, distance_m) = match figure {
        Figure::Person { .. } if is_aiming => {
            (SHOULDER_M as f32, eye_height_m(subject.scale.y) + SHOULDER_M as f32, 4.6)
        }
        Figure::Person { .. } => (0.0, 1.6, 7.5),
        Figure::Car | Figure::Rocket => (0.0, 1.1, 7.5),
        Figure::Tanker => (0.0, 5.0, 45.0),
        Figure::Plane | Figure::Ferry | Figure::Axes => (0.0, 2.2, 14.0),
    };
    if is_aiming {
        *frame = model.map_or(Quat::IDENTITY, |(person, model)| {
            let base = person.base().and_then(|id| poses.get(entities.get(id)?).ok());
            (base.map_or(DQuat::IDENTITY, |base| base.rotation) * model.state.0.control_frame().to_bevy())
                .as_quat()
        });
    } else {
        // It lags the vehicle's attitude, so that a roll or a slide can be seen.
        frame.smooth_nudge(&subject.rotation, FOLLOW_RATE_PER_S, time.delta_secs());
    }
    let pitch_rad = if is_aiming { look.pitch_rad } else { look.pitch_rad - CHASE_TILT_RAD };
    camera.rotation = *frame * Quat::from_euler(EulerRot::YXZ, look.yaw_rad, pitch_rad, 0.0);
    let pivot = subject.translation + *frame * Vec3::Y * height_m + camera.right() * rightward_m;
    let wall_m = sightlines.obstacle_m(pivot, pivot + camera.back() * (distance_m + WALL_GAP_M));
    camera.translation =
        pivot + camera.back() * wall_m.map_or(distance_m, |wall_m| (wall_m - WALL_GAP_M).max(0.0));
}

/// As `Character::eye`, but easing with the figure as it crouches.
fn eye_height_m(scale: f32) -> f32 {
    let settings = CharacterSettings::default();
    scale * settings.height_m as f32 - settings.radius_m as f32 / 2.0
}

fn centre_sky(
    camera: Single<&Transform, With<Camera>>,
    mut sky: Single<&mut Transform, (With<Sky>, Without<Camera>)>,
) {
    sky.translation = camera.translation;
}
