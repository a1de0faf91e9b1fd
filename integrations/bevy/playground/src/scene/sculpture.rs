//! Builds one flat-shaded mesh out of coloured solids, so that the playground needs no asset files.

use std::f32::consts::TAU;

use bevy::asset::RenderAssetUsages;
use bevy::mesh::PrimitiveTopology;
use bevy::prelude::*;

/// Round enough to read as round, and few enough to show facets.
const RING_SIDES: usize = 14;

#[derive(Default)]
pub struct Sculpture {
    positions: Vec<Vec3>,
    colours: Vec<[f32; 4]>,
}

impl Sculpture {
    /// A triangle that faces away from `behind`.
    pub fn triangle(&mut self, [a, b, c]: [Vec3; 3], behind: Vec3, colour: Color) {
        let normal = (b - a).cross(c - a);
        if normal.try_normalize().is_some() {
            self.positions.extend(if normal.dot(a - behind) < 0.0 { [a, c, b] } else { [a, b, c] });
            self.colours.extend([colour.to_linear().to_f32_array(); 3]);
        }
    }

    /// A closed skin over convex outlines, which all have the same number of points.
    pub fn loft(&mut self, outlines: &[Vec<Vec3>], colour: Color) -> &mut Self {
        self.loft_painted(outlines, |_| colour)
    }

    /// As [`loft`](Self::loft), with each panel's colour chosen by its centre.
    pub fn loft_painted(&mut self, outlines: &[Vec<Vec3>], paint: impl Fn(Vec3) -> Color) -> &mut Self {
        let whole = centre(&outlines.concat());
        for pair in outlines.windows(2) {
            let inside = centre(&pair.concat());
            for ([a, b], [d, c]) in edges(&pair[0]).zip(edges(&pair[1])) {
                let colour = paint(centre(&[a, b, c, d]));
                self.triangle([a, b, c], inside, colour);
                self.triangle([a, c, d], inside, colour);
            }
        }
        for end in outlines.first().into_iter().chain(outlines.last()) {
            for [a, b] in edges(end) {
                self.triangle([a, b, centre(end)], whole, paint(centre(end)));
            }
        }
        self
    }

    pub fn cuboid(&mut self, centre: Vec3, size: Vec3, colour: Color) -> &mut Self {
        self.turned_cuboid(centre, Quat::IDENTITY, size, colour)
    }

    pub fn turned_cuboid(&mut self, centre: Vec3, rotation: Quat, size: Vec3, colour: Color) -> &mut Self {
        let corners = [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)];
        let face = |z| corners.map(|(x, y)| centre + rotation * (size * vec3(x, y, z))).to_vec();
        self.loft(&[face(-0.5), face(0.5)], colour)
    }

    /// A round bar, with a radius for each end.
    pub fn rod(&mut self, from: Vec3, to: Vec3, radii: [f32; 2], colour: Color) -> &mut Self {
        let turn = Quat::from_rotation_arc(Vec3::Z, (to - from).normalize());
        let end = |at: Vec3, radius| {
            ring(Vec3::ZERO, radius, radius).into_iter().map(|point| at + turn * point).collect()
        };
        self.loft(&[end(from, radii[0]), end(to, radii[1])], colour)
    }

    pub fn ellipsoid(&mut self, centre: Vec3, radii: Vec3, colour: Color) -> &mut Self {
        let slice = |z: f32| {
            let girth = (1.0 - z * z).sqrt();
            ring(centre + Vec3::Z * z * radii.z, radii.x * girth, radii.y * girth)
        };
        self.loft(&[-1.0, -0.88, -0.55, 0.0, 0.55, 0.88, 1.0].map(slice), colour)
    }

    pub fn mesh(&self) -> Mesh {
        Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default())
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, self.positions.clone())
            .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, self.colours.clone())
            .with_computed_flat_normals()
    }
}

/// An ellipse across the z axis.
pub fn ring(centre: Vec3, half_width: f32, half_height: f32) -> Vec<Vec3> {
    let around = (0..RING_SIDES).map(|side| Vec2::from_angle(TAU * (side as f32 / RING_SIDES as f32 + 0.25)));
    around.map(|unit| centre + vec3(unit.x * half_width, unit.y * half_height, 0.0)).collect()
}

fn centre(points: &[Vec3]) -> Vec3 {
    points.iter().sum::<Vec3>() / points.len() as f32
}

fn edges(outline: &[Vec3]) -> impl Iterator<Item = [Vec3; 2]> {
    outline.iter().zip(outline.iter().cycle().skip(1)).map(|(a, b)| [*a, *b])
}
