//! `f32` poses for a renderer or a physics engine, around an origin that follows the camera.

use super::{Quat, Vec3};

/// A local frame in which `f32` is precise enough. At the Earth's radius, an `f32` moves in steps of half a metre.
///
/// ```
/// use inphase::{FloatingOrigin, Quat, Vec3};
///
/// let camera = Vec3::new(6_378_137.0, 0.0, 0.0);
/// let mut origin = FloatingOrigin::default();
/// if let Some(shift) = origin.follow(camera, 2000.0) {
///     // Add `shift` to every local position that the engine holds.
/// }
/// let (position, _) = origin.to_local(camera + Vec3::new(0.001, 0.0, 0.0), Quat::IDENTITY);
/// assert!((position[0] - 0.001).abs() < 1e-6);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FloatingOrigin {
    /// Where the local frame's origin is in the world.
    pub position: Vec3,
    /// The rotation from local axes to world axes.
    pub rotation: Quat,
}

impl FloatingOrigin {
    /// A frame at `position` with these axes, such as [`north_east_down`](crate::Geodetic::north_east_down).
    pub fn new(position: impl Into<Vec3>, rotation: impl Into<Quat>) -> Self {
        Self { position: position.into(), rotation: rotation.into() }
    }

    /// Moves the origin to `camera` if that is more than `radius_m` away, and returns how local positions change.
    pub fn follow(&mut self, camera: impl Into<Vec3>, radius_m: f64) -> Option<[f32; 3]> {
        let camera = camera.into();
        (camera.distance(self.position) > radius_m).then(|| {
            let old = std::mem::replace(&mut self.position, camera);
            self.to_local(old, Quat::IDENTITY).0
        })
    }

    /// A world pose in this frame, as a position and a quaternion with its scalar last.
    pub fn to_local(&self, position: Vec3, rotation: Quat) -> ([f32; 3], [f32; 4]) {
        let to_local = self.rotation.inverse();
        let position = to_local * (position - self.position);
        (
            position.to_array().map(|part| part as f32),
            (to_local * rotation).to_array().map(|part| part as f32),
        )
    }

    /// The inverse of [`to_local`](Self::to_local).
    pub fn to_world(&self, position: [f32; 3], rotation: [f32; 4]) -> (Vec3, Quat) {
        let position = self.position + self.rotation * Vec3::from(position.map(f64::from));
        (position, self.rotation * Quat::from(rotation.map(f64::from)).normalize())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::motion::Geodetic;

    #[test]
    fn a_pose_on_the_earth_keeps_its_millimetres_through_f32_and_a_move_of_the_origin() {
        let place = Geodetic::new(52.0, 4.0, 0.0);
        let mut origin = FloatingOrigin::new(place.to_ecef(), place.north_east_down());
        let (position, rotation) =
            (place.to_ecef() + Vec3::new(700.001, 2.0, -3.0), Quat::from_scaled_axis(Vec3::X));
        let before = origin.to_local(position, rotation).0;

        assert_eq!(origin.follow(position, 1000.0), None);
        let shift = origin.follow(position + Vec3::X * 500.0, 1000.0).unwrap();
        let after = origin.to_local(position, rotation);
        assert!((0..3).all(|axis| (before[axis] + shift[axis] - after.0[axis]).abs() < 1e-3));
        let back = origin.to_world(after.0, after.1);
        assert!(back.0.distance(position) < 1e-4 && back.1.angle_between(rotation) < 1e-6);
    }
}
