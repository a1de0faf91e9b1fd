//! A server's clients: who they are, letting them in and sending them away.

use std::ffi::{c_char, c_void};

use inphase::{ClientId, Error, Server};

use super::{InphaseServer, ServerSide, with_core};
use crate::args::{give_array, give_text, text};
use crate::basics::InphaseClientId;
use crate::growable::fill;
use crate::handle::with;
use crate::motion::InphaseVec3;
use crate::stats::InphaseConnectionStats;
use crate::status::{Failure, InphaseStatus};

/// The clients that have joined. `count` is set to how many there are; a NULL array asks for that alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_clients(
    server: *const InphaseServer,
    clients: *mut InphaseClientId,
    capacity: usize,
    count: *mut usize,
) -> InphaseStatus {
    let ids = |core: &Server| Vec::from_iter(core.clients().map(ClientId::to_bits));
    unsafe { with_core(server, |core| give_array(&ids(core), clients, capacity, count)) }
}

/// As `inphase_server_clients`, for the players that are away.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_away_clients(
    server: *const InphaseServer,
    clients: *mut InphaseClientId,
    capacity: usize,
    count: *mut usize,
) -> InphaseStatus {
    let ids = |core: &Server| Vec::from_iter(core.away_clients().map(ClientId::to_bits));
    unsafe { with_core(server, |core| give_array(&ids(core), clients, capacity, count)) }
}

/// Copies the subject of a client's token, or the one that it was accepted as. It is `INPHASE_EMPTY` if there was none.
/// 257 bytes hold a token's. Of a client that has left, it is known until the event after the one that says so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_client_subject(
    server: *const InphaseServer,
    client: InphaseClientId,
    buffer: *mut c_char,
    capacity: usize,
) -> InphaseStatus {
    let client = ClientId::from_bits(client);
    unsafe {
        with(server, |ServerSide { session, last_event, .. }| {
            let core = &*session.core();
            let is_known = core.greeting(client).is_some() || core.connection_stats(client).is_some();
            let subject = last_event.subject_of(client).or_else(|| is_known.then(|| core.subject(client)));
            give_text(
                subject.ok_or(Error::UnknownClient(client))?.ok_or_else(Failure::empty)?,
                buffer,
                capacity,
            )
        })
    }
}

/// Copies the greeting that a client has joined with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_client_greeting(
    server: *const InphaseServer,
    client: InphaseClientId,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| {
            let client = ClientId::from_bits(client);
            give_array(
                core.greeting(client).ok_or(Error::UnknownClient(client))?,
                buffer.cast(),
                capacity,
                length,
            )
        })
    }
}

/// Answers `INPHASE_EVENT_JOIN_REQUESTED` with yes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_admit(
    server: *mut InphaseServer,
    client: InphaseClientId,
) -> InphaseStatus {
    unsafe { with_core(server, |core| Ok(core.admit(ClientId::from_bits(client))?)) }
}

/// Answers `INPHASE_EVENT_JOIN_REQUESTED` with no.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_refuse(
    server: *mut InphaseServer,
    client: InphaseClientId,
    reason: *const c_char,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| {
            text(reason, "reason").map(|reason| core.refuse(ClientId::from_bits(client), reason))
        })
    }
}

/// Turns away every later client with `INPHASE_CAUSE_SHUTTING_DOWN`. Its own players play on, and can still come back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_refuse_newcomers(
    server: *mut InphaseServer,
    reason: *const c_char,
) -> InphaseStatus {
    unsafe { with_core(server, |core| text(reason, "reason").map(|reason| core.refuse_newcomers(reason))) }
}

/// Sets where a client's range of interest is measured from, whatever it asks for. NULL leaves that to the client again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_viewpoint(
    server: *mut InphaseServer,
    client: InphaseClientId,
    viewpoint: *const InphaseVec3,
) -> InphaseStatus {
    let client = ClientId::from_bits(client);
    unsafe {
        with_core(server, |core| Ok(core.set_viewpoint(client, viewpoint.as_ref().map(|&at| at.into()))?))
    }
}

/// The state of a client's connection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_connection_stats(
    server: *const InphaseServer,
    client: InphaseClientId,
    stats: *mut InphaseConnectionStats,
    stats_size: usize,
) -> InphaseStatus {
    let client = ClientId::from_bits(client);
    let find = |core: &Server| core.connection_stats(client).ok_or(Error::UnknownClient(client));
    unsafe { with_core(server, |core| fill(stats, stats_size, "stats", || Ok(find(core)?.into()))) }
}

/// Ends a client's session, and tells it why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_disconnect(
    server: *mut InphaseServer,
    client: InphaseClientId,
    reason: *const c_char,
) -> InphaseStatus {
    let client = ClientId::from_bits(client);
    unsafe { with_core(server, |core| text(reason, "reason").map(|reason| core.disconnect(client, reason))) }
}
