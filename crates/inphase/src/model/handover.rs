//! A model's state as the hidden state of a handover, so that any authority can go on from any other.

use super::binding::Code;
use super::history::{History, Truth, body_of};
use super::moves::take;
use super::tick::{Moment, TickClock};
use crate::{Body, EntityId, Motion, SharedTime};

/// A hidden state this close to the last motion that viewers got is taken as it is.
const AGREES_WITHIN_S: f64 = 0.1;
const AGREES_WITHIN_M: f64 = 0.5;
const AGREES_WITHIN_MPS: f64 = 2.0;

/// The last motion that the session knows, which the server has checked against its limits.
pub(crate) struct LastKnown<'a> {
    pub time: SharedTime,
    pub base: Option<EntityId>,
    /// In the frame of `base`, at `time`.
    pub body: Body,
    /// In the world, at any instant near `time`.
    pub motion_at: &'a dyn Fn(SharedTime) -> Motion,
    /// The entity has been put there, so no hidden state agrees, however near.
    pub is_overruled: bool,
}

/// The frame at `moment`, or nothing if that is too large.
pub(crate) fn hidden_state(history: &History, moment: Moment) -> Option<Vec<u8>> {
    postcard::to_stdvec(&history.truth(history.index_at(moment))?).ok()
}

impl Code {
    /// Goes on exactly from a hidden state, if it is one of this model's.
    pub fn resume_hidden(&self, mut hidden: &[u8], wants_debug: bool) -> Option<History> {
        self.resume(&take::<Truth>(&mut hidden).filter(|_| hidden.is_empty())?, wants_debug)
    }

    /// Goes on from a hidden state that may be absent, stale or false. Where it differs, `last` wins.
    pub fn take_over(
        &self,
        hidden: &[u8],
        last: &LastKnown<'_>,
        clock: &TickClock,
        wants_debug: bool,
    ) -> History {
        match self.resume_hidden(hidden, wants_debug) {
            Some(history) if !last.is_overruled && agrees(&history, last, clock) => history,
            Some(mut history) => {
                self.move_to(&mut history, last, clock);
                history
            }
            None => {
                let (moment, motion) = self.first_step(last, clock);
                self.start(&motion, moment, wants_debug)
            }
        }
    }

    /// Keeps the state, apart from where it is.
    fn move_to(&self, history: &mut History, last: &LastKnown<'_>, clock: &TickClock) {
        let (moment, motion) = self.first_step(last, clock);
        history.restart(moment);
        history.frames.place(0, &motion);
    }

    fn first_step(&self, last: &LastKnown<'_>, clock: &TickClock) -> (Moment, Motion) {
        let moment = clock.moment_at(last.time).floor(self.grain());
        (moment, (last.motion_at)(if clock.is_paused() { last.time } else { clock.time_of(moment) }))
    }
}

/// Comparisons are written so that NaN fails them.
fn agrees(history: &History, last: &LastKnown<'_>, clock: &TickClock) -> bool {
    let (motion, base) = history.frames.motion(0);
    let behind_s = clock.seconds(clock.moment_at(last.time) - history.current());
    base == last.base
        && behind_s.abs() <= AGREES_WITHIN_S
        && body_of(&motion).after(behind_s).position.distance(last.body.position) <= AGREES_WITHIN_M
        && motion.velocity.is_none_or(|velocity| velocity.distance(last.body.velocity) <= AGREES_WITHIN_MPS)
}
