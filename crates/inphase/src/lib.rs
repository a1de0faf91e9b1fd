//! Networked movement for games and simulators.

mod ids;
pub mod model;
mod motion;
mod time;
mod view;

pub use ids::{ClientId, EntityId};
pub use motion::*;
pub use time::*;
pub use view::*;
