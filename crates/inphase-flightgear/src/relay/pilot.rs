//! One callsign on a relay: its aircraft's path, and what it is shown of the others.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use inphase::{LocalTime, SharedTime, TokenBucket, Track, View, ViewSettings};
use tracing::debug;

use super::chat::{Command, Conversation};
use super::limits::{Credit, rate_limit};
use crate::clock::Path;
use crate::feed::{Delivery, Feed, HALF_FRAME_S, NEAR_M, REMOVED_AFTER_S, acceleration};
use crate::simulator::{Report, Simulator};
use crate::{Callsign, Datagram, Error, Position};

/// FlightGear sends 10 by default, and never more than one a frame.
const DATAGRAMS_PER_S: f64 = 60.0;
/// FlightGear's usual send period. With much more, its own lag correction would no longer trust the stamps.
const LEAD_S: f64 = 0.1;
/// Two of the longest round trips' halves, the lead, and jitter.
const BRIDGING_LIMIT: Duration = Duration::from_millis(1500);
/// When a pilot's credit is low, a far aircraft is shown this often.
const THINNED_INTERVAL_S: f64 = 1.0;

#[derive(Debug)]
pub(super) struct Pilot {
    pub address: SocketAddr,
    simulator: Simulator,
    /// `None` if it gets datagrams unchanged.
    round_trip: Option<Duration>,
    /// Half of the last round trip that it had.
    one_way: Duration,
    /// On the relay's clock.
    track: Track,
    datagram_limit: TokenBucket,
    credit: Credit,
    conversation: Conversation,
    /// The aircraft that it may be holding, and when each was last sent.
    shown: BTreeMap<Callsign, (Feed, LocalTime)>,
}

impl Pilot {
    pub fn new(
        address: SocketAddr,
        position: Position,
        length: usize,
        round_trip: Option<Duration>,
        now: LocalTime,
    ) -> Self {
        let mut pilot = Self {
            address,
            simulator: Simulator::new(Path::INTERNET, position, now),
            round_trip,
            one_way: round_trip.unwrap_or_default() / 2,
            track: new_track(),
            datagram_limit: rate_limit(DATAGRAMS_PER_S),
            credit: Credit::default(),
            conversation: Conversation::default(),
            shown: BTreeMap::new(),
        };
        pilot.credit.earn(length, 0.0);
        pilot.take_report(pilot.simulator.report, now);
        pilot
    }

    pub fn position(&self) -> &Position {
        &self.simulator.position
    }

    pub fn silence_s(&self, now: LocalTime) -> f64 {
        now.secs_since(self.simulator.last_heard)
    }

    pub fn count_datagram(&mut self, now: LocalTime) -> Result<(), Error> {
        self.datagram_limit.try_spend(1.0, now).then_some(()).ok_or(Error::Limit("datagrams a second"))
    }

    /// Takes in a position that was `length` bytes long. Returns whether it is news.
    pub fn hear(&mut self, position: Position, length: usize, now: LocalTime) -> bool {
        self.credit.earn(length, self.silence_s(now));
        let is_news = self.simulator.hear(position, now);
        if is_news {
            self.take_report(self.simulator.report, now);
        }
        is_news
    }

    /// Obeys a command in the pilot's chat, and answers it.
    pub fn converse(&mut self, now: LocalTime, out: &mut Vec<Datagram>) {
        if let Some(Command::RoundTrip(round_trip)) = self.conversation.listen(&self.simulator.position, now)
        {
            debug!(callsign = %self.position().callsign, ?round_trip, "round trip set");
            (self.round_trip, self.one_way) = (round_trip, round_trip.map_or(self.one_way, |time| time / 2));
            self.simulator.upset();
            self.take_report(Report { abrupt: true, ..self.simulator.report }, now);
        }
        let answer = self.conversation.answer(self.position(), now);
        out.extend(answer.and_then(|answer| self.pass_on(&answer.encode())));
    }

    pub fn sees(&self, other: &Self) -> bool {
        other.address != self.address
            && !other.position().callsign.is_observer()
            && self.range_to_m(other) < self.position().range_m()
    }

    /// The datagram for this pilot, unchanged, if its credit allows.
    pub fn pass_on(&mut self, datagram: &[u8]) -> Option<Datagram> {
        self.credit
            .try_spend([datagram.len()])
            .then(|| Datagram { to: self.address, bytes: datagram.to_vec() })
    }

    /// Sends on the `datagram` that has just come from `sender`.
    pub fn show(
        &mut self,
        sender: &Self,
        datagram: &[u8],
        is_news: bool,
        now: LocalTime,
        out: &mut Vec<Datagram>,
    ) {
        let callsign = sender.position().callsign;
        let last_sent = self.shown.get(&callsign).map(|(_, sent)| *sent);
        let recent = last_sent.is_some_and(|sent| now.secs_since(sent) < THINNED_INTERVAL_S);
        if recent && self.credit.is_low() && self.range_to_m(sender) > NEAR_M {
            return;
        }
        let mut feed = self.shown.get(&callsign).map(|(feed, _)| feed.clone()).unwrap_or_default();
        let mut datagrams = Vec::new();
        match self.round_trip {
            None => datagrams.push(Datagram { to: self.address, bytes: datagram.to_vec() }),
            Some(round_trip) if is_news => {
                let answered = now + round_trip;
                let delivery = Delivery { to: self.address, answered, wait_s: HALF_FRAME_S, lead_s: LEAD_S };
                let mut position = sender.predicted((now + self.one_way).plus_secs(LEAD_S));
                feed.send(&mut position, &self.simulator, delivery, &mut datagrams);
            }
            Some(_) => return,
        }
        if self.credit.try_spend(datagrams.iter().map(|datagram| datagram.bytes.len())) {
            out.append(&mut datagrams);
            self.shown.insert(callsign, (feed, now));
        }
    }

    /// Another pilot has left. Its feed outlasts it for a moment, as its aircraft does in FlightGear.
    pub fn note_departure(&mut self, now: LocalTime) {
        self.shown.retain(|_, (_, sent)| now.secs_since(*sent) <= REMOVED_AFTER_S);
    }

    fn take_report(&mut self, report: Report, now: LocalTime) {
        if report.abrupt {
            self.track = new_track();
        }
        // The codec has refused any motion that the track would.
        self.track.push(shared(report.time - self.one_way), report.motion_after(0.0), shared(now)).ok();
        // Sampling drops old states, and prepares one forecast for all the viewers.
        self.track.sample(shared(now));
    }

    fn predicted(&self, time: LocalTime) -> Position {
        let (mut position, time) = (self.position().clone(), shared(time));
        if let Some(estimate) = self.track.estimate(time) {
            position.set_motion(estimate.body(), acceleration(time, |time| self.track.estimate(time)));
        }
        position
    }

    fn range_to_m(&self, other: &Self) -> f64 {
        self.position().position.distance(other.position().position)
    }
}

fn new_track() -> Track {
    let mut settings = ViewSettings::default();
    settings.bridging_limit = BRIDGING_LIMIT;
    Track::with_settings(View::Present, &settings, &[]).expect("the settings are in range")
}

/// The relay's clock is the one that its pilots share.
fn shared(time: LocalTime) -> SharedTime {
    SharedTime::from_nanos(time.as_nanos())
}
