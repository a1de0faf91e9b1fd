//! What a schema says about a kind's model. The model's code is no part of it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::limits::{MAX_INPUT_BYTES, MAX_STATE_BYTES};

/// Bounds the steps that one move can cost the server.
const MIN_SUB_STEP: Duration = Duration::from_millis(1);

/// How time is cut into a model's steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Stepping {
    /// One step for each tick, with the display blended between ticks.
    Fixed,
    /// One move for each of the controller's frames, which the server runs on arrival.
    Variable {
        /// A longer move is split into equal steps no longer than this.
        max_step: Duration,
    },
}

/// Enough for peers to tell apart different models, and most changes to one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ModelInfo {
    pub name: String,
    pub version: u64,
    pub stepping: Stepping,
    pub has_physics: bool,
    /// Of the first `Input`, `State` and `Aux`, or `None` if they do not survive serialising.
    pub sizes: Option<[usize; 3]>,
}

impl ModelInfo {
    pub(super) fn validate(&self) -> Result<(), String> {
        match self.stepping {
            _ if self.sizes.is_none() => Err(format!(
                "the model's Input must serialise to at most {MAX_INPUT_BYTES} bytes and its State and Aux to \
                 {MAX_STATE_BYTES}, with no flattened, untagged or sometimes skipped fields"
            )),
            Stepping::Variable { .. } if self.has_physics => {
                Err("a model with physics needs fixed steps".into())
            }
            Stepping::Variable { max_step } if max_step < MIN_SUB_STEP => {
                Err(format!("the model's max_step must be at least {MIN_SUB_STEP:?}"))
            }
            _ => Ok(()),
        }
    }
}
