//! On foot. The server moves the player's person, and this client predicts it.

use bevy::prelude::*;
use inphase_bevy::{ModelInput, Replicate};
use inphase_movement::{Buttons, CharacterInput};

use crate::keys::Axis;
use crate::scene::{JACKETS, Look, Subject};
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
    keys: Res<ButtonInput<KeyCode>>,
    look: Res<Look>,
    mut input: Single<&mut ModelInput<Person>, With<Subject>>,
) {
    let walking = CharacterInput::default()
        .with_stick(keys.axis(KeyCode::KeyA, KeyCode::KeyD), keys.axis(KeyCode::KeyS, KeyCode::KeyW))
        .with_yaw_rad(look.yaw_rad.into());
    input.0 = BUTTONS
        .into_iter()
        .fold(walking, |input, (key, button)| input.with_buttons(button, keys.touched(key)));
}
