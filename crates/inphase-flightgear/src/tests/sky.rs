//! Model FlightGears flying together in virtual time, and a measure of what they show of each other.

use inphase::Vec3;
use inphase_lab::{Clock, Link, percentile};

use super::flightgear::FlightGear;

pub fn bad_link() -> Link {
    Link::from_rtt_ms(150.0).with_jitter_ms(20.0).with_loss_percent(2.0)
}

/// What stands between the simulators.
pub trait Network {
    /// Adds a machine on `link`, and returns its clock.
    fn connect(&mut self, link: Link) -> Clock;
    /// Runs to a true time, putting what arrives in the simulators' sockets.
    fn run_until(&mut self, time_s: f64, simulators: &mut [FlightGear]);
    /// The simulator on machine `index` sends a datagram, at the time that the network has been run to.
    fn send(&mut self, index: usize, simulator: &FlightGear, datagram: Vec<u8>);
}

pub struct Sky<N> {
    pub network: N,
    pub simulators: Vec<FlightGear>,
    pub now_s: f64,
    seed: u64,
}

/// How far a shown aircraft was from the true one at the same instant.
#[derive(Debug)]
pub struct Errors {
    pub rms_m: f64,
    pub worst_m: f64,
    pub worst_deg: f64,
    /// The 99th percentile of the error's change from one frame to the next.
    pub step_m: f64,
}

impl<N: Network> Sky<N> {
    pub fn new(network: N, seed: u64) -> Self {
        Self { network, simulators: Vec::new(), now_s: 0.0, seed }
    }

    /// `LEAD` and `WING`, each on `link`.
    pub fn pair(network: N, link: &Link, seed: u64) -> Self {
        let mut sky = Self::new(network, seed);
        sky.join("LEAD", link.clone());
        sky.join("WING", link.clone());
        sky
    }

    pub fn join(&mut self, callsign: &str, link: Link) -> &mut FlightGear {
        let (clock, place) = (self.network.connect(link), self.simulators.len() as u8);
        self.simulators.push_mut(FlightGear::new(
            callsign,
            place,
            clock,
            self.now_s,
            self.seed << 8 | u64::from(place),
        ))
    }

    /// Closes a simulator, and starts another at its address after `seconds`, where the first was.
    pub fn restart(&mut self, index: usize, callsign: &str, seconds: f64) -> &mut FlightGear {
        self.simulators[index].next_frame_s = f64::INFINITY;
        self.run(seconds);
        let old = &mut self.simulators[index];
        let mut new =
            FlightGear::new(callsign, index as u8, old.clock.stepped_by(-50_000.0), self.now_s, self.seed);
        new.body = old.body;
        *old = new;
        old
    }

    pub fn run(&mut self, seconds: f64) {
        self.run_with(seconds, |_, _| {});
    }

    /// Calls `after_frame` with the index of each simulator that has run a frame.
    pub fn run_with(&mut self, seconds: f64, mut after_frame: impl FnMut(usize, &mut [FlightGear])) {
        self.now_s += seconds;
        loop {
            let due = self.simulators.iter().map(|simulator| simulator.next_frame_s).enumerate();
            let next =
                due.min_by(|one, other| one.1.total_cmp(&other.1)).filter(|(_, at_s)| *at_s <= self.now_s);
            self.network.run_until(next.map_or(self.now_s, |(_, at_s)| at_s), &mut self.simulators);
            let Some((index, _)) = next else { return };
            if let Some(datagram) = self.simulators[index].frame() {
                self.network.send(index, &self.simulators[index], datagram);
            }
            after_frame(index, &mut self.simulators);
        }
    }

    /// Runs for `seconds`, and measures how the first two simulators show each other: first's view, then second's.
    pub fn measure(&mut self, seconds: f64) -> [Errors; 2] {
        let mut errors = [Vec::new(), Vec::new()];
        self.run_with(seconds, |index, simulators| {
            let Some(errors) = errors.get_mut(index) else { return };
            let (viewer, other) = (&simulators[index], &simulators[1 - index]);
            let (position, rotation) = viewer.remotes[&other.message.callsign].shown.unwrap();
            let truth = other.body.after(viewer.instant_s - other.instant_s);
            errors.push((position - truth.position, rotation.angle_between(truth.rotation).to_degrees()));
        });
        errors.map(|errors| Errors::of(&errors))
    }

    /// The larger of the two views' root-mean-square errors over the next `seconds`.
    pub fn rms_m(&mut self, seconds: f64) -> f64 {
        let [one, other] = self.measure(seconds);
        one.rms_m.max(other.rms_m)
    }
}

impl Errors {
    fn of(errors: &[(Vec3, f64)]) -> Self {
        let metres = errors.iter().map(|(error, _)| error.length());
        let steps = errors.windows(2).map(|pair| pair[0].0.distance(pair[1].0));
        Self {
            rms_m: (metres.clone().map(|metres| metres * metres).sum::<f64>() / errors.len() as f64).sqrt(),
            worst_m: metres.fold(0.0, f64::max),
            worst_deg: errors.iter().map(|(_, degrees)| *degrees).fold(0.0, f64::max),
            step_m: percentile(steps, 99.0).unwrap(),
        }
    }
}
