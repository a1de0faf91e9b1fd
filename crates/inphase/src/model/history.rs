//! One entity's moves in time order: those already run, a cursor, and those still to run.
//!
//! A replay is nothing special. The cursor moves back, and the same moves are run again.

use std::any::Any;

use serde::{Deserialize, Serialize};

use super::Model;
use super::codec::InputBytes;
use super::frames::{AnyFrames, EncodedFrame, Frames};
use super::tick::{Moment, TickClock};
use crate::{Body, EntityId, Motion, Vec3};

/// When a frame ends, and what is known about it whatever its model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub end: Moment,
    /// Moments since the last real input, so zero unless this frame's is a guess.
    pub input_age: u32,
    /// Counts teleports, wrapping.
    pub teleports: u8,
}

/// All that another peer needs to carry on from a frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Truth {
    pub mark: Mark,
    pub frame: EncodedFrame,
}

/// What became of a [`Truth`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    /// It was malformed, or told nothing new.
    Unchanged,
    /// The moves since then are forgotten, so it cannot be used.
    TooOld,
    /// The state was right, but what was guessed after it must be run again.
    NewInput,
    Corrected {
        error_m: f64,
    },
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
    /// Never empty, and in step with `frames`.
    marks: Vec<Mark>,
    pub frames: Box<dyn AnyFrames>,
    /// The last frame whose state is worked out.
    cursor: usize,
    /// Frames up to here have the authority's word, and are never worked out again.
    settled: Moment,
    /// The cursor has moved back since a move was last run.
    is_rewound: bool,
}

impl History {
    pub fn new(frames: Box<dyn AnyFrames>, start: Moment) -> Self {
        let marks = vec![Mark { end: start, input_age: 0, teleports: 0 }];
        Self { marks, frames, cursor: 0, settled: start, is_rewound: false }
    }

    /// Starts from another peer's frame. `frames` may hold any one frame.
    pub fn from_truth(mut frames: Box<dyn AnyFrames>, truth: &Truth) -> Option<Self> {
        if !frames.accepts(&truth.frame) {
            return None;
        }
        frames.load(0, &truth.frame)?;
        Some(Self { marks: vec![truth.mark], frames, cursor: 0, settled: truth.mark.end, is_rewound: false })
    }

    pub fn typed<M: Model>(&self) -> Option<&Frames<M>> {
        (&*self.frames as &dyn Any).downcast_ref()
    }

    pub fn typed_mut<M: Model>(&mut self) -> Option<&mut Frames<M>> {
        (&mut *self.frames as &mut dyn Any).downcast_mut()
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

    /// The last frame run that ends by `moment`, or else the oldest.
    pub fn index_at(&self, moment: Moment) -> usize {
        self.marks[..=self.cursor].partition_point(|mark| mark.end <= moment).saturating_sub(1)
    }

    /// Plans a move whose input will be guessed, and returns its index.
    pub fn plan_guess(&mut self, end: Moment) -> usize {
        let last = self.marks.len() - 1;
        self.frames.duplicate(last);
        self.marks.push(Mark { end, input_age: 1, ..self.marks[last] });
        last + 1
    }

    /// Plans a move with a peer's input, or with a guess if that is malformed.
    pub fn plan_input(&mut self, end: Moment, input: &[u8]) {
        let index = self.plan_guess(end);
        self.marks[index].input_age = u32::from(!self.frames.set_input(index, input));
    }

    /// Plans a move with the input that this peer's game has set, or with a guess if there is none.
    pub fn plan_own_input(&mut self, end: Moment) -> Option<InputBytes> {
        let index = self.plan_guess(end);
        self.frames.take_own_input(index).inspect(|_| self.marks[index].input_age = 0)
    }

    /// Moves the cursor on. Unless that frame is settled, returns when it starts and its mark, to be stepped.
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
        mark.teleports = previous.teleports;
        Some((previous.end, *mark))
    }

    pub fn count_teleport(&mut self) {
        let teleports = &mut self.marks[self.cursor].teleports;
        *teleports = teleports.wrapping_add(1);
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
        self.frames.remove(self.cursor + 1..self.marks.len());
        self.frames.remove(0..self.cursor);
        self.marks = vec![Mark { end: moment, ..self.marks[self.cursor] }];
        (self.cursor, self.settled) = (0, moment);
    }

    /// Frames are dropped in batches, so that on average each is moved in memory only a few times.
    pub fn forget_before(&mut self, moment: Moment) {
        let stale = self.index_at(moment);
        if stale > self.marks.len() / 4 {
            self.marks.drain(..stale);
            self.frames.remove(0..stale);
            self.cursor -= stale;
        }
    }

    /// `None` if the frame is too large to send.
    pub fn truth(&self, index: usize) -> Option<Truth> {
        Some(Truth { mark: self.marks[index], frame: self.frames.encode(index)? })
    }

    /// Compares the authority's frame with the prediction, and if need be takes it and moves the cursor there.
    pub fn reconcile(&mut self, truth: &Truth) -> Verdict {
        self.try_reconcile(truth).unwrap_or(Verdict::Unchanged)
    }

    fn try_reconcile(&mut self, truth: &Truth) -> Option<Verdict> {
        let end = truth.mark.end;
        if end < self.oldest() {
            return Some(Verdict::TooOld);
        }
        if end < self.settled || !self.frames.accepts(&truth.frame) {
            return None;
        }
        if end > self.planned() {
            self.frames.load(self.cursor, &truth.frame)?;
            self.restart(end);
            self.marks[0] = truth.mark;
            return Some(Verdict::Overtook);
        }
        let mut index = self.marks.partition_point(|mark| mark.end <= end) - 1;
        let was_predicted = self.marks[index].end == end && index <= self.cursor;
        let difference = self.frames.compare(index, &truth.frame)?;
        let state_differs =
            difference.state || !was_predicted || self.marks[index].teleports != truth.mark.teleports;
        let guess_differs = self.marks.get(index + 1).is_some_and(|next| next.input_age > 0)
            && (difference.input || self.marks[index].input_age != truth.mark.input_age);
        if !state_differs && !guess_differs {
            self.settled = end;
            return None;
        }
        let predicted = self.frames.motion(index).0.position;
        if self.marks[index].end < end {
            // The server cut time differently: the move under way keeps what is left of its span.
            self.frames.duplicate(index);
            index += 1;
            self.marks.insert(index, truth.mark);
        }
        self.frames.load(index, &truth.frame)?;
        (self.marks[index], self.cursor, self.settled) = (truth.mark, index, end);
        self.is_rewound = true;
        let error_m = predicted.distance(self.frames.motion(index).0.position);
        Some(if state_differs { Verdict::Corrected { error_m } } else { Verdict::NewInput })
    }

    pub fn pose(&self, index: usize) -> Pose {
        let (motion, base) = self.frames.motion(index);
        Pose { body: body_of(&motion), base, teleports: self.marks[index].teleports }
    }

    /// The frames on either side of `moment`, and how far between them it is.
    pub fn around(&self, moment: Moment) -> (usize, usize, f64) {
        let from = self.index_at(moment);
        let to = (from + 1).min(self.cursor);
        let span = (self.marks[to].end - self.marks[from].end).max(1);
        (from, to, ((moment - self.marks[from].end) as f64 / span as f64).clamp(0.0, 1.0))
    }

    /// The pose to draw at `moment`, blended between frames.
    pub fn pose_at(&self, moment: Moment, clock: &TickClock) -> Pose {
        let (from, to, fraction) = self.around(moment);
        let (earlier, later) = (self.pose(from), self.pose(to));
        let seconds = clock.seconds(self.marks[to].end - self.marks[from].end);
        if from == to || earlier.base != later.base || earlier.teleports != later.teleports {
            return Pose { body: later.body.after(seconds * (fraction - 1.0)), ..later };
        }
        let (a, b, given) = (earlier.body, later.body, self.frames.motion(to).0);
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

/// Rates that the motion leaves out are zero.
pub(crate) fn body_of(motion: &Motion) -> Body {
    Body {
        position: motion.position,
        rotation: motion.rotation,
        velocity: motion.velocity.unwrap_or(Vec3::ZERO),
        spin: motion.spin.unwrap_or(Vec3::ZERO),
    }
}
