//! The page's lists: corrections, and everything else that happened.

use serde::Serialize;

use super::series::rounded;
use super::words;
use crate::Recording;
use crate::format::{Correction, Event, What};

/// Past this, the largest corrections and the earliest events are kept.
const MAX_ENTRIES: usize = 2000;

#[derive(Debug, Default, Serialize)]
pub(super) struct Log {
    corrections: Vec<Entry<Correction>>,
    correction_count: usize,
    events: Vec<Entry<Description>>,
    event_count: usize,
}

#[derive(Debug, Serialize)]
struct Entry<T> {
    time_s: f64,
    peer: String,
    /// The key of the subject that it concerns.
    subject: Option<String>,
    entity: Option<String>,
    what: T,
}

#[derive(Debug, Serialize)]
struct Description {
    title: &'static str,
    detail: String,
}

impl Log {
    pub fn add(&mut self, recording: &Recording, event: &Event) {
        if let What::Correction(correction) = &event.what {
            self.correction_count += 1;
            self.corrections.push(Entry::new(recording, event, correction.clone()));
            if self.corrections.len() >= 2 * MAX_ENTRIES {
                self.keep_largest_corrections();
            }
        } else if let Some((title, detail)) = describe(recording, event) {
            self.event_count += 1;
            if self.events.len() < MAX_ENTRIES {
                self.events.push(Entry::new(recording, event, Description { title, detail }));
            }
        }
    }

    /// Puts both lists in order of time.
    pub fn finish(&mut self) {
        self.keep_largest_corrections();
        self.corrections.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
        self.events.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
    }

    pub fn notices(&self) -> impl Iterator<Item = String> {
        let counts = [(self.correction_count, "largest corrections"), (self.event_count, "first events")];
        counts.into_iter().filter_map(|(count, what)| words::left_out(count, MAX_ENTRIES, what))
    }

    fn keep_largest_corrections(&mut self) {
        self.corrections.sort_by(|a, b| b.what.error_m.total_cmp(&a.what.error_m));
        self.corrections.truncate(MAX_ENTRIES);
    }
}

impl<T> Entry<T> {
    fn new(recording: &Recording, event: &Event, what: T) -> Self {
        let (roster, entity) = (recording.roster(), event.what.entity());
        Self {
            time_s: rounded(recording.seconds(event.time)),
            peer: words::peer(roster, event.peer),
            subject: entity.map(|entity| format!("{entity}/{}", event.peer)),
            entity: entity.map(|entity| words::entity(roster, entity)),
            what,
        }
    }
}

fn describe(recording: &Recording, event: &Event) -> Option<(&'static str, String)> {
    let roster = recording.roster();
    Some(match &event.what {
        // Every peer that sees an entity hears of its handovers, and once is enough.
        &What::Authority { entity, authority } if roster.best_history(entity)?.peer == event.peer => {
            ("Authority changed", format!("now {}", words::authority(roster, authority)))
        }
        What::Overruled { owner, reason, .. } => {
            ("Owner overruled", format!("{}: {reason}", words::client(roster, *owner)))
        }
        What::Snapped { cause, .. } => ("Prediction snapped", cause.clone()),
        What::Fault { fault, .. } => ("Model fault", fault.clone()),
        What::Stalled { seconds } => ("Stalled", format!("no update for {}", words::duration(*seconds))),
        What::ClockReset => ("Clock reset", "shared time was measured afresh".into()),
        What::Disconnected { client, reason } => {
            ("Disconnected", format!("{}: {reason}", words::client(roster, *client)))
        }
        What::Dropped { rows } => ("Rows not written", format!("{rows}, because the disk fell behind")),
        _ => return None,
    })
}
