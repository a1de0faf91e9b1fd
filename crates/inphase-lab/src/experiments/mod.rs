//! The innards of the `inphase` command: the scenes of `lab predict`, `lab handover` and `lab tow`.
//!
//! **This module is exempt from the compatibility promise.** Any release may change it, so a crate that turns on the
//! `experiments` feature must pin an exact version of this one, as the command does.

mod course;
mod handovers;
mod predict;
mod tow;
mod watcher;

pub use course::{Course, ErraticPlayer};
pub use handovers::{HandoverScore, Handovers};
pub use predict::{Predict, PredictScore};
pub use tow::{Tow, TowScore};
pub use watcher::Watcher;
