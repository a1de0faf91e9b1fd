//! Figures that are not the session's own: ghosts, and the entities of a recording.

use std::collections::BTreeMap;

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use inphase::EntityId;
use inphase_bevy::{Pose, Signals};

use super::Figure;
use crate::world::vitals::{Callsign, Health};

/// The signals that figures show.
const SIGNALS: [&[&str]; 4] = [
    &["elevator", "aileron", "rudder", "flaps", "gear", "rpm"],
    &["grounded", "crouched", "occupied_seat", "aim_twist_rad", "aim_pitch_rad", "down"],
    &["steering_rad", "speed_mps", "handbrake"],
    &["suspension_front_left", "suspension_front_right", "suspension_rear_left", "suspension_rear_right"],
];

/// One entity in this frame.
pub struct Role<F> {
    pub id: EntityId,
    pub figure: Figure,
    pub pose: Pose,
    pub tag: Option<(Callsign, Health)>,
    pub signal: F,
}

/// The entity that a figure stands in for.
#[derive(Component)]
#[require(Signals)]
pub struct Actor(pub EntityId);

#[derive(SystemParam)]
pub struct Cast<'w, 's> {
    commands: Commands<'w, 's>,
    actors: Query<'w, 's, (Entity, &'static Actor, &'static mut Pose, &'static mut Signals)>,
}

impl Cast<'_, '_> {
    /// Leaves one actor for each role. New ones get `extras`.
    pub fn show<F: Fn(&str) -> Option<f64>>(
        &mut self,
        extras: impl Bundle + Copy,
        roles: impl Iterator<Item = Role<F>>,
    ) {
        let mut roles: BTreeMap<_, _> = roles.map(|role| (role.id, role)).collect();
        for (entity, Actor(id), mut pose, mut signals) in &mut self.actors {
            let Some(role) = roles.remove(id) else {
                self.commands.entity(entity).despawn();
                continue;
            };
            *pose = role.pose;
            if let Some(tag) = role.tag {
                self.commands.entity(entity).insert(tag);
            }
            for &name in SIGNALS.into_iter().flatten() {
                (role.signal)(name).inspect(|&value| signals.set(name, value));
            }
        }
        for Role { id, figure, pose, .. } in roles.into_values() {
            self.commands.spawn((Actor(id), figure, pose, extras));
        }
    }
}
