//! The `inphase` binary, run as a user runs it.

mod lab;
mod live;
mod serve;
