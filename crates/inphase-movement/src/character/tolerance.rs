//! How wrong a prediction may be before it is replayed.

use super::CharacterState;
use crate::error::{InvalidSetting, require_each};

#[derive(Clone, Copy, Debug)]
pub(super) struct Tolerance {
    position_m: f64,
    velocity_mps: f64,
}

impl Tolerance {
    pub fn new(position_m: f64, velocity_mps: f64) -> Result<Self, InvalidSetting> {
        let tolerance = Self { position_m, velocity_mps };
        require_each!(tolerance, not_negative: position_m, velocity_mps);
        Ok(tolerance)
    }

    /// Only position and velocity come out of sweeps. Any other difference is a jump, a clip or a base that the peers
    /// disagree about, and would grow.
    pub fn allows<C: Clone + PartialEq>(
        self,
        predicted: &CharacterState<C>,
        truth: &CharacterState<C>,
    ) -> bool {
        let CharacterState { position, velocity, .. } = *truth;
        predicted.position.distance(position) <= self.position_m
            && predicted.velocity.distance(velocity) <= self.velocity_mps
            && CharacterState { position, velocity, ..predicted.clone() } == *truth
    }
}
