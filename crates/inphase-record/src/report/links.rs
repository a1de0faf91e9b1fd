//! Each connection's delays, losses and bytes through time.

use serde::Serialize;

use super::series::{Cells, Sample, Series, larger};
use crate::format::{Packet, Topic};

/// A rate over less than this is mostly the spacing of datagrams.
const MIN_RATE_WIDTH_S: f64 = 1.0;

#[derive(Clone, Copy, Debug)]
struct Traffic {
    transit_ms: Option<f64>,
    count: u64,
    lost: u64,
}

impl Sample for Traffic {
    fn merge(&mut self, other: Self) {
        self.transit_ms = larger(self.transit_ms, other.transit_ms);
        (self.count, self.lost) = (self.count + other.count, self.lost + other.lost);
    }
}

#[derive(Debug)]
struct Kilobits(f64);

impl Sample for Kilobits {
    fn merge(&mut self, other: Self) {
        self.0 += other.0;
    }
}

/// Up, then down.
pub(super) struct Link {
    traffic: [Series<Traffic>; 2],
    kilobits: [Series<Kilobits>; 2],
    rate_width_s: f64,
}

/// A link, for the page.
#[derive(Debug, Serialize)]
pub(super) struct LinkPlot {
    pub client: u32,
    name: String,
    up: Direction,
    down: Direction,
}

#[derive(Debug, Serialize)]
struct Direction {
    count: u64,
    lost: u64,
    transit_max_ms: Option<f64>,
    /// Time, longest transit (ms), datagrams lost.
    packets: Vec<Cells>,
    /// Time, kbit/s.
    bandwidth: Vec<Cells>,
}

impl Link {
    pub fn new(width_s: f64) -> Self {
        let rate_width_s = width_s.max(MIN_RATE_WIDTH_S);
        let (traffic, kilobits) = ([width_s; 2].map(Series::new), [rate_width_s; 2].map(Series::new));
        Self { traffic, kilobits, rate_width_s }
    }

    pub fn add(&mut self, topic: Topic, time_s: f64, packet: &Packet) {
        let direction = usize::from(topic == Topic::Down);
        let transit_ms = packet.transit_us.map(|micros| f64::from(micros) / 1000.0);
        self.traffic[direction].add(time_s, Traffic { transit_ms, count: 1, lost: packet.lost.into() });
        let middle_s = ((time_s / self.rate_width_s).floor() + 0.5) * self.rate_width_s;
        self.kilobits[direction].add(middle_s, Kilobits(packet.bytes as f64 * 8.0 / 1000.0));
    }

    pub fn plot(&self, client: u32, name: String) -> LinkPlot {
        let [up, down] = [0, 1].map(|direction| {
            let mut all = Traffic { transit_ms: None, count: 0, lost: 0 };
            self.traffic[direction].samples().for_each(|traffic| all.merge(*traffic));
            Direction {
                count: all.count,
                lost: all.lost,
                transit_max_ms: all.transit_ms,
                packets: self.traffic[direction]
                    .rows(|traffic| [traffic.transit_ms, Some(traffic.lost as f64)]),
                bandwidth: self.kilobits[direction].rows(|kilobits| [Some(kilobits.0 / self.rate_width_s)]),
            }
        });
        LinkPlot { client, name, up, down }
    }
}

impl LinkPlot {
    pub fn lost(&self) -> u64 {
        self.up.lost + self.down.lost
    }
}
