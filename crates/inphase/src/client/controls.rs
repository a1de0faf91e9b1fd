//! An owner's controls: smoothed here, and relayed to the server more often than poses are.

use std::time::Duration;

use super::Client;
use crate::time::LocalTime;
use crate::wire::{Control, Upstream};

/// Unchanged controls are repeated for this long in case of loss. After that, the states carry them.
const REPEAT_FOR: Duration = Duration::from_millis(250);
/// A control this close to where the pilot holds it has arrived; it is below one step of a 0 to 1 signal.
const SETTLED: f64 = 1e-4;

/// When controls are to be sent.
#[derive(Debug, Default)]
pub(super) struct ControlRelay {
    changed: LocalTime,
    pub due: Option<LocalTime>,
    /// Where to go on from when there are more controls than a datagram takes.
    cursor: usize,
}

impl ControlRelay {
    pub fn note_change(&mut self, now: LocalTime) {
        let clock_stepped_back = now < self.changed;
        self.changed = now;
        self.due = self.due.filter(|_| !clock_stepped_back).or(Some(now));
    }
}

impl Client {
    pub(super) fn smooth_controls(&mut self, elapsed_s: f64) {
        for tenure in self.tenures.values_mut() {
            let signals = &self.catalog.format(tenure.log.newest().kind).kind.signals;
            for ((signal, value), &held) in
                signals.iter().zip(&mut tenure.author.signals).zip(&tenure.held_controls)
            {
                let Some(time_constant) = signal.smoothing.filter(|_| *value != held) else { continue };
                let fraction =
                    1.0 - libm::exp(-elapsed_s.max(0.0) / time_constant.as_secs_f64().max(f64::MIN_POSITIVE));
                let eased = signal.range.blend(*value, held, fraction);
                *value = if (eased - held).abs() < SETTLED { held } else { eased };
                self.sender.controls.note_change(self.frame_time);
            }
        }
    }

    pub(super) fn collect_controls(&mut self, now: LocalTime, controls: &mut Vec<Control>) {
        for (&entity, tenure) in &self.tenures {
            let signals = &self.catalog.format(tenure.log.newest().kind).kind.signals;
            let relayed =
                signals.iter().enumerate().filter(|(_, signal)| signal.smoothing.is_some() && !signal.local);
            controls.extend(relayed.map(|(index, signal)| {
                Control::new(entity, index, signal.range, tenure.author.signals[index])
            }));
        }
        let relay = &mut self.sender.controls;
        if controls.len() > Upstream::MAX_CONTROLS {
            relay.cursor = (relay.cursor + Upstream::MAX_CONTROLS) % controls.len();
            controls.rotate_left(relay.cursor);
            controls.truncate(Upstream::MAX_CONTROLS);
        }
        relay.due = (now < relay.changed + REPEAT_FOR).then(|| now + self.config.control_interval);
    }
}
