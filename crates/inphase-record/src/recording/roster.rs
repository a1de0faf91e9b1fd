//! Who and what is in a recording: its peers, connections and entities.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;

use super::history::{Histories, History, Kind};
use crate::format::{Event, PeerIndex, What};

/// About what a peer or a client takes in its map, besides its name.
const ENTRY_BYTES: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Roster {
    pub game: String,
    pub peers: BTreeMap<PeerIndex, Peer>,
    pub clients: BTreeSet<u32>,
    pub histories: Histories,
    pub dropped_rows: u64,
    name_bytes: usize,
}

#[derive(Debug)]
pub(crate) struct Peer {
    pub name: String,
    /// `None` for a server.
    pub client: Option<u32>,
}

impl Roster {
    /// `offset` is that of the chunk that holds the event.
    pub(super) fn note(&mut self, Event { peer, time, what }: Event, offset: u64) {
        match what {
            What::Peer { name, game, client } => {
                self.name_bytes += name.len();
                self.clients.extend(client);
                self.peers.insert(peer, Peer { name, client });
                self.game = game;
            }
            What::Connected { client } => {
                self.clients.insert(client);
            }
            What::Appeared { entity, kind, signals, properties, is_motionless, payload, authority } => {
                let kind =
                    Kind { name: kind, signals, properties, has_motion: !is_motionless, is_unknown: false };
                let payload_offset = NonZeroU64::new(offset).filter(|_| !payload.is_empty());
                self.histories.appear((entity, peer), time, kind, authority, payload_offset);
            }
            What::Authority { entity, authority } => {
                self.histories.change((entity, peer), time, Some(authority))
            }
            What::Gone { entity } => self.histories.change((entity, peer), time, None),
            What::Dropped { rows } => self.dropped_rows = self.dropped_rows.saturating_add(rows),
            _ => {}
        }
    }

    /// About how much memory it takes.
    pub(super) fn bytes(&self) -> usize {
        self.histories.bytes() + self.name_bytes + ENTRY_BYTES * (self.peers.len() + self.clients.len())
    }

    pub fn is_server(&self, peer: PeerIndex) -> bool {
        self.peers.get(&peer).is_some_and(|peer| peer.client.is_none())
    }

    /// The fullest history of an entity: the server's, or else that of the first client that knew it.
    pub fn best_history(&self, entity: u64) -> Option<History<'_>> {
        self.histories.of_entity(entity).min_by_key(|each| (each.kind.is_unknown, !self.is_server(each.peer)))
    }

    /// The history that a peer has, or with none the best.
    pub fn history_for(&self, entity: u64, peer: Option<PeerIndex>) -> Option<History<'_>> {
        peer.map_or_else(|| self.best_history(entity), |peer| self.histories.get(entity, peer))
    }

    /// The peer with the best record of a connection: its client, or else the server.
    pub fn best_link_peer(&self, client: u32) -> Option<PeerIndex> {
        let find =
            |wanted| self.peers.iter().find(|(_, peer)| peer.client == wanted).map(|(&index, _)| index);
        find(Some(client)).or_else(|| find(None))
    }

    /// The best history of each entity.
    pub fn entities(&self) -> impl Iterator<Item = History<'_>> {
        let mut last = None;
        let ids =
            self.histories.all().map(|each| each.entity).filter(move |id| last.replace(*id) != Some(*id));
        ids.filter_map(|id| self.best_history(id))
    }
}
