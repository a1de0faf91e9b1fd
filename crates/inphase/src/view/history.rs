//! A track's states in order of time, whatever order they came in, and the path between them.

use std::collections::VecDeque;

use crate::motion::curve::{self, Curve};
use crate::motion::{Body, Snapshot, Vec3};
use crate::time::SharedTime;

/// Four seconds at 240 Hz, or half a minute at 30 Hz. Past it the oldest state is dropped.
const MAX_STATES: usize = 1024;
/// Nearly every search ends within this many states of the newest, so those are tried first.
const NEAR_NEWEST: usize = 4;

#[derive(Clone, Debug)]
#[repr(C)]
pub(super) struct Keyframe {
    pub signals: Vec<f64>,
    /// Until this time the state holds as [`Body::after`] carries it on.
    pub valid_through: SharedTime,
    pub snapshot: Snapshot,
}

/// The smooth curve from one state to the next. It lasts for several frames, in which the states' own memory, which
/// is seldom in the cache, need not be read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    start: SharedTime,
    end: SharedTime,
    curve: Curve,
    pub centre_of_gravity: Vec3,
    pub teleports: u8,
    pub time_scale: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct History {
    /// The newest state's `valid_through`.
    known_through: Option<SharedTime>,
    /// The newest state's time. Both are copies, since the states themselves are seldom in the cache.
    newest_time: Option<SharedTime>,
    segment: Option<Segment>,
    states: VecDeque<Keyframe>,
    /// The signal buffers of dropped states, so that a steady stream allocates nothing.
    spare_signals: Vec<Vec<f64>>,
}

impl History {
    pub fn newest(&self) -> Option<&Keyframe> {
        self.states.back()
    }

    #[inline]
    pub fn newest_time(&self) -> Option<SharedTime> {
        self.newest_time
    }

    /// The last instant that needs no prediction.
    #[inline]
    pub fn known_through(&self) -> Option<SharedTime> {
        self.known_through
    }

    /// The curve that `time` is on, unless the path there is anything but an ordinary one between two states.
    #[inline]
    pub fn segment_at(&mut self, time: SharedTime) -> Option<&Segment> {
        let holds = |segment: &Segment| segment.start < time && time < segment.end;
        if !self.segment.as_ref().is_some_and(holds) {
            self.find_segment(time);
        }
        self.segment.as_ref().filter(|segment| holds(segment))
    }

    /// The one last found.
    #[inline]
    pub fn segment(&self) -> Option<&Segment> {
        self.segment.as_ref()
    }

    #[inline(never)]
    fn find_segment(&mut self, time: SharedTime) {
        self.segment = match self.around(time) {
            (Some(from), Some(to)) if to.snapshot.continues(&from.snapshot) => Some(from.segment_to(to)),
            _ => None,
        };
    }

    /// States from `time` on have changed.
    #[inline]
    fn note_change(&mut self, time: SharedTime) {
        (self.newest_time, self.known_through) =
            self.states.back().map(|newest| (newest.snapshot.time, newest.valid_through)).unzip();
        if self.segment.as_ref().is_some_and(|segment| time <= segment.end) {
            self.segment = None;
        }
    }

    pub fn oldest(&self) -> Option<&Keyframe> {
        self.states.front()
    }

    /// How many states are later than `time`.
    #[inline]
    pub fn count_after(&self, time: SharedTime) -> usize {
        let near = self.states.iter().rev().take(NEAR_NEWEST).position(|held| held.snapshot.time <= time);
        near.unwrap_or_else(|| {
            self.states.len() - self.states.partition_point(|held| held.snapshot.time <= time)
        })
    }

    /// The last state at or before `time`, and the first after it.
    #[inline]
    pub fn around(&self, time: SharedTime) -> (Option<&Keyframe>, Option<&Keyframe>) {
        let next = self.states.len() - self.count_after(time);
        (self.states.get(next.wrapping_sub(1)), self.states.get(next))
    }

    /// The states at or before `time`, latest first.
    pub fn back_from(&self, time: SharedTime) -> impl Iterator<Item = &Snapshot> {
        self.states.range(..self.states.len() - self.count_after(time)).rev().map(|held| &held.snapshot)
    }

    /// Adds a state, or replaces the one with its time. It overrides confirmations from `interval_s` before it.
    #[inline(always)]
    pub fn insert(&mut self, snapshot: &Snapshot, values: &[f64], interval_s: f64) {
        // Usually it is the newest, and follows a state that was never confirmed.
        let is_plain = self.known_through == self.newest_time && self.newest_time < Some(snapshot.time);
        let later = if is_plain { 0 } else { self.count_after(snapshot.time) };
        let index = self.states.len() - later;
        if !is_plain && let Some(before) = self.states.get_mut(index.wrapping_sub(1)) {
            if before.snapshot.time == snapshot.time {
                before.snapshot = *snapshot;
                values.clone_into(&mut before.signals);
                return self.note_change(snapshot.time);
            }
            let overridden_from = snapshot.time.plus_secs(-interval_s).max(before.snapshot.time);
            before.valid_through = before.valid_through.min(overridden_from);
        }
        if self.states.len() == self.states.capacity() {
            // A ring goes round all of its memory, so doubling would double what passes through the cache.
            self.states.reserve_exact(1 + self.states.len() / 8);
        }
        let held = self.states.push_back_mut(Keyframe {
            signals: Vec::new(),
            valid_through: snapshot.time,
            snapshot: *snapshot,
        });
        if !values.is_empty() {
            held.signals = self.spare_signals.pop().unwrap_or_default();
            held.signals.extend_from_slice(values);
        }
        if later > 0 {
            self.states.make_contiguous()[index..].rotate_right(1);
        }
        self.note_change(snapshot.time);
        while self.states.len() > MAX_STATES {
            self.drop_oldest();
        }
    }

    /// Returns whether that is later than what was known.
    #[inline]
    pub fn confirm(&mut self, valid_through: SharedTime) -> bool {
        let is_later = self.known_through.is_some_and(|known| valid_through > known);
        if is_later && let Some(newest) = self.states.back_mut() {
            (newest.valid_through, self.known_through) = (valid_through, Some(valid_through));
        }
        is_later
    }

    /// Drops the states that the path from `time` on does not need.
    pub fn forget_before(&mut self, time: SharedTime) {
        while self.states.get(1).is_some_and(|second| second.snapshot.time <= time) {
            self.drop_oldest();
        }
    }

    pub fn forget_after(&mut self, time: SharedTime) {
        self.states.truncate(self.states.len() - self.count_after(time));
        self.note_change(time);
    }

    /// Drops what is before `from`, and replaces the confirmations from there to `until` by states.
    pub fn expand_confirmations(&mut self, from: SharedTime, until: SharedTime, interval_s: f64) {
        let mut time = from.max(until.plus_secs(-interval_s * (MAX_STATES / 2) as f64));
        let start = time;
        while until.secs_since(time) > interval_s / 2.0 {
            let index = self.states.len() - self.count_after(time);
            if let Some(held) = self.states.get(index.wrapping_sub(1))
                && (held.snapshot.time < time && time <= held.valid_through)
            {
                let snapshot = Snapshot { time, body: held.carried_on(time), ..held.snapshot };
                self.states.insert(index, Keyframe { snapshot, ..held.clone() });
            }
            time = time.plus_secs(interval_s);
        }
        self.forget_before(start);
        self.states.iter_mut().for_each(|held| held.valid_through = held.snapshot.time);
        self.note_change(start);
    }

    pub fn clear(&mut self) {
        self.states.clear();
        (self.newest_time, self.known_through, self.segment) = (None, None, None);
    }

    pub fn snapshots_mut(&mut self) -> impl Iterator<Item = &mut Snapshot> {
        self.segment = None;
        self.states.iter_mut().map(|held| &mut held.snapshot)
    }

    fn drop_oldest(&mut self) {
        if let Some(Keyframe { signals, .. }) =
            self.states.front_mut().filter(|oldest| !oldest.signals.is_empty())
        {
            signals.clear();
            self.spare_signals.push(std::mem::take(signals));
        }
        self.states.pop_front();
    }
}

impl Segment {
    #[inline(always)]
    pub fn at(&self, time: SharedTime) -> Body {
        // Multiplying is several times quicker than the exact division of `secs_since`.
        self.curve.at(time.as_nanos().saturating_sub(self.start.as_nanos()) as f64 * 1e-9)
    }
}

impl Keyframe {
    /// The centre of gravity at `time`, as the wire's fixed predictor has it.
    #[inline]
    pub fn carried_on(&self, time: SharedTime) -> Body {
        let body = self.snapshot.body;
        if time == self.snapshot.time { body } else { body.after(time.secs_since(self.snapshot.time)) }
    }

    /// The motion of this state's centre of gravity at a `time` between this state and the next.
    pub fn towards(&self, next: &Self, time: SharedTime) -> Body {
        if time <= self.valid_through || next.snapshot.teleports != self.snapshot.teleports {
            return self.carried_on(time);
        }
        if next.snapshot.continues(&self.snapshot) {
            let segment = self.segment_to(next);
            return segment.at(time.max(segment.start));
        }
        curve::interpolate_linearly(
            &self.carried_on(self.valid_through),
            &next.snapshot.body_about(self.snapshot.centre_of_gravity),
            time.secs_since(self.valid_through),
            next.snapshot.time.secs_since(self.valid_through),
        )
    }

    /// `next` must continue this state.
    #[inline(always)]
    fn segment_to(&self, next: &Self) -> Segment {
        let Snapshot { centre_of_gravity, teleports, time_scale, .. } = self.snapshot;
        let (from, to) = (self.carried_on(self.valid_through), next.snapshot.body_about(centre_of_gravity));
        let end = next.snapshot.time;
        let start = match from.velocity == Vec3::ZERO && from.spin == Vec3::ZERO {
            true => self.valid_through.plus_secs(resting_s(&from, &to, end.secs_since(self.valid_through))),
            false => self.valid_through,
        };
        let curve = Curve::new(&from, &to, end.secs_since(start));
        Segment { start, end, curve, centre_of_gravity, teleports, time_scale }
    }

    /// How far `time` is along the way from this state to the next, for blending signals.
    pub fn fraction_towards(&self, next: &Self, time: SharedTime) -> f64 {
        if time <= self.valid_through || next.snapshot.teleports != self.snapshot.teleports {
            return 0.0;
        }
        time.secs_since(self.valid_through) / next.snapshot.time.secs_since(self.valid_through)
    }
}

/// How long a body at rest must have stayed there, to be going so fast so near. A cubic over the whole span would
/// back away first to take a run-up.
#[inline]
fn resting_s(from: &Body, to: &Body, span_s: f64) -> f64 {
    if to.velocity == Vec3::ZERO {
        return 0.0;
    }
    let longest_run_s = 3.0 * from.position.distance(to.position) / to.velocity.length();
    (span_s - longest_run_s).max(0.0)
}
