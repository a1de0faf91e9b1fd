//! What a client tells its game.

use crate::entity::Handover;
use crate::ids::{ClientId, EntityId};
use crate::model::ModelEvent;

/// Something that happened to a [`Client`](crate::Client).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ClientEvent {
    /// The server accepted this client under this id.
    Joined(ClientId),
    /// The session is over. Every entity is gone, with no event of its own.
    #[non_exhaustive]
    Disconnected { reason: String },
    /// The entity's view has reached its spawn, or it has come into range. It is now in [`Client::entities`](crate::Client::entities).
    Appeared(EntityId),
    /// The entity is no longer in [`Client::entities`](crate::Client::entities). If it was not `despawned`, it has only left this client's
    /// sight, and may appear again.
    #[non_exhaustive]
    Gone { entity: EntityId, despawned: bool },
    /// The server refused an entity that this client spawned. [`Gone`](Self::Gone) follows.
    #[non_exhaustive]
    SpawnRefused { entity: EntityId, reason: String },
    /// A reliable message from the server's game.
    Message(Vec<u8>),
    /// This client now owns the entity: start its physics from `handover`, and publish.
    #[non_exhaustive]
    AuthorityGained { entity: EntityId, handover: Box<Handover> },
    /// This client no longer owns the entity, and sees it as a viewer.
    #[non_exhaustive]
    AuthorityLost { entity: EntityId },
    /// The server teleported or pushed an entity that this client owns, or refused its motion: restart its
    /// physics from `handover`.
    #[non_exhaustive]
    Corrected { entity: EntityId, handover: Box<Handover> },
    /// The server refused [`Client::request_authority`](crate::Client::request_authority).
    #[non_exhaustive]
    AuthorityRefused { entity: EntityId, reason: String },
    /// Another client asked for an entity that this client owns. [`Client::hand_over`](crate::Client::hand_over) gives it to them.
    #[non_exhaustive]
    AuthorityRequested { entity: EntityId, client: ClientId },
    /// A cue to play or cancel, or news of a predicted entity.
    Model(ModelEvent),
}
