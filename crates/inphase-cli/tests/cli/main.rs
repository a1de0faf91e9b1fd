//! The `inphase` binary, run as a user runs it.

mod agones;
mod first_release;
mod flightgear;
mod game_state;
mod lab;
mod live;
mod nats;
mod player;
mod recording;
mod serve;
#[cfg(unix)]
mod session_life;
