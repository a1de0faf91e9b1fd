//! Decides which of the motions that an authority publishes become states for the wire.
//!
//! One goes at each multiple of the send interval, unless the last one sent still describes the entity. An entity
//! that its game stops publishing is held where it is.

use std::time::Duration;

use super::handover::motion_of;
use super::idleness::{Idleness, Updates};
use super::withholding::{self, RESTING_HEARTBEAT};
use crate::catalog::Format;
use crate::codec::hints::Hints;
use crate::codec::state::State;
use crate::codec::time_grid::cheap_instant;
use crate::ids::EntityId;
use crate::link::StateLog;
use crate::motion::{Motion, Snapshot, Standstill, Trail, Vec3};
use crate::time::SharedTime;

/// A stop is sent this many more times. If all are lost, viewers see the entity run on for a round trip and slide back.
const STOP_REPEATS: u8 = 3;
/// A frame that rounding puts just before a multiple of the interval counts as at it.
pub(super) const GATE_SLACK: Duration = Duration::from_micros(100);
/// A publish earlier than the last by more than this means that the clock was reset.
const CLOCK_RESET_S: f64 = 0.1;
/// Smaller changes of time scale, as in a ramp, wait for the next regular state.
const ABRUPT_TIME_SCALE_CHANGE: f64 = 0.25;
/// An author sleeps once nothing has changed for this long, by when every filter has settled.
const SLEEP_AFTER: Duration = Duration::from_secs(1);
/// What a sparse author leaves between states.
const SPARSE_GAP: Duration = Duration::from_millis(250);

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
    trail: Trail,
    base: Option<EntityId>,
    /// A second motion for the latest one's instant, to hold the entity at if no other follows.
    unused: Option<Box<Placement>>,
    /// The latest motion gave a velocity or a spin, on which it can run on.
    claims_to_move: bool,
    /// The latest pose is the one before it.
    unmoved: bool,
    /// The latest snapshot has been neither sent nor judged needless.
    unjudged: bool,
    /// How many more times the first state at rest is to be sent.
    stop_repeats: u8,
    /// Whatever publishes next is not what gave the latest pose.
    awaits_publisher: bool,
    /// Nobody is being sent its states, so a few do for its history.
    is_sparse: bool,
    /// A state is due, and has yet to be judged. This is the time and the position of the frame before.
    due: Option<(SharedTime, Vec3)>,
    next_due: SharedTime,
    /// Of the pose or a signal, however slight.
    last_change: SharedTime,
    pub(super) updates: Updates,
    idleness: Idleness,
    hints: Hints,
    /// Holds the identity and the epoch, and is where states are put together.
    draft: State,
}

/// All that an author needs beside its log while its entity stands still.
#[derive(Debug)]
pub(crate) struct Dormant {
    pub(super) signals: Vec<f64>,
    pub(super) pose: Standstill,
    pub(super) base: Option<EntityId>,
    /// When the pose was last published or held.
    pub(super) time: SharedTime,
    pub(super) heartbeat_due: SharedTime,
    pub(super) idleness: Idleness,
}

impl Author {
    /// The author of a new entity, and a log that holds its first state.
    pub fn spawn(
        entity: EntityId,
        format: Format,
        time: SharedTime,
        placement: Placement,
    ) -> (Self, StateLog) {
        let mut draft = State::BLANK;
        (draft.entity, draft.kind, draft.setting.base) = (entity, format.index, placement.base);
        let trail = Trail::new(time, &placement.motion, 0);
        let mut author = Self::new(draft, format, trail, format.kind.initial_signals());
        author.claims_to_move = claims_to_move(&placement.motion);
        author.compose(None, format);
        let log = StateLog::new(author.draft.clone());
        (author, log)
    }

    /// An author that goes on from another's last state.
    pub fn resume(last: &State, epoch: u32, format: Format) -> Self {
        let latest = format.quantiser.snapshot(last);
        let mut author = Self::new(last.clone(), format, Trail::following(latest), format.signals_of(last));
        author.draft.setting.epoch = epoch;
        author.claims_to_move = claims_to_move(&motion_of(&latest));
        author.next_due = latest.time;
        author.change_publisher();
        author
    }

    /// Undoes [`sleep`](Self::sleep).
    pub(super) fn wake(dormant: &mut Dormant, last: &State, format: Format) -> Self {
        let (trail, signals) = (dormant.pose.trail(dormant.time), std::mem::take(&mut dormant.signals));
        Self {
            earlier_signals: signals.clone(),
            last_change: dormant.time - SLEEP_AFTER,
            idleness: dormant.idleness,
            ..Self::new(last.clone(), format, trail, signals)
        }
    }

    fn new(draft: State, format: Format, trail: Trail, signals: Vec<f64>) -> Self {
        let time = trail.latest().time;
        Self {
            signals,
            earlier_signals: Vec::new(),
            trail,
            base: draft.setting.base,
            unused: None,
            claims_to_move: false,
            unmoved: true,
            unjudged: false,
            stop_repeats: 0,
            awaits_publisher: false,
            is_sparse: false,
            due: None,
            next_due: next_multiple(time, format.kind.send_rate_hz),
            last_change: time,
            updates: Updates::default(),
            idleness: Idleness::new(time, format.kind.send_rate_hz),
            hints: Hints::default(),
            draft,
        }
    }

    /// For a new author that is given its peer's updates, rather than counting its own.
    pub(super) fn start_after(&mut self, updates: &Updates) {
        self.idleness.start_after(updates);
    }

    #[inline]
    pub fn latest(&self) -> &Snapshot {
        self.trail.latest()
    }

    pub fn base(&self) -> Option<EntityId> {
        self.base
    }

    /// The next motion comes from somewhere new: another authority, or the game in place of a model or a coast.
    pub fn change_publisher(&mut self) {
        self.awaits_publisher = true;
    }

    pub fn is_sparse(&self) -> bool {
        self.is_sparse
    }

    /// An author that stops being sparse brings `log` up to date. Returns whether that added a state.
    pub fn set_sparse(&mut self, is_sparse: bool, format: Format, log: &mut StateLog) -> bool {
        if std::mem::replace(&mut self.is_sparse, is_sparse) == is_sparse {
            return false;
        }
        if is_sparse {
            // Many become sparse at once, and must not all be due in one tick.
            self.next_due += SPARSE_GAP * (self.draft.entity.serial % 16) / 16;
            return false;
        }
        self.next_due = next_multiple(self.latest().time, format.kind.send_rate_hz);
        let is_behind = self.unjudged;
        if is_behind {
            self.flush(format, log);
        }
        is_behind
    }

    /// Takes the game's motion for one frame. Returns whether a state has been added to `log`, or may be by
    /// [`catch_up`](Self::catch_up). Nothing else may be done to the author before that.
    #[inline]
    pub(super) fn publish_lazily(
        &mut self,
        time: SharedTime,
        placement: &Placement,
        format: Format,
        log: &mut StateLog,
    ) -> bool {
        self.note_publish(time, &placement.motion);
        self.observe(time, placement, self.latest().teleports, format, log) || self.due.is_some()
    }

    /// Reads from all over it, to bring it into the cache.
    #[inline]
    pub(super) fn warm(&self) -> i64 {
        let (Snapshot { time, body, centre_of_gravity, .. }, draft) = (self.latest(), &self.draft);
        let motion = (body.position.x + body.rotation.w + body.spin.z + centre_of_gravity.x).to_bits() as i64;
        let drafted = draft.numbers.time_us ^ i64::from(draft.setting.epoch) ^ draft.signals.len() as i64;
        motion
            ^ time.as_nanos()
            ^ drafted
            ^ i64::from(self.is_sparse)
            ^ i64::from(self.base.is_some())
            ^ self.hints.warm()
            ^ self.next_due.as_nanos()
            ^ self.signals.len() as i64
            ^ i64::from(self.due.is_some())
    }

    /// Returns whether it added a state.
    #[inline]
    pub(super) fn catch_up(&mut self, format: Format, log: &mut StateLog) -> bool {
        self.due.take().is_some_and(|previous| self.judge(previous, false, format, log))
    }

    /// Takes the game's motion for one frame, and returns whether a state was added to `log`. After a teleport, which
    /// always adds one, no pose is shown in between.
    pub fn place(
        &mut self,
        time: SharedTime,
        placement: Placement,
        is_teleport: bool,
        format: Format,
        log: &mut StateLog,
    ) -> bool {
        self.note_publish(time, &placement.motion);
        self.observe(time, &placement, self.latest().teleports.wrapping_add(is_teleport.into()), format, log)
            || self.catch_up(format, log)
    }

    /// Adds the latest motion and the present signals to `log`, whether or not they are due.
    pub fn flush(&mut self, format: Format, log: &mut StateLog) {
        self.compose(None, format);
        self.commit(format, log);
    }

    /// Called on each update, to hold an entity that its game has stopped publishing. Returns whether it added a state.
    pub fn update_idle(&mut self, now: SharedTime, format: Format, log: &mut StateLog) -> bool {
        self.updates.push(now);
        self.hold_if_idle(format, log)
    }

    pub(super) fn hold_if_idle(&mut self, format: Format, log: &mut StateLog) -> bool {
        let Some(idle_through) = self.idleness.idle_through(&self.updates) else {
            // A lone publish that fell between two sends need not wait until the game is known to be idle.
            let is_overdue = self.unjudged && self.idleness.is_overdue(&self.updates);
            if is_overdue {
                self.flush(format, log);
            }
            return is_overdue;
        };
        if self.claims_to_move && !log.newest().is_at_rest() {
            let unsent = self.unjudged;
            if unsent {
                self.flush(format, log);
            }
            return unsent;
        }
        let placement = self.unused.take().map_or_else(|| self.latest_placement(), |unused| *unused);
        self.observe(idle_through, &placement, self.latest().teleports, format, log)
            || self.catch_up(format, log)
    }

    #[inline]
    pub(super) fn active_until(&self) -> SharedTime {
        self.idleness.active_until()
    }

    /// Whether it would add nothing but heartbeats for as long as its pose and signals stay as they are.
    #[inline]
    pub(super) fn can_sleep(&self, log: &StateLog) -> bool {
        self.latest().time >= self.last_change + SLEEP_AFTER
            && !(self.unjudged || self.stop_repeats > 0 || self.awaits_publisher)
            && self.unused.is_none()
            && self.signals == self.earlier_signals
            && log.newest().is_at_rest()
    }

    /// This author is of no more use afterwards.
    pub(super) fn sleep(&mut self, log: &StateLog) -> Dormant {
        Dormant {
            signals: std::mem::take(&mut self.signals),
            pose: self.trail.standstill(),
            base: self.base,
            time: self.latest().time,
            heartbeat_due: log.newest().time() + RESTING_HEARTBEAT - GATE_SLACK,
            idleness: self.idleness,
        }
    }

    /// The latest pose, with those of its rates that were given.
    fn latest_placement(&self) -> Placement {
        let (latest, mut motion) = (self.latest(), motion_of(self.latest()));
        motion.position = self.trail.position();
        motion.velocity.take_if(|_| latest.velocity_is_derived);
        motion.spin.take_if(|_| latest.spin_is_derived);
        Placement { motion, base: self.base }
    }

    #[inline]
    fn note_publish(&mut self, time: SharedTime, motion: &Motion) {
        self.idleness.note_publish(time, &self.updates);
        self.claims_to_move = claims_to_move(motion);
        if std::mem::take(&mut self.awaits_publisher) {
            self.trail.change_author();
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
        let (Placement { motion, base }, latest) = (placement, self.latest());
        let previous = (latest.time, latest.body.position);
        let clock_was_reset = time < latest.time && time.secs_since(latest.time) < -CLOCK_RESET_S;
        let abrupt = clock_was_reset
            || teleports != latest.teleports
            || *base != self.base
            || (motion.time_scale - latest.time_scale).abs() > ABRUPT_TIME_SCALE_CHANGE;
        if time <= latest.time && !abrupt {
            **self.unused.get_or_insert_with(|| Box::new(*placement)) = *placement;
            return false;
        }
        let time = if clock_was_reset { time } else { time.max(latest.time + Duration::from_micros(1)) };
        if abrupt || !self.trail.is_repeated_by(motion) || self.signals != self.earlier_signals {
            self.last_change = time;
        }
        self.unused = None;
        if std::mem::replace(&mut self.base, *base) == *base {
            self.trail.push(time, motion, teleports);
        } else {
            self.trail = Trail::new(time, motion, teleports);
        }
        let precision_m = format.kind.precision.metres;
        self.unmoved =
            abrupt || (previous.1 - self.latest().body.position).length_squared() < precision_m * precision_m;
        self.unjudged = true;
        if abrupt {
            return self.judge(previous, true, format, log);
        }
        if time + GATE_SLACK >= self.next_due {
            self.due = Some(previous);
        } else {
            self.keep_signals();
        }
        false
    }

    #[inline]
    fn keep_signals(&mut self) {
        if !self.signals.is_empty() {
            self.earlier_signals.clone_from(&self.signals);
        }
    }

    /// A state is due. Returns whether it was needed.
    #[inline(never)]
    fn judge(
        &mut self,
        previous: (SharedTime, Vec3),
        abrupt: bool,
        format: Format,
        log: &mut StateLog,
    ) -> bool {
        let gap = if self.is_sparse { SPARSE_GAP } else { Duration::ZERO };
        self.next_due = next_multiple(self.latest().time + gap, format.kind.send_rate_hz);
        let can_step_back = !abrupt && self.earlier_signals.len() == self.signals.len();
        let cheap = at_cheap_instant(self.trail.latest(), previous, format).filter(|_| can_step_back);
        if let Some(cheap) = &cheap {
            let fraction = cheap.time.secs_since(previous.0) / self.latest().time.secs_since(previous.0);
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
        let needed = abrupt
            || self.stop_repeats > 0
            || !withholding::describes(log.newest(), &self.draft, self.latest(), format);
        if needed {
            if self.draft.flags.steady && !self.draft.has_no_rates() {
                self.draft.flags.steady = withholding::pays(&self.draft, log, format);
            }
            self.hints.note_frame(self.latest().time.secs_since(previous.0), format.quantiser);
            self.hints.judge(&mut self.draft, |age| log.aged(age), format.quantiser);
            self.commit(format, log);
        }
        self.keep_signals();
        needed
    }

    /// Makes the draft from the latest snapshot, or from one a little earlier, to which `earlier_signals` were brought.
    fn compose(&mut self, earlier: Option<&Snapshot>, format: Format) {
        let (snapshot, signals) =
            earlier.map_or((self.trail.latest(), &self.signals), |earlier| (earlier, &self.earlier_signals));
        format.quantiser.quantise(snapshot, signals, &mut self.draft);
        self.draft.setting.base = self.base;
        let tolerant = format.kind.tolerance.metres > 0.0 || format.kind.tolerance.degrees > 0.0;
        self.draft.flags.steady = tolerant || (self.unmoved && self.draft.has_no_rates());
        self.unjudged = false;
    }

    fn commit(&mut self, format: Format, log: &mut StateLog) {
        self.stop_repeats = match (self.draft.is_at_rest(), log.newest().is_at_rest()) {
            (true, false) => STOP_REPEATS,
            (true, true) => self.stop_repeats.saturating_sub(1),
            (false, _) => 0,
        };
        log.push(&self.draft, format.quantiser);
    }
}

#[inline]
fn claims_to_move(motion: &Motion) -> bool {
    let is_nonzero = |rate: Option<Vec3>| rate.is_some_and(|rate| rate != Vec3::ZERO);
    motion.time_scale > 0.0 && (is_nonzero(motion.velocity) || is_nonzero(motion.spin))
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

impl Dormant {
    /// Whether a frame at `time` with the same pose would add no state.
    #[inline]
    pub(super) fn sleeps_through(&self, time: SharedTime) -> bool {
        time < self.heartbeat_due && time.secs_since(self.time) >= -CLOCK_RESET_S
    }
}

/// The first multiple of `1 / rate_hz` after `time`.
pub(crate) fn next_multiple(time: SharedTime, rate_hz: f64) -> SharedTime {
    SharedTime::from_secs_f64((((time + GATE_SLACK).as_secs_f64() * rate_hz).floor() + 1.0) / rate_hz)
}
