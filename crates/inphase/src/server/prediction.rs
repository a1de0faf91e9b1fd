//! What a server's game does with models: read and change state, give input, raise cues and set the pace.

use std::any::Any;

use super::Server;
use crate::error::Error;
use crate::ids::EntityId;
use crate::model::{CuePolicy, MAX_TIME_SCALE, Model, Tick, WireCue};
use crate::schema::within;

/// Far more changes than are ever waiting for their tick. The tick may come from a client.
const MAX_WAITING_EDITS: usize = 4096;
/// More than any client leads by. A later tick is brought forward to this.
const MAX_EDIT_TICKS_AHEAD: i64 = 256;

impl Server {
    /// The last tick that models have been stepped to.
    pub fn tick(&self) -> Tick {
        self.models.referee.tick()
    }

    /// The `State` of an entity that the server steps.
    pub fn state<M: Model>(&self, id: EntityId) -> Result<&M::State, Error> {
        self.models.referee.stage.read::<M>(id).map(|(state, _)| state)
    }

    /// The `Aux` of an entity that the server steps.
    pub fn aux<M: Model>(&self, id: EntityId) -> Result<&M::Aux, Error> {
        self.models.referee.stage.read::<M>(id).map(|(_, aux)| aux)
    }

    /// Changes `State` or `Aux` now, as a knock-back or a speed buff does. Each client that steps the entity is
    /// told with the next update, and replays once.
    pub fn edit<M: Model>(
        &mut self,
        id: EntityId,
        change: impl FnOnce(&mut M::State, &mut M::Aux),
    ) -> Result<(), Error> {
        self.models.referee.stage.edit::<M>(id, change)?;
        self.models.referee.note_edit(id);
        Ok(())
    }

    /// As [`edit`](Self::edit), after the step of `tick`, or now if that has passed. A client that made the same
    /// [edit](crate::Client::edit) at that tick needs no replay.
    pub fn edit_at<M: Model>(
        &mut self,
        id: EntityId,
        tick: Tick,
        change: impl Fn(&mut M::State, &mut M::Aux) + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let tick = tick.min(Tick::new(self.tick().number() + MAX_EDIT_TICKS_AHEAD));
        let stage = &mut self.models.referee.stage;
        if !stage.is_before::<M>(id, tick)? {
            return self.edit::<M>(id, change);
        }
        Error::unless_within(stage.edits.len() + 1, MAX_WAITING_EDITS, "edits waiting for their tick")?;
        stage.edit_at::<M>(id, tick.into(), change);
        Ok(())
    }

    /// Gives the input of an entity that no client controls, as a bot or an autopilot does.
    pub fn set_input<M: Model>(&mut self, id: EntityId, input: M::Input) -> Result<(), Error> {
        let stage = &mut self.models.referee.stage;
        if stage.get(id).is_some_and(|actor| actor.side.controller().is_some()) {
            return Err(Error::Predicted(id));
        }
        stage.set_input::<M>(id, input)
    }

    /// Raises a cue of any entity, with no model, at the instant of the last update.
    pub fn raise_cue(&mut self, id: EntityId, bytes: &[u8], policy: CuePolicy) -> Result<(), Error> {
        self.world.find(id)?;
        self.deal_cue(WireCue::from_game(id, self.frame_time, bytes)?, policy);
        Ok(())
    }

    /// Slows every model to this many simulated seconds for each real second, from 0 (paused) to 1.
    pub fn set_time_scale(&mut self, scale: f64) -> Result<(), Error> {
        within("the time scale", scale, 0.0..=MAX_TIME_SCALE).map_err(Error::InvalidConfig)?;
        let referee = &mut self.models.referee;
        if scale != referee.clock.anchor.scale {
            referee.set_anchor(self.frame_time, referee.reached, scale);
            self.flush_models();
        }
        Ok(())
    }

    /// Keeps a [`Model::World`] for every step to borrow, in place of any other of its type.
    pub fn set_world<W: Any + Send + Sync>(&mut self, world: W) {
        self.models.worlds.set(world);
    }

    /// The world of this type that [`set_world`](Self::set_world) was given.
    pub fn world_mut<W: Any>(&mut self) -> Option<&mut W> {
        self.models.worlds.get_mut()
    }
}
