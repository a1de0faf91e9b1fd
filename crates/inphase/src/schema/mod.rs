//! What the peers of one game must agree on before they can read each other's states. It is data only.

mod declaration;
mod definition;
mod handles;
mod kind;
mod mismatch;
mod model_info;
mod validate;

pub(crate) use declaration::Declaration;
pub use definition::Schema;
pub use handles::{KindId, KindKey, SignalId, SignalKey};
pub use kind::{Kind, OwnerLimits, WhenOwnerLeaves};
pub(crate) use mismatch::mismatch;
pub(crate) use model_info::ModelInfo;
pub use model_info::Stepping;
pub(crate) use validate::validate;
