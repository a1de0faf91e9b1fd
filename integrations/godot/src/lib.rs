//! Networked movement for Godot 4: a GDExtension with the nodes `InphaseSession` and `InphaseEntity`.
//!
//! `docs/godot.md` is its manual. The `nodes` are only GDScript's way in. A `game` does the work, at the start and the
//! end of each physics tick, so that Godot interpolates remote nodes and local ones alike.

mod blueprint;
mod body;
mod clock;
mod error;
mod game;
mod mistakes;
mod model;
mod nodes;
mod peer;
mod value;
mod variable;

// Godot trusts an extension as it trusts its own code, which `godot` asks us to acknowledge.
#[allow(unsafe_code)]
mod entry {
    use godot::prelude::*;

    struct Inphase;

    #[gdextension]
    unsafe impl ExtensionLibrary for Inphase {}
}
