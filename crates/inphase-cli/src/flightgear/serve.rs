//! `inphase flightgear serve`.

use std::io::Write;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Context;
use inphase_flightgear::{Callsign, Relay, RelayConfig};
use serde_json::json;
use tracing::debug;

use super::{Complaints, arrivals, bind, next_port, send};
use crate::link_args::between;
use crate::output::OutputArgs;

/// Callers of the status port are answered one at a time, with this between them.
const STATUS_INTERVAL: Duration = Duration::from_millis(50);
const STATUS_WRITE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The UDP address. The protocol has no authentication: anyone who can reach it can join
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:5000")]
    listen: SocketAddr,
    /// The TCP address that lists the pilots [default: the port after --listen]
    #[arg(long, value_name = "IP:PORT")]
    status: Option<SocketAddr>,
    /// Do not list the pilots
    #[arg(long, conflicts_with = "status")]
    no_status: bool,
    /// Forward every datagram unchanged, as fgms does
    #[arg(long, conflicts_with_all = ["rtt_ms", "pilot_rtt_ms"])]
    passthrough: bool,
    /// The round trip of a pilot who has not said `/rtt MS` in chat
    #[arg(long, value_name = "MS", default_value = "0", value_parser = round_trip)]
    rtt_ms: Duration,
    /// One pilot's round trip. May be repeated
    #[arg(long, value_name = "CALLSIGN=MS", value_parser = pilot_round_trip)]
    pilot_rtt_ms: Vec<(Callsign, Duration)>,
    /// The most callsigns at once
    #[arg(long, value_name = "COUNT", default_value_t = RelayConfig::default().max_pilots)]
    max_pilots: usize,
    /// The most callsigns from one IP address
    #[arg(long, value_name = "COUNT", default_value_t = RelayConfig::default().max_pilots_per_address)]
    max_pilots_per_address: usize,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut config = RelayConfig::default();
    (config.passthrough, config.round_trip) = (args.passthrough, args.rtt_ms);
    (config.max_pilots, config.max_pilots_per_address) = (args.max_pilots, args.max_pilots_per_address);
    config.round_trips.extend(args.pilot_rtt_ms);
    let relay = Arc::new(Mutex::new(Relay::new(config)?));
    let socket = bind(args.listen)?;
    let status = (!args.no_status).then(|| args.status.unwrap_or(next_port(args.listen)));
    let status = status.map(|address| serve_status(address, relay.clone())).transpose()?;
    announce(socket.local_addr()?, status, &args.output)?;

    let mut complaints = Complaints::default();
    for arrival in arrivals(&socket) {
        let outcome = lock(&relay).handle_datagram(arrival.from, &arrival.bytes, arrival.time);
        match outcome {
            Ok(datagrams) => send(&socket, datagrams),
            Err(error) => complaints.note(&arrival, &error),
        }
    }
    Ok(())
}

/// Returns the address that it listens on.
fn serve_status(address: SocketAddr, relay: Arc<Mutex<Relay>>) -> anyhow::Result<SocketAddr> {
    let listener = inphase_os::net::listen_tcp(address)
        .with_context(|| format!("cannot list the pilots on {address}; choose --status or --no-status"))?;
    let bound = listener.local_addr()?;
    std::thread::spawn(move || {
        for caller in listener.incoming() {
            let page = lock(&relay).status(inphase_quic::now());
            let answered = caller.and_then(|mut caller| {
                caller.set_write_timeout(Some(STATUS_WRITE_TIMEOUT))?;
                caller.write_all(page.as_bytes())
            });
            if let Err(problem) = answered {
                debug!(%problem, "a status request failed");
            }
            std::thread::sleep(STATUS_INTERVAL);
        }
    });
    Ok(bound)
}

fn lock(relay: &Mutex<Relay>) -> MutexGuard<'_, Relay> {
    relay.lock().unwrap_or_else(PoisonError::into_inner)
}

fn announce(listen: SocketAddr, status: Option<SocketAddr>, output: &OutputArgs) -> anyhow::Result<()> {
    let host = if listen.ip().is_unspecified() { "HOST".into() } else { listen.ip().to_string() };
    let listing =
        status.map(|status| format!(", with the list of pilots on {status} (TCP)")).unwrap_or_default();
    let readable = format!(
        "Listening on {listen} (UDP){listing}. Pilots start FlightGear with:\n\n\
         fgfs --multiplay=out,10,{host},{} --multiplay=in,10,,5011 --callsign=YOU",
        listen.port()
    );
    output.print(&json!({ "listen": listen, "status": status }), readable)
}

fn round_trip(text: &str) -> Result<Duration, String> {
    between(0.0, 1000.0)(text.trim()).map(|milliseconds| Duration::from_secs_f64(milliseconds / 1000.0))
}

fn pilot_round_trip(text: &str) -> Result<(Callsign, Duration), String> {
    let (callsign, time) = text.rsplit_once('=').ok_or("expected CALLSIGN=MS, such as LEAD=150")?;
    Ok((callsign.trim().parse::<Callsign>().map_err(|error| error.to_string())?, round_trip(time)?))
}
