//! Where two boxes touch, or are about to.
//!
//! Only their faces are tried as separating axes. That is exact for two cars on one plane, and makes tumbling ones
//! touch a little early.

use inphase::{Body, Vec3};

/// An overlap counts this many times as deep from above, so that cars in one place part sideways and do not stack.
const STACKING_PENALTY: f64 = 4.0;
/// A roof acts as if it were pitched by this much, so that a car which lands on it slides off.
const ROOF_PITCH: f64 = 0.3;

#[derive(Clone, Copy)]
pub(super) struct Cuboid {
    centre: Vec3,
    axes: [Vec3; 3],
    half_m: [f64; 3],
}

/// The corners of the patch in which two faces meet.
pub(super) struct Manifold {
    /// From the first box towards the second.
    pub normal: Vec3,
    /// Each with its gap, which is negative in an overlap.
    pub points: [(Vec3, f64); 4],
}

impl Cuboid {
    pub fn new(body: &Body, size_m: Vec3) -> Self {
        let axes = [Vec3::X, Vec3::Y, Vec3::Z].map(|axis| body.rotation * axis);
        Self { centre: body.position, axes, half_m: (size_m / 2.0).to_array() }
    }

    /// `None` if no face of one is opposite the other.
    pub fn manifold(&self, other: &Self) -> Option<Manifold> {
        let ((own_axis, own_score), (other_axis, other_score)) = (self.clearest(other), other.clearest(self));
        if own_score >= other_score {
            return self.face_manifold(own_axis, other);
        }
        other.face_manifold(other_axis, self).map(|found| Manifold { normal: -found.normal, ..found })
    }

    /// The axis of this box along which the other is most clear of it, and a score to compare that by.
    fn clearest(&self, other: &Self) -> (usize, f64) {
        let scores = [0, 1, 2].map(|axis| {
            let gap_m = self.gap_m(axis, other);
            (axis, if axis == 1 && gap_m < 0.0 { gap_m * STACKING_PENALTY } else { gap_m })
        });
        scores.into_iter().fold(scores[0], |best, each| if each.1 > best.1 { each } else { best })
    }

    fn gap_m(&self, axis: usize, other: &Self) -> f64 {
        let direction = self.axes[axis];
        (other.centre - self.centre).dot(direction).abs() - self.half_m[axis] - other.reach_m(direction, None)
    }

    /// How far the box reaches from its centre along `direction`; or without one axis, how far a face does from its own.
    fn reach_m(&self, direction: Vec3, without: Option<usize>) -> f64 {
        let axes = (0..3).filter(|&axis| Some(axis) != without);
        axes.map(|axis| self.half_m[axis] * self.axes[axis].dot(direction).abs()).sum()
    }

    /// This box's axis, pointing to the side that the other is on.
    fn towards(&self, axis: usize, other: &Self) -> Vec3 {
        self.axes[axis] * (other.centre - self.centre).dot(self.axes[axis]).signum()
    }

    fn face_manifold(&self, axis: usize, other: &Self) -> Option<Manifold> {
        let (normal, least_gap_m) = (self.towards(axis, other), self.gap_m(axis, other));
        let squareness = |axis: usize| other.axes[axis].dot(normal).abs();
        let facing =
            (1..3).fold(0, |best, axis| if squareness(axis) > squareness(best) { axis } else { best });
        let other_normal = other.axes[facing] * -other.axes[facing].dot(normal).signum();
        let own_face = self.centre + normal * self.half_m[axis];
        let other_face = other.centre + other_normal * other.half_m[facing];

        // The two ends of what the faces share along one of this one's edges.
        let shared = |edge: usize| {
            let (tangent, half_m) = (self.axes[edge], self.half_m[edge]);
            let middle_m = (other_face - own_face).dot(tangent);
            let reach_m = other.reach_m(tangent, Some(facing));
            let ends = [middle_m - reach_m, middle_m + reach_m];
            (middle_m.abs() < half_m + reach_m || least_gap_m < 0.0)
                .then(|| ends.map(|end_m| tangent * end_m.clamp(-half_m, half_m)))
        };
        let ([left, right], [low, high]) = (shared((axis + 1) % 3)?, shared((axis + 2) % 3)?);
        let points = [left + low, right + high, right + low, left + high].map(|offset| {
            let point = own_face + offset;
            let gap_m = ((other_face - point).dot(other_normal) / normal.dot(other_normal)).max(least_gap_m);
            (point + normal * (gap_m / 2.0), gap_m)
        });
        let pitch = if axis == 1 { self.towards(0, other) * ROOF_PITCH } else { Vec3::ZERO };
        Some(Manifold { normal: (normal + pitch).normalize_or_zero(), points })
    }
}
