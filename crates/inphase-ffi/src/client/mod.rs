//! A player's session: making one, its frame, events, messages and statistics.

pub mod entities;
pub mod owned;
pub mod state;

pub mod bytes;

use std::ffi::{c_char, c_void};
use std::ptr::null;
use std::sync::Mutex;

use inphase::{Client, ClientConfig, LocalTime, ReconnectKey, Scene, SharedTime, TimeSource};
use inphase_quic::{QuicClient, ServerAddress};

use crate::args::{self, duration, give, give_array, optional_text, refuse_unused, text};
use crate::basics::{INPHASE_RECONNECT_KEY_BYTES, InphaseClientId, InphaseLocalTime, InphaseSharedTime};
use crate::event::{InphaseEvent, LastEvent};
use crate::growable::{self, Config, fill};
use crate::handle::{create, destroy, handle, with};
use crate::motion::InphaseMotion;
use crate::schema::{InphaseSchema, read_schema};
use crate::stats::InphaseClientStats;
use crate::status::{Failure, InphaseStatus, Outcome, guard};
use crate::transport::Session;

/// One player's session with a server. Each frame: update, poll every event, publish, draw, and then flush or
/// wait for the next frame.
pub struct InphaseClient(Mutex<ClientSide>);
handle!(InphaseClient, ClientSide, "client");

pub(crate) struct ClientSide {
    session: Session<QuicClient>,
    last_event: LastEvent,
}

/// A client's settings. The defaults suit any link.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseClientConfig {
    /// Set by `inphase_client_config_init`.
    pub size: usize,
    /// The admission token, or NULL.
    pub token: *const c_char,
    /// A PEM file of certificate authorities to trust in place of a fingerprint, or NULL.
    pub ca_file: *const c_char,
    /// The name that the certificate must have, if there is a `ca_file`.
    pub server_name: *const c_char,
    /// How long to wait for the server. Default 10.
    pub connect_timeout_s: f64,
    /// Whether connecting blocks until the client has joined, as it does by default. If not, an event follows.
    pub wait_for_join: bool,
    /// Something else, such as NTP or GPS, keeps this peer's clock in step with the server's.
    pub external_clock: bool,
    /// With an external clock, the shared time at local time zero.
    pub external_clock_offset: InphaseSharedTime,
    /// How often changing controls are sent to the server. Default 0.016.
    pub control_interval_s: f64,
    /// The most that is sent, in states and messages. Default 256,000.
    pub max_bytes_per_s: f64,
    /// What the server's game is given as this client asks to join, such as a name or a password, or NULL.
    pub greeting: *const c_void,
    /// The length of `greeting`.
    pub greeting_length: usize,
    /// `INPHASE_RECONNECT_KEY_BYTES` random bytes, or NULL. A player that joins with the same key within the server's
    /// grace gets its place and entities back. One that has a subject is known by that instead.
    pub reconnect_key: *const u8,
}

/// Fills in the defaults. Pass `sizeof *config`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_config_init(
    config: *mut InphaseClientConfig,
    size: usize,
) -> InphaseStatus {
    guard(|| unsafe { growable::init(config, size) })
}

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
            let config = growable::read(config)?;
            let (core, server) = (config.core(schema)?, config.server(text(address, "address")?)?);
            let connect =
                if config.wait_for_join { QuicClient::connect } else { QuicClient::start_connecting };
            Ok(ClientSide::new(Session::BuiltIn(connect(&server, core)?)))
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
    let update = |session: &mut Session<QuicClient>| {
        let now = session.local_time(now)?;
        match session {
            Session::Bare(core) => core.update(now),
            Session::BuiltIn(quic) => {
                quic.receive()?;
                quic.core_mut().update(now);
                quic.flush();
            }
        }
        Ok(())
    };
    unsafe { with(client, |client| update(&mut client.session)) }
}

/// Sends what has been published, over the built-in transport. It never blocks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_flush(client: *mut InphaseClient) -> InphaseStatus {
    unsafe { with(client, |client| client.session.built_in().map(QuicClient::flush)) }
}

/// Flushes, then sleeps until the next frame of a loop at `rate_hz`. For a loop that no display paces.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_wait_for_frame(
    client: *mut InphaseClient,
    rate_hz: f64,
) -> InphaseStatus {
    unsafe { with(client, |client| Ok(client.session.built_in()?.wait_for_frame(rate_hz)?)) }
}

/// The next event, or `INPHASE_EMPTY`. Poll them all after each update, before publishing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_poll_event(
    client: *mut InphaseClient,
    event: *mut InphaseEvent,
    event_size: usize,
) -> InphaseStatus {
    let next = |ClientSide { session, last_event }: &mut ClientSide| loop {
        let core = session.core();
        let event = core.poll_event().ok_or_else(Failure::empty)?;
        if let Some(event) = last_event.of_client(event, core.schema()) {
            return Ok(event);
        }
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
    unsafe { with(client, |client| body(client.session.core())) }
}

impl ClientSide {
    fn new(session: Session<QuicClient>) -> Self {
        Self { session, last_event: LastEvent::default() }
    }
}

impl Config for InphaseClientConfig {
    const INIT: &str = "inphase_client_config_init";
}

impl Default for InphaseClientConfig {
    fn default() -> Self {
        Self {
            size: size_of::<Self>(),
            token: null(),
            ca_file: null(),
            server_name: null(),
            connect_timeout_s: 10.0,
            wait_for_join: true,
            external_clock: false,
            external_clock_offset: 0,
            control_interval_s: ClientConfig::default().control_interval.as_secs_f64(),
            max_bytes_per_s: ClientConfig::default().max_bytes_per_s,
            greeting: null(),
            greeting_length: 0,
            reconnect_key: null(),
        }
    }
}

impl InphaseClientConfig {
    unsafe fn core(&self, schema: *const InphaseSchema) -> Outcome<Client> {
        let mut config = ClientConfig::default();
        config.control_interval = duration(self.control_interval_s, "control_interval_s")?;
        config.max_bytes_per_s = self.max_bytes_per_s;
        config.greeting = unsafe { args::bytes(self.greeting, self.greeting_length, "greeting") }?.to_vec();
        let key = self.reconnect_key.cast::<[u8; INPHASE_RECONNECT_KEY_BYTES]>();
        config.reconnect_key = unsafe { key.as_ref() }.map(|&key| ReconnectKey(key));
        if self.external_clock {
            config.time_source =
                TimeSource::External { offset: SharedTime::from_nanos(self.external_clock_offset) };
        } else {
            refuse_unused(
                &[("external_clock_offset", self.external_clock_offset != 0)],
                "without external_clock",
            )?;
        }
        Ok(Client::new(unsafe { read_schema(schema) }?, config)?)
    }

    /// For the program's own transport.
    unsafe fn bare_core(&self, schema: *const InphaseSchema) -> Outcome<Client> {
        let settings = [
            ("token", !self.token.is_null()),
            ("ca_file", !self.ca_file.is_null()),
            ("server_name", !self.server_name.is_null()),
            ("connect_timeout_s", self.connect_timeout_s != Self::default().connect_timeout_s),
        ];
        refuse_unused(&settings, "with your own transport")?;
        unsafe { self.core(schema) }
    }

    unsafe fn server(&self, address: &str) -> Outcome<ServerAddress> {
        let server = match unsafe { optional_text(self.ca_file, "ca_file") }? {
            Some(file) => {
                ServerAddress::certified(address, unsafe { text(self.server_name, "server_name") }?, file)?
            }
            None => {
                refuse_unused(&[("server_name", !self.server_name.is_null())], "without ca_file")?;
                address.parse()?
            }
        };
        let token = unsafe { optional_text(self.token, "token") }?.unwrap_or_default();
        Ok(server
            .with_token(token)
            .with_connect_timeout(duration(self.connect_timeout_s, "connect_timeout_s")?))
    }
}
