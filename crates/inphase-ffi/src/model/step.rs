//! What a model's `step` callback can reach beyond its state and input.

use std::ffi::c_void;

use inphase::model::Step;
use inphase::{EntityId, Motion};
use inphase_movement::{Character, CharacterState};

use super::context::{CallsC, Context};
use crate::args::{self, give, required};
use crate::basics::{InphaseEntityId, id_or_none};
use crate::motion::InphaseMotion;
use crate::property::InphaseProperty;
use crate::property::access::Access;
use crate::status::{Failure, InphaseStatus, Outcome, guard};

/// One call of a model's `step`. It is valid only during that call.
#[repr(C)]
#[derive(Debug)]
pub struct InphaseStep {
    /// The size of this struct as the library knows it.
    pub size: usize,
    /// The length of this step.
    pub seconds: f64,
    /// The entity being stepped.
    pub entity: InphaseEntityId,
    /// The tick that this step ends at, or ends within.
    pub tick: i64,
    /// The player's own input is missing, so this one is from the model's `guess_input`.
    pub input_is_guessed: bool,
    /// If it is guessed, the time since the last real input.
    pub input_age_s: f64,
    /// The entity's aux struct. A change holds from this step on, and is predicted like one to the state.
    /// It is NULL for a model that extends a ready-made one.
    pub aux: *mut c_void,
    /// Private to the library.
    pub context: *mut c_void,
    /// For a projectile, the entity that fired it. Otherwise `INPHASE_NO_ENTITY`.
    pub launcher: InphaseEntityId,
}

/// Raises a cue of up to 254 bytes, or 253 in an extension, such as a footstep. It becomes one event, however often the
/// step is replayed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_raise_cue(
    step: *const InphaseStep,
    bytes: *const c_void,
    length: usize,
) -> InphaseStatus {
    unsafe { with_step(step, |step| step.raise(args::bytes(bytes, length, "bytes")?)) }
}

/// Where another entity is in the world as this step begins, or `INPHASE_EMPTY` if this peer does not know of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_motion_of(
    step: *const InphaseStep,
    id: InphaseEntityId,
    motion: *mut InphaseMotion,
) -> InphaseStatus {
    let find = |step: &dyn Context| step.body(EntityId::from_bits(id)).ok_or_else(Failure::empty);
    unsafe { with_step(step, |step| give(motion, "motion", || Ok(Motion::from(find(step)?).into()))) }
}

/// For a model that extends a ready-made one: its own motion as this step begins, relative to any base.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_own_motion(
    step: *const InphaseStep,
    motion: *mut InphaseMotion,
) -> InphaseStatus {
    unsafe { with_base(step, |base| give(motion, "motion", || Ok(base.motion.into()))) }
}

/// The newest known value of any entity's property, or `INPHASE_EMPTY`. A client learns of a change late, and is
/// corrected once. Depend only on properties that are sent to the client that predicts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_property(
    step: *const InphaseStep,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> InphaseStatus {
    unsafe {
        with_step(step, |step| Access::to_value(id, property)?.give_value(step, (buffer, capacity, length)))
    }
}

/// As `inphase_client_entry`, for the newest known entries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_entry(
    step: *const InphaseStep,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    key: *const c_void,
    key_size: usize,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
) -> InphaseStatus {
    unsafe {
        with_step(step, |step| {
            Access::to_entries(id, property)?.give_entry(step, (key, key_size), (buffer, capacity, length))
        })
    }
}

/// As `inphase_client_entries`, for the newest known entries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_entries(
    step: *const InphaseStep,
    id: InphaseEntityId,
    property: *const InphaseProperty,
    keys: *mut c_void,
    key_size: usize,
    values: *mut c_void,
    value_size: usize,
    capacity: usize,
    count: *mut usize,
) -> InphaseStatus {
    unsafe {
        with_step(step, |step| {
            Access::to_entries(id, property)?.give_entries(
                step,
                ((keys, key_size), (values, value_size)),
                capacity,
                count,
            )
        })
    }
}

/// Says that this step jumped, so that nobody is shown a pose in between.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_mark_teleport(step: *const InphaseStep) -> InphaseStatus {
    unsafe {
        with_step(step, |step| {
            step.mark_teleport();
            Ok(())
        })
    }
}

/// The ready-made model that a step extends.
pub(super) struct Base<'a> {
    pub motion: Motion,
    pub character: Option<(&'a Character, &'a CharacterState)>,
}

/// What `InphaseStep::context` points at.
struct Lent<'a> {
    step: &'a mut dyn Context,
    base: Option<Base<'a>>,
}

pub(super) fn lend<'a, M: CallsC>(
    step: &'a mut Step<'_, M>,
    aux: *mut c_void,
    base: Option<Base<'a>>,
    callback: impl FnOnce(*const InphaseStep),
) {
    let described = InphaseStep {
        size: size_of::<InphaseStep>(),
        seconds: step.seconds(),
        entity: step.entity().to_bits(),
        tick: step.tick().number(),
        input_is_guessed: step.input_age().is_some(),
        input_age_s: step.input_age().unwrap_or_default().as_secs_f64(),
        aux,
        context: std::ptr::null_mut(),
        launcher: id_or_none(step.launcher()),
    };
    let mut lent = Lent { step, base };
    callback(&InphaseStep { context: (&raw mut lent).cast(), ..described });
}

pub(super) unsafe fn with_step(
    step: *const InphaseStep,
    body: impl FnOnce(&mut dyn Context) -> Outcome,
) -> InphaseStatus {
    guard(|| body(unsafe { lent(step) }?.step))
}

pub(super) unsafe fn with_base(
    step: *const InphaseStep,
    body: impl FnOnce(&Base) -> Outcome,
) -> InphaseStatus {
    let extends_nothing = || Failure::wrong_state("this model does not extend a ready-made one");
    guard(|| body(unsafe { lent(step) }?.base.as_ref().ok_or_else(extends_nothing)?))
}

unsafe fn lent<'a>(step: *const InphaseStep) -> Outcome<&'a mut Lent<'a>> {
    unsafe { required(step, "step")?.context.cast::<Lent>().as_mut() }
        .ok_or_else(|| Failure::null("the step's context"))
}
