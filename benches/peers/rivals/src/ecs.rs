//! What the two Bevy libraries share: the replicated component, and a bare app on a manual clock.

use std::time::Duration;

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy::time::{TimePlugin, TimeUpdateStrategy};
use bevy_replicon::shared::server_entity_map::ServerEntityMap;
use serde::{Deserialize, Serialize};
use workload::{Pose, TICK_HZ};

/// Rounded up, so that three ticks fill a timer of 50 ms.
pub const TICK: Duration = Duration::from_nanos(1_000_000_000u64.div_ceil(TICK_HZ as u64));

/// One component rather than three, which is the cheapest for the peers.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Body {
    position: Vec3,
    velocity: Vec3,
    rotation: Quat,
}

impl Body {
    pub fn new(pose: &Pose) -> Self {
        let narrow = |vector: workload::Vec3| Vec3::from(vector.to_array().map(|axis| axis as f32));
        let rotation = Quat::from_array(pose.rotation.to_array().map(|part| part as f32));
        Self { position: narrow(pose.position), velocity: narrow(pose.velocity), rotation }
    }

    pub fn interpolate(from: Self, to: Self, fraction: f32) -> Self {
        Self {
            position: from.position.lerp(to.position, fraction),
            velocity: from.velocity.lerp(to.velocity, fraction),
            rotation: from.rotation.slerp(to.rotation, fraction),
        }
    }
}

/// An entity's place in the traffic. Only the server has it.
#[derive(Component)]
pub struct Index(pub usize);

pub fn bare_app() -> App {
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), TimePlugin, StatesPlugin));
    app.insert_resource(TimeUpdateStrategy::ManualDuration(TICK));
    app
}

/// The server's entities, and the game's system that moves them.
pub struct Bodies {
    entities: Vec<Entity>,
    query: QueryState<(&'static Index, &'static mut Body)>,
}

impl Bodies {
    pub fn spawn<B: Bundle>(server: &mut App, poses: &[Pose], markers: impl Fn() -> B) -> Self {
        let world = server.world_mut();
        let spawn = |(index, pose)| world.spawn((Index(index), Body::new(pose), markers())).id();
        Self { entities: poses.iter().enumerate().map(spawn).collect(), query: world.query() }
    }

    pub fn set(&mut self, server: &mut App, poses: &[Pose]) {
        self.query
            .iter_mut(server.world_mut())
            .for_each(|(index, mut body)| *body = Body::new(&poses[index.0]));
    }

    pub fn shown(&self, client: &App, index: usize) -> Option<(workload::Vec3, workload::Quat)> {
        let entity = client.world().resource::<ServerEntityMap>().to_client().get(&self.entities[index])?;
        let Body { position, rotation, .. } = client.world().get(*entity)?;
        let rotation = workload::Quat::from_array(rotation.to_array().map(f64::from));
        Some((position.to_array().map(f64::from).into(), rotation))
    }
}
