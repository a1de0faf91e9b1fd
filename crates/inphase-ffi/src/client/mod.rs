//! A player's session: making one, its frame, events, messages and statistics.

pub mod config;

pub mod entities;
pub mod owned;
pub mod state;

pub mod bytes;

pub(crate) mod side;

use std::ffi::{c_char, c_void};
use std::sync::Mutex;

use inphase::{Client, LocalTime, ReconnectKey, Scene};

use self::config::InphaseClientConfig;
use self::side::{Attachment, ClientSide};
use crate::args::{self, give, give_array, text};
use crate::basics::{InphaseClientId, InphaseLocalTime, InphaseSharedTime};
use crate::event::InphaseEvent;
use crate::growable::{self, fill};
use crate::handle::{create, destroy, handle, with};
use crate::kinds::Kinds;
use crate::motion::InphaseMotion;
use crate::quic;
use crate::schema::{InphaseSchema, read_schema};
use crate::stats::InphaseClientStats;
use crate::status::{Failure, InphaseStatus, Outcome};

/// One player's session with a server. Each frame: update, poll every event, publish, draw, and then flush or
/// wait for the next frame.
pub struct InphaseClient(Mutex<ClientSide>);
handle!(InphaseClient, ClientSide, "client");

/// Joins a server over the built-in transport. `address` is "FINGERPRINT@HOST:PORT", as `inphase serve` prints it,
/// or "HOST:PORT" with a `ca_file`. `config` may be NULL for the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_connect(
    schema: *const InphaseSchema,
    address: *const c_char,
    config: *const InphaseClientConfig,
    client: *mut *mut InphaseClient,
) -> InphaseStatus {
    unsafe {
        create(client, || {
            let (config, (schema, kinds)) = (growable::read(config)?, read_schema(schema)?);
            let session = quic::connect(text(address, "address")?, &config, config.core(schema)?)?;
            Ok(ClientSide::new(Attachment::Own(session), kinds))
        })
    }
}

/// Frees a client. With the built-in transport it first leaves, which blocks for at most a second. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_destroy(client: *mut InphaseClient) {
    unsafe { destroy(client) }
}

/// Starts a frame at `now`, the instant that your own simulation's state is for. It never blocks.
///
/// Once the built-in transport has lost its connection this is `INPHASE_ERROR_DISCONNECTED`. The last events can
/// still be polled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_update(
    client: *mut InphaseClient,
    now: InphaseLocalTime,
) -> InphaseStatus {
    unsafe { with(client, |client| client.attachment.drive(|session| session.update(now, Client::update))) }
}

/// Sends what has been published, over the built-in transport. It never blocks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_flush(client: *mut InphaseClient) -> InphaseStatus {
    unsafe {
        with(client, |client| client.attachment.drive(|session| session.built_in().map(|quic| quic.flush())))
    }
}

/// Flushes, then sleeps until the next frame of a loop at `rate_hz`. For a loop that no display paces.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_wait_for_frame(
    client: *mut InphaseClient,
    rate_hz: f64,
) -> InphaseStatus {
    unsafe { with(client, |client| client.attachment.own()?.built_in()?.wait(rate_hz)) }
}

/// The next event, or `INPHASE_EMPTY`. Poll them all after each update, before publishing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_poll_event(
    client: *mut InphaseClient,
    event: *mut InphaseEvent,
    event_size: usize,
) -> InphaseStatus {
    let next = |ClientSide { attachment, last_event, kinds }: &mut ClientSide| {
        attachment.with_core(|core| {
            loop {
                let event = core.poll_event().ok_or_else(|| last_event.run_out())?;
                if let Some(event) = last_event.of_client(event, core, kinds) {
                    return Ok(event);
                }
            }
        })
    };
    unsafe { with(client, |client| fill(event, event_size, "event", || next(client))) }
}

/// Copies the data of the last event polled: a message, hidden state or a cue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_event_data(
    client: *const InphaseClient,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> InphaseStatus {
    unsafe { with(client, |client| client.last_event.give_data(buffer, capacity, length)) }
}

/// The last event's `motion` as it was `seconds` earlier. Start from this if your physics will step by `seconds`
/// before it next publishes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_event_motion_before(
    client: *const InphaseClient,
    seconds: f64,
    motion: *mut InphaseMotion,
) -> InphaseStatus {
    unsafe { with(client, |client| give(motion, "motion", || client.last_event.motion_before(seconds))) }
}

/// Sends a reliable, ordered message to the server's game.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_send_message(
    client: *mut InphaseClient,
    bytes: *const c_void,
    length: usize,
) -> InphaseStatus {
    unsafe { with_core(client, |core| Ok(core.send_message(args::bytes(bytes, length, "bytes")?)?)) }
}

/// This client's id. It is `INPHASE_ERROR_DISCONNECTED` unless the client is joined.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_id(
    client: *const InphaseClient,
    id: *mut InphaseClientId,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| give(id, "id", || Ok(core.id().ok_or(inphase::Error::NotJoined)?.to_bits())))
    }
}

/// Copies the key to give a new client that is to take this one's place, or gives `INPHASE_EMPTY` if it has none. Store
/// it, to come back after a crash too. The built-in transport makes one if the configuration has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_reconnect_key(
    client: *const InphaseClient,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| {
            let ReconnectKey(key) = core.reconnect_key().ok_or_else(Failure::empty)?;
            give_array(&key, buffer.cast(), capacity, length)
        })
    }
}

/// Says that the scene of `INPHASE_EVENT_LOAD_SCENE` is loaded. Give the version of your own copy: if that is not the
/// server's, the session ends. Naming another scene is `INPHASE_ERROR_WRONG_STATE`, and the session goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_finish_loading(
    client: *mut InphaseClient,
    scene: *const c_char,
    version: u64,
) -> InphaseStatus {
    unsafe {
        with_core(client, |core| {
            Ok(core.finish_loading(&Scene::new(text(scene, "scene")?).with_version(version))?)
        })
    }
}

/// The shared time at a local time. It is known from the moment of joining.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_shared_time(
    client: *const InphaseClient,
    local: InphaseLocalTime,
    shared: *mut InphaseSharedTime,
) -> InphaseStatus {
    let convert =
        |core: &Client| core.shared_time(LocalTime::from_nanos(local)).ok_or(inphase::Error::NotJoined);
    unsafe { with_core(client, |core| give(shared, "shared", || Ok(convert(core)?.as_nanos()))) }
}

/// The state of the connection, the clock and prediction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_stats(
    client: *const InphaseClient,
    stats: *mut InphaseClientStats,
    stats_size: usize,
) -> InphaseStatus {
    unsafe { with_core(client, |core| fill(stats, stats_size, "stats", || Ok(InphaseClientStats::of(core)))) }
}

pub(crate) unsafe fn with_core(
    client: *const InphaseClient,
    body: impl FnOnce(&mut Client) -> Outcome,
) -> InphaseStatus {
    unsafe { with(client, |client| client.attachment.with_core(body)) }
}

/// As [`with_core`], for a body that gives or takes the handles of kinds.
pub(crate) unsafe fn with_kinds(
    client: *const InphaseClient,
    body: impl FnOnce(&mut Client, &Kinds) -> Outcome,
) -> InphaseStatus {
    unsafe { with(client, |client| client.attachment.with_core(|core| body(core, &client.kinds))) }
}
