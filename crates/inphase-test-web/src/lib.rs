//! The Rust side of `.ci/web`. This library builds unchanged for the machine and for a web page.

pub mod game;
pub mod world;

/// Whatever went wrong is only printed.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
