//! A browser's unidirectional streams, told apart by their first bytes.

use quinn_proto::{Connection, Dir, StreamId};
use wtransport_proto::stream_header::{ParseError, StreamHeader};

use super::http3;
use crate::protocol::Close;
use crate::protocol::stream::{read_chunk, violation};

/// QUIC's limit on open streams bounds both lists.
#[derive(Default)]
pub(super) struct IncomingStreams {
    /// With as much of each one's header as has come.
    unknown: Vec<(StreamId, Vec<u8>)>,
    /// HTTP/3's own. With one request and no table of headers nothing in them matters, but they may not be stopped.
    ignored: Vec<StreamId>,
    has_message_stream: bool,
}

impl IncomingStreams {
    /// Returns the page's message stream, once, with its header read.
    pub fn read(&mut self, quic: &mut Connection) -> Result<Option<StreamId>, Close> {
        self.unknown
            .extend(std::iter::from_fn(|| quic.streams().accept(Dir::Uni)).map(|id| (id, Vec::new())));
        let mut found = None;
        for (id, mut header) in std::mem::take(&mut self.unknown) {
            match read_kind(quic, id, &mut header)? {
                None => self.unknown.push((id, header)),
                Some(Kind::Other) => self.ignored.push(id),
                Some(Kind::Messages) if self.has_message_stream => {
                    return Err(violation("the page opened a second stream"));
                }
                Some(Kind::Messages) => {
                    self.has_message_stream = true;
                    found = Some(id);
                }
            }
        }
        self.ignored.retain(|&id| discard(quic, id));
        Ok(found)
    }
}

enum Kind {
    Messages,
    Other,
}

/// Reads a byte at a time, to take nothing that follows the header.
fn read_kind(quic: &mut Connection, id: StreamId, header: &mut Vec<u8>) -> Result<Option<Kind>, Close> {
    loop {
        match StreamHeader::read(&mut &header[..]).map(|header| header.map(|header| header.session_id())) {
            Ok(None) => {}
            Ok(Some(None)) | Err(ParseError::UnknownStream) => return Ok(Some(Kind::Other)),
            Ok(Some(Some(session))) if session == http3::session() => return Ok(Some(Kind::Messages)),
            _ => return Err(violation("received a stream of an unknown session")),
        }
        match read_chunk(quic, id, 1) {
            Ok(Some(byte)) => header.extend(byte),
            Ok(None) => return Ok(None),
            Err(_) => return Ok(Some(Kind::Other)),
        }
    }
}

/// Returns whether the stream is still open.
fn discard(quic: &mut Connection, id: StreamId) -> bool {
    loop {
        match read_chunk(quic, id, usize::MAX) {
            Ok(Some(_)) => {}
            rest => return rest.is_ok(),
        }
    }
}
