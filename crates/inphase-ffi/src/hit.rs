//! What a shot can hit, and a hit that has landed.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use inphase::HitShape;
use inphase::model::HitReport;

use crate::args::{check_reserved, choose, optional_text};
use crate::basics::{INPHASE_NO_ENTITY, InphaseEntityId, id_or_none};
use crate::motion::InphaseVec3;
use crate::status::Outcome;

/// The form of a hit shape.
#[repr(i32)]
#[derive(Clone, Copy, Debug)]
pub enum InphaseSolid {
    /// Every point within `radius_m` of `centre`.
    Ball = 0,
    /// Every point within `radius_m` of the segment from `centre` to `end`.
    Capsule = 1,
    /// A box that reaches `half_size` from `centre` along each axis.
    Box = 2,
}

/// One part of an entity that casts can hit, in the entity's own axes. Start from all zeros.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseHitShape {
    /// Its form, which says which of the next four count.
    pub solid: MaybeUninit<InphaseSolid>,
    /// The centre, or that of one end of a capsule.
    pub centre: InphaseVec3,
    /// The centre of a capsule's other end.
    pub end: InphaseVec3,
    /// Of a box.
    pub half_size: InphaseVec3,
    /// Of a ball or a capsule.
    pub radius_m: f64,
    /// It is there only while this signal is not zero, or NULL.
    pub when: *const c_char,
    /// It is there only while this signal is zero, or NULL.
    pub unless: *const c_char,
    /// Zero. Room for later versions.
    pub reserved: [u64; 4],
}

/// A blow that the server has found to land.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseHit {
    /// The entity that was hit.
    pub target: InphaseEntityId,
    /// The entity that fired. It may have been despawned while its projectile flew.
    pub by: InphaseEntityId,
    /// The projectile that struck, or `INPHASE_NO_ENTITY`.
    pub projectile: InphaseEntityId,
    /// Where, in the world as the shooter saw it.
    pub point: InphaseVec3,
    /// The change of the target's velocity.
    pub push: InphaseVec3,
    /// In the game's own units.
    pub damage: f64,
    /// The place of the shape among the target's hit shapes, or -1.
    pub shape: i32,
}

impl InphaseHitShape {
    pub(crate) unsafe fn read(&self) -> Outcome<HitShape> {
        use InphaseSolid::*;

        check_reserved(&self.reserved, "a hit shape")?;
        let solids = [Ball, Capsule, Box].map(|solid| (solid, solid));
        let mut shape = match unsafe { choose(self.solid, &solids, "a hit shape's solid") }? {
            Ball => HitShape::ball(self.centre, self.radius_m),
            Capsule => HitShape::capsule(self.centre, self.end, self.radius_m),
            Box => HitShape::cuboid(self.centre, self.half_size),
        };
        if let Some(signal) = unsafe { optional_text(self.when, "when") }? {
            shape = shape.when(signal);
        }
        if let Some(signal) = unsafe { optional_text(self.unless, "unless") }? {
            shape = shape.unless(signal);
        }
        Ok(shape)
    }
}

impl InphaseHit {
    pub(crate) fn none() -> Self {
        let (none, zero) = (INPHASE_NO_ENTITY, InphaseVec3::default());
        Self { target: none, by: none, projectile: none, point: zero, push: zero, damage: 0.0, shape: -1 }
    }
}

impl From<&HitReport> for InphaseHit {
    fn from(hit: &HitReport) -> Self {
        Self {
            target: hit.target.to_bits(),
            by: hit.by.to_bits(),
            projectile: id_or_none(hit.projectile),
            point: hit.point.into(),
            push: hit.push.into(),
            damage: hit.damage,
            shape: hit.shape.map_or(-1, i32::from),
        }
    }
}
