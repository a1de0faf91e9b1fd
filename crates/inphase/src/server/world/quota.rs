//! Bounds the entities that clients can hold, be given, and leave behind.

use std::collections::BTreeMap;

use super::entities::Index;
use super::lifecycle;
use super::record::Record;
use super::state::World;
use crate::checks::check_limit;
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};

/// Whether `client` may take on `entity`. What it spawned counts against its quota for as long as that lives.
pub(crate) fn check_room(world: &World, client: ClientId, entity: EntityId) -> Result<(), Error> {
    if entity.spawner == client.0 && world.entities.find(entity).is_ok() {
        return Ok(());
    }
    let held = world.entities.count_spawned_by(client) + count_borrowed(world, client, false);
    check_limit(held + 1, world.config.max_entities_per_client, "entities for each client")
}

/// What a client did not ask for has an allowance of its own, so that nobody can use up another's quota.
pub(super) fn has_room_for_gift(world: &World, client: ClientId) -> bool {
    count_borrowed(world, client, true) < world.config.max_entities_per_client
}

fn count_borrowed(world: &World, client: ClientId, is_gift: bool) -> usize {
    let controlled = world.roster.controlled_by(client).iter().map(|&index| world.entities.record(index));
    controlled.filter(|record| record.id.spawner != client.0 && record.custody.is_gift == is_gift).count()
}

/// A quota holds only while its client stays, and reconnecting would renew it. Whoever left the most behind loses
/// entities first, and among equals the oldest go.
pub(super) fn clear_excess_abandoned(world: &mut World) {
    let limit = world.config.max_abandoned_entities;
    if !std::mem::take(&mut world.has_new_abandoned) || world.entities.len() <= limit {
        return;
    }
    let is_abandoned = |record: &Record| {
        record.authority == Authority::Server
            && !record.is_mirror()
            && record.custody.reserved.is_none()
            && record.id.spawning_client().is_some_and(|spawner| world.roster.get_any(spawner).is_none())
    };
    let mut newest_first = world.entities.select(is_abandoned);
    newest_first.sort_by_key(|&index| world.entities.record(index).born);
    newest_first.reverse();
    let mut counts = BTreeMap::new();
    let mut ranked: Vec<(usize, Index)> = Vec::new();
    for index in newest_first {
        let count = counts.entry(world.entities.record(index).id.spawner).or_insert(0);
        *count += 1;
        ranked.push((*count, index));
    }
    ranked.sort_by_key(|&(place_among_its_spawners, _)| place_among_its_spawners);
    for &(_, index) in ranked.iter().skip(limit) {
        lifecycle::despawn(world, index, world.clock.tick);
    }
}
