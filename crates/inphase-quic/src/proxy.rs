//! A bad link on a real connection: a loopback relay that delays, drops and reorders as the lab's links do.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::net::{SocketAddr, UdpSocket};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use inphase_lab::{Channel, Link};

use crate::{Error, ServerAddress};

/// A minute of a busy connection. Past it packets are lost.
const MAX_HELD_PACKETS: usize = 16_384;
/// More than any packet that crosses an Ethernet.
const MAX_PACKET_BYTES: usize = 1500;
/// How soon the relay's threads notice that it was dropped.
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// When a packet is due, where it goes, and its bytes.
type Held = (Instant, SocketAddr, Vec<u8>);

/// Stands between one client and a server on this machine, until it is dropped. Needs the `proxy` feature.
///
/// ```no_run
/// # fn main() -> Result<(), inphase_quic::Error> {
/// # let server: inphase_quic::ServerAddress = "".parse()?;
/// use inphase_lab::Link;
///
/// let proxy = inphase_quic::LinkProxy::start(&server, Link::from_rtt_ms(150.0).with_loss_percent(2.0), 1)?;
/// let address = proxy.address(); // Connect to this instead of the server.
/// proxy.set_link(Link::from_rtt_ms(400.0))?;
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct LinkProxy {
    address: ServerAddress,
    link: Arc<Mutex<Link>>,
}

impl LinkProxy {
    /// Starts relaying to `server`. `seed` decides which packets are lost and how long each takes.
    pub fn start(server: &ServerAddress, link: Link, seed: u64) -> Result<Self, Error> {
        link.validate().map_err(Error::setup)?;
        // Of `localhost`'s addresses, a server listens on the IPv4 one.
        let on_this_machine = server.resolve()?.into_iter().filter(|address| address.ip().is_loopback());
        let server_socket = on_this_machine
            .min_by_key(SocketAddr::is_ipv6)
            .ok_or_else(|| Error::address(&server.to_string(), "a link proxy reaches only this machine"))?;
        let (link, address) = (Arc::new(Mutex::new(link)), SocketAddr::new(server_socket.ip(), 0));
        let start = || {
            let incoming = UdpSocket::bind(address)?;
            incoming.set_read_timeout(Some(STOP_CHECK_INTERVAL))?;
            let (outgoing, bound, link) =
                (incoming.try_clone()?, incoming.local_addr()?, Arc::downgrade(&link));
            let (sender, receiver) = mpsc::sync_channel(MAX_HELD_PACKETS);
            thread::Builder::new().spawn(move || impair(&incoming, server_socket, &link, seed, &sender))?;
            thread::Builder::new().spawn(move || release(&outgoing, &receiver))?;
            Ok(bound)
        };
        let bound = start().map_err(|problem| Error::Socket { address, problem })?;
        Ok(Self { address: server.clone().via(bound), link })
    }

    /// The server as reached through this proxy.
    pub fn address(&self) -> &ServerAddress {
        &self.address
    }

    /// Changes the link for the packets that are sent from now on.
    pub fn set_link(&self, link: Link) -> Result<(), Error> {
        link.validate().map_err(Error::setup)?;
        *self.link.lock().unwrap_or_else(PoisonError::into_inner) = link;
        Ok(())
    }
}

/// Decides each packet's fate as it comes. Whoever last sent something, other than the server, is the client.
fn impair(
    socket: &UdpSocket,
    server: SocketAddr,
    link: &Weak<Mutex<Link>>,
    seed: u64,
    held: &SyncSender<Held>,
) {
    let (mut up, mut down) = (Channel::new(seed), Channel::new(!seed));
    let (started, mut client, mut buffer) = (Instant::now(), None, [0; MAX_PACKET_BYTES]);
    loop {
        let received = socket.recv_from(&mut buffer);
        let Some(link) = link.upgrade() else { return };
        let Ok((length, from)) = received else { continue };
        let now_s = started.elapsed().as_secs_f64();
        let mut link = link.lock().unwrap_or_else(PoisonError::into_inner);
        let (arrivals, to) = if from == server {
            (down.send(&mut link.down, now_s, length), client)
        } else {
            client = Some(from);
            (up.send(&mut link.up, now_s, length), Some(server))
        };
        let due_times =
            arrivals.filter_map(|at_s| started.checked_add(Duration::try_from_secs_f64(at_s).ok()?));
        for (due, to) in due_times.zip(to.iter().cycle()) {
            if held.send((due, *to, buffer[..length].to_vec())).is_err() {
                return;
            }
        }
    }
}

/// Sends each packet when it is due. It has a thread of its own because a socket's time-outs are too coarse.
fn release(socket: &UdpSocket, incoming: &Receiver<Held>) {
    let mut held = BinaryHeap::<Reverse<Held>>::new();
    loop {
        let next_due = held.peek().map(|Reverse((due, ..))| due.saturating_duration_since(Instant::now()));
        if next_due == Some(Duration::ZERO)
            && let Some(Reverse((_, to, bytes))) = held.pop()
        {
            // A packet that cannot be sent is one more loss.
            socket.send_to(&bytes, to).ok();
            continue;
        }
        match incoming.recv_timeout(next_due.unwrap_or(Duration::MAX)) {
            Ok(packet) if held.len() < MAX_HELD_PACKETS => held.push(Reverse(packet)),
            Ok(_) | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
