//! Getting into a plane and out again. The first aboard takes the controls, and anyone else rides along.

use bevy::prelude::*;
use inphase::Authority;
use inphase_bevy::{Controlled, CueStatus, ModelCue, ModelInput, Networked, Pose, WorldOrigin};
use inphase_movement::{Aircraft, AircraftCue};

use super::Player;
use super::walking::Jacket;
use crate::scene::{Look, Subject};
use crate::ui::Notice;
use crate::world::{PERSON, PLANE, Person, layout};

const KEY: KeyCode = KeyCode::KeyF;
const REACH_M: f64 = 8.0;
/// Faster than this, getting out is bailing out.
const STEP_OUT_MPS: f64 = 3.0;
/// Behind the right wing.
const DOORSTEP: Vec3 = vec3(2.0, -1.0, 2.5);

/// The plane that the player is near enough to board.
#[derive(Resource, Default)]
pub struct Boardable(pub Option<Entity>);

/// Whoever is nowhere, at the start or after losing a plane, is put on the deck.
pub fn arrive(
    mut commands: Commands,
    subjects: Query<(), With<Subject>>,
    (jacket, origin): (Res<Jacket>, Res<WorldOrigin>),
) {
    if subjects.is_empty() {
        commands.spawn(jacket.person_at(origin.to_local(layout::START)));
        commands.insert_resource(Look::default());
    }
}

pub fn get_in(
    mut commands: Commands,
    (keys, mut boardable): (Res<ButtonInput<KeyCode>>, ResMut<Boardable>),
    subject: Single<(Entity, &Networked, &Pose), With<Subject>>,
    planes: Query<(Entity, &Networked, &Pose)>,
    mut player: Player,
) -> Result {
    let (entity, person, feet) = *subject;
    let is_in_reach =
        |pose: &Pose| person.kind() == PERSON && pose.position.distance(feet.position) < REACH_M;
    let near = planes.iter().find(|(_, networked, pose)| networked.kind() == PLANE && is_in_reach(pose));
    boardable.0 = near.map(|(plane, ..)| plane);
    let Some((plane, networked, _)) = near.filter(|_| keys.just_pressed(KEY)) else { return Ok(()) };

    player.client().send_message(&person.id().to_bits().to_le_bytes())?;
    if networked.authority() == Authority::Server {
        player.client().request_authority(networked.id())?;
    }
    commands.entity(entity).remove::<Subject>().insert((Visibility::Hidden, ModelInput::<Person>::default()));
    commands.entity(plane).insert(Subject);
    commands.insert_resource(Look::default());
    Ok(())
}

type Aboard<'a> = (Entity, &'a Networked, &'a Pose, &'a Transform, Has<Controlled>);

pub fn get_out(
    mut commands: Commands,
    (keys, jacket, mut notice): (Res<ButtonInput<KeyCode>>, Res<Jacket>, ResMut<Notice>),
    mut cues: MessageReader<ModelCue<Aircraft>>,
    subject: Single<Aboard, With<Subject>>,
    mut player: Player,
) -> Result {
    let (plane, networked, pose, transform, is_pilot) = *subject;
    let is_crash = |cue: &ModelCue<Aircraft>| {
        cue.entity == plane && cue.status == CueStatus::Play && matches!(cue.cue, AircraftCue::Crashed { .. })
    };
    let has_crashed = cues.read().any(is_crash) || pose.position.y < 0.0;
    if networked.kind() != PLANE || !(has_crashed || keys.just_pressed(KEY)) {
        return Ok(());
    }
    if is_pilot {
        player.client().release_authority(networked.id())?;
    }
    commands.entity(plane).remove::<Subject>();
    if has_crashed {
        notice.say("Crashed. There is another plane on the runway.");
    } else if pose.velocity.length() < STEP_OUT_MPS {
        commands.spawn(jacket.person_at(transform.transform_point(DOORSTEP)));
    }
    Ok(())
}
