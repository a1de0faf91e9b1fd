//! A client's settings, for the session and for the built-in transport.

use std::ffi::{c_char, c_void};
use std::ptr::null;

use inphase::{Client, ClientConfig, ReconnectKey, Schema, SharedTime, TimeSource};
use inphase_movement::Level;

use crate::args::{self, duration, refuse_unused};
use crate::basics::{INPHASE_RECONNECT_KEY_BYTES, InphaseSharedTime};
use crate::growable::{self, Config};
use crate::status::{InphaseStatus, Outcome, guard};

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
    pub(crate) unsafe fn core(&self, schema: Schema) -> Outcome<Client> {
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
        let mut client = Client::new(schema, config)?;
        // Every model steps in a level, even one that never asks about it.
        client.set_world(Level::default());
        Ok(client)
    }

    /// For the program's own transport.
    pub(crate) unsafe fn bare_core(&self, schema: Schema) -> Outcome<Client> {
        let settings = [
            ("token", !self.token.is_null()),
            ("ca_file", !self.ca_file.is_null()),
            ("server_name", !self.server_name.is_null()),
            ("connect_timeout_s", self.connect_timeout_s != Self::default().connect_timeout_s),
        ];
        refuse_unused(&settings, "with your own transport")?;
        unsafe { self.core(schema) }
    }
}
