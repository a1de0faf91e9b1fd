//! What only the report asks of events and histories.

use inphase::{Authority, SharedTime};

use crate::format::What;
use crate::recording::{History, Window};

impl What {
    /// The entity that it concerns, if any.
    pub(super) fn entity(&self) -> Option<u64> {
        match self {
            Self::Appeared { entity, .. }
            | Self::Authority { entity, .. }
            | Self::Gone { entity }
            | Self::Overruled { entity, .. }
            | Self::Snapped { entity, .. }
            | Self::Fault { entity, .. } => Some(*entity),
            Self::Correction(correction) => Some(correction.entity),
            _ => None,
        }
    }
}

impl History<'_> {
    /// Who moved it at the start of a window, and each change in that window.
    pub(super) fn history_within(
        self,
        window: Window,
    ) -> impl Iterator<Item = (SharedTime, Option<Authority>)> {
        let changes = self.changes().filter(move |(time, _)| window.from < *time && *time <= window.to);
        [(window.from, self.authority_at(window.from))].into_iter().chain(changes)
    }

    /// For how much of a window the peer knew the entity.
    pub(super) fn seconds_within(self, window: Window) -> f64 {
        let ends = self.history_within(window).skip(1).map(|(time, _)| time).chain([window.to]);
        let spans = self.history_within(window).zip(ends).filter(|((_, authority), _)| authority.is_some());
        spans.map(|((start, _), end)| end.secs_since(start)).sum()
    }
}
