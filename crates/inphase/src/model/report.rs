//! What prediction tells the game: events, faults and statistics.

use std::time::Duration;

use super::limits::{MAX_CUE_BYTES, MAX_STATE_BYTES};
use super::{Cue, Tick};
use crate::EntityId;

/// Something that happened to a cue or a predicted entity.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ModelEvent {
    /// Play this. Each cue comes once, however often it is replayed.
    Cue(Cue),
    /// The server raised a cue that this client has already played.
    CueConfirmed(Cue),
    /// A cue that this client played never happened: stop its sound, remove its mark.
    CueCancelled(Cue),
    /// The server has given this client an entity to predict: set its input from now on.
    #[non_exhaustive]
    ControlGained { entity: EntityId },
    /// This client no longer predicts the entity, which has gone to another authority.
    #[non_exhaustive]
    ControlLost { entity: EntityId },
    /// The server's state at `tick` was `error_m` from this client's prediction, which has been replayed.
    #[non_exhaustive]
    Corrected { entity: EntityId, tick: Tick, error_m: f64 },
    /// The entity jumped instead of being blended to its new place.
    #[non_exhaustive]
    Snapped { entity: EntityId, cause: SnapCause },
    /// The model or its set-up needs fixing.
    #[non_exhaustive]
    Fault { entity: EntityId, fault: ModelFault },
}

/// A mistake in a model or its set-up. It is reported once for each entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelFault {
    /// The entity stands still until the session has a world of this type.
    #[error("the model needs a world of type {0}: pass one to set_world or update_in")]
    MissingWorld(&'static str),
    /// The step was undone. Limit the input in `step`: a client can send NaN.
    #[error("a step left the motion out of range or not finite")]
    InvalidMotion,
    /// The signal kept its last value.
    #[error("a signal's value is outside the range that it declares")]
    SignalOutOfRange,
    /// The state was not sent.
    #[error("State or Aux serialises to more than {MAX_STATE_BYTES} bytes")]
    StateTooLarge,
    /// It found nothing.
    #[error("a step asked for the bodies of a kind that the schema lacks")]
    UnknownKind,
    /// The cue was dropped.
    #[error("a cue serialises to more than {MAX_CUE_BYTES} bytes")]
    CueTooLarge,
}

/// Why an entity jumped instead of being blended to its new place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SnapCause {
    /// The correction was larger than the kind's snap distance or angle.
    TooFar,
    /// The server's states were older than the moves kept, until the history grew to reach them.
    OlderThanHistory,
    /// This client or the server stood still for longer than can be caught up.
    OutOfStep,
}

/// How prediction is going on a client. Counts are since it joined.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PredictionStats {
    /// The last tick run.
    pub tick: Tick,
    /// The last tick for which the server has acknowledged a prediction as exact.
    pub confirmed_tick: Tick,
    /// How long before the server runs a tick this client may start it.
    pub lead: Duration,
    /// How early inputs were reaching the server at its last report; negative if they were late.
    pub input_margin_s: f64,
    /// The input delay in force, which eases towards the one asked for.
    pub input_delay: Duration,
    /// Replays caused by a wrong prediction of an entity that this client controls.
    pub corrections: u64,
    /// Steps run again, for any reason and any entity.
    pub replayed_steps: u64,
    /// Inputs that the server reports came after their tick.
    pub late_inputs: u64,
    /// Times that an entity jumped.
    pub snaps: u64,
}
