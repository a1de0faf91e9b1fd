//! Faults that users of networked games and simulators report, each kept as a seeded test of the public API.

mod authority;
mod clocks;
mod corrections;
mod crew;
mod harness;
mod interest;
mod prediction_sync_check;
mod riding;
mod scene;
mod sessions;
mod viewing_lifetime;
mod viewing_limits;
mod viewing_smoothness;
