//! Spreads each change of an aircraft's real-valued properties over the time until the next one.
//!
//! FlightGear blends properties from one datagram to the next. A bridge feeds it several datagrams for each one that
//! the pilot sent, so with the list passed on as it is, a control surface would move in one and hold for the rest.

use inphase::LocalTime;

use crate::Properties;

/// A change takes this many of the sender's intervals, so that it is still under way when the next comes late.
const INTERVALS: f64 = 1.5;
/// For FlightGear's usual ten a second. The rate of a parked aircraft reads higher, as the server confirms its pose.
const MIN_SPAN_S: f64 = INTERVALS / 10.0;
/// For a sender that is very slow, or whose rate is not yet known.
const MAX_SPAN_S: f64 = 0.5;

/// The list that an aircraft's properties are on their way to.
#[derive(Debug, Default)]
pub(super) struct Easing {
    target: Properties,
    reached_at: LocalTime,
}

impl Easing {
    /// Heads for `list` from the instant `since`, if it is a new one.
    pub fn aim(&mut self, list: Properties, since: LocalTime, sender_rate_hz: f64) {
        if list != self.target {
            let span_s = (INTERVALS / sender_rate_hz).clamp(MIN_SPAN_S, MAX_SPAN_S);
            *self = Self { target: list, reached_at: since.plus_secs(span_s) };
        }
    }

    /// The list for `now`, when `shown` was the list for `since`.
    pub fn advance(&self, shown: &Properties, since: LocalTime, now: LocalTime) -> Properties {
        if now >= self.reached_at {
            return self.target.clone();
        }
        self.target.blended_from(shown, now.secs_since(since) / self.reached_at.secs_since(since))
    }
}
