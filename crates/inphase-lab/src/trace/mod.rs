//! Recordings of motion, of links and of what a viewer showed, and their CSV files.

mod flight;
mod link;
mod motion;
mod shown;
mod table;
#[cfg(test)]
mod tests;

pub use link::LinkTrace;
pub use motion::{MotionRow, MotionTrace};
pub use shown::{ShownFrame, ShownTrace};
