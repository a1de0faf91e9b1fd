//! A client's part in handing over control.
//!
//! An owner stops before it says so, and the server grants only after hearing it, so tenures never overlap.

use std::time::Duration;

use super::event::Queued;
use super::{Client, ClientEvent};
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};
use crate::model::Role;
use crate::session::{Author, Handover, check_hidden_state};
use crate::time::LocalTime;
use crate::wire::{Grant, GrantCause, State, StateLog, ToServer};

/// How stale the server's copy of hidden state can be if the owner vanishes.
const BACKUP_INTERVAL: Duration = Duration::from_secs(1);

impl Client {
    /// Asks to own an entity. [`ClientEvent::AuthorityGained`] or [`ClientEvent::AuthorityRefused`] answers, or for
    /// a [predicted](crate::Kind::predicted_only) kind, [`ControlGained`](crate::model::ModelEvent::ControlGained).
    pub fn request_authority(&mut self, id: EntityId) -> Result<(), Error> {
        self.joined_id()?;
        self.replicas.get(&id).ok_or(Error::UnknownEntity(id))?;
        self.post(ToServer::Request { entity: id });
        Ok(())
    }

    /// Gives an entity to the server: an owned one as of its last published motion, and a predicted one when the
    /// server hears of it.
    pub fn release_authority(&mut self, id: EntityId) -> Result<(), Error> {
        self.give_up(id, None)
    }

    /// Gives an owned or predicted entity to another client. This client loses it either way: if the other
    /// may not have it, the server keeps it.
    pub fn hand_over(&mut self, id: EntityId, to: ClientId) -> Result<(), Error> {
        self.give_up(id, Some(to))
    }

    fn give_up(&mut self, id: EntityId, successor: Option<ClientId>) -> Result<(), Error> {
        if !self.release_prediction(id, successor) {
            self.tenure(id)?;
            self.release(id, successor);
        }
        Ok(())
    }

    /// Sets what the next authority needs and viewers do not, such as trim and engine state.
    ///
    /// Call it whenever that changes. The last value goes with a handover, and about once a second to the
    /// server in case this client vanishes.
    pub fn set_hidden_state(&mut self, id: EntityId, bytes: &[u8]) -> Result<(), Error> {
        check_hidden_state(bytes)?;
        if self.models.predictor.role(id).is_some_and(|role| role != Role::Viewer) {
            return Err(Error::Stepped(id));
        }
        let now = self.now();
        let tenure = self.tenure(id)?;
        if tenure.hidden_state != bytes {
            bytes.clone_into(&mut tenure.hidden_state);
            tenure.backup_due.get_or_insert(now + BACKUP_INTERVAL);
        }
        Ok(())
    }

    pub(super) fn back_up_hidden_state(&mut self, id: EntityId) {
        let now = self.now();
        let Some(tenure) = self.tenures.get_mut(&id) else { return };
        if self.models.predictor.role(id).is_some() {
            tenure.backup_due.get_or_insert(now + BACKUP_INTERVAL);
        }
        if tenure.backup_due.take_if(|due| now >= *due || now + BACKUP_INTERVAL < *due).is_some() {
            let by_game = tenure.hidden_state.clone();
            self.post(ToServer::Hidden {
                entity: id,
                hidden: self.model_hidden_state(id).unwrap_or(by_game),
            });
        }
    }

    /// Before leaving, so that whoever takes each entity goes on from its very last state.
    pub(super) fn leave_final_states(&mut self) {
        while let Some(&id) = self.tenures.keys().next() {
            if let Some((last, hidden)) = self.conclude(id) {
                self.post(ToServer::Parting { last, hidden });
            }
        }
    }

    pub(super) fn receive_grant(&mut self, grant: Grant, arrived: LocalTime) -> Result<(), Error> {
        self.catalog.check(&grant.state)?;
        let (id, now) = (grant.state.entity, self.stamp(arrived));
        if !self.tenures.contains_key(&id) {
            let is_granted = self.replicas.get(&id).is_some_and(|replica| replica.unread_grant.is_some());
            if grant.cause == GrantCause::Correction && !is_granted {
                // It crossed with this client's release.
                return Ok(());
            }
            self.receive_state(&grant.state, arrived);
        }
        if let Some(replica) = self.replicas.get_mut(&id).filter(|replica| replica.kind == grant.state.kind) {
            replica.authority = grant.authority;
            replica.unread_grant = Some(Box::new((grant, now)));
            self.events.push(Queued::Grant(id));
            self.offer_grant_to_models(id);
        }
        Ok(())
    }

    /// Starts the tenure that the entity was last granted, unless it has been revoked since.
    pub(super) fn start_granted_tenure(&mut self, entity: EntityId) -> Option<ClientEvent> {
        let (grant, _) = *self.replicas.get_mut(&entity)?.unread_grant.take()?;
        if !matches!(grant.authority, Authority::Owner(_)) {
            return None;
        }
        let previous = self.end_tenure(entity);
        let format = self.catalog.format(grant.state.kind);
        let mut author = Author::resume(&grant.state, grant.epoch, format);
        let (last_known, base) = (*author.latest(), author.base());
        let (hidden_state, kept_controls) = match previous {
            Some(previous) if grant.cause == GrantCause::Correction => {
                author.signals = previous.author.signals;
                (previous.hidden_state, Some(previous.held_controls))
            }
            _ => (grant.hidden, None),
        };
        let handover = Box::new(Handover::new(last_known, base, hidden_state.clone(), self.now()));
        let tenure = self.begin_tenure(entity, author, StateLog::new(grant.state), hidden_state);
        Some(match kept_controls {
            Some(held_controls) => {
                tenure.held_controls = held_controls;
                ClientEvent::Corrected { entity, handover }
            }
            None => ClientEvent::AuthorityGained { entity, handover },
        })
    }

    /// The server has moved on, with or without this client's release.
    pub(super) fn receive_authority(&mut self, id: EntityId, authority: Authority) {
        let Some(replica) = self.replicas.get_mut(&id) else { return };
        (replica.authority, replica.unread_grant) = (authority, None);
        self.note_control(id, false);
        self.stop_model(id);
        if self.end_tenure(id).is_some() {
            self.emit(ClientEvent::AuthorityLost { entity: id });
        }
    }

    pub(super) fn release(&mut self, id: EntityId, successor: Option<ClientId>) {
        let was_owner = self.tenures.contains_key(&id);
        if let Some((last, hidden)) = self.conclude(id) {
            self.post(ToServer::Release { last, hidden, successor });
        }
        if was_owner {
            self.emit(ClientEvent::AuthorityLost { entity: id });
        }
    }

    /// Ends this client's tenure, begun or only granted, and returns its last state and hidden state.
    fn conclude(&mut self, id: EntityId) -> Option<(State, Vec<u8>)> {
        self.announce_spawns();
        let model_state = self.model_hidden_state(id);
        self.stop_model(id);
        let flown = self.end_tenure(id).map(|mut tenure| {
            // Nobody will finish easing them, and a throttle that was just cut must not stay open.
            let kind = self.catalog.format(tenure.log.newest().kind).kind;
            for (index, _) in kind.signals.iter().enumerate().filter(|(_, signal)| signal.smoothing.is_some())
            {
                tenure.author.signals[index] = tenure.held_controls[index];
            }
            tenure.author.flush(self.catalog.format(tenure.log.newest().kind), &mut tenure.log);
            (tenure.log.newest().clone(), model_state.unwrap_or(tenure.hidden_state))
        });
        let Some((mut grant, _)) = self.replicas.get_mut(&id)?.unread_grant.take().map(|unread| *unread)
        else {
            return flown;
        };
        grant.state.setting.epoch = grant.epoch;
        Some((grant.state, flown.map_or(grant.hidden, |(_, hidden)| hidden)))
    }
}
