//! Faults that users of networked games and simulators report, each kept as a seeded test of the public API.

mod clocks;
mod harness;
mod scene;
mod viewing_lifetime;
mod viewing_limits;
mod viewing_smoothness;
