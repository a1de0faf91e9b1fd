//! The subjects being measured, and the plots of the worst of those that are done.
//!
//! A subject is plotted and dropped once its entity has gone, so memory follows how many entities exist at once.

use std::collections::BTreeMap;

use inphase::SharedTime;

use super::subject::{Subject, SubjectPlot};
use super::worst::Worst;
use crate::Recording;
use crate::format::PeerIndex;
use crate::recording::Window;

/// The page plots this many entities as peers saw them.
pub(super) const MAX_SUBJECTS: usize = 200;

type Key = (u64, PeerIndex);

pub(super) struct Subjects<'a> {
    recording: &'a Recording,
    window: Window,
    width_s: f64,
    /// Each with whether it has had rows in this block.
    open: BTreeMap<Key, (Subject, bool)>,
    plots: Vec<(Key, SubjectPlot)>,
    count: usize,
}

impl<'a> Subjects<'a> {
    pub fn new(recording: &'a Recording, window: Window, width_s: f64) -> Self {
        Self { recording, window, width_s, open: BTreeMap::new(), plots: Vec::new(), count: 0 }
    }

    pub fn get(&mut self, entity: u64, peer: PeerIndex) -> &mut Subject {
        let (subject, has_rows) =
            self.open.entry((entity, peer)).or_insert_with(|| (Subject::new(self.width_s), true));
        *has_rows = true;
        subject
    }

    /// At the end of a block, closes the subjects that had no rows in it and whose entities never come back.
    pub fn close_gone(&mut self, now: SharedTime, worst: &Worst) {
        let histories = &self.recording.roster().histories;
        let has_ended = |(entity, peer): Key| {
            let last = histories.get(entity, peer).and_then(|history| history.changes().next_back());
            last.is_none_or(|(time, authority)| authority.is_none() && time <= now)
        };
        let mut open = std::mem::take(&mut self.open);
        for (key, (subject, _)) in
            open.extract_if(.., |&key, (_, has_rows)| !std::mem::take(has_rows) && has_ended(key))
        {
            self.close(key, &subject, worst);
        }
        self.open = open;
    }

    /// The worst plots in order, and how many there were in all.
    pub fn finish(mut self, worst: &Worst) -> (Vec<SubjectPlot>, usize) {
        for (key, (subject, _)) in std::mem::take(&mut self.open) {
            self.close(key, &subject, worst);
        }
        self.keep_worst(worst);
        (self.plots.into_iter().map(|(_, plot)| plot).collect(), self.count)
    }

    fn close(&mut self, key: Key, subject: &Subject, worst: &Worst) {
        let history = self.recording.roster().histories.get(key.0, key.1);
        if let Some(plot) = history.and_then(|history| subject.plot(self.recording, self.window, history)) {
            self.plots.push((key, plot));
            self.count += 1;
            if self.plots.len() >= 2 * MAX_SUBJECTS {
                self.keep_worst(worst);
            }
        }
    }

    /// Those that were drawn come first, and then by their largest jump. One that may have a worst moment stays too.
    fn keep_worst(&mut self, worst: &Worst) {
        self.plots.sort_by(|(a_key, a), (b_key, b)| {
            b.is_drawn.cmp(&a.is_drawn).then(b.jump_max_cm.total_cmp(&a.jump_max_cm)).then(a_key.cmp(b_key))
        });
        let mut rank = 0;
        self.plots.retain(|&((entity, peer), _)| {
            rank += 1;
            rank <= MAX_SUBJECTS || worst.includes(entity, peer)
        });
    }
}
