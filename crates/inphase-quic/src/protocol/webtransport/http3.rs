//! The few pieces of HTTP/3 that open and close a session, as bytes. `wtransport-proto` does the encoding.

use std::borrow::Cow;

use bytes::{Buf, BytesMut};
use wtransport_proto::bytes::{BytesReader, BytesWriter};
use wtransport_proto::capsule::Capsule;
use wtransport_proto::capsule::capsules::CloseWebTransportSession;
use wtransport_proto::frame::{Frame, FrameKind};
use wtransport_proto::headers::Headers;
use wtransport_proto::ids::{SessionId, StatusCode, StreamId};
use wtransport_proto::session::{SessionRequest, SessionResponse};
use wtransport_proto::settings::Settings;
use wtransport_proto::stream_header::StreamHeader;
use wtransport_proto::varint::VarInt;

use super::qpack::has_short_integers;

/// The library's limit on a frame. A browser's request, which has no cookies, takes about 200.
const MAX_FRAME_BYTES: u64 = 4096;
const CLOSE_CAPSULE: u32 = 0x2843;
/// Safari follows drafts 13 and 14, and the library only 2 and 7. These are their limits for a session: one at a time,
/// with no bound on data or unidirectional streams but QUIC's own.
const SAFARI_SETTINGS: [(u32, u64); 4] =
    [(0x14e9_cd29, 1), (0x2b61, 1 << 60), (0x2b64, 1 << 60), (0x2b65, 1)];

/// A browser may open one request stream, so this is the only session that there can be.
pub(super) fn session() -> SessionId {
    SessionId::try_from_session_stream(StreamId::new(VarInt::from_u32(0)))
        .expect("stream 0 is a client's request")
}

/// All that the server ever sends on its control stream.
pub(super) fn control_stream() -> Vec<u8> {
    let settings = Settings::builder()
        .enable_connect_protocol()
        .enable_h3_datagrams()
        .enable_webtransport()
        .webtransport_max_sessions(VarInt::from_u32(1))
        .build();
    let mut payload = settings.generate_frame().payload().to_vec();
    for (id, value) in SAFARI_SETTINGS {
        put_varint(&mut payload, id.into());
        put_varint(&mut payload, value);
    }
    [stream_header(&StreamHeader::new_control()), frame(&Frame::new_settings(payload.into()))].concat()
}

/// What comes before the first of our own frames.
pub(super) fn message_stream_header() -> Vec<u8> {
    stream_header(&StreamHeader::new_webtransport(session()))
}

pub(super) fn response(status: StatusCode) -> Vec<u8> {
    let mut response = SessionResponse::with_status_code(status);
    // Browsers that follow draft 2 look for it.
    response.add("sec-webtransport-http3-draft", "draft02");
    frame(&response.headers().generate_frame())
}

pub(super) fn close_capsule(code: u32, reason: &[u8]) -> Vec<u8> {
    let mut capsule = Vec::new();
    put_varint(&mut capsule, CLOSE_CAPSULE.into());
    put_varint(&mut capsule, (size_of::<u32>() + reason.len()) as u64);
    capsule.extend(code.to_be_bytes().iter().chain(reason));
    frame(&Frame::new_data(capsule.into()))
}

/// What a browser says on its request stream.
#[derive(Debug)]
pub(super) enum Said {
    Request(SessionRequest),
    /// Such as a GET, from someone who typed the server's URL.
    OtherRequest,
    Close(CloseWebTransportSession),
}

/// Reads a request stream. Frames and capsules of unknown kinds are passed over, as HTTP/3 requires.
#[derive(Default)]
pub(super) struct RequestReader {
    /// Less than one frame, plus the last chunk read.
    frames: BytesMut,
    /// The same for capsules, which need not line up with the frames that carry them.
    capsules: BytesMut,
}

impl RequestReader {
    pub fn push(&mut self, chunk: &[u8]) {
        self.frames.extend_from_slice(chunk);
    }

    pub fn pop(&mut self) -> Result<Option<Said>, &'static str> {
        loop {
            if let Some(capsule) = take_item(&mut self.capsules)? {
                let carrier = Frame::new_data(Cow::Borrowed(&capsule));
                let Some(capsule) = Capsule::with_frame(&carrier) else { continue };
                let close = CloseWebTransportSession::with_capsule(&capsule);
                return close.map(|close| Some(Said::Close(close))).map_err(|_| "received a malformed close");
            }
            let Some(bytes) = take_item(&mut self.frames)? else { return Ok(None) };
            let Ok(Some(frame)) = Frame::read(&mut &bytes[..]) else { continue };
            match frame.kind() {
                FrameKind::Headers => return read_request(&frame).map(Some),
                FrameKind::Data => self.capsules.extend_from_slice(frame.payload()),
                FrameKind::Exercise(_) => {}
                FrameKind::Settings | FrameKind::WebTransport => {
                    return Err("received an HTTP/3 frame that has no place in a request");
                }
            }
        }
    }
}

fn read_request(frame: &Frame) -> Result<Said, &'static str> {
    let Some(Ok(headers)) = has_short_integers(frame.payload()).then(|| Headers::with_frame(frame)) else {
        return Err("received malformed HTTP/3 headers");
    };
    Ok(SessionRequest::try_from(headers).map_or(Said::OtherRequest, Said::Request))
}

/// Takes one whole frame or capsule, if it has all come. Each is a type, a length and a value.
fn take_item(stream: &mut BytesMut) -> Result<Option<BytesMut>, &'static str> {
    let mut rest = &stream[..];
    let Some(length) = rest.get_varint().and_then(|_| rest.get_varint()).map(VarInt::into_inner) else {
        return Ok(None);
    };
    if length > MAX_FRAME_BYTES {
        return Err("received an oversized HTTP/3 frame");
    }
    let total = stream.len() - rest.remaining() + length as usize;
    Ok((total <= stream.len()).then(|| stream.split_to(total)))
}

fn frame(frame: &Frame) -> Vec<u8> {
    let mut bytes = Vec::new();
    frame.write(&mut bytes).expect("a vector grows");
    bytes
}

fn stream_header(header: &StreamHeader) -> Vec<u8> {
    let mut bytes = Vec::new();
    header.write(&mut bytes).expect("a vector grows");
    bytes
}

fn put_varint(bytes: &mut Vec<u8>, value: u64) {
    bytes.put_varint(VarInt::try_from_u64(value).expect("ours are under 2^62")).expect("a vector grows");
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use wtransport_proto::settings::SettingId;

    use super::*;

    fn read(bytes: &[u8]) -> Result<Option<Said>, &'static str> {
        let mut reader = RequestReader::default();
        reader.push(bytes);
        reader.pop()
    }

    #[test]
    fn the_settings_offer_a_session_in_each_browsers_draft() {
        let bytes = control_stream();
        let frame = Frame::read(&mut &bytes[1..]).unwrap().unwrap();
        let settings = Settings::with_frame(&frame).unwrap();
        for id in [SettingId::EnableWebTransport, SettingId::WebTransportMaxSessions, SettingId::H3Datagram] {
            assert_eq!(settings.get(id), Some(VarInt::from_u32(1)));
        }
        assert!(bytes.windows(5).any(|setting| setting == [0x94, 0xe9, 0xcd, 0x29, 1]));
    }

    #[test]
    fn an_endless_integer_in_the_headers_is_an_error() {
        let headers = frame(&Frame::new_headers([&[0, 0, 0xff][..], &[0x80; 20], &[1]].concat().into()));
        assert_eq!(read(&headers).unwrap_err(), "received malformed HTTP/3 headers");
    }

    #[test]
    fn a_long_frame_is_refused_before_its_body_comes() {
        assert!(read(&[1, 0x50, 0]).unwrap().is_none());
        assert_eq!(read(&[1, 0x50, 1]).unwrap_err(), "received an oversized HTTP/3 frame");
    }

    proptest! {
        #[test]
        fn a_close_reads_back_among_unknown_items_however_it_is_cut(
            code: u32, reason in "\\PC{0,200}", frame_bytes in 1..50usize, chunk_bytes in 1..50usize,
        ) {
            let (unknown, close) = ([0x17, 2, 0, 0], close_capsule(code, reason.as_bytes()));
            let capsules = [&unknown, Frame::read(&mut &close[..]).unwrap().unwrap().payload()].concat();
            let carry = |part: &[u8]| [&unknown[..], &frame(&Frame::new_data(part.into()))].concat();
            let stream: Vec<_> = capsules.chunks(frame_bytes).flat_map(carry).collect();
            let (mut reader, mut said) = (RequestReader::default(), Vec::new());
            for chunk in stream.chunks(chunk_bytes) {
                reader.push(chunk);
                said.extend(reader.pop().unwrap());
            }
            let [Said::Close(close)] = &said[..] else { panic!("{said:?}") };
            prop_assert_eq!((close.error_code(), close.reason()), (VarInt::from_u32(code), &*reason));
        }

        #[test]
        fn noise_in_the_headers_opens_no_session(noise in vec(any::<u8>(), 0..100)) {
            let said = read(&frame(&Frame::new_headers([&[0, 0], &noise[..]].concat().into())));
            prop_assert!(matches!(said, Err(_) | Ok(Some(Said::OtherRequest))));
        }
    }
}
