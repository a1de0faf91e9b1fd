//! A client's properties and typed messages.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use super::{InphaseClient, with_core};
use crate::basics::InphaseEntityId;
use crate::handle::with;
use crate::message::{InphaseMessage, InphaseTo, MessageHandle, read_to};
use crate::property::InphaseProperty;
use crate::property::access::Access;
use crate::status::InphaseStatus;

/// Copies a property's value at the instant shown. It is `INPHASE_EMPTY` if the kind has no such property, it has not
/// been set, or it is not for this client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_property(
    client: *const InphaseClient,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| Access::to_value(id, property)?.give_value(core, (buffer, capacity, length)))
    }
}

/// Copies one value of a map or a list, or gives `INPHASE_EMPTY`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_entry(
    client: *const InphaseClient,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    key: *const c_void,
    key_size: usize,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| {
            Access::to_entries(id, property)?.give_entry(core, (key, key_size), (buffer, capacity, length))
        })
    }
}

/// Copies a map or a list into arrays with room for `capacity` elements. Either may be NULL, and a list has no `keys`.
/// Text and bytes are padded with zeros to the element's size; one that is longer is `INPHASE_ERROR_LIMIT`.
///
/// `count` is set to how many entries there are. If that is over `capacity`, the arrays are filled and the result is
/// `INPHASE_ERROR_BUFFER_TOO_SMALL`. A map's order is the same on every peer, but is not that of its keys.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_entries(
    client: *const InphaseClient,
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
        with_core(client, |core| {
            Access::to_entries(id, property)?.give_entries(
                core,
                ((keys, key_size), (values, value_size)),
                capacity,
                count,
            )
        })
    }
}

/// Sets a property that is `INPHASE_WRITTEN_BY_AUTHORITY`, on an owned entity. What is set in the frame of a spawn goes
/// with the spawn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_property(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    value: *const c_void,
    value_size: usize,
) -> InphaseStatus {
    unsafe { with_core(client, |core| Access::to_value(id, property)?.set_value(core, (value, value_size))) }
}

/// Sets one entry of a map or a list. The place just past a list's end adds to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_entry(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    key: *const c_void,
    key_size: usize,
    value: *const c_void,
    value_size: usize,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| {
            Access::to_entries(id, property)?.set_entry(core, (key, key_size), Some((value, value_size)))
        })
    }
}

/// Removes one entry. In a list, those after it move up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_remove_entry(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    key: *const c_void,
    key_size: usize,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| Access::to_entries(id, property)?.set_entry(core, (key, key_size), None))
    }
}

/// Replaces a map or a list with `count` entries from arrays. For a list, `keys` is NULL. Only what differs is sent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_entries(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    keys: *const c_void,
    key_size: usize,
    values: *const c_void,
    value_size: usize,
    count: usize,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| {
            Access::to_entries(id, property)?.set_entries(
                core,
                ((keys, key_size), (values, value_size)),
                count,
            )
        })
    }
}

/// Sends a typed message. If a reliable one cannot be delivered, an event says why.
///
/// It is delivered after `entities` have appeared, so list those that its bytes name. A value of `INPHASE_TYPE_ENTITY`
/// is listed for you. `entities` may be NULL if its count is zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_send(
    client: *mut InphaseClient,
    message: *const InphaseMessage,
    to: MaybeUninit<InphaseTo>,
    recipient: u32,
    value: *const c_void,
    value_size: usize,
    entities: *const InphaseEntityId,
    entity_count: usize,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| {
            let (message, to) = (MessageHandle::read(message)?, read_to(to, recipient)?);
            message
                .send((value, value_size), (entities, entity_count), |raw, value| core.send(raw, to, value))
        })
    }
}

/// Copies the value of the last event polled, if that is a message of this type. Otherwise it is `INPHASE_EMPTY`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_event_value(
    client: *const InphaseClient,
    message: *const InphaseMessage,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> InphaseStatus {
    unsafe {
        with(client, |client| {
            MessageHandle::read(message)?.give(client.last_event.received(), (buffer, capacity, length))
        })
    }
}
