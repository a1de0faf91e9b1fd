//! One entity that this peer steps: its history, its faults, and how much of it viewers have been given.

use std::sync::Arc;

use super::code::ModelCode;
use super::combat::{HitReport, Launch, MAX_LAUNCHES, Shooter};
use super::cue::CueRecord;
use super::cue_policy::CuePolicy;
use super::entries::Outcome;
use super::history::{History, Mark};
use super::tick::{Moment, TickClock};
use crate::error::ModelFault;
use crate::ids::EntityId;
use crate::motion::{MAX_SIGNALS, Motion, Signal};
use crate::time::SharedTime;

/// `T` is what its side of the network keeps for it.
pub(crate) struct SimulatedEntity<T> {
    pub id: EntityId,
    pub code: Arc<ModelCode>,
    pub history: History,
    pub published: Published,
    pub side: T,
    pub shooter: Shooter,
    /// The last update had no world for its model.
    pub lacks_world: bool,
    /// It has looked at another entity, or shares an engine.
    pub touches_others: bool,
    pub(super) engine: Option<usize>,
    /// Whether the engine is yet to step its current entry.
    pub(super) awaits_engine: bool,
    reported: Vec<ModelFault>,
}

/// What steps have caused, for the caller to drain.
#[derive(Default)]
pub(crate) struct StepOutput {
    pub cues: Vec<(CueRecord, CuePolicy)>,
    pub notes: Vec<(EntityId, Moment, Vec<u8>)>,
    pub faults: Vec<(EntityId, ModelFault)>,
    pub hits: Vec<HitReport>,
    pub launches: Vec<Launched>,
    pub replayed_steps: u64,
}

/// A projectile that is to start.
pub(crate) struct Launched {
    pub launch: Launch,
    /// The entity whose step it was.
    pub parent: EntityId,
    pub moment: Moment,
    pub shooter: Shooter,
}

/// How far through a history publishing has got.
pub(crate) struct Published {
    pub through: Moment,
    pub teleports: u8,
    last_time: Option<SharedTime>,
}

/// One entry of a history as ordinary viewers get it: a motion, at the time that it was true.
#[derive(Clone, Copy)]
pub(crate) struct Publication {
    index: usize,
    pub time: SharedTime,
    pub motion: Motion,
    pub base: Option<EntityId>,
    pub is_teleport: bool,
    pub is_finished: bool,
}

impl Published {
    /// All that has been run so far counts as published.
    pub fn up_to_date(history: &History) -> Self {
        let Mark { end, teleports, .. } = history.mark(history.cursor());
        Self { through: end, teleports, last_time: None }
    }
}

impl<T> SimulatedEntity<T> {
    pub(super) fn new(
        id: EntityId,
        code: Arc<ModelCode>,
        history: History,
        engine: Option<usize>,
        side: T,
    ) -> Self {
        Self {
            id,
            code,
            published: Published::up_to_date(&history),
            history,
            side,
            shooter: Shooter::default(),
            lacks_world: false,
            touches_others: engine.is_some(),
            engine,
            awaits_engine: false,
            reported: Vec::new(),
        }
    }

    /// Each fault is reported once.
    pub fn report(&mut self, fault: ModelFault, output: &mut StepOutput) {
        if !self.reported.contains(&fault) {
            self.reported.push(fault);
            output.faults.push((self.id, fault));
        }
    }

    /// The next entry that has come true by `now`. In a pause, that is the same entry in each update.
    pub fn next_publication(&mut self, now: SharedTime, clock: &TickClock) -> Option<Publication> {
        let (history, published) = (&self.history, &mut self.published);
        let last = history.index_at(published.through);
        let is_due = last < history.cursor() && history.mark(last + 1).end <= clock.moment_at(now);
        let (index, time) = if is_due {
            (last + 1, clock.time_of(history.mark(last + 1).end))
        } else if clock.is_paused() && published.last_time != Some(now) {
            (last, now)
        } else {
            return None;
        };
        let (mark, (motion, base)) = (history.mark(index), history.entries.motion(index));
        let is_teleport = published.teleports != mark.teleports;
        *published = Published { through: mark.end, teleports: mark.teleports, last_time: Some(time) };
        let motion = motion.with_time_scale(clock.anchor.scale);
        Some(Publication {
            index,
            time,
            motion,
            base,
            is_teleport,
            is_finished: history.entries.is_finished(index),
        })
    }

    pub(super) fn write_signals(
        &mut self,
        publication: Option<&Publication>,
        signals: &[Signal],
        values: &mut [f64],
        output: &mut StepOutput,
    ) {
        let range = self.code.signals.clone();
        let entry = publication.map_or(self.history.cursor(), |publication| publication.index);
        let mut fresh = [0.0; MAX_SIGNALS];
        self.history.entries.signals(entry, &mut fresh[..range.len()]);
        for (index, value) in range.zip(fresh) {
            if signals[index].range.contains(value) {
                values[index] = value;
            } else {
                self.report(ModelFault::SignalOutOfRange, output);
            }
        }
    }

    /// One of the kind's signals at `moment`, if it is the model's.
    pub fn signal_at(&self, moment: Moment, signal: &Signal, index: usize) -> Option<f64> {
        let range = Some(&self.code.signals).filter(|range| range.contains(&index))?;
        let (from, to, fraction) = self.history.around(moment);
        let [from, to] = [from, to].map(|entry| {
            let mut values = [0.0; MAX_SIGNALS];
            self.history.entries.signals(entry, &mut values[..range.len()]);
            values[index - range.start]
        });
        Some(signal.range.blend(from, to, fraction))
    }

    /// One of the kind's signals after the last step run, if it is the model's.
    pub(super) fn newest_signal(&self, index: usize) -> Option<f64> {
        let range = Some(&self.code.signals).filter(|range| range.contains(&index))?;
        let mut values = [0.0; MAX_SIGNALS];
        self.history.entries.signals(self.history.cursor(), &mut values[..range.len()]);
        Some(values[index - range.start])
    }

    #[cold]
    pub(super) fn take_outcome(&mut self, outcome: Outcome, clock: &TickClock, output: &mut StepOutput) {
        let (entity, moment) = (self.id, self.history.current());
        if outcome.teleported {
            self.history.count_teleport();
        }
        output.notes.extend(outcome.debug.map(|note| (entity, moment, note)));
        for (policy, bytes) in outcome.cues {
            let Some(bytes) = bytes else {
                self.report(ModelFault::CueTooLarge, output);
                continue;
            };
            let time = clock.time_of(moment);
            output.cues.push((
                CueRecord {
                    entity,
                    time,
                    moment: Some(moment),
                    is_from_model: true,
                    bytes,
                    came_reliably: false,
                    cue_type: Some(self.code.cue_type),
                },
                policy,
            ));
        }
    }

    /// The last move has cast, hit or launched.
    #[cold]
    pub(super) fn take_shots(&mut self, output: &mut StepOutput) {
        self.shooter.end_move();
        output.hits.append(&mut self.shooter.hits);
        let launches = std::mem::take(&mut self.shooter.launches);
        self.history.count_launches(launches.len());
        if launches.len() > MAX_LAUNCHES {
            self.report(ModelFault::TooManyLaunches, output);
        }
        for launch in launches.into_iter().take(MAX_LAUNCHES) {
            if launch.motion.validate().is_err() {
                self.report(ModelFault::InvalidMotion, output);
                continue;
            }
            let (moment, shooter) = (self.history.current(), self.shooter.for_projectile(self.id));
            output.launches.push(Launched { launch, parent: self.id, moment, shooter });
        }
    }

    /// An input must not be able to poison the state for good, or an engine that others share.
    pub(super) fn undo_if_invalid(&mut self, output: &mut StepOutput) {
        let index = self.history.cursor();
        if !self.history.entries.is_valid(index) {
            self.history.entries.revert(index);
            self.report(ModelFault::InvalidMotion, output);
        }
    }
}
