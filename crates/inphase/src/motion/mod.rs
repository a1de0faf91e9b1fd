//! Poses, their rates of change and the signals that travel with them.

mod published;
mod quat;
mod signal;
mod snapshot;
mod vec3;

pub use published::{InvalidMotion, Motion};
pub use quat::Quat;
pub use signal::Signal;
pub(crate) use signal::SignalRange;
pub use snapshot::Body;
pub(crate) use snapshot::Snapshot;
pub use vec3::Vec3;
