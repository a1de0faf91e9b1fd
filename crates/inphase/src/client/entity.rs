//! Reading the entities that a client sees.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::replica::Replica;
use super::world::World;
use crate::ids::{Authority, EntityId};
use crate::properties::{EntityProperties, Property};
use crate::schema::{Kind, KindId, SignalKey};
use crate::time::SharedTime;
use crate::view::{Shown, TrackStats, View};

/// One entity as a client shows it in this frame.
#[derive(Clone, Copy)]
pub struct Entity<'a> {
    world: &'a World,
    id: EntityId,
    replica: &'a Replica,
    shown: &'a Shown,
}

impl<'a> Entity<'a> {
    #[inline]
    pub(super) fn new(world: &'a World, id: EntityId, replica: &'a Replica) -> Option<Self> {
        Some(Self { world, id, replica, shown: replica.shown.as_ref().filter(|_| !replica.is_foreign)? })
    }

    /// Its id, which is the same on every peer.
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// The name of its kind.
    pub fn kind(&self) -> &'a str {
        self.definition().name()
    }

    /// The handle of its kind.
    pub fn kind_id(&self) -> KindId {
        self.world.catalog.schema.kind_id(self.replica.kind)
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
        if self.authority().client() == self.world.id { Duration::ZERO } else { self.replica.path_delay }
    }

    /// Whether this client is its authority, and may publish for it.
    pub fn is_owned(&self) -> bool {
        self.world.ownership.contains(self.id)
    }

    /// The entity that it is riding on.
    pub fn base(&self) -> Option<EntityId> {
        self.replica.base
    }

    /// For a [projectile](crate::model::Step::launch), the entity that fired it.
    pub fn launcher(&self) -> Option<EntityId> {
        Some(self.replica.launch.as_ref()?.launcher)
    }

    /// The pose to draw, in the world.
    pub fn shown(&self) -> Shown {
        *self.shown
    }

    /// Its motion in the world at any instant, without smoothing. Use this for physics, such as a rope.
    pub fn estimate(&self, time: SharedTime) -> Shown {
        self.world.replicas.estimate(self.id, time).unwrap_or(*self.shown)
    }

    /// A signal at the instant shown. `None` if the kind has no such signal, or it is local to another peer.
    pub fn signal<'k>(&self, signal: impl Into<SignalKey<'k>>) -> Option<f64> {
        let index = self.definition().signal_index(signal.into())?;
        let (signal, simulation) = (&self.definition().signals[index], &self.world.simulation);
        let simulated = simulation.models.get(self.id);
        if let Some(value) =
            simulated.and_then(|each| each.signal_at(simulation.shown_moment(), signal, index))
        {
            return Some(value);
        }
        match self.world.ownership.entities.get(&self.id) {
            Some(owned) => Some(owned.author.signals[index]),
            None => (!signal.local).then(|| self.replica.track.signals()[index]),
        }
    }

    /// A property at the instant shown. `None` if the kind has no such property, it has not been set, or it is not for
    /// this client. A map or a list that is not for this client is empty.
    pub fn property<T>(&self, property: Property<T>) -> Option<T> {
        property.read(self.properties()?)
    }

    /// One entry of a map, without reading the rest.
    pub fn entry<K, V>(&self, map: Property<BTreeMap<K, V>>, key: &K) -> Option<V>
    where
        K: Serialize + DeserializeOwned + Ord,
        V: Serialize + DeserializeOwned,
    {
        map.read_entry(key, self.properties()?)
    }

    /// False if its kind is [without motion](Kind::without_motion), so that there is nothing to draw.
    pub fn has_motion(&self) -> bool {
        self.definition().has_motion
    }

    /// Whether the server has not heard from its controller for 2 s, or is keeping it for one that is away.
    pub fn is_controller_quiet(&self) -> bool {
        self.replica.is_quiet
    }

    /// The view asked for. [`stats`](Self::stats) has the one in effect.
    pub fn view(&self) -> View {
        self.replica.view
    }

    /// The state of its view.
    pub fn stats(&self) -> TrackStats {
        let stats = self.replica.track.stats();
        let is_simulated = self.world.simulation.subscriptions.contains(self.id);
        TrackStats { view: if is_simulated { View::Simulated } else { stats.view }, ..stats }
    }

    /// How other clients see it, after [`set_echo`](crate::Client::set_echo).
    pub fn echo(&self) -> Option<Shown> {
        let echo = self.replica.echo.as_ref()?;
        let (shown, frame) = (echo.shown?, self.world.replicas.drawn_frame(echo.base)?);
        Some(shown.with_body(shown.body().carried_by(frame)))
    }

    fn properties(&self) -> Option<EntityProperties<'a>> {
        Some(EntityProperties { kind: self.definition(), store: &self.replica.properties.as_ref()?.shown })
    }

    fn definition(&self) -> &'a Kind {
        self.world.catalog.kind(self.replica.kind)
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
