//! What a model's `step` callback can reach beyond its state and input.

use std::ffi::c_void;

use inphase::model::Step;
use inphase::{EntityId, Motion};

use super::CallbackModel;
use crate::args::{self, give, required};
use crate::basics::{INPHASE_MAX_CUE_BYTES, InphaseEntityId};
use crate::motion::InphaseMotion;
use crate::property::InphaseProperty;
use crate::property::access::Access;
use crate::status::{Failure, InphaseStatus, Outcome, guard};

/// The core's limit on a cue includes its length.
const MAX_STEP_CUE_BYTES: usize = INPHASE_MAX_CUE_BYTES - 2;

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
    pub aux: *mut c_void,
    /// Private to the library.
    pub context: *mut c_void,
}

/// Raises a cue of up to 254 bytes, such as a footstep. It becomes one event, however often the step is replayed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_raise_cue(
    step: *const InphaseStep,
    bytes: *const c_void,
    length: usize,
) -> InphaseStatus {
    unsafe {
        with_step(step, |step| {
            if length > MAX_STEP_CUE_BYTES {
                return Err(Failure::too_large("a cue", MAX_STEP_CUE_BYTES));
            }
            step.raise(args::bytes(bytes, length, "bytes")?.to_vec());
            Ok(())
        })
    }
}

/// Where another entity is in the world as this step begins, or `INPHASE_EMPTY` if this peer does not know of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_step_motion_of(
    step: *const InphaseStep,
    id: InphaseEntityId,
    motion: *mut InphaseMotion,
) -> InphaseStatus {
    let find = |step: &Step<'_, _>| step.body(EntityId::from_bits(id)).ok_or_else(Failure::empty);
    unsafe { with_step(step, |step| give(motion, "motion", || Ok(Motion::from(find(step)?).into()))) }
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

pub(super) fn lend(
    step: &mut Step<'_, CallbackModel>,
    aux: *mut c_void,
    callback: impl FnOnce(*const InphaseStep),
) {
    callback(&InphaseStep {
        size: size_of::<InphaseStep>(),
        seconds: step.seconds(),
        entity: step.entity().to_bits(),
        tick: step.tick().number(),
        input_is_guessed: step.input_age().is_some(),
        input_age_s: step.input_age().unwrap_or_default().as_secs_f64(),
        aux,
        context: std::ptr::from_mut(step).cast(),
    });
}

unsafe fn with_step(
    step: *const InphaseStep,
    body: impl FnOnce(&mut Step<'_, CallbackModel>) -> Outcome,
) -> InphaseStatus {
    guard(|| {
        let context = unsafe { required(step, "step")?.context.cast::<Step<'_, CallbackModel>>().as_mut() };
        body(context.ok_or_else(|| Failure::null("the step's context"))?)
    })
}
