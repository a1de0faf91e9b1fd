//! The cues that wait for their entity's view to reach them.

use std::collections::VecDeque;

use crate::client::output::Output;
use crate::model::{CueRecord, ModelEvent};

/// Ten seconds of sustained fire from many entities. Past it, the oldest cue plays early.
const MAX_WAITING: usize = 4096;

/// In order of arrival.
#[derive(Default)]
pub(crate) struct DelayedCues(VecDeque<CueRecord>);

impl DelayedCues {
    pub(super) fn push(&mut self, cue: CueRecord, out: &mut Output) {
        self.0.push_back(cue);
        if self.0.len() > MAX_WAITING
            && let Some(oldest) = self.0.pop_front()
        {
            out.emit_model(ModelEvent::Cue(oldest.into()));
        }
    }

    pub fn release(&mut self, is_reached: impl Fn(&CueRecord) -> bool, out: &mut Output) {
        self.0.retain(|cue| {
            let is_due = is_reached(cue);
            if is_due {
                out.emit_model(ModelEvent::Cue(cue.clone().into()));
            }
            !is_due
        });
    }
}
