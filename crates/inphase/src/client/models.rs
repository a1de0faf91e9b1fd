//! Where predicted models meet a client's session: its packets, and changes of authority.

use std::fmt;
use std::time::Duration;

use super::replica;
use super::{Client, ClientEvent};
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};
use crate::model::{KeptWorlds, LastKnown, ModelEvent, Predictor, Role, Up, hidden_state, put};
use crate::motion::{Motion, Snapshot};
use crate::schema::Schema;
use crate::session::{carried, motion_of};
use crate::time::LocalTime;
use crate::wire::{Fate, GrantCause, ToServer};

/// A model is started no further back than this and half a round trip, which its history always covers.
const MAX_START_AGE: Duration = Duration::from_millis(400);

pub(super) struct Models {
    pub predictor: Predictor,
    pub worlds: KeptWorlds,
    /// Whether any kind can be shown in the simulated view.
    pub can_simulate: bool,
}

impl Models {
    pub fn new(schema: &Schema) -> Self {
        let can_simulate = schema.kinds().iter().any(|kind| kind.simulated_by_viewers);
        Self { predictor: Predictor::new(schema.tick_rate_hz()), worlds: KeptWorlds::default(), can_simulate }
    }
}

impl fmt::Debug for Models {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.predictor.stats.fmt(formatter)
    }
}

impl Client {
    /// Whether a datagram should go now.
    pub(super) fn models_want_to_send(&self) -> bool {
        self.models.predictor.wants_to_send()
    }

    pub(super) fn write_model_section(&mut self, number: u64, now: LocalTime, section: &mut Vec<u8>) {
        self.models.predictor.write_section(number, self.stamp(now), section);
    }

    pub(super) fn settle_model_section(&mut self, number: u64, fate: Fate) {
        self.models.predictor.settle(number, fate == Fate::Lost);
    }

    /// Reads a datagram's section or a message.
    pub(super) fn read_model_items(&mut self, bytes: &[u8], arrived: LocalTime) -> Result<(), Error> {
        let outcome =
            self.models.predictor.read(bytes, self.stamp(arrived), |id| self.replicas.contains_key(&id));
        self.flush_models();
        outcome.ok_or(Error::Malformed("a model's item cannot be read"))
    }

    /// Passes on the predictor's events and reliable items, so that they keep their place among the session's.
    pub(super) fn flush_models(&mut self) {
        let predictor = &mut self.models.predictor;
        let faults = predictor.stage.output.faults.drain(..);
        predictor.events.extend(faults.map(|(entity, fault)| ModelEvent::Fault { entity, fault }));
        for event in std::mem::take(&mut predictor.events) {
            self.emit(ClientEvent::Model(event));
        }
        for item in std::mem::take(&mut self.models.predictor.outgoing) {
            let mut message = Vec::new();
            put(&mut message, &item);
            self.post(ToServer::Model(message));
        }
    }

    /// The entity's `unread_grant` has just been set. A model takes it at once, as it cannot act in ignorance.
    pub(super) fn offer_grant_to_models(&mut self, id: EntityId) {
        let Some(replica) = self.replicas.get(&id) else { return };
        let format = self.catalog.format(replica.kind);
        let Some((code, (grant, _))) =
            format.kind.code().cloned().zip(replica.unread_grant.as_deref().cloned())
        else {
            return;
        };
        let (snapshot, base) = (format.grid.snapshot(&grant.state), grant.state.setting.base);
        let role =
            if matches!(grant.authority, Authority::Owner(_)) { Role::Owner } else { Role::Controller };
        let hidden = match grant.cause {
            GrantCause::Handover => grant.hidden,
            GrantCause::Correction => match self.model_hidden_state(id) {
                Some(hidden) => hidden,
                None => return,
            },
        };
        let was_teleported = self
            .tenures
            .get(&id)
            .is_some_and(|tenure| tenure.author.latest().teleports != snapshot.teleports);
        self.note_control(id, role == Role::Controller);
        if let Some(event) = self.start_granted_tenure(id) {
            self.emit(event);
        }
        match code.resume_hidden(&hidden, false).filter(|_| role == Role::Controller) {
            Some(history) => self.models.predictor.start(id, code, history, role),
            None => {
                self.take_over(id, role, &hidden, (snapshot, base), grant.cause == GrantCause::Correction)
            }
        }
        if was_teleported {
            self.models.predictor.jump_to_state(id);
        }
        self.flush_models();
    }

    /// Tells the game if a change of authority starts or ends this client's prediction of the entity.
    pub(super) fn note_control(&mut self, entity: EntityId, is_gained: bool) {
        if is_gained != (self.models.predictor.role(entity) == Some(Role::Controller)) {
            let event = if is_gained {
                ModelEvent::ControlGained { entity }
            } else {
                ModelEvent::ControlLost { entity }
            };
            self.emit(ClientEvent::Model(event));
        }
    }

    /// Asks the server to take an entity, if this client predicts it. Prediction goes on until it has.
    pub(super) fn release_prediction(&mut self, id: EntityId, successor: Option<ClientId>) -> bool {
        let is_predicted = self.models.predictor.role(id) == Some(Role::Controller);
        self.models.predictor.outgoing.extend(is_predicted.then_some(Up::Release(id, successor)));
        self.flush_models();
        is_predicted
    }

    /// Starts the kind's model, if it has one, for an entity that this client has just spawned to own.
    pub(super) fn start_owned_model(&mut self, id: EntityId) {
        if let Some(snapshot) = self.tenures.get(&id).map(|tenure| *tenure.author.latest()) {
            self.take_over(id, Role::Owner, &[], (snapshot, None), false);
        }
    }

    fn take_over(
        &mut self,
        id: EntityId,
        role: Role,
        hidden: &[u8],
        (snapshot, base): (Snapshot, Option<EntityId>),
        is_overruled: bool,
    ) {
        let Some(code) =
            self.replicas.get(&id).and_then(|replica| self.catalog.format(replica.kind).kind.code())
        else {
            return;
        };
        let time = snapshot.time.max(self.now() - MAX_START_AGE - self.clock.stats().round_trip / 2);
        let motion_at = |time| {
            let snapshot = carried(&snapshot, time);
            match base.and(replica::frame(&self.replicas, base, time)) {
                Some(frame) => Motion::from(snapshot.reference_point().carried_by(frame)),
                None => motion_of(&snapshot),
            }
        };
        let body = carried(&snapshot, time).reference_point();
        let last = LastKnown { time, base, body, motion_at: &motion_at, is_overruled };
        let history = code.take_over(hidden, &last, &self.models.predictor.clock, false);
        self.models.predictor.start(id, code.clone(), history, role);
    }

    /// The hidden state of an owned entity that a model runs, as of the last frame published.
    pub(super) fn model_hidden_state(&self, id: EntityId) -> Option<Vec<u8>> {
        let actor = self.models.predictor.stage.get(id).filter(|actor| actor.side.role == Role::Owner)?;
        hidden_state(&actor.history, actor.side.publisher.through)
    }

    /// The game has placed an owned entity. A model goes on from a teleport, and ends at anything else.
    pub(super) fn yield_model(&mut self, id: EntityId, is_teleport: bool) {
        if self.models.predictor.role(id).is_none() {
            return;
        }
        let latest = self.tenures.get(&id).map(|tenure| *tenure.author.latest());
        if let Some((snapshot, hidden)) = latest.zip(self.model_hidden_state(id)).filter(|_| is_teleport) {
            self.take_over(id, Role::Owner, &hidden, (snapshot, None), true);
            self.models.predictor.jump_to_state(id);
        } else {
            self.stop_model(id);
            self.models.predictor.forget_display(id);
        }
    }

    /// This client no longer controls the entity, or the entity is gone.
    pub(super) fn stop_model(&mut self, id: EntityId) {
        self.models.predictor.stop(id);
        self.flush_models();
    }
}
