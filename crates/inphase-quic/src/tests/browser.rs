//! A WebTransport client that does as a browser does, made from QUIC and the framing library alone.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use inphase::LocalTime;
use quinn_proto::crypto::rustls::QuicClientConfig;
use quinn_proto::{ClientConfig, Connection, DatagramEvent, Dir, Endpoint, StreamId};
use rustls::pki_types::CertificateDer;
use wtransport_proto::capsule::Capsule;
use wtransport_proto::capsule::capsules::CloseWebTransportSession;
use wtransport_proto::frame::{Frame, FrameKind};
use wtransport_proto::headers::Headers;
use wtransport_proto::session::SessionRequest;
use wtransport_proto::settings::Settings;

use crate::address::Trust;
use crate::clock::instant;
use crate::protocol::tls;

/// The type of a WebTransport stream, and session 0.
pub const STREAM_HEADER: [u8; 3] = [0x40, 0x54, 0];

pub struct Browser {
    endpoint: Endpoint,
    pub quic: Connection,
    /// Waits for the server's settings.
    request: Option<Vec<u8>>,
    pub request_stream: Option<StreamId>,
    pub message_stream: Option<StreamId>,
    /// Waits for the response, or for flow control.
    unsent: Vec<u8>,
    received: BTreeMap<StreamId, Vec<u8>>,
}

/// As docs/wire.md has it.
pub fn frame(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[kind][..], &(body.len() as u32).to_be_bytes(), body].concat()
}

pub fn request(path: &str, origin: &str) -> Vec<u8> {
    let mut request = SessionRequest::new(format!("https://server{path}")).unwrap();
    request.insert("origin", origin).unwrap();
    http_frame(&request.headers().generate_frame())
}

pub fn http_frame(frame: &Frame) -> Vec<u8> {
    let mut bytes = Vec::new();
    frame.write(&mut bytes).unwrap();
    bytes
}

impl Browser {
    pub fn new(now: LocalTime, server: SocketAddr, trust: &Trust, request: Vec<u8>) -> Self {
        let mut tls = tls::client_config(trust).unwrap();
        tls.alpn_protocols = vec![b"h3".to_vec()];
        let config = ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()));
        let mut endpoint = Endpoint::new(Arc::default(), None, false, None);
        let (_, quic) = endpoint.connect(instant(now), config, server, "game.test").unwrap();
        let (unsent, received) = (STREAM_HEADER.to_vec(), BTreeMap::new());
        Self {
            endpoint,
            quic,
            request: Some(request),
            request_stream: None,
            message_stream: None,
            unsent,
            received,
        }
    }

    pub fn handle_packet(&mut self, now: LocalTime, from: SocketAddr, packet: &[u8]) {
        let event = self.endpoint.handle(instant(now), from, None, None, packet.into(), &mut Vec::new());
        if let Some(DatagramEvent::ConnectionEvent(_, event)) = event {
            self.quic.handle_event(event);
        }
        while let Some(id) = self.quic.streams().accept(Dir::Uni) {
            self.received.insert(id, Vec::new());
        }
        for (&id, bytes) in &mut self.received {
            if let Ok(mut chunks) = self.quic.recv_stream(id).read(true) {
                while let Ok(Some(chunk)) = chunks.next(usize::MAX) {
                    bytes.extend(chunk.bytes);
                }
            }
        }
    }

    pub fn poll_packet(&mut self, now: LocalTime, buffer: &mut Vec<u8>) -> bool {
        self.quic.handle_timeout(instant(now));
        if !self.quic.is_closed() {
            self.advance();
        }
        buffer.clear();
        self.quic.poll_transmit(instant(now), 1, buffer).is_some()
    }

    pub fn open_stream(&mut self, direction: Dir, bytes: &[u8]) -> StreamId {
        let id = self.quic.streams().open(direction).unwrap();
        assert_eq!(self.quic.send_stream(id).write(bytes), Ok(bytes.len()));
        id
    }

    pub fn send_frame(&mut self, kind: u8, body: &[u8]) {
        self.unsent.extend(frame(kind, body));
    }

    pub fn send_datagram(&mut self, payload: &[u8]) {
        self.quic.datagrams().send([&[0], payload].concat().into(), false).unwrap();
    }

    /// As `WebTransport.close`, without the resetting of streams.
    pub fn close(&mut self, code: u32, reason: &str) {
        let capsule =
            [&[0x68, 0x43, 4 + reason.len() as u8][..], &code.to_be_bytes(), reason.as_bytes()].concat();
        let mut stream = self.quic.send_stream(self.request_stream.unwrap());
        stream.write(&http_frame(&Frame::new_data(capsule.into()))).unwrap();
        stream.finish().unwrap();
    }

    pub fn certificate(&self) -> CertificateDer<'static> {
        let chain = self.quic.crypto_session().peer_identity().unwrap();
        chain.downcast::<Vec<CertificateDer>>().unwrap().remove(0)
    }

    pub fn status(&self) -> Option<u16> {
        let headers = Headers::with_frame(self.response().first()?).unwrap();
        headers.get(":status").unwrap().parse().ok()
    }

    /// What `WebTransport.closed` resolves to.
    pub fn closed(&self) -> Option<(u64, String)> {
        let frames = self.response();
        let data = frames.iter().find(|frame| matches!(frame.kind(), FrameKind::Data))?;
        let close = CloseWebTransportSession::with_capsule(&Capsule::with_frame(data)?).unwrap();
        Some((close.error_code().into_inner(), close.reason().to_owned()))
    }

    pub fn take_datagrams(&mut self) -> Vec<Bytes> {
        let datagrams = std::iter::from_fn(|| self.quic.datagrams().recv());
        datagrams.inspect(|bytes| assert_eq!(bytes[0], 0)).map(|bytes| bytes.slice(1..)).collect()
    }

    /// The kind and body of each whole frame on the server's stream.
    pub fn take_frames(&mut self) -> Vec<(u8, Vec<u8>)> {
        let mut frames = Vec::new();
        for bytes in self.received.values_mut().filter(|bytes| bytes.starts_with(&STREAM_HEADER)) {
            loop {
                let (kind, start, length) = match bytes[3..] {
                    [short @ 128..=255, ..] => (1, 4, usize::from(short - 128)),
                    [kind, a, b, c, d, ..] => (kind, 8, u32::from_be_bytes([a, b, c, d]) as usize),
                    _ => break,
                };
                let Some(body) = bytes.get(start..start + length) else { break };
                frames.push((kind, body.to_vec()));
                bytes.drain(3..start + length);
            }
        }
        frames
    }

    fn response(&self) -> Vec<Frame<'_>> {
        let mut bytes = self.request_stream.map_or(&[][..], |id| &self.received[&id]);
        std::iter::from_fn(|| Frame::read(&mut bytes).unwrap()).collect()
    }

    fn advance(&mut self) {
        let has_settings = self.received.values().any(|bytes| bytes.starts_with(&[0, 4]));
        if let Some(request) = self.request.take_if(|_| has_settings) {
            let settings = Settings::builder().enable_webtransport().enable_h3_datagrams().build();
            self.open_stream(Dir::Uni, &[&[0], &http_frame(&settings.generate_frame())[..]].concat());
            // QPACK's two, and one of a reserved type.
            for kind in [2, 3, 0x21] {
                self.open_stream(Dir::Uni, &[kind]);
            }
            let id = self.open_stream(Dir::Bi, &request);
            self.request_stream = Some(id);
            self.received.insert(id, Vec::new());
        }
        if self.message_stream.is_none() && self.status() == Some(200) {
            self.message_stream = self.quic.streams().open(Dir::Uni);
        }
        if let Some(id) = self.message_stream.filter(|_| !self.unsent.is_empty()) {
            let written = self.quic.send_stream(id).write(&self.unsent).unwrap_or(0);
            self.unsent.drain(..written);
        }
    }
}
