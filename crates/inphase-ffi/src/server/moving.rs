//! Spawning and moving entities from the server's game, and choosing who else moves them.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use inphase::{Authority, ClientId, EntityId};

use super::{InphaseServer, ServerSide, with_core};
use crate::args::{self, choose, give, required, text};
use crate::basics::{InphaseAuthority, InphaseClientId, InphaseEntityId};
use crate::cue::{InphaseCuePolicy, read_policy};
use crate::handle::with;
use crate::motion::{InphaseMotion, InphaseVec3, read_motion};
use crate::movement::stepped::push;
use crate::status::InphaseStatus;

/// Spawns an entity that the server moves. `payload` may be NULL if its length is zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_spawn(
    server: *mut InphaseServer,
    kind: *const c_char,
    motion: *const InphaseMotion,
    payload: *const c_void,
    payload_length: usize,
    id: *mut InphaseEntityId,
) -> InphaseStatus {
    unsafe {
        with(server, |ServerSide { session, last_event, kinds, .. }| {
            let (kind, payload) = (text(kind, "kind")?, args::bytes(payload, payload_length, "payload")?);
            give(id, "id", || {
                let entity = session.core().spawn(kind, read_motion(motion)?, payload)?;
                // It may be gone by the time that its first cue is polled.
                let kind = session.core().entity(entity).map(|entity| entity.kind_id());
                last_event.remember(entity, kind.and_then(|kind| kinds.cue_reader(kind)));
                Ok(entity.to_bits())
            })
        })
    }
}

/// Spawns an entity of a kind `without_motion`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_spawn_without_motion(
    server: *mut InphaseServer,
    kind: *const c_char,
    id: *mut InphaseEntityId,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| {
            give(id, "id", || Ok(core.spawn_without_motion(text(kind, "kind")?)?.to_bits()))
        })
    }
}

/// Despawns any entity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_despawn(
    server: *mut InphaseServer,
    id: InphaseEntityId,
) -> InphaseStatus {
    unsafe { with_core(server, |core| Ok(core.despawn(EntityId::from_bits(id))?)) }
}

/// Gives the motion of an entity that the server moves, at the instant of the last update. Call it every tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_publish(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    motion: *const InphaseMotion,
) -> InphaseStatus {
    unsafe { with_core(server, |core| Ok(core.publish(EntityId::from_bits(id), read_motion(motion)?)?)) }
}

/// As `inphase_server_publish`, for a motion relative to `base`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_publish_on(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    base: InphaseEntityId,
    motion: *const InphaseMotion,
) -> InphaseStatus {
    let [id, base] = [id, base].map(EntityId::from_bits);
    unsafe { with_core(server, |core| Ok(core.publish_on(id, base, read_motion(motion)?)?)) }
}

/// Moves any entity, with no pose shown in between. An owner is corrected.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_teleport(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    motion: *const InphaseMotion,
) -> InphaseStatus {
    unsafe { with_core(server, |core| Ok(core.teleport(EntityId::from_bits(id), read_motion(motion)?)?)) }
}

/// Adds to the velocity of an entity that a client owns or a ready-made model moves, as a blast would. Its controller
/// is corrected.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_push(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    velocity_change: *const InphaseVec3,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe {
        with_core(server, |core| Ok(push(core, id, (*required(velocity_change, "velocity_change")?).into())?))
    }
}

/// Sets a signal of an entity that the server moves, which goes with the next pose published.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_signal(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    name: *const c_char,
    value: f64,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| Ok(core.set_signal(EntityId::from_bits(id), text(name, "name")?, value)?))
    }
}

/// Raises a cue of any entity. Each viewer gets it when its view reaches this instant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_raise_cue(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    bytes: *const c_void,
    length: usize,
    policy: InphaseCuePolicy,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe {
        with_core(server, |core| {
            Ok(core.raise_cue(id, args::bytes(bytes, length, "bytes")?, read_policy(policy)?)?)
        })
    }
}

/// Gives an entity to `client`, or takes it with `INPHASE_AUTHORITY_SERVER`. An owner is first asked to stop, so an
/// event marks the end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_authority(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    authority: MaybeUninit<InphaseAuthority>,
    client: InphaseClientId,
) -> InphaseStatus {
    let (id, client) = (EntityId::from_bits(id), ClientId::from_bits(client));
    let choices = [
        (InphaseAuthority::Server, Authority::Server),
        (InphaseAuthority::Predicted, Authority::Predicted(client)),
        (InphaseAuthority::Owner, Authority::Owner(client)),
    ];
    unsafe {
        with_core(server, |core| Ok(core.set_authority(id, choose(authority, &choices, "authority")?)?))
    }
}

/// Answers a client's request for authority with no.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_refuse_authority(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    client: InphaseClientId,
    reason: *const c_char,
) -> InphaseStatus {
    let (id, client) = (EntityId::from_bits(id), ClientId::from_bits(client));
    unsafe { with_core(server, |core| Ok(core.refuse_authority(id, client, text(reason, "reason")?)?)) }
}

/// Sets what an entity's next authority needs and viewers do not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_hidden_state(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    bytes: *const c_void,
    length: usize,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe { with_core(server, |core| Ok(core.set_hidden_state(id, args::bytes(bytes, length, "bytes")?)?)) }
}
