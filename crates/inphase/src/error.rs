//! The one error type of sessions.

use crate::ids::{ClientId, EntityId};
use crate::model::ModelFault;
use crate::motion::InvalidMotion;

/// Why a call was refused. A refused call changes nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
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
    /// The value is outside the range that the signal declares.
    #[error("signal {signal:?} must be {expected}, not {value}")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    SignalOutOfRange { signal: String, value: f64, expected: String },
    /// The entity never existed, has been despawned or is out of this client's sight.
    #[error("there is no entity {0}")]
    UnknownEntity(EntityId),
    /// The client has not joined, or has left.
    #[error("there is no client {0}")]
    UnknownClient(ClientId),
    /// Only the peer that moves an entity may do this.
    #[error(
        "this peer is not the authority for entity {0} (a predicted entity moves by its input, and a grant counts \
         once poll_event has returned it)"
    )]
    NotAuthority(EntityId),
    /// In a world of several servers, only an entity's home server may change it.
    #[error("the home of entity {0} is another server")]
    HomeElsewhere(EntityId),
    /// Only an entity that a client owns can be pushed. The server moves its own by publishing.
    #[error("no client owns entity {0}")]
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
    #[error("kind {0:?} has no model on this peer")]
    NoModel(String),
    /// The model cannot be stepped as it is set up.
    #[error(transparent)]
    Model(#[from] ModelFault),
    /// The entity has another model, or this peer only views it.
    #[error("this peer is not stepping entity {entity} with the model {model}")]
    #[allow(missing_docs)]
    #[non_exhaustive]
    NotStepped { entity: EntityId, model: &'static str },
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

impl Error {
    pub(crate) fn unless_within(count: usize, limit: usize, what: &'static str) -> Result<(), Self> {
        if count <= limit { Ok(()) } else { Err(Self::Limit { what, limit }) }
    }
}
