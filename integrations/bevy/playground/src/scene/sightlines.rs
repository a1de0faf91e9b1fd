//! What the scenery hides, for the camera and the name tags.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use inphase_bevy::{ToInphase, WorldOrigin};
use inphase_movement::Level;

/// Absent for a recording of another game.
#[derive(Resource)]
pub struct Scenery(pub Level);

#[derive(SystemParam)]
pub struct Sightlines<'w> {
    scenery: Option<Res<'w, Scenery>>,
    origin: Res<'w, WorldOrigin>,
}

impl Sightlines<'_> {
    /// How far it is to the first fixed surface between two translations.
    pub fn obstacle_m(&self, from: Vec3, to: Vec3) -> Option<f32> {
        let (start, way) = (self.origin.to_world(from).to_inphase(), (to - from).as_dvec3().to_inphase());
        Some(self.scenery.as_ref()?.0.ray(start, way, &())?.distance_m as f32)
    }
}
