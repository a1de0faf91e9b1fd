//! The C ABI of inphase. `include/inphase.h` is generated from this crate, and `docs/c.md` is its manual.
//!
//! # Safety
//!
//! Each pointer argument is null or valid for what the header says of it, and a handle is not used once destroyed.
//! Whatever else can be checked is: null, sizes, enum values, UTF-8, and two calls at once on one handle.

// The header follows the order of these groups.
pub mod status;

pub mod basics;
pub mod cause;
pub mod cue;
pub mod motion;

pub mod hit;
pub mod signal;
pub mod value;
pub mod view;

pub mod message;
pub mod property;

pub mod track;

pub mod schema;

pub mod kinds;

pub mod entity;
pub mod event;
pub mod stats;
pub mod transport;

pub mod client;
pub mod server;

pub mod frame;

pub mod model;

pub mod movement;

pub mod recorder;

mod absent;
mod args;
mod growable;
mod handle;
#[cfg(feature = "quic")]
mod quic;
#[cfg(all(test, feature = "geometry"))]
mod rust_peers;

#[cfg(not(feature = "quic"))]
use absent::quic;
