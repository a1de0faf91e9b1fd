//! Groups of clients, and the entities and properties that are for them.

use inphase::{ClientId, EntityId, Group, Server};

use super::{InphaseServer, with_core};
use crate::args::give_array;
use crate::basics::{InphaseClientId, InphaseEntityId, InphaseGroup, group_or_none};
use crate::property::{InphaseProperty, PropertyHandle};
use crate::status::{Failure, InphaseStatus, Outcome};

/// Puts a client in a group. It can be in any number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_join_group(
    server: *mut InphaseServer,
    client: InphaseClientId,
    group: InphaseGroup,
) -> InphaseStatus {
    unsafe { with_core(server, |core| Ok(core.join_group(ClientId::from_bits(client), read_group(group)?)?)) }
}

/// Takes a client out of a group. It is sent nothing more that is for the group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_leave_group(
    server: *mut InphaseServer,
    client: InphaseClientId,
    group: InphaseGroup,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| Ok(core.leave_group(ClientId::from_bits(client), read_group(group)?)?))
    }
}

/// The groups that a client is in. `count` is set to how many there are; a NULL array asks for that alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_client_groups(
    server: *const InphaseServer,
    client: InphaseClientId,
    groups: *mut InphaseGroup,
    capacity: usize,
    count: *mut usize,
) -> InphaseStatus {
    let numbers =
        |core: &Server| Vec::from_iter(core.groups(ClientId::from_bits(client)).map(|group| group.0));
    unsafe { with_core(server, |core| give_array(&numbers(core), groups, capacity, count)) }
}

/// Shows an entity only to a group and to its controller, from the next packet on. With `INPHASE_NO_GROUP` it is for
/// everyone again, unless its kind is `for_group`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_audience(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    group: InphaseGroup,
) -> InphaseStatus {
    unsafe { with_core(server, |core| Ok(core.set_audience(EntityId::from_bits(id), group_or_none(group))?)) }
}

/// Gives a property that is `INPHASE_FOR_GROUP` its group on this entity, or `INPHASE_NO_GROUP`. A viewer that is no
/// longer in its audience loses the value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_property_audience(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    group: InphaseGroup,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| {
            let (id, property) = (EntityId::from_bits(id), PropertyHandle::read(property)?);
            core.set_property_audience(id, property.raw(), group_or_none(group))
                .map_err(|error| property.explain(error))
        })
    }
}

fn read_group(group: InphaseGroup) -> Outcome<Group> {
    group_or_none(group).ok_or_else(|| Failure::invalid("a client cannot be in INPHASE_NO_GROUP"))
}
