//! Tells each connection of the changes that concern it.

use std::collections::BTreeMap;

use super::interest::Interest;
use super::peer::Connection;
use super::receiver::Inbox;
use super::visibility::Status;
use crate::cause::{Refusal, RefusalCause};
use crate::ids::{Authority, ClientId};
use crate::messages::Envelope;
use crate::model::{CuePolicy, CueRecord};
use crate::properties::PropertySet;
use crate::protocol::ToClient;
use crate::schema::Writer;
use crate::server::frame::Frame;
use crate::server::viewers::Viewers;
use crate::server::world::commands::Command;
use crate::server::world::{Change, Index, World};

/// A client with this much waiting is not sent other clients' messages or reliable cues, so that they cannot get it
/// disconnected.
const MAX_BACKLOG_FOR_RELAY_BYTES: usize = 4 << 20;
/// While less than this waits, a reliable cue brings its entity's appearance forward, and a message the changes to
/// the entities that it names. Past it, the cue waits instead, and the changes keep their turn.
const MAX_HURRIED_BYTES: usize = 256 << 10;

/// The connections of the clients that have joined.
pub(super) type Peers = BTreeMap<ClientId, Connection>;

/// Takes from clients what a change of groups has hidden from them. That never waits.
/// `unannounced` may hold despawns that they have yet to hear of.
pub(super) fn restrict(
    change: &Change,
    unannounced: &[Change],
    peers: &mut Peers,
    viewers: &mut Viewers,
    world: &World,
) {
    let nothing = PropertySet::default();
    match *change {
        Change::AudienceChanged(index) => {
            peers.values_mut().for_each(|peer| peer.review_audience(index, nothing, world, viewers));
        }
        Change::SightChanged(client) => {
            if let Some(peer) = peers.get_mut(&client) {
                world
                    .entities
                    .indices()
                    .for_each(|index| peer.review_audience(index, nothing, world, viewers));
                for change in unannounced {
                    if let Change::Despawned { index, .. } = *change {
                        peer.withhold(index, world, viewers);
                    }
                }
            }
        }
        _ => {}
    }
}

/// Offers clients what a change has brought into their sight. It may run the game's filter.
fn offer(change: &Change, peers: &mut Peers, interest: &mut Interest, world: &World) {
    match *change {
        Change::Spawned { index, by } => {
            interest.places.note_spawn(world, index);
            for peer in peers.values_mut().filter(|peer| Some(peer.client) != by) {
                interest.offer_spawn(peer, index, world);
            }
        }
        Change::AudienceChanged(index) => {
            peers.values_mut().for_each(|peer| interest.offer_spawn(peer, index, world))
        }
        Change::SightChanged(client) => {
            if let Some(peer) = peers.get_mut(&client) {
                world.entities.indices().for_each(|index| _ = interest.offer(peer, index, world));
            }
        }
        Change::Message { ref envelope, ref recipients, .. } if !envelope.names.is_empty() => {
            for client in recipients {
                let Some(peer) = peers.get_mut(client) else { continue };
                // Nothing has been judged yet for one that has just joined.
                interest.review_if_due(peer, world, world.clock.local(world.clock.tick));
                for index in envelope.names.iter().filter_map(|&name| world.entities.find(name).ok()) {
                    interest.offer(peer, index, world);
                }
            }
        }
        Change::BasesNeeded { index, client } => {
            if let Some(peer) = peers.get_mut(&client) {
                interest.offer_bases(peer, index, world);
            }
        }
        _ => {}
    }
}

/// Returns whether it left something for a datagram that should not wait for the next tick.
pub(super) fn tell(
    change: &Change,
    peers: &mut Peers,
    interest: &mut Interest,
    inbox: &mut Inbox,
    world: &World,
) -> bool {
    offer(change, peers, interest, world);
    let (frame, viewers) = (Frame { world, places: &interest.places }, &mut interest.viewers);
    match *change {
        Change::Spawned { index, .. } => {
            // The shooter cancels a projectile that has not appeared when it is told that its launcher has gone past it.
            if let Some(shooter) =
                world.entities.record(index).shooter().and_then(|client| peers.get_mut(&client))
            {
                shooter.show(index, frame, viewers);
            }
        }
        Change::Despawned { index, time, lives_on } => {
            for peer in peers.values_mut().rev() {
                if peer.queue.holds_cues(index) {
                    peer.show(index, frame, viewers);
                }
                peer.hide(index, time, !lives_on, world, viewers);
            }
        }
        Change::AuthorityChanged { index, from, to } => {
            if let Some(heir) = to.client().and_then(|client| peers.get_mut(&client)) {
                heir.show(index, frame, viewers);
            }
            for &(client, slot) in viewers.of(index) {
                if let Some(peer) = peers.get_mut(&client) {
                    tell_authority(peer, index, slot, to, world);
                }
            }
            for authority in [from, to] {
                // An owner that has lost the entity may have written values that the server refused.
                let resend = PropertySet::matching(&world.kind_of(index).properties, |_, property| {
                    authority == from
                        && matches!(from, Authority::Owner(_))
                        && property.writer == Writer::Authority
                });
                if let Some(peer) = authority.client().and_then(|client| peers.get_mut(&client)) {
                    peer.review_audience(index, resend, world, viewers);
                    peer.flush_properties(index, world, viewers);
                }
            }
        }
        Change::Properties { index, time, ref changes, by } => {
            for &(client, slot) in viewers.of(index).iter().filter(|(client, _)| Some(*client) != by) {
                if let Some(peer) = peers.get_mut(&client) {
                    peer.properties.note_changes(slot, changes, time);
                }
            }
        }
        Change::Quiet(index) => {
            let record = world.entities.record(index);
            for (client, _) in viewers.of(index) {
                if let Some(peer) = peers.get_mut(client) {
                    peer.queue.push(&ToClient::Quiet(record.id, record.is_quiet));
                }
            }
        }
        Change::Message { ref envelope, ref recipients, .. } => {
            for client in recipients {
                if let Some(peer) = peers.get_mut(client)
                    && let Err(refusal) = send_message(peer, envelope, frame, viewers)
                {
                    let command = Command::Undelivered(Box::new((envelope.clone(), refusal)));
                    inbox.push_back((*client, command, world.clock.local(world.clock.latest)));
                }
            }
            return !envelope.definition(&world.catalog.schema).reliable;
        }
        Change::HomeChanged(index) => {
            for peer in peers.values_mut().filter(|peer| peer.visibility.status(index) == Status::Visible) {
                peer.tell_home(index, frame);
            }
        }
        Change::Cue { index, ref cue, policy, controller } => {
            let is_relayed = policy.reliable
                && policy.viewers
                && (cue.came_reliably || world.entities.record(index).is_mirror());
            for peer in peers.values_mut() {
                let is_controller = controller == Some(peer.client);
                let is_wanted = if is_controller { policy.controller } else { policy.viewers };
                if is_relayed && !is_controller && peer.queue.bytes() > MAX_BACKLOG_FOR_RELAY_BYTES {
                    // Only a viewer of the entity is owed its cues. It appears again when the backlog has gone.
                    peer.hide(index, world.clock.tick, false, world, viewers);
                }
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

/// The entities that it names go first, with their properties, if the client is to see them.
fn send_message(
    peer: &mut Connection,
    envelope: &Envelope,
    frame: Frame,
    viewers: &mut Viewers,
) -> Result<(), Refusal> {
    if envelope.from.is_some() && peer.queue.bytes() > MAX_BACKLOG_FOR_RELAY_BYTES {
        let why = format!("client {} is too far behind with its messages", peer.client);
        return Err(Refusal::new(RefusalCause::Unavailable, why));
    }
    let (mut envelope, is_reliable) =
        (envelope.clone(), envelope.definition(&frame.world.catalog.schema).reliable);
    envelope.names.retain(|&name| {
        let index = frame.world.entities.find(name).ok();
        let Some(index) = index.filter(|&index| peer.visibility.status(index) != Status::Hidden) else {
            return false;
        };
        peer.show(index, frame, viewers);
        // Otherwise each message would queue another copy of a value that keeps changing.
        if is_reliable && peer.queue.bytes() < MAX_HURRIED_BYTES {
            peer.flush_properties(index, frame.world, viewers);
        }
        true
    });
    if is_reliable {
        peer.queue.push(&ToClient::Message(envelope));
    } else {
        peer.models.queue(ToClient::Message(envelope));
    }
    Ok(())
}
