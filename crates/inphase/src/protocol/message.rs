//! The messages of a session. They travel reliably and in order, apart from the few that a datagram's
//! [section](super::section) can carry.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::catalog::Catalog;
use crate::cause::{DisconnectCause, Refusal};
use crate::checks::{
    check_cue, check_game_message, check_hidden_state, check_limit, check_payload, check_server_name,
    check_viewpoint,
};
use crate::codec::state::{Detail, State};
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};
use crate::limits::MAX_SCENE_NAME_BYTES;
use crate::messages::{Envelope, To};
use crate::model::{Anchor, AuthoritativeState, CuePolicy, CueRecord, MAX_TIME_SCALE, Moment};
use crate::motion::{Motion, Vec3};
use crate::properties::{Edit, check_edits};
use crate::scene::Scene;
use crate::schema::{Declaration, Writer};
use crate::time::SharedTime;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum ToServer {
    Game(Vec<u8>),
    Cue(CueRecord, CuePolicy),
    Spawn(Box<Spawn>),
    Despawn {
        entity: EntityId,
        time: SharedTime,
    },
    Viewing(Vec<(EntityId, Viewing)>),
    Viewpoint(Option<Vec3>),
    Request {
        entity: EntityId,
    },
    /// The client gives up control, by its own choice or because the server asked. Only an owner has a `last`.
    Release {
        entity: EntityId,
        last: Option<Box<LastState>>,
        successor: Option<ClientId>,
    },
    /// The owner has stopped because it is leaving.
    Parting(Box<LastState>),
    /// What the next authority gets if the owner vanishes.
    Hidden {
        entity: EntityId,
        hidden: Vec<u8>,
    },
    /// Asks for the states of an entity's model, starting with one that has its `Aux`.
    Subscribe(EntityId),
    Unsubscribe(EntityId),
    /// Asks for a [`ToClient::CuesThrough`].
    AskCues(EntityId),
    /// The client has taken in this much more of the server's [window](crate::link::SendWindow).
    WindowUpdate(u32),
    Message(Envelope),
    Properties(Vec<OwnerEdits>),
    /// The client has loaded the scene with this number.
    SceneLoaded(u32),
    /// Why the client is about to close the connection.
    Closing(DisconnectCause),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum ToClient {
    Game(Vec<u8>),
    Cue(CueRecord),
    Welcome(Box<Welcome>),
    Appear(Box<Appearance>),
    /// If it is not `despawned`, it has only left the client's sight.
    Gone {
        entity: EntityId,
        time: SharedTime,
        despawned: bool,
    },
    SpawnRefused {
        entity: EntityId,
        refusal: Refusal,
    },
    /// For every viewer but the client that the entity now belongs to.
    AuthorityChanged {
        entity: EntityId,
        authority: Authority,
    },
    Grant(Box<Grant>),
    /// Asks the owner for a `Release`.
    Revoke {
        entity: EntityId,
    },
    RequestRefused {
        entity: EntityId,
        refusal: Refusal,
    },
    /// Tells an owner that another client would like its entity.
    Requested {
        entity: EntityId,
        by: ClientId,
    },
    /// In a cluster, follows each appearance and each move to another home.
    Home {
        entity: EntityId,
        name: String,
    },
    /// How ticks map to shared time from now on.
    TickClock(Anchor),
    ModelState(EntityId, AuthoritativeState),
    InputReport(InputReport),
    /// Every cue of the entity up to this moment has been sent before this message.
    CuesThrough(EntityId, Moment),
    DebugNote(EntityId, Moment, Vec<u8>),
    /// The server's game has set a signal of an entity that this client predicts.
    Signal {
        entity: EntityId,
        signal: u8,
        value: f64,
    },
    /// As [`ToServer::WindowUpdate`].
    WindowUpdate(u32),
    Message(Envelope),
    /// A reliable message of this client's did not reach everyone it was for. `message` is `None` for plain bytes.
    Undelivered {
        message: Option<u8>,
        to: To,
        refusal: Refusal,
    },
    /// What changes of properties know an entity by that this client spawned.
    Slot {
        entity: EntityId,
        kind: u8,
        slot: u32,
    },
    /// The entity's controller has gone quiet, or is heard again.
    Quiet(EntityId, bool),
    /// Scenes are numbered, so that an answer cannot be taken for a later one's.
    LoadScene(u32, Scene),
    SceneStarted,
    /// Why the server is about to close the connection.
    Closing(DisconnectCause),
    /// By kind, the digest of what the server steps its model in.
    WorldDigests(BTreeMap<u8, u64>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Welcome {
    pub client: ClientId,
    pub hello_arrived: SharedTime,
    pub sent: SharedTime,
    /// The shared time at the start of 1970, if the server knows the date.
    pub unix_epoch: Option<SharedTime>,
    /// The server's schema, unless it is the same as the client's.
    pub schema: Option<Declaration>,
    /// As [`ToClient::WorldDigests`].
    pub world_digests: BTreeMap<u8, u64>,
}

/// An owner's changes to the properties of one entity.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OwnerEdits {
    pub entity: EntityId,
    pub kind: u8,
    pub epoch: u32,
    pub time: SharedTime,
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Spawn {
    pub start: Start,
    pub payload: Vec<u8>,
    /// What its owner has set by the time that this is sent.
    pub properties: Vec<Edit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Start {
    Owned(State),
    Predicted(PredictedStart),
}

/// Both sides start the model from this exact motion, so their paths match.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PredictedStart {
    pub entity: EntityId,
    pub kind: u8,
    pub moment: Moment,
    pub motion: Motion,
}

/// Where an owner stopped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LastState {
    pub state: State,
    pub hidden: Vec<u8>,
}

/// What a client wants of an entity's states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Viewing {
    pub detail: Detail,
    /// Send them even while this client controls the entity.
    pub echo: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Appearance {
    pub state: State,
    pub payload: Vec<u8>,
    pub born: SharedTime,
    pub authority: Authority,
    /// How old the entity's states are when they reach the server.
    pub lag_us: u32,
    /// What changes of properties know it by.
    pub slot: u32,
    pub properties: Vec<Edit>,
    pub is_quiet: bool,
    pub origin: Option<Origin>,
}

/// Where a projectile came from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// The entity that fired it, or fired the projectile that it came from.
    pub launcher: EntityId,
    /// The client whose view its casts see.
    pub shooter: Option<ClientId>,
    /// From the launcher to where it started. `None` if another projectile launched it.
    pub muzzle: Option<[f32; 3]>,
}

/// Gives a client control, or restarts an owner from a state that the server has set.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Grant {
    pub authority: Authority,
    pub epoch: u32,
    /// The newest state that the server accepted or set.
    pub state: State,
    /// Empty in a correction, since the owner has it already.
    pub hidden: Vec<u8>,
    pub cause: GrantCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum GrantCause {
    Handover,
    /// The owner stays, and the server has overruled its motion.
    Correction,
}

/// How a client's moves have been arriving.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct InputReport {
    /// The newest move of the packet that was least early since the last report.
    pub move_end: Moment,
    /// The server's moment when that packet arrived.
    pub arrived: Moment,
    pub late_inputs: u64,
    /// The newest moment whose checksum matched.
    pub confirmed: Moment,
}

impl Spawn {
    pub fn entity(&self) -> EntityId {
        match &self.start {
            Start::Owned(state) => state.entity,
            Start::Predicted(start) => start.entity,
        }
    }

    pub fn kind(&self) -> u8 {
        match &self.start {
            Start::Owned(state) => state.kind,
            Start::Predicted(start) => start.kind,
        }
    }

    fn check(&self, catalog: &Catalog) -> Result<(), Error> {
        catalog.check_kind(self.kind())?;
        match &self.start {
            Start::Owned(state) if state.setting.epoch != 0 => {
                return Err(Error::Malformed("a spawn is not in the first epoch"));
            }
            Start::Owned(state) => catalog.check(state)?,
            Start::Predicted(_) if !self.properties.is_empty() => {
                return Err(Error::Malformed("a predicted spawn sets properties"));
            }
            Start::Predicted(start) => start.motion.validate()?,
        }
        check_edits(catalog.kind(self.kind()), &self.properties, Some(Writer::Authority))?;
        check_payload(&self.payload)
    }
}

impl LastState {
    fn check(&self, catalog: &Catalog) -> Result<(), Error> {
        catalog.check(&self.state)?;
        check_hidden_state(&self.hidden)
    }
}

impl ToServer {
    /// Whether it keeps to the schema and the limits. One that does is safe to apply.
    pub fn check(&self, catalog: &Catalog) -> Result<(), Error> {
        match self {
            Self::Game(bytes) => check_game_message(bytes),
            Self::Cue(cue, _) => check_cue(&cue.bytes),
            Self::Spawn(spawn) => spawn.check(catalog),
            Self::Viewpoint(viewpoint) => check_viewpoint(*viewpoint),
            Self::Release { entity, last: Some(last), .. } if last.state.entity != *entity => {
                Err(Error::Malformed("a release holds another entity's state"))
            }
            Self::Release { last: Some(last), .. } | Self::Parting(last) => last.check(catalog),
            Self::Hidden { hidden, .. } => check_hidden_state(hidden),
            Self::Message(envelope) => envelope.check(&catalog.schema),
            Self::Properties(writes) => writes.iter().try_for_each(|write| {
                catalog.check_kind(write.kind)?;
                check_edits(catalog.kind(write.kind), &write.edits, Some(Writer::Authority))
            }),
            _ => Ok(()),
        }
    }
}

impl ToClient {
    /// Whether it keeps to the schema and the limits. One that does is safe to apply.
    pub fn check(&self, catalog: &Catalog) -> Result<(), Error> {
        match self {
            Self::Cue(CueRecord { bytes, .. }) | Self::DebugNote(_, _, bytes) => check_cue(bytes),
            Self::Appear(appearance) => {
                catalog.check(&appearance.state)?;
                check_edits(catalog.kind(appearance.state.kind), &appearance.properties, None)?;
                check_payload(&appearance.payload)
            }
            Self::Message(envelope) => envelope.check(&catalog.schema),
            Self::Slot { kind, .. } => Ok(catalog.check_kind(*kind).map(drop)?),
            Self::LoadScene(_, scene) => {
                check_limit(scene.name().len(), MAX_SCENE_NAME_BYTES, "bytes in a scene's name")
            }
            Self::Grant(grant) => Ok(catalog.check(&grant.state)?),
            Self::Home { name, .. } => check_server_name(name),
            Self::TickClock(anchor) if !(0.0..=MAX_TIME_SCALE).contains(&anchor.scale) => {
                Err(Error::Malformed("the time scale is out of range"))
            }
            _ => Ok(()),
        }
    }

    /// Whether a datagram may carry it: it means the same if it is lost or overtaken.
    pub fn may_be_unreliable(&self) -> bool {
        matches!(
            self,
            Self::Cue(_)
                | Self::ModelState(..)
                | Self::InputReport(_)
                | Self::DebugNote(..)
                | Self::Message(_)
        )
    }
}
