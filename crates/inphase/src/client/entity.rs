//! Reading the entities that a client sees.

use std::time::Duration;

use super::Client;
use super::replica::{self, Replica};
use crate::ids::{Authority, EntityId};
use crate::schema::Kind;
use crate::time::SharedTime;
use crate::view::{Shown, TrackStats, View};

/// One entity as a client shows it in this frame.
#[derive(Clone, Copy)]
pub struct Entity<'a> {
    client: &'a Client,
    id: EntityId,
    replica: &'a Replica,
    shown: &'a Shown,
}

impl Client {
    /// Every entity to draw in this frame, this client's own too, in the order of their ids.
    pub fn entities(&self) -> impl Iterator<Item = Entity<'_>> {
        self.replicas.iter().filter_map(|(&id, replica)| Entity::new(self, id, replica))
    }

    /// The entity, if it is to be drawn in this frame.
    pub fn entity(&self, id: EntityId) -> Option<Entity<'_>> {
        Entity::new(self, id, self.replicas.get(&id)?)
    }
}

impl<'a> Entity<'a> {
    fn new(client: &'a Client, id: EntityId, replica: &'a Replica) -> Option<Self> {
        Some(Self { client, id, replica, shown: replica.shown.as_ref()? })
    }

    /// Its id, which is the same on every peer.
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// The name of its kind.
    pub fn kind(&self) -> &'a str {
        self.definition().name()
    }

    /// The bytes that it was spawned with.
    pub fn payload(&self) -> &'a [u8] {
        &self.replica.payload
    }

    /// Who moves it, as this client last heard.
    pub fn authority(&self) -> Authority {
        self.replica.authority
    }

    /// The name of its home server, in a world of several.
    pub fn home(&self) -> Option<&'a str> {
        self.replica.home.as_deref()
    }

    /// How long its newest state took to come from its author, through every server on the way.
    pub fn path_delay(&self) -> Duration {
        if self.authority().client() == self.client.id() { Duration::ZERO } else { self.replica.path_delay }
    }

    /// Whether this client is its authority, and may publish for it.
    pub fn is_owned(&self) -> bool {
        self.client.tenures.contains_key(&self.id)
    }

    /// The entity that it is riding on.
    pub fn base(&self) -> Option<EntityId> {
        self.replica.base
    }

    /// The pose to draw, in the world.
    pub fn shown(&self) -> Shown {
        *self.shown
    }

    /// Its motion in the world at any instant, without smoothing. Use this for physics, such as a rope.
    pub fn estimate(&self, time: SharedTime) -> Shown {
        replica::estimate(&self.client.replicas, self.id, time).unwrap_or(*self.shown)
    }

    /// A signal at the instant shown. `None` if the kind has no such signal, or it is local to another peer.
    pub fn signal(&self, name: &str) -> Option<f64> {
        let index = self.definition().signal_index(name)?;
        if let Some(value) = self.client.model_signal(self.id, self.replica.kind, index) {
            return Some(value);
        }
        match self.client.tenures.get(&self.id) {
            Some(tenure) => Some(tenure.author.signals[index]),
            None => (!self.definition().signals[index].local).then(|| self.replica.track.signals()[index]),
        }
    }

    /// The view asked for. [`stats`](Self::stats) has the one in effect.
    pub fn view(&self) -> View {
        self.replica.view
    }

    /// The state of its view.
    pub fn stats(&self) -> TrackStats {
        let stats = self.replica.track.stats();
        let is_simulated = self.client.models.predictor.is_following(self.id);
        TrackStats { view: if is_simulated { View::Simulated } else { stats.view }, ..stats }
    }

    /// How other clients see it, after [`Client::set_echo`].
    pub fn echo(&self) -> Option<Shown> {
        let echo = self.replica.echo.as_ref()?;
        let (shown, frame) =
            (echo.shown?, replica::drawn_frame(&self.client.replicas, self.replica, echo.base)?);
        Some(shown.with_body(shown.body().carried_by(frame)))
    }

    fn definition(&self) -> &'a Kind {
        self.client.catalog.format(self.replica.kind).kind
    }
}

impl std::fmt::Debug for Entity<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Entity")
            .field("id", &self.id)
            .field("shown", self.shown)
            .finish_non_exhaustive()
    }
}
