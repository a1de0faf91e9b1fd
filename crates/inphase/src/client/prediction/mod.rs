//! Steps the entities that a client predicts, owns or simulates, and corrects them.

mod delayed_cues;
mod display;
mod eased;
mod launches;
mod move_sender;
mod notes;
mod pace;
mod planning;
mod predicted_cues;
mod side;
mod subscriptions;
#[cfg(test)]
mod tests;
mod unacknowledged_moves;

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use self::delayed_cues::DelayedCues;
use self::display::{Displays, Playback, Sample};
use self::launches::Launches;
use self::move_sender::MoveSender;
use self::notes::Notes;
use self::pace::Pace;
use self::planning::Horizon;
use self::predicted_cues::PredictedCues;
use self::side::ClientSide;
pub(super) use self::side::Role;
use self::subscriptions::Subscriptions;
use self::unacknowledged_moves::UnacknowledgedMoves;
use super::output::Output;
use crate::ids::EntityId;
use crate::link::Fate;
use crate::model::{
    AuthoritativeState, Correction, CueRecord, FieldChange, History, KnownEntities, MAX_LATENESS, MAX_MOVE,
    ModelCode, ModelEvent, ModelWorlds, Moment, PredictionStats, Published, Reconciliation, Shooter,
    SimulatedEntity, Simulation, SnapCause, StepContext, TICK, TickClock,
};
use crate::observe::Observation;
use crate::protocol::{ClientSection, InputReport, ToServer};
use crate::time::{ClockStats, SharedTime};
use crate::view::{Shown, ViewSettings};

/// A replay or a late input shifts a cue by less than this. Like cues further apart are different cues.
const CUE_WINDOW: Duration = Duration::from_millis(500);
const CUE_QUERY_INTERVAL_S: f64 = 0.1;
/// The history reaches this much further back than a round trip, for states that were lost or held up.
const SPARE_HISTORY_S: f64 = 0.5;
/// Bounds the history, and so the work of one replay, whatever the round trip.
const MAX_HISTORY_S: f64 = 10.0;
/// Easing the lead and the input delay never runs the simulation this fast.
const MAX_EASED_SPEED: f64 = 1.2;

pub(super) struct ClientSimulation {
    pub models: Simulation<ClientSide>,
    pub clock: TickClock,
    pub worlds: ModelWorlds,
    pub pace: Pace,
    pub subscriptions: Subscriptions,
    pub displays: Displays,
    pub delayed_cues: DelayedCues,
    pub notes: Notes,
    pub launches: Launches,
    pub stats: PredictionStats,
    moves: MoveSender,
    cue_serial: u64,
    last_cue_query: SharedTime,
    /// The time of the last update, and the length of that frame.
    now: Option<SharedTime>,
    frame_s: f64,
    /// Moves have been run up to here, and are shown a tick earlier.
    reached: Moment,
    /// No replay goes back further.
    pub oldest: Moment,
}

impl ClientSimulation {
    pub fn new(tick_rate_hz: f64) -> Self {
        Self {
            models: Simulation::new(),
            clock: TickClock::new(tick_rate_hz),
            worlds: ModelWorlds::default(),
            pace: Pace::new(1.0 / tick_rate_hz),
            subscriptions: Subscriptions::default(),
            displays: Displays::default(),
            delayed_cues: DelayedCues::default(),
            notes: Notes::default(),
            launches: Launches::default(),
            oldest: Moment::MIN,
            stats: PredictionStats::default(),
            moves: MoveSender::default(),
            cue_serial: 0,
            last_cue_query: SharedTime::ZERO,
            now: None,
            frame_s: 0.0,
            reached: Moment::default(),
        }
    }

    pub fn role(&self, entity: EntityId) -> Option<Role> {
        self.models.get(entity).map(|simulated| simulated.side.role)
    }

    /// The moment that stepped entities are drawn at: the last that every one of them has passed.
    pub fn shown_moment(&self) -> Moment {
        self.reached - TICK
    }

    /// The tick at which an entity that this client spawns and predicts now begins.
    pub fn spawn_moment(&mut self, now: SharedTime, link: &ClockStats) -> Moment {
        self.pace.take_lead(link);
        self.clock.moment_at(now.plus_secs(self.pace.lead_s() - self.pace.delay_s())).floor(TICK)
    }

    /// Begins stepping an entity from `history`, in place of any earlier role.
    pub fn start(
        &mut self,
        entity: EntityId,
        code: Arc<ModelCode>,
        history: History,
        role: Role,
        out: &mut Output,
    ) {
        if role.controls() {
            self.stop(entity, out);
        }
        if role == Role::Controller {
            self.subscriptions.add(entity, &code, out);
        }
        let (moves, cues) = (UnacknowledgedMoves::default(), PredictedCues::new(self.clock.span(CUE_WINDOW)));
        let sighted_through = history.current();
        if role != Role::Shooter {
            self.models.rewind_touching(history.current());
        }
        let side = ClientSide { role, signals: Vec::new(), moves, cues, was_overrun: false, sighted_through };
        self.models.insert(entity, code, history, side);
        self.displays.change_source(entity);
    }

    /// Begins stepping a projectile, or takes it back to a launch that a replay has changed.
    pub fn launch(
        &mut self,
        entity: EntityId,
        code: &Arc<ModelCode>,
        history: History,
        shooter: Shooter,
        out: &mut Output,
    ) {
        if let Some(flying) = self.models.get_mut(entity).filter(|flying| Arc::ptr_eq(&flying.code, code)) {
            flying.side.cues.begin_replay(&history);
            flying.history = history;
            return self.displays.change_source(entity);
        }
        self.stop(entity, out);
        self.start(entity, code.clone(), history, Role::Shooter, out);
        if let Some(simulated) = self.models.get_mut(entity) {
            simulated.shooter = shooter;
        }
    }

    /// Stops stepping an entity. Its display blends back to its track.
    pub fn stop(&mut self, entity: EntityId, out: &mut Output) {
        self.notes.forget(entity);
        self.subscriptions.remove(entity, out);
        if let Some(mut simulated) = self.models.remove(entity) {
            simulated.side.cues.cancel_overdue(Moment::MAX).for_each(|event| out.emit_model(event));
            self.displays.change_source(entity);
        }
    }

    /// Sets the pace, reconciles, plans new moves, steps, and plays cues.
    pub fn update(
        &mut self,
        now: SharedTime,
        link: &ClockStats,
        lent: &[&dyn Any],
        known: &dyn KnownEntities,
        can_shoot: bool,
        out: &mut Output,
    ) {
        let drawn_at = Some(self.shown_moment());
        let horizon = self.set_pace(now, link);
        self.restart_strays(horizon, out);
        self.reconcile(out);
        // The server's state can start a history at any moment that it likes.
        self.restart_strays(horizon, out);
        for simulated in &mut self.models.entities {
            planning::plan(simulated, horizon);
            if simulated.history.is_rewound() {
                simulated.side.cues.begin_replay(&simulated.history);
            }
        }
        let context = StepContext {
            clock: &self.clock,
            worlds: self.worlds.with(lent),
            known,
            oldest: Some(horizon.oldest),
            drawn_at,
        };
        self.models.run(self.reached, context);
        for index in 0..self.models.entities.len() {
            let simulated = &mut self.models.entities[index];
            let (role, planned) = (simulated.side.role, simulated.history.planned());
            if role == Role::Shooter {
                planning::queue_sights(simulated);
            } else if role == Role::Controller && can_shoot && simulated.side.sighted_through < planned {
                // With input delay, a move is sent before it is run.
                simulated.side.sighted_through = planned;
                self.models.look_ahead(index, context);
            }
        }
        self.moves.note_plans(&self.models.entities, self.reached);
        self.stats.replayed_steps = self.models.output.replayed_steps;
        self.play_cues(now, out);
        self.forget_old(horizon);
        self.subscriptions.renew_silent(now, out);
    }

    pub fn has_moves_to_send(&self) -> bool {
        self.moves.is_dirty()
    }

    pub fn write_moves(&mut self, section: &mut ClientSection, packet: u64, now: SharedTime) {
        if self.moves.is_dirty()
            && let Some(newest) = self.moves.write(
                section,
                packet,
                &mut self.models.entities,
                &self.subscriptions,
                self.pace.copies(),
            )
        {
            self.pace.record_sent(newest, self.clock.moment_at(now));
        }
    }

    pub fn settle(&mut self, packet: u64, fate: Fate) {
        self.pace.record_packet(fate == Fate::Lost);
        for SimulatedEntity { id, side, .. } in &mut self.models.entities {
            if fate == Fate::Delivered && side.is_heard(*id, &self.subscriptions) {
                side.moves.acknowledge(packet);
            } else {
                side.moves.lose(packet);
            }
        }
    }

    pub fn receive_report(&mut self, report: &InputReport, arrived: SharedTime) {
        self.pace.record_report(arrived, report, &self.clock);
        self.stats.input_margin_s = self.clock.seconds(report.move_end - report.arrived);
        self.stats.late_inputs = self.stats.late_inputs.max(report.late_inputs);
        self.stats.confirmed_tick = self.stats.confirmed_tick.max(report.confirmed.tick());
    }

    pub fn receive_cue(&mut self, cue: CueRecord, out: &mut Output) {
        let came_reliably = cue.came_reliably;
        match self.models.get_mut(cue.entity).filter(|_| cue.moment.is_some()) {
            Some(SimulatedEntity { history, side, .. }) => {
                out.emit_cue(side.cues.confirm(cue, history), came_reliably)
            }
            None => self.delayed_cues.push(cue, out),
        }
    }

    /// The server has sent every cue and launch of the entity up to `moment`. Returns the projectiles that it never made.
    pub fn receive_cues_through(
        &mut self,
        entity: EntityId,
        moment: Moment,
        out: &mut Output,
    ) -> Vec<EntityId> {
        if let Some(simulated) = self.models.get_mut(entity) {
            simulated.side.cues.cancel_overdue(moment).for_each(|event| out.emit_model(event));
        }
        self.launches.cancel(entity, moment - self.clock.span(CUE_WINDOW))
    }

    /// The entities that [`show`](Self::show) is to be called for in this frame, in the order of their ids.
    pub fn displayed(&mut self) -> Vec<EntityId> {
        self.displays.active(|entity| self.models.get(entity).is_some())
    }

    /// What to draw in place of the `track`'s sample. `None` once a stepped entity has finished.
    pub fn show(
        &mut self,
        entity: EntityId,
        track: Option<Sample>,
        settings: &ViewSettings,
        drawn: &dyn Fn(EntityId) -> Option<Shown>,
        out: &mut Output,
    ) -> Option<Sample> {
        let (moment, frame_s, clock) = (self.shown_moment(), self.frame_s, self.clock);
        let playback = Playback { moment, clock: &clock, frame_s, pace: self.pace.speed() };
        let mut stepped = None;
        if let Some(simulated) = self.models.get(entity) {
            let (sample, is_too_far) =
                self.displays.sample_history(entity, &simulated.history, playback, settings);
            if is_too_far {
                self.snap(entity, SnapCause::TooFar, out);
            }
            stepped = Some(sample?);
        }
        self.displays.blend(entity, (stepped, track), playback, settings, drawn)
    }

    fn snap(&mut self, entity: EntityId, cause: SnapCause, out: &mut Output) {
        self.displays.snap(entity);
        self.stats.snaps += 1;
        out.emit_model(ModelEvent::Snapped { entity, cause });
    }

    fn set_pace(&mut self, now: SharedTime, link: &ClockStats) -> Horizon {
        self.frame_s = self.now.replace(now).map_or(0.0, |last| now.secs_since(last).max(0.0));
        let is_controlling =
            self.models.entities.iter().any(|simulated| simulated.side.role == Role::Controller);
        self.pace.advance(now, self.frame_s, link, is_controlling);
        let (lead_s, delay_s) = (self.pace.lead_s(), self.pace.delay_s());
        let at = |ahead_s| self.clock.moment_at(now.plus_secs(ahead_s));
        let history_s =
            (SPARE_HISTORY_S + link.round_trip.as_secs_f64().max(2.0 * lead_s)).min(MAX_HISTORY_S);
        let history = self.clock.real_span(Duration::from_secs_f64(history_s)).max(2 * TICK);
        let target = at(lead_s - delay_s);
        if self.clock.seconds(target - self.reached)
            > MAX_EASED_SPEED * self.frame_s * self.clock.anchor.scale.max(1.0)
        {
            self.displays.note_jump();
        }
        // When the world slows or pauses, this client waits for it, unless that would take too long.
        let reached = if self.reached - target > history { target } else { self.reached.max(target) };
        let (reachable, input) = (at(self.pace.transit_s()), at(lead_s));
        self.reached = reached;
        self.stats.tick = reached.floor(TICK).tick();
        self.stats.lead = Duration::from_secs_f64(lead_s);
        self.stats.input_delay = Duration::from_secs_f64(delay_s.max(0.0));
        Horizon { oldest: reached - history, reached, reachable, input, max_move: self.clock.span(MAX_MOVE) }
    }

    /// Gives up on each history that is too far from the present to be caught up on, or waited for.
    fn restart_strays(&mut self, horizon: Horizon, out: &mut Output) {
        for index in 0..self.models.entities.len() {
            let SimulatedEntity { id, history, published, side, .. } = &mut self.models.entities[index];
            if history.planned() < horizon.oldest
                || history.planned() - horizon.input > horizon.reached - horizon.oldest
            {
                // Starting in the past leaves room for the server's next state to land in.
                history.restart(horizon.oldest.next_tick());
                (*published, side.moves) = (Published::up_to_date(history), UnacknowledgedMoves::default());
                let entity = *id;
                self.snap(entity, SnapCause::OutOfStep, out);
            }
        }
    }

    /// Every state is compared with what was predicted before any entity is rewound for another's sake.
    fn reconcile(&mut self, out: &mut Output) {
        let (corrections, mut earliest_change) = (self.stats.corrections, Moment::MAX);
        for (entity, code, state) in self.subscriptions.take_states() {
            if self.models.get(entity).is_none() {
                if let Some(history) = code.resume(&state, false) {
                    let launcher = self.launches.launcher_of(entity);
                    self.start(entity, code, history, launcher.map_or(Role::Viewer, |_| Role::Shooter), out);
                    if let Some(simulated) = self.models.get_mut(entity) {
                        simulated.shooter.launcher = launcher;
                    }
                }
            } else if self.reconcile_entity(entity, &state, out) {
                earliest_change = earliest_change.min(state.mark.end);
            }
        }
        if earliest_change < Moment::MAX {
            self.models.rewind_touching(earliest_change);
        }
        // They share one replay.
        self.stats.corrections = self.stats.corrections.min(corrections + 1);
    }

    /// Returns whether the entity's past has changed.
    fn reconcile_entity(&mut self, entity: EntityId, state: &AuthoritativeState, out: &mut Output) -> bool {
        let Some(SimulatedEntity { history, side, .. }) = self.models.get_mut(entity) else { return false };
        let (moment, is_controlled) = (state.mark.end, side.role == Role::Controller);
        let fields = |history: &History| history.entries.fields(history.index_at(moment));
        let predicted = (is_controlled && out.observer.is_set()).then(|| fields(history));
        let outcome = history.reconcile(state);
        let was_overrun = std::mem::replace(&mut side.was_overrun, outcome == Reconciliation::TooOld);
        if outcome == Reconciliation::Struck && is_controlled {
            self.stats.hits_taken += 1;
            out.emit_model(ModelEvent::Struck { entity, tick: moment.tick() });
        }
        if let Reconciliation::Corrected { error_m } = outcome {
            let tick = moment.tick();
            if is_controlled {
                self.stats.corrections += 1;
                out.emit_model(ModelEvent::Corrected { entity, tick, error_m });
            }
            if let Some(predicted) = predicted {
                let (fields, notes) = (
                    FieldChange::between(predicted, fields(history)),
                    self.notes.leading_to(entity, moment, history),
                );
                out.observer.tell(
                    out.now,
                    Observation::Correction(&Correction { entity, tick, error_m, fields, notes }),
                );
            }
            if was_overrun {
                self.snap(entity, SnapCause::OlderThanHistory, out);
            }
        }
        !matches!(outcome, Reconciliation::Unchanged | Reconciliation::TooOld)
    }

    /// Plays what the steps raised, and asks the server about predicted cues that it should have confirmed by now.
    fn play_cues(&mut self, now: SharedTime, out: &mut Output) {
        for (cue, policy) in std::mem::take(&mut self.models.output.cues) {
            let Some(SimulatedEntity { history, side, .. }) = self.models.get_mut(cue.entity) else {
                continue;
            };
            let is_wanted = if side.role == Role::Viewer { policy.viewers } else { policy.controller };
            if side.role == Role::Owner {
                out.raise_cue(cue, policy);
            } else if is_wanted
                && policy.predicted
                && let Some(event) = side.cues.predict(cue, history, &mut self.cue_serial)
            {
                out.emit_model(event);
            }
        }
        if now.secs_since(self.last_cue_query).abs() >= CUE_QUERY_INTERVAL_S && out.bytes_waiting() == 0 {
            self.last_cue_query = now;
            let present = self.clock.moment_at(now);
            let is_overdue = |each: &&SimulatedEntity<ClientSide>| {
                each.side.cues.has_overdue(present)
                    || self.launches.has_unconfirmed(each.id, present - self.clock.span(CUE_WINDOW))
            };
            for simulated in self.models.entities.iter().filter(is_overdue) {
                out.send(ToServer::AskCues(simulated.id));
            }
        }
    }

    fn forget_old(&mut self, horizon: Horizon) {
        let too_late = horizon.reachable - self.clock.real_span(MAX_LATENESS);
        self.oldest = horizon.oldest;
        for SimulatedEntity { history, shooter, side, .. } in &mut self.models.entities {
            shooter.forget_through(horizon.oldest.min(too_late));
            if side.role == Role::Owner {
                history.settle();
            }
            history.forget_before(horizon.oldest);
            side.moves.forget_before(too_late);
            side.cues.forget_before(horizon.oldest);
        }
        self.models.edits.retain(|edit| edit.moment > horizon.oldest);
    }
}
