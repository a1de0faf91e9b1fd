//! How the report names things and quantities.

use inphase::{Authority, EntityId};

use crate::format::PeerIndex;
use crate::recording::Roster;

pub(super) fn entity(roster: &Roster, entity: u64) -> String {
    let kind = roster.best_history(entity).map_or("entity", |history| &history.kind.name);
    format!("{kind} {}", EntityId::from_bits(entity))
}

pub(super) fn peer(roster: &Roster, peer: PeerIndex) -> String {
    roster.peers.get(&peer).map_or_else(|| format!("peer {peer}"), |peer| peer.name.clone())
}

/// By the name that it was recorded under, if it was.
pub(super) fn client(roster: &Roster, client: u32) -> String {
    let recorded = roster.peers.values().find(|peer| peer.client == Some(client));
    recorded.map_or_else(|| format!("client {client}"), |peer| peer.name.clone())
}

pub(super) fn authority(roster: &Roster, authority: Authority) -> String {
    match authority {
        Authority::Owner(owner) => format!("owned by {}", client(roster, owner.to_bits())),
        Authority::Predicted(player) => format!("predicted by {}", client(roster, player.to_bits())),
        _ => "moved by the server".into(),
    }
}

pub(super) fn distance(metres: f64) -> String {
    match metres {
        ..0.0995 => format!("{:.1} cm", metres * 100.0),
        ..0.995 => format!("{:.0} cm", metres * 100.0),
        ..9.95 => format!("{metres:.1} m"),
        _ => format!("{metres:.0} m"),
    }
}

pub(super) fn duration(seconds: f64) -> String {
    if seconds < 0.9995 { format!("{:.0} ms", seconds * 1000.0) } else { format!("{seconds:.1} s") }
}

/// A notice, if there were more than `kept` of something.
pub(super) fn left_out(count: usize, kept: usize, what: &str) -> Option<String> {
    (count > kept).then(|| format!("This page has the {kept} {what}, of {count}. Select less to see others."))
}
