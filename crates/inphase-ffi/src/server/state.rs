//! A server's properties and typed messages.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use super::{InphaseServer, with_core};
use crate::basics::InphaseEntityId;
use crate::handle::with;
use crate::message::{InphaseMessage, InphaseTo, MessageHandle, read_to};
use crate::property::InphaseProperty;
use crate::property::access::Access;
use crate::status::InphaseStatus;

/// Copies a property's value. It is `INPHASE_EMPTY` if the kind has no such property, or it has not been set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_property(
    server: *const InphaseServer,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| Access::to_value(id, property)?.give_value(core, (buffer, capacity, length)))
    }
}

/// As `inphase_client_entry`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_entry(
    server: *const InphaseServer,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    key: *const c_void,
    key_size: usize,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| {
            Access::to_entries(id, property)?.give_entry(core, (key, key_size), (buffer, capacity, length))
        })
    }
}

/// As `inphase_client_entries`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_entries(
    server: *const InphaseServer,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    keys: *mut c_void,
    key_size: usize,
    values: *mut c_void,
    value_size: usize,
    capacity: usize,
    count: *mut usize,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| {
            Access::to_entries(id, property)?.give_entries(
                core,
                ((keys, key_size), (values, value_size)),
                capacity,
                count,
            )
        })
    }
}

/// Sets a property at the instant of the last update. Setting the value that it has sends nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_property(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    value: *const c_void,
    value_size: usize,
) -> InphaseStatus {
    unsafe { with_core(server, |core| Access::to_value(id, property)?.set_value(core, (value, value_size))) }
}

/// As `inphase_client_set_entry`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_entry(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    key: *const c_void,
    key_size: usize,
    value: *const c_void,
    value_size: usize,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| {
            Access::to_entries(id, property)?.set_entry(core, (key, key_size), Some((value, value_size)))
        })
    }
}

/// As `inphase_client_remove_entry`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_remove_entry(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    key: *const c_void,
    key_size: usize,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| Access::to_entries(id, property)?.set_entry(core, (key, key_size), None))
    }
}

/// As `inphase_client_set_entries`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_entries(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    keys: *const c_void,
    key_size: usize,
    values: *const c_void,
    value_size: usize,
    count: usize,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| {
            Access::to_entries(id, property)?.set_entries(
                core,
                ((keys, key_size), (values, value_size)),
                count,
            )
        })
    }
}

/// As `inphase_client_send`, to clients.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_send(
    server: *mut InphaseServer,
    message: *const InphaseMessage,
    to: MaybeUninit<InphaseTo>,
    recipient: u32,
    value: *const c_void,
    value_size: usize,
    entities: *const InphaseEntityId,
    entity_count: usize,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| {
            let (message, to) = (MessageHandle::read(message)?, read_to(to, recipient)?);
            message
                .send((value, value_size), (entities, entity_count), |raw, value| core.send(raw, to, value))
        })
    }
}

/// As `inphase_client_event_value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_event_value(
    server: *const InphaseServer,
    message: *const InphaseMessage,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> InphaseStatus {
    unsafe {
        with(server, |server| {
            MessageHandle::read(message)?.give(server.last_event.received(), (buffer, capacity, length))
        })
    }
}
