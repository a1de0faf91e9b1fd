//! Decides which entities each client sees.
//!
//! A new entity is offered to every client at once. After that each client is reviewed a few times a second, at
//! staggered times so that no tick pays for them all.

use std::time::Duration;

use super::peer::{Peer, Sighting};
use super::spatial::SpatialIndex;
use super::world::{Index, Source};
use super::{Server, ServerEntity};
use crate::error::Error;
use crate::ids::ClientId;
use crate::motion::{Motion, Vec3};
use crate::session::MAX_BASE_DEPTH;
use crate::time::{LocalTime, SharedTime};
use crate::wire::{Appearance, ToClient};

/// In this time two jets close by 150 m, a small part of any range that suits jets.
const REVIEW_INTERVAL: Duration = Duration::from_millis(250);
/// An entity leaves sight this much further out than it enters, so that one on the edge does not flicker.
const HYSTERESIS: f64 = 1.1;
/// Spreads the introductions to a large world over several ticks, instead of flooding the reliable stream.
const MAX_APPEARANCES_PER_REVIEW: usize = 256;

type Filter = Box<dyn FnMut(ClientId, ServerEntity) -> bool + Send + Sync>;

#[derive(Default)]
pub(super) struct Interest {
    filter: Option<Filter>,
    /// Spawned, and not yet offered to any client.
    newcomers: Vec<Index>,
    /// Where each entity was at the last survey, by index. A rider counts as where its outermost base is.
    pub positions: Vec<Vec3>,
    always_relevant: Vec<Index>,
    grid: SpatialIndex,
    surveyed: Option<LocalTime>,
    /// For a review: the candidates, and which entities the client already sees.
    candidates: Vec<Index>,
    seen: Vec<bool>,
}

impl Interest {
    pub fn note_spawn(&mut self, index: Index) {
        self.newcomers.push(index);
    }
}

impl Server {
    /// Hides an entity from a client, even in range, while `filter` returns false. The filter is asked at each
    /// spawn and four times a second. A client always sees what it controls.
    pub fn set_interest_filter(
        &mut self,
        filter: impl FnMut(ClientId, ServerEntity) -> bool + Send + Sync + 'static,
    ) {
        self.interest.filter = Some(Box::new(filter));
    }

    /// Sets where a client's range of interest is measured from, whatever the client asks for. With `None`,
    /// the default, it is the client's own viewpoint, or else the entities that it controls.
    pub fn set_viewpoint(&mut self, client: ClientId, viewpoint: Option<Vec3>) -> Result<(), Error> {
        Motion::at(viewpoint.unwrap_or_default()).validate()?;
        self.joined_peer(client)?.viewpoint.set_by_server = viewpoint;
        Ok(())
    }

    /// A client's own spawn: it has the entity already.
    pub(super) fn adopt_spawn(&mut self, client: ClientId, index: Index) {
        self.open_sighting(client, index);
        if let Some(peer) = self.peers.get_mut(&client) {
            peer.controlled.push(index);
        }
        self.tell_home(client, index);
        self.interest.note_spawn(index);
    }

    pub(super) fn announce_newcomers(&mut self) {
        if self.interest.newcomers.is_empty() {
            return;
        }
        let (newcomers, clients) =
            (std::mem::take(&mut self.interest.newcomers), self.clients().collect::<Vec<_>>());
        self.interest.positions.resize(self.world.records.len(), Vec3::ZERO);
        for index in newcomers {
            let (record, log) = self.world.entry(index);
            if let Source::Server { author, .. } = &mut record.source {
                // The game has by now set the signals that the entity starts with.
                author.flush(self.catalog.format(record.kind), log);
            }
            let controller = record.authority.client();
            self.interest.positions[index] = self.anchor(index);
            for &client in clients.iter().filter(|&&client| Some(client) != controller) {
                if self.is_relevant(client, index, 1.0) {
                    self.show(client, index);
                }
            }
        }
    }

    pub(super) fn review_interest(&mut self) {
        let now = self.timebase.local(self.frame_time);
        let is_due = |peer: &Peer| {
            peer.joined && !(now < peer.next_review && peer.next_review <= now + REVIEW_INTERVAL)
        };
        let mut from = ClientId(0);
        while let Some((&client, _)) = self.peers.range(from..).find(|(_, peer)| is_due(peer)) {
            self.announce_newcomers();
            self.survey(now);
            self.review(client, now);
            from = ClientId(client.0 + 1);
        }
    }

    pub(super) fn show(&mut self, client: ClientId, index: Index) {
        self.open_sighting(client, index);
        let record = self.world.record(index);
        let appearance = Appearance {
            state: self.world.logs[index].newest().clone(),
            payload: record.payload.clone(),
            born: record.born,
            authority: record.authority,
            lag_us: u32::try_from(record.lag().as_micros()).unwrap_or(u32::MAX),
        };
        self.post.send(client, &ToClient::Appear(appearance));
        self.tell_home(client, index);
    }

    /// Takes an entity that lives on out of a client's sight.
    pub(super) fn hide(&mut self, client: ClientId, index: Index, time: SharedTime) {
        self.close_sighting(client, index, time, false);
    }

    pub(super) fn hide_from_all(&mut self, index: Index, time: SharedTime, despawned: bool) {
        while let Some(&(client, _)) = self.world.record(index).watchers.last() {
            self.close_sighting(client, index, time, despawned);
        }
    }

    fn close_sighting(&mut self, client: ClientId, index: Index, time: SharedTime, despawned: bool) {
        let record = self.world.entry(index).0;
        let Some(slot) = record.slot_at(client) else { return };
        record.watchers.retain(|(watcher, _)| *watcher != client);
        if let Some(peer) = self.peers.get_mut(&client) {
            peer.sightings[slot as usize] = None;
            peer.link.outbox.close(slot);
            self.post.send(client, &ToClient::Gone { entity: record.id, time, despawned });
        }
    }

    fn open_sighting(&mut self, client: ClientId, index: Index) {
        let Some(peer) = self.peers.get_mut(&client) else { return };
        let (record, log) = self.world.entry(index);
        let slot = peer.link.outbox.open(log);
        if peer.sightings.len() <= slot as usize {
            peer.sightings.resize(slot as usize + 1, None);
        }
        let controlled = record.authority.client() == Some(client);
        peer.sightings[slot as usize] = Some(Sighting {
            index: index as u32,
            viewing: Default::default(),
            controlled,
            priority: 0.0,
            is_chosen: false,
        });
        record.watchers.push((client, slot));
    }

    /// Notes where everything is, unless that was done within the interval.
    fn survey(&mut self, now: LocalTime) {
        if self.interest.surveyed.is_some_and(|then| then <= now && now < then + REVIEW_INTERVAL) {
            return;
        }
        self.interest.surveyed = Some(now);
        self.interest.always_relevant.clear();
        for index in self.world.indices() {
            self.interest.positions[index] = self.anchor(index);
            if self.catalog.format(self.world.record(index).kind).kind.always_relevant {
                self.interest.always_relevant.push(index);
            }
        }
        if let Some(range_m) = self.config.interest_range_m {
            let Interest { grid, positions, .. } = &mut self.interest;
            grid.rebuild(range_m, self.world.indices().map(|index| (index, positions[index])));
        }
    }

    pub(super) fn anchor(&self, mut index: Index) -> Vec3 {
        for _ in 0..MAX_BASE_DEPTH {
            let base = self.world.logs[index].newest().setting.base;
            let Some(base) = base.and_then(|base| self.world.find(base).ok()) else { break };
            index = base;
        }
        let state = self.world.logs[index].newest();
        self.catalog.format(state.kind).grid.position(state)
    }

    fn review(&mut self, client: ClientId, now: LocalTime) {
        let Some(peer) = self.peers.get_mut(&client) else { return };
        let viewpoint = peer.viewpoint.set_by_server.or(peer.viewpoint.set_by_client);
        // A pilot who has just handed over or been shot down goes on looking from where it was.
        if viewpoint.is_some() || !peer.controlled.is_empty() {
            peer.foci.clear();
        }
        match viewpoint {
            Some(viewpoint) => peer.foci.push(viewpoint),
            None => peer.foci.extend(peer.controlled.iter().map(|&index| self.interest.positions[index])),
        }
        let sees_all = self.config.interest_range_m.is_none()
            && self.interest.filter.is_none()
            && peer.link.outbox.open_slots() == self.world.len();
        let finished = sees_all || {
            self.drop_irrelevant(client);
            self.add_relevant(client)
        };
        if let Some(peer) = self.peers.get_mut(&client).filter(|_| finished) {
            peer.next_review = staggered_after(now, client);
        }
    }

    /// Leaves `seen` marking the entities that it has judged.
    fn drop_irrelevant(&mut self, client: ClientId) {
        self.interest.seen.clear();
        self.interest.seen.resize(self.world.records.len(), false);
        let mut candidates = std::mem::take(&mut self.interest.candidates);
        candidates.clear();
        let peer = &self.peers[&client];
        for sighting in peer.sightings.iter().flatten() {
            let index = sighting.index as usize;
            self.interest.seen[index] = true;
            let surely_stays = self.interest.filter.is_none() && self.is_near(&peer.foci, index, HYSTERESIS);
            if !(sighting.controlled || surely_stays) {
                candidates.push(index);
            }
        }
        for &index in &candidates {
            if !self.is_relevant(client, index, HYSTERESIS) {
                self.hide(client, index, self.frame_time);
            }
        }
        self.interest.candidates = candidates;
    }

    /// Returns false if there are more to add than one review allows.
    fn add_relevant(&mut self, client: ClientId) -> bool {
        let mut candidates = std::mem::take(&mut self.interest.candidates);
        candidates.clear();
        if self.config.interest_range_m.is_some() {
            let foci = &self.peers[&client].foci;
            let nearby = foci.iter().flat_map(|&focus| self.interest.grid.near(focus));
            let nearby = nearby.filter(|&index| self.is_near(foci, index, 1.0));
            candidates.extend(nearby.chain(self.interest.always_relevant.iter().copied()));
        } else {
            candidates.extend(self.world.indices());
        }
        let mut room = MAX_APPEARANCES_PER_REVIEW;
        for &index in &candidates {
            let is_new = !std::mem::replace(&mut self.interest.seen[index], true)
                && self.world.records[index].is_some();
            if room > 0 && is_new && self.is_relevant(client, index, 1.0) {
                self.show(client, index);
                room -= 1;
            }
        }
        self.interest.candidates = candidates;
        room > 0
    }

    /// The cheap test, which settles most of a review's candidates.
    fn is_near(&self, foci: &[Vec3], index: Index, range_scale: f64) -> bool {
        self.config.interest_range_m.is_none_or(|range_m| {
            let (position, reach_m) = (self.interest.positions[index], range_m * range_scale);
            foci.iter().any(|&focus| (focus - position).length_squared() <= reach_m * reach_m)
        })
    }

    fn is_relevant(&mut self, client: ClientId, index: Index, range_scale: f64) -> bool {
        let in_range = self.is_near(&self.peers[&client].foci, index, range_scale)
            || self.catalog.format(self.world.record(index).kind).kind.always_relevant;
        let entity = ServerEntity { world: &self.world, catalog: &self.catalog, index };
        in_range && self.interest.filter.as_mut().is_none_or(|filter| filter(client, entity))
    }
}

/// The next instant after `now` in this client's own phase of the review interval.
fn staggered_after(now: LocalTime, client: ClientId) -> LocalTime {
    const PHASES: i64 = 16;
    let interval = REVIEW_INTERVAL.as_nanos() as i64;
    let into_interval =
        now.as_nanos().wrapping_sub(i64::from(client.0) % PHASES * (interval / PHASES)).rem_euclid(interval);
    now + Duration::from_nanos((interval - into_interval) as u64)
}
