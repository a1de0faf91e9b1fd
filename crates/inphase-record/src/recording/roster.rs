//! Who and what is in a recording: its peers, and what each knew of which entity when.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use inphase::{Authority, SharedTime};

use crate::format::{Event, PeerIndex, SignalInfo, What};

/// Over a million appearances and handovers: a day in which twelve happen every second.
const MAX_BYTES: usize = 512 << 20;
/// About what a sighting takes, besides its texts and payload.
const ENTRY_BYTES: usize = 400;

#[derive(Debug, Default)]
pub(crate) struct Roster {
    pub game: String,
    pub peers: BTreeMap<PeerIndex, Peer>,
    pub clients: BTreeSet<u32>,
    /// By entity, and then by the peer that knew it.
    pub sightings: BTreeMap<(u64, PeerIndex), Sighting>,
    pub dropped_rows: u64,
    kinds: BTreeSet<Arc<Kind>>,
    bytes: usize,
}

#[derive(Debug)]
pub(crate) struct Peer {
    pub name: String,
    /// `None` for a server.
    pub client: Option<u32>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    pub name: String,
    pub signals: Vec<SignalInfo>,
}

/// One entity as one peer knew it.
#[derive(Debug)]
pub(crate) struct Sighting {
    pub peer: PeerIndex,
    pub kind: Arc<Kind>,
    pub payload: Vec<u8>,
    /// Who moved it from each time on, or `None` while it was gone. It is never empty.
    pub history: Vec<(SharedTime, Option<Authority>)>,
}

impl Sighting {
    /// `None` while the peer did not know the entity.
    pub fn authority_at(&self, time: SharedTime) -> Option<Authority> {
        self.latest_change(time)?.1
    }

    /// Whether it has come and gone again by this time.
    pub fn has_gone_at(&self, time: SharedTime) -> bool {
        matches!(self.latest_change(time), Some((_, None)))
    }

    fn latest_change(&self, time: SharedTime) -> Option<&(SharedTime, Option<Authority>)> {
        self.history[..self.history.partition_point(|(from, _)| *from <= time)].last()
    }
}

impl Roster {
    pub(super) fn note(&mut self, Event { peer, time, what }: Event) {
        match what {
            What::Peer { name, game, client } => {
                self.bytes += ENTRY_BYTES + name.len();
                self.clients.extend(client);
                self.peers.insert(peer, Peer { name, client });
                self.game = game;
            }
            What::Connected { client } => {
                self.bytes += size_of::<u64>();
                self.clients.insert(client);
            }
            What::Appeared { entity, kind, signals, payload, authority } => {
                let kind = self.intern(Kind { name: kind, signals });
                self.sightings.entry((entity, peer)).or_insert_with(|| {
                    self.bytes += ENTRY_BYTES + payload.len();
                    Sighting { peer, kind, payload, history: Vec::new() }
                });
                self.change(entity, peer, time, Some(authority));
            }
            What::Authority { entity, authority } => self.change(entity, peer, time, Some(authority)),
            What::Gone { entity } => self.change(entity, peer, time, None),
            What::Dropped { rows } => self.dropped_rows = self.dropped_rows.saturating_add(rows),
            _ => {}
        }
    }

    pub(super) fn check_size(&self) -> Result<(), String> {
        if self.bytes <= MAX_BYTES {
            return Ok(());
        }
        Err(format!("its list of entities passes {} MiB; open the first part of the file", MAX_BYTES >> 20))
    }

    pub fn is_server(&self, peer: PeerIndex) -> bool {
        self.peers.get(&peer).is_some_and(|peer| peer.client.is_none())
    }

    /// What each peer knew of an entity.
    pub fn sightings_of(&self, entity: u64) -> impl Iterator<Item = &Sighting> {
        self.sightings.range((entity, 0)..=(entity, PeerIndex::MAX)).map(|(_, sighting)| sighting)
    }

    /// The fullest account of an entity: the server's, or else that of the first client that knew it.
    pub fn witness(&self, entity: u64) -> Option<&Sighting> {
        self.sightings_of(entity).min_by_key(|sighting| !self.is_server(sighting.peer))
    }

    /// The peer with the best account of a connection: its client, or else the server.
    pub fn link_witness(&self, client: u32) -> Option<PeerIndex> {
        let find =
            |wanted| self.peers.iter().find(|(_, peer)| peer.client == wanted).map(|(&index, _)| index);
        find(Some(client)).or_else(|| find(None))
    }

    /// Each entity once, with its witness's account.
    pub fn entities(&self) -> impl Iterator<Item = (u64, &Sighting)> {
        let mut last = None;
        let ids = self.sightings.keys().map(|key| key.0).filter(move |id| last.replace(*id) != Some(*id));
        ids.filter_map(|id| Some((id, self.witness(id)?)))
    }

    fn change(&mut self, entity: u64, peer: PeerIndex, time: SharedTime, authority: Option<Authority>) {
        if let Some(Sighting { history, .. }) = self.sightings.get_mut(&(entity, peer)) {
            // A client dates a despawn by the server's clock, which can be before it heard of the spawn.
            history.push((history.last().map_or(time, |last| time.max(last.0)), authority));
            self.bytes += 2 * size_of_val(&history[0]);
        }
    }

    fn intern(&mut self, kind: Kind) -> Arc<Kind> {
        if let Some(known) = self.kinds.get(&kind) {
            return Arc::clone(known);
        }
        let names = kind.signals.iter().map(|signal| &signal.name).chain([&kind.name]);
        self.bytes += names.map(|name| size_of::<SignalInfo>() + name.len()).sum::<usize>();
        let kind = Arc::new(kind);
        self.kinds.insert(Arc::clone(&kind));
        kind
    }
}
