//! Networked movement for games and simulators.

mod client;
mod error;
mod ids;
pub mod model;
mod motion;
mod schema;
mod server;
mod session;
#[doc(hidden)]
pub mod tap;
mod time;
mod view;
mod wire;

pub use client::*;
pub use error::Error;
pub use ids::{ClientId, EntityId};
pub use motion::*;
pub use schema::*;
pub use server::*;
pub use session::*;
pub use time::*;
pub use view::*;
pub use wire::*;
