//! At the wheel. The seat gives this client the car to predict, a round trip after the player has sat down.

use bevy::prelude::*;
use inphase_bevy::{Controlled, ModelInput, ModelState, Networked, NetworkedEntities, Signals};
use inphase_movement::{Car, CarInput, SeatId};

use crate::keys::Axis;
use crate::scene::Subject;

pub fn seat_of(person: &Networked, signals: &Signals) -> Option<SeatId> {
    inphase_movement::seat_of(person.base(), |name| signals.get(name))
}

type Driven = (With<ModelState<Car>>, With<Controlled>);

pub fn drive(
    mut commands: Commands,
    (keys, entities): (Res<ButtonInput<KeyCode>>, Res<NetworkedEntities>),
    subject: Single<(&Networked, &Signals), With<Subject>>,
    cars: Query<Entity, Driven>,
) {
    let seat = seat_of(subject.0, subject.1).filter(|seat| seat.number == Car::DRIVER);
    let pedals = CarInput::default()
        .with_steering(keys.axis(KeyCode::KeyA, KeyCode::KeyD))
        .with_throttle(keys.axis(KeyCode::KeyS, KeyCode::KeyW))
        .with_handbrake(keys.touched(KeyCode::Space));
    for car in cars {
        // The car is still this client's for a round trip after the player has got out.
        let is_driven = seat.and_then(|seat| entities.get(seat.vehicle)) == Some(car);
        commands.entity(car).try_insert(ModelInput::<Car>(if is_driven { pedals } else { default() }));
    }
}
