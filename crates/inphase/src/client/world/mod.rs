//! What a client knows of the world, and what its game and its server do to that. It knows no connection: what it has
//! to say goes to the [`Output`].

pub(super) mod handover;
mod held_messages;
pub(super) mod messages;
pub(super) mod models;
mod projectiles;
pub(super) mod properties;
pub(super) mod publishing;
pub(super) mod scenes;
mod state;
pub(super) mod states;
mod stepping;
mod world_check;

use std::any::Any;

pub(super) use state::World;

use super::output::Output;

/// The world's part of a frame.
pub(super) fn update(world: &mut World, elapsed_s: f64, lent: &[&dyn Any], out: &mut Output) {
    world.ownership.ease_controls(elapsed_s, &world.catalog, world.frame_time);
    stepping::step(world, lent, out);
    if !world.ownership.entities.is_empty() {
        publishing::update_idle(world, out);
        handover::back_up_hidden_states(world, out);
    }
}

/// Tells the game of what was waiting for this frame's views.
pub(super) fn release_delayed(world: &mut World, out: &mut Output) {
    properties::advance(world, out);
    world.held_messages.release(world.frame_time, &world.replicas, &world.catalog.schema, out);
}
