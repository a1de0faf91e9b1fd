//! Shooting from inside a step, against the world as the player saw it.

use std::ffi::c_char;

use inphase::model::Impact;
use inphase::{EntityId, Vec3};

use super::step::{InphaseStep, with_base, with_step};
use crate::args::{give, give_array, output, required, text};
use crate::basics::{INPHASE_NO_ENTITY, InphaseEntityId, id_or_none};
use crate::motion::{InphaseMotion, InphaseVec3, read_motion};
use crate::status::{Failure, InphaseStatus, Outcome};

/// Where a cast stopped, in the world.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseImpact {
    /// What was met, or `INPHASE_NO_ENTITY` for the fixed level.
    pub entity: InphaseEntityId,
    /// The point of contact.
    pub point: InphaseVec3,
    /// The unit vector out of the surface there.
    pub normal: InphaseVec3,
    /// How far the cast went, or how far from the centre of a blast the point is.
    pub distance_m: f64,
    /// The place of the shape among the entity's hit shapes, or -1 for one of the level's.
    pub shape: i32,
}

/// For a model that extends the character: the offset of its eyes, and the unit direction at this yaw and this far above
/// its horizon. They suit `inphase_step_cast`, and have the same bits on every platform.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_aim(
    step: *const InphaseStep,
    yaw_rad: f64,
    pitch_rad: f64,
    eye: *mut InphaseVec3,
    direction: *mut InphaseVec3,
) -> InphaseStatus {
    unsafe {
        with_base(step, |base| {
            let not_character = || Failure::wrong_state("this model does not extend the character");
            let ((character, state), eye) = (base.character.ok_or_else(not_character)?, output(eye, "eye")?);
            output(direction, "direction")?.write(state.aim(yaw_rad, pitch_rad).into());
            eye.write(character.eye(state).into());
            Ok(())
        })
    }
}

/// The first wall of the level or hit shape that a ball meets, or `INPHASE_EMPTY`. A ray has no radius. It passes through
/// the shooter, its vehicle and its riders.
///
/// `offset` is from the entity's position as its player saw it. It and `displacement` are in the axes of the entity's
/// base, or of the world if it has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_cast(
    step: *const InphaseStep,
    offset: *const InphaseVec3,
    displacement: *const InphaseVec3,
    radius_m: f64,
    impact: *mut InphaseImpact,
) -> InphaseStatus {
    unsafe {
        with_step(step, |step| {
            let (offset, displacement) = (vector(offset, "offset")?, vector(displacement, "displacement")?);
            give(impact, "impact", || {
                Ok(step.cast_ball(offset, displacement, radius_m).ok_or_else(Failure::empty)?.into())
            })
        })
    }
}

/// Every other entity within `radius_m` of a point in the world that no wall shelters, nearest first. `count` is set to
/// how many there are. If that is over `capacity`, the array has the nearest, and the result is
/// `INPHASE_ERROR_BUFFER_TOO_SMALL`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_blast(
    step: *const InphaseStep,
    centre: *const InphaseVec3,
    radius_m: f64,
    impacts: *mut InphaseImpact,
    capacity: usize,
    count: *mut usize,
) -> InphaseStatus {
    unsafe {
        with_step(step, |step| {
            let all = Vec::from_iter(
                step.blast(vector(centre, "centre")?, radius_m).into_iter().map(InphaseImpact::from),
            );
            give_array(&all[..all.len().min(capacity)], impacts, capacity, count)?;
            give_array(&all, impacts, capacity, count)
        })
    }
}

/// Where in the world a cast from `offset` starts, for a tracer. It is `INPHASE_EMPTY` while the entity's base is unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_muzzle(
    step: *const InphaseStep,
    offset: *const InphaseVec3,
    muzzle: *mut InphaseVec3,
) -> InphaseStatus {
    unsafe {
        with_step(step, |step| {
            give(muzzle, "muzzle", || {
                Ok(step.muzzle(vector(offset, "offset")?).ok_or_else(Failure::empty)?.into())
            })
        })
    }
}

/// Strikes the entity of an impact, if it has one. `push` is added to its velocity, and may be NULL. Only the server's
/// step counts: its game gets `INPHASE_EVENT_HIT`. To show the shooter a hit at once, raise a cue too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_hit(
    step: *const InphaseStep,
    impact: *const InphaseImpact,
    damage: f64,
    push: *const InphaseVec3,
) -> InphaseStatus {
    unsafe {
        with_step(step, |step| {
            let from = required(impact, "impact")?;
            let entity = (from.entity != INPHASE_NO_ENTITY).then_some(EntityId::from_bits(from.entity));
            let mut impact = Impact::new(entity, from.distance_m, from.point.into(), from.normal.into());
            impact.shape = from.shape.try_into().ok();
            step.hit(&impact, damage, push.as_ref().copied().unwrap_or_default().into());
            Ok(())
        })
    }
}

/// Launches an entity of a `projectile` kind as this step ends. The position of `motion` is an offset, as for a cast.
/// However often the step is replayed there is one projectile, with the same id on every peer. `id` may be NULL.
/// It is `INPHASE_EMPTY` while the entity's base is unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_launch(
    step: *const InphaseStep,
    kind: *const c_char,
    motion: *const InphaseMotion,
    id: *mut InphaseEntityId,
) -> InphaseStatus {
    unsafe {
        with_step(step, |step| {
            let launched =
                step.launch(text(kind, "kind")?, read_motion(motion)?).ok_or_else(Failure::empty)?;
            if !id.is_null() {
                id.write(launched.to_bits());
            }
            Ok(())
        })
    }
}

unsafe fn vector(pointer: *const InphaseVec3, name: &str) -> Outcome<Vec3> {
    Ok((*unsafe { required(pointer, name) }?).into())
}

impl From<Impact> for InphaseImpact {
    fn from(Impact { entity, shape, distance_m, point, normal, .. }: Impact) -> Self {
        let (entity, shape) = (id_or_none(entity), shape.map_or(-1, i32::from));
        Self { entity, point: point.into(), normal: normal.into(), distance_m, shape }
    }
}
