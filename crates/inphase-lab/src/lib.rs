//! A seeded virtual network and clocks for testing inphase games.

mod clock;
mod course;
mod error;
mod link;
mod reference;
mod score;
mod trace;

pub use clock::Clock;
pub use course::{Course, ErraticPlayer};
pub use error::Error;
pub use link::{Channel, Link, OneWay};
pub use reference::Reference;
pub use score::{Score, percentile};
pub use trace::{LinkTrace, MotionRow, MotionTrace, ShownFrame, ShownTrace};
