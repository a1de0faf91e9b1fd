//! A stepped entity as ordinary viewers get it: motion and signals, each at the time that it was true.

use super::ModelFault;
use super::history::{History, Mark};
use super::stage::{Actor, Stage};
use super::tick::{Moment, TickClock};
use crate::motion::MAX_SIGNALS;
use crate::{EntityId, Motion, SharedTime, Signal};

/// One frame, ready to publish.
pub(crate) struct Publication {
    index: usize,
    pub time: SharedTime,
    pub motion: Motion,
    pub base: Option<EntityId>,
    pub is_teleport: bool,
    pub is_finished: bool,
}

/// How far through a history publishing has got.
pub(crate) struct Publisher {
    pub through: Moment,
    pub teleports: u8,
    last_time: Option<SharedTime>,
}

impl Publisher {
    pub fn new(history: &History) -> Self {
        let Mark { end, teleports, .. } = history.mark(history.cursor());
        Self { through: end, teleports, last_time: None }
    }

    /// The next frame that has come true by `now`. In a pause, that is the same frame in each update.
    pub fn next(&mut self, history: &History, now: SharedTime, clock: &TickClock) -> Option<Publication> {
        let last = history.index_at(self.through);
        let is_due = last < history.cursor() && history.mark(last + 1).end <= clock.moment_at(now);
        let (index, time) = match is_due {
            true => (last + 1, clock.time_of(history.mark(last + 1).end)),
            false if clock.is_paused() && self.last_time != Some(now) => (last, now),
            false => return None,
        };
        let (mark, (motion, base)) = (history.mark(index), history.frames.motion(index));
        (self.through, self.last_time) = (mark.end, Some(time));
        Some(Publication {
            index,
            time,
            motion: motion.with_time_scale(clock.anchor.scale),
            base,
            is_teleport: std::mem::replace(&mut self.teleports, mark.teleports) != mark.teleports,
            is_finished: history.frames.is_finished(index),
        })
    }
}

impl<T> Stage<T> {
    /// Writes the model's signals into `values`, which has a place for each of the kind's `signals`.
    pub fn write_signals(
        &mut self,
        entity: EntityId,
        publication: &Publication,
        signals: &[Signal],
        values: &mut [f64],
    ) {
        let Some(actor) = self.get(entity).filter(|actor| !actor.code.signals.is_empty()) else { return };
        let range = actor.code.signals.clone();
        let mut fresh = [0.0; MAX_SIGNALS];
        actor.history.frames.signals(publication.index, &mut fresh[..range.len()]);
        for (index, value) in range.zip(fresh) {
            if signals[index].range.contains(value) {
                values[index] = value;
            } else {
                self.report(entity, ModelFault::SignalOutOfRange);
            }
        }
    }
}

impl<T> Actor<T> {
    /// One of the kind's signals at `moment`, if it is the model's.
    pub fn signal_at(&self, moment: Moment, signal: &Signal, index: usize) -> Option<f64> {
        let range = Some(&self.code.signals).filter(|range| range.contains(&index))?;
        let (from, to, fraction) = self.history.around(moment);
        let [from, to] = [from, to].map(|frame| {
            let mut values = [0.0; MAX_SIGNALS];
            self.history.frames.signals(frame, &mut values[..range.len()]);
            values[index - range.start]
        });
        Some(signal.range.blend(from, to, fraction))
    }
}
