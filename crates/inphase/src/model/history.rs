//! One entity's moves in time order: those already run, a cursor, and those still to run.
//!
//! A replay is nothing special. The cursor moves back, and the same moves are run again.

use std::any::Any;

use serde::{Deserialize, Serialize};

use super::combat::HitReport;
use super::definition::Model;
use super::encoding::InputBytes;
use super::entries::{AnyEntries, EncodedEntry, Entries};
use super::tick::{Moment, TickClock};
use crate::ids::EntityId;
use crate::motion::{Body, InvalidMotion};

/// When an entry ends, and what is known about it whatever its model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub end: Moment,
    /// Moments since the last real input, so zero unless this entry's is a guess.
    pub input_age: u32,
    /// Counts teleports, wrapping.
    pub teleports: u8,
    /// Counts the hits that have changed the state, wrapping.
    pub hits_taken: u8,
    /// Counts the projectiles launched, wrapping.
    pub launches: u32,
}

/// All that another peer needs to carry on from an entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AuthoritativeState {
    pub mark: Mark,
    pub entry: EncodedEntry,
}

/// What became of a [`AuthoritativeState`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reconciliation {
    /// It was malformed, or told nothing new.
    Unchanged,
    /// The moves since then are forgotten, so it cannot be used.
    TooOld,
    /// The state was right, but what was guessed after it must be run again.
    NewInput,
    Corrected {
        error_m: f64,
    },
    /// The server had the entity take a hit, which no prediction could foresee.
    Struck,
    /// It is later than any move here, so the history starts again from it.
    Overtook,
}

/// A body in the frame of its base.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pose {
    pub body: Body,
    pub base: Option<EntityId>,
    pub teleports: u8,
}

pub(crate) struct History {
    /// Never empty, and in step with `entries`.
    marks: Vec<Mark>,
    pub entries: Box<dyn AnyEntries>,
    /// The last entry whose state is worked out.
    cursor: usize,
    /// Entries up to here are confirmed by the authority, and are never worked out again.
    settled: Moment,
    /// The cursor has moved back since a move was last run.
    is_rewound: bool,
}

impl History {
    pub fn new(entries: Box<dyn AnyEntries>, start: Moment) -> Self {
        let marks = vec![Mark { end: start, input_age: 0, teleports: 0, hits_taken: 0, launches: 0 }];
        Self { marks, entries, cursor: 0, settled: start, is_rewound: false }
    }

    /// Starts from another peer's entry. `entries` may hold any one entry.
    pub fn resume(mut entries: Box<dyn AnyEntries>, authoritative: &AuthoritativeState) -> Option<Self> {
        if !entries.accepts(&authoritative.entry) {
            return None;
        }
        entries.load(0, &authoritative.entry)?;
        Some(Self {
            marks: vec![authoritative.mark],
            entries,
            cursor: 0,
            settled: authoritative.mark.end,
            is_rewound: false,
        })
    }

    pub fn typed<M: Model>(&self) -> Option<&Entries<M>> {
        (&*self.entries as &dyn Any).downcast_ref()
    }

    pub fn typed_mut<M: Model>(&mut self) -> Option<&mut Entries<M>> {
        (&mut *self.entries as &mut dyn Any).downcast_mut()
    }

    pub fn cursor(&self) -> usize {
        self.cursor
    }

    pub fn mark(&self, index: usize) -> Mark {
        self.marks[index]
    }

    pub fn oldest(&self) -> Moment {
        self.marks[0].end
    }

    /// The end of the last move run.
    pub fn current(&self) -> Moment {
        self.marks[self.cursor].end
    }

    /// The end of the next move to run.
    pub fn next(&self) -> Option<Moment> {
        self.marks.get(self.cursor + 1).map(|mark| mark.end)
    }

    /// The end of the last move planned.
    pub fn planned(&self) -> Moment {
        self.marks[self.marks.len() - 1].end
    }

    pub fn settled(&self) -> Moment {
        self.settled
    }

    /// Makes everything run so far final.
    pub fn settle(&mut self) {
        self.settled = self.current();
    }

    /// The last entry run that ends by `moment`, or else the oldest.
    pub fn index_at(&self, moment: Moment) -> usize {
        self.marks[..=self.cursor].partition_point(|mark| mark.end <= moment).saturating_sub(1)
    }

    /// Plans a move whose input will be guessed, and returns its index.
    pub fn plan_guess(&mut self, end: Moment) -> usize {
        let last = self.marks.len() - 1;
        self.entries.duplicate(last);
        self.marks.push(Mark { end, input_age: 1, ..self.marks[last] });
        last + 1
    }

    /// Plans a move with a peer's input, or with a guess if that is malformed.
    pub fn plan_input(&mut self, end: Moment, input: &[u8]) {
        let index = self.plan_guess(end);
        self.marks[index].input_age = u32::from(!self.entries.set_input(index, input));
    }

    /// Plans a move with the input that this peer's game has set, or with a guess if there is none.
    pub fn plan_own_input(&mut self, end: Moment) -> Option<InputBytes> {
        let index = self.plan_guess(end);
        self.entries.take_own_input(index).inspect(|_| self.marks[index].input_age = 0)
    }

    /// Moves the cursor on. Unless that entry is settled, returns when it starts and its mark, to be stepped.
    pub fn advance(&mut self) -> Option<(Moment, Mark)> {
        let previous = self.marks[self.cursor];
        (self.cursor, self.is_rewound) = (self.cursor + 1, false);
        let mark = &mut self.marks[self.cursor];
        if mark.end <= self.settled {
            return None;
        }
        if mark.input_age > 0 {
            mark.input_age = previous.input_age.saturating_add((mark.end - previous.end) as u32);
        }
        *mark = Mark { end: mark.end, input_age: mark.input_age, ..previous };
        Some((previous.end, *mark))
    }

    pub fn count_teleport(&mut self) {
        let teleports = &mut self.marks[self.cursor].teleports;
        *teleports = teleports.wrapping_add(1);
    }

    pub fn count_launches(&mut self, count: usize) {
        let launches = &mut self.marks[self.cursor].launches;
        *launches = launches.wrapping_add(count as u32);
    }

    /// Returns whether the hit has changed the current entry.
    pub fn take_hit(&mut self, hit: &HitReport) -> Result<bool, InvalidMotion> {
        let before = self.entries.digest(self.cursor);
        self.entries.take_hit(self.cursor, hit)?;
        let has_changed = self.entries.digest(self.cursor) != before;
        let hits_taken = &mut self.marks[self.cursor].hits_taken;
        *hits_taken = hits_taken.wrapping_add(has_changed.into());
        Ok(has_changed)
    }

    /// Goes back to a cursor that was moved on only to look ahead.
    pub fn return_to(&mut self, cursor: usize) {
        self.cursor = cursor;
    }

    pub fn rewind(&mut self, moment: Moment) {
        self.is_rewound |= moment < self.current();
        self.cursor = self.index_at(moment);
    }

    pub fn is_rewound(&self) -> bool {
        self.is_rewound
    }

    /// Keeps only the current state, as if it were that of `moment`.
    pub fn restart(&mut self, moment: Moment) {
        self.entries.remove(self.cursor + 1..self.marks.len());
        self.entries.remove(0..self.cursor);
        self.marks = vec![Mark { end: moment, ..self.marks[self.cursor] }];
        (self.cursor, self.settled) = (0, moment);
    }

    /// Entries are dropped in batches, so that on average each is moved in memory only a few times.
    pub fn forget_before(&mut self, moment: Moment) {
        let stale = self.index_at(moment);
        if stale > self.marks.len() / 4 {
            self.marks.drain(..stale);
            self.entries.remove(0..stale);
            self.cursor -= stale;
        }
    }

    /// `None` if the entry is too large to send.
    pub fn authoritative(&self, index: usize) -> Option<AuthoritativeState> {
        Some(AuthoritativeState { mark: self.marks[index], entry: self.entries.encode(index)? })
    }

    /// Compares the authority's entry with the prediction, and if need be takes it and moves the cursor there.
    pub fn reconcile(&mut self, authoritative: &AuthoritativeState) -> Reconciliation {
        self.try_reconcile(authoritative).unwrap_or(Reconciliation::Unchanged)
    }

    fn try_reconcile(&mut self, authoritative: &AuthoritativeState) -> Option<Reconciliation> {
        let end = authoritative.mark.end;
        if end < self.oldest() {
            return Some(Reconciliation::TooOld);
        }
        if end < self.settled || !self.entries.accepts(&authoritative.entry) {
            return None;
        }
        if end > self.planned() {
            self.entries.load(self.cursor, &authoritative.entry)?;
            self.restart(end);
            self.marks[0] = authoritative.mark;
            return Some(Reconciliation::Overtook);
        }
        let mut index = self.marks.partition_point(|mark| mark.end <= end) - 1;
        let was_predicted = self.marks[index].end == end && index <= self.cursor;
        let difference = self.entries.compare(index, &authoritative.entry)?;
        let (ours, theirs) = (self.marks[index], authoritative.mark);
        let was_struck = ours.hits_taken != theirs.hits_taken;
        let state_differs = difference.state
            || !was_predicted
            || was_struck
            || (ours.teleports, ours.launches) != (theirs.teleports, theirs.launches);
        let guess_differs = self.marks.get(index + 1).is_some_and(|next| next.input_age > 0)
            && (difference.input || self.marks[index].input_age != authoritative.mark.input_age);
        if !state_differs && !guess_differs {
            self.settled = end;
            return None;
        }
        let predicted = self.entries.motion(index).0.position;
        if self.marks[index].end < end {
            // The server cut time differently: the move under way keeps what is left of its span.
            self.entries.duplicate(index);
            index += 1;
            self.marks.insert(index, authoritative.mark);
        }
        self.entries.load(index, &authoritative.entry)?;
        (self.marks[index], self.cursor, self.settled) = (authoritative.mark, index, end);
        self.is_rewound = true;
        let error_m = predicted.distance(self.entries.motion(index).0.position);
        Some(match (was_struck, state_differs) {
            (true, _) => Reconciliation::Struck,
            (false, true) => Reconciliation::Corrected { error_m },
            (false, false) => Reconciliation::NewInput,
        })
    }

    pub fn pose(&self, index: usize) -> Pose {
        let (motion, base) = self.entries.motion(index);
        Pose { body: motion.into(), base, teleports: self.marks[index].teleports }
    }

    /// The entries on either side of `moment`, and how far between them it is.
    pub fn around(&self, moment: Moment) -> (usize, usize, f64) {
        let from = self.index_at(moment);
        let to = (from + 1).min(self.cursor);
        let span = (self.marks[to].end - self.marks[from].end).max(1);
        (from, to, ((moment - self.marks[from].end) as f64 / span as f64).clamp(0.0, 1.0))
    }

    /// The pose to draw at `moment`, blended between entries.
    pub fn pose_at(&self, moment: Moment, clock: &TickClock) -> Pose {
        let (from, to, fraction) = self.around(moment);
        let (earlier, later) = (self.pose(from), self.pose(to));
        let seconds = clock.seconds(self.marks[to].end - self.marks[from].end);
        if from == to || earlier.base != later.base || earlier.teleports != later.teleports {
            return Pose { body: later.body.after(seconds * (fraction - 1.0)), ..later };
        }
        let (a, b, given) = (earlier.body, later.body, self.entries.motion(to).0);
        let body = Body {
            position: a.position.lerp(b.position, fraction),
            rotation: a.rotation.slerp(b.rotation, fraction),
            velocity: given
                .velocity
                .map_or((b.position - a.position) / seconds, |v| a.velocity.lerp(v, fraction)),
            spin: given
                .spin
                .map_or(a.rotation.turn_to(b.rotation) / seconds, |spin| a.spin.lerp(spin, fraction)),
        };
        Pose { body, ..later }
    }
}
