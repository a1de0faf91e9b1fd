//! Finds who a game's message is for, and tells a client when its own cannot be delivered.

use super::audience;
use super::change::Change;
use super::state::World;
use crate::cause::{Refusal, RefusalCause};
use crate::error::Error;
use crate::ids::ClientId;
use crate::link::message_cost;
use crate::messages::{Envelope, To};
use crate::protocol::ToClient;
use crate::server::event::ServerEvent;

/// From the server's game.
pub(crate) fn send(world: &mut World, envelope: Envelope) -> Result<(), Error> {
    match envelope.to {
        To::Server => return Err(Error::ToItself),
        To::Client(client) if !world.has_client(client) => return Err(Error::UnknownClient(client)),
        _ => deliver(world, envelope, true),
    }
    Ok(())
}

/// From another server, which has applied the rules.
pub(crate) fn receive_from_server(world: &mut World, envelope: Envelope) {
    match envelope.to {
        To::Client(client) if !world.roster.contains(client) => {
            report_undelivered(world, &envelope, Error::UnknownClient(client).into());
        }
        _ => deliver(world, envelope, false),
    }
}

pub(super) fn receive_bytes(world: &mut World, client: ClientId, bytes: Vec<u8>) {
    if world.reads_messages {
        world.changes.tell_game(ServerEvent::Message { client, bytes });
    } else {
        world
            .changes
            .reply(client, ToClient::Undelivered { message: None, to: To::Server, refusal: no_game() });
    }
}

pub(super) fn receive(world: &mut World, client: ClientId, envelope: Envelope) {
    let envelope = Envelope { from: Some(client), ..envelope };
    if let Err(refusal) = judge(world, client, &envelope) {
        return report_undelivered(world, &envelope, refusal);
    }
    if envelope.to != To::Server {
        deliver(world, envelope.clone(), true);
    }
    if world.reads_messages {
        world.changes.tell_game(ServerEvent::Received(envelope.open(&world.catalog.schema)));
    }
}

/// Only of a reliable message from a client, which may be another server's.
pub(super) fn report_undelivered(world: &mut World, envelope: &Envelope, refusal: Refusal) {
    if let Some(sender) = envelope.from.filter(|_| envelope.definition(&world.catalog.schema).reliable) {
        world.changes.reply(
            sender,
            ToClient::Undelivered { message: Some(envelope.message), to: envelope.to, refusal },
        );
    }
}

fn judge(world: &mut World, client: ClientId, envelope: &Envelope) -> Result<(), Refusal> {
    envelope.check_address(&world.catalog.schema)?;
    // A datagram can overtake the spawn of an entity that it names.
    let is_early = |&name| world.entities.find(name).is_err() && name.spawner == client.0;
    if !envelope.definition(&world.catalog.schema).reliable && envelope.names.iter().any(is_early) {
        return Err(Refusal::new(RefusalCause::NotFound, "it names an entity that has yet to be spawned"));
    }
    match envelope.to {
        To::Server => return if world.reads_messages { Ok(()) } else { Err(no_game()) },
        To::Client(other) if !world.has_client(other) => return Err(Error::UnknownClient(other).into()),
        To::Group(group) if !audience::is_member(world, client, group) => {
            return Err(Refusal::new(
                RefusalCause::NotAllowed,
                format!("this client is not in group {}", group.0),
            ));
        }
        _ => {}
    }
    let (cost, now) = (message_cost(envelope.size()) as f64, world.clock.local(world.clock.latest));
    if world.roster.get_any_mut(client)?.relayed_bytes.try_spend(cost, now) {
        return Ok(());
    }
    let limit = world.config.max_relayed_bytes_per_s as usize;
    Err(Error::Limit { what: "bytes a second of messages to other clients", limit }.into())
}

fn no_game() -> Refusal {
    Refusal::new(RefusalCause::NotFound, "this server has no game to read it: address it to other clients")
}

fn deliver(world: &mut World, envelope: Envelope, is_local: bool) {
    let clients = world.roster.clients();
    let recipients = match envelope.to {
        To::Server => Vec::new(),
        To::Client(client) => vec![client],
        To::Group(group) => clients.filter(|&client| audience::is_member(world, client, group)).collect(),
        To::Everyone => clients.collect(),
    };
    world.changes.push(Change::Message { envelope, recipients, is_local });
}
