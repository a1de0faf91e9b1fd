//! Every entity that this peer steps, run together tick by tick.
//!
//! This one loop serves the server, prediction, replay and simulated views. When an entity is rewound, so is
//! each one that has looked at another or shares an engine, so entities that touch always replay together.

use std::any::TypeId;
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use super::code::ModelCode;
use super::combat::Viewpoint;
use super::definition::Model;
use super::entries::{Call, Entries};
use super::history::{History, Mark};
use super::physics::AnyEngine;
use super::scene::{KnownEntities, Scene};
use super::simulated::{Publication, SimulatedEntity, StepOutput};
use super::tick::{Moment, TICK, Tick, TickClock};
use super::worlds::StepWorlds;
use crate::error::{Error, ModelFault};
use crate::ids::EntityId;
use crate::limits::MAX_INPUT_BYTES;
use crate::motion::{InvalidMotion, Signal};
use crate::schema::Stepping;

type ApplyEdit = Box<dyn Fn(&mut History) -> Result<(), InvalidMotion> + Send + Sync>;

/// A change from outside `step`, made again whenever its moment is replayed.
pub(crate) struct Edit {
    pub entity: EntityId,
    pub moment: Moment,
    pub apply: ApplyEdit,
}

#[derive(Clone, Copy)]
pub(crate) struct StepContext<'a> {
    pub clock: &'a TickClock,
    pub worlds: StepWorlds<'a>,
    pub known: &'a dyn KnownEntities,
    /// How far back a client may rewind. The server never does.
    pub oldest: Option<Moment>,
    /// On a client, the moment at which the last frame drew the entities that it steps.
    pub drawn_at: Option<Moment>,
}

pub(crate) struct Simulation<T> {
    /// In the order of their ids, which is the order of stepping on every peer.
    pub entities: Vec<SimulatedEntity<T>>,
    pub edits: Vec<Edit>,
    pub output: StepOutput,
    engines: Vec<(TypeId, Box<dyn AnyEngine>)>,
    /// The end of the latest step ever run.
    reached: Moment,
}

/// Proof that the simulation steps an entity with the model `M`. It holds until an entity is added or removed.
pub(crate) struct Stepped<M>(usize, PhantomData<M>);

impl<M> Clone for Stepped<M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M> Copy for Stepped<M> {}

impl<T> Simulation<T> {
    pub fn new() -> Self {
        let (entities, edits, engines) = Default::default();
        Self { entities, edits, output: StepOutput::default(), engines, reached: Moment::default() }
    }

    pub fn index_of(&self, entity: EntityId) -> Option<usize> {
        self.entities.binary_search_by_key(&entity, |simulated| simulated.id).ok()
    }

    pub fn get(&self, entity: EntityId) -> Option<&SimulatedEntity<T>> {
        Some(&self.entities[self.index_of(entity)?])
    }

    pub fn get_mut(&mut self, entity: EntityId) -> Option<&mut SimulatedEntity<T>> {
        self.index_of(entity).map(|index| &mut self.entities[index])
    }

    /// Replaces any earlier history of the entity.
    pub fn insert(&mut self, entity: EntityId, code: Arc<ModelCode>, history: History, side: T) {
        self.remove(entity);
        let engine = code.engine.as_ref().map(|(wanted, make)| {
            self.engines.iter().position(|(id, _)| id == wanted).unwrap_or_else(|| {
                self.engines.push((*wanted, make()));
                self.engines.len() - 1
            })
        });
        let simulated = SimulatedEntity::new(entity, code, history, engine, side);
        self.entities.insert(self.entities.partition_point(|other| other.id < entity), simulated);
    }

    pub fn remove(&mut self, entity: EntityId) -> Option<SimulatedEntity<T>> {
        self.edits.retain(|edit| edit.entity != entity);
        self.index_of(entity).map(|index| self.entities.remove(index))
    }

    pub fn report(&mut self, entity: EntityId, fault: ModelFault) {
        if let Some(index) = self.index_of(entity) {
            self.entities[index].report(fault, &mut self.output);
        }
    }

    /// Writes the model's signals into `values`, which has a place for each of the kind's `signals`. They are those of
    /// the publication, or else the newest. Returns whether there are any.
    pub fn write_signals(
        &mut self,
        entity: EntityId,
        publication: Option<&Publication>,
        signals: &[Signal],
        values: &mut [f64],
    ) -> bool {
        let Some(index) =
            self.index_of(entity).filter(|&index| !self.entities[index].code.signals.is_empty())
        else {
            return false;
        };
        self.entities[index].write_signals(publication, signals, values, &mut self.output);
        true
    }

    /// Rewinds every entity that a change at `moment` may have affected.
    pub fn rewind_touching(&mut self, moment: Moment) {
        for simulated in self.entities.iter_mut().filter(|simulated| simulated.touches_others) {
            simulated.history.rewind(moment);
        }
    }

    /// Runs every planned move that ends by `until`.
    pub fn run(&mut self, until: Moment, context: StepContext<'_>) {
        for simulated in &mut self.entities {
            simulated.lacks_world = !context.worlds.contains(simulated.code.world);
            if simulated.lacks_world {
                simulated.report(ModelFault::MissingWorld(simulated.code.world_name), &mut self.output);
            }
        }
        let reached = self.reached;
        while let Some(first) = self.entities.iter().filter_map(|simulated| simulated.history.next()).min()
            && first <= until
        {
            let end = until.min((first - 1).next_tick());
            let steps = self.run_round(end, context);
            self.output.replayed_steps += if first <= reached { steps } else { 0 };
            self.reached = self.reached.max(first);
        }
    }

    /// Tries the moves that an entity has yet to run, only so that their sights are recorded before they are sent.
    pub fn look_ahead(&mut self, index: usize, context: StepContext<'_>) {
        let (cursor, output) = (self.entities[index].history.cursor(), &mut self.output);
        let kept = (output.cues.len(), output.hits.len(), output.launches.len());
        while self.entities[index].history.next().is_some() {
            if let Some((start, mark)) = self.entities[index].history.advance() {
                self.step_entity(index, start, mark, context);
            }
        }
        self.entities[index].history.return_to(cursor);
        self.output.cues.truncate(kept.0);
        self.output.hits.truncate(kept.1);
        self.output.launches.truncate(kept.2);
    }

    /// Runs one move of each entity that has one ending by `end`, and counts the steps.
    fn run_round(&mut self, end: Moment, context: StepContext<'_>) -> u64 {
        let mut steps = 0;
        let mut edited = Vec::new();
        for index in 0..self.entities.len() {
            let simulated = &mut self.entities[index];
            if simulated.history.next().is_none_or(|next| next > end) {
                continue;
            }
            simulated.awaits_engine = simulated.engine.is_some();
            if let Some((start, mark)) = simulated.history.advance() {
                let is_due = |edit: &Edit| {
                    edit.entity == simulated.id && start < edit.moment && edit.moment <= mark.end
                };
                for (place, _) in self.edits.iter().enumerate().filter(|(_, edit)| is_due(edit)) {
                    edited.push((index, place));
                }
                self.step_entity(index, start, mark, context);
                steps += 1;
            }
        }
        for engine in 0..self.engines.len() {
            self.step_engine(engine, end, context);
        }
        for (index, edit) in edited {
            if (self.edits[edit].apply)(&mut self.entities[index].history).is_err() {
                self.entities[index].report(ModelFault::InvalidMotion, &mut self.output);
            }
        }
        steps
    }

    fn step_entity(&mut self, index: usize, start: Moment, mark: Mark, context: StepContext<'_>) {
        let StepContext { clock, worlds, known, drawn_at, .. } = context;
        let (before, [simulated, after @ ..]) = self.entities.split_at_mut(index) else { return };
        let scene = Scene {
            others: [before, after],
            known,
            clock,
            moment: start,
            was_consulted: Cell::new(false),
            lacked_a_kind: Cell::new(false),
        };
        let seconds = clock.seconds(mark.end - start);
        let (sub_steps, sub_step_seconds) = match simulated.code.stepping {
            Stepping::Fixed => (1, seconds),
            Stepping::Variable { max_step } => {
                let count = (seconds / max_step.as_secs_f64()).ceil().max(1.0);
                (count as u32, seconds / count)
            }
        };
        let is_guess = mark.input_age > 0 && simulated.code.takes_input;
        let call = Call {
            entity: simulated.id,
            tick: mark.end.tick(),
            sub_steps,
            sub_step_seconds,
            input_age: is_guess.then(|| Duration::from_secs_f64(clock.seconds(mark.input_age.into()))),
            worlds,
            surroundings: &scene,
            viewpoint: Viewpoint { targets: known, clock, start, end: mark.end, drawn_at },
        };
        let SimulatedEntity { history, shooter, .. } = simulated;
        shooter.launched_before = mark.launches;
        if let Some(outcome) = history.entries.step(history.cursor(), &call, shooter) {
            simulated.take_outcome(*outcome, clock, &mut self.output);
        }
        if simulated.shooter.is_active {
            simulated.take_shots(&mut self.output);
        }
        simulated.touches_others |= scene.was_consulted.get();
        if scene.lacked_a_kind.get() {
            simulated.report(ModelFault::UnknownKind, &mut self.output);
        }
        simulated.undo_if_invalid(&mut self.output);
    }

    fn step_engine(&mut self, index: usize, end: Moment, context: StepContext<'_>) {
        let engine = &mut self.engines[index].1;
        let is_member =
            |simulated: &&mut SimulatedEntity<T>| simulated.awaits_engine && simulated.engine == Some(index);
        for simulated in self.entities.iter_mut().filter(is_member) {
            engine.gather(simulated.id, &simulated.history);
        }
        engine.step(end, context.clock.seconds(TICK), context.oldest, context.worlds);
        for simulated in self.entities.iter_mut().filter(is_member) {
            engine.scatter(&mut simulated.history);
            simulated.awaits_engine = false;
            simulated.undo_if_invalid(&mut self.output);
        }
    }
}

/// A game's typed access, which is the same on a client and on the server.
impl<T> Simulation<T> {
    pub fn find<M: Model>(&self, entity: EntityId) -> Option<Stepped<M>> {
        let index = self.index_of(entity)?;
        (self.entities[index].code.type_id == TypeId::of::<M>()).then_some(Stepped(index, PhantomData))
    }

    pub fn read<M: Model>(&self, stepped: Stepped<M>) -> (&M::State, &M::Aux) {
        let history = &self.entities[stepped.0].history;
        let entry = &typed::<M>(history).entries[history.cursor()];
        (&entry.state, &entry.aux)
    }

    pub fn state_at<M: Model>(&self, stepped: Stepped<M>, moment: Moment) -> M::State {
        let history = &self.entities[stepped.0].history;
        let (Entries { model, entries, .. }, (from, to, fraction)) =
            (typed::<M>(history), history.around(moment));
        model.interpolate(&entries[from].state, &entries[to].state, fraction)
    }

    pub fn set_input<M: Model>(&mut self, stepped: Stepped<M>, input: M::Input) -> Result<(), Error> {
        let simulated = &mut self.entities[stepped.0];
        if simulated.lacks_world {
            return Err(ModelFault::MissingWorld(simulated.code.world_name).into());
        }
        if !typed_mut::<M>(&mut simulated.history).set_own_input(input) {
            return Err(Error::Limit { what: "bytes in an input", limit: MAX_INPUT_BYTES });
        }
        Ok(())
    }

    /// The end of the entity's last move.
    pub fn current<M>(&self, stepped: Stepped<M>) -> Moment {
        self.entities[stepped.0].history.current()
    }

    /// Changes the current entry, unless that would leave its motion invalid.
    pub fn edit<M: Model>(
        &mut self,
        stepped: Stepped<M>,
        change: impl FnOnce(&mut M::State, &mut M::Aux),
    ) -> Result<(), InvalidMotion> {
        edit_current::<M>(&mut self.entities[stepped.0].history, change)
    }

    /// Has `change` made each time that the step which reaches `tick` is run.
    pub fn edit_at<M: Model>(
        &mut self,
        stepped: Stepped<M>,
        tick: Tick,
        change: impl Fn(&mut M::State, &mut M::Aux) + Send + Sync + 'static,
    ) {
        let apply = Box::new(move |history: &mut History| edit_current::<M>(history, &change));
        self.edits.push(Edit { entity: self.entities[stepped.0].id, moment: tick.into(), apply });
    }
}

fn edit_current<M: Model>(
    history: &mut History,
    change: impl FnOnce(&mut M::State, &mut M::Aux),
) -> Result<(), InvalidMotion> {
    let cursor = history.cursor();
    typed_mut::<M>(history).edit(cursor, change)
}

fn typed<M: Model>(history: &History) -> &Entries<M> {
    history.typed().expect("a Stepped<M> is made only for an entity whose model is M")
}

fn typed_mut<M: Model>(history: &mut History) -> &mut Entries<M> {
    history.typed_mut().expect("a Stepped<M> is made only for an entity whose model is M")
}
