//! What the plugin tells the game.

use bevy_ecs::prelude::*;
use inphase::{ClientEvent, ClientId, Error, ServerEvent};

/// Something that happened to the client, or to a host's own player.
#[derive(Message, Clone, Debug)]
pub struct ClientNews(pub ClientEvent);

impl ClientNews {
    /// The sender and the value, if this is a message of that type. The sender is `None` if the server sent it.
    pub fn message<T>(&self, message: inphase::Message<T>) -> Option<(Option<ClientId>, T)> {
        let ClientEvent::Received(received) = &self.0 else { return None };
        Some((received.from, message.read(received)?))
    }
}

/// Something that happened to the server.
#[derive(Message, Clone, Debug)]
pub struct ServerNews(pub ServerEvent);

impl ServerNews {
    /// The sender and the value, if this is a message of that type.
    pub fn message<T>(&self, message: inphase::Message<T>) -> Option<(ClientId, T)> {
        let ServerEvent::Received(received) = &self.0 else { return None };
        Some((received.from?, message.read(received)?))
    }
}

/// The session refused what an entity's components asked for, such as an unknown kind, or a change to a property that
/// another peer writes. It is also logged.
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct Refused {
    /// The entity that asked.
    pub entity: Entity,
    /// Why it was refused.
    pub error: Error,
}

/// Writes a [`Refused`] if `outcome` is an error.
pub(crate) fn report(refusals: &mut MessageWriter<Refused>, entity: Entity, outcome: Result<(), Error>) {
    refusals.write_batch(outcome.err().map(|error| Refused { entity, error }));
}

/// As [`report`], for what follows from [`Controlled`](crate::Controlled): the entity may have changed hands or gone
/// since that was last updated, which is no mistake of the game's.
pub(crate) fn report_unless_overtaken(
    refusals: &mut MessageWriter<Refused>,
    entity: Entity,
    outcome: Result<(), Error>,
) {
    use Error::{NotAuthority, NotJoined, Predicted, UnknownEntity};

    if !matches!(outcome, Err(NotAuthority(_) | UnknownEntity(_) | Predicted(_) | NotJoined)) {
        report(refusals, entity, outcome);
    }
}

pub(crate) fn log_refusals(mut refusals: MessageReader<Refused>) {
    for Refused { entity, error } in refusals.read() {
        tracing::error!(%entity, "{error}");
    }
}
