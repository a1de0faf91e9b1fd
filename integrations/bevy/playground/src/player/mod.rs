//! The player: on foot, climbing in and out of cars and planes, and driving and flying them.

mod boarding;
mod driving;
mod flying;
mod handover;
mod walking;

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use inphase::{Body, Client};
use inphase_bevy::{InphaseSystems, Networked, Pose, Session, ToInphase};

pub use self::boarding::Boardable;
pub use self::driving::seat_of;
use crate::scene;
use crate::world::TANKER;

pub fn plugin(app: &mut App) {
    let act = (
        boarding::get_out,
        boarding::find_vehicle,
        boarding::get_in,
        boarding::face_forward,
        boarding::arrive,
        flying::take_over,
        flying::autopilot,
        handover::swap,
        handover::keep_viewpoint,
    );
    app.init_resource::<Boardable>()
        .insert_resource(walking::Jacket::random())
        .add_systems(
            PreUpdate,
            (walking::walk.after(scene::look), driving::drive, flying::fly).in_set(InphaseSystems::Input),
        )
        .add_systems(Update, act.chain());
}

/// The player's client, and what it shows.
#[derive(SystemParam)]
struct Player<'w, 's> {
    session: ResMut<'w, Session>,
    entities: Query<'w, 's, (&'static Networked, &'static Pose)>,
}

impl Player<'_, '_> {
    fn client(&mut self) -> &mut Client {
        self.session.client_mut().expect("the playground's session is a client's")
    }

    /// The tanker as it is drawn, which is what a pilot flies by.
    fn tanker(&self) -> Option<(&Networked, Body)> {
        let (tanker, pose) = self.entities.iter().find(|(networked, _)| networked.kind() == TANKER)?;
        Some((tanker, pose.to_inphase()))
    }
}
