//! Changing a model's state and aux from outside its step, on the server or as a prediction.

use std::ffi::c_void;

use inphase::EntityId;
use inphase::model::Tick;

use super::adapter::PlainState;
use super::{CallbackModel, INPHASE_MAX_STATE_BYTES, plain};
use crate::args::{self, give};
use crate::basics::InphaseEntityId;
use crate::client::{self, InphaseClient};
use crate::server::{self, InphaseServer};
use crate::status::{Failure, InphaseStatus, Outcome};

/// Changes an entity's state or aux, as a knock-back or a buff does. `argument` is a copy of the bytes given with it,
/// followed by zeros. It may run later and more than once, under the same rules as a model's `step`.
pub type InphaseEdit =
    Option<unsafe extern "C" fn(state: *mut c_void, aux: *mut c_void, argument: *const c_void)>;

/// Edits an entity that this client controls, now and in every replay of this tick. With variable steps, the edit
/// is made as the tick ends. `argument` may be NULL if its size is zero.
///
/// For a predicted entity it is a prediction: send `tick` in a message and pass it to `inphase_server_edit_at`, or
/// the server's next word undoes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_edit(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    edit: InphaseEdit,
    argument: *const c_void,
    argument_size: usize,
    tick: *mut i64,
) -> InphaseStatus {
    unsafe {
        client::with_core(client, |core| {
            let change = read_edit(edit, argument, argument_size)?;
            give(tick, "tick", || Ok(core.edit::<CallbackModel>(EntityId::from_bits(id), change)?.number()))
        })
    }
}

/// Edits an entity that the server steps, now. Each client that steps it replays once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_edit(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    edit: InphaseEdit,
    argument: *const c_void,
    argument_size: usize,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe {
        server::with_core(server, |core| {
            Ok(core.edit::<CallbackModel>(id, read_edit(edit, argument, argument_size)?)?)
        })
    }
}

/// As `inphase_server_edit`, after the step of `tick`, or now if that has passed. A client that made the same edit
/// at that tick needs no replay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_edit_at(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    tick: i64,
    edit: InphaseEdit,
    argument: *const c_void,
    argument_size: usize,
) -> InphaseStatus {
    let (id, tick) = (EntityId::from_bits(id), Tick::new(tick));
    unsafe {
        server::with_core(server, |core| {
            Ok(core.edit_at::<CallbackModel>(id, tick, read_edit(edit, argument, argument_size)?)?)
        })
    }
}

unsafe fn read_edit(
    edit: InphaseEdit,
    argument: *const c_void,
    size: usize,
) -> Outcome<impl Fn(&mut PlainState, &mut Vec<u8>) + Send + Sync + 'static> {
    // The sizes in a state may have come from a peer, so the callback is given room for the largest structs.
    const ROOM: usize = INPHASE_MAX_STATE_BYTES;
    let edit = edit.ok_or_else(|| Failure::null("edit"))?;
    if size > ROOM {
        return Err(Failure::too_large("an edit's argument", ROOM));
    }
    let argument = unsafe { args::bytes(argument, size, "argument") }?.to_vec();
    Ok(move |state: &mut PlainState, aux: &mut Vec<u8>| {
        let state_size = state.bytes.len();
        plain::modify::<ROOM>(&mut state.bytes, ROOM, |state| {
            plain::modify::<ROOM>(aux, ROOM, |aux| {
                plain::inspect::<ROOM, ()>(&argument, ROOM, |argument| unsafe { edit(state, aux, argument) })
            })
        });
        state.bytes.truncate(state_size);
        aux.truncate(state.aux_size);
        plain::trim(aux);
    })
}
