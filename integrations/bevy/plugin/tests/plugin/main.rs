//! Headless apps that play together in virtual time.

mod hosting;
mod models;
mod origin;
mod owning;
mod party;
mod stepping;
