//! The order of a client's update: set the pace, reconcile, plan new moves, step, and deal out cues.

use std::time::Duration;

use super::{Outbox, Part, Predictor, Role};
use crate::model::history::{Truth, Verdict};
use crate::model::limits::{MAX_LATENESS, MAX_MOVE, MIN_MOVE};
use crate::model::moves::Move;
use crate::model::protocol::{Up, WireCue};
use crate::model::publication::Publisher;
use crate::model::scene::Outside;
use crate::model::stage::{Actor, Context};
use crate::model::tick::{GRAIN, Moment, TICK};
use crate::model::world::Worlds;
use crate::model::{ModelEvent, SnapCause};
use crate::{ClockStats, EntityId, SharedTime};

/// The history reaches this much further back than a round trip, for truths that were lost or held up.
const SPARE_HISTORY_S: f64 = 0.5;
/// Bounds the history, and so the work of one replay, whatever the round trip.
const MAX_HISTORY_S: f64 = 10.0;
/// The server sends a truth each second. After this long, it has lost sight of the request.
const FOLLOW_AGAIN_S: f64 = 3.0;
const CUE_QUERY_INTERVAL_S: f64 = 0.1;
/// Easing the lead and the input delay never runs the simulation this fast.
const MAX_EASED_SPEED: f64 = 1.2;

/// The moments that one update works between.
#[derive(Clone, Copy)]
struct Horizon {
    /// Nothing earlier is kept or caught up on.
    oldest: Moment,
    /// An input for an earlier move would reach the server too late.
    reachable: Moment,
    /// Inputs are taken for the ticks up to here.
    input: Moment,
    max_move: i64,
}

impl Predictor {
    pub fn update(&mut self, now: SharedTime, link: &ClockStats, worlds: Worlds<'_>, outside: &dyn Outside) {
        self.frame_s = self.now.replace(now).map_or(0.0, |last| now.secs_since(last).max(0.0));
        let horizon = self.set_pace(now, link);
        self.restart_strays(horizon);
        self.reconcile();
        // A truth can start a history at any moment that the server likes.
        self.restart_strays(horizon);
        for index in 0..self.stage.actors.len() {
            self.plan(index, horizon);
        }
        for actor in &mut self.stage.actors {
            if actor.history.is_rewound() {
                actor.side.ledger.begin_replay(&actor.history);
            }
        }
        self.stage
            .run(self.reached, Context { clock: &self.clock, worlds, outside, oldest: Some(horizon.oldest) });
        self.deal_output();
        self.tidy(horizon);
        self.make_queries(now);
    }

    fn set_pace(&mut self, now: SharedTime, link: &ClockStats) -> Horizon {
        self.pace.advance(now, self.frame_s, link, self.is_controlling());
        let (lead_s, delay_s) = (self.pace.lead_s(), self.pace.delay_s());
        let at = |ahead_s| self.clock.moment_at(now.plus_secs(ahead_s));
        let history_s =
            (SPARE_HISTORY_S + link.round_trip.as_secs_f64().max(2.0 * lead_s)).min(MAX_HISTORY_S);
        let history = self.clock.span(Duration::from_secs_f64(history_s)).max(2 * TICK);
        let target = at(lead_s - delay_s);
        let (reachable, input) = (at(self.pace.transit_s()), at(lead_s));
        self.has_jumped = self.clock.seconds(target - self.reached) > MAX_EASED_SPEED * self.frame_s;
        // When the world slows or pauses, this client waits for it, unless that would take too long.
        self.reached = if self.reached - target > history { target } else { self.reached.max(target) };
        self.stats.tick = self.reached.floor(TICK).tick();
        self.stats.lead = Duration::from_secs_f64(lead_s);
        self.stats.input_delay = Duration::from_secs_f64(delay_s.max(0.0));
        Horizon { oldest: self.reached - history, reachable, input, max_move: self.clock.span(MAX_MOVE) }
    }

    /// Gives up on each history that is too far from the present to be caught up on, or waited for.
    fn restart_strays(&mut self, horizon: Horizon) {
        for index in 0..self.stage.actors.len() {
            let Actor { entity, history, side, .. } = &mut self.stage.actors[index];
            if history.planned() < horizon.oldest
                || history.planned() - horizon.input > self.reached - horizon.oldest
            {
                // Starting in the past leaves room for the server's next truth to land in.
                history.restart(horizon.oldest.next_tick());
                (side.publisher, side.outbox) = (Publisher::new(history), Outbox::default());
                let entity = *entity;
                self.snap(entity, SnapCause::OutOfStep);
            }
        }
    }

    /// Every truth is compared with what was predicted before any entity is rewound for another's sake.
    fn reconcile(&mut self) {
        let has_news = self.following.iter_mut();
        let truths: Vec<_> =
            has_news.filter_map(|(&entity, each)| Some((entity, each.truth.take()?))).collect();
        let events_before = self.events.len();
        let changed = truths.iter().filter(|(entity, truth)| self.take_truth(*entity, truth));
        if let Some(earliest) = changed.map(|(_, truth)| truth.mark.end).min() {
            self.stage.rewind_touching(earliest);
        }
        let is_correction = |event: &ModelEvent| matches!(event, ModelEvent::Corrected { .. });
        self.stats.corrections += u64::from(self.events[events_before..].iter().any(is_correction));
    }

    /// Returns whether the entity's past has changed.
    fn take_truth(&mut self, entity: EntityId, truth: &Truth) -> bool {
        let predicted = self.fields_at(entity, truth.mark.end);
        let Some(actor) = self.stage.get_mut(entity) else {
            let code = self.following[&entity].code.clone();
            if let Some(history) = code.resume(truth, false) {
                self.start(entity, code, history, Role::Viewer);
            }
            return false;
        };
        let (verdict, is_controlled) = (actor.history.reconcile(truth), actor.side.role == Role::Controller);
        let was_overrun = std::mem::replace(&mut actor.side.was_overrun, verdict == Verdict::TooOld);
        if let Verdict::Corrected { error_m } = verdict {
            let tick = truth.mark.end.tick();
            self.events.extend(is_controlled.then_some(ModelEvent::Corrected { entity, tick, error_m }));
            if let Some(predicted) = predicted.filter(|_| is_controlled) {
                self.explain(entity, truth.mark.end, error_m, predicted);
            }
            if was_overrun {
                self.snap(entity, SnapCause::OlderThanHistory);
            }
        }
        !matches!(verdict, Verdict::Unchanged | Verdict::TooOld)
    }

    fn plan(&mut self, index: usize, horizon: Horizon) {
        let actor = &mut self.stage.actors[index];
        if actor.side.role == Role::Viewer || !actor.code.takes_input {
            plan_guesses(actor, self.reached);
        } else if actor.code.is_fixed() {
            plan_ticks(actor, horizon);
        } else {
            plan_frame(actor, horizon);
        }
        let has_new_tick = actor.history.planned().floor(TICK) != self.last_sent;
        self.has_moves_to_send |= has_new_tick && actor.side.outbox.has_unsent();
    }

    fn deal_output(&mut self) {
        self.stats.replayed_steps = self.stage.output.replayed_steps;
        for raised in std::mem::take(&mut self.stage.output.cues) {
            let Some(Actor { history, side, .. }) = self.stage.get_mut(raised.entity) else { continue };
            let (policy, cue) = (raised.policy, WireCue::from_step(raised, &self.clock));
            let is_wanted = if side.role == Role::Viewer { policy.viewers } else { policy.controller };
            if side.role == Role::Owner {
                self.raise(cue, policy);
            } else if is_wanted && policy.predicted {
                self.events.extend(side.ledger.predict(cue, history, &mut self.cue_serial));
            }
        }
    }

    fn tidy(&mut self, horizon: Horizon) {
        let too_late = horizon.reachable - self.clock.span(MAX_LATENESS);
        for Actor { history, side, .. } in &mut self.stage.actors {
            if side.role == Role::Owner {
                history.settle();
            }
            history.forget_before(horizon.oldest);
            side.outbox.forget_before(too_late);
            side.ledger.forget_before(horizon.oldest);
        }
        self.stage.edits.retain(|edit| edit.moment > horizon.oldest);
    }

    fn make_queries(&mut self, now: SharedTime) {
        for (&entity, following) in &mut self.following {
            if now.secs_since(following.last_contact).abs() > FOLLOW_AGAIN_S {
                following.last_contact = now;
                self.outgoing.push(Up::Follow(entity));
            }
        }
        if now.secs_since(self.last_cue_query).abs() >= CUE_QUERY_INTERVAL_S {
            self.last_cue_query = now;
            let present = self.clock.moment_at(now);
            let overdue = self.stage.actors.iter().filter(|actor| actor.side.ledger.has_overdue(present));
            self.outgoing.extend(overdue.map(|actor| Up::AskCues(actor.entity)));
        }
    }
}

fn plan_guesses(actor: &mut Actor<Part>, until: Moment) {
    while actor.history.planned().next_tick() <= until {
        actor.history.plan_guess(actor.history.planned().next_tick());
    }
}

/// Ticks that the server will have guessed are guessed here alike, so a long frame causes no correction.
fn plan_ticks(actor: &mut Actor<Part>, horizon: Horizon) {
    let last = horizon.input.floor(TICK);
    let is_in_reach =
        if actor.side.role == Role::Owner { last - horizon.max_move } else { horizon.reachable };
    plan_guesses(actor, is_in_reach.min(last - TICK));
    while actor.history.planned() < last {
        plan_move(actor, actor.history.planned().next_tick());
    }
}

/// The move ends at the instant shown, so it answers in this very frame.
fn plan_frame(actor: &mut Actor<Part>, horizon: Horizon) {
    let end = (horizon.input - TICK).floor(GRAIN);
    if end - actor.history.planned() > horizon.max_move {
        plan_guesses(actor, end - MIN_MOVE);
    }
    if end - actor.history.planned() >= MIN_MOVE {
        plan_move(actor, end);
    }
}

fn plan_move(actor: &mut Actor<Part>, end: Moment) {
    let start = actor.history.planned();
    if let Some(input) = actor.history.plan_own_input(end).filter(|_| actor.side.role == Role::Controller) {
        actor.side.outbox.push(Move { start, end, input });
    }
}
