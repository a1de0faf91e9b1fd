//! Faults that users of networked games and simulators report, each kept as a seeded test of the public API.

mod aircraft;
mod authority;
mod character;
mod clocks;
mod corrections;
mod crew;
mod game;
mod harness;
mod interest;
mod model_groups;
mod model_handover;
mod model_mayhem;
mod model_state;
mod prediction_cues;
mod prediction_inputs;
mod prediction_loop;
mod prediction_shots;
mod prediction_sync_check;
mod riding;
mod scene;
mod sessions;
mod viewing_lifetime;
mod viewing_limits;
mod viewing_smoothness;
mod walker;
