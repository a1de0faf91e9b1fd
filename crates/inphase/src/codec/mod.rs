//! States as bits: quantising, predicting from a baseline, and the integer codes. All are pure functions, and
//! `docs/wire.md` specifies them.

pub(crate) mod bits;
pub(crate) mod delta;
mod predict;
pub(crate) mod quantiser;
pub(crate) mod roughness;
pub(crate) mod state;
pub(crate) mod time_grid;
