//! Headless apps that play together in virtual time.

mod components;
mod hosting;
mod models;
mod news;
mod origin;
mod owning;
mod party;
mod shooting;
mod stepping;
