//! Everything that is due to happen, in order of true time.

use std::collections::BTreeMap;

use super::PeerId;
use super::connection::{Direction, Segment};

pub(super) enum Event {
    /// A datagram reaches the end of a client's link.
    Datagram(PeerId, Direction, Vec<u8>),
    /// A part of the reliable stream does.
    Segment(PeerId, Direction, Segment),
    /// A lost part is sent again.
    Resend(PeerId, Direction, Segment),
    /// The end of a client's link that this direction leads to has heard nothing for too long.
    IdleTimeout(PeerId, Direction),
    Thaw(PeerId),
    Timeout(PeerId),
    Frame(PeerId),
}

/// An event's place in the order. Of those at one instant, frames come last, and see what has just arrived.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    /// The bits of a time that is not negative sort as the time does.
    time_bits: u64,
    is_frame: bool,
    serial: u64,
}

impl Ticket {
    pub fn time_s(self) -> f64 {
        f64::from_bits(self.time_bits)
    }
}

#[derive(Default)]
pub(super) struct Agenda {
    events: BTreeMap<Ticket, Event>,
    serial: u64,
    now_s: f64,
}

impl Agenda {
    pub fn now_s(&self) -> f64 {
        self.now_s
    }

    pub fn add(&mut self, at_s: f64, event: Event) -> Ticket {
        self.serial += 1;
        let time_bits = at_s.max(self.now_s).abs().to_bits();
        let ticket = Ticket { time_bits, is_frame: matches!(event, Event::Frame(_)), serial: self.serial };
        self.events.insert(ticket, event);
        ticket
    }

    /// Cancels the event in `slot`, and puts this one there if it has a time.
    pub fn replace(&mut self, slot: &mut Option<Ticket>, at_s: Option<f64>, event: Event) {
        if let Some(ticket) = slot.take() {
            self.events.remove(&ticket);
        }
        *slot = at_s.map(|at_s| self.add(at_s, event));
    }

    /// Moves time on to the next event, or to `until_s` if there is none by then.
    pub fn advance(&mut self, until_s: f64) -> Option<Event> {
        let Some(next) = self.events.first_entry().filter(|next| next.key().time_s() <= until_s) else {
            self.now_s = self.now_s.max(until_s);
            return None;
        };
        self.now_s = next.key().time_s();
        Some(next.remove())
    }
}
