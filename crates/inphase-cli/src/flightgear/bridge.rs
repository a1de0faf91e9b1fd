//! `inphase flightgear bridge`.

use std::net::SocketAddr;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, ensure};
use inphase::{Client, ClientConfig, LocalTime};
use inphase_flightgear::{Bridge, BridgeConfig};
use inphase_os::stop::StopRequests;
use inphase_quic::{QuicClient, ServerAddress, now};
use serde_json::json;
use tracing::{info, warn};

use super::{Complaints, arrivals, bind, next_port, send};
use crate::link_args::between;
use crate::output::OutputArgs;

const RECONNECT_AFTER: Duration = Duration::from_secs(3);
/// Half a minute of FlightGear's datagrams. Past it they wait in the socket.
const MAX_WAITING: usize = 300;
/// With the furthest that the bridge predicts, this stays short of the 2 s after which an aircraft is dropped.
const MAX_OFFSET_MS: f64 = 500.0;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The server, as FINGERPRINT@HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    server: ServerAddress,
    /// Your admission token, if the server asks for one
    #[arg(long)]
    token: Option<String>,
    /// Show others about 0.7 s late and never predicted, for watching and filming
    #[arg(long)]
    spectator: bool,
    /// Show others this much further along their paths, or further back if negative
    #[arg(long, value_name = "MS", default_value_t = 0.0, allow_negative_numbers = true)]
    #[arg(value_parser = between(-MAX_OFFSET_MS, MAX_OFFSET_MS))]
    offset_ms: f64,
    /// Where FlightGear sends to. Keep the port below 32767
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:5010")]
    listen: SocketAddr,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(Args { server, token, spectator, offset_ms, listen, output }: Args) -> anyhow::Result<()> {
    ensure!(
        listen.is_ipv4() && listen.ip().is_loopback(),
        "the bridge must run on the same computer as FlightGear, so --listen takes an address such as 127.0.0.1:5010"
    );
    let socket = bind(listen)?;
    let mut config = BridgeConfig::default();
    config.spectator = spectator;
    config.time_offset_s = offset_ms / 1e3;
    let mut bridge = Bridge::new(config);
    let mut connection = Connection::open(server.with_token(&token.unwrap_or_default()), &bridge)?;

    let stop = StopRequests::catch()?;
    // The reader only waits and stamps, so that arrival times are exact.
    let (reader, (sender, waiting)) = (socket.try_clone()?, mpsc::sync_channel(MAX_WAITING));
    std::thread::spawn(move || arrivals(&reader).try_for_each(|arrival| sender.send(arrival)));
    announce(socket.local_addr()?, &output)?;

    let mut complaints = Complaints::default();
    while !stop.at_once() && !stop.after_draining() {
        if let Ok(arrival) = waiting.recv_timeout(bridge.poll_timeout().duration_since(now()))
            && let Err(error) = bridge.handle_datagram(arrival.from, &arrival.bytes, arrival.time)
        {
            complaints.note(&arrival, &error);
        }
        connection.receive(&bridge)?;
        send(&socket, bridge.update(connection.client.core_mut(), now()));
        connection.client.flush();
    }
    Ok(())
}

/// The connection to the server, which is made again whenever it is lost, unless that cannot succeed.
struct Connection {
    server: ServerAddress,
    client: QuicClient,
    retry_at: Option<LocalTime>,
    was_joined: bool,
}

impl Connection {
    fn open(server: ServerAddress, bridge: &Bridge) -> anyhow::Result<Self> {
        let client = QuicClient::connect(&server, new_client(bridge)?).context("cannot join the server")?;
        Ok(Self { server, client, retry_at: None, was_joined: true })
    }

    fn receive(&mut self, bridge: &Bridge) -> anyhow::Result<()> {
        if self.retry_at.is_some_and(|retry_at| now() < retry_at) {
            return Ok(());
        }
        if let Err(problem) = self.try_receive(bridge) {
            if let Some(inphase_quic::Error::Disconnected { permanent: true, .. }) = problem.downcast_ref() {
                return Err(problem.context("cannot join the server again with this address and token"));
            }
            warn!("No connection to the server, trying again: {:?}", problem.to_string());
            self.retry_at = Some(now() + RECONNECT_AFTER);
        }
        if !std::mem::replace(&mut self.was_joined, self.client.is_joined()) && self.was_joined {
            info!("Connected to the server again");
        }
        Ok(())
    }

    fn try_receive(&mut self, bridge: &Bridge) -> anyhow::Result<()> {
        if self.retry_at.take().is_some() {
            self.client.start_reconnecting(&self.server, new_client(bridge)?)?;
        }
        self.client.receive()?;
        Ok(())
    }
}

fn new_client(bridge: &Bridge) -> Result<Client, inphase::Error> {
    Client::new(bridge.schema(), ClientConfig::default())
}

fn announce(listen: SocketAddr, output: &OutputArgs) -> anyhow::Result<()> {
    let flags = [("out", listen), ("in", next_port(listen))].map(|(direction, address)| {
        format!("--multiplay={direction},10,{},{}", address.ip(), address.port())
    });
    let readable = format!(
        "Joined the server. Leave this window open, and start FlightGear with a callsign of up to 7 characters:\n\n\
         fgfs {} --callsign=YOU\n\n\
         In FlightGear's launcher, put the three options in Settings, under Additional Settings.",
        flags.join(" ")
    );
    output.print(&json!({ "listen": listen, "fgfs_flags": flags }), readable)
}
