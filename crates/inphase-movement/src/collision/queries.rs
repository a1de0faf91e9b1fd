//! Rays and sweeps through a whole level, for shots, cameras and lines of sight.

use inphase::Vec3;
use inphase::model::{Impact, Obstacles, Poses};

use super::{Capsule, Level, Scene, Surroundings};

/// A sweep needs some thickness to find a surface's normal.
const RAY_RADIUS_M: f64 = 1e-4;
/// A sweep looks at every triangle in its bounding box, so a long one goes in stretches.
const STRETCH_M: f64 = 16.0;
/// Past this many, the stretches grow instead.
const MAX_STRETCHES: f64 = 256.0;

/// `poses` places the shapes that move with entities. Give it the `Server`, the `Client` or a `Step`, or `&()` for the
/// fixed shapes alone.
impl Level {
    /// The first surface that a ray meets.
    pub fn ray(&self, from: Vec3, displacement: Vec3, poses: &dyn Poses) -> Option<Impact> {
        self.sweep(Capsule::ball(from, RAY_RADIUS_M), displacement, poses)
    }

    /// The first surface that a capsule meets. One that it already touches counts only if it is moving into it.
    pub fn sweep(&self, capsule: Capsule, displacement: Vec3, poses: &dyn Poses) -> Option<Impact> {
        let (level, pose) = (self.among(poses), |entity| poses.pose(entity));
        let scene = Scene::new(Surroundings { level: &level, poses: &pose }, None);
        let count = (displacement.length() / STRETCH_M).ceil().clamp(1.0, MAX_STRETCHES);
        let stretch = displacement / count;
        (0..count as u32).map(f64::from).find_map(|done| {
            let touch = scene.sweep(capsule.moved_by(stretch * done), stretch, 0.0..0.0)?;
            Some(Impact::new(
                touch.base,
                stretch.length() * (done + touch.fraction),
                touch.point,
                touch.normal,
            ))
        })
    }
}

impl Obstacles for Level {
    fn first_obstacle(
        &self,
        from: Vec3,
        displacement: Vec3,
        radius_m: f64,
        poses: &dyn Poses,
    ) -> Option<Impact> {
        self.sweep(Capsule::ball(from, radius_m.max(RAY_RADIUS_M)), displacement, poses)
    }
}
