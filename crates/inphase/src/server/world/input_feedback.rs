//! What one client is told about the timing of its moves, from which it sets its lead.

use std::time::Duration;

use crate::model::Moment;
use crate::protocol::InputReport;
use crate::time::SharedTime;

const REPORT_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
pub(crate) struct InputFeedback {
    pub late_inputs: u64,
    /// The newest moment whose checksum matched.
    pub confirmed: Moment,
    /// The least early packet since the last report: its newest move, and the moment that it arrived.
    least_early: Option<(Moment, Moment)>,
    reported: Option<SharedTime>,
}

impl InputFeedback {
    pub fn note_packet(&mut self, move_end: Moment, arrived: Moment) {
        let packets = self.least_early.into_iter().chain([(move_end, arrived)]);
        self.least_early = packets.min_by_key(|&(move_end, arrived)| move_end - arrived);
    }

    pub fn poll_report(&mut self, now: SharedTime) -> Option<InputReport> {
        if self.reported.is_some_and(|then| (then..then + REPORT_INTERVAL).contains(&now)) {
            return None;
        }
        let (move_end, arrived) = self.least_early.take()?;
        self.reported = Some(now);
        Some(InputReport { move_end, arrived, late_inputs: self.late_inputs, confirmed: self.confirmed })
    }
}
