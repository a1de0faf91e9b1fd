//! The `/rtt` command in a pilot's chat, and the answer. Only an aircraft can chat, so a phantom one answers.

use std::time::Duration;

use inphase::{Geodetic, LocalTime};

use super::config::MAX_ROUND_TRIP;
use crate::{Callsign, ModelPath, Position, Properties};

const PREFIX: &str = "/rtt";
/// FlightGear looks for chat once a second, and first has to add the phantom to its list.
const ANSWER_FOR: Duration = Duration::from_secs(4);
/// Underground, and so out of sight.
const PHANTOM_HEIGHT_M: f64 = -5000.0;

pub(super) fn server_callsign() -> Callsign {
    Callsign::truncated(b"inphase")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Command {
    /// `None` asks for datagrams unchanged.
    RoundTrip(Option<Duration>),
    NotUnderstood,
}

impl Command {
    /// `None` for ordinary chat.
    fn parse(chat: &[u8]) -> Option<Self> {
        let chat = String::from_utf8_lossy(chat).to_ascii_lowercase();
        let argument = chat.trim().strip_prefix(PREFIX)?.trim_start_matches([' ', '=', ':']);
        if argument == "off" {
            return Some(Self::RoundTrip(None));
        }
        let milliseconds = argument.trim_end_matches("ms").trim_end().parse::<f64>().ok();
        let time =
            milliseconds.and_then(|milliseconds| Duration::try_from_secs_f64(milliseconds / 1000.0).ok());
        Some(
            time.filter(|time| *time <= MAX_ROUND_TRIP)
                .map_or(Self::NotUnderstood, |time| Self::RoundTrip(Some(time))),
        )
    }

    fn answer(self) -> String {
        match self {
            Self::RoundTrip(Some(time)) => {
                format!("Your round trip is now {:.0} ms.", time.as_secs_f64() * 1000.0)
            }
            Self::RoundTrip(None) => "You now see others without correction.".into(),
            Self::NotUnderstood => {
                "Say /rtt and your ping from 0 to 1000, as in /rtt 150, or /rtt off.".into()
            }
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Conversation {
    /// The command in the last datagram. FlightGear repeats each line of chat for ten seconds.
    heard: Option<Command>,
    answering: Option<(Command, LocalTime)>,
}

impl Conversation {
    /// The command that `position` carries, if it is a new one.
    pub fn listen(&mut self, position: &Position, now: LocalTime) -> Option<Command> {
        let command = position.properties.chat().and_then(|chat| Command::parse(&chat));
        let fresh = command.filter(|_| command != self.heard);
        self.heard = command;
        fresh.inspect(|command| self.answering = Some((*command, now + ANSWER_FOR)))
    }

    /// The phantom, while it has something to say to the pilot at `position`.
    pub fn answer(&self, position: &Position, now: LocalTime) -> Option<Position> {
        let (command, _) = self.answering.filter(|(_, until)| now < *until)?;
        let mut phantom = Position::new(server_callsign(), ModelPath::truncated(b"Models/Geometry/null.ac"));
        phantom.position =
            Geodetic { height_m: PHANTOM_HEIGHT_M, ..Geodetic::from_ecef(position.position) }.to_ecef();
        phantom.time_s = position.time_s;
        phantom.properties = Properties::saying(&command.answer()).ok()?;
        Some(phantom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_read_as_people_type_it() {
        let parse = |chat: &str| Command::parse(chat.as_bytes());
        for chat in ["/rtt 150", " /RTT  150ms ", "/rtt=150", "/rtt150", "/rtt: 150.0 ms"] {
            assert_eq!(parse(chat), Some(Command::RoundTrip(Some(Duration::from_millis(150)))), "{chat}");
        }
        for chat in ["/rtt", "/rtt -1", "/rtt 1001", "/rtt nan", "/rtt 1e99", "/rtt fast"] {
            assert_eq!(parse(chat), Some(Command::NotUnderstood), "{chat}");
        }
        assert_eq!((parse("/rtt Off"), parse("my /rtt 150")), (Some(Command::RoundTrip(None)), None));
    }
}
