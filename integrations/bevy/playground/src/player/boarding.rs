//! Getting into a vehicle and out again. The first aboard takes the controls, and anyone else rides along.
//!
//! A person keeps a seat in a car, and so asks for it in its input. One who boards a plane is despawned.

use bevy::prelude::*;
use inphase::Authority;
use inphase::model::ExtendedCue;
use inphase_bevy::{Controlled, CueStatus, ModelCue, ModelInput, Networked, Pose, Signals, WorldOrigin};
use inphase_movement::{Aircraft, AircraftCue, Car, CharacterCue, SeatId};

use super::walking::Jacket;
use super::{Player, seat_of};
use crate::scene::{Look, Subject};
use crate::ui::Notice;
use crate::world::{CAR, PERSON, PLANE, Person, SEAT_REACH_M, layout};

pub const KEY: KeyCode = KeyCode::KeyF;
const PLANE_REACH_M: f64 = 8.0;
/// From the middle of a car, so that the further door is in reach too.
const CAR_REACH_M: f64 = SEAT_REACH_M - 1.5;
/// Faster than this, getting out is bailing out.
const STEP_OUT_MPS: f64 = 3.0;
/// Behind the right wing.
const DOORSTEP: Vec3 = vec3(2.0, -1.0, 2.5);

/// What the player is near enough to get into.
#[derive(Resource, Clone, Copy, Default)]
pub enum Boardable {
    #[default]
    Nothing,
    Plane(Entity),
    /// A car's seat, by its number.
    Seat(u8),
}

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

pub fn find_vehicle(
    mut boardable: ResMut<Boardable>,
    subject: Single<(&Networked, &Pose, &Signals), With<Subject>>,
    entities: Query<(Entity, &Networked, &Pose, &Signals)>,
) {
    let (person, feet, signals) = *subject;
    let is_afoot =
        person.kind() == PERSON && seat_of(person, signals).is_none() && signals.get("down") != Some(1.0);
    let near = |kind: &'static str, reach_m: f64| {
        let of_kind = entities.iter().filter(move |(_, networked, ..)| is_afoot && networked.kind() == kind);
        of_kind.filter(move |(.., pose, _)| pose.position.distance(feet.position) < reach_m)
    };
    let is_free =
        |seat: &SeatId| entities.iter().all(|(_, other, _, signals)| seat_of(other, signals) != Some(*seat));
    let mut seats = near(CAR, CAR_REACH_M)
        .flat_map(|(_, car, ..)| [Car::DRIVER, Car::GUNNER].map(|number| SeatId::new(car.id(), number)));
    let seat = seats.find(is_free).map(|seat| Boardable::Seat(seat.number));
    let plane = near(PLANE, PLANE_REACH_M).next().map(|(plane, ..)| Boardable::Plane(plane));
    *boardable = seat.or(plane).unwrap_or_default();
}

/// A seat has a forward of its own, which the player's yaw is then measured from.
pub fn face_forward(
    mut cues: MessageReader<ModelCue<Person>>,
    subject: Single<Entity, With<Subject>>,
    (mut look, mut notice): (ResMut<Look>, ResMut<Notice>),
) {
    for cue in cues.read().filter(|cue| cue.entity == *subject && cue.status == CueStatus::Play) {
        match cue.cue {
            ExtendedCue::Base(CharacterCue::SatDown(_)) => *look = Look::default(),
            ExtendedCue::Base(CharacterCue::SeatRefused) => {
                notice.say("That seat is taken, or out of reach.")
            }
            _ => {}
        }
    }
}

pub fn get_in(
    mut commands: Commands,
    (keys, boardable): (Res<ButtonInput<KeyCode>>, Res<Boardable>),
    subject: Single<(Entity, &Networked), With<Subject>>,
    planes: Query<&Networked>,
    mut player: Player,
) -> Result {
    let (Boardable::Plane(plane), true) = (*boardable, keys.just_pressed(KEY)) else { return Ok(()) };
    let ((entity, person), networked) = (*subject, planes.get(plane)?);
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
