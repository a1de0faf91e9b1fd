//! One entity's properties on a client: the newest that it knows, and those that its view has reached.

use std::collections::VecDeque;

use crate::properties::{Edit, Properties};
use crate::schema::{Kind, Timing};
use crate::time::SharedTime;

/// Ten seconds of several values that change in every tick. Past it, the oldest changes are shown early.
const MAX_DELAYED_BYTES: usize = 64 << 10;

#[derive(Debug, Default)]
pub(super) struct ReplicaProperties {
    /// What models step on, and an owner writes to.
    pub newest: Properties,
    pub shown: Properties,
    delayed: VecDeque<(SharedTime, Vec<Edit>)>,
    delayed_bytes: usize,
}

impl ReplicaProperties {
    pub fn has_delayed(&self) -> bool {
        !self.delayed.is_empty()
    }

    /// Takes changes that have been made to `newest`. Returns those that are shown at once.
    pub fn delay(&mut self, kind: &Kind, time: SharedTime, changes: Vec<Edit>) -> Vec<Edit> {
        let is_at_once =
            |change: &Edit| kind.properties[usize::from(change.property)].timing == Timing::AtOnce;
        let (at_once, later): (Vec<_>, Vec<_>) = changes.into_iter().partition(is_at_once);
        if !later.is_empty() {
            self.delayed_bytes += later.iter().map(Edit::bytes).sum::<usize>();
            self.delayed.push_back((time, later));
        }
        let mut due = self.take_through(SharedTime::from_nanos(i64::MIN));
        due.extend(at_once);
        self.show(kind, due)
    }

    /// Shows what has changed by `time`, and returns that.
    pub fn advance(&mut self, kind: &Kind, time: SharedTime) -> Vec<Edit> {
        let due = self.take_through(time);
        self.show(kind, due)
    }

    /// Shows `changes` that have been made to `newest`, and all before them.
    pub fn catch_up(&mut self, kind: &Kind, changes: Vec<Edit>) -> Vec<Edit> {
        let mut due = self.take_through(SharedTime::from_nanos(i64::MAX));
        due.extend(changes);
        self.show(kind, due)
    }

    fn take_through(&mut self, time: SharedTime) -> Vec<Edit> {
        let mut due = Vec::new();
        while let Some((_, changes)) = self
            .delayed
            .pop_front_if(|(changed, _)| *changed <= time || self.delayed_bytes > MAX_DELAYED_BYTES)
        {
            self.delayed_bytes -= changes.iter().map(Edit::bytes).sum::<usize>();
            due.extend(changes);
        }
        due
    }

    fn show(&mut self, kind: &Kind, due: Vec<Edit>) -> Vec<Edit> {
        self.shown.apply(kind, due).unwrap_or_else(|_| {
            // A value shown at once has taken the room that a delayed change has yet to free.
            (self.delayed, self.delayed_bytes) = Default::default();
            self.shown.replace(kind, self.newest.to_edits(|_| true)).unwrap_or_default()
        })
    }
}
