//! What prediction tells the game: events and statistics.

use std::time::Duration;

use super::combat::HitReport;
use super::cue::Cue;
use super::tick::Tick;
use crate::error::ModelFault;
use crate::ids::EntityId;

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
    /// On the server: a step has [hit](super::Step::hit) an entity, whose model has already taken the push.
    Hit(HitReport),
    /// A hit at `tick` or just before has changed an entity that this client predicts, which has been replayed.
    #[non_exhaustive]
    Struck { entity: EntityId, tick: Tick },
    /// The server never launched a projectile that this client has been showing. It is gone.
    #[non_exhaustive]
    LaunchCancelled { entity: EntityId },
    /// The entity jumped instead of being blended to its new place.
    #[non_exhaustive]
    Snapped { entity: EntityId, cause: SnapCause },
    /// The model or its set-up needs fixing.
    #[non_exhaustive]
    Fault { entity: EntityId, fault: ModelFault },
}

impl ModelEvent {
    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            Self::Cue(cue) | Self::CueConfirmed(cue) | Self::CueCancelled(cue) => cue.bytes.len(),
            _ => 0,
        }
    }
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
    /// Replays caused by a hit on such an entity.
    pub hits_taken: u64,
    /// Steps run again, for any reason and any entity.
    pub replayed_steps: u64,
    /// Inputs that the server reports came after their tick.
    pub late_inputs: u64,
    /// Times that an entity jumped.
    pub snaps: u64,
}
