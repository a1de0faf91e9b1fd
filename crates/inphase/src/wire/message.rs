//! The reliable, ordered messages of a session, in postcard's format.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::bits::Malformed;
use super::state::{Detail, State};
use super::{MAX_MESSAGE_BYTES, PROTOCOL_VERSION};
use crate::ids::{Authority, ClientId, EntityId};
use crate::motion::Vec3;
use crate::schema::{Declaration, Schema};
use crate::time::SharedTime;

/// Every version's first message starts with this and the version, so that any two can name each other.
const MAGIC: [u8; 7] = *b"inphase";

/// A client's first message.
pub(crate) struct Hello;

impl Hello {
    pub fn encode(schema: &Schema) -> Vec<u8> {
        encode(&(MAGIC, PROTOCOL_VERSION, schema.declare()))
    }

    /// The client's schema, or the reason to give for refusing it.
    pub fn decode(bytes: &[u8]) -> Result<Schema, String> {
        let Ok(((MAGIC, version), rest)) = postcard::take_from_bytes::<([u8; 7], u16)>(bytes) else {
            return Err("the first message is not an inphase greeting".to_owned());
        };
        if version != PROTOCOL_VERSION {
            return Err(format!(
                "the server speaks protocol version {PROTOCOL_VERSION} and the client version {version}"
            ));
        }
        let schema =
            decode::<Declaration>(rest).map_err(|_| "the client's schema cannot be read")?.into_schema();
        schema.validate().map_err(|error| error.to_string())?;
        Ok(schema)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToServer {
    Game(Vec<u8>),
    Model(Vec<u8>),
    Spawn {
        state: State,
        payload: Vec<u8>,
    },
    Despawn {
        entity: EntityId,
        time: SharedTime,
    },
    Viewing(Vec<(EntityId, Viewing)>),
    Viewpoint(Option<Vec3>),
    Request {
        entity: EntityId,
    },
    /// The owner has stopped for good at `last`, by its own choice or because the server asked.
    Release {
        last: State,
        hidden: Vec<u8>,
        successor: Option<ClientId>,
    },
    /// The owner has stopped at `last` because it is leaving.
    Parting {
        last: State,
        hidden: Vec<u8>,
    },
    /// What the next authority gets if the owner vanishes.
    Hidden {
        entity: EntityId,
        hidden: Vec<u8>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToClient {
    Game(Vec<u8>),
    Model(Vec<u8>),
    Welcome {
        client: ClientId,
        hello_arrived: SharedTime,
        sent: SharedTime,
        /// The shared time at the start of 1970, if the server knows the date.
        unix_epoch: Option<SharedTime>,
    },
    Appear(Appearance),
    Gone {
        entity: EntityId,
        time: SharedTime,
        /// If not, it has only left the client's sight.
        despawned: bool,
    },
    SpawnRefused {
        entity: EntityId,
        reason: String,
    },
    /// For every viewer but the client that the entity now belongs to.
    AuthorityChanged {
        entity: EntityId,
        authority: Authority,
    },
    Grant(Grant),
    /// Asks the owner for a `Release`.
    Revoke {
        entity: EntityId,
    },
    RequestRefused {
        entity: EntityId,
        reason: String,
    },
    /// Tells an owner that another client would like its entity.
    Requested {
        entity: EntityId,
        by: ClientId,
    },
    /// In a world of several servers, follows each appearance and each move to another home.
    Home {
        entity: EntityId,
        name: String,
    },
}

/// What a client wants of an entity's states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Viewing {
    pub detail: Detail,
    /// Send them even while this client controls the entity.
    pub echo: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Appearance {
    pub state: State,
    pub payload: Vec<u8>,
    pub born: SharedTime,
    pub authority: Authority,
    /// How old the entity's states are when they reach the server.
    pub lag_us: u32,
}

/// Starts a tenure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Grant {
    pub authority: Authority,
    pub epoch: u32,
    /// The newest state that the server accepted or set.
    pub state: State,
    pub hidden: Vec<u8>,
    pub cause: GrantCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum GrantCause {
    Handover,
    /// The owner stays, and the server has overruled its motion.
    Correction,
}

pub(crate) fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(message).expect("these messages hold nothing that postcard cannot write")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Malformed> {
    if bytes.len() > MAX_MESSAGE_BYTES {
        return Err(Malformed("a message is too long"));
    }
    postcard::from_bytes(bytes).map_err(|_| Malformed("a message cannot be read"))
}
