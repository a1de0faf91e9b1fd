//! What a client sees.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use inphase::{Client, Entity, EntityId, SharedTime};

use super::{InphaseClient, with_core, with_kinds};
use crate::args::{give, give_array, text};
use crate::basics::{InphaseEntityId, InphaseSharedTime};
use crate::entity::{InphaseEntity, unknown_signal};
use crate::growable::{fill, fill_array};
use crate::motion::{InphaseShown, InphaseVec3};
use crate::status::{Failure, InphaseStatus, Outcome};
use crate::view::{InphaseView, InphaseViewStats, read_view};

/// Every entity to draw in this frame, this client's own too, in the order of their ids.
///
/// `count` is set to how many there are. If that is over `capacity`, the array is filled and the result is
/// `INPHASE_ERROR_BUFFER_TOO_SMALL`. A NULL array with no capacity asks only for the count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_entities(
    client: *const InphaseClient,
    entities: *mut InphaseEntity,
    entity_size: usize,
    capacity: usize,
    count: *mut usize,
) -> InphaseStatus {
    let array = (entities, entity_size, capacity);
    unsafe {
        with_kinds(client, |core, kinds| {
            fill_array(core.entities().map(|entity| InphaseEntity::on_client(entity, kinds)), array, count)
        })
    }
}

/// One entity. It is `INPHASE_ERROR_NOT_FOUND` unless it is to be drawn in this frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_entity(
    client: *const InphaseClient,
    id: InphaseEntityId,
    entity: *mut InphaseEntity,
    entity_size: usize,
) -> InphaseStatus {
    unsafe {
        with_kinds(client, |core, kinds| {
            fill(entity, entity_size, "entity", || Ok(InphaseEntity::on_client(find(core, id)?, kinds)))
        })
    }
}

/// A signal's value at the instant shown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_signal(
    client: *const InphaseClient,
    id: InphaseEntityId,
    name: *const c_char,
    value: *mut f64,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| {
            let (entity, name) = (find(core, id)?, text(name, "name")?);
            give(value, "value", || entity.signal(name).ok_or_else(|| unknown_signal(entity.kind(), name)))
        })
    }
}

/// Copies the bytes that an entity was spawned with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_payload(
    client: *const InphaseClient,
    id: InphaseEntityId,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| give_array(find(core, id)?.payload(), buffer.cast(), capacity, length))
    }
}

/// An entity's motion at any instant, without smoothing: for physics, such as a rope.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_estimate(
    client: *const InphaseClient,
    id: InphaseEntityId,
    time: InphaseSharedTime,
    shown: *mut InphaseShown,
) -> InphaseStatus {
    let time = SharedTime::from_nanos(time);
    unsafe { with_core(client, |core| give(shown, "shown", || Ok(find(core, id)?.estimate(time).into()))) }
}

/// The state of an entity's view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_view_stats(
    client: *const InphaseClient,
    id: InphaseEntityId,
    stats: *mut InphaseViewStats,
    stats_size: usize,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| fill(stats, stats_size, "stats", || Ok(find(core, id)?.stats().into())))
    }
}

/// Changes how an entity is shown. The instant shown eases to the new view's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_view(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    view: MaybeUninit<InphaseView>,
) -> InphaseStatus {
    unsafe { with_core(client, |core| Ok(core.set_view(EntityId::from_bits(id), read_view(view)?)?)) }
}

/// Sets where the camera is, for the auto view and the server's range of interest. With NULL, the default, it is
/// wherever the entities that this client controls are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_viewpoint(
    client: *mut InphaseClient,
    viewpoint: *const InphaseVec3,
) -> InphaseStatus {
    unsafe { with_core(client, |core| Ok(core.set_viewpoint(viewpoint.as_ref().map(|&at| at.into()))?)) }
}

/// Shows all the entities of one group at one instant, however far apart they are. Zero is no group. These numbers
/// are this client's own, and have nothing to do with an `InphaseGroup`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_group(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    group: u32,
) -> InphaseStatus {
    let (id, group) = (EntityId::from_bits(id), (group != 0).then_some(group));
    unsafe { with_core(client, |core| Ok(core.set_group(id, group)?)) }
}

/// Shows every remote entity up to 10 s later than its view would, or earlier if negative: to make up for a
/// display's own lag, say.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_time_offset(
    client: *mut InphaseClient,
    offset_s: f64,
) -> InphaseStatus {
    unsafe { with_core(client, |core| Ok(core.set_time_offset_s(offset_s)?)) }
}

/// As `inphase_client_set_time_offset` for one entity, on top of that and of its kind's. A rider takes its base's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_entity_time_offset(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    offset_s: f64,
) -> InphaseStatus {
    unsafe { with_core(client, |core| Ok(core.set_entity_time_offset_s(EntityId::from_bits(id), offset_s)?)) }
}

/// Has the server send back an entity that this client controls, to be shown as others see it in `view`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_echo(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    view: MaybeUninit<InphaseView>,
) -> InphaseStatus {
    unsafe { with_core(client, |core| Ok(core.set_echo(EntityId::from_bits(id), Some(read_view(view)?))?)) }
}

/// Undoes `inphase_client_set_echo`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_clear_echo(
    client: *mut InphaseClient,
    id: InphaseEntityId,
) -> InphaseStatus {
    unsafe { with_core(client, |core| Ok(core.set_echo(EntityId::from_bits(id), None)?)) }
}

/// How others see an entity in this frame, or `INPHASE_EMPTY` if no echo is set or none has come back yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_echo(
    client: *const InphaseClient,
    id: InphaseEntityId,
    shown: *mut InphaseShown,
) -> InphaseStatus {
    let echo = |core: &Client| find(core, id)?.echo().ok_or_else(Failure::empty);
    unsafe { with_core(client, |core| give(shown, "shown", || Ok(echo(core)?.into()))) }
}

/// Makes the next update show every remote entity at exactly this instant, so that the screens of a cockpit draw
/// one picture. Call it before each update.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_show_next_at(
    client: *mut InphaseClient,
    instant: InphaseSharedTime,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| {
            core.show_next_at(SharedTime::from_nanos(instant));
            Ok(())
        })
    }
}

fn find(core: &Client, id: InphaseEntityId) -> Outcome<Entity<'_>> {
    let id = EntityId::from_bits(id);
    Ok(core.entity(id).ok_or(inphase::Error::UnknownEntity(id))?)
}
