//! Shots inside a step: casts against the world as the player saw it, hits, and projectiles.
//!
//! A client's step notes what it was drawing near each cast, as a [`Sight`] that travels with the move. The server holds
//! that to its own history and limits. Both then run the same cast on the same poses.

mod cast;
mod geometry;
mod outcome;
mod seen_world;
mod shooter;
mod sight;
mod targets;
#[cfg(test)]
mod tests;

pub use cast::{Impact, Obstacles, Poses};
pub(crate) use cast::{Sweep, blast, cast};
pub use outcome::HitReport;
pub(crate) use outcome::{Launch, MAX_LAUNCHES};
pub(crate) use seen_world::{SeenWorld, Viewpoint};
pub(crate) use shooter::Shooter;
pub(crate) use sight::{Allowance, Sight};
pub(crate) use targets::{TargetPose, Targets};
