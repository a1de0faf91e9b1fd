//! The models on their own, stepped in a sandbox with no network.

mod any_input;
mod crashing;
mod driving;
mod flying;
mod moves;
mod queries;
mod riding;
mod runway;
mod support;
mod terrain;
mod towing;
mod versions;
mod walking;
