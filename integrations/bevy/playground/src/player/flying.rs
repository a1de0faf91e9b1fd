//! At the controls. This client owns the plane and steps its model; the server only relays it.

use bevy::prelude::*;
use inphase::ClientEvent;
use inphase_bevy::{ClientNews, Controlled, ModelInput, ModelState, Networked, NetworkedEntities, Pose};
use inphase_movement::{Aircraft, AircraftInput};

use super::Player;
use crate::keys::Axis;
use crate::scene::Subject;
use crate::world::formation;

/// A key has no half way, and the whole elevator would stall the wing.
const KEY_PITCH: f64 = 0.35;
/// It takes more to lift the nose wheel.
const KEY_PITCH_ON_GROUND: f64 = 0.8;
const THROTTLE_PER_S: f64 = 0.7;
/// Far enough behind the station to watch the autopilot close in.
const ARRIVAL_GAP_M: f64 = 25.0;

type Flown = (With<Subject>, With<Controlled>);

fn stick(keys: &ButtonInput<KeyCode>) -> [f64; 3] {
    use KeyCode::{KeyA, KeyD, KeyE, KeyQ, KeyS, KeyW};

    [keys.axis(KeyW, KeyS), keys.axis(KeyA, KeyD), keys.axis(KeyQ, KeyE)]
}

/// The levers start where the last pilot left them.
pub fn take_over(
    mut commands: Commands,
    mut news: MessageReader<ClientNews>,
    (entities, subjects): (Res<NetworkedEntities>, Query<(), With<Subject>>),
    mut player: Player,
) -> Result {
    for ClientNews(event) in news.read() {
        let ClientEvent::AuthorityGained { entity: id, .. } = *event else { continue };
        match entities.get(id).filter(|&plane| subjects.contains(plane)) {
            Some(plane) => {
                let levers = player.client().state::<Aircraft>(id)?.controls.to_input();
                commands.entity(plane).insert(ModelInput::<Aircraft>(levers));
            }
            // The player got out again before the server answered.
            None => player.client().release_authority(id)?,
        }
    }
    Ok(())
}

pub fn fly(
    (time, keys): (Res<Time>, Res<ButtonInput<KeyCode>>),
    plane: Single<(&mut ModelInput<Aircraft>, &ModelState<Aircraft>, &Pose), Flown>,
) {
    let (mut input, model, pose) = plane.into_inner();
    let ([pitch, roll, yaw], mut levers) = (stick(&keys), input.0.controls());
    if model.aux.autopilot.is_some() {
        levers.throttle = model.state.controls.throttle;
        levers.gear = f64::from(pose.position.y < formation::SAFE_HEIGHT_M);
    }
    let pitch = pitch * if model.state.is_on_ground() { KEY_PITCH_ON_GROUND } else { KEY_PITCH };
    let push = keys.axis(KeyCode::KeyC, KeyCode::ShiftLeft) * THROTTLE_PER_S * time.delta_secs_f64();
    // The lever has 255 notches, and a short frame must still move it by one.
    let push = if push == 0.0 { push } else { push.abs().max(1.0 / 255.0).copysign(push) };
    input.0 = AircraftInput::default()
        .with_stick(pitch, roll, yaw)
        .with_throttle((levers.throttle + push).max(0.0))
        .with_gear_up((levers.gear == 0.0) != keys.just_pressed(KeyCode::KeyG))
        .with_flaps(f64::from((levers.flaps > 0.0) != keys.just_pressed(KeyCode::KeyB)))
        .with_wheel_brakes(keys.touched(KeyCode::Space).into());
}

/// P has the autopilot fly to the tanker, T puts the plane there, and the stick takes over again.
pub fn autopilot(
    keys: Res<ButtonInput<KeyCode>>,
    plane: Single<(&Networked, &ModelState<Aircraft>), Flown>,
    mut player: Player,
) -> Result {
    let (id, was_engaged) = (plane.0.id(), plane.1.aux.autopilot.is_some());
    let Some(station) = player.tanker().map(|(_, tanker)| formation::station_behind(tanker)) else {
        return Ok(());
    };
    let jumps = keys.just_pressed(KeyCode::KeyT);
    if jumps {
        player.client().teleport(id, station.at_offset(inphase::Vec3::Z * ARRIVAL_GAP_M).into())?;
    }
    let is_engaged = jumps || (was_engaged != keys.just_pressed(KeyCode::KeyP)) && stick(&keys) == [0.0; 3];
    if is_engaged || was_engaged {
        formation::steer(player.client(), id, is_engaged.then_some(station))?;
    }
    Ok(())
}
