//! What a client tells its game.

use crate::cause::{DisconnectCause, LossCause, RefusalCause};
use crate::entity::Handover;
use crate::ids::{ClientId, EntityId};
use crate::messages::{Received, To};
use crate::model::ModelEvent;
use crate::scene::Scene;
use crate::schema::{MessageId, PropertyId};

/// Something that happened to a [`Client`](crate::Client).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ClientEvent {
    /// The server accepted this client under this id.
    Joined(ClientId),
    /// The session is over. Every entity is gone, with no event of its own.
    #[non_exhaustive]
    Disconnected { cause: DisconnectCause, reason: String },
    /// The server is in this scene. Load it, and then call [`Client::finish_loading`](crate::Client::finish_loading).
    LoadScene(Scene),
    /// Play in the scene has begun for this client: entities appear, and it can spawn its own.
    SceneStarted,
    /// The entity's view has reached its spawn, or it has come into range. It is now in [`Client::entities`](crate::Client::entities).
    Appeared(EntityId),
    /// The entity is no longer in [`Client::entities`](crate::Client::entities). If it was not `despawned`, it has only left this client's
    /// sight, and may appear again.
    #[non_exhaustive]
    Gone { entity: EntityId, despawned: bool },
    /// The server refused an entity that this client spawned. [`Gone`](Self::Gone) follows.
    #[non_exhaustive]
    SpawnRefused { entity: EntityId, cause: RefusalCause, reason: String },
    /// A reliable message from the server's game.
    Message(Vec<u8>),
    /// A typed message from the server's game or another client.
    Received(Received),
    /// A reliable message of this client's did not reach everyone that it was for. `message` is `None` for plain bytes.
    #[non_exhaustive]
    Undelivered { message: Option<MessageId>, to: To, cause: RefusalCause, reason: String },
    /// Another peer has changed a property of an entity that has appeared, or this client has entered or left its
    /// audience. [`Entity::property`](crate::Entity::property) has the new value.
    #[non_exhaustive]
    PropertyChanged { entity: EntityId, property: PropertyId },
    /// This client now owns the entity: start its physics from `handover`, and publish.
    #[non_exhaustive]
    AuthorityGained { entity: EntityId, handover: Box<Handover> },
    /// This client no longer owns the entity, and sees it as a viewer.
    #[non_exhaustive]
    AuthorityLost { entity: EntityId, cause: LossCause },
    /// The server teleported or pushed an entity that this client owns, or refused its motion: restart its
    /// physics from `handover`.
    #[non_exhaustive]
    Corrected { entity: EntityId, handover: Box<Handover> },
    /// The server refused [`Client::request_authority`](crate::Client::request_authority).
    #[non_exhaustive]
    AuthorityRefused { entity: EntityId, cause: RefusalCause, reason: String },
    /// Another client asked for an entity that this client still controls, and was refused.
    /// [`Client::hand_over`](crate::Client::hand_over) gives it to them.
    #[non_exhaustive]
    AuthorityRequested { entity: EntityId, client: ClientId },
    /// A cue to play or cancel, or news of a predicted entity.
    Model(ModelEvent),
}
