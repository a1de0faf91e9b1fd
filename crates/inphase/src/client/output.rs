//! Where a client's parts put what they have to say: to the game, to the server and to the observer. There is one queue
//! for each, so things keep the order in which they happened.

use std::collections::VecDeque;

use super::event::ClientEvent;
use crate::event_queue::{EventQueue, Weight};
use crate::ids::EntityId;
use crate::link::message_cost;
use crate::model::{CuePolicy, CueRecord, ModelEvent};
use crate::observe::{Observation, ObserverSlot};
use crate::protocol::{ToServer, encode};
use crate::time::SharedTime;

/// More than one frame raises. Past it, the oldest is dropped.
const MAX_UNRELIABLE_CUES: usize = 64;

pub(super) enum Queued {
    Event(ClientEvent),
    /// Ownership starts when the game polls the event. Earlier publishes are dropped.
    Grant(EntityId),
}

#[derive(Default)]
pub(super) struct Output {
    pub events: EventQueue<Queued>,
    pub observer: ObserverSlot,
    /// The time of the last update, for the observer.
    pub now: SharedTime,
    pub unreliable: VecDeque<ToServer>,
    /// Each with what it counts for.
    messages: VecDeque<(ToServer, usize)>,
    message_bytes: usize,
}

impl Output {
    pub fn emit(&mut self, event: ClientEvent) {
        let weight = match &event {
            ClientEvent::Message(bytes) => Weight::Message(bytes.len()),
            ClientEvent::SpawnRefused { reason, .. } | ClientEvent::AuthorityRefused { reason, .. } => {
                Weight::Notice(reason.len())
            }
            ClientEvent::AuthorityGained { handover, .. } | ClientEvent::Corrected { handover, .. } => {
                Weight::Notice(size_of_val(&**handover) + handover.hidden_state.len())
            }
            ClientEvent::Model(event) => {
                self.observer.tell(self.now, Observation::Model(event));
                Weight::Notice(event.heap_bytes())
            }
            _ => Weight::Notice(0),
        };
        self.events.push(Queued::Event(event), weight);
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
        if policy.reliable {
            return self.send(message);
        }
        if self.unreliable.len() == MAX_UNRELIABLE_CUES {
            self.unreliable.pop_front();
        }
        self.unreliable.push_back(message);
    }

    pub fn send(&mut self, message: ToServer) {
        let cost = message_cost(encode(&message).len());
        self.message_bytes += cost;
        self.messages.push_back((message, cost));
    }

    pub fn bytes_waiting(&self) -> usize {
        self.message_bytes
    }

    pub fn pop_message(&mut self) -> Option<ToServer> {
        let (message, cost) = self.messages.pop_front()?;
        self.message_bytes -= cost;
        Some(message)
    }
}
