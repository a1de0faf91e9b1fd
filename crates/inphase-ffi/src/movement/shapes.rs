//! What the ready-made models collide with: the engine's own queries, or shapes that the library keeps.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Mutex;

use inphase::Vec3;
#[cfg(feature = "geometry")]
use inphase_movement::Geometry;
use inphase_movement::{Capsule, Hit, Overlap, Sweep};

#[cfg(not(feature = "geometry"))]
use crate::absent::geometry::Geometry;
use crate::args::{array, required};
use crate::growable::{self, Config};
use crate::handle::{create, destroy, handle, with};
use crate::motion::{InphaseQuat, InphaseVec3};
use crate::status::{Failure, InphaseStatus, Outcome, guard};

/// Rigid shapes in their own frame. A level takes a copy, so they can then be changed or destroyed.
pub struct InphaseShapes(Mutex<Shapes>);
handle!(InphaseShapes, Shapes, "shapes");

#[derive(Clone)]
pub(crate) enum Shapes {
    Kept(Geometry),
    Engine(EngineQueries),
}

/// Every point within `radius_m` of the segment from `bottom` to `top`. With equal ends it is a ball.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseCapsule {
    /// The centre of one end.
    pub bottom: InphaseVec3,
    /// The centre of the other.
    pub top: InphaseVec3,
    /// It may be zero.
    pub radius_m: f64,
}

/// Where a sweep was stopped.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct InphaseContact {
    /// How much of the displacement was free, from 0 to 1.
    pub fraction: f64,
    /// The point of contact.
    pub point: InphaseVec3,
    /// The unit vector from `point` towards the capsule's segment.
    pub normal: InphaseVec3,
}

/// The shortest move that takes a capsule out of a surface.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct InphaseOverlap {
    /// The move's unit direction.
    pub normal: InphaseVec3,
    /// The move's length.
    pub depth_m: f64,
}

/// The engine's own collision. The callbacks run under the same rules as a model's, and again in every replay.
///
/// Each difference between two peers' answers costs a replay, unless it is within a character's tolerance. An answer
/// that is not finite, or has no normal, counts as a miss.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct InphaseCollision {
    /// Set by `inphase_collision_init`.
    pub size: usize,
    /// Your physics scene. It must outlive each level, client and server that has these shapes.
    pub user: *mut c_void,
    /// Required. Whether the capsule meets a surface as it moves, and if so the first. A surface that it already touches
    /// counts, at fraction zero, only if it is moving into it.
    pub sweep: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            capsule: *const InphaseCapsule,
            displacement: *const InphaseVec3,
            contact: *mut InphaseContact,
        ) -> bool,
    >,
    /// Required. Whether a surface reaches into the capsule, and if so the deepest.
    pub overlap: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            capsule: *const InphaseCapsule,
            overlap: *mut InphaseOverlap,
        ) -> bool,
    >,
    /// A number that differs whenever the shapes do. A client whose number is not the server's gets
    /// `INPHASE_EVENT_MODEL_FAULT`. With zero, the default, nothing is compared.
    pub digest: u64,
}

/// Fills in the defaults. Pass `sizeof *collision`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_collision_init(
    collision: *mut InphaseCollision,
    size: usize,
) -> InphaseStatus {
    guard(|| unsafe { growable::init(collision, size) })
}

/// Makes shapes that the engine answers for. With a NULL `collision` it makes an empty set for you to add to, which
/// gives the same answers on every platform, and the same as Rust's `Geometry`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_shapes_create(
    collision: *const InphaseCollision,
    shapes: *mut *mut InphaseShapes,
) -> InphaseStatus {
    unsafe {
        create(shapes, || {
            if collision.is_null() {
                return no_shapes().map(Shapes::Kept);
            }
            let queries = growable::read(collision)?;
            queries.sweep.ok_or_else(|| Failure::null("the collision's sweep"))?;
            queries.overlap.ok_or_else(|| Failure::null("the collision's overlap"))?;
            Ok(Shapes::Engine(EngineQueries(queries)))
        })
    }
}

/// Frees shapes. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_shapes_destroy(shapes: *mut InphaseShapes) {
    unsafe { destroy(shapes) }
}

/// Adds a solid box, `size` along each of its axes. `rotation` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_shapes_add_box(
    shapes: *mut InphaseShapes,
    centre: *const InphaseVec3,
    rotation: *const InphaseQuat,
    size: *const InphaseVec3,
) -> InphaseStatus {
    unsafe {
        add(shapes, |geometry| {
            let (centre, size) =
                (Vec3::from(*required(centre, "centre")?), Vec3::from(*required(size, "size")?));
            geometry.add_box(centre, read_rotation(rotation), size)?;
            Ok(())
        })
    }
}

/// Adds triangles, which are solid from both sides. `indices` has three for each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_shapes_add_mesh(
    shapes: *mut InphaseShapes,
    vertices: *const InphaseVec3,
    vertex_count: usize,
    indices: *const u32,
    triangle_count: usize,
) -> InphaseStatus {
    unsafe {
        add(shapes, |geometry| {
            let vertices =
                Vec::from_iter(array(vertices, vertex_count, "vertices")?.iter().map(|&at| Vec3::from(at)));
            geometry.add_mesh(&vertices, array(indices.cast::<[u32; 3]>(), triangle_count, "indices")?)?;
            Ok(())
        })
    }
}

/// Adds terrain: heights along y on a square grid around `centre`. A row runs along x, and the rows follow one another
/// along z. `rotation` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_shapes_add_height_field(
    shapes: *mut InphaseShapes,
    centre: *const InphaseVec3,
    rotation: *const InphaseQuat,
    spacing_m: f64,
    heights: *const f64,
    columns: usize,
    rows: usize,
) -> InphaseStatus {
    unsafe {
        add(shapes, |geometry| {
            let centre = Vec3::from(*required(centre, "centre")?);
            let heights = array(heights, columns.saturating_mul(rows), "heights")?;
            geometry.add_height_field(centre, read_rotation(rotation), spacing_m, columns, heights)?;
            Ok(())
        })
    }
}

#[cfg(feature = "geometry")]
fn no_shapes() -> Outcome<Geometry> {
    Ok(Geometry::new())
}

#[cfg(not(feature = "geometry"))]
use crate::absent::geometry::empty as no_shapes;

unsafe fn read_rotation(rotation: *const InphaseQuat) -> inphase::Quat {
    unsafe { rotation.as_ref() }.copied().unwrap_or_default().into()
}

unsafe fn add(shapes: *mut InphaseShapes, body: impl FnOnce(&mut Geometry) -> Outcome) -> InphaseStatus {
    unsafe {
        with(shapes, |shapes| match shapes {
            Shapes::Kept(geometry) => body(geometry),
            Shapes::Engine(_) => {
                Err(Failure::wrong_state("the engine answers for these shapes, so add to its scene"))
            }
        })
    }
}

impl Config for InphaseCollision {
    const INIT: &str = "inphase_collision_init";
}

impl Default for InphaseCollision {
    fn default() -> Self {
        Self { size: size_of::<Self>(), user: null_mut(), sweep: None, overlap: None, digest: 0 }
    }
}

/// Both callbacks are present.
#[derive(Clone, Copy)]
pub(crate) struct EngineQueries(InphaseCollision);

// The header says on which threads the callbacks run; what `user` points at is the program's to guard.
unsafe impl Send for EngineQueries {}
unsafe impl Sync for EngineQueries {}

impl Sweep for EngineQueries {
    fn sweep(&self, capsule: Capsule, displacement: Vec3) -> Option<Hit> {
        let mut contact = InphaseContact::default();
        let has_hit =
            unsafe { self.0.sweep?(self.0.user, &capsule.into(), &displacement.into(), &mut contact) };
        let (point, normal) = (Vec3::from(contact.point), unit(contact.normal)?);
        let is_sound = contact.fraction.is_finite() && point.is_finite();
        (has_hit && is_sound).then(|| Hit::new(contact.fraction.clamp(0.0, 1.0), point, normal))
    }

    fn overlap(&self, capsule: Capsule) -> Option<Overlap> {
        let mut overlap = InphaseOverlap::default();
        let overlaps = unsafe { self.0.overlap?(self.0.user, &capsule.into(), &mut overlap) };
        let normal = unit(overlap.normal)?;
        (overlaps && (0.0..f64::INFINITY).contains(&overlap.depth_m))
            .then(|| Overlap::new(normal, overlap.depth_m))
    }

    fn digest(&self) -> Option<u64> {
        (self.0.digest != 0).then_some(self.0.digest)
    }
}

/// One that is a unit vector already keeps its bits, so that it equals a Rust peer's answer from the same engine.
fn unit(normal: InphaseVec3) -> Option<Vec3> {
    let normal = Vec3::from(normal);
    let normal = if (normal.length() - 1.0).abs() < 1e-6 { normal } else { normal.normalize_or_zero() };
    (normal.is_finite() && normal != Vec3::ZERO).then_some(normal)
}

impl From<Capsule> for InphaseCapsule {
    fn from(Capsule { bottom, top, radius_m }: Capsule) -> Self {
        Self { bottom: bottom.into(), top: top.into(), radius_m }
    }
}
