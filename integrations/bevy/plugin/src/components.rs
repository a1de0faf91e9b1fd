//! The components of an entity that is in the session.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use inphase::{Authority, EntityId, View};

/// This entity is in the session. The plugin adds it; observe `Add` to give the entity its looks. It comes with a
/// [`Pose`](crate::Pose) and a `Transform`, unless its kind is [without motion](inphase::Kind::without_motion).
///
/// The Bevy entity is despawned when it goes from the session. Despawning it yourself despawns it for everyone
/// if this peer may do that; otherwise it comes back in the next frame.
#[derive(Component, Debug)]
#[require(Signals)]
pub struct Networked {
    pub(crate) id: EntityId,
    pub(crate) kind: String,
    pub(crate) payload: Vec<u8>,
    pub(crate) authority: Authority,
    pub(crate) base: Option<EntityId>,
    pub(crate) launcher: Option<EntityId>,
    /// The view to go back to when [`ViewAs`] is removed.
    pub(crate) usual_view: Option<View>,
}

impl Networked {
    pub(crate) fn new(id: EntityId, kind: &str, payload: &[u8], authority: Authority) -> Self {
        let (kind, payload) = (kind.to_owned(), payload.to_vec());
        Self { id, kind, payload, authority, base: None, launcher: None, usual_view: None }
    }

    /// Its id, which is the same on every peer.
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// The name of its kind.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The bytes that it was spawned with.
    pub fn payload(&self) -> &[u8] {
        &self.payload
    }

    /// Who moves it.
    pub fn authority(&self) -> Authority {
        self.authority
    }

    /// The entity that it rides on or sits in.
    pub fn base(&self) -> Option<EntityId> {
        self.base
    }

    /// For a [projectile](inphase::model::Step::launch), the entity that fired it.
    pub fn launcher(&self) -> Option<EntityId> {
        self.launcher
    }

    pub(crate) fn is_predicted(&self) -> bool {
        matches!(self.authority, Authority::Predicted(_))
    }
}

/// This peer moves the entity, or predicts it. The plugin adds and removes it as authority changes hands.
#[derive(Component, Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Controlled;

/// Chooses the view of one entity, in place of its kind's, until it is removed.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct ViewAs(pub View);

/// An entity's signals, at the instant of its pose.
#[derive(Component, Clone, Debug, Default)]
pub struct Signals {
    pub(crate) shown: BTreeMap<String, f64>,
    pub(crate) unsent: BTreeMap<String, f64>,
}

impl Signals {
    /// `None` if the kind has no such signal, or it is local to another peer.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.unsent.get(name).or(self.shown.get(name)).copied()
    }

    /// Sets a signal of an entity that is [`Controlled`]. It goes with the next pose that is sent.
    pub fn set(&mut self, name: &str, value: f64) {
        self.unsent.insert(name.to_owned(), value);
    }

    pub(crate) fn show(&mut self, name: &str, value: Option<f64>) {
        match (self.shown.get_mut(name), value) {
            (Some(shown), Some(value)) => *shown = value,
            (None, Some(value)) => drop(self.shown.insert(name.to_owned(), value)),
            (_, None) => drop(self.shown.remove(name)),
        }
    }
}

/// Finds the Bevy entity for an id in the news or in a game's message.
#[derive(Resource, Debug, Default)]
pub struct NetworkedEntities {
    pub(crate) by_id: BTreeMap<EntityId, Entity>,
    /// The serial of the session that they belong to.
    pub(crate) session: Option<u64>,
}

impl NetworkedEntities {
    /// `None` if the entity is not in sight, or is gone.
    pub fn get(&self, id: EntityId) -> Option<Entity> {
        self.by_id.get(&id).copied()
    }
}
