//! On foot or in a car's seat. The server moves the player's person, and this client predicts it.

use bevy::prelude::*;
use inphase_bevy::{ModelInput, Networked, Replicate, Signals};
use inphase_movement::{Buttons, Car, CharacterInput, SeatRequest};

use super::{Boardable, boarding, seat_of};
use crate::keys::Axis;
use crate::scene::{JACKETS, Look, Subject};
use crate::world::arms::Hands;
use crate::world::{PERSON, Person};

const BUTTONS: [(KeyCode, Buttons); 4] = [
    (KeyCode::Space, Buttons::JUMP),
    (KeyCode::ShiftLeft, Buttons::SPRINT),
    (KeyCode::KeyC, Buttons::CROUCH),
    (KeyCode::KeyQ, Buttons::CUSTOM[0]),
];

#[derive(Resource, Clone, Copy)]
pub struct Jacket(u8);

impl Jacket {
    pub fn random() -> Self {
        Self(fastrand::u8(1..JACKETS.len() as u8))
    }

    pub fn person_at(self, feet: Vec3) -> impl Bundle {
        let replicate = Replicate::predicted(PERSON).with_payload([self.0]);
        (replicate, Transform::from_translation(feet), ModelInput::<Person>::default(), Subject)
    }
}

pub fn walk(
    (keys, mouse): (Res<ButtonInput<KeyCode>>, Res<ButtonInput<MouseButton>>),
    (look, boardable): (Res<Look>, Res<Boardable>),
    person: Single<(&mut ModelInput<Person>, &Networked, &Signals), With<Subject>>,
) {
    let (mut input, networked, signals) = person.into_inner();
    let seat = seat_of(networked, signals).map(|seat| seat.number);
    let mut legs = CharacterInput::default()
        .with_stick(keys.axis(KeyCode::KeyA, KeyCode::KeyD), keys.axis(KeyCode::KeyS, KeyCode::KeyW))
        .with_yaw_rad(look.yaw_rad.into());
    for (key, button) in BUTTONS {
        legs = legs.with_buttons(button, keys.touched(key));
    }
    let uses_door = keys.just_pressed(boarding::KEY);
    let legs = match (seat, *boardable) {
        (None, Boardable::Seat(number)) if uses_door => legs.with_seat(SeatRequest::Number(number)),
        (Some(_), _) if uses_door => legs.with_seat(SeatRequest::Leave),
        (Some(number), _) if keys.just_pressed(KeyCode::KeyG) => {
            legs.with_seat(SeatRequest::Number(number ^ 1))
        }
        _ => legs,
    };
    let is_clicked = mouse.pressed(MouseButton::Left) || mouse.just_pressed(MouseButton::Left);
    let hands = Hands {
        yaw_rad: look.yaw_rad,
        pitch_rad: look.pitch_rad,
        fires_rifle: is_clicked || keys.touched(KeyCode::KeyE),
        fires_rocket: keys.touched(KeyCode::KeyR),
    };
    input.0 = (legs, if seat == Some(Car::DRIVER) { Hands::default() } else { hands });
}
