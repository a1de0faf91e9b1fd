//! A game's typed access to the entities on a stage, which is the same on a client and on the server.

use std::any::type_name;

use super::frames::Frames;
use super::history::History;
use super::limits::MAX_INPUT_BYTES;
use super::stage::{Edit, Stage};
use super::tick::Moment;
use super::{Model, ModelFault, Tick};
use crate::{EntityId, Error};

fn not_stepped<M>(entity: EntityId) -> Error {
    Error::NotStepped { entity, model: type_name::<M>() }
}

impl<T> Stage<T> {
    fn typed<M: Model>(&self, entity: EntityId) -> Result<(&Frames<M>, &History), Error> {
        let typed = self.get(entity).and_then(|actor| Some((actor.history.typed()?, &actor.history)));
        typed.ok_or(not_stepped::<M>(entity))
    }

    fn typed_mut<M: Model>(&mut self, entity: EntityId) -> Result<&mut Frames<M>, Error> {
        self.get_mut(entity).and_then(|actor| actor.history.typed_mut()).ok_or(not_stepped::<M>(entity))
    }

    pub fn set_input<M: Model>(&mut self, entity: EntityId, input: M::Input) -> Result<(), Error> {
        if let Some(actor) = self.get(entity).filter(|actor| actor.lacks_world) {
            return Err(ModelFault::MissingWorld(actor.code.world_name).into());
        }
        let fits = self.typed_mut::<M>(entity)?.set_own_input(input);
        fits.then_some(()).ok_or(Error::Limit { what: "bytes in an input", limit: MAX_INPUT_BYTES })
    }

    pub fn read<M: Model>(&self, entity: EntityId) -> Result<(&M::State, &M::Aux), Error> {
        let (typed, history) = self.typed::<M>(entity)?;
        let frame = &typed.frames[history.cursor()];
        Ok((&frame.state, &frame.aux))
    }

    pub fn state_at<M: Model>(&self, entity: EntityId, moment: Moment) -> Result<M::State, Error> {
        let (typed, history) = self.typed::<M>(entity)?;
        let (from, to, fraction) = history.around(moment);
        Ok(typed.model.interpolate(&typed.frames[from].state, &typed.frames[to].state, fraction))
    }

    /// Changes the current frame.
    pub fn edit<M: Model>(
        &mut self,
        entity: EntityId,
        change: impl FnOnce(&mut M::State, &mut M::Aux),
    ) -> Result<(), Error> {
        let cursor = self.typed::<M>(entity)?.1.cursor();
        self.typed_mut::<M>(entity)?.edit(cursor, change);
        Ok(())
    }

    /// Makes `change` at the end of the current tick, where another peer can make it too, and in each replay.
    pub fn edit_at_tick<M: Model>(
        &mut self,
        entity: EntityId,
        change: impl Fn(&mut M::State, &mut M::Aux) + Send + Sync + 'static,
    ) -> Result<Tick, Error> {
        let tick = self.typed::<M>(entity)?.1.current().tick();
        if !self.is_before::<M>(entity, tick)? {
            self.edit::<M>(entity, &change)?;
        }
        self.edit_at::<M>(entity, tick.into(), change);
        Ok(tick)
    }

    /// Has `change` made each time that the step which reaches `moment` is run.
    pub fn edit_at<M: Model>(
        &mut self,
        entity: EntityId,
        moment: Moment,
        change: impl Fn(&mut M::State, &mut M::Aux) + Send + Sync + 'static,
    ) {
        let apply = move |history: &mut History| {
            let cursor = history.cursor();
            if let Some(typed) = history.typed_mut::<M>() {
                typed.edit(cursor, &change);
            }
        };
        self.edits.push(Edit { entity, moment, apply: Box::new(apply) });
    }

    /// Whether the entity has yet to reach `tick`.
    pub fn is_before<M: Model>(&self, entity: EntityId, tick: Tick) -> Result<bool, Error> {
        Ok(self.typed::<M>(entity)?.1.current() < tick.into())
    }
}
