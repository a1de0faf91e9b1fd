//! What a client's game does with models: spawn, give input, read and change state, and raise cues.

use std::any::Any;
use std::time::Duration;

use super::Client;
use super::replica::Replica;
use crate::error::Error;
use crate::ids::{Authority, EntityId};
use crate::model::{CuePolicy, Model, PredictionStats, Role, Spawn, Tick, Up, WireCue};
use crate::motion::Motion;
use crate::session::check_payload;
use crate::view::View;

impl Client {
    /// Spawns an entity that this client predicts and the server moves, such as its player or a projectile.
    ///
    /// It is stepped from this tick on, and the server starts it at the same tick, so their paths match. If the
    /// server refuses, [`ClientEvent::SpawnRefused`](super::ClientEvent::SpawnRefused) says why.
    pub fn spawn_predicted(&mut self, kind: &str, motion: Motion, payload: &[u8]) -> Result<EntityId, Error> {
        let client = self.joined_id()?;
        let format = self.catalog.format_named(kind)?;
        let code = format.kind.code().ok_or_else(|| Error::NoModel(kind.to_owned()))?.clone();
        motion.validate()?;
        check_payload(payload)?;
        let entity = EntityId { spawner: client.0, serial: self.next_serial };
        self.next_serial = self.next_serial.wrapping_add(1);

        let (now, predictor) = (self.now(), &mut self.models.predictor);
        let moment = predictor.spawn_moment(now, &self.clock.stats());
        let born = predictor.clock.time_of(moment).min(now) - Duration::from_secs(1);
        let replica =
            Replica::new(format, payload.to_vec(), born, Authority::Predicted(client), Duration::ZERO);
        self.replicas.insert(entity, replica);
        let spawn = Spawn { entity, kind: format.index, moment, motion, payload: payload.to_vec() };
        predictor.outgoing.push(Up::Spawn(Box::new(spawn)));
        predictor.start(entity, code.clone(), code.start(&motion, moment, false), Role::Controller);
        self.flush_models();
        Ok(entity)
    }

    /// The entities that this client predicts or owns, in the order of their ids.
    pub fn controlled(&self) -> impl Iterator<Item = EntityId> {
        self.replicas.iter().map(|(&id, _)| id).filter(|&id| self.controls(id))
    }

    /// Gives the input of an entity that this client controls. Call it each frame, before
    /// [`update`](Self::update); until the next call, its [held part](Model::held_input) repeats.
    pub fn set_input<M: Model>(&mut self, id: EntityId, input: M::Input) -> Result<(), Error> {
        self.check_control(id)?;
        self.models.predictor.stage.set_input::<M>(id, input)
    }

    /// The newest `State` of an entity that this client steps.
    pub fn state<M: Model>(&self, id: EntityId) -> Result<&M::State, Error> {
        self.models.predictor.stage.read::<M>(id).map(|(state, _)| state)
    }

    /// The newest `Aux` of an entity that this client steps.
    pub fn aux<M: Model>(&self, id: EntityId) -> Result<&M::Aux, Error> {
        self.models.predictor.stage.read::<M>(id).map(|(_, aux)| aux)
    }

    /// The `State` at the instant shown, as [`Model::interpolate`] blends it.
    pub fn shown_state<M: Model>(&self, id: EntityId) -> Result<M::State, Error> {
        self.models.predictor.stage.state_at::<M>(id, self.models.predictor.shown_moment())
    }

    /// Changes `State` or `Aux` of an entity that this client controls, now and in every replay of this tick.
    /// With variable steps, the change is made as the tick ends.
    ///
    /// For a predicted entity it is a prediction: pass the tick returned to the server's
    /// [`edit_at`](crate::Server::edit_at), or the server's next word undoes it.
    pub fn edit<M: Model>(
        &mut self,
        id: EntityId,
        change: impl Fn(&mut M::State, &mut M::Aux) + Send + Sync + 'static,
    ) -> Result<Tick, Error> {
        self.check_control(id)?;
        self.models.predictor.stage.edit_at_tick::<M>(id, change)
    }

    /// The server's latest [notes](crate::model::Step::debug) on an entity that this client predicts, oldest first.
    #[cfg(feature = "debug-buffer")]
    pub fn debug_notes<M: Model>(&self, id: EntityId) -> impl Iterator<Item = (Tick, M::Debug)> {
        self.models.predictor.notes(id)
    }

    /// Raises a cue of an entity that this client owns, with no model, at the instant of the last update.
    pub fn raise_cue(&mut self, id: EntityId, bytes: &[u8], policy: CuePolicy) -> Result<(), Error> {
        self.tenure(id)?;
        self.models.predictor.raise(WireCue::from_game(id, self.now(), bytes)?, policy);
        self.flush_models();
        Ok(())
    }

    /// Runs each input this long after it is given, which shortens every replay by as much.
    ///
    /// It can change at any time, and eases in. Delay beyond the lead would gain nothing and is not applied.
    pub fn set_input_delay(&mut self, delay: Duration) {
        self.models.predictor.pace.wanted_delay_s = delay.as_secs_f64();
    }

    /// The simulated seconds for each real second, as the server last [set](crate::Server::set_time_scale) them.
    pub fn time_scale(&self) -> f64 {
        self.models.predictor.clock.anchor.scale
    }

    /// How prediction is going.
    pub fn prediction_stats(&self) -> PredictionStats {
        self.models.predictor.stats
    }

    /// Keeps a [`Model::World`] for every step to borrow, in place of any other of its type.
    pub fn set_world<W: Any + Send + Sync>(&mut self, world: W) {
        self.models.worlds.set(world);
    }

    /// The world of this type that [`set_world`](Self::set_world) was given.
    pub fn world_mut<W: Any>(&mut self) -> Option<&mut W> {
        self.models.worlds.get_mut()
    }

    /// Whether this client predicts or owns an entity: whether it is among the [`controlled`](Self::controlled).
    pub fn controls(&self, id: EntityId) -> bool {
        self.replicas.contains_key(&id)
            && (self.tenures.contains_key(&id) || self.models.predictor.role(id) == Some(Role::Controller))
    }

    fn check_control(&self, id: EntityId) -> Result<(), Error> {
        self.replicas.get(&id).ok_or(Error::UnknownEntity(id))?;
        self.controls(id).then_some(()).ok_or(Error::NotAuthority(id))
    }

    pub(super) fn check_simulated(&self, id: EntityId, view: View) -> Result<(), Error> {
        match self.replicas.get(&id).map(|replica| self.catalog.format(replica.kind).kind) {
            Some(kind) if view == View::Simulated && !kind.simulated_by_viewers => {
                Err(Error::NotSimulated(kind.name.clone()))
            }
            _ => Ok(()),
        }
    }
}
