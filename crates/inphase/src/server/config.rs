//! A server's settings and limits.

use serde::{Deserialize, Serialize};

use crate::checks::within;
use crate::error::Error;

/// The settings of a [`Server`](super::Server). Each limit is set well above what a game needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ServerConfig {
    /// How often each client gets a packet, with whatever has not been relayed sooner. The default is 30.
    pub send_rate_hz: f64,
    /// How many more packets a second each client may get, to relay owners' states at once. The default is 60.
    pub relay_packets_per_s: f64,
    /// The most that each client is sent, in states and messages, with an allowance for headers. It is lowered
    /// while the link is congested. The default is 256,000.
    pub max_bytes_per_s: f64,
    /// Clients see entities within this range of their viewpoint. By default they see all.
    pub interest_range_m: Option<f64>,
    /// Who answers a client that asks to own an entity.
    pub authority_policy: AuthorityPolicy,
    /// Who decides whether a client may join.
    pub join_policy: JoinPolicy,
    /// How long a player whose link has failed keeps its place, its groups and its entities, up to an hour. It is known
    /// again by its subject, or else by its [key](crate::ClientConfig::reconnect_key). The default is zero.
    pub reconnect_grace_s: f64,
    /// The most players, present or away, and the most connections. With a grace, as many connections again may be
    /// waiting to join. The default is 512.
    pub max_clients: usize,
    /// The most entities that one client has spawned or asked for, and also the most that it is handed unasked.
    /// The default is 64.
    pub max_entities_per_client: usize,
    /// The most entities that departed clients spawned and none controls. Past it, whoever left the most loses
    /// its oldest. The default is 8,192.
    pub max_abandoned_entities: usize,
    /// A client's datagrams past this rate are dropped. The default is 1,000.
    pub max_client_datagrams_per_s: f64,
    /// Past this rate and five seconds' worth, a client's messages wait at the client. The default is 500.
    pub max_client_messages_per_s: f64,
    /// Likewise for the bytes of its messages. The default is 256,000.
    pub max_client_message_bytes_per_s: f64,
    /// Past this rate and five seconds' worth, a client's messages to other clients are refused. Each counts for 64
    /// more than its bytes. The default is 16,000.
    pub max_relayed_bytes_per_s: f64,
    /// The oldest view that a [shot](crate::model::Step::cast_ray) may be aimed in, counted from when it arrives. A
    /// client gets only as much of this as its link justifies. The default is 1, and the most is 5.
    pub max_rewind_s: f64,
    /// How far from the truth a moving entity may have been drawn for a shot. The default is 0.25, and the most is 1.
    pub max_rewind_error_m: f64,
}

/// Who decides whether a client whose schema fits may join.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum JoinPolicy {
    /// Nobody: it joins at once.
    #[default]
    Open,
    /// The game does, on [`ServerEvent::JoinRequested`](super::ServerEvent::JoinRequested).
    Game,
}

/// Who answers a client that asks to own an entity, or hands one to another client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AuthorityPolicy {
    /// An unmanned entity of a [claimable](crate::Kind::claimable) kind goes to the first to ask, and its owner
    /// may hand it to anyone. Other requests are refused, and the owner hears of them.
    #[default]
    FirstCome,
    /// The game does, on [`ServerEvent::AuthorityRequested`](super::ServerEvent::AuthorityRequested).
    Game,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            send_rate_hz: 30.0,
            relay_packets_per_s: 60.0,
            max_bytes_per_s: 256_000.0,
            interest_range_m: None,
            authority_policy: AuthorityPolicy::default(),
            join_policy: JoinPolicy::default(),
            reconnect_grace_s: 0.0,
            max_relayed_bytes_per_s: 16_000.0,
            max_rewind_s: 1.0,
            max_rewind_error_m: 0.25,
            max_clients: 512,
            max_entities_per_client: 64,
            max_abandoned_entities: 8192,
            max_client_datagrams_per_s: 1000.0,
            max_client_messages_per_s: 500.0,
            max_client_message_bytes_per_s: 256_000.0,
        }
    }
}

impl ServerConfig {
    /// How many entities a client may be sending states for: its quota, its gifts, and spawns that will be refused.
    pub(super) fn max_owned_slots(&self) -> usize {
        3 * self.max_entities_per_client + 16
    }

    pub(super) fn validate(&self) -> Result<(), Error> {
        [
            ("send_rate_hz", self.send_rate_hz, 1.0..=1000.0),
            ("relay_packets_per_s", self.relay_packets_per_s, 0.0..=10_000.0),
            ("max_bytes_per_s", self.max_bytes_per_s, 2000.0..=1e9),
            ("interest_range_m", self.interest_range_m.unwrap_or(1.0), 0.01..=1e9),
            ("reconnect_grace_s", self.reconnect_grace_s, 0.0..=3600.0),
            ("max_relayed_bytes_per_s", self.max_relayed_bytes_per_s, 0.0..=1e9),
            ("max_rewind_s", self.max_rewind_s, 0.0..=5.0),
            ("max_rewind_error_m", self.max_rewind_error_m, 0.0..=1.0),
            ("max_clients", self.max_clients as f64, 1.0..=65_536.0),
            ("max_entities_per_client", self.max_entities_per_client as f64, 0.0..=65_536.0),
            ("max_client_datagrams_per_s", self.max_client_datagrams_per_s, 30.0..=1e6),
            ("max_client_messages_per_s", self.max_client_messages_per_s, 10.0..=1e6),
            ("max_client_message_bytes_per_s", self.max_client_message_bytes_per_s, 16_000.0..=1e9),
        ]
        .into_iter()
        .try_for_each(|(name, value, range)| within(name, value, range))
        .map_err(Error::InvalidConfig)
    }
}
