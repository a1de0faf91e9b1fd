//! What the models collide with. They reach it through two queries, so an engine can answer them itself.

#[cfg(feature = "parry")]
mod geometry;
mod level;
mod overshoot;
mod queries;
mod scene;

#[cfg(feature = "parry")]
pub use geometry::Geometry;
use inphase::Vec3;
pub use level::Level;
pub(crate) use level::Surroundings;
pub(crate) use overshoot::Rider;
pub(crate) use scene::{Scene, Touch};

/// Rigid shapes that a capsule can be swept against, in their own frame.
///
/// The client and the server must give the same answers, to the last bit, or prediction is corrected.
pub trait Sweep: Send + Sync {
    /// The first surface that `capsule` meets as it moves by `displacement`.
    ///
    /// A surface that it already touches counts, at fraction zero, only if it is moving into it.
    fn sweep(&self, capsule: Capsule, displacement: Vec3) -> Option<Hit>;

    /// The surface that reaches deepest into `capsule`.
    fn overlap(&self, capsule: Capsule) -> Option<Overlap>;

    /// A number that differs whenever the shapes do, and is the same on every peer that has them. It is called in every
    /// frame, so work it out beforehand. With `None`, the default, peers' levels are not compared.
    fn digest(&self) -> Option<u64> {
        None
    }
}

/// Every point within `radius_m` of the segment from `bottom` to `top`. With equal ends it is a ball.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Capsule {
    pub bottom: Vec3,
    pub top: Vec3,
    pub radius_m: f64,
}

impl Capsule {
    /// A ball.
    pub fn ball(centre: Vec3, radius_m: f64) -> Self {
        Self { bottom: centre, top: centre, radius_m }
    }

    /// This capsule, moved.
    #[must_use]
    pub fn moved_by(self, displacement: Vec3) -> Self {
        Self { bottom: self.bottom + displacement, top: self.top + displacement, ..self }
    }
}

/// Where a sweep was stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// How much of the displacement was free, from 0 to 1.
    pub fraction: f64,
    /// The point of contact.
    pub point: Vec3,
    /// The unit vector from `point` towards the capsule's segment. On an edge it is not either face's normal.
    pub normal: Vec3,
}

impl Hit {
    /// A hit from its fields.
    pub fn new(fraction: f64, point: Vec3, normal: Vec3) -> Self {
        Self { fraction, point, normal }
    }
}

/// The shortest move that takes a capsule out of a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Overlap {
    /// The move's unit direction.
    pub normal: Vec3,
    /// The move's length.
    pub depth_m: f64,
}

impl Overlap {
    /// An overlap from its fields.
    pub fn new(normal: Vec3, depth_m: f64) -> Self {
        Self { normal, depth_m }
    }
}
