//! Decides which of the motions that an authority publishes become states for the wire.
//!
//! One goes at each multiple of the send interval, unless the last one sent still describes the entity. An entity
//! that its game stops publishing is held where it is.

use std::time::Duration;

use super::handover::motion_of;
use crate::catalog::Format;
use crate::codec::roughness::Roughness;
use crate::codec::state::State;
use crate::codec::time_grid::cheap_instant;
use crate::ids::EntityId;
use crate::link::StateLog;
use crate::motion::{Motion, RateEstimator, Snapshot, Vec3};
use crate::time::SharedTime;

/// A withheld entity is sent this often anyway, so that viewers notice when its author has died.
const RESTING_HEARTBEAT: Duration = Duration::from_secs(2);
const MOVING_HEARTBEAT: Duration = Duration::from_millis(500);
/// A frame that rounding puts just before a multiple of the interval counts as at it.
const GATE_SLACK: Duration = Duration::from_micros(100);
/// A publish earlier than the last by more than this means that the clock was reset.
const CLOCK_RESET_S: f64 = 0.1;
/// Smaller changes of time scale, as in a ramp, wait for the next regular state.
const ABRUPT_TIME_SCALE_CHANGE: f64 = 0.25;
/// The game has stopped publishing after this many updates, and as many of its usual gaps, without a publish.
const IDLE_AFTER: u32 = 3;
const MAX_USUAL_GAP_S: f64 = 2.0;

/// How long after a steady state a viewer may take silence as confirmation: until two heartbeats are missed.
pub(crate) fn validity_limit(state: &State) -> Duration {
    heartbeat(state) * 5 / 2
}

fn heartbeat(state: &State) -> Duration {
    if state.has_no_rates() { RESTING_HEARTBEAT } else { MOVING_HEARTBEAT }
}

/// A valid motion, and the entity that it is relative to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub motion: Motion,
    pub base: Option<EntityId>,
}

#[derive(Debug)]
pub(crate) struct Author {
    /// Every signal of the kind, local ones too.
    pub signals: Vec<f64>,
    /// As they were at the frame before the latest.
    earlier_signals: Vec<f64>,
    rates: RateEstimator,
    placement: Placement,
    latest: Snapshot,
    /// The latest pose is the one before it.
    unmoved: bool,
    /// The latest snapshot has been neither sent nor judged needless.
    unjudged: bool,
    /// The last state sent was the first at rest, and is sent twice in case it is lost.
    just_stopped: bool,
    /// Whatever publishes next is not what gave the latest pose.
    awaits_publisher: bool,
    next_due: SharedTime,
    idleness: Idleness,
    roughness: Roughness,
    /// Holds the identity and the epoch, and is where states are put together.
    draft: State,
}

#[derive(Clone, Copy, Debug, Default)]
struct Idleness {
    last_publish: SharedTime,
    last_gap_s: f64,
    usual_gap_s: f64,
    updates: u32,
    last_update: SharedTime,
    /// The update that the last publish followed. The time that the game gave it may be much earlier.
    published_in: SharedTime,
}

impl Author {
    /// The author of a new entity, and a log that holds its first state.
    pub fn spawn(
        entity: EntityId,
        format: Format,
        time: SharedTime,
        placement: Placement,
    ) -> (Self, StateLog) {
        let mut rates = RateEstimator::default();
        let latest = rates.observe(time, &placement.motion, 0);
        let mut draft = State::BLANK;
        (draft.entity, draft.kind) = (entity, format.index);
        let mut author = Self::new(draft, format, rates, latest, placement);
        author.compose(None, format);
        let log = StateLog::new(author.draft.clone());
        (author, log)
    }

    /// An author that goes on from another's last state.
    pub fn resume(last: &State, epoch: u32, format: Format) -> Self {
        let latest = format.quantiser.snapshot(last);
        let placement = Placement { motion: motion_of(&latest), base: last.setting.base };
        let mut draft = last.clone();
        draft.setting.epoch = epoch;
        let mut author = Self::new(draft, format, RateEstimator::following(latest), latest, placement);
        format.quantiser.read_signals(last, &mut author.signals);
        author.next_due = latest.time;
        author.change_publisher();
        author
    }

    fn new(
        draft: State,
        format: Format,
        rates: RateEstimator,
        latest: Snapshot,
        placement: Placement,
    ) -> Self {
        Self {
            signals: format.kind.initial_signals(),
            earlier_signals: Vec::new(),
            rates,
            placement,
            latest,
            unmoved: true,
            unjudged: false,
            just_stopped: false,
            awaits_publisher: false,
            next_due: next_multiple(latest.time, format.kind.send_rate_hz),
            idleness: Idleness { last_publish: latest.time, ..Idleness::default() },
            roughness: Roughness::default(),
            draft,
        }
    }

    pub fn latest(&self) -> &Snapshot {
        &self.latest
    }

    pub fn base(&self) -> Option<EntityId> {
        self.placement.base
    }

    /// The next motion comes from somewhere new: another authority, or the game in place of a model or a coast.
    pub fn change_publisher(&mut self) {
        self.awaits_publisher = true;
    }

    /// Takes the game's motion for one frame. Returns whether a state was added to `log`.
    #[inline]
    pub fn publish(
        &mut self,
        time: SharedTime,
        placement: Placement,
        format: Format,
        log: &mut StateLog,
    ) -> bool {
        self.note_publish(time);
        self.observe(time, &placement, self.latest.teleports, format, log)
    }

    /// As [`publish`](Self::publish). After a teleport, which always adds a state, no pose is shown in between.
    pub fn place(
        &mut self,
        time: SharedTime,
        placement: Placement,
        is_teleport: bool,
        format: Format,
        log: &mut StateLog,
    ) -> bool {
        self.note_publish(time);
        self.observe(time, &placement, self.latest.teleports.wrapping_add(is_teleport.into()), format, log)
    }

    /// Adds the latest motion and the present signals to `log`, whether or not they are due.
    pub fn flush(&mut self, format: Format, log: &mut StateLog) {
        self.compose(None, format);
        self.commit(log);
    }

    /// Called on each update, to hold an entity that its game has stopped publishing. Returns whether it added a state.
    pub fn update_idle(&mut self, now: SharedTime, format: Format, log: &mut StateLog) -> bool {
        // The previous update's instant, since the game may yet publish for this one.
        let unsent_for_s = self.idleness.last_update.secs_since(self.idleness.published_in);
        let Some(idle_through) = self.idleness.note_update(now, format) else {
            // A lone publish that fell between two sends need not wait until the game is known to be idle.
            let is_overdue = self.unjudged && unsent_for_s * format.kind.send_rate_hz > f64::from(IDLE_AFTER);
            if is_overdue {
                self.flush(format, log);
            }
            return is_overdue;
        };
        let Motion { velocity, spin, time_scale, .. } = self.placement.motion;
        let claims_to_move =
            time_scale > 0.0 && [velocity, spin].iter().flatten().any(|rate| rate.length_squared() > 0.0);
        if claims_to_move && !log.newest().is_at_rest() {
            let unsent = self.unjudged;
            if unsent {
                self.flush(format, log);
            }
            return unsent;
        }
        let placement = self.placement;
        self.observe(idle_through, &placement, self.latest.teleports, format, log)
    }

    #[inline]
    fn note_publish(&mut self, time: SharedTime) {
        self.idleness.note_publish(time);
        if std::mem::take(&mut self.awaits_publisher) {
            self.rates.change_author();
        }
    }

    fn observe(
        &mut self,
        time: SharedTime,
        placement: &Placement,
        teleports: u8,
        format: Format,
        log: &mut StateLog,
    ) -> bool {
        let (base_before, scale_before) = (self.placement.base, self.placement.motion.time_scale);
        self.placement = *placement;
        let elapsed_s = time.secs_since(self.latest.time);
        let clock_was_reset = elapsed_s < -CLOCK_RESET_S;
        let abrupt = clock_was_reset
            || teleports != self.latest.teleports
            || placement.base != base_before
            || (placement.motion.time_scale - scale_before).abs() > ABRUPT_TIME_SCALE_CHANGE;
        if elapsed_s <= 0.0 && !abrupt {
            return false;
        }
        if placement.base != base_before {
            self.rates = RateEstimator::default();
        }
        let time = if clock_was_reset { time } else { time.max(self.latest.time + Duration::from_micros(1)) };
        let previous = (self.latest.time, self.latest.body.position);
        self.latest = self.rates.observe(time, &placement.motion, teleports);
        let precision_m = format.kind.precision.metres;
        self.unmoved =
            abrupt || (previous.1 - self.latest.body.position).length_squared() < precision_m * precision_m;
        self.unjudged = true;
        let is_added =
            (abrupt || time + GATE_SLACK >= self.next_due) && self.judge(previous, abrupt, format, log);
        if !self.signals.is_empty() {
            self.earlier_signals.clone_from(&self.signals);
        }
        is_added
    }

    /// A state is due. Returns whether it was needed.
    fn judge(
        &mut self,
        previous: (SharedTime, Vec3),
        abrupt: bool,
        format: Format,
        log: &mut StateLog,
    ) -> bool {
        self.next_due = next_multiple(self.latest.time, format.kind.send_rate_hz);
        let can_step_back = !abrupt && self.earlier_signals.len() == self.signals.len();
        let cheap = at_cheap_instant(&self.latest, previous, format).filter(|_| can_step_back);
        if let Some(cheap) = &cheap {
            let fraction = cheap.time.secs_since(previous.0) / self.latest.time.secs_since(previous.0);
            for ((earlier, &latest), signal) in
                self.earlier_signals.iter_mut().zip(&self.signals).zip(&format.kind.signals)
            {
                *earlier = if signal.range.steps() {
                    latest
                } else {
                    signal.range.blend(*earlier, latest, fraction)
                };
            }
        }
        self.compose(cheap.as_ref(), format);
        // Viewers carry on a changing signal until silence confirms a state, so one that repeats it comes first.
        self.draft.flags.steady &= !format.quantiser.a_signal_moves(log.newest(), &self.draft);
        self.roughness.judge(&mut self.draft, format.quantiser);
        let needed = abrupt || self.just_stopped || !self.is_described_by(log.newest(), format);
        if needed {
            self.commit(log);
        }
        needed
    }

    /// Makes the draft from the latest snapshot, or from one a little earlier, to which `earlier_signals` were brought.
    fn compose(&mut self, earlier: Option<&Snapshot>, format: Format) {
        let (snapshot, signals) =
            earlier.map_or((&self.latest, &self.signals), |earlier| (earlier, &self.earlier_signals));
        format.quantiser.quantise(snapshot, signals, &mut self.draft);
        self.draft.setting.base = self.placement.base;
        let tolerant = format.kind.tolerance.metres > 0.0 || format.kind.tolerance.degrees > 0.0;
        self.draft.flags.steady = tolerant || (self.unmoved && self.draft.has_no_rates());
        self.unjudged = false;
    }

    fn commit(&mut self, log: &mut StateLog) {
        self.just_stopped = self.draft.is_at_rest() && !log.newest().is_at_rest();
        log.push(&self.draft);
    }

    /// Whether a viewer who has only `sent` sees the draft well enough.
    fn is_described_by(&self, sent: &State, format: Format) -> bool {
        let comparable = sent.flags.steady
            && self.draft.flags.steady
            && self.draft.differs_only_in_motion_from(sent)
            && (sent.has_no_rates() || !self.draft.has_no_rates())
            && self.latest.time + GATE_SLACK < sent.time() + heartbeat(sent);
        if !comparable {
            return false;
        }
        let (precision, tolerance) = (format.kind.precision, format.kind.tolerance);
        let seen = format.quantiser.coarse_body(sent);
        // Rounding alone can miss a tolerance, and sending the same numbers again would not help.
        if sent.has_no_rates() && seen == format.quantiser.coarse_body(&self.draft) {
            return true;
        }
        let seen = seen.after(self.latest.time.secs_since(sent.time()));
        let degrees = seen.rotation.angle_between(self.latest.body.rotation).to_degrees();
        seen.position.distance(self.latest.body.position) <= tolerance.metres.max(precision.metres)
            && degrees <= tolerance.degrees.max(2.0 * precision.degrees)
    }
}

/// The motion under a millisecond before `latest`, at an instant whose timestamp saves a byte or two. `None` if
/// its rates do not lead back towards the previous frame well enough for that to be exact within the kind's precision.
fn at_cheap_instant(
    latest: &Snapshot,
    (previous_time, previous_position): (SharedTime, Vec3),
    format: Format,
) -> Option<Snapshot> {
    let time = cheap_instant(latest.time);
    let (back_s, frame_s) = (latest.time.secs_since(time), latest.time.secs_since(previous_time));
    if back_s < 1e-6 || time <= previous_time + Duration::from_micros(1) {
        return None;
    }
    let mismatch_m = (latest.body.position - latest.body.velocity * frame_s).distance(previous_position);
    (mismatch_m * back_s / frame_s <= format.kind.precision.metres / 2.0).then(|| {
        let mut body = latest.body.after(-back_s);
        body.velocity -= latest.acceleration.unwrap_or_default() * back_s;
        body.spin -= latest.angular_acceleration.unwrap_or_default() * back_s;
        Snapshot { time, body, ..*latest }
    })
}

impl Idleness {
    fn note_publish(&mut self, time: SharedTime) {
        // One gap, or a long rest, is no measure of how often the game publishes while moving.
        let gap_s =
            Some(time.secs_since(self.last_publish)).filter(|gap_s| *gap_s <= MAX_USUAL_GAP_S).unwrap_or(0.0);
        self.usual_gap_s = gap_s.min(std::mem::replace(&mut self.last_gap_s, gap_s));
        (self.last_publish, self.published_in, self.updates) = (time, self.last_update, 0);
    }

    /// The instant through which the game is known to have had nothing to publish, once it is idle.
    fn note_update(&mut self, now: SharedTime, format: Format) -> Option<SharedTime> {
        let previous = std::mem::replace(&mut self.last_update, now);
        self.updates = self.updates.saturating_add(1);
        let patience_s = || f64::from(IDLE_AFTER) * self.usual_gap_s.max(1.0 / format.kind.send_rate_hz);
        (self.updates > IDLE_AFTER && previous.secs_since(self.last_publish).abs() > patience_s())
            .then_some(previous)
    }
}

/// The first multiple of `1 / rate_hz` after `time`.
pub(crate) fn next_multiple(time: SharedTime, rate_hz: f64) -> SharedTime {
    SharedTime::from_secs_f64((((time + GATE_SLACK).as_secs_f64() * rate_hz).floor() + 1.0) / rate_hz)
}
