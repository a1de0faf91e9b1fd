//! Bounds the entities that clients can hold, be given, and leave behind.

use std::collections::{BTreeMap, BTreeSet};

use super::entities::Index;
use super::record::Record;
use super::state::World;
use super::{audience, lifecycle};
use crate::checks::check_limit;
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};

/// Whether `client` may take on `entity`. What it spawned counts against its quota for as long as that lives, on this
/// connection or a later one.
pub(crate) fn check_room(world: &World, client: ClientId, entity: EntityId) -> Result<(), Error> {
    if is_spawned_by(world, client, entity) && world.entities.find(entity).is_ok() {
        return Ok(());
    }
    let spawned: usize = ids_of(world, client).map(|id| world.entities.count_spawned_by(id)).sum();
    let asked_for = borrowed(world, client).filter(|record| !record.custody.is_gift && record.id != entity);
    check_limit(
        spawned + asked_for.count() + 1,
        world.config.max_entities_per_client,
        "entities for each client",
    )
}

/// What a client did not ask for has an allowance of its own, so that nobody can use up another's quota.
pub(super) fn has_room_for_gift(world: &World, client: ClientId) -> bool {
    borrowed(world, client).filter(|record| record.custody.is_gift).count()
        < world.config.max_entities_per_client
}

fn ids_of(world: &World, client: ClientId) -> impl Iterator<Item = ClientId> {
    world
        .roster
        .get_any(client)
        .into_iter()
        .flat_map(|player| player.former_ids.iter().copied())
        .chain([client])
}

fn is_spawned_by(world: &World, client: ClientId, entity: EntityId) -> bool {
    ids_of(world, client).any(|id| id.0 == entity.spawner)
}

/// What others spawned, and the client controls or is waiting for.
fn borrowed(world: &World, client: ClientId) -> impl Iterator<Item = &Record> {
    let controlled = world.roster.controlled_by(client).iter().map(|&index| world.entities.record(index));
    let may_be_waiting = world.has_reservations_due
        || world.roster.away.contains_key(&client)
        || !audience::is_playing(world, client);
    let records = if may_be_waiting { &world.entities.records[..] } else { &[] };
    let kept = records.iter().flatten().filter(move |record| record.kept_for() == Some(client));
    controlled.chain(kept).filter(move |record| !is_spawned_by(world, client, record.id))
}

/// A quota holds only while its client stays, and joining afresh would renew it. Whoever left the most behind loses
/// entities first, and among equals the oldest go.
pub(super) fn clear_excess_abandoned(world: &mut World) {
    let limit = world.config.max_abandoned_entities;
    if !std::mem::take(&mut world.has_new_abandoned) || world.entities.len() <= limit {
        return;
    }
    let spawners: BTreeSet<ClientId> = world.roster.spawners().map(|(id, _)| id).collect();
    let is_abandoned = |record: &Record| {
        record.authority == Authority::Server
            && !record.is_mirror()
            && record.custody.reserved.is_none()
            && record.id.spawning_client().is_some_and(|spawner| !spawners.contains(&spawner))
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
