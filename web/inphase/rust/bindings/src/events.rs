//! The core's events, in the layout of `abi.ts`.

use inphase::model::{Cue, ModelEvent};
use inphase::{Client, ClientEvent, ClientId, EntityId, Handover, Kind};
use serde::Serialize;

use crate::failure::variant_name;
use crate::movement::Models;
use crate::rows;
use crate::track::milliseconds;

#[derive(Serialize)]
pub(crate) enum Event {
    Joined,
    Disconnect { cause: String, reason: String },
    LoadScene,
    StartScene,
    Gone { entity: EntityId, despawned: bool },
    Change { entity: EntityId, property: String },
    Gain { entity: EntityId, handover: Option<Start> },
    Lose { entity: EntityId },
    Correct { entity: EntityId, handover: Start },
    Mispredict { entity: EntityId, error_m: f64 },
    Request { entity: EntityId, client: ClientId },
    Refuse { entity: EntityId, cause: String, reason: String },
    Error { entity: Option<EntityId>, cause: String, reason: String },
    Cue { entity: EntityId, cue: PlayedCue },
    CancelCue { entity: EntityId, cue: PlayedCue },
    Bytes { bytes: Vec<u8> },
    Message { name: String, from: Option<ClientId>, bytes: Vec<u8> },
}

#[derive(Serialize)]
pub(crate) struct Start {
    pose: Vec<f64>,
    base: Option<EntityId>,
    hidden_state: Vec<u8>,
}

impl From<Box<Handover>> for Start {
    fn from(handover: Box<Handover>) -> Self {
        let pose = rows::pose(handover.motion.into()).to_vec();
        Self { pose, base: handover.base, hidden_state: handover.hidden_state }
    }
}

#[derive(Serialize)]
pub(crate) struct PlayedCue {
    time_ms: f64,
    prediction: Option<u64>,
    bytes: Option<Vec<u8>>,
    /// The type of model, and what it raised as JSON.
    model: Option<(&'static str, String)>,
}

impl Event {
    /// `None` for what JavaScript is not told, or learns from the table of poses.
    pub fn new(event: ClientEvent, client: &Client, models: &Models) -> Option<Self> {
        let schema = client.schema();
        Some(match event {
            ClientEvent::Joined(_) => Self::Joined,
            ClientEvent::Disconnected { cause, reason, .. } => {
                Self::Disconnect { cause: variant_name(&cause), reason }
            }
            ClientEvent::LoadScene(_) => Self::LoadScene,
            ClientEvent::SceneStarted => Self::StartScene,
            ClientEvent::Gone { entity, despawned, .. } => Self::Gone { entity, despawned },
            ClientEvent::SpawnRefused { entity, cause, reason, .. } => {
                Self::Error { entity: Some(entity), cause: variant_name(&cause), reason }
            }
            ClientEvent::Message(bytes) => Self::Bytes { bytes },
            ClientEvent::Received(message) => {
                let definition = schema.messages().iter().find(|each| each.id() == message.id)?;
                Self::Message { name: definition.name().to_owned(), from: message.from, bytes: message.bytes }
            }
            ClientEvent::Undelivered { cause, reason, .. } => {
                let reason = format!("a message was not delivered: {reason}");
                Self::Error { entity: None, cause: variant_name(&cause), reason }
            }
            ClientEvent::PropertyChanged { entity, property, .. } => {
                let definition =
                    schema.kinds().iter().flat_map(Kind::properties).find(|each| each.id() == property)?;
                Self::Change { entity, property: definition.name().to_owned() }
            }
            ClientEvent::AuthorityGained { entity, handover, .. } => {
                Self::Gain { entity, handover: Some(handover.into()) }
            }
            ClientEvent::AuthorityLost { entity, .. } => Self::Lose { entity },
            ClientEvent::Corrected { entity, handover, .. } => {
                Self::Correct { entity, handover: handover.into() }
            }
            ClientEvent::AuthorityRefused { entity, cause, reason, .. } => {
                Self::Refuse { entity, cause: variant_name(&cause), reason }
            }
            ClientEvent::AuthorityRequested { entity, client, .. } => Self::Request { entity, client },
            ClientEvent::Model(event) => return Self::of_model(event, models),
            _ => return None,
        })
    }

    fn of_model(event: ModelEvent, models: &Models) -> Option<Self> {
        let played = |cue: &Cue| PlayedCue {
            time_ms: milliseconds(cue.time),
            prediction: cue.prediction,
            bytes: cue.bytes().map(<[u8]>::to_vec),
            model: models.read_cue(cue),
        };
        Some(match event {
            ModelEvent::Cue(cue) => Self::Cue { entity: cue.entity, cue: played(&cue) },
            ModelEvent::CueCancelled(cue) => Self::CancelCue { entity: cue.entity, cue: played(&cue) },
            ModelEvent::ControlGained { entity, .. } => Self::Gain { entity, handover: None },
            ModelEvent::ControlLost { entity, .. } => Self::Lose { entity },
            ModelEvent::Corrected { entity, error_m, .. } => Self::Mispredict { entity, error_m },
            ModelEvent::Fault { entity, fault, .. } => {
                Self::Error { entity: Some(entity), cause: variant_name(&fault), reason: fault.to_string() }
            }
            _ => return None,
        })
    }
}
