//! Kinds of time, and the mapping from a peer's own clock to the time that all peers share.

mod instant;

pub use instant::{LocalTime, SharedTime};
