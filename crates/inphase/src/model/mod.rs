//! Predicted movement: one pure simulation, run by the server and by the player who controls it.
//!
//! Implement [`Model`] and bind it to a kind with [`Kind::with_model`](crate::Kind::with_model). Sessions then
//! step it, replay it when the server disagrees, and show it smoothly. A [`Sandbox`] steps one with no network.

mod code;
mod combat;
mod correction;
#[cfg(test)]
pub(crate) mod counter;
mod cue;
mod cue_policy;
mod definition;
pub(crate) mod encoding;
mod entries;
mod extension;
mod fields;
mod history;
mod moves;
mod physics;
mod report;
mod sandbox;
mod scene;
mod shots;
mod simulated;
mod simulation;
mod tick;
mod worlds;

pub(crate) use code::ModelCode;
pub(crate) use combat::{Allowance, Shooter, Sight, TargetPose, Targets};
pub use combat::{HitReport, Impact, Obstacles, Poses};
pub use correction::{Correction, FieldChange};
pub use cue::Cue;
pub(crate) use cue::CueRecord;
pub use cue_policy::CuePolicy;
pub use definition::{Data, Model, Step};
pub(crate) use encoding::InputBytes;
pub use extension::{Extended, ExtendedCue, Extension};
pub(crate) use fields::Field;
pub(crate) use history::{AuthoritativeState, History, Pose, Reconciliation};
pub(crate) use moves::{MAX_AHEAD, MAX_LATENESS, MAX_MOVE, MIN_MOVE, Move, StateChecksum};
pub use physics::{Physics, PhysicsStep};
pub use report::{ModelEvent, PredictionStats, SnapCause};
pub use sandbox::Sandbox;
pub(crate) use scene::KnownEntities;
pub(crate) use simulated::{Launched, Publication, Published, SimulatedEntity};
pub(crate) use simulation::{Simulation, StepContext, Stepped};
pub use tick::Tick;
pub(crate) use tick::{Anchor, MAX_TIME_SCALE, Moment, SUBTICK, TICK, TickClock};
pub(crate) use worlds::{ModelWorlds, StepWorlds};

pub use crate::error::ModelFault;
pub use crate::limits::{MAX_CUE_BYTES, MAX_INPUT_BYTES, MAX_STATE_BYTES};
pub use crate::schema::Stepping;
