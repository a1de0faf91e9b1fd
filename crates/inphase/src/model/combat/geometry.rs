//! A moving ball against one hit shape, in the shape's own axes. A ray is a ball with no radius.

use crate::motion::Vec3;
use crate::schema::Solid;

/// How much of `displacement` is free. It is zero for a ball that starts in the solid.
///
/// A box is grown by the radius with its corners left square.
pub(super) fn sweep(solid: Solid, from: Vec3, displacement: Vec3, radius_m: f64) -> Option<f64> {
    match solid {
        Solid::Capsule { ends, radius_m: own_m } => {
            let radius_m = own_m + radius_m;
            if from.distance(nearest_on_segment(ends, from)) <= radius_m {
                return Some(0.0);
            }
            let balls = ends.map(|end| enter_ball(from - end, displacement, radius_m));
            balls
                .into_iter()
                .chain([enter_tube(ends, from, displacement, radius_m)])
                .flatten()
                .reduce(f64::min)
        }
        Solid::Cuboid { centre, half_size } => {
            let (mut enters, mut leaves) = (0.0_f64, 1.0_f64);
            let axes = (from - centre).to_array().into_iter().zip(displacement.to_array());
            for ((start, moved), half) in axes.zip(half_size.to_array()) {
                let half = half + radius_m;
                if moved != 0.0 {
                    let [near, far] = [-half, half].map(|face| (face * moved.signum() - start) / moved);
                    (enters, leaves) = (enters.max(near), leaves.min(far));
                } else if start.abs() > half {
                    return None;
                }
            }
            (enters <= leaves).then_some(enters)
        }
    }
}

/// The point of the solid that is nearest to `point`, and the way out of the solid there.
pub(super) fn nearest(solid: Solid, point: Vec3) -> (Vec3, Vec3) {
    match solid {
        Solid::Capsule { ends, radius_m } => {
            let core = nearest_on_segment(ends, point);
            (core + (point - core).clamp_length_max(radius_m), (point - core).normalize_or_zero())
        }
        Solid::Cuboid { centre, half_size } => {
            let (place, half) = ((point - centre).to_array(), half_size.to_array());
            let beyond = |axis: usize| place[axis].abs() - half[axis];
            let face = (1..3).fold(0, |best, axis| if beyond(axis) > beyond(best) { axis } else { best });
            let inside: [f64; 3] = std::array::from_fn(|axis| place[axis].clamp(-half[axis], half[axis]));
            let normal: [f64; 3] =
                std::array::from_fn(|axis| if axis == face { place[axis].signum() } else { 0.0 });
            (centre + inside.into(), normal.into())
        }
    }
}

pub(super) fn nearest_on_segment([start, end]: [Vec3; 2], point: Vec3) -> Vec3 {
    let along = end - start;
    let length_squared = along.length_squared();
    if length_squared == 0.0 {
        return start;
    }
    start + along * ((point - start).dot(along) / length_squared).clamp(0.0, 1.0)
}

/// For a ball at the origin, from outside it.
fn enter_ball(from: Vec3, displacement: Vec3, radius_m: f64) -> Option<f64> {
    let length_squared = displacement.length_squared();
    let closest = -from.dot(displacement) / length_squared;
    let miss_squared = (from + displacement * closest).length_squared();
    // A miss, or no displacement, gives NaN.
    let fraction = closest - ((radius_m * radius_m - miss_squared) / length_squared).sqrt();
    (0.0..=1.0).contains(&fraction).then_some(fraction)
}

fn enter_tube([start, end]: [Vec3; 2], from: Vec3, displacement: Vec3, radius_m: f64) -> Option<f64> {
    let axis = (end - start).normalize_or_zero();
    let across = |vector: Vec3| vector - axis * vector.dot(axis);
    let fraction = enter_ball(across(from - start), across(displacement), radius_m)?;
    let height_m = (from - start + displacement * fraction).dot(axis);
    (0.0..=start.distance(end)).contains(&height_m).then_some(fraction)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn point(reach: f64) -> impl Strategy<Value = Vec3> {
        [-reach..reach, -reach..reach, -reach..reach].prop_map(Vec3::from)
    }

    fn solid() -> impl Strategy<Value = Solid> {
        prop_oneof![
            (point(1.0), point(1.0), 0.1..1.0)
                .prop_map(|(from, to, radius_m)| Solid::Capsule { ends: [from, to], radius_m }),
            (point(1.0), 0.1..1.0)
                .prop_map(|(centre, radius_m)| Solid::Capsule { ends: [centre; 2], radius_m }),
            (point(1.0), [0.1..1.0, 0.1..1.0, 0.1..1.0])
                .prop_map(|(centre, half)| Solid::Cuboid { centre, half_size: half.into() }),
        ]
    }

    proptest! {
        #[test]
        fn a_ray_stops_where_it_first_touches(solid in solid(), from in point(3.0), to in point(2.0)) {
            let gap_m = |fraction| {
                let place = from.lerp(to, fraction);
                place.distance(nearest(solid, place).0)
            };
            let free = sweep(solid, from, to - from, 0.0);
            prop_assert!(free.is_none_or(|fraction| gap_m(fraction) < 1e-9));
            let mut before = (0..200).map(|step| f64::from(step) / 200.0 * free.unwrap_or(1.0));
            prop_assert!(free == Some(0.0) || before.all(|fraction| gap_m(fraction) > 1e-12));
        }
    }

    #[test]
    fn a_ball_stops_its_radius_short() {
        let post = Solid::Capsule { ends: [Vec3::ZERO, Vec3::Y * 2.0], radius_m: 0.5 };
        let crate_ = Solid::Cuboid { centre: Vec3::Y, half_size: Vec3::new(0.5, 1.0, 0.5) };
        for solid in [post, crate_] {
            assert_eq!(sweep(solid, Vec3::new(-2.0, 1.0, 0.0), Vec3::X * 4.0, 0.5), Some(0.25));
            assert_eq!(sweep(solid, Vec3::new(-2.0, 1.0, 1.01), Vec3::X * 4.0, 0.5), None);
        }
    }
}
