//! A server on the program's own transport.

use std::ffi::{c_char, c_void};

use inphase::{ClientId, LocalTime, Server};

use super::config::InphaseServerConfig;
use super::{InphaseServer, ServerSide};
use crate::args::{self, give, text};
use crate::basics::{InphaseClientId, InphaseLocalTime};
use crate::growable;
use crate::handle::{create, with};
use crate::schema::{InphaseSchema, read_schema};
use crate::status::{InphaseStatus, Outcome};
use crate::transport::{InphaseTransmit, Session, give_transmit};

/// Makes a server for your own transport, which must also encrypt and admit. It opens no socket and reads no clock.
/// `config` may be NULL for the defaults. Setting its identity, admission or idle time-out is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_create(
    schema: *const InphaseSchema,
    config: *const InphaseServerConfig,
    server: *mut *mut InphaseServer,
) -> InphaseStatus {
    unsafe {
        create(server, || {
            let (config, (schema, kinds)) = (growable::read(config)?, read_schema(schema)?);
            Ok(ServerSide::new(Session::Bare(config.bare_core(schema)?), kinds))
        })
    }
}

/// Says that your transport has a new connection, and names it. With `INPHASE_ERROR_LIMIT` the server is full: close
/// the connection with the text of `inphase_last_error`, and its client knows the cause.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_accept(
    server: *mut InphaseServer,
    now: InphaseLocalTime,
    client: *mut InphaseClientId,
) -> InphaseStatus {
    let now = LocalTime::from_nanos(now);
    unsafe { with_bare(server, |core| give(client, "client", || Ok(core.accept(now)?.to_bits()))) }
}

/// As `inphase_server_accept`, for a player whom your transport has identified. An earlier connection with that
/// subject is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_accept_as(
    server: *mut InphaseServer,
    now: InphaseLocalTime,
    subject: *const c_char,
    client: *mut InphaseClientId,
) -> InphaseStatus {
    unsafe {
        with_bare(server, |core| {
            let (now, subject) = (LocalTime::from_nanos(now), text(subject, "subject")?);
            give(client, "client", || Ok(core.accept_as(now, subject)?.to_bits()))
        })
    }
}

/// Hands in a client's datagram, with the time that it reached the socket. A bad one is dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_handle_datagram(
    server: *mut InphaseServer,
    client: InphaseClientId,
    bytes: *const c_void,
    length: usize,
    arrived: InphaseLocalTime,
) -> InphaseStatus {
    let (from, at) = (ClientId::from_bits(client), LocalTime::from_nanos(arrived));
    unsafe {
        with_bare(server, |core| Ok(core.handle_datagram(from, args::bytes(bytes, length, "bytes")?, at)?))
    }
}

/// Hands in a client's reliable message. A bad one ends that client's session.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_handle_message(
    server: *mut InphaseServer,
    client: InphaseClientId,
    bytes: *const c_void,
    length: usize,
    arrived: InphaseLocalTime,
) -> InphaseStatus {
    let (from, at) = (ClientId::from_bits(client), LocalTime::from_nanos(arrived));
    unsafe {
        with_bare(server, |core| Ok(core.handle_message(from, args::bytes(bytes, length, "bytes")?, at)?))
    }
}

/// Says that your transport's connection to a client has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_handle_disconnect(
    server: *mut InphaseServer,
    client: InphaseClientId,
    reason: *const c_char,
) -> InphaseStatus {
    let client = ClientId::from_bits(client);
    unsafe {
        with_bare(server, |core| text(reason, "reason").map(|reason| core.handle_disconnect(client, reason)))
    }
}

/// The next thing to send at `now`, or `INPHASE_EMPTY`. Poll after handing in packets as well as after each update,
/// so that states are relayed at once. `capacity` must be at least `INPHASE_MAX_MESSAGE_BYTES`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_poll_transmit(
    server: *mut InphaseServer,
    now: InphaseLocalTime,
    transmit: *mut InphaseTransmit,
    buffer: *mut c_void,
    capacity: usize,
) -> InphaseStatus {
    let now = LocalTime::from_nanos(now);
    unsafe {
        with_bare(server, |core| {
            give_transmit(transmit, (buffer, capacity), move || {
                core.poll_transmit(now).map(|(client, transmit)| (client.to_bits(), transmit))
            })
        })
    }
}

/// When the next update is needed, for a server with no tick of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_poll_timeout(
    server: *const InphaseServer,
    due: *mut InphaseLocalTime,
) -> InphaseStatus {
    unsafe { with_bare(server, |core| give(due, "due", || Ok(core.poll_timeout().as_nanos()))) }
}

unsafe fn with_bare(
    server: *const InphaseServer,
    body: impl FnOnce(&mut Server) -> Outcome,
) -> InphaseStatus {
    unsafe { with(server, |server| body(server.session.bare()?)) }
}
