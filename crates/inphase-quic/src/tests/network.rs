//! A server's endpoint and its clients', joined by the lab's links. No socket is opened.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use inphase::LocalTime;
use inphase_lab::{Channel, Link};

use super::browser::Browser;
use crate::address::Trust;
use crate::protocol::{ConnectionId, Endpoint, Event, TokenSlot};
use crate::{Discovery, Identity, ServerAddress, ServerOptions};

pub const STEP: Duration = Duration::from_millis(1);
const SERVER: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 1);

pub struct Network {
    pub now: LocalTime,
    pub server: Endpoint,
    pub clients: Vec<Host>,
    pub pages: Vec<Page>,
    pub identity: Identity,
    pub discovery: Discovery,
    /// The server's. It stands still unless a test moves it.
    pub date: Arc<Mutex<SystemTime>>,
    /// How long each packet to a client took on its link.
    pub delays_down_ms: Vec<f64>,
    /// By arrival time, and then by order of sending.
    in_flight: BTreeMap<(LocalTime, u64), Packet>,
    packets_carried: u64,
}

pub struct Host {
    pub endpoint: Endpoint,
    pub id: ConnectionId,
    pub address: SocketAddr,
    pub link: Link,
    up: Channel,
    down: Channel,
}

pub struct Page {
    pub browser: Browser,
    pub link: Link,
    address: SocketAddr,
    up: Channel,
    down: Channel,
}

struct Packet {
    from: SocketAddr,
    to: SocketAddr,
    bytes: Vec<u8>,
}

impl Network {
    pub fn new(options: ServerOptions) -> Self {
        let identity = options.identity.clone().unwrap_or_else(|| Identity::generate().unwrap());
        let date = Arc::new(Mutex::new(SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000)));
        let theirs = date.clone();
        let calendar = Box::new(move || *theirs.lock().unwrap());
        let (server, discovery) =
            Endpoint::server_with_calendar("here", &identity, &options, calendar).unwrap();
        let (clients, pages, delays_down_ms, in_flight) = Default::default();
        Self {
            now: LocalTime::ZERO,
            server,
            clients,
            pages,
            identity,
            discovery,
            date,
            delays_down_ms,
            in_flight,
            packets_carried: 0,
        }
    }

    /// One client, already open over a 100 ms round trip, and the server's name for it.
    pub fn with_one_client() -> (Self, ConnectionId) {
        let mut network = Self::new(ServerOptions::default());
        let id = network.open(Link::from_rtt_ms(100.0));
        (network, id)
    }

    pub fn address(&self) -> ServerAddress {
        ServerAddress::pinned(SERVER, self.identity.fingerprint())
    }

    /// Returns the new client's index.
    pub fn connect(&mut self, server: &ServerAddress, link: Link) -> usize {
        self.connect_with(server, TokenSlot::new(&server.token).unwrap(), link)
    }

    pub fn connect_with(&mut self, server: &ServerAddress, token: TokenSlot, link: Link) -> usize {
        let (index, deadline) = (self.clients.len(), self.now + server.connect_timeout);
        let (endpoint, id) = Endpoint::client(self.now, SERVER, &server.trust, token, deadline).unwrap();
        let address = (Ipv4Addr::LOCALHOST, 1000 + index as u16).into();
        let (up, down) = (Channel::new(2 * index as u64), Channel::new(2 * index as u64 + 1));
        self.clients.push(Host { endpoint, id, address, link, up, down });
        index
    }

    /// The first digest that pages are told now.
    pub fn browser_trust(&self) -> Trust {
        Trust::Pinned(self.discovery.digests().unwrap()[0])
    }

    /// Starts a browser that will send `request`. Returns the new page's index.
    pub fn browse(&mut self, trust: &Trust, request: Vec<u8>, link: Link) -> usize {
        let (browser, seed) = (Browser::new(self.now, SERVER, trust, request), self.packets_carried);
        let address = (Ipv4Addr::from_bits(0x7f01_0000 + seed as u32), self.pages.len() as u16 + 1000).into();
        self.pages.push(Page {
            browser,
            link,
            address,
            up: Channel::new(seed),
            down: Channel::new(seed + 1),
        });
        self.pages.len() - 1
    }

    /// Connects a client, consumes both sides' `Opened`, and returns the server's name for it.
    pub fn open(&mut self, link: Link) -> ConnectionId {
        let client = self.connect(&self.address(), link);
        self.run_s(1.0);
        assert_eq!(self.client_events(client), [Event::Opened { subject: None }]);
        let (id, event) = self.server.poll_event(self.now).unwrap();
        assert_eq!(event, Event::Opened { subject: None });
        id
    }

    pub fn restart_server(&mut self, identity: &Identity) {
        self.server = Endpoint::server("here", identity, &ServerOptions::default()).unwrap();
    }

    pub fn client_events(&mut self, client: usize) -> Vec<Event> {
        std::iter::from_fn(|| self.clients[client].endpoint.poll_event(self.now))
            .map(|(_, event)| event)
            .collect()
    }

    pub fn server_events(&mut self) -> Vec<(ConnectionId, Event)> {
        std::iter::from_fn(|| self.server.poll_event(self.now)).collect()
    }

    /// Reads a client's events, and returns why it closed, if it did.
    pub fn close_reason(&mut self, client: usize) -> Option<String> {
        match self.client_events(client).pop() {
            Some(Event::Closed(why)) => Some(why.reason),
            _ => None,
        }
    }

    pub fn run_s(&mut self, seconds: f64) {
        (0..(seconds / STEP.as_secs_f64()).round() as u64).for_each(|_| self.step());
    }

    pub fn step(&mut self) {
        self.send_packets();
        self.now += STEP;
        while let Some(entry) = self.in_flight.first_entry().filter(|entry| entry.key().0 <= self.now) {
            let ((arrived, _), packet) = entry.remove_entry();
            let host =
                self.clients.iter_mut().find(|host| host.address == packet.to).map(|host| &mut host.endpoint);
            if let Some(endpoint) = if packet.to == SERVER { Some(&mut self.server) } else { host } {
                endpoint.handle_packet(arrived, packet.from, None, &packet.bytes);
            } else if let Some(page) = self.pages.iter_mut().find(|page| page.address == packet.to) {
                page.browser.handle_packet(arrived, packet.from, &packet.bytes);
            }
        }
        self.server.handle_timeout(self.now);
        self.clients.iter_mut().for_each(|host| host.endpoint.handle_timeout(self.now));
    }

    fn send_packets(&mut self) {
        let (now_s, mut bytes, mut sent) = (self.now.as_secs_f64(), Vec::new(), Vec::new());
        while let Some(transmit) = self.server.poll_packet(self.now, 1, &mut bytes) {
            if let Some(host) = self.clients.iter_mut().find(|host| host.address == transmit.destination) {
                let arrivals = host.down.send(&mut host.link.down, now_s, bytes.len());
                sent.extend(arrivals.map(|at_s| (at_s, SERVER, host.address, bytes.clone())));
            } else if let Some(page) = self.pages.iter_mut().find(|page| page.address == transmit.destination)
            {
                let arrivals = page.down.send(&mut page.link.down, now_s, bytes.len());
                sent.extend(arrivals.map(|at_s| (at_s, SERVER, page.address, bytes.clone())));
            }
        }
        for page in &mut self.pages {
            while page.browser.poll_packet(self.now, &mut bytes) {
                let arrivals = page.up.send(&mut page.link.up, now_s, bytes.len());
                sent.extend(arrivals.map(|at_s| (at_s, page.address, SERVER, bytes.clone())));
            }
        }
        for host in &mut self.clients {
            while host.endpoint.poll_packet(self.now, 1, &mut bytes).is_some() {
                let arrivals = host.up.send(&mut host.link.up, now_s, bytes.len());
                sent.extend(arrivals.map(|at_s| (at_s, host.address, SERVER, bytes.clone())));
            }
        }
        for (at_s, from, to, bytes) in sent {
            self.packets_carried += 1;
            self.delays_down_ms.extend((from == SERVER).then_some((at_s - now_s) * 1e3));
            self.in_flight
                .insert((LocalTime::from_secs_f64(at_s), self.packets_carried), Packet { from, to, bytes });
        }
    }
}
