//! What a client's or a server's game does with an entity that a model moves.

use std::ffi::{c_char, c_void};

use inphase::EntityId;

use super::CallbackModel;
use super::adapter::PlainState;
use crate::args::{self, duration, give, give_array, text};
use crate::basics::InphaseEntityId;
use crate::client::{self, InphaseClient};
use crate::motion::{InphaseMotion, read_motion};
use crate::movement::stepped::{own_state, set_own_state};
use crate::server::{self, InphaseServer};
use crate::status::{Failure, InphaseStatus, Outcome};

/// As `inphase_client_spawn`, for an entity that the server moves from this client's input, and this client predicts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_spawn_predicted(
    client: *mut InphaseClient,
    kind: *const c_char,
    motion: *const InphaseMotion,
    payload: *const c_void,
    payload_length: usize,
    id: *mut InphaseEntityId,
) -> InphaseStatus {
    unsafe {
        client::with_core(client, |core| {
            let (kind, payload) = (text(kind, "kind")?, args::bytes(payload, payload_length, "payload")?);
            give(id, "id", || Ok(core.spawn_predicted(kind, read_motion(motion)?, payload)?.to_bits()))
        })
    }
}

/// Gives the input of an entity that this client predicts or owns. Call it each frame, before the update.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_input(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    input: *const c_void,
    input_size: usize,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe {
        client::with_core(client, |core| {
            let input = read_struct(input, input_size, core.state::<CallbackModel>(id)?.input_size, "input")?;
            Ok(core.set_input::<CallbackModel>(id, input)?)
        })
    }
}

/// Copies the newest state of an entity that this client steps. For its pose, draw the entity's `shown`.
/// Where your model extends a ready-made one, this is your part.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_state(
    client: *const InphaseClient,
    id: InphaseEntityId,
    state: *mut c_void,
    state_size: usize,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe { client::with_core(client, |core| give_state(own_state(core, id)?, state, state_size)) }
}

/// As `inphase_client_state`, at the instant shown, as the model's `interpolate` blends it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_shown_state(
    client: *const InphaseClient,
    id: InphaseEntityId,
    state: *mut c_void,
    state_size: usize,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe {
        client::with_core(client, |core| {
            give_state(&core.shown_state::<CallbackModel>(id)?, state, state_size)
        })
    }
}

/// Copies the newest aux of an entity that this client steps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_aux(
    client: *const InphaseClient,
    id: InphaseEntityId,
    aux: *mut c_void,
    aux_size: usize,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe {
        client::with_core(client, |core| {
            give_aux(core.state::<CallbackModel>(id)?, core.aux::<CallbackModel>(id)?, aux, aux_size)
        })
    }
}

/// Runs each input this long after it is given, which shortens every replay by as much.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_input_delay(
    client: *mut InphaseClient,
    delay_s: f64,
) -> InphaseStatus {
    unsafe {
        client::with_core(client, |core| {
            duration(delay_s, "delay_s").map(|delay| core.set_input_delay(delay))
        })
    }
}

/// Gives the input of an entity that no client controls, as a bot does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_input(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    input: *const c_void,
    input_size: usize,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe {
        server::with_core(server, |core| {
            let input = read_struct(input, input_size, core.state::<CallbackModel>(id)?.input_size, "input")?;
            Ok(core.set_input::<CallbackModel>(id, input)?)
        })
    }
}

/// Copies the state of an entity that the server steps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_state(
    server: *const InphaseServer,
    id: InphaseEntityId,
    state: *mut c_void,
    state_size: usize,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe { server::with_core(server, |core| give_state(own_state(core, id)?, state, state_size)) }
}

/// Replaces that state, as a knock-back does. Each client that steps the entity replays once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_state(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    state: *const c_void,
    state_size: usize,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe {
        server::with_core(server, |core| {
            let bytes = read_struct(state, state_size, own_state(core, id)?.size_or(state_size), "state")?;
            Ok(set_own_state(core, id, bytes)?)
        })
    }
}

/// Copies the aux of an entity that the server steps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_aux(
    server: *const InphaseServer,
    id: InphaseEntityId,
    aux: *mut c_void,
    aux_size: usize,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe {
        server::with_core(server, |core| {
            give_aux(core.state::<CallbackModel>(id)?, core.aux::<CallbackModel>(id)?, aux, aux_size)
        })
    }
}

/// Slows every model to this many simulated seconds for each real second, from 0 (paused) to 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_time_scale(
    server: *mut InphaseServer,
    scale: f64,
) -> InphaseStatus {
    unsafe { server::with_core(server, |core| Ok(core.set_time_scale(scale)?)) }
}

pub(crate) unsafe fn read_struct(
    pointer: *const c_void,
    size: usize,
    expected: usize,
    name: &str,
) -> Outcome<Vec<u8>> {
    check_size(size, expected, name)?;
    Ok(unsafe { args::bytes(pointer, size, name) }?.to_vec())
}

unsafe fn give_state(state: &PlainState, target: *mut c_void, size: usize) -> Outcome {
    check_size(size, state.size_or(size), "state")?;
    let mut whole = state.bytes.clone();
    whole.resize(size, 0);
    unsafe { give_array(&whole, target.cast(), size, &mut 0) }
}

unsafe fn give_aux(state: &PlainState, aux: &[u8], target: *mut c_void, size: usize) -> Outcome {
    check_size(size, state.aux_size, "aux")?;
    let mut whole = aux.to_vec();
    whole.resize(size, 0);
    unsafe { give_array(&whole, target.cast(), size, &mut 0) }
}

fn check_size(size: usize, expected: usize, name: &str) -> Outcome {
    let wrong =
        || Failure::invalid(format_args!("this entity's model has {expected} bytes of {name}, not {size}"));
    (size == expected).then_some(()).ok_or_else(wrong)
}
