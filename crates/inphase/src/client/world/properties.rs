//! How properties get into a client's replicas, and how an owner's changes get to the server.

use super::state::World;
use crate::checks::check_limit;
use crate::client::event::ClientEvent;
use crate::client::output::Output;
use crate::client::replica::Replica;
use crate::error::Error;
use crate::ids::EntityId;
use crate::limits::MAX_ENTITIES;
use crate::properties::{Edit, PropertySet, PropertyWrite, changed_properties};
use crate::protocol::{ChangeTime, OwnerEdits, PropertyChanges, ToServer};
use crate::schema::{Kind, Writer};
use crate::time::SharedTime;

/// No entity is added to a message that has reached this. With the longest, it is within the limit.
const FULL_BYTES: usize = 16_000;
/// An entity's id, kind, epoch and time at their longest.
const HEADER_BYTES: usize = 30;

/// Notes the number that changes of properties know an entity by.
pub(super) fn set_slot(world: &mut World, slot: u32, entity: EntityId, kind: u8) -> Result<(), Error> {
    check_limit(slot as usize, 2 * MAX_ENTITIES, "entities")?;
    if world.property_slots.len() <= slot as usize {
        world.property_slots.resize(slot as usize + 1, None);
    }
    world.property_slots[slot as usize] = Some((entity, kind));
    Ok(())
}

/// All the values that an entity appears with. They are shown at once.
pub(super) fn receive_all(
    world: &mut World,
    entity: EntityId,
    edits: Vec<Edit>,
    out: &mut Output,
) -> Result<(), Error> {
    let Some(replica) = world.replicas.get_mut(&entity) else { return Ok(()) };
    let kind = world.catalog.kind(replica.kind);
    let Some(properties) = &mut replica.properties else { return Ok(()) };
    let changes = properties.newest.replace(kind, edits)?;
    let shown = properties.catch_up(kind, changes);
    announce(entity, replica, kind, out.now, shown, out);
    Ok(())
}

pub(in crate::client) fn receive(
    world: &mut World,
    (time, mut bytes): (ChangeTime, &[u8]),
    arrived: SharedTime,
    out: &mut Output,
) -> Result<(), Error> {
    let time = time.resolve(arrived);
    while !bytes.is_empty() {
        let at = |slot: u32| *world.property_slots.get(slot as usize)?;
        let (slot, edits) = PropertyChanges::take(&mut bytes, |slot| Some(world.catalog.kind(at(slot)?.1)))?;
        let Some((entity, kind)) = at(slot) else { continue };
        let Some(replica) = world.replicas.get_mut(&entity).filter(|replica| replica.kind == kind) else {
            continue;
        };
        let (kind, is_controlled) = (world.catalog.kind(kind), replica.authority.client() == world.id);
        let Some(properties) = &mut replica.properties else { continue };
        let changes = properties.newest.apply(kind, edits)?;
        let shown = if is_controlled {
            properties.catch_up(kind, changes)
        } else {
            properties.delay(kind, time, changes)
        };
        if properties.has_delayed() {
            world.delayed_properties.insert(entity);
        }
        announce(entity, replica, kind, time, shown, out);
    }
    Ok(())
}

/// Shows the changes that each view has reached.
pub(in crate::client) fn advance(world: &mut World, out: &mut Output) {
    let World { delayed_properties, replicas, catalog, .. } = world;
    delayed_properties.retain(|&entity| {
        let Some(replica) = replicas.get_mut(&entity) else { return false };
        let Some((shown, properties)) = replica.shown.zip(replica.properties.as_mut()) else { return true };
        let kind = catalog.kind(replica.kind);
        let (changes, has_more) = (properties.advance(kind, shown.time), properties.has_delayed());
        announce(entity, replica, kind, shown.time, changes, out);
        has_more
    });
}

/// A client that takes control goes on from the newest values.
pub(super) fn catch_up(world: &mut World, entity: EntityId, out: &mut Output) {
    let Some(replica) = world.replicas.get_mut(&entity) else { return };
    let kind = world.catalog.kind(replica.kind);
    if let Some(shown) = replica.properties.as_mut().map(|properties| properties.catch_up(kind, Vec::new())) {
        announce(entity, replica, kind, out.now, shown, out);
    }
}

fn announce(
    entity: EntityId,
    replica: &Replica,
    kind: &Kind,
    time: SharedTime,
    changes: Vec<Edit>,
    out: &mut Output,
) {
    if replica.shown.is_some() {
        for property in changed_properties(kind, &changes).filter(|property| !property.is_foreign) {
            out.emit(ClientEvent::PropertyChanged { entity, property: property.id() });
        }
    }
    if out.observer.is_set() && !changes.is_empty() {
        out.shown_changes.push((entity, time, changes));
    }
}

pub(in crate::client) fn write(
    world: &mut World,
    entity: EntityId,
    write: PropertyWrite,
    out: &mut Output,
) -> Result<(), Error> {
    world.joined_id()?;
    let (now, kind) = (world.now(), world.catalog.kind(world.replicas.find(entity)?.kind));
    let definition = write.definition(kind)?;
    let refuse = |remedy| Err(Error::NotWriter { entity, property: definition.name.clone(), remedy });
    if definition.writer != Writer::Authority {
        return refuse("the server writes it, unless it is declared written_by_authority");
    }
    let replica = world.replicas.get_mut(&entity).filter(|_| world.ownership.contains(entity));
    let Some(properties) = replica.and_then(|replica| replica.properties.as_mut()) else {
        return refuse("this client does not own the entity, so send the server a message");
    };
    let changes = write.apply(kind, &mut properties.newest)?;
    if changes.is_empty() {
        return Ok(());
    }
    let (dirty, time) = world.ownership.dirty_properties.entry(entity).or_default();
    changes.iter().for_each(|change| dirty.mark(change));
    *time = now;
    let shown = properties.catch_up(kind, changes);
    if out.observer.is_set() {
        out.shown_changes.push((entity, now, shown));
    }
    Ok(())
}

/// An owned entity's unsent changes.
fn take_edits(world: &mut World, entity: EntityId) -> Option<OwnerEdits> {
    let (mut dirty, time) = world.ownership.dirty_properties.remove(&entity)?;
    let (replica, epoch) = (world.replicas.get(&entity)?, world.ownership.entities.get(&entity)?.epoch);
    let edits = dirty.take_edits(
        &replica.properties.as_ref()?.newest,
        PropertySet::ALL,
        world.catalog.kind(replica.kind),
    );
    Some(OwnerEdits { entity, kind: replica.kind, epoch, time, edits })
}

/// Queues one entity's changes, for a message that must follow them. Those of one whose spawn waits go in the spawn.
pub(in crate::client) fn flush(world: &mut World, entity: EntityId, out: &mut Output) {
    if world.ownership.entities.get(&entity).is_some_and(|owned| owned.is_unannounced) {
        out.set_spawn_properties(entity, take_first_values(world, entity));
    } else if let Some(write) = take_edits(world, entity) {
        out.send(ToServer::Properties(vec![write]));
    }
}

/// What an owned entity's spawn carries.
pub(in crate::client) fn take_first_values(world: &mut World, entity: EntityId) -> Vec<Edit> {
    world.ownership.dirty_properties.remove(&entity);
    let properties = world.replicas.get(&entity).and_then(|replica| replica.properties.as_ref());
    properties.map(|properties| properties.newest.to_edits(|_| true)).unwrap_or_default()
}

/// Queues all the changes that can go. None is added while earlier ones wait, so the newest value wins.
pub(in crate::client) fn flush_all(world: &mut World, out: &mut Output) {
    if world.ownership.dirty_properties.is_empty() || out.has_properties() {
        return;
    }
    let (ownership, mut writes, mut bytes) = (&world.ownership, Vec::new(), 0);
    let is_announced = |id: &&EntityId| ownership.entities.get(id).is_none_or(|owned| !owned.is_unannounced);
    for entity in ownership.dirty_properties.keys().filter(is_announced).copied().collect::<Vec<_>>() {
        let Some(write) = take_edits(world, entity) else { continue };
        bytes += HEADER_BYTES + write.edits.iter().map(Edit::bytes).sum::<usize>();
        writes.push(write);
        if bytes >= FULL_BYTES {
            out.send(ToServer::Properties(std::mem::take(&mut writes)));
            bytes = 0;
        }
    }
    if !writes.is_empty() {
        out.send(ToServer::Properties(writes));
    }
}
