//! Poses, their rates of change and the signals that travel with them.

pub(crate) mod curve;
mod published;
mod quat;
mod rates;
mod signal;
mod snapshot;
mod vec3;

pub use published::{InvalidMotion, Motion};
pub use quat::Quat;
pub(crate) use rates::RateEstimator;
pub use signal::Signal;
pub(crate) use signal::SignalRange;
pub use snapshot::Body;
pub(crate) use snapshot::Snapshot;
pub use vec3::Vec3;
