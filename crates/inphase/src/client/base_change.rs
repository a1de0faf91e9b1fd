//! Hides the step in a rider's drawn path when it boards or leaves a base.
//!
//! A rider and its base are each shown at an instant of their own. A deck at 100 m/s that is shown 0.15 s later than a
//! person is 15 m from where that person stepped on. So the person starts from there, and glides to its place.

use crate::motion::{Body, Vec3};
use crate::time::SharedTime;
use crate::view::Shown;

/// What a glide adds to the apparent acceleration: half a centimetre a frame at 60 frames a second.
const SURGE_MPS2: f64 = 18.0;
/// The shortest is for a turn with no distance to go. The longest is kept to however hard that is.
const DURATION_S: (f64, f64) = (0.25, 3.0);

/// Takes an offset to zero along a cubic.
#[derive(Clone, Copy, Debug)]
pub(super) struct BaseChange {
    /// As last drawn.
    pub offset: Offset,
    first: Offset,
    started: SharedTime,
    duration_s: f64,
    /// The instant of a teleport, which nothing is blended across.
    cut_at: Option<SharedTime>,
}

/// From a rider's place to where it is drawn, in the frame of its base.
#[derive(Clone, Copy, Debug)]
pub(super) struct Offset {
    shift: Vec3,
    turn: Vec3,
    pub velocity: Vec3,
}

impl Offset {
    pub fn between(placed: Body, drawn: Body, velocity: Vec3) -> Self {
        Self {
            shift: drawn.position - placed.position,
            turn: placed.rotation.turn_to(drawn.rotation),
            velocity,
        }
    }

    pub fn removed_from(self, body: Body) -> Body {
        Self { shift: -self.shift, turn: -self.turn, velocity: -self.velocity }.added_to(body)
    }

    fn added_to(self, body: Body) -> Body {
        Body {
            position: body.position + self.shift,
            rotation: body.rotation.turned_by(self.turn),
            velocity: body.velocity + self.velocity,
            ..body
        }
    }
}

impl BaseChange {
    pub fn new(now: SharedTime, offset: Offset) -> Self {
        let to_shift_s = (6.0 * offset.shift.length() / SURGE_MPS2).sqrt();
        let to_brake_s = 4.0 * offset.velocity.length() / SURGE_MPS2;
        let duration_s = to_shift_s.max(to_brake_s).max(DURATION_S.0).min(DURATION_S.1);
        Self { offset, first: offset, started: now, duration_s, cut_at: None }
    }

    pub fn note_teleport(&mut self, time: SharedTime) {
        self.cut_at.get_or_insert(time);
    }

    /// The pose to draw in the frame at `now`, or `None` once the glide is over.
    pub fn apply(&mut self, shown: Shown, now: SharedTime) -> Option<Shown> {
        let done = self.fraction(now).filter(|_| self.cut_at.is_none_or(|cut_at| shown.time < cut_at))?;
        let (Offset { shift, turn, velocity }, left) = (self.first, 1.0 - done);
        let kept = left * left * (1.0 + 2.0 * done);
        self.offset = Offset {
            shift: shift * kept + velocity * (left * left * done * self.duration_s),
            turn: turn * kept,
            velocity: (velocity * (1.0 - 3.0 * done) - shift * (6.0 * done / self.duration_s)) * left,
        };
        Some(shown.with_body(self.offset.added_to(shown.body())))
    }

    /// It is over, too, if the clock has been set back by more than it lasts.
    fn fraction(&self, now: SharedTime) -> Option<f64> {
        let fraction = now.secs_since(self.started) / self.duration_s;
        (fraction.abs() < 1.0).then_some(fraction.max(0.0))
    }
}
