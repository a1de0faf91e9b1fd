//! Boxes, meshes and height fields, with parry's trees and distance queries.
//!
//! A sweep advances the capsule's bare segment by its distance from each convex piece. That distance is exact
//! between flat-sided shapes, whereas parry's own cast of a rounded shape gives normals that are noisy enough to
//! turn a millimetre's difference into a different path.

use std::fmt;
use std::sync::Arc;

use inphase::{Quat, Vec3};
use parry3d_f64::bounding_volume::Aabb;
use parry3d_f64::math::{Pose, Rotation, Vector};
use parry3d_f64::partitioning::Bvh;
use parry3d_f64::query::Contact;
use parry3d_f64::query::details::contact_support_map_support_map;
use parry3d_f64::shape::{Cuboid, HeightField, Segment, SupportMap, TriMesh};
use parry3d_f64::utils::Array2;

use super::level::NO_SHAPES;
use super::{Capsule, Hit, Overlap, Sweep};
use crate::error::{InvalidSetting, require};
use crate::version::Fingerprint;

/// A gap this small is contact.
const CONTACT_M: f64 = 1e-9;
/// A face takes one advance and an edge about five. A graze converges slowest, halving its gap twice an advance.
const MAX_ADVANCES: usize = 24;
/// As far as the core lets an entity go.
const MAX_COORDINATE_M: f64 = 1e9;

/// Solid shapes for a [`Level`](crate::Level). Clones share their meshes and height fields.
#[derive(Clone, Default)]
pub struct Geometry {
    shapes: Vec<(Pose, Shape)>,
    tree: Bvh,
    /// Of each shape's fingerprint, so that the order of adding them does not matter.
    sum: u64,
}

#[derive(Clone)]
enum Shape {
    Box(Cuboid),
    Mesh(Arc<TriMesh>),
    HeightField(Arc<HeightField>),
}

impl Geometry {
    /// No shapes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a solid box, `size` along each of its axes.
    pub fn add_box(
        &mut self,
        centre: impl Into<Vec3>,
        rotation: impl Into<Quat>,
        size: impl Into<Vec3>,
    ) -> Result<&mut Self, InvalidSetting> {
        let size = size.into();
        require(size.to_array().into_iter().all(is_length), "a box's size", "above zero and finite")?;
        let (shape, print) =
            (Shape::Box(Cuboid::new(vector(size * 0.5))), Fingerprint::new().word(0).vectors(&[size]));
        Ok(self.add(pose(centre.into(), rotation.into())?, shape, print))
    }

    /// Adds triangles, each three indices into `vertices`. They are solid from both sides.
    pub fn add_mesh(
        &mut self,
        vertices: &[Vec3],
        triangles: &[[u32; 3]],
    ) -> Result<&mut Self, InvalidSetting> {
        require(vertices.iter().copied().all(is_position), "a mesh's vertices", "finite")?;
        let in_range = triangles.as_flattened().iter().all(|&index| (index as usize) < vertices.len());
        require(in_range, "a mesh's indices", "less than its number of vertices")?;
        require(!triangles.is_empty(), "a mesh", "at least one triangle")?;
        let mesh = TriMesh::new(vertices.iter().copied().map(vector).collect(), triangles.to_vec())
            .expect("parry refuses only a mesh with no triangles");
        let indices = triangles.as_flattened().iter().copied().map(u64::from);
        let print = indices.fold(Fingerprint::new().word(1).vectors(vertices), Fingerprint::word);
        Ok(self.add(Pose::IDENTITY, Shape::Mesh(Arc::new(mesh)), print))
    }

    /// Adds terrain: a square grid of heights along y, `spacing_m` apart and centred on `centre`.
    ///
    /// `heights` holds rows of `columns` values. A row runs along x, and the rows follow one another along z.
    pub fn add_height_field(
        &mut self,
        centre: impl Into<Vec3>,
        rotation: impl Into<Quat>,
        spacing_m: f64,
        columns: usize,
        heights: &[f64],
    ) -> Result<&mut Self, InvalidSetting> {
        let rows = heights.len().checked_div(columns).unwrap_or(0);
        let is_grid = rows >= 2 && columns >= 2 && rows * columns == heights.len();
        require(is_grid, "a height field", "two or more whole rows of two or more heights")?;
        require(is_length(spacing_m), "a height field's spacing", "above zero and finite")?;
        let finite = heights.iter().all(|height| height.abs() <= MAX_COORDINATE_M);
        require(finite, "a height field's heights", "finite")?;
        let grid = Array2::from_fn(rows, columns, |row, column| heights[row * columns + column]);
        let scale = Vector::new(spacing_m * (columns - 1) as f64, 1.0, spacing_m * (rows - 1) as f64);
        let field = Shape::HeightField(Arc::new(HeightField::new(grid, scale)));
        let print = Fingerprint::new().word(2).word(columns as u64).numbers(&[spacing_m]).numbers(heights);
        Ok(self.add(pose(centre.into(), rotation.into())?, field, print))
    }

    fn add(&mut self, pose: Pose, shape: Shape, print: Fingerprint) -> &mut Self {
        let print = print.numbers(&pose.translation.to_array()).numbers(&pose.rotation.to_array());
        self.sum = self.sum.wrapping_add(print.finish());
        let bounds = match &shape {
            Shape::Box(cuboid) => cuboid.aabb(&pose),
            Shape::Mesh(mesh) => mesh.aabb(&pose),
            Shape::HeightField(field) => field.aabb(&pose),
        };
        self.tree.insert(bounds, self.shapes.len() as u32);
        self.shapes.push((pose, shape));
        self
    }

    /// Calls `visit` with each convex piece that the moving capsule might touch, and that piece's frame.
    fn visit_pieces(
        &self,
        capsule: Capsule,
        displacement: Vec3,
        mut visit: impl FnMut(&Pose, &dyn SupportMap),
    ) {
        let end = capsule.moved_by(displacement);
        let corners = [capsule.bottom, capsule.top, end.bottom, end.top];
        // parry panics on NaN.
        if !corners.into_iter().all(is_position) {
            return;
        }
        let bounds = Aabb::from_points(corners.map(vector)).add_half_extents(Vector::splat(capsule.radius_m));
        for index in self.tree.intersect_aabb(&bounds) {
            let (pose, shape) = &self.shapes[index as usize];
            let local_bounds = || bounds.transform_by(&pose.inverse());
            match shape {
                Shape::Box(cuboid) => visit(pose, cuboid),
                Shape::Mesh(mesh) => {
                    mesh.bvh().intersect_aabb(&local_bounds()).for_each(|id| visit(pose, &mesh.triangle(id)));
                }
                Shape::HeightField(field) => {
                    field.map_elements_in_local_aabb(&local_bounds(), &mut |_, triangle| {
                        visit(pose, triangle)
                    });
                }
            }
        }
    }
}

impl Sweep for Geometry {
    fn sweep(&self, capsule: Capsule, displacement: Vec3) -> Option<Hit> {
        let mut first: Option<Hit> = None;
        self.visit_pieces(capsule, displacement, |pose, piece| {
            let limit = first.map_or(1.0, |hit| hit.fraction);
            first = sweep_piece(pose, piece, capsule, displacement, limit).or(first);
        });
        first
    }

    fn overlap(&self, capsule: Capsule) -> Option<Overlap> {
        let mut deepest: Option<Overlap> = None;
        self.visit_pieces(capsule, Vec3::ZERO, |pose, piece| {
            if let Some(contact) = nearest(pose, piece, capsule, capsule.radius_m)
                && capsule.radius_m - contact.dist > deepest.map_or(0.0, |overlap| overlap.depth_m)
            {
                deepest = Some(Overlap::new(vec3(contact.normal1), capsule.radius_m - contact.dist));
            }
        });
        deepest
    }

    fn digest(&self) -> Option<u64> {
        Some(self.sum.wrapping_add(NO_SHAPES))
    }
}

impl fmt::Debug for Geometry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Geometry").field("shapes", &self.shapes.len()).finish_non_exhaustive()
    }
}

/// Newton's method on the gap. The gap is convex in the fraction, so no advance passes the contact.
fn sweep_piece(
    pose: &Pose,
    piece: &dyn SupportMap,
    capsule: Capsule,
    displacement: Vec3,
    limit: f64,
) -> Option<Hit> {
    let mut fraction = 0.0;
    for advance in 1.. {
        let reach_m = capsule.radius_m + displacement.length() * (limit - fraction) + CONTACT_M;
        let contact = nearest(pose, piece, capsule.moved_by(displacement * fraction), reach_m)?;
        let (normal, gap_m) = (vec3(contact.normal1), contact.dist - capsule.radius_m);
        let closing_m = -normal.dot(displacement);
        if closing_m <= CONTACT_M {
            break;
        }
        if gap_m <= CONTACT_M || advance == MAX_ADVANCES {
            return Some(Hit::new(fraction, vec3(contact.point1), normal));
        }
        fraction += gap_m / closing_m;
        if fraction >= limit {
            break;
        }
    }
    None
}

/// The piece's nearest point and normal to the capsule's segment, in the geometry's frame.
fn nearest(pose: &Pose, piece: &dyn SupportMap, capsule: Capsule, reach_m: f64) -> Option<Contact> {
    let [bottom, top] = [capsule.bottom, capsule.top].map(|end| pose.inverse_transform_point(vector(end)));
    let mut contact =
        contact_support_map_support_map(&Pose::IDENTITY, piece, &Segment::new(bottom, top), reach_m)?;
    contact.transform_by_mut(pose, pose);
    Some(contact)
}

fn pose(centre: Vec3, rotation: Quat) -> Result<Pose, InvalidSetting> {
    require(is_position(centre), "a shape's centre", "finite")?;
    let rotation = Rotation::from_array(rotation.to_array());
    require((rotation.length_squared() - 1.0).abs() < 0.1, "a shape's rotation", "a unit quaternion")?;
    Ok(Pose::from_parts(vector(centre), rotation.normalize()))
}

fn is_position(point: Vec3) -> bool {
    point.length_squared() <= MAX_COORDINATE_M * MAX_COORDINATE_M
}

fn is_length(metres: f64) -> bool {
    metres > 0.0 && metres <= MAX_COORDINATE_M
}

fn vector(from: Vec3) -> Vector {
    Vector::from_array(from.to_array())
}

fn vec3(from: Vector) -> Vec3 {
    from.to_array().into()
}
