//! What a server tells its game.

use super::violation::Violation;
use crate::event_queue::Weight;
use crate::ids::{Authority, ClientId, EntityId};
use crate::model::ModelEvent;

/// Something that happened to a [`Server`](super::Server).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ServerEvent {
    /// A client has joined.
    Joined(ClientId),
    /// A client that had joined is gone. Its entities have been dealt with as their kinds say.
    #[non_exhaustive]
    Left { client: ClientId, reason: String },
    /// A connection ended without joining: its version or schema differs, or it did not speak in time.
    #[non_exhaustive]
    Refused { client: ClientId, reason: String },
    /// A client has spawned an entity.
    #[non_exhaustive]
    Spawned { entity: EntityId, client: ClientId },
    /// An entity is gone.
    #[non_exhaustive]
    Despawned { entity: EntityId },
    /// The entity was riding on `base`, which is being despawned. It is now in the world, with the velocity that it
    /// had there. If the game moved it and publishes nothing more, it stops within a second.
    #[non_exhaustive]
    BaseDespawned { entity: EntityId, base: EntityId },
    /// A reliable message from a client's game.
    #[non_exhaustive]
    Message { client: ClientId, bytes: Vec<u8> },
    /// Under [`AuthorityPolicy::Game`](super::AuthorityPolicy::Game): `client` asked for the entity, or was
    /// handed it. Answer with `set_authority` or `refuse_authority`.
    #[non_exhaustive]
    AuthorityRequested { entity: EntityId, client: ClientId },
    /// A handover is complete. If the server now has the entity, `Server::handover` says where to go on from.
    #[non_exhaustive]
    AuthorityChanged { entity: EntityId, from: Authority, to: Authority },
    /// An owner's motion broke a limit, and the owner has been corrected.
    #[non_exhaustive]
    OwnerCorrected { entity: EntityId, owner: ClientId, violation: Violation },
    /// A cue, or a fault in a model.
    Model(ModelEvent),
}

impl ServerEvent {
    pub(super) fn weight(&self) -> Weight {
        match self {
            Self::Message { bytes, .. } => Weight::Message(bytes.len()),
            Self::Left { reason, .. } | Self::Refused { reason, .. } => Weight::Notice(reason.len()),
            Self::Model(event) => Weight::Notice(event.heap_bytes()),
            _ => Weight::Notice(0),
        }
    }
}
