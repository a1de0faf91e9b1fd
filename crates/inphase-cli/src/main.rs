//! The `inphase` command.

fn main() {}
