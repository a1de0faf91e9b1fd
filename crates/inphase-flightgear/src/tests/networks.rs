//! The two ways to join simulators: a bridge each and a stock server, or a relay.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use inphase::{LocalTime, Server, ServerConfig};
use inphase_lab::{Channel, Clock, Frames, Lab, Link, Peer, PeerId};

use super::flightgear::FlightGear;
use super::sky::Network;
use crate::{Bridge, BridgeConfig, Datagram, Relay, RelayConfig};

/// How late a sleeping thread wakes, at most.
const OVERSLEEP_S: f64 = 0.001;

pub struct Bridges {
    pub lab: Lab,
    /// For the bridges that join from now on.
    pub config: BridgeConfig,
    /// Likewise: their clocks keep the server's rate. Otherwise each is up to 100 ppm off.
    pub on_one_machine: bool,
    pub stations: Vec<Station>,
    random: fastrand::Rng,
}

pub struct Station {
    pub bridge: Bridge,
    pub peer: PeerId,
    wake_s: f64,
}

impl Bridges {
    pub fn new(server: ServerConfig, seed: u64) -> Self {
        let (config, server) = (BridgeConfig::default(), Server::adopting_schema(server).unwrap());
        let lab = Lab::with_server(server, Bridge::new(config.clone()).schema(), seed);
        Self {
            lab,
            config,
            on_one_machine: false,
            stations: Vec::new(),
            random: fastrand::Rng::with_seed(seed),
        }
    }

    /// Gives a bridge a new client. The server does not hear of the old one's end.
    pub fn reconnect(&mut self, index: usize, link: Link) {
        let old = self.stations[index].peer;
        *self.lab.link_mut(old) = Link::default().with_loss_percent(100.0);
        let peer = Peer::on(link).with_frames(Frames::None).with_clock(self.lab.clock(old));
        self.stations[index].peer = self.lab.connect(peer).unwrap();
    }

    fn update(&mut self, index: usize) -> Vec<Datagram> {
        let Station { bridge, peer, wake_s } = &mut self.stations[index];
        let now = self.lab.local_time(*peer);
        let datagrams = bridge.update(self.lab.client_mut(*peer), now);
        *wake_s = self.lab.clock(*peer).true_s(bridge.poll_timeout()) + OVERSLEEP_S * self.random.f64();
        datagrams
    }
}

impl Network for Bridges {
    fn connect(&mut self, link: Link) -> Clock {
        let bridge = Bridge::new(self.config.clone());
        let mut peer = Peer::on(link).with_frames(Frames::None).with_schema(bridge.schema());
        if self.on_one_machine {
            peer = peer.with_clock(self.lab.clock(PeerId::SERVER).stepped_by(self.random.f64()));
        }
        let peer = self.lab.connect(peer).unwrap();
        self.stations.push(Station { bridge, peer, wake_s: self.lab.now_s() });
        self.lab.clock(peer)
    }

    fn run_until(&mut self, time_s: f64, simulators: &mut [FlightGear]) {
        loop {
            let wakes = self.stations.iter().map(|station| station.wake_s).enumerate();
            let next =
                wakes.min_by(|one, other| one.1.total_cmp(&other.1)).filter(|(_, at_s)| *at_s <= time_s);
            self.lab.next_frame(next.map_or(time_s, |(_, at_s)| at_s));
            let Some((index, _)) = next else { return };
            simulators[index].socket.extend(self.update(index).into_iter().map(|datagram| datagram.bytes));
        }
    }

    fn send(&mut self, index: usize, simulator: &FlightGear, datagram: Vec<u8>) {
        let station = &mut self.stations[index];
        station
            .bridge
            .handle_datagram(simulator.address, &datagram, self.lab.local_time(station.peer))
            .unwrap();
        station.wake_s = self.lab.now_s();
    }
}

pub struct Relayed {
    pub relay: Relay,
    /// Each machine's link, and its channels up and down.
    machines: Vec<(Link, [Channel; 2])>,
    /// By time of arrival: whether it is going up, the simulator's address, and the datagram.
    in_flight: BTreeMap<(LocalTime, u64), (bool, SocketAddr, Vec<u8>)>,
    now_s: f64,
    random: fastrand::Rng,
}

impl Relayed {
    pub fn new(config: RelayConfig, seed: u64) -> Self {
        let (relay, random) = (Relay::new(config).unwrap(), fastrand::Rng::with_seed(seed));
        Self { relay, machines: Vec::new(), in_flight: BTreeMap::new(), now_s: 0.0, random }
    }

    fn launch(&mut self, index: usize, up: bool, address: SocketAddr, datagram: &[u8]) {
        let (link, [upward, downward]) = &mut self.machines[index];
        let (channel, way) = if up { (upward, &mut link.up) } else { (downward, &mut link.down) };
        for at_s in channel.send(way, self.now_s, datagram.len()) {
            let key = (LocalTime::from_secs_f64(at_s), self.random.u64(..));
            self.in_flight.insert(key, (up, address, datagram.to_vec()));
        }
    }
}

impl Network for Relayed {
    fn connect(&mut self, link: Link) -> Clock {
        self.machines.push((link, [(); 2].map(|()| Channel::new(self.random.u64(..)))));
        Clock::drifting(self.random.u64(..))
    }

    fn run_until(&mut self, time_s: f64, simulators: &mut [FlightGear]) {
        while let Some(next) =
            self.in_flight.first_entry().filter(|next| next.key().0.as_secs_f64() <= time_s)
        {
            let ((at, _), (up, address, datagram)) = next.remove_entry();
            let index_of =
                |address| simulators.iter().position(|simulator| simulator.address == address).unwrap();
            self.now_s = at.as_secs_f64();
            if up {
                for Datagram { to, bytes } in self.relay.handle_datagram(address, &datagram, at).unwrap() {
                    self.launch(index_of(to), false, to, &bytes);
                }
            } else {
                simulators[index_of(address)].socket.push_back(datagram);
            }
        }
        self.now_s = time_s;
    }

    fn send(&mut self, index: usize, simulator: &FlightGear, datagram: Vec<u8>) {
        self.launch(index, true, simulator.address, &datagram);
    }
}
