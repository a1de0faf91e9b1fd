//! A game's typed messages.

mod envelope;
mod handle;
mod named_entities;

pub(crate) use envelope::Envelope;
pub use envelope::{Received, To};
pub use handle::{Message, RawMessage};
