//! The transport between one client and the server: datagrams, and a reliable ordered stream on the same link.

use std::collections::BTreeMap;

use inphase::{ClientId, DisconnectCause, Transmit};
use serde::Serialize;

use super::PeerId;
use super::agenda::{Agenda, Event};
use crate::{Channel, Link};

/// QUIC notices a loss about a round trip after sending, plus the 25 ms that an acknowledgement may wait.
const ACK_DELAY_S: f64 = 0.025;
/// Resending backs off to this, so that a long outage costs few events and ends promptly.
const MAX_RESEND_S: f64 = 1.0;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Up,
    Down,
}

/// A [`Transmit`] that owns its contents.
pub(super) enum Parcel {
    Datagram(Vec<u8>),
    Message(Vec<u8>),
    Close(String),
    /// The transport's own word to one end that the connection is over. It does not travel.
    Failure(DisconnectCause, String),
}

impl From<Transmit<'_>> for Parcel {
    fn from(transmit: Transmit<'_>) -> Self {
        match transmit {
            Transmit::Datagram(bytes) => Self::Datagram(bytes.into()),
            Transmit::Message(bytes) => Self::Message(bytes.into()),
            Transmit::Close(reason) => Self::Close(reason.into()),
        }
    }
}

/// A reliable message, or the close that follows the last one.
pub(super) struct Segment {
    index: u64,
    losses: i32,
    parcel: Parcel,
}

/// What has been sent one way on a client's link, whether or not it arrived. Bytes are payload only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LinkTraffic {
    /// The number of datagrams.
    pub datagrams: u64,
    /// Their total size.
    pub datagram_bytes: u64,
    /// The number of reliable messages, not counting resends.
    pub messages: u64,
    /// Their total size.
    pub message_bytes: u64,
    /// How many datagrams and messages the receiver refused.
    pub refused: u64,
}

pub(super) struct Lane {
    channel: Channel,
    last_delay_s: f64,
    segments_sent: u64,
    segments_delivered: u64,
    /// Segments that overtook a lost one.
    early: BTreeMap<u64, Parcel>,
    pub traffic: LinkTraffic,
}

pub(super) struct Connection {
    peer: PeerId,
    pub client_id: ClientId,
    pub link: Link,
    /// Why it was closed, once it has been.
    pub close_reason: Option<String>,
    /// Nothing more gets through, and neither end has been told.
    pub is_severed: bool,
    pub lanes: [Lane; 2],
}

impl Connection {
    pub fn new(peer: PeerId, client_id: ClientId, link: Link, random: &mut fastrand::Rng) -> Self {
        let lanes = [&link.up, &link.down].map(|way| Lane {
            channel: Channel::new(random.u64(..)),
            last_delay_s: way.delay_ms / 1000.0,
            segments_sent: 0,
            segments_delivered: 0,
            early: BTreeMap::new(),
            traffic: LinkTraffic::default(),
        });
        Self { peer, client_id, link, close_reason: None, is_severed: false, lanes }
    }

    pub fn is_open(&self) -> bool {
        self.close_reason.is_none()
    }

    pub fn send(&mut self, direction: Direction, parcel: Parcel, agenda: &mut Agenda) {
        if !self.is_open() || self.is_severed {
            return;
        }
        let (lane, now_s) = (&mut self.lanes[direction as usize], agenda.now_s());
        if let Parcel::Datagram(bytes) = parcel {
            lane.traffic.datagrams += 1;
            lane.traffic.datagram_bytes += bytes.len() as u64;
            let way = match direction {
                Direction::Up => &mut self.link.up,
                Direction::Down => &mut self.link.down,
            };
            for at_s in lane.channel.send(way, now_s, bytes.len()) {
                lane.last_delay_s = at_s - now_s;
                agenda.add(at_s, Event::Datagram(self.peer, direction, bytes.clone()));
            }
        } else {
            lane.traffic.messages += 1;
            lane.traffic.message_bytes += size(&parcel) as u64;
            let segment = Segment { index: lane.segments_sent, losses: 0, parcel };
            lane.segments_sent += 1;
            self.send_segment(direction, segment, agenda);
        }
    }

    pub fn send_segment(&mut self, direction: Direction, segment: Segment, agenda: &mut Agenda) {
        if !self.is_open() || self.is_severed {
            return;
        }
        let way = [&self.link.up, &self.link.down][direction as usize];
        match self.lanes[direction as usize].channel.carry(way, agenda.now_s(), size(&segment.parcel)) {
            Some(at_s) => agenda.add(at_s, Event::Segment(self.peer, direction, segment)),
            None => {
                let round_trip_s: f64 = self.lanes.iter().map(|lane| lane.last_delay_s).sum();
                let wait_s = ((round_trip_s + ACK_DELAY_S) * 2f64.powi(segment.losses)).min(MAX_RESEND_S);
                let segment = Segment { losses: segment.losses + 1, ..segment };
                agenda.add(agenda.now_s() + wait_s, Event::Resend(self.peer, direction, segment))
            }
        };
    }

    /// Takes in a segment, and returns all that can now be delivered in order.
    pub fn reassemble(&mut self, direction: Direction, segment: Segment) -> Vec<Parcel> {
        let lane = &mut self.lanes[direction as usize];
        lane.early.insert(segment.index, segment.parcel);
        let next = || lane.early.remove(&lane.segments_delivered).inspect(|_| lane.segments_delivered += 1);
        std::iter::from_fn(next).collect()
    }
}

fn size(parcel: &Parcel) -> usize {
    match parcel {
        Parcel::Datagram(bytes) | Parcel::Message(bytes) => bytes.len(),
        Parcel::Close(reason) | Parcel::Failure(_, reason) => reason.len(),
    }
}
