//! A browser's connection: one WebTransport session, inside which it speaks as a native client does.
//!
//! The session answers the request, finds the page's message stream among HTTP/3's own, and carries the close. Tokens,
//! limits and messages are the connection's business, and the same for both kinds of client.

mod certificates;
mod http3;
mod qpack;
mod streams;

use std::time::Duration;

use bytes::Bytes;
use inphase::{DisconnectCause, LocalTime};
use quinn_proto::{Connection, Dir, Side, StreamId, VarInt};
use wtransport_proto::datagram::Datagram;
use wtransport_proto::error::ErrorCode;
use wtransport_proto::ids::{QStreamId, StatusCode};
use wtransport_proto::session::SessionRequest;

pub(crate) use self::certificates::{BrowserCertificates, Calendar};
use self::http3::{RequestReader, Said};
use self::streams::IncomingStreams;
use super::stream::{self, FrameStream, violation};
use super::{Close, frame};
use crate::Origins;
use crate::clock::instant;

/// Names the framing on the streams, as the application protocol does for a native client.
const PATH: &str = "/inphase/1";
/// How long the last words on the request stream get to arrive, in either direction.
const LAST_WORDS_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
enum State {
    AwaitingRequest,
    Accepted,
    /// A response has said no. Closing QUIC at once would lose it.
    Refused,
    /// The browser has ended the session, so there is nothing more to tell it.
    Abandoned,
    Ended,
}

pub(super) struct Session {
    state: State,
    request_stream: Option<StreamId>,
    request: RequestReader,
    streams: IncomingStreams,
    /// When to stop waiting for the browser to end the session or, once we have, the connection.
    deadline: Option<LocalTime>,
}

impl Session {
    /// Sends the server's settings, which a browser waits for. They can go before the handshake is over.
    pub fn start(quic: &mut Connection) -> Self {
        // A peer that leaves no room for them is no browser, and is dropped when its time to be admitted is up.
        if let Some(control) = quic.streams().open(Dir::Uni) {
            write_whole(quic, control, &http3::control_stream());
        }
        Self {
            state: State::AwaitingRequest,
            request_stream: None,
            request: RequestReader::default(),
            streams: IncomingStreams::default(),
            deadline: None,
        }
    }

    pub fn is_accepted(&self) -> bool {
        self.state == State::Accepted
    }

    /// Gives `messages` the page's stream, once that has come.
    pub fn read_streams(&mut self, quic: &mut Connection, messages: &mut FrameStream) -> Result<(), Close> {
        if let Some(id) = self.streams.read(quic)? {
            messages.read_from(id);
        }
        Ok(())
    }

    /// Answers the request, and returns the reason if the session is refused or the browser has ended it.
    pub fn read_request(&mut self, quic: &mut Connection, origins: &Origins) -> Result<(), Close> {
        self.request_stream = self.request_stream.or_else(|| quic.streams().accept(Dir::Bi));
        let Some(id) = self.request_stream else { return Ok(()) };
        loop {
            match (self.request.pop().map_err(violation)?, self.state) {
                (Some(Said::Close(close)), _) => {
                    self.state = State::Abandoned;
                    let (code, reason) = (close.error_code().into_inner(), close.reason().as_bytes());
                    return Err(Close::from_peer(code, reason, Side::Server));
                }
                (Some(Said::Request(request)), State::AwaitingRequest) => {
                    self.answer(quic, id, judge(&request, origins))?;
                }
                (Some(Said::OtherRequest), State::AwaitingRequest) => {
                    let why = violation("the request is not for WebTransport");
                    self.answer(quic, id, Err((StatusCode::NOT_FOUND, why)))?;
                }
                (Some(_), _) => return Err(violation("received a second request")),
                (None, _) => match stream::read_chunk(quic, id, usize::MAX) {
                    Ok(Some(chunk)) => self.request.push(&chunk),
                    Ok(None) => return Ok(()),
                    Err(_) => {
                        self.state = State::Abandoned;
                        return Err(Close::new(DisconnectCause::ConnectionLost, "the page has gone"));
                    }
                },
            }
        }
    }

    /// A browser resets the session's streams as it closes, and its reason may be a packet behind.
    pub fn expect_close(&mut self, now: LocalTime) {
        self.deadline.get_or_insert(now + LAST_WORDS_TIMEOUT);
    }

    /// Tells the browser why, if it can still be told, and closes QUIC now or at the [`deadline`](Self::deadline).
    pub fn end(&mut self, now: LocalTime, quic: &mut Connection, why: &Close) {
        let has_last_words = match (std::mem::replace(&mut self.state, State::Ended), self.request_stream) {
            (State::Ended, _) => return,
            (State::Accepted, Some(id)) => {
                let capsule = http3::close_capsule(why.code().into(), frame::encode_reason(&why.reason));
                write_whole(quic, id, &capsule) && quic.send_stream(id).finish().is_ok()
            }
            (State::Refused, Some(id)) => quic.send_stream(id).finish().is_ok(),
            _ => false,
        };
        self.deadline = Some(now + LAST_WORDS_TIMEOUT);
        if !has_last_words {
            self.hang_up(now, quic);
        }
    }

    pub fn deadline(&self) -> Option<LocalTime> {
        self.deadline
    }

    pub fn hang_up(&mut self, now: LocalTime, quic: &mut Connection) {
        self.state = State::Ended;
        self.deadline = None;
        let code = VarInt::from_u32(ErrorCode::NoError.to_code().into_inner() as u32);
        quic.close(instant(now), code, Bytes::new());
    }

    fn answer(
        &mut self,
        quic: &mut Connection,
        id: StreamId,
        verdict: Result<(), (StatusCode, Close)>,
    ) -> Result<(), Close> {
        let status = verdict.as_ref().map_or_else(|&(status, _)| status, |()| StatusCode::OK);
        if !write_whole(quic, id, &http3::response(status)) {
            return Err(violation("the browser takes no response"));
        }
        self.state = if verdict.is_ok() { State::Accepted } else { State::Refused };
        verdict.map_err(|(_, why)| why)
    }
}

/// The server's message stream, which starts by naming the session.
pub(super) fn message_stream() -> FrameStream {
    FrameStream::with_header(http3::message_stream_header())
}

pub(super) fn wrap_datagram(payload: &[u8]) -> Bytes {
    let datagram = Datagram::new(QStreamId::from_session_id(http3::session()), payload);
    let mut bytes = vec![0; datagram.write_size()];
    datagram.write(&mut bytes).expect("the buffer is of its size");
    bytes.into()
}

/// `None` if it is not the session's.
pub(super) fn unwrap_datagram(bytes: &Bytes) -> Option<Bytes> {
    let datagram = Datagram::read(bytes).ok()?;
    (datagram.qstream_id().into_session_id() == http3::session()).then(|| bytes.slice_ref(datagram.payload()))
}

/// A request with no origin is from a program, which could as well have come as a native client.
fn judge(request: &SessionRequest, origins: &Origins) -> Result<(), (StatusCode, Close)> {
    if let Some(origin) = request.origin().filter(|origin| !origins.allows(origin)) {
        let reason = format!("pages from {} are not allowed", frame::decode_reason(origin.as_bytes()));
        return Err((StatusCode::FORBIDDEN, Close::new(DisconnectCause::Unauthorised, reason)));
    }
    if request.path().split('?').next() != Some(PATH) {
        let reason = format!("the URL's path must be {PATH}");
        return Err((StatusCode::NOT_FOUND, Close::new(DisconnectCause::WrongVersion, reason)));
    }
    Ok(())
}

/// Returns whether flow control took all of it.
fn write_whole(quic: &mut Connection, id: StreamId, bytes: &[u8]) -> bool {
    quic.send_stream(id).write(bytes) == Ok(bytes.len())
}
