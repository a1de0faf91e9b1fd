//! Tells each connection of the changes that concern it.

use std::collections::BTreeMap;

use super::interest::Interest;
use super::peer::Connection;
use super::visibility::Status;
use crate::ids::{Authority, ClientId};
use crate::model::{CuePolicy, CueRecord};
use crate::protocol::ToClient;
use crate::server::frame::Frame;
use crate::server::world::{Change, Index, World};

/// A reliable cue brings its entity's appearance forward while less than this waits. Past it, the cue waits instead.
const MAX_HURRIED_BYTES: usize = 256 << 10;

/// The connections of the clients that have joined.
pub(super) type Peers = BTreeMap<ClientId, Connection>;

/// Returns whether it left something for a datagram that should not wait for the next tick.
pub(super) fn tell(change: &Change, peers: &mut Peers, interest: &mut Interest, world: &World) -> bool {
    if let Change::Spawned { index, by } = *change {
        interest.places.note_spawn(world, index);
        for peer in peers.values_mut().filter(|peer| Some(peer.client) != by) {
            interest.offer_spawn(peer, index, world);
        }
        return false;
    }
    let (frame, viewers) = (Frame { world, places: &interest.places }, &mut interest.viewers);
    match *change {
        Change::Despawned { index, time, lives_on } => {
            for peer in peers.values_mut().rev() {
                if peer.queue.holds_cues(index) {
                    peer.show(index, frame, viewers);
                }
                peer.hide(index, time, !lives_on, world, viewers);
            }
        }
        Change::AuthorityChanged { index, to, .. } => {
            if let Some(heir) = to.client().and_then(|client| peers.get_mut(&client)) {
                heir.show(index, frame, viewers);
            }
            for &(client, slot) in viewers.of(index) {
                if let Some(peer) = peers.get_mut(&client) {
                    tell_authority(peer, index, slot, to, world);
                }
            }
        }
        Change::HomeChanged(index) => {
            for peer in peers.values_mut().filter(|peer| peer.visibility.status(index) == Status::Visible) {
                peer.tell_home(index, frame);
            }
        }
        Change::Cue { index, ref cue, policy, controller } => {
            for peer in peers.values_mut() {
                let is_controller = controller == Some(peer.client);
                let is_wanted = if is_controller { policy.controller } else { policy.viewers };
                if is_wanted && policy.reliable && peer.visibility.status(index) == Status::Pending {
                    if peer.queue.bytes() < MAX_HURRIED_BYTES {
                        peer.show(index, frame, viewers);
                    } else {
                        peer.queue.hold_cue(index, &ToClient::Cue(cue.clone()));
                    }
                }
                if is_wanted && peer.visibility.status(index) == Status::Visible {
                    send_cue(peer, cue, policy, is_controller);
                }
            }
            return !policy.reliable;
        }
        Change::DespawnRefused { index, client } => {
            if let Some(peer) =
                peers.get_mut(&client).filter(|peer| peer.visibility.status(index) == Status::Visible)
            {
                peer.hide(index, world.clock.latest, false, world, viewers);
                peer.show(index, frame, viewers);
            }
        }
        Change::TickClock(anchor) => {
            peers.values_mut().for_each(|peer| peer.queue.push(&ToClient::TickClock(anchor)))
        }
        Change::Reply { to, ref message } => match peers.get_mut(&to) {
            Some(peer) if message.may_be_unreliable() => peer.models.queue(message.clone()),
            Some(peer) => peer.queue.push(message),
            None => {}
        },
        _ => {}
    }
    false
}

/// The heir hears of it in its grant instead.
fn tell_authority(peer: &mut Connection, index: Index, slot: u32, authority: Authority, world: &World) {
    let is_heir = authority.client() == Some(peer.client);
    if let Some(entity) = peer.visibility.slot_mut(slot) {
        entity.is_controlled = is_heir;
    }
    if !is_heir {
        peer.queue.push(&ToClient::AuthorityChanged { entity: world.entities.record(index).id, authority });
    }
}

/// A client that may have predicted the cue gets it reliably, or it would cancel a cue that did happen.
fn send_cue(peer: &mut Connection, cue: &CueRecord, policy: CuePolicy, is_controller: bool) {
    let may_have_predicted = cue.moment.is_some() && (is_controller || peer.models.is_subscribed(cue.entity));
    let message = ToClient::Cue(cue.clone());
    if policy.reliable || may_have_predicted { peer.queue.push(&message) } else { peer.models.queue(message) }
}
