//! Reading and moving Godot's nodes, in the session's metres.
//!
//! The physics classes are called by name. Their 2D and 3D forms then share this code, and the bindings stay small.

mod character;
mod rigid;
mod spatial;
mod visual;

pub(crate) use character::{Character, Contacts};
pub(crate) use rigid::Rigid;
pub(crate) use spatial::{Pose, Spatial};
pub(crate) use visual::Visual;
