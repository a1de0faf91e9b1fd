//! Holds FlightGear's display of one aircraft at the present, through the `lag` field.
//!
//! On default settings FlightGear shows an aircraft at its own clock plus an offset. The offset starts at a goal, the
//! newest stamp minus its `lag` minus the clock, and then creeps after that goal. Call stamp minus `lag` the anchor.
//! We choose the anchor, and run a copy of the creep to keep the offset at zero. A FlightGear does not say which
//! lag mode it is in, and need not. Lag correction and simple time ignore `lag`, and have the offset at zero. Spectator
//! mode creeps in the same way after the goal less its slider, so it ends as far in the past as the pilot asked.
//!
//! The creep takes a minute to undo a bad start. So once the simulator is known to be running the offset is seated:
//! dropped out of reach, which makes FlightGear start it afresh from the next goal.

use crate::simulator::Simulator;

/// An anchor stands for this long, so the goal is a sawtooth. The taller that is, the sooner FlightGear's creep
/// forgets an error (this gives about 16 s), and the more the aircraft surges (about 0.1 ms).
const MIN_CYCLE_S: f64 = 0.11;
/// How quickly the copy's offset is brought back to zero, and the fastest that it is moved.
const RESPONSE_S: f64 = 1.5;
const MAX_CORRECTION_RATE: f64 = 0.02;
/// An offset larger than this, or a longer gap in feeding, is quicker to seat again than to steer back.
const MAX_OFFSET_S: f64 = 0.1;
const MAX_GAP_S: f64 = 2.5;
/// FlightGear starts afresh from a goal over 10 s ahead of its offset. The shortest frame falls further than that.
const DROP_S: f64 = 1000.0;
/// FlightGear sends before it reads, so a stamp must be a frame later than a datagram to show that it has been read.
const READ_WITHIN_S: f64 = 0.03;
const INTEGRATION_STEP_S: f64 = 0.004;

/// How fast FlightGear moves an aircraft's offset when the goal is `error_s` ahead of it.
pub(crate) fn creep_rate(error_s: f64) -> f64 {
    match (error_s < 0.0, error_s.abs() < 1.5) {
        (true, true) => 0.1 * error_s,
        (true, false) => 10.0 * error_s,
        (false, true) => (error_s * error_s / 2.0).min(0.05),
        (false, false) => (error_s * error_s / 10.0).min(0.5),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Phase {
    #[default]
    Unseen,
    Dropping,
    Seating,
    Holding,
}

/// All times are on the viewer's clock.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Steering {
    phase: Phase,
    /// When the phase began or, while holding, the cycle.
    since_s: f64,
    /// The viewer's [run](Simulator::run) in which the offset was seated.
    seated_in: Option<u32>,
    anchor_s: f64,
    /// The copy of FlightGear's offset, and the time that it has been run to.
    offset_s: f64,
    followed_to_s: f64,
    usual_cycle_s: f64,
}

impl Steering {
    /// The anchor for a datagram that reaches `viewer` at `now_s`, and will wait about `wait_s` to be read.
    pub fn anchor_s(&mut self, viewer: &Simulator, now_s: f64, wait_s: f64) -> f64 {
        self.follow_to(now_s);
        let run = viewer.run();
        let unseated = run.is_none() || run != self.seated_in;
        let was_read = viewer.position.time_s > self.since_s + READ_WITHIN_S;
        match self.phase {
            Phase::Unseen => self.begin(Phase::Seating, run, now_s),
            Phase::Dropping if was_read || unseated => {
                self.begin(Phase::Seating, run.filter(|_| !unseated), now_s);
            }
            Phase::Seating if was_read || unseated => {
                (self.phase, self.seated_in) = (Phase::Holding, run.filter(|_| !unseated));
                self.start_cycle(now_s);
            }
            Phase::Holding if unseated && run.is_some() => self.begin(Phase::Dropping, run, now_s),
            Phase::Holding if !(0.0..MIN_CYCLE_S).contains(&(now_s - self.since_s)) => {
                self.usual_cycle_s +=
                    ((now_s - self.since_s).clamp(0.0, MAX_GAP_S) - self.usual_cycle_s) / 16.0;
                self.start_cycle(now_s);
            }
            _ => {}
        }
        match self.phase {
            Phase::Dropping => self.anchor_s = now_s - DROP_S,
            Phase::Seating => self.anchor_s = now_s + wait_s,
            Phase::Unseen | Phase::Holding => {}
        }
        self.anchor_s
    }

    /// While it is, the sooner each datagram follows the last, the more exact the seat.
    pub fn is_seating(&self) -> bool {
        self.phase == Phase::Seating && self.seated_in.is_some()
    }

    fn begin(&mut self, phase: Phase, seated_in: Option<u32>, now_s: f64) {
        let usual_cycle_s = self.usual_cycle_s.max(MIN_CYCLE_S);
        *self =
            Self { phase, since_s: now_s, seated_in, followed_to_s: now_s, usual_cycle_s, ..Self::default() };
    }

    fn follow_to(&mut self, now_s: f64) {
        let gap_s = now_s - self.followed_to_s;
        if self.phase != Phase::Dropping && (0.0..=MAX_GAP_S).contains(&gap_s) {
            self.offset_s = crept(self.offset_s, self.anchor_s - self.followed_to_s, gap_s);
        }
        if gap_s.abs() > MAX_GAP_S || self.offset_s.abs() > MAX_OFFSET_S {
            (self.seated_in, self.offset_s) = (None, 0.0);
        }
        self.followed_to_s = now_s;
    }

    /// Finds, by halving, the goal from which a cycle of the usual length moves the offset as wanted.
    fn start_cycle(&mut self, now_s: f64) {
        let rate = (-self.offset_s / RESPONSE_S.max(self.usual_cycle_s))
            .clamp(-MAX_CORRECTION_RATE, MAX_CORRECTION_RATE);
        let (mut low_s, mut high_s) = (-0.5, 1.4);
        for _ in 0..14 {
            let goal_s = f64::midpoint(low_s, high_s);
            let too_low = crept(0.0, goal_s, self.usual_cycle_s) < rate * self.usual_cycle_s;
            *(if too_low { &mut low_s } else { &mut high_s }) = goal_s;
        }
        (self.anchor_s, self.since_s) = (now_s + self.offset_s + f64::midpoint(low_s, high_s), now_s);
    }
}

/// Where an offset is after `seconds`, during which its goal falls from `goal_s` as the clock runs.
fn crept(offset_s: f64, goal_s: f64, seconds: f64) -> f64 {
    let steps = (seconds / INTEGRATION_STEP_S).clamp(1.0, 32.0).ceil();
    let step_s = seconds / steps;
    (0..steps as u32).fold(offset_s, |offset_s, step| {
        offset_s + creep_rate(goal_s - (f64::from(step) + 0.5) * step_s - offset_s) * step_s
    })
}
