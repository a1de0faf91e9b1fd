//! What a server tells its game.

use crate::ids::{ClientId, EntityId};
use crate::model::ModelEvent;
use crate::session::Authority;

/// Something that happened to a [`Server`](super::Server).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ServerEvent {
    /// A client has joined.
    Joined(ClientId),
    /// A client that had joined is gone. Its entities have been dealt with as their kinds say.
    Left { client: ClientId, reason: String },
    /// A connection ended without joining: its version or schema differs, or it did not speak in time.
    Refused { client: ClientId, reason: String },
    /// A client has spawned an entity.
    Spawned { entity: EntityId, by: ClientId },
    /// An entity is gone.
    Despawned(EntityId),
    /// A reliable message from a client's game.
    Message { from: ClientId, bytes: Vec<u8> },
    /// Under [`AuthorityPolicy::Game`](super::AuthorityPolicy::Game): `client` asked for the entity, or was
    /// handed it. Answer with `set_authority` or `refuse_authority`.
    AuthorityRequested { entity: EntityId, client: ClientId },
    /// A handover is complete. If the server now has the entity, `Server::handover` says where to go on from.
    AuthorityChanged { entity: EntityId, from: Authority, to: Authority },
    /// An owner's motion broke a limit, and the owner has been corrected.
    OwnerCorrected { entity: EntityId, owner: ClientId, reason: &'static str },
    /// A cue, or a fault in a model.
    Model(ModelEvent),
}
