//! One node's motion: read where this peer moves it, and set everywhere else.

use std::cell::Cell;

use godot::prelude::*;
use inphase::{Body, Handover, Motion, Vec3};

use crate::body::{Character, Pose, Rigid, Spatial, Visual};

/// A node that is this much further from where it was heading than it travels in a tick has jumped.
const JUMP_M: f64 = 1.0;

pub(super) struct Mover {
    pub spatial: Spatial,
    rigid: Option<Rigid>,
    character: Option<Character>,
    visual: Option<Visual>,
    /// Where it was drawn in the last tick.
    drawn: Cell<Option<Body>>,
}

impl Mover {
    pub fn new(spatial: Spatial, visual: Option<Gd<Node>>) -> Self {
        let (rigid, character) = (Rigid::of(&spatial), Character::of(&spatial));
        Self { spatial, rigid, character, visual: visual.map(Visual::new), drawn: Cell::new(None) }
    }

    pub fn is_rigid(&self) -> bool {
        self.rigid.is_some()
    }

    pub fn velocity(&self) -> Vec3 {
        self.drawn.get().unwrap_or_default().velocity
    }

    /// The node's motion at `pose`. Rates that the engine does not know are left for the core to derive.
    pub fn motion(&self, pose: Pose) -> Motion {
        self.rigid.as_ref().map_or(pose.into(), |rigid| rigid.motion(pose))
    }

    /// As [`motion`](Self::motion), for a node that has no earlier pose to derive a velocity from.
    pub fn first_motion(&self, pose: Pose) -> Motion {
        let mut motion = self.motion(pose);
        motion.velocity = motion.velocity.or(self.character.as_ref().map(Character::velocity));
        motion
    }

    /// Starts the node from where its last authority left off.
    pub fn resume(&self, handover: &Handover, tick_s: f64) {
        if let Some(rigid) = &self.rigid {
            rigid.simulate_from(&handover.motion);
            return;
        }
        // Its script has yet to move it in this tick.
        let motion = handover.motion_before(tick_s);
        self.spatial.place((&motion).into());
        if let Some(character) = &self.character {
            character.set_velocity(motion.velocity.unwrap_or_default());
        }
    }

    /// Another peer moves it from now on.
    pub fn stop(&self) {
        if let Some(rigid) = &self.rigid {
            rigid.freeze();
        }
    }

    pub fn teleport(&self, pose: Pose) {
        match &self.rigid {
            Some(rigid) => rigid.place(pose),
            None => self.spatial.place(pose),
        }
        self.spatial.node().reset_physics_interpolation();
    }

    /// Moves a node that the game does not.
    pub fn show(&self, shown: Body, tick_s: f64) {
        match &self.rigid {
            Some(rigid) => rigid.show(shown, tick_s, self.has_jumped(shown, tick_s)),
            None => self.spatial.place(shown.into()),
        }
        if let Some(character) = &self.character {
            character.set_velocity(shown.velocity);
        }
        self.draw(shown, tick_s);
    }

    /// Puts the visual where it is to be seen, and keeps Godot from interpolating across a jump.
    pub fn draw(&self, shown: Body, tick_s: f64) {
        if let Some(visual) = &self.visual {
            visual.draw_at(&self.spatial, shown.into());
        }
        if self.has_jumped(shown, tick_s) {
            self.spatial.node().reset_physics_interpolation();
        }
        self.drawn.set(Some(shown));
    }

    fn has_jumped(&self, shown: Body, tick_s: f64) -> bool {
        self.drawn.get().is_none_or(|drawn| {
            let miss_m = drawn.after(tick_s).position.distance(shown.position);
            miss_m > JUMP_M + drawn.velocity.length().max(shown.velocity.length()) * tick_s
        })
    }
}
