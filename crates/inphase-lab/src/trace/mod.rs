//! Recordings of motion, of links and of what a viewer showed, and their CSV files.

mod decimal;
mod flight;
mod link;
mod motion;
mod records;
mod shown;
mod signals;
mod table;
#[cfg(test)]
mod tests;

pub use link::LinkTrace;
pub use motion::{MotionRow, MotionTrace};
pub use shown::{ShownFrame, ShownTrace};
