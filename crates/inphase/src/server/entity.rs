//! Reading the entities that a server holds.

use super::Server;
use super::world::{Index, Record, Source, World};
use crate::ids::{Authority, ClientId, EntityId};
use crate::motion::Body;
use crate::session::Catalog;
use crate::time::SharedTime;

/// One entity as the server knows it.
#[derive(Clone, Copy)]
pub struct ServerEntity<'a> {
    pub(super) world: &'a World,
    pub(super) catalog: &'a Catalog,
    pub(super) index: Index,
}

impl Server {
    /// Every entity, in the order of their ids.
    pub fn entities(&self) -> impl Iterator<Item = ServerEntity<'_>> {
        self.world.indices().map(|index| self.entity_at(index))
    }

    /// The entity, unless it has been despawned.
    pub fn entity(&self, id: EntityId) -> Option<ServerEntity<'_>> {
        self.world.find(id).ok().map(|index| self.entity_at(index))
    }

    pub(super) fn entity_at(&self, index: Index) -> ServerEntity<'_> {
        ServerEntity { world: &self.world, catalog: &self.catalog, index }
    }
}

impl<'a> ServerEntity<'a> {
    /// Its id, which is the same on every peer.
    pub fn id(&self) -> EntityId {
        self.record().id
    }

    /// The name of its kind.
    pub fn kind(&self) -> &'a str {
        self.catalog.format(self.record().kind).kind.name()
    }

    /// The bytes that it was spawned with.
    pub fn payload(&self) -> &'a [u8] {
        &self.record().payload
    }

    /// Who moves it. During a handover this is still the old authority.
    pub fn authority(&self) -> Authority {
        self.record().authority
    }

    /// Whether its home is another server of the world, so that this one only shows it.
    pub fn is_mirror(&self) -> bool {
        matches!(self.record().source, Source::Mirror(_))
    }

    /// The entity that it is riding on.
    pub fn base(&self) -> Option<EntityId> {
        self.world.logs[self.index].newest().setting.base
    }

    /// The time of its newest state.
    pub fn last_known(&self) -> SharedTime {
        match &self.record().source {
            Source::Server { author, .. } => author.latest().time,
            Source::Owner { .. } | Source::Mirror(_) => self.world.logs[self.index].newest().time(),
        }
    }

    /// Its motion in the world: between its last 32 states, or predicted for up to 1.5 s past the newest.
    pub fn estimate(&self, time: SharedTime) -> Body {
        self.world.estimate(self.index, time, self.catalog)
    }

    /// The latest value of a signal or control. `None` if the kind has no such signal, or it is local to an owner.
    pub fn signal(&self, name: &str) -> Option<f64> {
        let (record, kind) = (self.record(), self.catalog.format(self.record().kind).kind);
        let index = kind.signal_index(name)?;
        let kept_by_owner = kind.signals[index].local && !matches!(record.source, Source::Server { .. });
        (!kept_by_owner).then(|| record.signals()[index])
    }

    /// As [`signal`](Self::signal), in the last state at or before `time`: whether a target was crouching, say.
    pub fn signal_at(&self, name: &str, time: SharedTime) -> Option<f64> {
        let (format, log) = (self.catalog.format(self.record().kind), &self.world.logs[self.index]);
        let index = format.kind.signal_index(name).filter(|&index| !format.kind.signals[index].local)?;
        let state = log.states().rfind(|state| state.time() <= time).or(log.states().next())?;
        let mut values = format.kind.initial_signals();
        format.grid.read_signals(state, &mut values);
        Some(values[index])
    }

    /// The clients that see it.
    pub fn viewers(&self) -> impl Iterator<Item = ClientId> + use<'a> {
        self.record().watchers.iter().map(|&(client, _)| client)
    }

    fn record(&self) -> &'a Record {
        self.world.record(self.index)
    }
}

impl std::fmt::Debug for ServerEntity<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("ServerEntity");
        fields.field("id", &self.id()).field("authority", &self.authority()).finish_non_exhaustive()
    }
}
