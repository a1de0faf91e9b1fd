//! Judging what clients claim: an owner's motion, and what a shooter saw.

use std::ffi::{c_char, c_void};

use inphase::{Body, EntityId, OwnerReport, RewindLimits, SharedTime, Shown};

use super::entities::find;
use super::{InphaseServer, with_core, with_kinds};
use crate::args::{duration, give, required, text};
use crate::basics::{InphaseClientId, InphaseEntityId, InphaseKindId, InphaseSharedTime};
use crate::entity::unknown_signal;
use crate::growable::{self, Config, fill};
use crate::motion::{InphaseBody, InphaseShown};
use crate::status::{Failure, InphaseStatus, guard};

/// A motion that an owner has sent. It is valid only during the check.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseOwnerReport {
    /// The size of this struct as the library knows it.
    pub size: usize,
    /// The entity that moved.
    pub entity: InphaseEntityId,
    /// Its kind.
    pub kind_id: InphaseKindId,
    /// The client that says so.
    pub owner: InphaseClientId,
    /// The motion, in the world.
    pub body: InphaseBody,
    /// The last motion accepted. For a spawn it is `body`.
    pub previous: InphaseBody,
    /// How much earlier that was.
    pub elapsed_s: f64,
    /// The entity is being spawned.
    pub is_spawn: bool,
    /// The owner calls it a teleport.
    pub teleported: bool,
}

/// Whether an owner's motion is allowed. It runs under the same rules as a model's callbacks.
pub type InphaseOwnerCheck =
    Option<unsafe extern "C" fn(user: *mut c_void, report: *const InphaseOwnerReport) -> bool>;

/// Has `check` judge each spawn and state from an owner, after its kind's limits. If it returns false, a spawn is refused
/// and a state is corrected. It runs only inside `inphase_server_update`, so states are then relayed with the tick.
/// `user` must outlive the server.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_owner_check(
    server: *mut InphaseServer,
    check: InphaseOwnerCheck,
    user: *mut c_void,
) -> InphaseStatus {
    // What it points at is the program's to guard.
    let user = user.expose_provenance();
    unsafe {
        with_kinds(server, |core, kinds| {
            let (check, kinds) = (check.ok_or_else(|| Failure::null("check"))?, kinds.clone());
            core.set_owner_check(move |report: &OwnerReport| {
                let (previous, elapsed) = report.previous.unwrap_or((report.body, Default::default()));
                let report = InphaseOwnerReport {
                    size: size_of::<InphaseOwnerReport>(),
                    entity: report.entity.to_bits(),
                    kind_id: kinds.number_of_name(report.kind),
                    owner: report.owner.to_bits(),
                    body: report.body.into(),
                    previous: previous.into(),
                    elapsed_s: elapsed.as_secs_f64(),
                    is_spawn: report.previous.is_none(),
                    teleported: report.teleported,
                };
                check(std::ptr::with_exposed_provenance_mut(user), &report)
            });
            Ok(())
        })
    }
}

/// How far the server trusts what a client says that it saw.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseRewindLimits {
    /// Set by `inphase_rewind_limits_init`.
    pub size: usize,
    /// The oldest instant, which is how long a target can still be hit after reaching cover. Default 0.5.
    pub max_age_s: f64,
    /// How far the pose seen may be from the true one. Default 0.25.
    pub max_error_m: f64,
    /// The same for attitude. Default 10.
    pub max_error_deg: f64,
}

/// The pose to test a shot against.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseRewound {
    /// What the shooter saw if that was within the limits, and otherwise `truth`.
    pub body: InphaseBody,
    /// Where the entity really was at that instant.
    pub truth: InphaseBody,
    /// The instant at which a rider's base is placed under it. For any other entity it is the instant seen.
    pub base_time: InphaseSharedTime,
    /// Whether `body` is what the shooter saw.
    pub is_as_seen: bool,
}

/// Fills in the defaults. Pass `sizeof *limits`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_rewind_limits_init(
    limits: *mut InphaseRewindLimits,
    size: usize,
) -> InphaseStatus {
    guard(|| unsafe { growable::init(limits, size) })
}

/// Rewinds an entity to the `shown` that a shooter drew and sent in a message, for a hit test with the engine's own
/// shapes. `seen` may hold any bytes. An instant outside the limits is `INPHASE_ERROR_LIMIT`. `limits` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_rewind(
    server: *const InphaseServer,
    id: InphaseEntityId,
    seen: *const InphaseShown,
    limits: *const InphaseRewindLimits,
    rewound: *mut InphaseRewound,
    rewound_size: usize,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| {
            let (seen, given) = (required(seen, "seen")?, growable::read(limits)?);
            let mut limits = RewindLimits::default();
            limits.max_age = duration(given.max_age_s, "max_age_s")?;
            (limits.max_error_m, limits.max_error_deg) = (given.max_error_m, given.max_error_deg);
            let body =
                Body { position: seen.position.into(), rotation: seen.rotation.into(), ..Body::default() };
            let seen = Shown::new(SharedTime::from_nanos(seen.time), body);
            fill(rewound, rewound_size, "rewound", || {
                let found = core.rewind(EntityId::from_bits(id), &seen, &limits)?;
                Ok(InphaseRewound {
                    body: found.body.into(),
                    truth: found.truth.into(),
                    base_time: found.base_time.as_nanos(),
                    is_as_seen: found.is_as_seen,
                })
            })
        })
    }
}

/// A signal in the last state at or before `time`: whether a target was crouching, say.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_signal_at(
    server: *const InphaseServer,
    id: InphaseEntityId,
    name: *const c_char,
    time: InphaseSharedTime,
    value: *mut f64,
) -> InphaseStatus {
    unsafe {
        with_core(server, |core| {
            let (entity, name) = (find(core, id)?, text(name, "name")?);
            let found = entity.signal_at(name, SharedTime::from_nanos(time));
            give(value, "value", || found.ok_or_else(|| unknown_signal(entity.kind(), name)))
        })
    }
}

impl Config for InphaseRewindLimits {
    const INIT: &str = "inphase_rewind_limits_init";
}

impl Default for InphaseRewindLimits {
    fn default() -> Self {
        let RewindLimits { max_age, max_error_m, max_error_deg, .. } = RewindLimits::default();
        Self { size: size_of::<Self>(), max_age_s: max_age.as_secs_f64(), max_error_m, max_error_deg }
    }
}
