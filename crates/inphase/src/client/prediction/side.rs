//! What a client keeps for each entity that it steps.

use super::predicted_cues::PredictedCues;
use super::subscriptions::Subscriptions;
use super::unacknowledged_moves::UnacknowledgedMoves;
use crate::ids::EntityId;
use crate::model::Moment;

/// Why a client steps an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It sends inputs, and the server has the last word.
    Controller,
    /// Its own steps are authoritative.
    Owner,
    /// It guesses another's inputs, for a simulated view.
    Viewer,
    /// It fired the entity, and tells the server what that passes near.
    Shooter,
}

impl Role {
    pub fn controls(self) -> bool {
        matches!(self, Self::Controller | Self::Owner)
    }
}

pub(crate) struct ClientSide {
    pub role: Role,
    /// For a controller, every signal of the kind as the server last set it. It is empty if none has been.
    pub signals: Vec<f64>,
    pub(super) moves: UnacknowledgedMoves,
    pub(super) cues: PredictedCues,
    /// A state from the server was older than the history, so the next correction is not blended.
    pub(super) was_overrun: bool,
    /// The end of the last move whose sight has been looked for.
    pub(super) sighted_through: Moment,
}

impl ClientSide {
    /// Whether a move that reaches the server is kept. A projectile's are, even before the server has launched it.
    pub(super) fn is_heard(&self, entity: EntityId, subscriptions: &Subscriptions) -> bool {
        self.role == Role::Shooter || subscriptions.has_answered(entity)
    }
}
