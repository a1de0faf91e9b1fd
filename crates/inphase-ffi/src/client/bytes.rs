//! A client on the program's own transport.

use std::ffi::{c_char, c_void};

use inphase::{Client, LocalTime};

use super::config::InphaseClientConfig;
use super::side::{Attachment, ClientSide};
use super::{InphaseClient, with_core};
use crate::args::{self, give, text};
use crate::basics::{INPHASE_NO_CLIENT, InphaseLocalTime};
use crate::growable;
use crate::handle::{create, with};
use crate::schema::{InphaseSchema, read_schema};
use crate::status::{Failure, InphaseStatus, Outcome};
use crate::transport::{InphaseTransmit, Session, give_transmit};

/// Makes a client for your own transport. It opens no socket and reads no clock, and starts joining with its first
/// `inphase_client_poll_transmit`. `config` may be NULL for the defaults. Setting its token, `ca_file`,
/// `server_name` or time-out is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_create(
    schema: *const InphaseSchema,
    config: *const InphaseClientConfig,
    client: *mut *mut InphaseClient,
) -> InphaseStatus {
    unsafe {
        create(client, || {
            let (config, (schema, kinds)) = (growable::read(config)?, read_schema(schema)?);
            Ok(ClientSide::new(Attachment::Own(Session::Bare(config.bare_core(schema)?)), kinds))
        })
    }
}

/// Hands in a datagram, with the time that it reached the socket. A malformed one is dropped; the session goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_handle_datagram(
    client: *mut InphaseClient,
    bytes: *const c_void,
    length: usize,
    arrived: InphaseLocalTime,
) -> InphaseStatus {
    let arrived = LocalTime::from_nanos(arrived);
    unsafe {
        with_bare(client, |core| Ok(core.handle_datagram(args::bytes(bytes, length, "bytes")?, arrived)?))
    }
}

/// Hands in a reliable message, with the time that it reached the socket.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_handle_message(
    client: *mut InphaseClient,
    bytes: *const c_void,
    length: usize,
    arrived: InphaseLocalTime,
) -> InphaseStatus {
    let arrived = LocalTime::from_nanos(arrived);
    unsafe {
        with_bare(client, |core| Ok(core.handle_message(args::bytes(bytes, length, "bytes")?, arrived)?))
    }
}

/// Says that your transport's connection has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_handle_disconnect(
    client: *mut InphaseClient,
    reason: *const c_char,
) -> InphaseStatus {
    unsafe { with_bare(client, |core| text(reason, "reason").map(|reason| core.handle_disconnect(reason))) }
}

/// The next thing to send at `now`, or `INPHASE_EMPTY`. `capacity` must be at least `INPHASE_MAX_MESSAGE_BYTES`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_poll_transmit(
    client: *mut InphaseClient,
    now: InphaseLocalTime,
    transmit: *mut InphaseTransmit,
    buffer: *mut c_void,
    capacity: usize,
) -> InphaseStatus {
    let now = LocalTime::from_nanos(now);
    unsafe {
        with_bare(client, |core| {
            give_transmit(transmit, (buffer, capacity), move || {
                Some((INPHASE_NO_CLIENT, core.poll_transmit(now)?))
            })
        })
    }
}

/// When there will next be something to send, or `INPHASE_EMPTY`. Polling once a frame is also enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_poll_timeout(
    client: *const InphaseClient,
    due: *mut InphaseLocalTime,
) -> InphaseStatus {
    let next = |core: &Client| core.poll_timeout().map(LocalTime::as_nanos).ok_or_else(Failure::empty);
    unsafe { with_bare(client, |core| give(due, "due", || next(core))) }
}

/// Ends the session. Then poll and send what is left, or flush.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_leave(client: *mut InphaseClient) -> InphaseStatus {
    unsafe {
        with_core(client, |core| {
            core.leave();
            Ok(())
        })
    }
}

unsafe fn with_bare(
    client: *const InphaseClient,
    body: impl FnOnce(&mut Client) -> Outcome,
) -> InphaseStatus {
    unsafe { with(client, |client| body(client.attachment.own()?.bare()?)) }
}
