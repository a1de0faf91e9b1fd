//! One end of a connection: it numbers and acknowledges datagrams, and counts what crosses to the transport.

use serde::Serialize;

use super::acks::{Acks, Exchange, Fate, Header, Settled};
use crate::cause::Disconnect;
use crate::codec::bits::{BitReader, BitWriter, Malformed};
use crate::limits::MAX_DATAGRAM_BYTES;
use crate::time::LocalTime;

/// Something for the transport to do. A transport must handle every variant, so there will be no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transmit<'a> {
    /// Send this unreliably, or drop it. Never queue it.
    Datagram(&'a [u8]),
    /// Send this whole, reliably and in order with other messages.
    Message(&'a [u8]),
    /// Deliver the messages before this, then close the connection and give the peer this reason.
    Close(&'a str),
}

/// A [`Transmit`] that owns its bytes.
#[derive(Debug)]
pub(crate) enum Outgoing {
    Message(Vec<u8>),
    Close(Disconnect),
}

impl Outgoing {
    pub fn as_transmit(&self) -> Transmit<'_> {
        match self {
            Self::Message(bytes) => Transmit::Message(bytes),
            Self::Close(why) => Transmit::Close(&why.text),
        }
    }
}

/// Totals for one connection, without the transport's own overhead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Traffic {
    pub datagrams_sent: u64,
    /// Those sent that were not acknowledged in time.
    pub datagrams_lost: u64,
    pub datagrams_received: u64,
    /// Those received that were dropped for being malformed or past the peer's rate.
    pub datagrams_refused: u64,
    pub datagram_bytes_sent: u64,
    pub datagram_bytes_received: u64,
    pub message_bytes_sent: u64,
    pub message_bytes_received: u64,
    pub states_sent: u64,
    pub states_received: u64,
    /// What the received states' motion, timestamps and addresses took, without signals and headers.
    pub motion_bits_received: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Link {
    acks: Acks,
    /// Of the messages since the last datagram. They share a path, so that datagram's fate stands for theirs.
    recent_message_bytes: usize,
    pub traffic: Traffic,
}

impl Link {
    /// A reader past the datagram's header, or `None` for a duplicate.
    pub fn open<'a>(&mut self, datagram: &'a [u8]) -> Result<Option<(Header, BitReader<'a>)>, Malformed> {
        if datagram.len() > MAX_DATAGRAM_BYTES {
            return Err(Malformed("a datagram is too long"));
        }
        self.traffic.datagrams_received += 1;
        self.traffic.datagram_bytes_received += datagram.len() as u64;
        let mut reader = BitReader::new(datagram);
        Ok(self.acks.read_header(&mut reader)?.map(|header| (header, reader)))
    }

    /// The datagram of ours that this one answers.
    pub fn exchange(&self, header: &Header) -> Option<Exchange> {
        self.acks.exchange(header)
    }

    /// Acknowledges a datagram that was read whole, and takes in its acknowledgements.
    pub fn accept(&mut self, header: Header, arrived: LocalTime) {
        self.acks.accept(header, arrived);
    }

    /// Starts a packet with its header, and returns its number.
    pub fn begin_packet(&self, packet: &mut BitWriter, now: LocalTime) -> u64 {
        self.acks.write_header(packet, now)
    }

    /// Turns the packet, which holds this many `states`, into `datagram`, and starts waiting for its fate.
    pub fn seal(&mut self, packet: &BitWriter, states: usize, datagram: &mut Vec<u8>, now: LocalTime) {
        packet.copy_to(datagram);
        self.acks.finish_packet(now, datagram.len() + std::mem::take(&mut self.recent_message_bytes));
        self.traffic.states_sent += states as u64;
        self.traffic.datagrams_sent += 1;
        self.traffic.datagram_bytes_sent += datagram.len() as u64;
    }

    pub fn note_message_sent(&mut self, length: usize) {
        self.traffic.message_bytes_sent += length as u64;
        self.recent_message_bytes += length;
    }

    /// The next packet whose fate is known.
    pub fn poll_settled(&mut self, now: LocalTime) -> Option<Settled> {
        let settled = self.acks.poll_settled(now)?;
        self.traffic.datagrams_lost += u64::from(settled.fate == Fate::Lost);
        Some(settled)
    }
}
