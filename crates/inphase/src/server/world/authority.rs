//! Moves an entity from one authority to the next.
//!
//! An owner is asked to stop, and the next authority starts from the state that it stopped at, so two never overlap.

use std::time::Duration;

use super::change::Change;
use super::coast::Coast;
use super::entities::Index;
use super::record::{Record, Source, Transfer};
use super::state::World;
use super::{grants, lifecycle, mirrors, models, quota};
use crate::entity::Author;
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};
use crate::protocol::{GrantCause, ToClient};
use crate::schema::WhenOwnerLeaves;
use crate::server::config::AuthorityPolicy;
use crate::server::event::ServerEvent;

/// An owner that does not answer in this time loses the entity anyway. It allows for a few retransmissions.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(3);
/// Long enough that a fast jet slows at under 4 g.
const TIME_TO_REST_S: f64 = 10.0;

pub(crate) fn set(world: &mut World, id: EntityId, to: Authority) -> Result<(), Error> {
    let index = world.find_at_home(id)?;
    let record = world.entities.record(index);
    if let Some(client) = to.client().filter(|&client| world.servers.server_of(client).is_none()) {
        world.roster.get(client)?;
        if record.authority.client() != Some(client) {
            quota::check_room(world, client, id)?;
        }
    }
    let mut custody = record.custody;
    custody.keeper = None;
    if let Authority::Predicted(client) = to {
        world.catalog.require_model(record.kind)?;
        if record.born == world.clock.tick && record.epoch == 0 && !world.kind_of(index).claimable {
            custody.spawned_for = Some(client);
        }
    }
    let record = world.entities.record_mut(index);
    record.custody = custody;
    match (&mut record.source, record.authority) {
        (Source::Owner { transfer: Some(transfer), .. }, _) => transfer.to = to,
        (_, from) if from == to => {}
        (Source::Owner { transfer, .. }, Authority::Owner(owner)) => {
            *transfer = Some(Transfer { to, asked: world.clock.latest });
            world.changes.reply(owner, ToClient::Revoke { entity: id });
        }
        _ => pass(world, index, to, false),
    }
    Ok(())
}

/// Answers a client of any server that asks for an entity.
pub(crate) fn request(world: &mut World, client: ClientId, entity: EntityId) {
    if let Err(reason) = weigh_request(world, client, entity) {
        world.changes.reply(client, ToClient::RequestRefused { entity, reason });
    }
}

/// The error is the reason to give the client.
fn weigh_request(world: &mut World, client: ClientId, entity: EntityId) -> Result<(), String> {
    if let Ok(index) = world.entities.find(entity)
        && world.entities.record(index).is_mirror()
        && world.roster.contains(client)
    {
        quota::check_room(world, client, entity).map_err(|error| error.to_string())?;
        world.changes.push(Change::RemoteRequest { index, client });
        return Ok(());
    }
    let index = world.find_at_home(entity).map_err(|error| error.to_string())?;
    if world.config.authority_policy == AuthorityPolicy::Game {
        world.changes.tell_game(ServerEvent::AuthorityRequested { entity, client });
        return Ok(());
    }
    let kind = world.kind_of(index);
    match world.entities.record(index).authority.client() {
        _ if !kind.claimable => Err(format!("kind {:?} is not claimable", kind.name)),
        None => set(world, entity, claim(world, index, client)).map_err(|error| error.to_string()),
        Some(holder) => {
            if holder != client {
                world.entities.record_mut(index).custody.requested_by = Some(client);
                world.changes.reply(holder, ToClient::Requested { entity, by: client });
            }
            Err(format!("client {holder} controls it"))
        }
    }
}

/// What a client that takes the entity becomes.
fn claim(world: &World, index: Index, client: ClientId) -> Authority {
    let is_ownable = world.catalog.is_ownable(world.entities.record(index).kind);
    if is_ownable { Authority::Owner(client) } else { Authority::Predicted(client) }
}

/// The entity's controller, `client`, has stopped.
pub(super) fn release(world: &mut World, index: Index, client: ClientId, successor: Option<ClientId>) {
    if finish_transfer(world, index) {
        return;
    }
    let (entity, custody) = (world.entities.record(index).id, world.entities.record(index).custody);
    let successor = successor.filter(|&successor| world.has_client(successor));
    let is_game_asked = world.config.authority_policy == AuthorityPolicy::Game;
    if let Some(heir) = successor.filter(|_| !is_game_asked && world.kind_of(index).claimable)
        && give(world, index, claim(world, index, heir), custody.requested_by == Some(heir))
    {
        return;
    }
    leave_unmanned(world, index);
    let spawner = entity.spawning_client();
    let keeper = spawner.map(|spawner| if world.roster.contains(spawner) { spawner } else { client });
    world.entities.record_mut(index).custody.keeper = keeper.or(custody.spawned_for);
    if let Some(client) = successor.filter(|_| is_game_asked) {
        world.changes.tell_game(ServerEvent::AuthorityRequested { entity, client });
    }
}

/// Returns false if the client has no room for the entity, or cannot have that authority.
pub(crate) fn give(world: &mut World, index: Index, to: Authority, was_asked_for: bool) -> bool {
    let record = world.entities.record(index);
    let Some(client) = to.client() else { return false };
    let is_in_quota = was_asked_for && quota::check_room(world, client, record.id).is_ok();
    let lacks_model = matches!(to, Authority::Predicted(_)) && world.catalog.model(record.kind).is_none();
    if lacks_model || !(is_in_quota || quota::has_room_for_gift(world, client)) {
        return false;
    }
    pass(world, index, to, false);
    world.entities.record_mut(index).custody.is_gift = !is_in_quota;
    true
}

/// Deals with all that a client controlled or had released, now that it is off the roster.
pub(super) fn abandon(world: &mut World, client: ClientId, controlled: &[Index]) {
    for &index in controlled.iter().rev() {
        if !finish_transfer(world, index) {
            abandon_controlled(world, index, client);
        }
    }
    for index in world.entities.select(|record| record.custody.keeper == Some(client) && !record.is_mirror())
    {
        if goes_with(world, index, client) {
            lifecycle::despawn(world, index, world.clock.latest);
        }
    }
    world.has_new_abandoned = true;
}

fn abandon_controlled(world: &mut World, index: Index, client: ClientId) {
    if goes_with(world, index, client) {
        return lifecycle::despawn(world, index, world.clock.latest);
    }
    if world.kind_of(index).when_owner_leaves == WhenOwnerLeaves::PassToAnotherClient {
        let heirs = world.roster.clients().filter(|&heir| quota::has_room_for_gift(world, heir));
        let heir = heirs.min_by_key(|&heir| world.roster.controlled_by(heir).len());
        let was_owned = world.entities.record(index).authority == Authority::Owner(client);
        let role = if was_owned { Authority::Owner } else { Authority::Predicted };
        if heir.is_some_and(|heir| give(world, index, role(heir), false)) {
            return;
        }
    }
    leave_unmanned(world, index);
}

/// Whether the entity is despawned when `client`, which answers for it, leaves.
fn goes_with(world: &World, index: Index, client: ClientId) -> bool {
    let record = world.entities.record(index);
    match world.kind_of(index).when_owner_leaves {
        WhenOwnerLeaves::Despawn => true,
        WhenOwnerLeaves::Auto => {
            record.id.spawning_client().is_some() || record.custody.spawned_for == Some(client)
        }
        _ => false,
    }
}

/// The server takes an entity that nobody has asked for.
pub(crate) fn leave_unmanned(world: &mut World, index: Index) {
    let comes_to_rest = world.kind_of(index).when_owner_leaves != WhenOwnerLeaves::ServerCarriesOn;
    pass(world, index, Authority::Server, comes_to_rest);
}

/// Moves the home of an entity that no client controls to another server.
pub(crate) fn hand_on(world: &mut World, index: Index, server: u32) {
    stop_authoring(world, index);
    mirrors::migrate(world, index, server, Authority::Server);
}

pub(super) fn finish_overdue_transfers(world: &mut World) {
    let is_overdue = |record: &Record| match record.source {
        Source::Owner { transfer: Some(Transfer { asked, .. }), .. } => {
            world.clock.tick.secs_since(asked).abs() > RELEASE_TIMEOUT.as_secs_f64()
        }
        _ => false,
    };
    let controlled = world.roster.clients().flat_map(|client| world.roster.controlled_by(client));
    let overdue: Vec<Index> =
        controlled.copied().filter(|&index| is_overdue(world.entities.record(index))).collect();
    for index in overdue {
        finish_transfer(world, index);
    }
}

/// Completes a handover that was waiting for the owner, if one was.
fn finish_transfer(world: &mut World, index: Index) -> bool {
    let Source::Owner { transfer: Some(Transfer { to, .. }), .. } = world.entities.record(index).source
    else {
        return false;
    };
    if to.client().is_none_or(|client| world.has_client(client)) {
        pass(world, index, to, false);
    } else {
        leave_unmanned(world, index);
    }
    true
}

/// Brings the entity's log and hidden state up to date, if the server was moving it.
fn stop_authoring(world: &mut World, index: Index) {
    let model_state = models::stop(world, index);
    let (record, log) = world.entities.entry(index);
    if let Source::Server { author, .. } = &mut record.source {
        author.flush(world.catalog.format(record.kind), log);
    }
    if let Some(model_state) = model_state {
        record.hidden_state = model_state;
    }
}

/// Starts the next authority, once the last has stopped.
fn pass(world: &mut World, index: Index, to: Authority, comes_to_rest: bool) {
    stop_authoring(world, index);
    if let Some(server) = to.client().and_then(|client| world.servers.server_of(client)) {
        return mirrors::migrate(world, index, server, to);
    }
    let (record, log) = world.entities.entry(index);
    let (format, was_mirror) = (world.catalog.format(record.kind), record.is_mirror());
    record.epoch = record.epoch.wrapping_add(1);
    record.source = match to {
        Authority::Owner(_) => Source::owner(log.newest(), record.epoch, format),
        Authority::Server | Authority::Predicted(_) => {
            let author = Author::resume(log.newest(), record.epoch, format);
            let coast = Coast::new(*author.latest(), author.base(), comes_to_rest.then_some(TIME_TO_REST_S));
            Source::server(author, Some(coast))
        }
    };
    grants::record_authority(world, index, to);
    if matches!(to, Authority::Predicted(_)) || to == Authority::Server && !comes_to_rest {
        models::start(world, index);
    }
    grants::grant(world, index, GrantCause::Handover);
    if was_mirror {
        world.changes.push(Change::HomeChanged(index));
    }
}
