//! Writes to entities' properties, by the server's game, by owners and by other servers.

use super::change::Change;
use super::entities::Index;
use super::record::Source;
use super::state::World;
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};
use crate::properties::{Edit, PropertyWrite, changed_properties};
use crate::protocol::OwnerEdits;
use crate::schema::Writer;
use crate::server::event::ServerEvent;
use crate::time::SharedTime;

pub(crate) fn write(world: &mut World, entity: EntityId, write: PropertyWrite) -> Result<(), Error> {
    let index = world.find_at_home(entity)?;
    let record = world.entities.record_mut(index);
    let kind = world.catalog.kind(record.kind);
    let definition = write.definition(kind)?;
    if definition.writer == Writer::Authority && matches!(record.authority, Authority::Owner(_)) {
        let remedy = "it is written by the entity's authority, so take the entity with set_authority first";
        return Err(Error::NotWriter { entity, property: definition.name.clone(), remedy });
    }
    let changes = write.apply(kind, &mut record.properties)?;
    if !changes.is_empty() {
        world.changes.push(Change::Properties { index, time: world.clock.tick, changes, by: None });
    }
    Ok(())
}

/// Edits from a client that has lost the entity, even if it has it again, are dropped. It was sent the server's values
/// when it lost it.
pub(super) fn receive(world: &mut World, client: ClientId, write: OwnerEdits) {
    let Ok(index) = world.entities.find(write.entity) else { return };
    let record = world.entities.record_mut(index);
    if record.authority == Authority::Owner(client)
        && record.kind == write.kind
        && matches!(&record.source, Source::Owner { stream, .. } if stream.covers(write.epoch, record.epoch))
        && let Ok(changes) = record.properties.apply(world.catalog.kind(record.kind), write.edits)
    {
        announce(world, index, write.time, changes, Some(client));
    }
}

/// Passes on changes that the server's game did not make, and tells the game.
pub(super) fn announce(
    world: &mut World,
    index: Index,
    time: SharedTime,
    changes: Vec<Edit>,
    by: Option<ClientId>,
) {
    let record = world.entities.record(index);
    for property in changed_properties(world.catalog.kind(record.kind), &changes) {
        world.changes.tell_game(ServerEvent::PropertyChanged { entity: record.id, property: property.id() });
    }
    if !changes.is_empty() {
        world.changes.push(Change::Properties { index, time: time.min(world.clock.latest), changes, by });
    }
}
