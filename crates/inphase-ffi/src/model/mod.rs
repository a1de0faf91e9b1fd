//! A predicted model, given as callbacks over plain structs.

pub mod step;

pub mod shots;

pub mod sessions;

pub mod edit;

pub(crate) mod adapter;
mod context;
pub(crate) mod extension;
mod plain;

use std::ffi::c_void;
use std::ptr::{null, null_mut};

pub(crate) use adapter::CallbackModel;

use self::step::InphaseStep;
use crate::basics::InphaseEntityId;
use crate::cue::InphaseCuePolicy;
use crate::growable::{self, Config};
use crate::hit::InphaseHit;
use crate::motion::InphaseMotion;
use crate::signal::InphaseSignal;
use crate::status::{InphaseStatus, guard};

/// The largest input struct of a model.
pub const INPHASE_MAX_INPUT_BYTES: usize = 120;
/// The largest state or aux struct of a model, and the largest argument of an edit.
pub const INPHASE_MAX_STATE_BYTES: usize = 4088;

// Each is sent with a few bytes of lengths.
const _: () = assert!(
    INPHASE_MAX_INPUT_BYTES + 8 <= inphase::model::MAX_INPUT_BYTES
        && INPHASE_MAX_STATE_BYTES + 8 <= inphase::model::MAX_STATE_BYTES
);

/// A simulation of one entity, which the server and the controlling client both run.
///
/// Its input, state and aux are your own structs. They are copied, compared and sent as bytes, so they must hold no
/// pointers and no padding. All zeros is the input of a player who is touching nothing.
///
/// `step` is run again whenever the past is corrected, so it must change nothing but `state` and `step->aux`.
/// Callbacks run on the thread that called inphase, must return normally (no exceptions, no `longjmp`), and get
/// `user` first.
///
/// In a kind that also has a ready-made model, it extends that one, and is stepped just before it. Its state then starts
/// as all zeros. It has at most 104 bytes of input and 3,584 of state, and no aux, `start`, `motion`, `base`, `place`,
/// `should_reconcile`, `interpolate` or `max_step_s`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct InphaseModel {
    /// Set by `inphase_model_init`.
    pub size: usize,
    /// The size of your input struct. It may be zero.
    pub input_size: usize,
    /// The size of your state struct.
    pub state_size: usize,
    /// The size of your aux struct, or zero. It holds what `step` reads but rarely changes, such as a speed buff,
    /// starts as all zeros, and costs no bytes while it stands still.
    pub aux_size: usize,
    /// Anything that the callbacks read, such as the level. It must outlive each client and server that has it.
    pub user: *mut c_void,
    /// Required. Fills in a state, which is all zeros, for an entity that starts with this motion.
    pub start:
        Option<unsafe extern "C" fn(user: *mut c_void, state: *mut c_void, motion: *const InphaseMotion)>,
    /// Required. Advances the state by `step->seconds`. The input may be any bytes that a client sent: limit it.
    pub step: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            state: *mut c_void,
            input: *const c_void,
            step: *const InphaseStep,
        ),
    >,
    /// Required. Fills in what viewers see of a state. `motion` starts as all zeros.
    pub motion:
        Option<unsafe extern "C" fn(user: *mut c_void, state: *const c_void, motion: *mut InphaseMotion)>,
    /// The signals that the model publishes. They are added to its kind.
    pub signals: *const InphaseSignal,
    /// How many `signals` there are.
    pub signal_count: usize,
    /// Writes a value for each of `signals`. Required if there are any.
    pub signal_values: Option<
        unsafe extern "C" fn(user: *mut c_void, state: *const c_void, aux: *const c_void, values: *mut f64),
    >,
    /// The entity that the motion is relative to, or `INPHASE_NO_ENTITY`, as it is by default.
    pub base: Option<unsafe extern "C" fn(user: *mut c_void, state: *const c_void) -> InphaseEntityId>,
    /// Moves a state for a teleport. By default it starts afresh.
    pub place:
        Option<unsafe extern "C" fn(user: *mut c_void, state: *mut c_void, motion: *const InphaseMotion)>,
    /// Whether the entity's life is over, so that the server despawns it. By default, never.
    pub is_finished: Option<unsafe extern "C" fn(user: *mut c_void, state: *const c_void) -> bool>,
    /// Whether a prediction that differs from the server's state is worth a replay. By default, always.
    pub should_reconcile: Option<
        unsafe extern "C" fn(user: *mut c_void, predicted: *const c_void, truth: *const c_void) -> bool,
    >,
    /// Two inputs were given for one step: copy any taps from the earlier into the later. By default they are lost.
    pub merge_inputs:
        Option<unsafe extern "C" fn(user: *mut c_void, earlier: *const c_void, later: *mut c_void)>,
    /// A step has used this input, which will be repeated until there is a new one: clear its taps.
    pub hold_input: Option<unsafe extern "C" fn(user: *mut c_void, input: *mut c_void)>,
    /// A step's own input is missing: change `input`, which was given `age_s` ago and has been through `hold_input`,
    /// into a guess. By default it stands for half a second, and then is all zeros.
    pub guess_input: Option<unsafe extern "C" fn(user: *mut c_void, input: *mut c_void, age_s: f64)>,
    /// For `inphase_client_shown_state`: change `to` into the state `fraction` of the way to it from `from`. By
    /// default it is left as it is. Pose and signals are blended without this.
    pub interpolate:
        Option<unsafe extern "C" fn(user: *mut c_void, from: *const c_void, to: *mut c_void, fraction: f64)>,
    /// Who gets a cue that `step` raised, and how. By default, `INPHASE_CUE_EVERYONE`.
    pub cue_policy: Option<
        unsafe extern "C" fn(user: *mut c_void, cue: *const c_void, length: usize) -> InphaseCuePolicy,
    >,
    /// Whether two cues that differ are one event, such as a landing whose speed a replay has changed. By default,
    /// never.
    pub is_same_cue: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            played: *const c_void,
            played_length: usize,
            raised: *const c_void,
            raised_length: usize,
        ) -> bool,
    >,
    /// Peers whose versions or sizes differ refuse each other. Raise it when `step` changes.
    pub version: u32,
    /// Zero, the default, steps once for each tick. Otherwise steps follow the controller's frames, up to this long.
    pub max_step_s: f64,
    /// On the server: applies a hit to the state. By default an entity with no base is placed where it is, with the push
    /// added to its velocity. A ready-made model takes the push by itself.
    pub take_hit: Option<unsafe extern "C" fn(user: *mut c_void, state: *mut c_void, hit: *const InphaseHit)>,
}

/// Fills in the defaults. Pass `sizeof *model`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_model_init(model: *mut InphaseModel, size: usize) -> InphaseStatus {
    guard(|| unsafe { growable::init(model, size) })
}

impl Config for InphaseModel {
    const INIT: &str = "inphase_model_init";
}

impl Default for InphaseModel {
    fn default() -> Self {
        Self {
            size: size_of::<Self>(),
            input_size: 0,
            state_size: 0,
            aux_size: 0,
            user: null_mut(),
            start: None,
            step: None,
            motion: None,
            signals: null(),
            signal_count: 0,
            signal_values: None,
            base: None,
            place: None,
            is_finished: None,
            should_reconcile: None,
            merge_inputs: None,
            hold_input: None,
            guess_input: None,
            interpolate: None,
            cue_policy: None,
            is_same_cue: None,
            max_step_s: 0.0,
            version: 0,
            take_hit: None,
        }
    }
}
