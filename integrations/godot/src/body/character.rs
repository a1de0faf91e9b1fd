//! A `CharacterBody3D` or `CharacterBody2D`, with the contacts that it remembers from move to move.
//!
//! `is_on_floor` and its kin cannot be set, yet scripts and `move_and_slide` both read them. Left alone, a replay
//! would start with those of a later tick, and a jump that the server made would not happen. So before every step
//! they are cleared, and found again by touching what the state says was touched.

use godot::prelude::*;
use inphase::Vec3;
use serde::{Deserialize, Serialize};

use super::{Pose, Spatial};

/// How far a probe reaches for a wall or a ceiling: well past the body's safe margin, in 2D too.
const PROBE_M: f64 = 0.02;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Contacts {
    pub floor: bool,
    pub ceiling: bool,
    /// The wall's normal, at any length.
    pub wall: Option<Vec3>,
}

#[derive(Debug)]
pub(crate) struct Character {
    spatial: Spatial,
}

impl Character {
    pub fn is(node: &Gd<Node>) -> bool {
        node.is_class("CharacterBody3D") || node.is_class("CharacterBody2D")
    }

    pub fn of(spatial: &Spatial) -> Option<Self> {
        Self::is(&spatial.node()).then(|| Self { spatial: spatial.clone() })
    }

    /// False while its process mode is Disabled, when it cannot move.
    pub fn is_in_space(&self) -> bool {
        let body = self.spatial.node().call("get_rid", &[]);
        self.spatial
            .physics_server()
            .is_some_and(|mut server| server.call("body_get_space", &[body]).booleanize())
    }

    pub fn velocity(&self) -> Vec3 {
        self.spatial.read_vector(&self.spatial.node().get("velocity"))
    }

    pub fn set_velocity(&self, velocity: Vec3) {
        self.spatial.node().set("velocity", &self.spatial.vector(velocity));
    }

    pub fn contacts(&self) -> Contacts {
        let mut node = self.spatial.node();
        let [floor, ceiling, wall] =
            ["is_on_floor", "is_on_ceiling", "is_on_wall"].map(|method| node.call(method, &[]).booleanize());
        let wall = wall.then(|| self.spatial.read_vector(&node.call("get_wall_normal", &[])));
        Contacts { floor, ceiling, wall }
    }

    /// Leaves the body at `pose` with these contacts, whatever it did before.
    pub fn restore(&self, pose: Pose, contacts: Contacts, tick_s: f64) {
        let mut node = self.spatial.node();
        if self.contacts() != Contacts::default() {
            let mask = node.get("collision_mask");
            node.set("collision_mask", &0.to_variant());
            self.slide(Vec3::ZERO);
            node.set("collision_mask", &mask);
        }
        self.spatial.place(pose);
        if contacts.wall.is_some() || contacts.ceiling {
            let mut direction = -contacts.wall.unwrap_or_default().normalize_or_zero();
            if contacts.ceiling {
                direction += self.spatial.read_vector(&node.get("up_direction")).normalize_or_zero();
            }
            self.slide(direction * (PROBE_M / tick_s));
            self.spatial.place(pose);
        }
        if contacts.floor {
            node.call("apply_floor_snap", &[]);
            self.spatial.place(pose);
        }
    }

    fn slide(&self, velocity: Vec3) {
        self.set_velocity(velocity);
        self.spatial.node().call("move_and_slide", &[]);
    }
}
