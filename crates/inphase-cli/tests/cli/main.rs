//! The `inphase` binary, run as a user runs it.

mod flightgear;
mod lab;
mod live;
mod recording;
mod serve;
