//! A page's one connection, with the same methods as the native dialer.

use std::time::Duration;

use bytes::BytesMut;
use inphase::{DisconnectCause, LocalTime};
use wasm_bindgen::JsValue;

use super::script::{self, Link, Report};
use super::{ServerAddress, milliseconds, now, page_time};
use crate::wire::frame::{self, Kind};
use crate::wire::{Close, Event, Outgoing};
use crate::{Error, TransportStats};

/// Far worse than any link worth testing on, and it bounds the packets that are held back.
const MAX_SIMULATED_DELAY: Duration = Duration::from_secs(10);

pub(crate) struct Dialer {
    link: Link,
    server: ServerAddress,
    phase: Phase,
    /// Less than one frame.
    unread: BytesMut,
    /// Frames that wait for the next flush.
    unsent: BytesMut,
    stats: TransportStats,
}

enum Phase {
    Opening {
        deadline: LocalTime,
    },
    Open,
    /// With the reason, until the game has been given it.
    Closed(Option<Close>),
}

impl Dialer {
    /// The reader's thread is a worker.
    pub fn connect(server: &ServerAddress, reader_thread: bool) -> Result<Self, Error> {
        frame::check_token(&server.token)?;
        if !script::has_web_transport() {
            return Err(Error::setup("this browser has no WebTransport, or the page is not on HTTPS"));
        }
        let (source, left) =
            (reader_thread.then_some(script::CARRIER_SOURCE), Close::new(DisconnectCause::Left, ""));
        let link = script::CARRY.with(|carry| Link::new(carry, source, left.code()));
        link.open(&server.origin, server.digests.clone(), server.digests_url.as_deref());
        Ok(Self {
            link,
            server: server.clone(),
            phase: Phase::Opening { deadline: now() + server.connect_timeout },
            unread: BytesMut::new(),
            unsent: BytesMut::new(),
            stats: TransportStats::default(),
        })
    }

    /// Gives what has arrived. It never fails, and it waits only where the page can be suspended.
    #[cfg_attr(not(feature = "jspi"), expect(unused_variables))]
    pub fn receive(&mut self, deadline: LocalTime, events: &mut Vec<Event>) -> Result<(), Error> {
        #[cfg(feature = "jspi")]
        if deadline > now() && !self.is_closed() {
            self.link.wait(milliseconds(deadline.duration_since(now())));
        }
        while !self.is_closed()
            && let Some(report) = self.link.take()
        {
            if let Err(why) = self.read(&report, events) {
                self.abort(&why);
            }
        }
        if matches!(self.phase, Phase::Opening { deadline } if deadline <= now()) {
            self.abort(&Close::new(DisconnectCause::TimedOut, format!("no answer from {}", self.server)));
        }
        if let Phase::Closed(why) = &mut self.phase {
            events.extend(why.take().map(Event::Closed));
        }
        Ok(())
    }

    pub fn send(&mut self, outgoing: Outgoing) {
        match outgoing {
            Outgoing::Close(why) => self.close(&why),
            _ if self.is_closed() => {}
            Outgoing::Message(bytes) => frame::encode(Kind::Message, bytes, &mut self.unsent),
            Outgoing::Datagram(bytes) => {
                // A message that came first may announce the datagram's entity.
                self.flush();
                self.link.send("datagram", bytes);
                self.note_sent(bytes.len());
            }
        }
    }

    /// The carrier holds all that the core can have waiting.
    pub fn has_room_for_message(&self) -> bool {
        true
    }

    pub fn flush(&mut self) {
        if !self.unsent.is_empty() {
            self.link.send("stream", &self.unsent);
            self.note_sent(self.unsent.len());
            self.unsent.clear();
        }
    }

    /// A browser hides its packets, so these count datagrams and pieces of the stream.
    pub fn stats(&self) -> TransportStats {
        self.stats
    }

    /// Sends the reason behind the last messages. The carrier sees them off, so this does not wait.
    pub fn close(&mut self, why: &Close) {
        if !matches!(self.phase, Phase::Open) {
            return self.abort(why);
        }
        let (kind, body) = why.to_frame();
        frame::encode(kind, &body, &mut self.unsent);
        self.flush();
        self.link.close(why.code(), frame::shorten_reason(&why.reason));
        self.phase = Phase::Closed(Some(why.clone()));
    }

    /// Closes now, dropping whatever is unsent.
    pub fn abort(&mut self, why: &Close) {
        if !self.is_closed() {
            self.link.abort(why.code(), frame::shorten_reason(&why.reason));
            self.unsent.clear();
            self.phase = Phase::Closed(Some(why.clone()));
        }
    }

    pub fn set_arrival_callback(&self, callback: &JsValue) {
        self.link.set_on_arrival(callback);
    }

    pub fn impair(&self, round_trip: Duration, jitter: Duration, loss_percent: f64) -> Result<(), Error> {
        if round_trip.max(jitter) > MAX_SIMULATED_DELAY || !(0.0..=100.0).contains(&loss_percent) {
            return Err(Error::setup(
                "a simulated link may add at most 10 s, and lose from 0 to 100 percent",
            ));
        }
        self.link.impair(milliseconds(round_trip), milliseconds(jitter), loss_percent);
        Ok(())
    }

    fn is_closed(&self) -> bool {
        matches!(self.phase, Phase::Closed(_))
    }

    /// The error is why the connection is over.
    fn read(&mut self, report: &Report, events: &mut Vec<Event>) -> Result<(), Close> {
        let arrived = page_time(report.time_ms());
        match report.kind().as_str() {
            "opened" => {
                frame::encode(Kind::Token, self.server.token.as_bytes(), &mut self.unsent);
                self.phase = Phase::Open;
                events.push(Event::Opened { subject: None });
            }
            "datagram" => events.push(Event::Datagram { bytes: self.take_bytes(report).into(), arrived }),
            "stream" => {
                let bytes = self.take_bytes(report);
                self.unread.extend_from_slice(&bytes);
                return self.read_frames(arrived, events);
            }
            "closed" => {
                let why = Close::from_code(report.close_code().into(), report.reason().as_bytes());
                return Err(if why.reason.is_empty() {
                    Close::new(why.cause, "the connection ended")
                } else {
                    why
                });
            }
            "refused" => return Err(Close::new(DisconnectCause::Refused, report.reason())),
            "failed" if matches!(self.phase, Phase::Opening { .. }) => {
                // A browser keeps the cause from the page.
                let reason = format!(
                    "could not connect to {}: it is not running, its certificate is not trusted, or it does not allow \
                     this page's origin ({})",
                    self.server,
                    report.reason()
                );
                return Err(Close::new(DisconnectCause::ConnectionLost, reason));
            }
            _ => return Err(Close::from_code(0, report.reason().as_bytes())),
        }
        Ok(())
    }

    fn read_frames(&mut self, arrived: LocalTime, events: &mut Vec<Event>) -> Result<(), Close> {
        let violation = |problem| Close::new(DisconnectCause::ProtocolError, problem);
        let expected = [Kind::Message, Kind::Close, Kind::CloseWithCode];
        while let Some((kind, bytes)) = frame::decode(&mut self.unread, &expected).map_err(violation)? {
            if kind != Kind::Message {
                return Err(Close::from_last_frame(kind, &bytes));
            }
            events.push(Event::Message { bytes, arrived });
        }
        Ok(())
    }

    fn take_bytes(&mut self, report: &Report) -> Vec<u8> {
        let bytes = report.bytes();
        self.stats.packets_received += 1;
        self.stats.bytes_received += bytes.len() as u64;
        bytes
    }

    fn note_sent(&mut self, bytes: usize) {
        self.stats.packets_sent += 1;
        self.stats.bytes_sent += bytes as u64;
    }
}
