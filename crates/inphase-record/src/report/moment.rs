//! One of a report's worst moments, in words.

use std::fmt;

use super::cause::Cause;

/// One of the worst moments of a recording. It displays as a few sentences on what jumped and why.
#[derive(Clone, Debug)]
pub struct Moment {
    time_s: f64,
    text: String,
}

impl Moment {
    pub(super) fn new(time_s: f64, headline: &str, peer: &str, cause: &Cause) -> Self {
        let text = format!("{headline} on {peer}. {}: {}", cause.cause, cause.explanation);
        // A name from a recording must not drive a terminal.
        Self { time_s, text: text.replace(char::is_control, "\u{fffd}") }
    }

    /// When it happened, from the recording's start.
    pub fn time_s(&self) -> f64 {
        self.time_s
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
