//! A `RigidBody3D` or `RigidBody2D`: simulated by the peer that moves it, and kinematic on every other.

use godot::prelude::*;
use inphase::{Body, Motion, Vec3};

use super::{Pose, Spatial};

const FREEZE_MODE_STATIC: i32 = 0;
const FREEZE_MODE_KINEMATIC: i32 = 1;
const BODY_STATE_TRANSFORM: i32 = 0;

#[derive(Debug)]
pub(crate) struct Rigid {
    spatial: Spatial,
    /// The game's own `freeze` and `freeze_mode`, which hold wherever the body is simulated.
    own_freeze: [Variant; 2],
}

impl Rigid {
    pub fn is(node: &Gd<Node>) -> bool {
        node.is_class("RigidBody3D") || node.is_class("RigidBody2D")
    }

    pub fn of(spatial: &Spatial) -> Option<Self> {
        let node = spatial.node();
        Self::is(&node).then(|| Self {
            spatial: spatial.clone(),
            own_freeze: [node.get("freeze"), node.get("freeze_mode")],
        })
    }

    /// Adds the engine's rates to a pose.
    pub fn motion(&self, pose: Pose) -> Motion {
        let node = self.spatial.node();
        if node.get("freeze").booleanize() {
            return pose.into();
        }
        // A body falls asleep with whatever small rates it had.
        let awake = if node.get("sleeping").booleanize() { 0.0 } else { 1.0 };
        let spin = self.spatial.read_spin(&node.get("angular_velocity")) * awake;
        let velocity = self.spatial.read_vector(&node.get("linear_velocity")) * awake;
        // Godot's velocity is that of the centre of mass.
        let centre = self.centre_of_mass();
        let velocity = velocity - spin.cross(pose.rotation * centre);
        Motion::from(pose).with_velocity(velocity).with_spin(spin).with_centre_of_gravity(centre)
    }

    /// Hands the body to the physics engine, to go on from `motion`.
    pub fn simulate_from(&self, motion: &Motion) {
        let mut node = self.spatial.node();
        node.set("freeze", &self.own_freeze[0]);
        node.set("freeze_mode", &self.own_freeze[1]);
        node.set("sleeping", &false.to_variant());
        self.place(motion.into());
        let spin = motion.spin.unwrap_or_default();
        let offset = motion.rotation * motion.centre_of_gravity;
        self.set_rates(motion.velocity.unwrap_or_default() + spin.cross(offset), spin);
    }

    /// Takes the body from the physics engine. It still pushes others.
    pub fn freeze(&self) {
        // A kinematic body would keep them, as a conveyor belt does.
        self.set_rates(Vec3::ZERO, Vec3::ZERO);
        let mut node = self.spatial.node();
        node.set("freeze_mode", &FREEZE_MODE_KINEMATIC.to_variant());
        node.set("freeze", &true.to_variant());
    }

    /// Moves a frozen body to where it is shown in this tick.
    pub fn show(&self, shown: Body, tick_s: f64, has_jumped: bool) {
        let mut node = self.spatial.node();
        if has_jumped {
            // A kinematic body would sweep there, and throw whatever it met.
            node.set("freeze_mode", &FREEZE_MODE_STATIC.to_variant());
            self.place(shown.into());
            node.set("freeze_mode", &FREEZE_MODE_KINEMATIC.to_variant());
        }
        self.place(shown.into());
        // The coming physics step takes simulated bodies to the next tick. Unless it takes this one there too, they
        // collide with it a tick behind where it is drawn.
        if let Some(mut server) = self.spatial.physics_server() {
            let next = self.spatial.transform(shown.after(tick_s).into());
            server.call(
                "body_set_state",
                &[node.call("get_rid", &[]), BODY_STATE_TRANSFORM.to_variant(), next],
            );
        }
    }

    pub fn place(&self, pose: Pose) {
        self.spatial.place(pose);
        self.spatial.node().call("force_update_transform", &[]);
    }

    fn set_rates(&self, velocity: Vec3, spin: Vec3) {
        let mut node = self.spatial.node();
        node.set("linear_velocity", &self.spatial.vector(velocity));
        node.set("angular_velocity", &self.spatial.spin(spin));
    }

    /// In the body's axes. The engine works it out from the shapes once the body is in the tree.
    fn centre_of_mass(&self) -> Vec3 {
        let mut node = self.spatial.node();
        let Some(mut server) = self.spatial.physics_server().filter(|_| node.is_inside_tree()) else {
            return Vec3::ZERO;
        };
        let state = server.call("body_get_direct_state", &[node.call("get_rid", &[])]).try_to::<Gd<Object>>();
        state.map_or(Vec3::ZERO, |state| self.spatial.read_vector(&state.get("center_of_mass_local")))
    }
}
