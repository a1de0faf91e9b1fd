//! Changing the level. A client sees nothing that moves until it has loaded the scene and play has begun.

use std::cmp::Reverse;
use std::time::Duration;

use super::change::Change;
use super::state::{CurrentScene, SceneWait, World};
use super::{audience, lifecycle, models};
use crate::checks::check_limit;
use crate::error::Error;
use crate::ids::ClientId;
use crate::limits::MAX_SCENE_NAME_BYTES;
use crate::protocol::ToClient;
use crate::scene::Scene;
use crate::server::event::ServerEvent;

/// Longer than any level takes to load. A longer wait is cut to this.
const MAX_WAIT: Duration = Duration::from_secs(3600);

pub(crate) fn change(world: &mut World, scene: Scene, wait: Duration) -> Result<(), Error> {
    check_limit(scene.name().len(), MAX_SCENE_NAME_BYTES, "bytes in a scene's name")?;
    let mut moving =
        world.entities.select(|record| world.catalog.kind(record.kind).has_motion && !record.is_mirror());
    // Riders go first, so that none is set down, and its game told so, only to be despawned.
    moving.sort_by_key(|&index| Reverse(world.entities.bases(index).count()));
    for index in moving {
        lifecycle::despawn(world, index, world.clock.tick);
    }
    let earlier = world.scene.take();
    let number = earlier.as_ref().map_or(0, |earlier| earlier.number.wrapping_add(1));
    let time_scale = earlier
        .and_then(|earlier| earlier.wait)
        .map_or(world.simulation.clock.anchor.scale, |wait| wait.time_scale);
    let until = world.clock.tick + wait.min(MAX_WAIT);
    world.scene = Some(CurrentScene { scene, number, wait: Some(SceneWait { until, time_scale }) });
    if !wait.is_zero() {
        models::apply_time_scale(world, 0.0);
    }
    for client in world.roster.clients().collect::<Vec<_>>() {
        ask_to_load(world, client);
    }
    start_if_ready(world);
    Ok(())
}

/// Does nothing in a world that has no scene.
pub(super) fn ask_to_load(world: &mut World, client: ClientId) {
    if let Some((current, player)) = world.scene.as_ref().zip(world.roster.get_mut(client)) {
        player.has_loaded = false;
        world.changes.reply(client, ToClient::LoadScene(current.number, current.scene.clone()));
        world.changes.push(Change::SightChanged(client));
    }
}

pub(super) fn receive_loaded(world: &mut World, client: ClientId, number: u32) {
    let is_current = world.scene.as_ref().is_some_and(|current| current.number == number);
    if let Some(player) = world.roster.get_mut(client).filter(|player| is_current && !player.has_loaded) {
        player.has_loaded = true;
        world.changes.tell_game(ServerEvent::SceneLoaded(client));
        let_in(world, client);
    }
}

pub(super) fn start_if_ready(world: &mut World) {
    let Some(current) = &mut world.scene else { return };
    let have_all_loaded = || world.roster.iter().all(|(_, player)| player.has_loaded);
    let Some(wait) = current.wait.take_if(|wait| world.clock.tick >= wait.until || have_all_loaded()) else {
        return;
    };
    models::apply_time_scale(world, wait.time_scale);
    world.changes.tell_game(ServerEvent::SceneStarted);
    for client in world.roster.clients().collect::<Vec<_>>() {
        let_in(world, client);
    }
}

/// Shows a client the world and gives it its entities, if it has loaded the scene and play has begun.
fn let_in(world: &mut World, client: ClientId) {
    if audience::is_playing(world, client) {
        world.changes.reply(client, ToClient::SceneStarted);
        world.changes.push(Change::SightChanged(client));
        world.has_reservations_due = true;
    }
}
