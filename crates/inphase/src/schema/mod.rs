//! What the peers of one game must agree on before they can read each other's states. It is data only.

mod compatibility;
mod declaration;
mod definition;
mod handles;
mod hit_shape;
mod kind;
mod message;
mod mismatch;
mod model_info;
mod property;
mod validate;
mod value_type;

pub(crate) use compatibility::{adopt, conflict};
pub(crate) use declaration::Declaration;
pub use definition::Schema;
pub use handles::{KindId, KindKey, SignalId, SignalKey};
pub use hit_shape::HitShape;
pub(crate) use hit_shape::Solid;
pub use kind::{Kind, OwnerLimits, WhenOwnerLeaves};
pub use message::{MessageDefinition, MessageId};
pub(crate) use mismatch::mismatch;
pub(crate) use model_info::ModelInfo;
pub use model_info::Stepping;
pub use property::{Audience, PropertyDefinition, PropertyId, Shape, Timing, Writer};
pub(crate) use validate::validate;
pub use value_type::ValueType;
