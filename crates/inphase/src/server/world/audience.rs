//! Who may see an entity, and each of its properties. Range and the game's filter can only narrow this.

use super::change::Change;
use super::entities::Index;
use super::state::World;
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId, Group};
use crate::properties::{Property, PropertySet};
use crate::schema::{Audience, Writer};

/// Whether a client of this server may see the entity without controlling it.
#[inline]
pub(crate) fn may_see(world: &World, client: ClientId, index: Index) -> bool {
    let record = world.entities.record(index);
    let kind = world.catalog.kind(record.kind);
    let is_in_audience = match record.audiences.entity {
        Some(group) => is_member(world, client, group),
        None => !kind.is_for_group,
    };
    is_in_audience && (!kind.has_motion || is_playing(world, client))
}

/// Whether the client has the scene, and play in it has begun.
#[inline]
pub(super) fn is_playing(world: &World, client: ClientId) -> bool {
    world.scene.as_ref().is_none_or(|scene| {
        scene.wait.is_none() && world.roster.get(client).is_ok_and(|player| player.has_loaded)
    })
}

/// The properties that a viewer of the entity may be sent.
pub(crate) fn readable(world: &World, client: ClientId, index: Index) -> PropertySet {
    let record = world.entities.record(index);
    PropertySet::matching(&world.kind_of(index).properties, |place, property| match property.audience {
        _ if property.writer == Writer::Authority && record.authority == Authority::Owner(client) => true,
        Audience::Viewers => true,
        Audience::Controller => record.authority.client() == Some(client),
        Audience::Group => {
            record.audiences.properties.get(&place).is_some_and(|&group| is_member(world, client, group))
        }
    })
}

pub(super) fn is_member(world: &World, client: ClientId, group: Group) -> bool {
    world.roster.get(client).is_ok_and(|player| player.groups.contains(&group))
}

pub(crate) fn set_membership(
    world: &mut World,
    client: ClientId,
    group: Group,
    is_member: bool,
) -> Result<(), Error> {
    let groups = &mut world.roster.get_any_mut(client)?.groups;
    let has_changed = if is_member { groups.insert(group) } else { groups.remove(&group) };
    if has_changed {
        world.changes.push(Change::SightChanged(client));
    }
    Ok(())
}

pub(crate) fn set_for_entity(world: &mut World, id: EntityId, group: Option<Group>) -> Result<(), Error> {
    let index = world.find_at_home(id)?;
    if std::mem::replace(&mut world.entities.record_mut(index).audiences.entity, group) != group {
        world.changes.push(Change::AudienceChanged(index));
    }
    Ok(())
}

pub(crate) fn set_for_property<T>(
    world: &mut World,
    id: EntityId,
    property: Property<T>,
    group: Option<Group>,
) -> Result<(), Error> {
    let index = world.find_at_home(id)?;
    let place = property.index_in(world.kind_of(index))?;
    let definition = &world.kind_of(index).properties[usize::from(place)];
    if definition.audience != Audience::Group {
        return Err(Error::NotForGroup(definition.name.clone()));
    }
    let groups = &mut world.entities.record_mut(index).audiences.properties;
    let before = match group {
        Some(group) => groups.insert(place, group),
        None => groups.remove(&place),
    };
    if before != group {
        world.changes.push(Change::AudienceChanged(index));
    }
    Ok(())
}
