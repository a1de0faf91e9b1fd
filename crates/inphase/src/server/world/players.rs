//! A player's life in the world: joining, going quiet, being away, coming back and leaving.

use super::change::Change;
use super::input_feedback::InputFeedback;
use super::roster::{Absence, Identity, Player};
use super::simulation::ServerSimulation;
use super::state::World;
use super::{authority, grants, reservations, scenes};
use crate::catalog::Catalog;
use crate::cause::{Disconnect, DisconnectCause};
use crate::entity::EarlyStates;
use crate::error::Error;
use crate::ids::ClientId;
use crate::protocol::Hello;
use crate::schema::{Schema, conflict};
use crate::server::event::ServerEvent;
use crate::time::TokenBucket;

/// A player may use this many seconds of its rate for relayed messages together. By default that is the longest one.
const RELAY_BURST_S: f64 = 5.0;

/// Says why a client cannot join, if it cannot. An empty world first takes `cluster_schema`, or else the client's.
pub(crate) fn check(
    world: &mut World,
    hello: &Hello,
    identity: &Identity,
    cluster_schema: Option<&Schema>,
) -> Result<(), Disconnect> {
    if world.may_adopt_schema() {
        adopt_schema(world, cluster_schema.unwrap_or(&hello.schema));
    }
    if let Some(mut difference) = conflict(&world.catalog.schema, &hello.schema) {
        if world.adopts_schema {
            difference += ". This server keeps its first client's schema until it is empty or is restarted";
        }
        return Err(Disconnect::new(DisconnectCause::WrongSchema, difference));
    }
    let has_place = world.roster.find_any(identity).is_some();
    if !has_place && world.roster.places_taken() >= world.config.max_clients {
        return Err(Disconnect::new(DisconnectCause::Full, Error::Full));
    }
    Ok(())
}

/// The schema was validated as it arrived.
pub(crate) fn adopt_schema(world: &mut World, schema: &Schema) {
    let Ok(catalog) = Catalog::new(schema.clone()) else { return };
    world.catalog = catalog;
    world.simulation =
        ServerSimulation::new(schema.tick_rate_hz(), std::mem::take(&mut world.simulation.worlds));
    world.changes.push(Change::SchemaAdopted);
}

/// The client has passed [`check`], and any earlier connection of the same player has ended.
pub(crate) fn join(world: &mut World, client: ClientId, hello: Hello, identity: Identity) {
    let previous =
        world.roster.find_away(&identity).and_then(|client| world.roster.away.remove_entry(&client));
    let (kinds, rate) = (world.catalog.schema.kinds(), world.config.max_relayed_bytes_per_s);
    let mut player = Player {
        identity,
        former_ids: Vec::new(),
        dismissal: None,
        greeting: hello.greeting,
        knows_kinds: kinds.iter().map(|kind| hello.schema.kind(kind.name()).is_ok()).collect(),
        groups: Default::default(),
        has_loaded: true,
        is_quiet: false,
        controlled: Vec::new(),
        last_controlled: None,
        early: EarlyStates::new(world.config.max_owned_slots()),
        feedback: InputFeedback::default(),
        sights: Default::default(),
        relayed_bytes: TokenBucket::new(rate, rate * RELAY_BURST_S),
    };
    match previous {
        Some((previous, absence)) => {
            player.groups = absence.player.groups;
            player.relayed_bytes = absence.player.relayed_bytes;
            player.last_controlled = absence.player.last_controlled;
            player.former_ids = absence.player.former_ids;
            player.former_ids.push(previous);
            player.former_ids.retain(|&id| world.entities.count_spawned_by(id) > 0);
            reservations::rename_client(world, previous, client);
            for index in world.entities.select(|record| record.kept_for() == Some(client)) {
                grants::review_quiet(world, index);
            }
            world.has_reservations_due = true;
            world.changes.tell_game(ServerEvent::Rejoined { client, previous });
        }
        None => world.changes.tell_game(ServerEvent::Joined(client)),
    }
    world.roster.add(client, player);
    scenes::ask_to_load(world, client);
}

/// A connection has ended, whether or not it had joined.
pub(crate) fn disconnect(world: &mut World, client: ClientId, why: Disconnect) {
    let cause = why.cause;
    let Some(mut player) = world.roster.remove(client) else {
        return world.changes.tell_game(ServerEvent::Refused { client, cause, reason: why.text });
    };
    let is_interrupted = cause.is_link_failure() || cause == DisconnectCause::Replaced;
    if let Some(dismissal) = player.dismissal.take().filter(|_| is_interrupted) {
        leave(world, client, player, dismissal);
    } else if is_interrupted && player.identity.is_recognisable() && world.config.reconnect_grace_s > 0.0 {
        let controlled = std::mem::take(&mut player.controlled);
        world.roster.away.insert(client, Absence { player, since: world.clock.latest, why });
        authority::reserve_controlled(world, &controlled);
        world.changes.tell_game(ServerEvent::Away { client, cause });
    } else {
        leave(world, client, player, why);
    }
}

/// The game wants a player gone for good. One that is away leaves now, and any other as its connection ends.
pub(crate) fn dismiss(world: &mut World, client: ClientId, why: Disconnect) {
    if let Some(absence) = world.roster.away.remove(&client) {
        leave(world, client, absence.player, why);
    } else if let Some(player) = world.roster.get_mut(client).filter(|_| !why.cause.is_link_failure()) {
        player.dismissal.get_or_insert(why);
    }
}

pub(super) fn end_overdue_absences(world: &mut World) {
    let (now, grace_s) = (world.clock.tick, world.config.reconnect_grace_s);
    let overdue =
        world.roster.away.extract_if(.., |_, absence| now.secs_since(absence.since).abs() > grace_s);
    for (client, Absence { player, why, .. }) in overdue.collect::<Vec<_>>() {
        leave(world, client, player, why);
    }
}

fn leave(world: &mut World, client: ClientId, player: Player, Disconnect { cause, text }: Disconnect) {
    authority::abandon(world, client, &player.controlled);
    world.changes.tell_game(ServerEvent::Left {
        client,
        cause,
        reason: text,
        subject: player.identity.subject,
    });
}

pub(super) fn set_quiet(world: &mut World, client: ClientId, is_quiet: bool) {
    let Some(player) = world.roster.get_mut(client) else { return };
    player.is_quiet = is_quiet;
    for index in player.controlled.clone() {
        grants::review_quiet(world, index);
    }
    world.changes.tell_game(if is_quiet { ServerEvent::Quiet(client) } else { ServerEvent::Heard(client) });
}
