//! Every entity that this peer steps, run together tick by tick.
//!
//! This one loop serves the server, prediction, replay and simulated views. When an entity is rewound, so is
//! each one that has looked at another or shares an engine, so entities that touch always replay together.

use std::any::TypeId;
use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use super::binding::Code;
use super::frames::{Call, Outcome};
use super::history::{History, Mark};
use super::physics::AnyEngine;
use super::scene::{Outside, Scene};
use super::tick::{Moment, TICK, TickClock};
use super::world::Worlds;
use super::{CuePolicy, ModelFault, Stepping};
use crate::EntityId;

/// An entity that this peer steps, with what its side of the network keeps for it.
pub(crate) struct Actor<T> {
    pub entity: EntityId,
    pub code: Arc<Code>,
    pub history: History,
    pub side: T,
    /// The last update had no world for its model.
    pub lacks_world: bool,
    engine: Option<usize>,
    /// It has looked at another entity, or shares an engine.
    pub touches_others: bool,
    /// Whether the engine is yet to step its current frame.
    awaits_engine: bool,
    reported: Vec<ModelFault>,
}

/// A change from outside `step`, made again whenever its moment is replayed.
pub(crate) struct Edit {
    pub entity: EntityId,
    pub moment: Moment,
    pub apply: Box<dyn Fn(&mut History) + Send + Sync>,
}

/// A cue from a step.
pub(crate) struct Raised {
    pub entity: EntityId,
    pub moment: Moment,
    pub policy: CuePolicy,
    pub bytes: Vec<u8>,
}

/// What steps have caused, for the caller to drain.
#[derive(Default)]
pub(crate) struct Output {
    pub cues: Vec<Raised>,
    pub notes: Vec<(EntityId, Moment, Vec<u8>)>,
    pub faults: Vec<(EntityId, ModelFault)>,
    pub replayed_steps: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub clock: &'a TickClock,
    pub worlds: Worlds<'a>,
    pub outside: &'a dyn Outside,
    /// How far back a client may rewind. The server never does.
    pub oldest: Option<Moment>,
}

pub(crate) struct Stage<T> {
    /// In the order of their ids, which is the order of stepping on every peer.
    pub actors: Vec<Actor<T>>,
    pub edits: Vec<Edit>,
    pub output: Output,
    engines: Vec<(TypeId, Box<dyn AnyEngine>)>,
    /// The end of the latest step ever run.
    reached: Moment,
}

impl<T> Actor<T> {
    pub fn report(&mut self, fault: ModelFault, output: &mut Output) {
        if !self.reported.contains(&fault) {
            self.reported.push(fault);
            output.faults.push((self.entity, fault));
        }
    }

    #[cold]
    fn take_outcome(&mut self, outcome: Outcome, output: &mut Output) {
        let (entity, moment) = (self.entity, self.history.current());
        if outcome.teleported {
            self.history.count_teleport();
        }
        output.notes.extend(outcome.debug.map(|note| (entity, moment, note)));
        for (policy, bytes) in outcome.cues {
            match bytes {
                Some(bytes) => output.cues.push(Raised { entity, moment, policy, bytes }),
                None => self.report(ModelFault::CueTooLarge, output),
            }
        }
    }

    /// An input must not be able to poison the state for good, or an engine that others share.
    fn undo_if_invalid(&mut self, output: &mut Output) {
        let index = self.history.cursor();
        if !self.history.frames.is_valid(index) {
            self.history.frames.revert(index);
            self.report(ModelFault::InvalidMotion, output);
        }
    }
}

impl<T> Stage<T> {
    pub fn new() -> Self {
        let (actors, edits, engines) = Default::default();
        Self { actors, edits, output: Output::default(), engines, reached: Moment::default() }
    }

    pub fn index_of(&self, entity: EntityId) -> Option<usize> {
        self.actors.binary_search_by_key(&entity, |actor| actor.entity).ok()
    }

    pub fn get(&self, entity: EntityId) -> Option<&Actor<T>> {
        Some(&self.actors[self.index_of(entity)?])
    }

    pub fn get_mut(&mut self, entity: EntityId) -> Option<&mut Actor<T>> {
        self.index_of(entity).map(|index| &mut self.actors[index])
    }

    /// Replaces any actor of the same entity.
    pub fn insert(&mut self, entity: EntityId, code: Arc<Code>, history: History, side: T) {
        self.remove(entity);
        let engine = code.engine.as_ref().map(|(wanted, make)| {
            self.engines.iter().position(|(id, _)| id == wanted).unwrap_or_else(|| {
                self.engines.push((*wanted, make()));
                self.engines.len() - 1
            })
        });
        let (touches_others, (lacks_world, awaits_engine, reported)) = (engine.is_some(), Default::default());
        let actor = Actor {
            entity,
            code,
            history,
            side,
            lacks_world,
            engine,
            touches_others,
            awaits_engine,
            reported,
        };
        self.actors.insert(self.actors.partition_point(|other| other.entity < entity), actor);
    }

    pub fn remove(&mut self, entity: EntityId) -> Option<Actor<T>> {
        self.edits.retain(|edit| edit.entity != entity);
        self.index_of(entity).map(|index| self.actors.remove(index))
    }

    pub fn report(&mut self, entity: EntityId, fault: ModelFault) {
        if let Some(index) = self.index_of(entity) {
            self.actors[index].report(fault, &mut self.output);
        }
    }

    /// Rewinds every actor that a change at `moment` may have affected.
    pub fn rewind_touching(&mut self, moment: Moment) {
        for actor in self.actors.iter_mut().filter(|actor| actor.touches_others) {
            actor.history.rewind(moment);
        }
    }

    /// Runs every planned move that ends by `until`.
    pub fn run(&mut self, until: Moment, context: Context<'_>) {
        for actor in &mut self.actors {
            actor.lacks_world = !context.worlds.contains(actor.code.world);
            if actor.lacks_world {
                actor.report(ModelFault::MissingWorld(actor.code.world_name), &mut self.output);
            }
        }
        let reached = self.reached;
        while let Some(first) = self.actors.iter().filter_map(|actor| actor.history.next()).min()
            && first <= until
        {
            let end = until.min((first - 1).next_tick());
            let steps = self.run_round(end, context);
            self.output.replayed_steps += if first <= reached { steps } else { 0 };
            self.reached = self.reached.max(first);
        }
    }

    /// Runs one move of each actor that has one ending by `end`, and counts the steps.
    fn run_round(&mut self, end: Moment, context: Context<'_>) -> u64 {
        let mut steps = 0;
        let mut edited = Vec::new();
        for index in 0..self.actors.len() {
            let actor = &mut self.actors[index];
            if actor.history.next().is_none_or(|next| next > end) {
                continue;
            }
            actor.awaits_engine = actor.engine.is_some();
            if let Some((start, mark)) = actor.history.advance() {
                let is_due = |edit: &Edit| {
                    edit.entity == actor.entity && start < edit.moment && edit.moment <= mark.end
                };
                for (place, _) in self.edits.iter().enumerate().filter(|(_, edit)| is_due(edit)) {
                    edited.push((index, place));
                }
                self.step_actor(index, start, mark, context);
                steps += 1;
            }
        }
        for engine in 0..self.engines.len() {
            self.step_engine(engine, end, context);
        }
        for (actor, edit) in edited {
            (self.edits[edit].apply)(&mut self.actors[actor].history);
        }
        steps
    }

    fn step_actor(&mut self, index: usize, start: Moment, mark: Mark, context: Context<'_>) {
        let Context { clock, worlds, outside, .. } = context;
        let (before, [actor, after @ ..]) = self.actors.split_at_mut(index) else { return };
        let scene = Scene {
            actors: [before, after],
            outside,
            clock,
            moment: start,
            was_consulted: Cell::new(false),
            lacked_a_kind: Cell::new(false),
        };
        let seconds = clock.seconds(mark.end - start);
        let (sub_steps, sub_step_seconds) = match actor.code.stepping {
            Stepping::Fixed => (1, seconds),
            Stepping::Variable { max_step } => {
                let count = (seconds / max_step.as_secs_f64()).ceil().max(1.0);
                (count as u32, seconds / count)
            }
        };
        let is_guess = mark.input_age > 0 && actor.code.takes_input;
        let call = Call {
            entity: actor.entity,
            tick: mark.end.tick(),
            sub_steps,
            sub_step_seconds,
            input_age: is_guess.then(|| Duration::from_secs_f64(clock.seconds(mark.input_age.into()))),
            worlds,
            surroundings: &scene,
        };
        if let Some(outcome) = actor.history.frames.step(actor.history.cursor(), &call) {
            actor.take_outcome(*outcome, &mut self.output);
        }
        actor.touches_others |= scene.was_consulted.get();
        if scene.lacked_a_kind.get() {
            actor.report(ModelFault::UnknownKind, &mut self.output);
        }
        actor.undo_if_invalid(&mut self.output);
    }

    fn step_engine(&mut self, index: usize, end: Moment, context: Context<'_>) {
        let engine = &mut self.engines[index].1;
        let is_member = |actor: &&mut Actor<T>| actor.awaits_engine && actor.engine == Some(index);
        for actor in self.actors.iter_mut().filter(is_member) {
            engine.gather(actor.entity, &actor.history);
        }
        engine.step(end, context.clock.seconds(TICK), context.oldest, context.worlds);
        for actor in self.actors.iter_mut().filter(is_member) {
            engine.scatter(&mut actor.history);
            actor.awaits_engine = false;
        }
    }
}
