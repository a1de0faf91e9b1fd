//! Predicted movement: one pure simulation, run by the server and by the player who controls it.
//!
//! Implement [`Model`]. A [`Sandbox`] steps one with no network, for unit tests.

mod cue;
mod definition;
mod sandbox;
mod step;
mod tick;

pub use cue::CuePolicy;
pub use definition::{Data, Model, Stepping};
pub use sandbox::Sandbox;
pub use step::Step;
pub use tick::Tick;
