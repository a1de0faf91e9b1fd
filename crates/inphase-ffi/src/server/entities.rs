//! What a server knows of its entities.

use std::ffi::{c_char, c_void};

use inphase::{EntityId, Server, ServerEntity, SharedTime};

use super::{InphaseServer, with_core, with_kinds};
use crate::args::{give, give_array, text};
use crate::basics::{InphaseEntityId, InphaseSharedTime};
use crate::entity::{InphaseEntity, unknown_signal};
use crate::growable::{fill, fill_array};
use crate::motion::InphaseShown;
use crate::status::{InphaseStatus, Outcome};

/// Every entity, as `inphase_client_entities` gives them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_entities(
    server: *const InphaseServer,
    entities: *mut InphaseEntity,
    entity_size: usize,
    capacity: usize,
    count: *mut usize,
) -> InphaseStatus {
    unsafe {
        with_kinds(server, |core, kinds| {
            let all = core.entities().map(|entity| InphaseEntity::on_server(entity, core, kinds));
            fill_array(all, (entities, entity_size, capacity), count)
        })
    }
}

/// One entity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_entity(
    server: *const InphaseServer,
    id: InphaseEntityId,
    entity: *mut InphaseEntity,
    entity_size: usize,
) -> InphaseStatus {
    let describe = |core: &Server, kinds: &_| Ok(InphaseEntity::on_server(find(core, id)?, core, kinds));
    unsafe { with_kinds(server, |core, kinds| fill(entity, entity_size, "entity", || describe(core, kinds))) }
}

/// The latest value of a signal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_signal(
    server: *const InphaseServer,
    id: InphaseEntityId,
    name: *const c_char,
    value: *mut f64,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| {
            let (entity, name) = (find(core, id)?, text(name, "name")?);
            give(value, "value", || entity.signal(name).ok_or_else(|| unknown_signal(entity.kind(), name)))
        })
    }
}

/// Copies the bytes that an entity was spawned with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_payload(
    server: *const InphaseServer,
    id: InphaseEntityId,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| give_array(find(core, id)?.payload(), buffer.cast(), capacity, length))
    }
}

/// An entity's motion at a recent instant, such as the one that a shooter was shown, or up to 1.5 s ahead.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_estimate(
    server: *const InphaseServer,
    id: InphaseEntityId,
    time: InphaseSharedTime,
    shown: *mut InphaseShown,
) -> InphaseStatus {
    let time = SharedTime::from_nanos(time);
    let estimate = |core: &Server| Ok(InphaseShown::of_body(find(core, id)?.estimate(time), time));
    unsafe { with_core(server, |core| give(shown, "shown", || estimate(core))) }
}

pub(super) fn find(core: &Server, id: InphaseEntityId) -> Outcome<ServerEntity<'_>> {
    let id = EntityId::from_bits(id);
    Ok(core.entity(id).ok_or(inphase::Error::UnknownEntity(id))?)
}
