//! Several labs as one world: their servers form a cluster through a broker with a delay, in virtual time.

use std::collections::VecDeque;

use inphase::Topic;
use inphase::{Schema, Server, ServerConfig};
use inphase_lab::{Lab, PeerId};

/// As often as a dedicated server talks to its broker.
const EXCHANGE_S: f64 = 0.002;
pub const NAMES: [&str; 4] = ["a", "b", "c", "d"];

pub struct World {
    pub sites: Vec<Site>,
    pub between_servers_s: f64,
    pub now_s: f64,
}

pub struct Site {
    pub lab: Lab,
    /// While this is false, it neither reaches the broker nor hears from it.
    pub is_connected: bool,
    pub bytes_received: usize,
    /// The newest message that it was handed.
    pub last_received: Vec<u8>,
    topics: Vec<Topic>,
    inbound: VecDeque<(f64, Vec<u8>)>,
}

impl World {
    /// Stock servers, synchronised with the first. `schema` is for their clients.
    pub fn new(servers: usize, schema: &Schema, range_m: Option<f64>, between_servers_s: f64) -> Self {
        let mut config = ServerConfig::default();
        config.interest_range_m = range_m;
        let site = |index: usize| {
            let mut server = Server::adopting_schema(config.clone()).unwrap();
            server.join_cluster(NAMES[index], index as u32 + 1).unwrap();
            let lab = Lab::with_server(server, schema.clone(), index as u64);
            let (last_received, topics, inbound) = Default::default();
            Site { lab, is_connected: true, bytes_received: 0, last_received, topics, inbound }
        };
        let mut world = Self { sites: (0..servers).map(site).collect(), between_servers_s, now_s: 0.0 };
        world.make_time_reference(0);
        world.idle(2.0);
        assert!(
            world.sites.iter_mut().all(|site| site.lab.server_mut().cluster().unwrap().status().synchronised)
        );
        world
    }

    pub fn lab(&mut self, site: usize) -> &mut Lab {
        &mut self.sites[site].lab
    }

    pub fn make_time_reference(&mut self, index: usize) {
        for site in self.sites.iter_mut().filter(|site| site.is_connected) {
            site.lab.server_mut().cluster().unwrap().set_time_reference(index as u32 + 1);
        }
    }

    pub fn idle(&mut self, seconds: f64) {
        self.run_for(seconds, |_, _, _| {});
    }

    /// As [`Lab::run_for`]; `frame` is also told which site it is in.
    pub fn run_for(&mut self, seconds: f64, mut frame: impl FnMut(usize, &mut Lab, PeerId)) {
        for _ in 0..(seconds / EXCHANGE_S).round() as usize {
            self.now_s += EXCHANGE_S;
            for index in 0..self.sites.len() {
                self.sites[index].lab.run_until(self.now_s, |lab, peer| frame(index, lab, peer));
                for (topic, message) in self.sites[index].exchange(self.now_s) {
                    for site in self.sites.iter_mut().filter(|site| site.topics.contains(&topic)) {
                        site.inbound.push_back((self.now_s + self.between_servers_s, message.clone()));
                    }
                }
            }
        }
    }
}

impl Site {
    fn exchange(&mut self, now_s: f64) -> Vec<(Topic, Vec<u8>)> {
        let clock = self.lab.clock(PeerId::SERVER);
        let mut link = self.lab.server_mut().cluster().unwrap();
        while let Some((due_s, message)) = self.inbound.pop_front_if(|(due_s, _)| *due_s <= now_s) {
            if self.is_connected {
                link.handle_message(&message, clock.read(due_s)).unwrap();
                self.bytes_received += message.len();
                self.last_received = message;
            }
        }
        self.topics = link.poll_topics().unwrap_or(std::mem::take(&mut self.topics));
        std::iter::from_fn(|| link.poll_transmit(clock.read(now_s))).filter(|_| self.is_connected).collect()
    }
}
