//! Predicted movement: one pure simulation, run by the server and by the player who controls it.
//!
//! Implement [`Model`] and bind it to a kind with [`Kind::with_model`](crate::Kind::with_model). Sessions then
//! step it, replay it when the server disagrees, and show it smoothly. A [`Sandbox`] steps one with no network.

mod access;
mod binding;
mod codec;
pub(crate) mod correction;
mod cue;
mod definition;
mod fields;
mod frames;
mod handover;
mod history;
mod limits;
mod moves;
mod physics;
mod predictor;
mod protocol;
mod publication;
mod referee;
mod report;
mod sandbox;
mod scene;
mod stage;
mod step;
#[cfg(test)]
mod tests;
mod tick;
mod world;

pub(crate) use binding::{Binding, Code};
pub use cue::{Cue, CuePolicy};
pub use definition::{Data, Model, Stepping};
pub(crate) use fields::{Field, list_fields};
pub(crate) use handover::{LastKnown, hidden_state};
pub use limits::{MAX_CUE_BYTES, MAX_INPUT_BYTES, MAX_STATE_BYTES};
pub(crate) use moves::{put, take};
pub use physics::{Physics, PhysicsStep};
pub(crate) use predictor::{Predictor, Role};
pub(crate) use protocol::{MAX_TIME_SCALE, Spawn, Up, WireCue};
pub(crate) use publication::{Publication, Publisher};
pub(crate) use referee::Referee;
pub use report::{ModelEvent, ModelFault, PredictionStats, SnapCause};
pub use sandbox::Sandbox;
pub(crate) use scene::Outside;
pub use step::Step;
pub use tick::Tick;
pub(crate) use world::KeptWorlds;
