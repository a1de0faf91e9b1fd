//! A client's side: it steps the entities that it predicts, owns or simulates, and corrects them.
//!
//! It knows nothing of sessions. Bytes go in and out through `link`, and `frame` has the order of an update.

mod display;
mod eased;
mod explain;
mod frame;
mod ledger;
mod link;
mod outbox;
mod pace;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use self::display::Display;
use self::ledger::Ledger;
use self::outbox::Outbox;
use self::pace::Pace;
use super::binding::Code;
use super::correction::Correction;
use super::history::{History, Truth};
use super::protocol::{Up, WireCue};
use super::publication::Publisher;
use super::stage::Stage;
use super::tick::{Moment, TICK, TickClock};
use super::{CuePolicy, ModelEvent, PredictionStats};
use crate::{ClockStats, EntityId, SharedTime};

/// A replay or a late input shifts a cue by less than this. Like cues further apart are different cues.
const CUE_WINDOW: Duration = Duration::from_millis(500);

/// Why a client steps an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It sends inputs, and the server has the last word.
    Controller,
    /// Its own steps are the truth.
    Owner,
    /// It guesses another's inputs, for a simulated view.
    Viewer,
}

/// What a client keeps for each entity that it steps.
pub(crate) struct Part {
    pub role: Role,
    pub publisher: Publisher,
    outbox: Outbox,
    ledger: Ledger,
    /// A truth was older than the history, so the next correction is not blended.
    was_overrun: bool,
}

/// An entity whose truths this client has asked for.
struct Following {
    code: Arc<Code>,
    /// The newest truth, until an update uses it.
    truth: Option<Truth>,
    newest: Moment,
    /// The newest `Aux` received, and the moment of the truth that carried it.
    aux: Option<(Moment, Vec<u8>)>,
    /// When it was last asked for or heard of.
    last_contact: SharedTime,
}

pub(crate) struct Predictor {
    pub stage: Stage<Part>,
    pub clock: TickClock,
    pub pace: Pace,
    pub stats: PredictionStats,
    pub events: Vec<ModelEvent>,
    /// Those of this update, while a tap wants them explained.
    pub corrections: Option<Vec<Correction>>,
    /// Reliable items for the server.
    pub outgoing: Vec<Up>,
    /// Each entity's latest debug notes, oldest first.
    notes: BTreeMap<EntityId, VecDeque<(Moment, Vec<u8>)>>,
    following: BTreeMap<EntityId, Following>,
    displays: BTreeMap<EntityId, Display>,
    /// Cues that a delayed view has yet to reach, in order of arrival.
    waiting_cues: VecDeque<WireCue>,
    unreliable_cues: VecDeque<Up>,
    cue_serial: u64,
    /// The time of the last update, and the length of that frame.
    now: Option<SharedTime>,
    frame_s: f64,
    /// Moves have been run up to here, and are shown a tick earlier.
    reached: Moment,
    /// The instant shown jumped in this frame, because the lead did or the world sped up.
    has_jumped: bool,
    has_moves_to_send: bool,
    /// The ticks at which moves and a claim were last sent, and when the server was last asked about cues.
    last_sent: Moment,
    last_claim: Moment,
    last_cue_query: SharedTime,
}

impl Predictor {
    pub fn new(tick_rate_hz: f64) -> Self {
        Self {
            stage: Stage::new(),
            clock: TickClock::new(tick_rate_hz),
            pace: Pace::new(1.0 / tick_rate_hz),
            stats: PredictionStats::default(),
            events: Vec::new(),
            corrections: None,
            outgoing: Vec::new(),
            notes: BTreeMap::new(),
            following: BTreeMap::new(),
            displays: BTreeMap::new(),
            waiting_cues: VecDeque::new(),
            unreliable_cues: VecDeque::new(),
            cue_serial: 0,
            now: None,
            frame_s: 0.0,
            reached: Moment::default(),
            has_jumped: false,
            has_moves_to_send: false,
            last_sent: Moment::default(),
            last_claim: Moment::default(),
            last_cue_query: SharedTime::ZERO,
        }
    }

    pub fn role(&self, entity: EntityId) -> Option<Role> {
        self.stage.get(entity).map(|actor| actor.side.role)
    }

    /// The tick at which an entity that this client spawns and predicts now begins.
    pub fn spawn_moment(&mut self, now: SharedTime, link: &ClockStats) -> Moment {
        self.pace.take_lead(link);
        self.clock.moment_at(now.plus_secs(self.pace.lead_s() - self.pace.delay_s())).floor(TICK)
    }

    /// Begins stepping an entity from `history`, in place of any earlier role.
    pub fn start(&mut self, entity: EntityId, code: Arc<Code>, history: History, role: Role) {
        if role != Role::Viewer {
            self.stop(entity);
        }
        if role == Role::Controller {
            self.follow(entity, code.clone());
        }
        let (publisher, ledger) = (Publisher::new(&history), Ledger::new(self.clock.span(CUE_WINDOW)));
        let part = Part { role, publisher, outbox: Outbox::default(), ledger, was_overrun: false };
        self.stage.rewind_touching(history.current());
        self.stage.insert(entity, code, history, part);
        self.displays.entry(entity).or_default().change_source();
    }

    /// Asks for an entity's truths. Unless it is already being stepped, the first starts a simulated view.
    pub fn follow(&mut self, entity: EntityId, code: Arc<Code>) {
        let last_contact = self.now.unwrap_or_default();
        self.following.entry(entity).or_insert_with(|| {
            self.outgoing.push(Up::Follow(entity));
            Following { code, truth: None, newest: Moment::MIN, aux: None, last_contact }
        });
    }

    pub fn is_following(&self, entity: EntityId) -> bool {
        self.following.contains_key(&entity)
    }

    /// Stops stepping and following an entity. Its display blends back to its track.
    pub fn stop(&mut self, entity: EntityId) {
        self.notes.remove(&entity);
        if self.following.remove(&entity).is_some() {
            self.outgoing.push(Up::Unfollow(entity));
        }
        if let Some(mut actor) = self.stage.remove(entity) {
            self.events.extend(actor.side.ledger.cancel_overdue(Moment::MAX));
            self.displays.entry(entity).or_default().change_source();
        }
    }

    /// Plays and sends a cue of an entity that this client owns.
    pub fn raise(&mut self, cue: WireCue, policy: CuePolicy) {
        if policy.controller {
            self.events.push(ModelEvent::Cue(cue.clone().into()));
        }
        if policy.viewers || policy.server {
            self.send_cue(WireCue { moment: None, ..cue }, policy);
        }
    }

    /// Plays each waiting cue that its entity's view has reached, according to `is_reached`.
    pub fn release_cues(&mut self, is_reached: impl Fn(EntityId, SharedTime) -> bool) {
        self.waiting_cues.retain(|cue| {
            let is_due = is_reached(cue.entity, cue.time);
            self.events.extend(is_due.then(|| ModelEvent::Cue(cue.clone().into())));
            !is_due
        });
    }

    #[cfg(feature = "debug-buffer")]
    pub fn notes<T: super::Data>(&self, entity: EntityId) -> impl Iterator<Item = (super::Tick, T)> {
        let notes = self.notes.get(&entity).into_iter().flatten();
        notes.filter_map(|(moment, note)| Some((moment.tick(), super::codec::decode(note)?)))
    }

    fn is_controlling(&self) -> bool {
        self.stage.actors.iter().any(|actor| actor.side.role == Role::Controller)
    }
}
