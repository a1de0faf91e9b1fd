//! How every call ends: a code for the program, a message for its author, and never a panic.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::cause::InphaseCause;

/// How a call ended. Errors are negative, and `inphase_last_error` explains them.
/// cbindgen:rename-all=ScreamingSnakeCase
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InphaseStatus {
    /// Done.
    InphaseOk = 0,
    /// No error, but there is nothing to give: no event, no packet, or no pose yet.
    InphaseEmpty = 1,
    /// A pointer is NULL.
    InphaseErrorNull = -1,
    /// An argument, a setting or the schema is not valid.
    InphaseErrorInvalid = -2,
    /// There is no such entity, client, kind, signal, property, message or place in a list.
    InphaseErrorNotFound = -3,
    /// Another peer moves the entity, or writes the property.
    InphaseErrorNotAuthority = -4,
    /// The call does not suit this handle or this entity as it is now.
    InphaseErrorWrongState = -5,
    /// The client has not joined, was refused, or has lost its connection.
    InphaseErrorDisconnected = -6,
    /// A limit of size or number would be passed.
    InphaseErrorLimit = -7,
    /// The result does not fit. The length or count that it needs has been set.
    InphaseErrorBufferTooSmall = -8,
    /// The peer sent bytes that do not follow the protocol.
    InphaseErrorMalformed = -9,
    /// A socket or a file could not be used.
    InphaseErrorIo = -10,
    /// The handle is in another call: on another thread, or the one that is running this callback.
    InphaseErrorBusy = -11,
    /// A bug in inphase. The handle can now only be destroyed.
    InphaseErrorInternal = -12,
    /// The library was built without this part.
    InphaseErrorUnsupported = -13,
}

use InphaseStatus::*;

/// Any ending but success.
#[derive(Debug)]
pub(crate) struct Failure {
    status: InphaseStatus,
    message: String,
    pub(crate) cause: InphaseCause,
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
    static LAST_CAUSE: Cell<InphaseCause> = const { Cell::new(InphaseCause::None) };
}

/// The message of the last error on this thread, or "". It is never NULL, and lasts until the thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn inphase_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Why the built-in transport could not join or has lost its connection, if that was this thread's last error.
/// Otherwise it is `INPHASE_CAUSE_NONE`.
#[unsafe(no_mangle)]
pub extern "C" fn inphase_last_cause() -> InphaseCause {
    LAST_CAUSE.get()
}

/// Runs the body of an exported function.
pub(crate) fn guard(body: impl FnOnce() -> Outcome) -> InphaseStatus {
    // A handle that a panic passes through is poisoned, so nothing broken is seen again.
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Failure::new(InphaseErrorInternal, format!("a bug in inphase: {}", text.unwrap_or("a panic"))))
    });
    let Err(Failure { status, message, cause }) = outcome else { return InphaseOk };
    if status != InphaseEmpty {
        let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
        // A C++ destructor may call in after this thread's storage has gone, and then gets only the code.
        let _ = LAST_ERROR.try_with(|last| last.replace(message));
        LAST_CAUSE.set(cause);
    }
    status
}

impl Failure {
    pub(crate) fn new(status: InphaseStatus, message: impl Display) -> Self {
        Self { status, message: message.to_string(), cause: InphaseCause::None }
    }

    pub(crate) fn empty() -> Self {
        Self::new(InphaseEmpty, "")
    }

    pub(crate) fn null(name: &str) -> Self {
        Self::new(InphaseErrorNull, format_args!("{name} is NULL"))
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(InphaseErrorInvalid, message)
    }

    pub(crate) fn not_found(message: impl Display) -> Self {
        Self::new(InphaseErrorNotFound, message)
    }

    pub(crate) fn wrong_state(message: impl Display) -> Self {
        Self::new(InphaseErrorWrongState, message)
    }

    pub(crate) fn too_large(what: &str, max_bytes: usize) -> Self {
        Self::new(InphaseErrorLimit, format_args!("{what} can have at most {max_bytes} bytes"))
    }

    pub(crate) fn too_small(needed: usize, capacity: usize) -> Self {
        Self::new(
            InphaseErrorBufferTooSmall,
            format_args!("a capacity of {needed} is needed, not {capacity}"),
        )
    }
}

impl From<inphase::Error> for Failure {
    fn from(error: inphase::Error) -> Self {
        use inphase::Error::*;
        let status = match error {
            UnknownKind(_) | UnknownSignal { .. } | UnknownEntity(_) | UnknownClient(_) => {
                InphaseErrorNotFound
            }
            NotAuthority(_) | Predicted(_) | SpawnedByServer(_) | NotWriter { .. } => {
                InphaseErrorNotAuthority
            }
            // Its own message names a Rust type.
            NotStepped { entity, remedy, .. } => {
                return Self::wrong_state(format_args!(
                    "this peer is not stepping a model for entity {entity}: {remedy}"
                ));
            }
            WrongModel { entity, .. } => {
                return Self::wrong_state(format_args!(
                    "entity {entity} has another model: use the calls for its kind's"
                ));
            }
            NotOwned(_) | UnreadEvent(_) | NoModel(_) | NotSimulated(_) => InphaseErrorWrongState,
            OutsideRewindWindow { .. } => InphaseErrorLimit,
            NoMotion(_) | WrongScene { .. } | KindUnknownToClient { .. } => InphaseErrorWrongState,
            NotJoined => InphaseErrorDisconnected,
            Limit { .. } | Full => InphaseErrorLimit,
            Malformed(_) => InphaseErrorMalformed,
            _ => InphaseErrorInvalid,
        };
        Self::new(status, error)
    }
}

impl From<inphase_movement::InvalidSetting> for Failure {
    fn from(error: inphase_movement::InvalidSetting) -> Self {
        Self::invalid(error)
    }
}

impl From<inphase::TrackError> for Failure {
    fn from(error: inphase::TrackError) -> Self {
        Self::invalid(error)
    }
}
