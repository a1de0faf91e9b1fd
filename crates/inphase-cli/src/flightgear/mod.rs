//! `inphase flightgear`: sockets around the bridge and the relay.

mod bridge;
mod serve;

use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use anyhow::Context;
use inphase::LocalTime;
use inphase_flightgear::{Datagram, Error, MAX_DATAGRAM_BYTES};
use tracing::{debug, warn};

/// FlightGear repeats a refused datagram ten times a second, and a stranger may send far more.
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(10);

#[derive(clap::Subcommand, Debug)]
pub enum Command {
    /// Join the FlightGear on this computer to an `inphase serve`
    Bridge(bridge::Args),
    /// Run a server that FlightGear joins directly, as it joins fgms
    Serve(serve::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        tracing_subscriber::fmt().with_writer(|| crate::terminal::LogLines).with_target(false).init();
        match self {
            Self::Bridge(args) => bridge::run(args),
            Self::Serve(args) => serve::run(args),
        }
    }
}

/// A datagram, and when it reached the socket.
struct Arrival {
    from: SocketAddr,
    bytes: Vec<u8>,
    time: LocalTime,
}

fn bind(address: SocketAddr) -> anyhow::Result<UdpSocket> {
    inphase_os::net::bind_udp(address)
        .with_context(|| format!("cannot listen on {address}; choose another with --listen"))
}

/// Never ends. An error concerns one datagram, as when Windows reports that an earlier one found no listener.
fn arrivals(socket: &UdpSocket) -> impl Iterator<Item = Arrival> {
    // The spare byte lets the codec see that a datagram is too long.
    let mut buffer = [0; MAX_DATAGRAM_BYTES + 1];
    let receive = move || {
        let (length, from) = socket.recv_from(&mut buffer).inspect_err(|problem| debug!(%problem)).ok()?;
        Some(Arrival { from, bytes: buffer[..length].to_vec(), time: inphase_quic::now() })
    };
    std::iter::repeat_with(receive).flatten()
}

fn send(socket: &UdpSocket, datagrams: Vec<Datagram>) {
    for Datagram { to, bytes, .. } in datagrams {
        if let Err(problem) = socket.send_to(&bytes, to) {
            debug!(%to, %problem, "a datagram could not be sent");
        }
    }
}

/// Logs refusals, without letting their sender fill the log.
#[derive(Default)]
struct Complaints {
    next_due: LocalTime,
}

impl Complaints {
    fn note(&mut self, arrival: &Arrival, error: &Error) {
        if arrival.time >= self.next_due {
            warn!("Ignoring a datagram from {}: {error}", arrival.from);
            self.next_due = arrival.time + COMPLAINT_INTERVAL;
        }
    }
}

/// The port after this one, where both FlightGear and fgms usually have their second. Zero still means any.
fn next_port(mut address: SocketAddr) -> SocketAddr {
    if address.port() != 0 {
        address.set_port(address.port().wrapping_add(1));
    }
    address
}
