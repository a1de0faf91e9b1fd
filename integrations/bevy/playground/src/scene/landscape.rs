//! The sky, the sea, the islands and the clouds.

use bevy::math::DVec2;
use bevy::prelude::*;

use super::palette::*;
use super::sculpture::Sculpture;
use crate::world::terrain::{self, POINTS, noise};

/// Beyond everything that the haze lets through.
pub const HORIZON_M: f32 = 40_000.0;
const CLOUDS: usize = 46;

/// A dome that is seen from inside, and fades to the haze's colour at the horizon.
pub fn sky() -> Mesh {
    let dome = Sphere::new(HORIZON_M).mesh().uv(24, 48);
    let points = dome.attribute(Mesh::ATTRIBUTE_POSITION).and_then(|points| points.as_float3());
    let colour = |&[_, y, _]: &[f32; 3]| {
        HAZE.mix(&ZENITH, (y / HORIZON_M * 1.5).clamp(0.0, 1.0).powf(0.7)).to_linear().to_f32_array()
    };
    let colours: Vec<_> = points.into_iter().flatten().map(colour).collect();
    dome.with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, colours)
}

/// The islands, and the water between them in facets that give a pilot a sense of speed.
pub fn land_and_sea() -> Sculpture {
    let mut ground = Sculpture::default();
    for (column, row) in (1..POINTS).flat_map(|column| (1..POINTS).map(move |row| (column, row))) {
        let [a, b, c, d] = [(1, 1), (0, 1), (0, 0), (1, 0)]
            .map(|(left, back)| terrain::point(column - left, row - back).as_vec3());
        for corners in [[a, b, d], [b, c, d]] {
            let colour = ground_colour(corners);
            ground.triangle(
                corners.map(|corner| corner.with_y(corner.y.max(0.0))),
                a - Vec3::Y * 1e4,
                colour,
            );
        }
    }
    ground.cuboid(Vec3::Y * -6.0, vec3(2.0 * HORIZON_M, 2.0, 2.0 * HORIZON_M), SEA);
    ground
}

fn ground_colour([a, b, c]: [Vec3; 3]) -> Color {
    let centre = (a + b + c) / 3.0;
    let speckle = noise(centre.xz().as_dvec2() / 17.0) as f32;
    let steep = (b - a).cross(c - a).normalize().y.abs() < 0.8;
    let colour = match centre.y + 30.0 * speckle {
        _ if a.y.max(b.y).max(c.y) <= 0.0 => SEA.mix(&SHALLOWS, (1.0 + centre.y / 130.0).max(0.0)),
        ..22.0 => SAND,
        560.0.. => WHITE,
        height_m if steep || height_m > 400.0 => ROCK,
        _ => GRASS.mix(&FOREST, noise(centre.xz().as_dvec2() / 330.0) as f32),
    };
    colour.mix(&Color::BLACK, 0.08 * speckle)
}

pub fn clouds() -> Sculpture {
    let (mut clouds, mut random) = (Sculpture::default(), fastrand::Rng::with_seed(3));
    for _ in 0..CLOUDS {
        let flat = (DVec2::from_angle(random.f64() * 7.0) * (900.0 + 7000.0 * random.f64())).as_vec2();
        let (centre, size_m) =
            (vec3(flat.x, 750.0 + 450.0 * random.f32(), flat.y), 70.0 + 90.0 * random.f32());
        for _ in 0..4 {
            let offset = vec3(random.f32() - 0.5, 0.1 * random.f32(), random.f32() - 0.5) * 2.6 * size_m;
            clouds.ellipsoid(
                centre + offset,
                vec3(1.0, 0.38, 1.0) * size_m * (0.6 + 0.6 * random.f32()),
                WHITE,
            );
        }
    }
    clouds
}
