//! Steps every model on its controller's inputs. What it works out is authoritative.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use super::input_buffer::InputBuffer;
use super::roster::Roster;
use crate::ids::{ClientId, EntityId};
use crate::model::{
    Anchor, History, KnownEntities, ModelCode, ModelWorlds, Moment, Shooter, SimulatedEntity, Simulation,
    StateChecksum, StepContext, TICK, Tick, TickClock,
};
use crate::protocol::Run;
use crate::time::SharedTime;

/// A server that is further behind sheds the time, rather than fall behind for good by trying to catch up.
const MAX_CATCH_UP: Duration = Duration::from_millis(500);
/// How long a controlled entity's entries are kept, to check the checksums that come late.
const CHECKSUM_PATIENCE: Duration = Duration::from_millis(250);

/// How a controller's prediction last compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Agreement {
    Exact,
    /// Different, but in the same place.
    Near,
    Far,
}

/// What the server keeps for each entity that it steps.
pub(crate) struct ServerSide {
    /// Counts the game's changes to its state, which no prediction can have foreseen.
    pub edits: u32,
    pub agreement: Agreement,
    controller: Option<(ClientId, InputBuffer)>,
    /// For a projectile, the client that fired it.
    shooter: Option<ClientId>,
}

impl ServerSide {
    pub fn controller(&self) -> Option<ClientId> {
        self.controller.as_ref().map(|(client, _)| *client)
    }

    /// The client that predicts the entity, and whose view its casts see.
    pub fn player(&self) -> Option<ClientId> {
        self.controller().or(self.shooter)
    }
}

pub(crate) struct ServerSimulation {
    pub models: Simulation<ServerSide>,
    pub clock: TickClock,
    pub worlds: ModelWorlds,
    /// The moment of the last update.
    reached: Moment,
}

impl ServerSimulation {
    pub fn new(tick_rate_hz: f64, worlds: ModelWorlds) -> Self {
        Self {
            models: Simulation::new(),
            clock: TickClock::new(tick_rate_hz),
            worlds,
            reached: Moment::default(),
        }
    }

    /// `expects_move` if the controller has been sending moves since the history's start.
    pub fn start(
        &mut self,
        entity: EntityId,
        code: Arc<ModelCode>,
        history: History,
        controller: Option<ClientId>,
        expects_move: bool,
    ) {
        // An engine steps all its members at once, so it cannot wait for one.
        let opened = code.engine.is_none().then_some(self.reached);
        let controller =
            controller.map(|client| (client, InputBuffer::new(history.current(), opened, expects_move)));
        self.models.insert(
            entity,
            code,
            history,
            ServerSide { edits: 0, agreement: Agreement::Exact, controller, shooter: None },
        );
    }

    pub fn start_projectile(
        &mut self,
        entity: EntityId,
        code: Arc<ModelCode>,
        history: History,
        shooter: Shooter,
        player: Option<ClientId>,
    ) {
        self.start(entity, code, history, None, false);
        if let Some(simulated) = self.models.get_mut(entity) {
            (simulated.shooter, simulated.side.shooter) = (shooter, player);
        }
    }

    pub fn tick(&self) -> Tick {
        self.reached.floor(TICK).tick()
    }

    /// When the next tick is due, if anything is being stepped.
    pub fn next_tick_time(&self) -> Option<SharedTime> {
        let is_running = !self.models.entities.is_empty() && !self.clock.is_paused();
        is_running.then(|| self.clock.time_of(self.reached.next_tick()))
    }

    /// The time up to which the entity's controller may have predicted it.
    pub fn input_reach(&self, entity: EntityId) -> Option<SharedTime> {
        let (_, inputs) = self.models.get(entity)?.side.controller.as_ref()?;
        Some(self.clock.time_of(inputs.reach(self.reached, &self.clock)))
    }

    pub fn note_edit(&mut self, entity: EntityId) {
        if let Some(simulated) = self.models.get_mut(entity) {
            simulated.side.edits = simulated.side.edits.wrapping_add(1);
        }
    }

    pub fn set_time_scale(&mut self, now: SharedTime, scale: f64) {
        self.clock.anchor = Anchor { time: now, moment: self.reached, scale };
    }

    /// Returns the end of the run's last move, unless the client does not control the entity.
    pub fn receive_moves(&mut self, client: ClientId, run: &Run) -> Option<Moment> {
        let simulated =
            self.models.get_mut(run.entity).filter(|each| each.code.is_fixed() == run.is_fixed)?;
        let (_, inputs) =
            simulated.side.controller.as_mut().filter(|(controller, _)| *controller == client)?;
        inputs.receive(run, self.reached, &self.clock);
        run.moves.last().map(|last| last.end)
    }

    /// Runs every tick that is due at `now`.
    pub fn step(
        &mut self,
        now: SharedTime,
        lent: &[&dyn Any],
        known: &dyn KnownEntities,
        roster: &mut Roster,
    ) {
        self.keep_pace(now);
        self.plan(roster);
        self.hand_out_sights(roster);
        let worlds = self.worlds.with(lent);
        let context = StepContext { clock: &self.clock, worlds, known, oldest: None, drawn_at: None };
        self.models.run(Moment::MAX, context);
        self.retire_edits();
        self.compare_checksums(roster);
    }

    /// Ticks go on from where they were, whether the clock has stepped back or leapt ahead.
    fn keep_pace(&mut self, now: SharedTime) {
        let (due, most) = (self.clock.moment_at(now), self.clock.real_span(MAX_CATCH_UP).max(TICK));
        if (due - self.reached).abs() > most && !self.models.entities.is_empty() {
            let moment = due.clamp(self.reached, self.reached + most);
            self.clock.anchor = Anchor { time: now, moment, ..self.clock.anchor };
        }
        self.reached = self.clock.moment_at(now);
    }

    fn plan(&mut self, roster: &mut Roster) {
        let patience = self.clock.real_span(CHECKSUM_PATIENCE);
        for SimulatedEntity { code, history, published, side, .. } in &mut self.models.entities {
            let Some((client, inputs)) = side.controller.as_mut().filter(|_| code.takes_input) else {
                history.forget_before(published.through);
                while history.planned().next_tick() <= self.reached {
                    history.plan_own_input(history.planned().next_tick());
                }
                continue;
            };
            history.forget_before(published.through - patience);
            let late_inputs = inputs.plan(history, code.is_fixed(), self.reached, &self.clock);
            if let Some(player) = roster.get_mut(*client) {
                player.feedback.late_inputs += late_inputs;
            }
        }
    }

    /// A sight that has missed its step goes to the next, as its input does.
    fn hand_out_sights(&mut self, roster: &mut Roster) {
        for SimulatedEntity { id, history, shooter, side, .. } in &mut self.models.entities {
            let Some((player, next)) =
                side.player().and_then(|client| roster.get_mut(client)).zip(history.next())
            else {
                continue;
            };
            shooter.forget_through(history.current());
            for (end, sight) in player.sights.take(*id, history.planned()) {
                let late_s = self.clock.time_of(end.max(next)).secs_since(self.clock.time_of(end));
                shooter.sights.insert(end.max(next), sight.later_by(late_s));
            }
        }
    }

    fn retire_edits(&mut self) {
        for edit in std::mem::take(&mut self.models.edits) {
            if self
                .models
                .get(edit.entity)
                .is_some_and(|simulated| simulated.history.current() >= edit.moment)
            {
                self.note_edit(edit.entity);
            } else {
                self.models.edits.push(edit);
            }
        }
    }

    fn compare_checksums(&mut self, roster: &mut Roster) {
        for SimulatedEntity { history, side, .. } in &mut self.models.entities {
            let Some((client, inputs)) = &mut side.controller else { continue };
            while let Some(theirs) = inputs.pop_checksum(history) {
                let ours = StateChecksum::of(history, history.index_at(theirs.moment));
                if theirs != ours {
                    side.agreement = if theirs.is_near(&ours) { Agreement::Near } else { Agreement::Far };
                } else if let Some(player) = roster.get_mut(*client) {
                    side.agreement = Agreement::Exact;
                    player.feedback.confirmed = player.feedback.confirmed.max(theirs.moment);
                }
            }
        }
    }
}
