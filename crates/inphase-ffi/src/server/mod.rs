//! A server with the program's own game in it: making one, its tick, events, messages and scenes.

pub mod config;

pub mod checks;
pub mod clients;
pub mod entities;
pub mod groups;
pub mod host;
pub mod moving;
pub mod state;

pub mod bytes;

use std::ffi::{c_char, c_void};
use std::sync::{Arc, Mutex};

use inphase::{ClientId, Scene, Server};
use inphase_movement::SeatControls;

use self::config::InphaseServerConfig;
use crate::args::{self, duration, give, give_text, text};
use crate::basics::{InphaseClientId, InphaseLocalTime};
use crate::event::{InphaseEvent, LastEvent};
use crate::growable::{self, fill};
use crate::handle::{create, destroy, handle, with};
use crate::kinds::Kinds;
use crate::motion::InphaseMotion;
use crate::quic;
use crate::schema::{InphaseSchema, read_schema};
use crate::status::{InphaseStatus, Outcome};
use crate::transport::Session;

/// A world and its clients. It is needed only to run models or a game's rules: `inphase serve` hosts the rest.
/// Each tick: update, poll every event, publish, and then flush or wait for the next tick.
pub struct InphaseServer(Arc<Mutex<ServerSide>>);
handle!(InphaseServer, ServerSide, "server");

pub(crate) struct ServerSide {
    pub(crate) session: Session<Server>,
    last_event: LastEvent,
    kinds: Kinds,
    /// `None` until a seat is bound, since it looks at every entity in each tick.
    pub(crate) seats: Option<SeatControls>,
}

/// Listens on "HOST:PORT" with the built-in transport. Port 0 picks a free one. `config` may be NULL for the defaults.
/// If it fails, it has created no `identity_file`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_listen(
    schema: *const InphaseSchema,
    host_and_port: *const c_char,
    config: *const InphaseServerConfig,
    server: *mut *mut InphaseServer,
) -> InphaseStatus {
    unsafe {
        create(server, || {
            let (address, config) = (text(host_and_port, "host_and_port")?, growable::read(config)?);
            let (schema, kinds) = read_schema(schema)?;
            Ok(ServerSide::new(quic::listen(address, &config, || config.core(schema.clone()))?, kinds))
        })
    }
}

/// Frees a server. With the built-in transport it first tells its clients, which blocks for at most a second.
/// NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_destroy(server: *mut InphaseServer) {
    unsafe { destroy(server) }
}

/// Copies the text that clients connect to. 128 bytes hold it. For a server on all interfaces it names loopback,
/// so replace the host for other machines.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_address(
    server: *const InphaseServer,
    buffer: *mut c_char,
    capacity: usize,
) -> InphaseStatus {
    unsafe {
        with(server, |server| {
            give_text(&server.session.built_in()?.address().unwrap_or_default(), buffer, capacity)
        })
    }
}

/// Starts a tick at `now`, which is also the shared time, and steps every model that is due. It never blocks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_update(
    server: *mut InphaseServer,
    now: InphaseLocalTime,
) -> InphaseStatus {
    let update = |ServerSide { session, seats, .. }: &mut ServerSide| {
        session.update(now, Server::update)?;
        Ok(seats.as_mut().map_or(Ok(()), |seats| seats.update(session.core()))?)
    };
    unsafe { with(server, update) }
}

/// Sends what has been published, over the built-in transport. It never blocks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_flush(server: *mut InphaseServer) -> InphaseStatus {
    unsafe { with(server, |server| server.session.built_in().map(|quic| quic.flush())) }
}

/// Flushes, then blocks until the next tick of a loop at `rate_hz`, relaying owners' states as they arrive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_wait_for_tick(
    server: *mut InphaseServer,
    rate_hz: f64,
) -> InphaseStatus {
    unsafe { with(server, |server| server.session.built_in()?.wait(rate_hz)) }
}

/// The next event, or `INPHASE_EMPTY`. Poll them all after each update.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_poll_event(
    server: *mut InphaseServer,
    event: *mut InphaseEvent,
    event_size: usize,
) -> InphaseStatus {
    let next = |ServerSide { session, last_event, kinds, .. }: &mut ServerSide| loop {
        let core = session.core();
        let event = core.poll_event().ok_or_else(|| last_event.run_out())?;
        if let Some(event) = last_event.of_server(event, core, kinds) {
            return Ok(event);
        }
    };
    unsafe { with(server, |server| fill(event, event_size, "event", || next(server))) }
}

/// Copies the data of the last event polled: a message, a greeting, hidden state or a cue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_event_data(
    server: *const InphaseServer,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> InphaseStatus {
    unsafe { with(server, |server| server.last_event.give_data(buffer, capacity, length)) }
}

/// As `inphase_client_event_motion_before`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_event_motion_before(
    server: *const InphaseServer,
    seconds: f64,
    motion: *mut InphaseMotion,
) -> InphaseStatus {
    unsafe { with(server, |server| give(motion, "motion", || server.last_event.motion_before(seconds))) }
}

/// Sends a reliable, ordered message to a client's game.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_send_message(
    server: *mut InphaseServer,
    client: InphaseClientId,
    bytes: *const c_void,
    length: usize,
) -> InphaseStatus {
    let client = ClientId::from_bits(client);
    unsafe { with_core(server, |core| Ok(core.send_message(client, args::bytes(bytes, length, "bytes")?)?)) }
}

/// Sends a reliable, ordered message to every client that has joined.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_broadcast_message(
    server: *mut InphaseServer,
    bytes: *const c_void,
    length: usize,
) -> InphaseStatus {
    unsafe { with_core(server, |core| Ok(core.broadcast_message(args::bytes(bytes, length, "bytes")?)?)) }
}

/// Despawns every entity that has motion, and has each client load a scene, as later ones will too. Its name has up to
/// 256 bytes, and `version` differs whenever its content does.
///
/// Play starts when all have loaded it, or after `longest_wait_s`. Until then models are paused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_change_scene(
    server: *mut InphaseServer,
    scene: *const c_char,
    version: u64,
    longest_wait_s: f64,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| {
            let scene = Scene::new(text(scene, "scene")?).with_version(version);
            Ok(core.change_scene(scene, duration(longest_wait_s, "longest_wait_s")?)?)
        })
    }
}

pub(crate) unsafe fn with_core(
    server: *const InphaseServer,
    body: impl FnOnce(&mut Server) -> Outcome,
) -> InphaseStatus {
    unsafe { with(server, |server| body(server.session.core())) }
}

/// As [`with_core`], for a body that gives or takes the handles of kinds.
pub(crate) unsafe fn with_kinds(
    server: *const InphaseServer,
    body: impl FnOnce(&mut Server, &Kinds) -> Outcome,
) -> InphaseStatus {
    unsafe { with(server, |server| body(server.session.core(), &server.kinds)) }
}

impl ServerSide {
    fn new(session: Session<Server>, kinds: Kinds) -> Self {
        Self { session, last_event: LastEvent::default(), kinds, seats: None }
    }
}
