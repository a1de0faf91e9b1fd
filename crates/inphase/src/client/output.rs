//! Where a client's parts put what they have to say: to the game, to the server and to the observer. There is one queue
//! for each, so things keep the order in which they happened.

use std::collections::{BTreeSet, VecDeque};

use super::event::ClientEvent;
use super::observation::Observed;
use crate::cause::LossCause;
use crate::event_queue::{EventQueue, Weight};
use crate::ids::EntityId;
use crate::link::message_cost;
use crate::messages::Received;
use crate::model::{CuePolicy, CueRecord, ModelEvent};
use crate::observe::{Observation, ObserverSlot};
use crate::properties::Edit;
use crate::protocol::{ToServer, encode};
use crate::time::SharedTime;

/// More than one frame raises. Past it, the oldest is dropped.
const MAX_UNRELIABLE: usize = 64;

pub(super) enum Queued {
    Event(ClientEvent),
    /// Ownership starts when the game polls the event. Earlier publishes are dropped.
    Grant(EntityId),
}

#[derive(Default)]
pub(super) struct Output {
    pub events: EventQueue<Queued>,
    pub observer: ObserverSlot,
    pub observed: Observed,
    /// The time of the last update, for the observer.
    pub now: SharedTime,
    /// The changes to properties that the observer has yet to be told of.
    pub shown_changes: Vec<(EntityId, SharedTime, Vec<Edit>)>,
    pub unreliable: VecDeque<ToServer>,
    /// Each with what it counts for.
    messages: VecDeque<(ToServer, usize)>,
    message_bytes: usize,
    /// How many of the messages are copies of hidden state.
    backups: usize,
    /// And how many are changes to properties.
    property_messages: usize,
    /// The entities that the server has asked for since the messages were last hurried, or all sent.
    revoked: BTreeSet<EntityId>,
    /// Those of them that the server took before the answer had left, until the game has been told.
    unanswered: BTreeSet<EntityId>,
}

impl Output {
    pub fn emit(&mut self, event: ClientEvent) {
        self.push_event(event, false);
    }

    /// For what a cue from the server has led to.
    pub fn emit_cue(&mut self, event: ModelEvent, came_reliably: bool) {
        self.push_event(ClientEvent::Model(event), came_reliably);
    }

    pub fn emit_message(&mut self, message: Received, is_reliable: bool) {
        self.push_event(ClientEvent::Received(message), is_reliable);
    }

    fn push_event(&mut self, event: ClientEvent, came_reliably: bool) {
        let weight = match &event {
            ClientEvent::Message(bytes) => Weight::Message(bytes.len()),
            ClientEvent::Received(message) => Weight::Notice(message.bytes.len()),
            ClientEvent::SpawnRefused { reason, .. }
            | ClientEvent::Undelivered { reason, .. }
            | ClientEvent::AuthorityRefused { reason, .. } => Weight::Notice(reason.len()),
            ClientEvent::AuthorityGained { handover, .. } | ClientEvent::Corrected { handover, .. } => {
                Weight::Notice(size_of_val(&**handover) + handover.hidden_state.len())
            }
            ClientEvent::Model(event) => {
                self.observer.tell(self.now, Observation::Model(event));
                Weight::Notice(event.heap_bytes())
            }
            _ => Weight::Notice(0),
        };
        self.events.push(Queued::Event(event), weight.kept_if(came_reliably));
    }

    pub fn emit_model(&mut self, event: ModelEvent) {
        self.emit(ClientEvent::Model(event));
    }

    pub fn emit_grant(&mut self, entity: EntityId) {
        self.events.push(Queued::Grant(entity), Weight::Message(0));
    }

    /// Plays and sends a cue of an entity that this client owns.
    pub fn raise_cue(&mut self, cue: CueRecord, policy: CuePolicy) {
        if policy.controller {
            self.emit_model(ModelEvent::Cue(cue.clone().into()));
        }
        if !policy.viewers && !policy.server {
            return;
        }
        let message = ToServer::Cue(CueRecord { moment: None, ..cue }, policy);
        if policy.reliable { self.send(message) } else { self.send_unreliably(message) }
    }

    pub fn send_unreliably(&mut self, message: ToServer) {
        if self.unreliable.len() == MAX_UNRELIABLE {
            self.unreliable.pop_front();
        }
        self.unreliable.push_back(message);
    }

    pub fn send(&mut self, message: ToServer) {
        let cost = message_cost(encode(&message).len());
        self.message_bytes += cost;
        self.backups += usize::from(matches!(message, ToServer::Hidden { .. }));
        self.property_messages += usize::from(matches!(message, ToServer::Properties(_)));
        self.messages.push_back((message, cost));
    }

    /// For a spawn that has yet to be sent.
    pub fn set_spawn_properties(&mut self, entity: EntityId, properties: Vec<Edit>) {
        let spawn = self.messages.iter_mut().rev().find_map(|(message, _)| match message {
            ToServer::Spawn(spawn) if spawn.entity() == entity => Some(spawn),
            _ => None,
        });
        if let Some(spawn) = spawn {
            spawn.properties = properties;
        }
    }

    pub fn bytes_waiting(&self) -> usize {
        self.message_bytes
    }

    pub fn has_backup(&self) -> bool {
        self.backups > 0
    }

    pub fn has_properties(&self) -> bool {
        self.property_messages > 0
    }

    pub fn note_revoked(&mut self, entity: EntityId) {
        if !self.messages.is_empty() {
            self.revoked.insert(entity);
        }
    }

    /// The server has given the entity to another authority.
    pub fn note_taken(&mut self, entity: EntityId) {
        if self.revoked.contains(&entity) {
            self.unanswered.insert(entity);
        }
    }

    /// After a long frame, the server's request for an entity and the news that it stopped waiting are read together.
    pub fn pop_event(&mut self) -> Option<Queued> {
        let mut queued = self.events.pop();
        match &mut queued {
            Some(Queued::Event(ClientEvent::AuthorityLost { entity, cause: cause @ LossCause::Revoked }))
                if self.unanswered.contains(entity) =>
            {
                *cause = LossCause::TimedOut;
            }
            None => self.unanswered.clear(),
            _ => {}
        }
        queued
    }

    /// The messages have to wait, but the server will not wait long for what it has revoked. So all that this client
    /// has left to say of those entities goes first.
    pub fn hurry_revoked(&mut self) {
        let revoked = std::mem::take(&mut self.revoked);
        if revoked.is_empty() {
            return;
        }
        self.messages.make_contiguous().sort_by_key(|(message, _)| match message {
            ToServer::Cue(CueRecord { entity, .. }, _)
            | ToServer::Hidden { entity, .. }
            | ToServer::Release { entity, .. }
            | ToServer::Despawn { entity, .. } => !revoked.contains(entity),
            // They are kept in order, and never name an entity whose spawn still waits.
            ToServer::Properties(_) => false,
            _ => true,
        });
    }

    pub fn pop_message(&mut self) -> Option<ToServer> {
        let (message, cost) = self.messages.pop_front()?;
        if self.messages.is_empty() {
            self.revoked.clear();
        }
        self.message_bytes -= cost;
        self.backups -= usize::from(matches!(message, ToServer::Hidden { .. }));
        self.property_messages -= usize::from(matches!(message, ToServer::Properties(_)));
        Some(message)
    }
}
