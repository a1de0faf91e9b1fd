//! What a server tells its game.

use super::violation::Violation;
use crate::cause::DisconnectCause;
use crate::event_queue::Weight;
use crate::ids::{Authority, ClientId, EntityId};
use crate::messages::Received;
use crate::model::ModelEvent;
use crate::schema::PropertyId;

/// Something that happened to a [`Server`](super::Server).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ServerEvent {
    /// Under [`JoinPolicy::Game`](super::JoinPolicy::Game): answer with `admit` or `refuse`, within 10 s of its
    /// connecting. `previous` is the player that it would come back as.
    #[non_exhaustive]
    JoinRequested { client: ClientId, subject: Option<String>, greeting: Vec<u8>, previous: Option<ClientId> },
    /// A client has joined.
    Joined(ClientId),
    /// A client has not been heard from for 2 s. Its game may have crashed, or be in a long frame.
    Quiet(ClientId),
    /// A client that was quiet is heard again.
    Heard(ClientId),
    /// A client's link has failed, and its entities are kept for it during the
    /// [grace](crate::ServerConfig::reconnect_grace_s). `Rejoined` or `Left` follows.
    #[non_exhaustive]
    Away { client: ClientId, cause: DisconnectCause },
    /// The player that was `previous` is back as `client`, in the same groups. An update gives it its entities.
    #[non_exhaustive]
    Rejoined { client: ClientId, previous: ClientId },
    /// A client that had joined is gone. Its entities have been dealt with as their kinds say.
    #[non_exhaustive]
    Left { client: ClientId, cause: DisconnectCause, reason: String, subject: Option<String> },
    /// A connection ended without joining.
    #[non_exhaustive]
    Refused { client: ClientId, cause: DisconnectCause, reason: String },
    /// A client has loaded the [scene](crate::Server::change_scene).
    SceneLoaded(ClientId),
    /// Play in the new scene has begun: every client has loaded it, or the wait is over.
    SceneStarted,
    /// An entity's owner, or the server that is its home, has changed one of its properties.
    #[non_exhaustive]
    PropertyChanged { entity: EntityId, property: PropertyId },
    /// A typed message from a client. One that is for other clients has been relayed already.
    Received(Received),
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
            Self::Received(message) => Weight::Message(message.bytes.len()),
            Self::JoinRequested { greeting, .. } => Weight::Notice(greeting.len()),
            Self::Model(event) => Weight::Notice(event.heap_bytes()),
            _ => Weight::Notice(0),
        }
    }
}
