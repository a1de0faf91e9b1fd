//! The network between a server and its clients: in memory, lossless, with a fixed delay for each client.
//!
//! Every library copies its packets into an [`Outgoing`] and reads them from byte slices, as it would with a socket.

use std::collections::VecDeque;
use std::ops::Range;

pub struct Packet {
    pub client: usize,
    /// The library's own number for the channel.
    pub channel: usize,
    pub arrived_s: f64,
    pub bytes: Vec<u8>,
}

/// One update's packets. It keeps its memory, so that sending is not counted as the library's allocation.
#[derive(Default)]
pub struct Outgoing {
    bytes: Vec<u8>,
    packets: Vec<(usize, usize, Range<usize>)>,
}

impl Outgoing {
    pub fn send(&mut self, client: usize, channel: usize, bytes: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.packets.push((client, channel, start..self.bytes.len()));
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.packets.clear();
    }

    pub fn byte_count(&self) -> usize {
        self.bytes.len()
    }
}

/// One direction of every client's link.
pub struct Links {
    delays_s: Vec<f64>,
    in_flight: Vec<VecDeque<Packet>>,
}

impl Links {
    /// The clients' round trips are spread evenly from the first figure to the second, in no order.
    pub fn new(clients: usize, (shortest_ms, longest_ms): (f64, f64)) -> Self {
        let step_ms = (longest_ms - shortest_ms) / (clients - 1).max(1) as f64;
        let mut delays_s: Vec<_> =
            (0..clients).map(|client| (shortest_ms + step_ms * client as f64) / 2000.0).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut delays_s);
        Self { delays_s, in_flight: (0..clients).map(|_| VecDeque::new()).collect() }
    }

    pub fn carry(&mut self, outgoing: &mut Outgoing, now_s: f64) {
        for (client, channel, range) in outgoing.packets.drain(..) {
            let (arrived_s, bytes) = (now_s + self.delays_s[client], outgoing.bytes[range].to_vec());
            self.in_flight[client].push_back(Packet { client, channel, arrived_s, bytes });
        }
        outgoing.bytes.clear();
    }

    pub fn arrivals(&mut self, client: usize, now_s: f64) -> Vec<Packet> {
        std::iter::from_fn(|| self.in_flight[client].pop_front_if(|packet| packet.arrived_s <= now_s))
            .collect()
    }
}
