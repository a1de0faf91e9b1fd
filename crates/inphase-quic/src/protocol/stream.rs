//! The reliable side of a connection: one QUIC stream each way, carrying frames.

use bytes::{Buf, Bytes, BytesMut};
use inphase::{DisconnectCause, MAX_MESSAGE_BYTES};
use quinn_proto::{Connection, Dir, ReadError, StreamId, WriteError};

use super::Close;
use super::frame::{self, Kind};

/// Far more than joining a crowded world takes. A peer this far behind is disconnected.
const MAX_UNSENT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct FrameStream {
    outgoing: Option<StreamId>,
    incoming: Option<StreamId>,
    /// Goes before the first frame.
    header: Vec<u8>,
    /// Frames that QUIC's flow control has not taken yet.
    unsent: BytesMut,
    /// Less than one frame, plus the last chunk read.
    unread: BytesMut,
}

impl FrameStream {
    pub fn with_header(header: Vec<u8>) -> Self {
        Self { header, ..Self::default() }
    }

    /// For a peer with several streams. Otherwise the first that it opens is read.
    pub fn read_from(&mut self, id: StreamId) {
        self.incoming = Some(id);
    }

    pub fn queue(&mut self, kind: Kind, body: &[u8]) -> Result<(), Close> {
        if self.unsent.len() + body.len() > MAX_UNSENT_BYTES {
            self.unsent = BytesMut::new();
            return Err(Close::new(
                DisconnectCause::TooSlow,
                "messages were sent faster than they were read",
            ));
        }
        self.unsent.extend_from_slice(&std::mem::take(&mut self.header));
        frame::encode(kind, body, &mut self.unsent);
        Ok(())
    }

    /// Whether the longest message can be queued, and the reason for closing after it.
    pub fn has_room_for_message(&self) -> bool {
        self.unsent.len() + 2 * MAX_MESSAGE_BYTES <= MAX_UNSENT_BYTES
    }

    pub fn unsent_bytes(&self) -> usize {
        self.unsent.len()
    }

    /// Hands QUIC as much as it will take.
    pub fn write(&mut self, quic: &mut Connection) -> Result<(), Close> {
        while !self.unsent.is_empty() {
            self.outgoing = self.outgoing.or_else(|| quic.streams().open(Dir::Uni));
            let Some(id) = self.outgoing else { break };
            match quic.send_stream(id).write(&self.unsent) {
                Ok(written) => self.unsent.advance(written),
                Err(WriteError::Blocked) => break,
                Err(WriteError::Stopped(_) | WriteError::ClosedStream) => return Err(stream_ended()),
            }
        }
        Ok(())
    }

    /// Reads no further than the next frame needs, so QUIC's flow control holds back the rest.
    pub fn read(&mut self, quic: &mut Connection, expected: &[Kind]) -> Result<Option<(Kind, Bytes)>, Close> {
        loop {
            if let Some(frame) = frame::decode(&mut self.unread, expected).map_err(violation)? {
                return Ok(Some(frame));
            }
            let Some(chunk) = self.read_chunk(quic)? else { return Ok(None) };
            self.unread.extend_from_slice(&chunk);
        }
    }

    fn read_chunk(&mut self, quic: &mut Connection) -> Result<Option<Bytes>, Close> {
        self.incoming = self.incoming.or_else(|| quic.streams().accept(Dir::Uni));
        let Some(id) = self.incoming else { return Ok(None) };
        read_chunk(quic, id, usize::MAX)
    }
}

/// `None` if nothing more has come yet.
pub(super) fn read_chunk(
    quic: &mut Connection,
    id: StreamId,
    max_bytes: usize,
) -> Result<Option<Bytes>, Close> {
    let mut stream = quic.recv_stream(id);
    // Dropping `chunks` grants the sender more credit, which goes out with the connection's next packet.
    let mut chunks = stream.read(true).map_err(|_| stream_ended())?;
    match chunks.next(max_bytes) {
        Ok(Some(chunk)) => Ok(Some(chunk.bytes)),
        Err(ReadError::Blocked) => Ok(None),
        Ok(None) | Err(ReadError::Reset(_)) => Err(stream_ended()),
    }
}

pub(super) fn violation(problem: &str) -> Close {
    Close::new(DisconnectCause::ProtocolError, problem)
}

pub(super) fn stream_ended() -> Close {
    violation("the other side ended its message stream")
}
