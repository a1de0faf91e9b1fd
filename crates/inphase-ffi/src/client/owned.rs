//! The entities that a client owns, and handing them over.

use std::ffi::{c_char, c_void};

use inphase::{ClientId, EntityId};

use super::{InphaseClient, with_core};
use crate::args::{self, give, text};
use crate::basics::{InphaseClientId, InphaseEntityId, InphaseLocalTime};
use crate::cue::{InphaseCuePolicy, read_policy};
use crate::handle::with;
use crate::motion::{InphaseMotion, read_motion};
use crate::status::InphaseStatus;

/// Spawns an entity that this client owns. The id can be used at once; an event says if the server refuses.
/// Every viewer gets `payload`, such as a callsign. It may be NULL if its length is zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_spawn(
    client: *mut InphaseClient,
    kind: *const c_char,
    motion: *const InphaseMotion,
    payload: *const c_void,
    payload_length: usize,
    id: *mut InphaseEntityId,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| {
            let (kind, payload) = (text(kind, "kind")?, args::bytes(payload, payload_length, "payload")?);
            give(id, "id", || Ok(core.spawn(kind, read_motion(motion)?, payload)?.to_bits()))
        })
    }
}

/// Spawns an entity of a kind `without_motion`, which this client owns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_spawn_without_motion(
    client: *mut InphaseClient,
    kind: *const c_char,
    id: *mut InphaseEntityId,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| {
            give(id, "id", || Ok(core.spawn_without_motion(text(kind, "kind")?)?.to_bits()))
        })
    }
}

/// Despawns an owned entity. Each viewer sees it go when its view reaches this instant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_despawn(
    client: *mut InphaseClient,
    id: InphaseEntityId,
) -> InphaseStatus {
    unsafe { with_core(client, |core| Ok(core.despawn(EntityId::from_bits(id))?)) }
}

/// Gives an owned entity's motion at the instant of the last update. Call it every frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_publish(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    motion: *const InphaseMotion,
) -> InphaseStatus {
    unsafe { with_core(client, |core| Ok(core.publish(EntityId::from_bits(id), read_motion(motion)?)?)) }
}

/// As `inphase_client_publish`, for physics that does not run in step with frames.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_publish_at(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    time: InphaseLocalTime,
    motion: *const InphaseMotion,
) -> InphaseStatus {
    unsafe {
        with(client, |client| {
            let time = client.attachment.local_time(time)?;
            client
                .attachment
                .with_core(|core| Ok(core.publish_at(EntityId::from_bits(id), time, read_motion(motion)?)?))
        })
    }
}

/// As `inphase_client_publish`, for a motion relative to `base`. Viewers draw it on the base as shown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_publish_on(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    base: InphaseEntityId,
    motion: *const InphaseMotion,
) -> InphaseStatus {
    let [id, base] = [id, base].map(EntityId::from_bits);
    unsafe { with_core(client, |core| Ok(core.publish_on(id, base, read_motion(motion)?)?)) }
}

/// As `inphase_client_publish`, and no viewer shows a pose between the last one and this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_teleport(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    motion: *const InphaseMotion,
) -> InphaseStatus {
    unsafe { with_core(client, |core| Ok(core.teleport(EntityId::from_bits(id), read_motion(motion)?)?)) }
}

/// Sets a signal of an owned entity, which goes with the next pose published.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_signal(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    name: *const c_char,
    value: f64,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| Ok(core.set_signal(EntityId::from_bits(id), text(name, "name")?, value)?))
    }
}

/// Raises a cue of an owned entity, such as a shot. Each viewer gets it when its view reaches this instant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_raise_cue(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    bytes: *const c_void,
    length: usize,
    policy: InphaseCuePolicy,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe {
        with_core(client, |core| {
            Ok(core.raise_cue(id, args::bytes(bytes, length, "bytes")?, read_policy(policy)?)?)
        })
    }
}

/// Asks to own an entity. An event says that authority was gained or refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_request_authority(
    client: *mut InphaseClient,
    id: InphaseEntityId,
) -> InphaseStatus {
    unsafe { with_core(client, |core| Ok(core.request_authority(EntityId::from_bits(id))?)) }
}

/// Gives an owned entity to the server, as of its last published motion.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_release_authority(
    client: *mut InphaseClient,
    id: InphaseEntityId,
) -> InphaseStatus {
    unsafe { with_core(client, |core| Ok(core.release_authority(EntityId::from_bits(id))?)) }
}

/// Gives an owned entity to another client. If the server's policy forbids that, the server keeps it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_hand_over(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    to: InphaseClientId,
) -> InphaseStatus {
    unsafe { with_core(client, |core| Ok(core.hand_over(EntityId::from_bits(id), ClientId::from_bits(to))?)) }
}

/// Sets what the next authority needs and viewers do not, such as trim and fuel. Call it whenever that changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_hidden_state(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    bytes: *const c_void,
    length: usize,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe { with_core(client, |core| Ok(core.set_hidden_state(id, args::bytes(bytes, length, "bytes")?)?)) }
}
