//! A `Node3D` or a `Node2D` as a pose in the session's world. The plane of a 2D game is z = 0, with y down.

use godot::prelude::*;
use inphase::{Body, Motion, Quat, Vec3};
use serde::{Deserialize, Serialize};

/// A scale is read back from each transform that is set, and would creep if it were not rounded.
const SCALE_STEPS: f32 = 10_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pose {
    pub position: Vec3,
    pub rotation: Quat,
}

impl From<Body> for Pose {
    fn from(body: Body) -> Self {
        Self { position: body.position, rotation: body.rotation }
    }
}

impl From<&Motion> for Pose {
    fn from(motion: &Motion) -> Self {
        Self { position: motion.position, rotation: motion.rotation }
    }
}

impl From<Pose> for Motion {
    fn from(pose: Pose) -> Self {
        Self::new(pose.position, pose.rotation)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Spatial {
    Three(Gd<Node3D>),
    Two { node: Gd<Node2D>, pixels_per_metre: f64 },
}

impl Spatial {
    pub fn of(node: &Gd<Node>, pixels_per_metre: f64) -> Option<Self> {
        match node.clone().try_cast::<Node3D>() {
            Ok(node) => Some(Self::Three(node)),
            Err(node) => Some(Self::Two { node: node.try_cast().ok()?, pixels_per_metre }),
        }
    }

    pub fn node(&self) -> Gd<Node> {
        match self {
            Self::Three(node) => node.clone().upcast(),
            Self::Two { node, .. } => node.clone().upcast(),
        }
    }

    pub fn pose(&self) -> Pose {
        match self {
            Self::Three(node) => pose_3d(node.get_global_transform()),
            Self::Two { node, pixels_per_metre } => pose_2d(node.get_global_transform(), *pixels_per_metre),
        }
    }

    /// The pose that a node outside the tree will have as a child of `parent`.
    pub fn pose_under(&self, parent: &Gd<Node>) -> Pose {
        match self {
            Self::Three(node) => pose_3d(frame_3d(parent) * node.get_transform()),
            Self::Two { node, pixels_per_metre } => {
                pose_2d(frame_2d(parent) * node.get_transform(), *pixels_per_metre)
            }
        }
    }

    /// `None` unless it is a transform or a position in this node's space. A position keeps the node's rotation.
    pub fn pose_of(&self, place: &Variant) -> Option<Pose> {
        match (self, place.get_type()) {
            (Self::Three(_), VariantType::TRANSFORM3D) => Some(pose_3d(place.to())),
            (Self::Two { pixels_per_metre, .. }, VariantType::TRANSFORM2D) => {
                Some(pose_2d(place.to(), *pixels_per_metre))
            }
            (Self::Three(_), VariantType::VECTOR3) | (Self::Two { .. }, VariantType::VECTOR2) => {
                Some(Pose { position: self.read_vector(place), ..self.pose() })
            }
            _ => None,
        }
    }

    /// Moves the node, which keeps its scale.
    pub fn place(&self, pose: Pose) {
        match self.clone() {
            Self::Three(mut node) => {
                let transform = transform_3d(pose, node.get_global_transform());
                node.set_global_transform(transform);
            }
            Self::Two { mut node, pixels_per_metre } => {
                let transform = transform_2d(pose, node.get_global_transform(), pixels_per_metre);
                node.set_global_transform(transform);
            }
        }
    }

    /// As [`place`](Self::place), for a node that is about to become a child of `parent`.
    pub fn place_under(&self, parent: &Gd<Node>, pose: Pose) {
        match self.clone() {
            Self::Three(mut node) => {
                let frame = frame_3d(parent);
                let transform = transform_3d(pose, frame * node.get_transform());
                node.set_transform(frame.affine_inverse() * transform);
            }
            Self::Two { mut node, pixels_per_metre } => {
                let frame = frame_2d(parent);
                let transform = transform_2d(pose, frame * node.get_transform(), pixels_per_metre);
                node.set_transform(frame.affine_inverse() * transform);
            }
        }
    }

    /// The global transform that [`place`](Self::place) would set.
    pub fn transform(&self, pose: Pose) -> Variant {
        match self {
            Self::Three(node) => transform_3d(pose, node.get_global_transform()).to_variant(),
            Self::Two { node, pixels_per_metre } => {
                transform_2d(pose, node.get_global_transform(), *pixels_per_metre).to_variant()
            }
        }
    }

    /// A position or a velocity in Godot's units.
    pub fn vector(&self, vector: Vec3) -> Variant {
        match self {
            Self::Three(_) => vector_3d(vector).to_variant(),
            Self::Two { pixels_per_metre, .. } => vector_2d(vector * *pixels_per_metre).to_variant(),
        }
    }

    pub fn read_vector(&self, vector: &Variant) -> Vec3 {
        match self {
            Self::Three(_) => from_3d(vector.to()),
            Self::Two { pixels_per_metre, .. } => from_2d(vector.to()) / *pixels_per_metre,
        }
    }

    /// An angular velocity in Godot's form.
    pub fn spin(&self, spin: Vec3) -> Variant {
        match self {
            Self::Three(_) => vector_3d(spin).to_variant(),
            Self::Two { .. } => spin.z.to_variant(),
        }
    }

    pub fn read_spin(&self, spin: &Variant) -> Vec3 {
        match self {
            Self::Three(_) => from_3d(spin.to()),
            Self::Two { .. } => Vec3::Z * spin.to::<f64>(),
        }
    }

    pub fn physics_server(&self) -> Option<Gd<Object>> {
        let name = if matches!(self, Self::Three(_)) { "PhysicsServer3D" } else { "PhysicsServer2D" };
        godot::classes::Engine::singleton().get_singleton(name)
    }
}

fn frame_3d(parent: &Gd<Node>) -> Transform3D {
    parent.clone().try_cast::<Node3D>().map_or(Transform3D::IDENTITY, |parent| parent.get_global_transform())
}

fn frame_2d(parent: &Gd<Node>) -> Transform2D {
    let parent = parent.clone().try_cast::<godot::classes::CanvasItem>();
    parent.map_or(Transform2D::IDENTITY, |parent| parent.get_global_transform())
}

fn pose_3d(Transform3D { basis, origin }: Transform3D) -> Pose {
    let sign = f64::from(basis.determinant().signum());
    let [x, y, z] = basis.to_cols().map(|axis| from_3d(axis).normalize_or_zero() * sign);
    Pose { position: from_3d(origin), rotation: Quat::from_axes(x, y, z).normalize() }
}

/// The angle is that of the y axis, so that a sprite that is mirrored to face left is not upside down.
fn pose_2d(Transform2D { b, origin, .. }: Transform2D, pixels_per_metre: f64) -> Pose {
    let y = if b == Vector2::ZERO { Vec3::Y } else { from_2d(b).normalize_or_zero() };
    let rotation = Quat::from_axes(y.cross(Vec3::Z), y, Vec3::Z).normalize();
    Pose { position: from_2d(origin) / pixels_per_metre, rotation }
}

fn transform_3d(pose: Pose, scaled_as: Transform3D) -> Transform3D {
    let ([a, b, c], sign) = (scaled_as.basis.to_cols(), scaled_as.basis.determinant().signum());
    let column =
        |axis: Vec3, old: Vector3| vector_3d(pose.rotation * axis) * round_scale(old.length()) * sign;
    Transform3D::from_cols(
        column(Vec3::X, a),
        column(Vec3::Y, b),
        column(Vec3::Z, c),
        vector_3d(pose.position),
    )
}

fn transform_2d(pose: Pose, scaled_as: Transform2D, pixels_per_metre: f64) -> Transform2D {
    let y = vector_2d(pose.rotation * Vec3::Y).try_normalized().unwrap_or(Vector2::DOWN);
    Transform2D {
        a: Vector2::new(y.y, -y.x) * round_scale(scaled_as.a.length()) * scaled_as.determinant().signum(),
        b: y * round_scale(scaled_as.b.length()),
        origin: vector_2d(pose.position * pixels_per_metre),
    }
}

fn round_scale(scale: f32) -> f32 {
    (scale * SCALE_STEPS).round() / SCALE_STEPS
}

fn vector_3d(vector: Vec3) -> Vector3 {
    Vector3::from_array(vector.to_f32())
}

fn vector_2d(vector: Vec3) -> Vector2 {
    Vector2::new(vector.x as f32, vector.y as f32)
}

fn from_3d(vector: Vector3) -> Vec3 {
    Vec3::from_f32(vector.to_array())
}

fn from_2d(vector: Vector2) -> Vec3 {
    Vec3::from_f32([vector.x, vector.y, 0.0])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn scales() -> impl Strategy<Value = f32> {
        prop::sample::select(&[-2.0, -1.0, 0.3, 1.0][..])
    }

    proptest! {
        #[test]
        fn a_3d_pose_reads_back_and_keeps_the_scale(turn in prop::array::uniform3(-3.0..3.0), scale in scales()) {
            let pose = Pose { position: Vec3::new(1.0, 2.0, 3.0), rotation: Quat::from_scaled_axis(turn.into()) };
            let scaled = Transform3D::IDENTITY.scaled(Vector3::splat(scale));
            let transform = (0..100).fold(scaled, |old, _| transform_3d(pose, old));
            prop_assert!(pose_3d(transform).rotation.angle_between(pose.rotation) < 1e-6);
            prop_assert!((transform.basis.determinant() - scale.powi(3)).abs() < 1e-5);
        }

        #[test]
        fn a_2d_pose_has_godots_angle_and_keeps_a_mirror(angle in -3.0..3.0f32, scale in scales()) {
            let (scale, origin) = (Vector2::new(scale, 1.0), Vector2::new(123.4, -5.0));
            let transform = Transform2D::from_angle_scale_skew_origin(angle, scale, 0.0, origin);
            let pose = pose_2d(transform, 100.0);
            prop_assert!((pose.rotation.to_scaled_axis().z - f64::from(angle)).abs() < 1e-5);
            let back = transform_2d(pose, transform, 100.0);
            prop_assert!((back.a - transform.a).length() + (back.b - transform.b).length() < 1e-5);
            prop_assert_eq!(back.origin, origin);
        }
    }

    #[test]
    fn a_node_scaled_to_nothing_still_has_a_valid_pose() {
        let poses = [
            pose_3d(Transform3D::IDENTITY.scaled(Vector3::ZERO)),
            pose_2d(Transform2D::IDENTITY.scaled(Vector2::ZERO), 100.0),
        ];
        assert!(poses.iter().all(|pose| pose.rotation.is_finite()));
    }
}
