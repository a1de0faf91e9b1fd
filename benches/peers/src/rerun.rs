//! Runs the side that a scenario is about once more, alone, on what it received the first time.
//!
//! A real server does not share its caches with 64 clients, nor a player with the server.

use anyhow::{Result, ensure};
use workload::{Library, Outgoing, Packet, TICK_HZ, Traffic};

use crate::meter::Meter;
use crate::session::Load;

/// What one side received before each tick, and what the run came to.
pub struct Tape {
    pub arrivals: Vec<Vec<Packet>>,
    /// By the server, in the metered ticks.
    pub bytes_sent: usize,
}

pub struct Rerun {
    library: Box<dyn Library>,
    load: Load,
    tape: Tape,
    outgoing: Outgoing,
    tick: usize,
    bytes_sent: usize,
    pub meter: Meter,
}

impl Rerun {
    pub fn new(library: Box<dyn Library>, load: Load, tape: Tape) -> Self {
        Self {
            library,
            load,
            tape,
            outgoing: Outgoing::default(),
            tick: 0,
            bytes_sent: 0,
            meter: Meter::default(),
        }
    }

    pub fn start_metering(&mut self) {
        (self.meter, self.bytes_sent) = (Meter::new(true), 0);
    }

    pub fn run_second(&mut self, traffic: &Traffic) -> Result<()> {
        let Self { library, outgoing, .. } = self;
        for arrivals in &self.tape.arrivals[self.tick..][..TICK_HZ] {
            self.tick += 1;
            let tick = self.tick;
            self.meter.measure(|| match self.load.is_about_the_client() {
                true => library.view(tick, 0, arrivals, outgoing),
                false => library.serve(tick, traffic.at(tick), arrivals, outgoing),
            })?;
            self.bytes_sent += outgoing.byte_count();
            outgoing.clear();
        }
        Ok(())
    }

    /// Checks that it did the work of the first run: a server by its bytes, and a client by what it shows.
    pub fn check(&self, first: &dyn Library) -> Result<()> {
        let (now, before) = (self.bytes_sent, self.tape.bytes_sent);
        let shows_the_same = |entity| {
            let poses = self.library.shown(0, entity).zip(first.shown(0, entity));
            poses.is_some_and(|((now, _), (before, _))| now.distance(before) < 0.01)
        };
        match self.load.is_about_the_client() {
            true => {
                ensure!((0..self.load.entities).all(shows_the_same), "alone, the client shows other poses")
            }
            false => {
                ensure!(now.abs_diff(before) <= before / 200, "alone, the server sent {now} B, not {before}")
            }
        }
        Ok(())
    }
}
