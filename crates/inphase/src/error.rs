//! Why a call is refused, and what can be wrong with a model.

use std::fmt;

use crate::ids::{ClientId, EntityId};
use crate::limits::{MAX_CUE_BYTES, MAX_STATE_BYTES};
use crate::motion::InvalidMotion;

/// Why a call was refused. A refused call changes nothing.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The schema breaks a rule, which the text names.
    #[error("invalid schema: {0}")]
    InvalidSchema(String),
    /// A setting is out of range, which the text names.
    #[error("invalid configuration: {0}")]
    InvalidConfig(String),
    /// The motion is not finite, or is out of range.
    #[error(transparent)]
    InvalidMotion(#[from] InvalidMotion),
    /// The schema has no kind of this name.
    #[error("the schema has no kind named {0:?}")]
    UnknownKind(String),
    /// The entity's kind has no signal of this name.
    #[error("kind {kind:?} has no signal named {signal:?}")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    UnknownSignal { kind: String, signal: String },
    /// A [`KindId`](crate::KindId) is of a kind that this schema lacks.
    #[error("the kind's handle is from another schema: get it from this session's schema()")]
    ForeignKind,
    /// A [`SignalId`](crate::SignalId) is of another kind than the entity's.
    #[error("the signal's handle is not one of kind {0:?}: get it with Schema::signal for that kind")]
    ForeignSignal(String),
    /// The value is outside the range that the signal declares.
    #[error("signal {signal:?} must be {expected}, not {value}")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    SignalOutOfRange { signal: String, value: f64, expected: String },
    /// The entity's kind does not declare this property.
    #[error("kind {kind:?} has no property named {property:?}: add it with Kind::with_property")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    UnknownProperty { kind: String, property: String },
    /// The property is another peer's to write. `remedy` says whose.
    #[error("this peer may not write property {property:?} of entity {entity}: {remedy}")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    NotWriter { entity: EntityId, property: String, remedy: &'static str },
    /// The value is not of the type that the schema declares, or postcard cannot write it.
    #[error(
        "the value is not of the type that {0:?} is declared with, or has flattened, untagged or sometimes skipped \
         fields"
    )]
    WrongType(String),
    /// Only a property that is declared for a group can be given one.
    #[error("property {0:?} is not for a group: declare it with for_group")]
    NotForGroup(String),
    /// The schema does not declare this message.
    #[error("the schema has no message named {0:?}: add it with Schema::with_message")]
    UnknownMessage(String),
    /// A client may send this message only to the server.
    #[error("a client may send message {0:?} only to the server, unless it is declared between_players")]
    NotBetweenPlayers(String),
    /// A server cannot send a message to itself.
    #[error("a server cannot send a message to the server")]
    ToItself,
    /// The kind is [without motion](crate::Kind::without_motion).
    #[error("kind {0:?} has no motion")]
    NoMotion(String),
    /// The server has not asked for this scene, or has since asked for another.
    #[error("the server's scene is {wanted:?}, not {loaded:?}")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    WrongScene { loaded: String, wanted: String },
    /// The client's schema lacks the entity's kind, so it cannot control the entity.
    #[error("client {client} is of a build that has no kind {kind:?}")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    KindUnknownToClient { client: ClientId, kind: String },
    /// The server has its most connections. Close the new one with this text, and its client knows the cause.
    #[error("the server is full")]
    Full,
    /// The entity never existed, has been despawned or is out of this client's sight.
    #[error("there is no entity {0}: it has been despawned, or is out of this client's sight")]
    UnknownEntity(EntityId),
    /// The client has not joined, or has left.
    #[error("there is no client {0}")]
    UnknownClient(ClientId),
    /// Only the peer that moves an entity may do this.
    #[error(
        "this peer is not the authority for entity {0}: ask for it first (a grant counts once poll_event has \
         returned it), or if this client predicts it, move it with set_input"
    )]
    NotAuthority(EntityId),
    /// In a world of several servers, only an entity's home server may change it.
    #[error("the home of entity {0} is another server")]
    HomeElsewhere(EntityId),
    /// An owner may not despawn what the server spawned, unless the kind says so.
    #[error("the server spawned entity {0}: release it, or give its kind WhenOwnerLeaves::Despawn")]
    SpawnedByServer(EntityId),
    /// Only an entity that a client owns can be pushed.
    #[error(
        "no client owns entity {0}: change its velocity with edit if a model steps it, or else with publish"
    )]
    NotOwned(EntityId),
    /// The server has set the entity's motion, and the game keeps publishing without having read the event.
    #[error("the server has set the motion of entity {0}: read poll_event before publishing")]
    UnreadEvent(EntityId),
    /// An entity cannot ride on itself, on one of its own riders, or on too long a chain of bases.
    #[error("entity {rider} cannot ride on entity {base}")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    InvalidBase { rider: EntityId, base: EntityId },
    /// The kind has no model, or this server took its schema from a client and so lacks the model's code.
    #[error("kind {0:?} has no model on this peer: bind one with Kind::with_model")]
    NoModel(String),
    /// The model cannot be stepped as it is set up.
    #[error(transparent)]
    Model(#[from] ModelFault),
    /// The entity's kind is bound to another model than the one that the call names.
    #[error(
        "entity {entity} has the model {actual}, not {asked}: name that type, or check the entity's kind first"
    )]
    #[allow(missing_docs)]
    #[non_exhaustive]
    WrongModel { entity: EntityId, asked: &'static str, actual: &'static str },
    /// The entity has this model, but it is not running on this peer. `remedy` says why, and what to do.
    #[error("the model {model} of entity {entity} is not running on this peer: {remedy}")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    NotStepped { entity: EntityId, model: &'static str, remedy: &'static str },
    /// A model steps the entity, so its `State` and `Aux` are what a handover carries.
    #[error("a model steps entity {0}, so its hidden state is the model's")]
    Stepped(EntityId),
    /// The kind does not let viewers have its model's state.
    #[error("kind {0:?} cannot be shown in the simulated view without simulated_by_viewers")]
    NotSimulated(String),
    /// A client's input moves the entity.
    #[error("a client predicts entity {0}: use edit or teleport, or take it with set_authority")]
    Predicted(EntityId),
    /// The instant that a shooter saw is older than the limit or the states kept, or is in the future.
    #[error("an instant {age_s:.3} s ago is outside the window of rewinding")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    OutsideRewindWindow { age_s: f64 },
    /// A motion's time is over 30 s from the last update's, so it is on another clock or in other units.
    #[error("the motion's time is {offset_s:+.0} s from the last update's: give both on one clock")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    PublishTime { offset_s: f64 },
    /// The client has not yet joined, or has been disconnected.
    #[error("the client is not joined to a server")]
    NotJoined,
    /// A stated limit of size or number would be passed.
    #[error("the limit of {limit} {what} would be passed")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    Limit { what: &'static str, limit: usize },
    /// The peer sent bytes that do not follow the protocol.
    #[error("malformed data from the peer: {0}")]
    Malformed(&'static str),
}

/// The variant's name and then the message, because `unwrap` and a failing `main` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        macro_rules! name_among {
            ($($variant:ident)*) => { match self { $(Self::$variant { .. } => stringify!($variant),)* } };
        }
        let name = name_among! {
            InvalidSchema InvalidConfig InvalidMotion UnknownKind UnknownSignal ForeignKind ForeignSignal
            SignalOutOfRange UnknownProperty NotWriter WrongType NotForGroup UnknownMessage NotBetweenPlayers
            ToItself NoMotion WrongScene KindUnknownToClient Full UnknownEntity UnknownClient NotAuthority
            HomeElsewhere SpawnedByServer NotOwned UnreadEvent InvalidBase NoModel Model WrongModel NotStepped
            Stepped NotSimulated Predicted OutsideRewindWindow PublishTime NotJoined Limit Malformed
        };
        write!(formatter, "{name}: {self}")
    }
}

/// A mistake in a model or its set-up. It is reported once for each entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelFault {
    /// The entity stands still until the session has a world of this type.
    #[error("the model needs a world of type {0}: pass one to set_world or update_in")]
    MissingWorld(&'static str),
    /// The step or edit was undone. Limit the input in `step`: a client can send NaN.
    #[error("a step, a physics engine or an edit left the motion out of range or not finite")]
    InvalidMotion,
    /// The signal kept its last value.
    #[error("a signal's value is outside the range that it declares")]
    SignalOutOfRange,
    /// The state was not sent.
    #[error("State or Aux serialises to more than {MAX_STATE_BYTES} bytes")]
    StateTooLarge,
    /// It found nothing.
    #[error("a step asked for the bodies of a kind that the schema lacks")]
    UnknownKind,
    /// Nothing was launched.
    #[error("a step launched a kind that the schema lacks, or that is not made Kind::projectile")]
    NotAProjectile,
    /// The rest were not launched.
    #[error("a step launched over 64 projectiles at once, or the world has no room for more entities")]
    TooManyLaunches,
    /// The hit or the launch had no effect.
    #[error(
        "the server cannot judge the hits or launches of an entity that a client owns: predict it instead"
    )]
    OwnerShot,
    /// The cue was dropped.
    #[error("a cue serialises to more than {MAX_CUE_BYTES} bytes")]
    CueTooLarge,
    /// The [digests](crate::model::Model::world_digest) of this client's world and the server's have differed for 5 s,
    /// in which neither has changed. It is reported once for each kind that the client predicts, until they agree.
    #[error(
        "this client's {0} is not the server's, so its predictions will be corrected: load the server's level"
    )]
    WrongWorld(&'static str),
}
