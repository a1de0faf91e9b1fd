//! Whole frames over a byte stream. Each is a byte for its kind, a big-endian `u32` length, and a body. A short
//! message, such as one change of a property, has a single byte for both.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use inphase::MAX_MESSAGE_BYTES;

use crate::Error;

const HEADER_BYTES: usize = 5;
/// Plus a short message's length, this is its whole header.
const SHORT_TAG: u8 = 0x80;
/// Less than any client's first message, which every version must be able to read.
const MAX_SHORT_BYTES: u8 = 31;
/// Room for a backend's own claims, and little enough to hold for a stranger.
const MAX_TOKEN_BYTES: usize = 4096;
/// A few sentences, and short enough for QUIC's own closing packet.
const MAX_REASON_BYTES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A client's first frame, empty if it has no token.
    Token = 0,
    Message = 1,
    /// The last frame. QUIC's own closing packet is not retransmitted, so the reason travels here too.
    Close = 2,
    /// As `Close`, with a close code before the reason.
    CloseWithCode = 3,
}

impl Kind {
    fn max_body_bytes(self) -> usize {
        match self {
            Self::Token => MAX_TOKEN_BYTES,
            Self::Message => MAX_MESSAGE_BYTES,
            Self::Close => MAX_REASON_BYTES,
            Self::CloseWithCode => 1 + MAX_REASON_BYTES,
        }
    }
}

pub(crate) fn encode(kind: Kind, body: &[u8], stream: &mut BytesMut) {
    if kind == Kind::Message && body.len() <= MAX_SHORT_BYTES.into() {
        stream.put_u8(SHORT_TAG + body.len() as u8);
    } else {
        stream.put_u8(kind as u8);
        stream.put_u32(body.len() as u32);
    }
    stream.put_slice(body);
}

/// Takes the first frame from `stream` if all of it has come. A bad header is refused without waiting for its body.
pub(crate) fn decode(
    stream: &mut BytesMut,
    expected: &[Kind],
) -> Result<Option<(Kind, Bytes)>, &'static str> {
    let (tag, length, header_bytes) = match stream[..] {
        [tag, ..] if (SHORT_TAG..=SHORT_TAG + MAX_SHORT_BYTES).contains(&tag) => {
            (Kind::Message as u8, usize::from(tag - SHORT_TAG), 1)
        }
        [tag, a, b, c, d, ..] => (tag, u32::from_be_bytes([a, b, c, d]) as usize, HEADER_BYTES),
        _ => return Ok(None),
    };
    let &kind = expected.iter().find(|&&kind| kind as u8 == tag).ok_or("received an unexpected frame")?;
    if length > kind.max_body_bytes() {
        return Err("received an oversized frame");
    }
    if stream.len() < header_bytes + length {
        return Ok(None);
    }
    stream.advance(header_bytes);
    Ok(Some((kind, stream.split_to(length).freeze())))
}

pub(crate) fn check_token(token: &str) -> Result<(), Error> {
    if token.len() > MAX_TOKEN_BYTES {
        return Err(Error::Setup(format!("a token may be at most {MAX_TOKEN_BYTES} bytes long")));
    }
    Ok(())
}

pub(crate) fn shorten_reason(reason: &str) -> &str {
    &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)]
}

pub(crate) fn encode_reason(reason: &str) -> &[u8] {
    shorten_reason(reason).as_bytes()
}

/// Games print a peer's reason, so it loses the characters that could forge a log line or drive a terminal.
pub(crate) fn decode_reason(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(char::is_control, " ")
}

/// Reads as many frames as `bytes` holds.
#[cfg(fuzzing)]
pub fn read_frames(bytes: &[u8]) {
    let mut stream = BytesMut::from(bytes);
    while let Ok(Some((kind, body))) =
        decode(&mut stream, &[Kind::Token, Kind::Message, Kind::Close, Kind::CloseWithCode])
    {
        assert!(body.len() <= kind.max_body_bytes() && !decode_reason(&body).contains(char::is_control));
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    const KINDS: &[Kind] = &[Kind::Token, Kind::Message, Kind::Close, Kind::CloseWithCode];

    #[test]
    fn a_bad_header_is_refused_before_its_body_comes() {
        let decode = |header: &[u8]| decode(&mut BytesMut::from(header), &[Kind::Token]);
        assert_eq!(decode(&[0, 0, 0, 0x10, 0]), Ok(None));
        assert_eq!(decode(&[0, 0, 0, 0x10, 1]), Err("received an oversized frame"));
        assert_eq!(decode(&[1, 0, 0, 0, 1]), Err("received an unexpected frame"));
    }

    #[test]
    fn a_short_message_takes_one_more_byte() {
        let mut stream = BytesMut::new();
        encode(Kind::Message, b"hit", &mut stream);
        assert_eq!(stream, b"\x83hit"[..]);
    }

    proptest! {
        #[test]
        fn frames_read_back_however_the_stream_is_cut(
            frames in vec((prop::sample::select(KINDS), vec(any::<u8>(), 0..300).prop_map(Bytes::from)), 0..8),
            chunk_bytes in 1..400usize,
        ) {
            let mut sent = BytesMut::new();
            frames.iter().for_each(|(kind, body)| encode(*kind, body, &mut sent));
            let (mut stream, mut decoded) = (BytesMut::new(), Vec::new());
            for chunk in sent.chunks(chunk_bytes) {
                stream.extend_from_slice(chunk);
                decoded.extend(std::iter::from_fn(|| decode(&mut stream, KINDS).unwrap()));
            }
            prop_assert_eq!(decoded, frames);
        }

        #[test]
        fn whatever_decodes_from_noise_was_there_and_reads_back(
            noise in vec(prop_oneof![8 => Just(0), 2 => 0..4u8, 1 => 0x80..0x84u8, 1 => any::<u8>()], 0..100),
        ) {
            let (mut stream, mut again) = (BytesMut::from(&noise[..]), BytesMut::new());
            while let Ok(Some((kind, body))) = decode(&mut stream, KINDS) {
                prop_assert!(noise.ends_with(&[&body[..], &stream[..]].concat()));
                encode(kind, &body, &mut again);
                prop_assert_eq!(decode(&mut again, KINDS), Ok(Some((kind, body))));
            }
            prop_assert!(noise.ends_with(&stream));
        }

        #[test]
        fn a_reason_fits_its_frame_and_arrives_as_one_plain_line(reason in "(\\PC|[\n\x1b]){0,600}") {
            let bytes = encode_reason(&reason);
            prop_assert!(bytes.len() <= MAX_REASON_BYTES);
            prop_assert!(reason.replace(['\n', '\x1b'], " ").starts_with(&decode_reason(bytes)));
        }
    }
}
