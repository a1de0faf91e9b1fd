//! The server's log, on standard error. Peers' words are logged as quoted fields, so they cannot forge a line.

use inphase::{ClientId, ServerEvent};
use inphase_quic::QuicServer;
use tracing::{Level, debug, info};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::settings::{LogFormat, Settings};
use crate::terminal::LogLines;

pub fn start(settings: &Settings) {
    let level = if settings.verbose { Level::DEBUG } else { Level::INFO };
    let logger = tracing_subscriber::fmt().with_writer(|| LogLines).with_max_level(level).with_target(false);
    // The NATS client logs a line for each refused subscription. The cluster reports each fault once.
    let nats_level = if settings.verbose { level } else { Level::WARN };
    let filter = Targets::new().with_default(level).with_target("async_nats", nats_level);
    match settings.log_format.unwrap_or_default() {
        LogFormat::Text => logger.finish().with(filter).init(),
        LogFormat::Json => logger.json().flatten_event(true).finish().with(filter).init(),
    }
}

/// Reads the server's events, and returns how many clients joined.
pub fn events(server: &mut QuicServer) -> u64 {
    let mut joins = 0;
    while let Some(event) = server.poll_event() {
        match event {
            ServerEvent::Joined(client) => {
                let (address, subject) = (address_of(client, server), server.subject(client));
                info!(client = client.to_bits(), address, subject, "client joined");
                joins += 1;
            }
            ServerEvent::Rejoined { client, previous, .. } => {
                let (address, subject) = (address_of(client, server), server.subject(client));
                info!(
                    client = client.to_bits(),
                    previous = previous.to_bits(),
                    address,
                    subject,
                    "client rejoined"
                );
            }
            ServerEvent::Quiet(client) => debug!(client = client.to_bits(), "client quiet"),
            ServerEvent::Heard(client) => debug!(client = client.to_bits(), "client heard again"),
            ServerEvent::Away { client, cause, .. } => {
                info!(client = client.to_bits(), ?cause, "client away")
            }
            ServerEvent::Left { client, cause, reason, subject, .. } => {
                info!(client = client.to_bits(), ?cause, reason, subject, "client left");
            }
            ServerEvent::Refused { client, cause, reason, .. } => {
                info!(client = client.to_bits(), ?cause, reason, "client refused");
            }
            _ => {}
        }
    }
    joins
}

fn address_of(client: ClientId, server: &QuicServer) -> Option<String> {
    server.peer(client).map(|peer| peer.address.to_string())
}
