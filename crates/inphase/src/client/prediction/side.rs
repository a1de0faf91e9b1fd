//! What a client keeps for each entity that it steps.

use super::predicted_cues::PredictedCues;
use super::unacknowledged_moves::UnacknowledgedMoves;

/// Why a client steps an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It sends inputs, and the server has the last word.
    Controller,
    /// Its own steps are authoritative.
    Owner,
    /// It guesses another's inputs, for a simulated view.
    Viewer,
}

pub(crate) struct ClientSide {
    pub role: Role,
    /// For a controller, every signal of the kind as the server last set it. It is empty if none has been.
    pub signals: Vec<f64>,
    pub(super) moves: UnacknowledgedMoves,
    pub(super) cues: PredictedCues,
    /// A state from the server was older than the history, so the next correction is not blended.
    pub(super) was_overrun: bool,
}
