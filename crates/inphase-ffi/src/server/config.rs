//! A server's settings, for the session and for the built-in transport.

use std::ffi::c_char;
use std::ptr::null;

use inphase::{AuthorityPolicy, JoinPolicy, Schema, Server, ServerConfig};
use inphase_movement::Level;

use crate::args::{refuse_unused, unless_infinite};
use crate::growable::{self, Config};
use crate::status::{InphaseStatus, Outcome, guard};

/// A server's settings. It listens only on loopback until it has a `token_key_file` or is `open`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseServerConfig {
    /// Set by `inphase_server_config_init`.
    pub size: usize,
    /// Keeps a certificate, made on first use, so that the address survives restarts. With NULL each start has a
    /// new one.
    pub identity_file: *const c_char,
    /// A PEM certificate chain to use in place of that, or NULL.
    pub certificate_file: *const c_char,
    /// The private key of `certificate_file`.
    pub private_key_file: *const c_char,
    /// Admits the bearers of tokens signed with the key in this file, or NULL.
    pub token_key_file: *const c_char,
    /// Admits only tokens whose `aud` claim names this. With NULL, only those that have no such claim.
    pub audience: *const c_char,
    /// Admits anyone who can reach the socket.
    pub open: bool,
    /// Your game answers each request for authority. By default the first to ask gets a claimable entity.
    pub game_decides_authority: bool,
    /// How long a peer may be silent before it counts as gone. Default 30.
    pub idle_timeout_s: f64,
    /// How often each client gets a packet. Default 30.
    pub send_rate_hz: f64,
    /// How many more packets a second each client may get, to relay owners' states at once. Default 60.
    pub relay_packets_per_s: f64,
    /// The most that each client is sent, in states and messages. Default 256,000.
    pub max_bytes_per_s: f64,
    /// Clients see entities within this range. Default `INFINITY`.
    pub interest_range_m: f64,
    /// Default 512.
    pub max_clients: usize,
    /// Default 64.
    pub max_entities_per_client: usize,
    /// The most entities that departed clients spawned and none controls. Default 8,192.
    pub max_abandoned_entities: usize,
    /// A client's datagrams past this rate are dropped. Default 1,000.
    pub max_client_datagrams_per_s: f64,
    /// Past this rate, a client's messages wait at the client. Default 500.
    pub max_client_messages_per_s: f64,
    /// Likewise for their bytes. Default 256,000.
    pub max_client_message_bytes_per_s: f64,
    /// Past this rate, a client's messages to other clients are refused. Default 16,000.
    pub max_relayed_bytes_per_s: f64,
    /// How long a player whose link has failed keeps its place, its groups and its entities, up to an hour. Default 0.
    pub reconnect_grace_s: f64,
    /// Your game admits or refuses each client. By default any whose schema fits joins at once.
    pub game_decides_joining: bool,
    /// The oldest view that a step's cast may be aimed in, up to 5. A client gets only what its link justifies. Default 1.
    pub max_rewind_s: f64,
    /// How far from the truth a moving entity may have been drawn for such a cast, up to 1. Default 0.25.
    pub max_rewind_error_m: f64,
}

/// Fills in the defaults. Pass `sizeof *config`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_config_init(
    config: *mut InphaseServerConfig,
    size: usize,
) -> InphaseStatus {
    guard(|| unsafe { growable::init(config, size) })
}

impl Config for InphaseServerConfig {
    const INIT: &str = "inphase_server_config_init";
}

impl Default for InphaseServerConfig {
    fn default() -> Self {
        let from = ServerConfig::default();
        Self {
            size: size_of::<Self>(),
            identity_file: null(),
            certificate_file: null(),
            private_key_file: null(),
            token_key_file: null(),
            audience: null(),
            open: false,
            game_decides_authority: false,
            idle_timeout_s: 30.0,
            send_rate_hz: from.send_rate_hz,
            relay_packets_per_s: from.relay_packets_per_s,
            max_bytes_per_s: from.max_bytes_per_s,
            interest_range_m: f64::INFINITY,
            max_clients: from.max_clients,
            max_entities_per_client: from.max_entities_per_client,
            max_abandoned_entities: from.max_abandoned_entities,
            max_client_datagrams_per_s: from.max_client_datagrams_per_s,
            max_client_messages_per_s: from.max_client_messages_per_s,
            max_client_message_bytes_per_s: from.max_client_message_bytes_per_s,
            max_relayed_bytes_per_s: from.max_relayed_bytes_per_s,
            reconnect_grace_s: from.reconnect_grace_s,
            game_decides_joining: false,
            max_rewind_s: from.max_rewind_s,
            max_rewind_error_m: from.max_rewind_error_m,
        }
    }
}

impl InphaseServerConfig {
    pub(super) fn core(&self, schema: Schema) -> Outcome<Server> {
        let mut to = ServerConfig::default();
        if self.game_decides_authority {
            to.authority_policy = AuthorityPolicy::Game;
        }
        if self.game_decides_joining {
            to.join_policy = JoinPolicy::Game;
        }
        to.send_rate_hz = self.send_rate_hz;
        to.relay_packets_per_s = self.relay_packets_per_s;
        to.max_bytes_per_s = self.max_bytes_per_s;
        to.interest_range_m = unless_infinite(self.interest_range_m);
        to.max_clients = self.max_clients;
        to.max_entities_per_client = self.max_entities_per_client;
        to.max_abandoned_entities = self.max_abandoned_entities;
        to.max_client_datagrams_per_s = self.max_client_datagrams_per_s;
        to.max_client_messages_per_s = self.max_client_messages_per_s;
        to.max_client_message_bytes_per_s = self.max_client_message_bytes_per_s;
        to.max_relayed_bytes_per_s = self.max_relayed_bytes_per_s;
        to.reconnect_grace_s = self.reconnect_grace_s;
        to.max_rewind_s = self.max_rewind_s;
        to.max_rewind_error_m = self.max_rewind_error_m;
        let mut server = Server::new(schema, to)?;
        // Every model steps in a level, even one that never asks about it.
        server.set_world(Level::default());
        Ok(server)
    }

    /// For the program's own transport. Ignoring a key there would leave a server open that was meant to be guarded.
    pub(super) fn bare_core(&self, schema: Schema) -> Outcome<Server> {
        let settings = [
            ("identity_file", !self.identity_file.is_null()),
            ("certificate_file", !self.certificate_file.is_null()),
            ("private_key_file", !self.private_key_file.is_null()),
            ("token_key_file", !self.token_key_file.is_null()),
            ("audience", !self.audience.is_null()),
            ("open", self.open),
            ("idle_timeout_s", self.idle_timeout_s != Self::default().idle_timeout_s),
        ];
        refuse_unused(&settings, "with your own transport")?;
        self.core(schema)
    }
}
