//! What one FlightGear's datagrams say about it: its clock, its aircraft's motion, and whether it is running.
//!
//! FlightGear announces nothing. A pause, a replay, a restart, a reposition and a change of time acceleration all
//! have to be read from the stream of positions.

use inphase::{Body, LocalTime, Motion, Vec3};

use crate::Position;
use crate::clock::{Path, StampClock};

/// A restart takes longer than this, and an ordinary stall less.
const RESTART_SILENCE_S: f64 = 2.5;
/// Long enough for the frames to have steadied after loading, and for their lateness to be known.
const RUNNING_AFTER_S: f64 = 2.0;
/// A change of speed is not flown if it is over this fraction of the speed and also over this acceleration.
const ABRUPT_SPEED_FRACTION: f64 = 0.25;
const ABRUPT_ACCELERATION_MPS2: f64 = 50.0;
/// A move is not flown if the velocities miss it by this, and by half of what they account for.
const ABRUPT_MISS_M: f64 = 20.0;

/// The aircraft at one instant.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Report {
    /// When its datagram would have arrived, if nothing had held it up.
    pub time: LocalTime,
    pub body: Body,
    /// Nothing about it follows from earlier reports.
    pub abrupt: bool,
}

impl Report {
    /// The ufo and some other flight models send no spin, so the core is left to work out one that is zero.
    pub fn motion_after(&self, seconds: f64) -> Motion {
        let mut motion = Motion::from(self.body.after(seconds));
        motion.spin.take_if(|spin| *spin == Vec3::ZERO);
        motion
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Simulator {
    pub clock: StampClock,
    /// The datagram with the newest stamp.
    pub position: Position,
    pub report: Report,
    pub last_heard: LocalTime,
    moving_since: Option<LocalTime>,
    /// Counts the events after which its display of others is in an unknown state.
    upsets: u32,
}

impl Simulator {
    pub fn new(path: Path, position: Position, arrived: LocalTime) -> Self {
        Self {
            clock: StampClock::new(path, position.time_s, arrived),
            report: Report { time: arrived, body: position.body(), abrupt: true },
            position,
            last_heard: arrived,
            moving_since: None,
            upsets: 0,
        }
    }

    /// Takes in a datagram. Returns false if it is a copy or has been overtaken, and so gives no new report.
    pub fn hear(&mut self, position: Position, arrived: LocalTime) -> bool {
        let (stamp_s, mut body) = (position.time_s, position.body());
        let silent = self.is_silent(arrived);
        self.last_heard = arrived;
        // A replay repeats the last datagram with no rates, while the clock that it displays by runs on.
        let replaying = stamp_s == self.position.time_s && body.velocity == Vec3::ZERO;
        let restarted = !replaying && (silent || self.clock.note(stamp_s, arrived));
        if restarted {
            self.clock.restart(stamp_s, arrived);
            self.upset();
        } else if stamp_s <= self.position.time_s && !replaying {
            return false;
        }

        let moved = body.position != self.report.body.position;
        if !moved {
            // A paused flight model still reports its speed.
            (body.velocity, self.moving_since) = (Vec3::ZERO, None);
            if body.rotation == self.report.body.rotation {
                body.spin = Vec3::ZERO;
            }
        } else if self.moving_since.is_none() {
            self.moving_since = Some(arrived);
            self.clock.forget_lateness();
        }
        let time = if replaying { arrived } else { self.clock.local_time(stamp_s) };
        let abrupt = restarted || !could_fly(self.report.body, body, time.secs_since(self.report.time));
        (self.report, self.position) = (Report { time, body, abrupt }, position);
        true
    }

    /// Whether it has said nothing for long enough to have been closed.
    pub fn is_silent(&self, now: LocalTime) -> bool {
        now.secs_since(self.last_heard) > RESTART_SILENCE_S
    }

    /// Its display of others has to be set afresh.
    pub fn upset(&mut self) {
        (self.upsets, self.moving_since) = (self.upsets.wrapping_add(1), None);
    }

    /// A number that stays the same until the next upset, or `None` if it may be loading or paused.
    ///
    /// It updates other aircraft only while it is running, and the one sign of that is that its own moves.
    pub fn run(&self) -> Option<u32> {
        (self.last_heard.secs_since(self.moving_since?) >= RUNNING_AFTER_S).then_some(self.upsets)
    }
}

fn could_fly(from: Body, to: Body, seconds: f64) -> bool {
    let [before, after] = [from, to].map(|body| body.velocity.length());
    let (speed, change) = (before.max(after), (after - before).abs());
    let miss_m = (to.position - from.position).distance(from.velocity.lerp(to.velocity, 0.5) * seconds);
    (change <= ABRUPT_SPEED_FRACTION * speed || change <= ABRUPT_ACCELERATION_MPS2 * seconds)
        && miss_m <= ABRUPT_MISS_M + 0.5 * speed * seconds
}
