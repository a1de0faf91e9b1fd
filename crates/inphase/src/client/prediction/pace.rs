//! How far ahead of the server a client runs.
//!
//! The lead covers the slowest recent transit, one frame, and enough repeats to outlast the measured loss.
//! Transit comes from the server's reports, paired with when each move was sent, so it does not depend on the
//! lead in force and there is no feedback loop to ring.

use std::collections::VecDeque;

use super::eased::Eased;
use crate::model::{Moment, TickClock};
use crate::protocol::InputReport;
use crate::time::{ClockStats, SharedTime};

/// Covers rounding and the clock's slew between reports.
const SAFETY_S: f64 = 0.004;
/// The share of inputs that may lose every timely copy: one in half an hour at 60 Hz.
const ACCEPTED_MISS_RATE: f64 = 1e-5;
/// Past this many repeats, the lead costs more than the corrections that it saves.
const MAX_REPEATS: f64 = 5.0;
/// Loss is averaged over this many packets: few at first, to learn quickly, then about ten seconds' worth.
const LOSS_PACKETS: (f64, f64) = (60.0, 600.0);
/// Until the average covers this many, the loss is not known well enough to save on repeats.
const LEARNED_PACKETS: f64 = 300.0;
/// A longer frame is a hitch, and the lead does not try to cover it.
const MAX_FRAME_S: f64 = 0.1;
/// Bounds the history, and the moves that the server holds.
const MAX_LEAD_S: f64 = 4.0;
/// A lead that is short by more than this would take seconds to ease, with every input late meanwhile.
const JUMP_S: f64 = 0.1;
/// Eight seconds of packets at 60 Hz, which is the longest round trip that [`MAX_LEAD_S`] serves.
const MAX_SENT: usize = 512;
/// Long enough to remember jitter's worst, short enough to follow a link that improves.
const PEAK_SECONDS: usize = 8;

/// The highest recent value, leaving out a lone spike but following a lasting rise at once.
#[derive(Default)]
struct Peak {
    by_second: VecDeque<(i64, f64)>,
    latest: [f64; 3],
}

impl Peak {
    fn record(&mut self, now: SharedTime, value: f64) {
        let second = now.as_nanos().div_euclid(1_000_000_000);
        self.latest =
            if self.by_second.is_empty() { [value; 3] } else { [value, self.latest[0], self.latest[1]] };
        match self.by_second.back_mut() {
            Some((newest, highest)) if *newest == second => *highest = highest.max(value),
            _ => self.by_second.push_back((second, value)),
        }
        if self.by_second.len() > PEAK_SECONDS {
            self.by_second.pop_front();
        }
    }

    fn get(&self) -> Option<f64> {
        let rank = |(first, second): (f64, f64), &(_, value): &(i64, f64)| {
            (first.max(value), second.max(first.min(value)))
        };
        let (highest, runner_up) = self.by_second.iter().fold((f64::MIN, f64::MIN), rank);
        let lasting = self.latest.into_iter().fold(f64::MAX, f64::min);
        match self.by_second.len() {
            0 => None,
            1 | 2 => Some(highest),
            _ => Some(runner_up.max(lasting)),
        }
    }
}

pub(crate) struct Pace {
    tick_s: f64,
    is_leading: bool,
    lead: Eased,
    delay: Eased,
    pub wanted_delay_s: f64,
    transit: Peak,
    /// Stands in for the transit until the server reports.
    guessed_transit_s: f64,
    frame: Peak,
    loss: f64,
    packets: f64,
    lost_in_a_row: f64,
    /// The newest move of each recent packet, and the server's moment when it left.
    sent: VecDeque<(Moment, Moment)>,
}

impl Pace {
    pub fn new(tick_s: f64) -> Self {
        Self {
            tick_s,
            is_leading: false,
            lead: Eased::at(tick_s),
            delay: Eased::at(0.0),
            wanted_delay_s: 0.0,
            transit: Peak::default(),
            guessed_transit_s: 0.0,
            frame: Peak::default(),
            loss: 0.0,
            packets: LOSS_PACKETS.0,
            lost_in_a_row: 0.0,
            sent: VecDeque::new(),
        }
    }

    /// How long before the server runs a tick its input is taken.
    pub fn lead_s(&self) -> f64 {
        self.lead.seconds
    }

    /// How long after that it is run here.
    pub fn delay_s(&self) -> f64 {
        self.delay.seconds
    }

    /// How fast the simulation runs while those two ease, in seconds for each second.
    pub fn speed(&self) -> f64 {
        1.0 + self.lead.rate - self.delay.rate
    }

    pub fn transit_s(&self) -> f64 {
        self.transit.get().unwrap_or(self.guessed_transit_s).min(MAX_LEAD_S)
    }

    /// How many packets in flight should carry each move.
    pub fn copies(&self) -> u32 {
        let repeats = if self.packets < LEARNED_PACKETS { MAX_REPEATS } else { self.repeats() };
        1 + repeats.ceil().max(1.0) as u32
    }

    fn repeats(&self) -> f64 {
        (libm::log(ACCEPTED_MISS_RATE) / libm::log(self.loss.min(0.5)) - 1.0).clamp(0.0, MAX_REPEATS)
    }

    fn needed_lead_s(&self) -> f64 {
        let frame_s = self.frame.get().unwrap_or(self.tick_s);
        let needed = self.transit_s() + frame_s + self.repeats() * frame_s.max(self.tick_s) + SAFETY_S;
        needed.clamp(self.tick_s, MAX_LEAD_S)
    }

    /// Takes the whole lead at once if control is only now beginning.
    pub fn take_lead(&mut self, link: &ClockStats) {
        self.guessed_transit_s = link.round_trip.as_secs_f64() / 2.0 + 2.0 * link.jitter.as_secs_f64();
        if !std::mem::replace(&mut self.is_leading, true) {
            self.lead.seconds = self.lead.seconds.max(self.needed_lead_s());
        }
    }

    /// With nothing to send, the lead eases to one tick, which shows the present.
    pub fn advance(&mut self, now: SharedTime, frame_s: f64, link: &ClockStats, is_controlling: bool) {
        if frame_s > 0.0 {
            self.frame.record(now, frame_s.min(MAX_FRAME_S));
        }
        if is_controlling {
            self.take_lead(link);
        }
        self.is_leading = is_controlling;
        let target = if is_controlling { self.needed_lead_s() } else { self.tick_s };
        if target > self.lead_s() + JUMP_S {
            self.lead = Eased::at(target);
        }
        self.lead.approach(target, frame_s);
        // Any more delay would put the simulation behind the server's own.
        self.delay.approach(self.wanted_delay_s.min(self.lead_s() - self.tick_s), frame_s);
    }

    pub fn record_sent(&mut self, move_end: Moment, sent: Moment) {
        if self.sent.back() == Some(&(move_end, sent)) {
            return;
        }
        if self.sent.len() == MAX_SENT {
            self.sent.pop_front();
        }
        self.sent.push_back((move_end, sent));
    }

    pub fn record_report(&mut self, now: SharedTime, report: &InputReport, clock: &TickClock) {
        let sent = self.sent.iter().rfind(|(move_end, _)| *move_end == report.move_end);
        if let Some(&(_, sent)) = sent.filter(|_| !clock.is_paused()) {
            self.transit.record(now, clock.seconds(report.arrived - sent) / clock.anchor.scale);
        }
    }

    pub fn record_packet(&mut self, was_lost: bool) {
        if was_lost {
            self.lost_in_a_row += 1.0;
            return;
        }
        // No affordable lead outlasts an outage, so one counts as a single loss.
        let lost = std::mem::take(&mut self.lost_in_a_row);
        let lost = if lost > MAX_REPEATS { 1.0 } else { lost };
        self.packets = LOSS_PACKETS.1.min(self.packets + lost + 1.0);
        self.loss += (lost - (lost + 1.0) * self.loss) / self.packets;
    }

    /// Moments noted under one mapping say nothing about transit under another.
    pub fn forget_sent(&mut self) {
        self.sent.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn peak_of(values: impl IntoIterator<Item = f64>) -> f64 {
        let mut peak = Peak::default();
        for (tenths, value) in values.into_iter().enumerate() {
            peak.record(SharedTime::from_secs_f64(tenths as f64 / 10.0), value);
        }
        peak.get().unwrap()
    }

    #[test]
    fn a_lone_spike_is_ignored_but_a_repeated_or_lasting_rise_is_not() {
        assert_eq!(peak_of((0..50).map(|index| if index == 45 { 9.0 } else { 1.0 })), 1.0);
        assert_eq!(peak_of((0..50).map(|index| if index % 20 == 5 { 9.0 } else { 1.0 })), 9.0);
        assert_eq!(peak_of((0..50).map(|index| if index >= 47 { 9.0 } else { 1.0 })), 9.0);
    }

    #[test]
    fn loss_buys_repeats_and_a_clean_link_costs_none() {
        let mut pace = Pace::new(1.0 / 60.0);
        assert_eq!((pace.repeats(), pace.copies()), (0.0, 6));
        (0..240).for_each(|_| pace.record_packet(false));
        assert_eq!((pace.repeats(), pace.copies()), (0.0, 2));
        (0..2000).for_each(|packet| pace.record_packet(packet % 20 == 0));
        assert_eq!(pace.copies(), 4);
    }
}
