//! The `inphase` binary, run as a user runs it.

mod agones;
mod first_release;
mod flightgear;
mod lab;
mod live;
mod nats;
mod recording;
mod serve;
