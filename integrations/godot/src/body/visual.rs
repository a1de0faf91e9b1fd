//! The child that is drawn apart from its body while a seam is blended out.
//!
//! A new owner's physics must start in the present, but its player was watching the past.

use std::cell::Cell;

use godot::prelude::*;

use super::{Pose, Spatial};

/// Less than this is rounding.
const NEGLIGIBLE_M: f64 = 1e-4;
const NEGLIGIBLE_RAD: f64 = 1e-4;

pub(crate) struct Visual {
    node: Gd<Node>,
    /// Its own transform, while it has been moved from that.
    rest: Cell<Option<Variant>>,
}

impl Visual {
    pub fn new(node: Gd<Node>) -> Self {
        Self { node, rest: Cell::new(None) }
    }

    /// Draws it as if `body` were at `pose`.
    pub fn draw_at(&self, body: &Spatial, pose: Pose) {
        if !self.node.is_instance_valid() || !self.node.is_inside_tree() {
            return;
        }
        let (mut node, actual) = (self.node.clone(), body.pose());
        let is_apart = actual.position.distance(pose.position) > NEGLIGIBLE_M
            || actual.rotation.angle_between(pose.rotation) > NEGLIGIBLE_RAD;
        if is_apart {
            let rest = self.rest.take().unwrap_or_else(|| node.get("transform"));
            if let Some(drawn) = body.transform(pose).evaluate(&rest, VariantOperator::MULTIPLY) {
                node.set("global_transform", &drawn);
            }
            self.rest.set(Some(rest));
        } else if let Some(rest) = self.rest.take() {
            node.set("transform", &rest);
        }
    }
}
