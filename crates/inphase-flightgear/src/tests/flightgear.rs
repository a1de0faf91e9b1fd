//! A model of a whole FlightGear: its frames, its clock, what it sends, and a [`Receiver`] for each callsign.

use std::collections::{BTreeMap, VecDeque};
use std::f64::consts::{FRAC_PI_4, TAU};
use std::net::SocketAddr;

use inphase::{Body, Geodetic, Quat, Vec3};
use inphase_lab::Clock;

use super::decode;
use super::receiver::{Mode, Receiver};
use crate::{Callsign, Position};

const TICKS_PER_S: f64 = 120.0;
const SEND_PERIOD_S: f64 = 0.1;
const REMOVED_AFTER_S: f64 = 10.5;
pub const SPEED_MPS: f64 = 200.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    Flying {
        speed_up: f64,
    },
    /// It sends and reads, but nothing is updated. Loading looks the same.
    Paused,
    Replaying,
    /// It neither sends nor reads.
    Stalled,
}

pub const FLYING: Activity = Activity::Flying { speed_up: 1.0 };

pub struct Remote {
    pub receiver: Receiver,
    /// Its first datagram, which gave the model, and its last.
    pub first: Position,
    pub last: Position,
    pub shown: Option<(Vec3, Quat)>,
    heard_s: f64,
}

pub struct FlightGear {
    pub address: SocketAddr,
    /// What it sends. The time and the motion are filled in.
    pub message: Position,
    pub mode: Mode,
    pub activity: Activity,
    pub frames_per_s: f64,
    pub send_period_s: f64,
    /// Against true time.
    pub clock: Clock,
    pub body: Body,
    pub remotes: BTreeMap<Callsign, Remote>,
    pub socket: VecDeque<Vec<u8>>,
    /// When the next frame sends and reads, a little after it has read its clock.
    pub next_frame_s: f64,
    frame_start_s: f64,
    now_s: f64,
    /// The true time that `body` is for.
    pub instant_s: f64,
    flown_s: f64,
    heading: f64,
    random: fastrand::Rng,
}

impl FlightGear {
    /// A ufo that flies `place` wingspans to the right of the first.
    pub fn new(callsign: &str, place: u8, clock: Clock, start_s: f64, seed: u64) -> Self {
        let mut message =
            Position::new(callsign.parse().unwrap(), "Aircraft/ufo/Models/ufo.xml".parse().unwrap());
        message.lag_s = SEND_PERIOD_S;
        let mut random = fastrand::Rng::with_seed(seed);
        let clock = clock.stepped_by(random.f64() * 86_400.0);
        let start_s = start_s + random.f64() * SEND_PERIOD_S;
        let position = Geodetic::new(45.0 - 0.0002 * f64::from(place), -30.0, 1500.0).to_ecef();
        Self {
            address: ([127, 0, 0, place + 1], 5001).into(),
            message,
            mode: Mode::Classic,
            activity: FLYING,
            frames_per_s: 60.0,
            send_period_s: SEND_PERIOD_S,
            clock,
            body: Body { position, ..Body::default() },
            remotes: BTreeMap::new(),
            socket: VecDeque::new(),
            next_frame_s: start_s,
            frame_start_s: start_s,
            now_s: clock.read(start_s).as_secs_f64() - SEND_PERIOD_S,
            instant_s: start_s - SEND_PERIOD_S,
            flown_s: 0.0,
            heading: 1.2,
            random,
        }
    }

    /// Runs the frame that is due, and returns what it sends.
    pub fn frame(&mut self) -> Option<Vec<u8>> {
        let (start_s, true_s) = (self.frame_start_s, self.next_frame_s);
        // As recorded: most frames are on time, and a few are long.
        let stall_s = if self.random.u32(..200) == 0 { 0.04 * self.random.f64() } else { 0.0 };
        self.frame_start_s += 1.0 / self.frames_per_s + 0.0004 * (self.random.f64() - 0.4) + stall_s;
        self.next_frame_s = self.frame_start_s + 0.001 + 0.001 * self.random.f64();
        if self.activity == Activity::Stalled {
            return None;
        }

        let reading_s = self.clock.read(start_s).as_secs_f64();
        let now_s = (reading_s * TICKS_PER_S).floor() / TICKS_PER_S;
        let instant_s = start_s - (reading_s - now_s);
        let real_step_s = instant_s - std::mem::replace(&mut self.instant_s, instant_s);
        let period = |time_s: f64| (time_s / self.send_period_s + 1e-3).floor();
        let due = period(now_s) != period(std::mem::replace(&mut self.now_s, now_s));
        let step_s = match self.activity {
            Activity::Flying { speed_up } => self.fly(real_step_s, speed_up),
            Activity::Replaying => real_step_s,
            Activity::Paused | Activity::Stalled => 0.0,
        };
        let sent = due.then(|| self.compose());
        self.read(true_s);
        for remote in self.remotes.values_mut().filter(|_| step_s > 0.0) {
            remote.shown = Some(remote.receiver.frame(self.mode, now_s, step_s));
        }
        sent
    }

    pub fn remote(&self, callsign: &str) -> Option<&Remote> {
        self.remotes.get(&callsign.parse().unwrap())
    }

    /// The recorded weave: 17 degrees of bank each way in 12 s, which turns a ufo at 5 g, and 9 of pitch in 17 s.
    fn fly(&mut self, real_step_s: f64, speed_up: f64) -> f64 {
        let steps = (real_step_s * speed_up * TICKS_PER_S).round().max(1.0);
        let step_s = real_step_s * speed_up / steps;
        for _ in 0..steps as u32 {
            self.flown_s += step_s;
            let [roll, pitch] = [(17.0, 12.0), (9.0, 17.0)].map(|(degrees, period_s): (f64, f64)| {
                degrees.to_radians() * (TAU * self.flown_s / period_s).sin()
            });
            self.heading += FRAC_PI_4 * roll.sin() * step_s;
            let level = Geodetic::from_ecef(self.body.position).north_east_down();
            self.body.rotation = level * Quat::from_heading_pitch_roll(self.heading, pitch, roll);
            self.body.velocity = self.body.rotation * Vec3::X * (SPEED_MPS * speed_up);
            self.body.position += self.body.velocity * (step_s / speed_up);
        }
        real_step_s * speed_up
    }

    fn compose(&mut self) -> Vec<u8> {
        if self.activity == Activity::Replaying {
            self.message.velocity = [0.0; 3];
        } else {
            self.message.time_s = self.now_s;
            self.message.set_motion(self.body, Vec3::ZERO);
        }
        self.message.encode()
    }

    fn read(&mut self, true_s: f64) {
        for position in self.socket.drain(..).map(|datagram| decode(&datagram)) {
            let remote = self.remotes.entry(position.callsign).or_insert_with(|| Remote {
                receiver: Receiver::default(),
                first: position.clone(),
                last: position.clone(),
                shown: None,
                heard_s: true_s,
            });
            (remote.last, remote.heard_s) = (position.clone(), true_s);
            remote.receiver.read(position);
        }
        self.remotes.retain(|_, remote| true_s - remote.heard_s < REMOVED_AFTER_S);
    }
}
