//! One connection as a session sees it: datagrams with their acknowledgements, and what crosses to the transport.

use serde::Serialize;

use crate::time::LocalTime;
use crate::wire::{
    Acks, BitReader, BitWriter, Fate, Header, MAX_DATAGRAM_BYTES, Malformed, Outbox, Settled, ToServer,
    encode,
};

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
    Close(String),
}

impl From<ToServer> for Outgoing {
    fn from(message: ToServer) -> Self {
        Self::Message(encode(&message))
    }
}

impl Outgoing {
    pub fn as_transmit(&self) -> Transmit<'_> {
        match self {
            Self::Message(bytes) => Transmit::Message(bytes),
            Self::Close(reason) => Transmit::Close(reason),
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
    pub datagram_bytes_sent: u64,
    pub datagram_bytes_received: u64,
    pub message_bytes_sent: u64,
    pub message_bytes_received: u64,
    pub states_sent: u64,
    pub states_received: u64,
    /// What the received states' motion, timestamps and addresses took, without signals and headers.
    pub motion_bits_received: u64,
}

impl Traffic {
    pub(crate) fn count_sent(&mut self, outgoing: &Outgoing) {
        if let Outgoing::Message(bytes) = outgoing {
            self.message_bytes_sent += bytes.len() as u64;
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Link {
    pub acks: Acks,
    pub outbox: Outbox,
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

    /// Turns packet `number` into `datagram`, and starts waiting for its fate.
    pub fn seal(&mut self, number: u64, packet: &BitWriter, datagram: &mut Vec<u8>, now: LocalTime) {
        packet.copy_to(datagram);
        self.traffic.states_sent += self.outbox.finish_packet(number) as u64;
        self.acks.finish_packet(now, datagram.len());
        self.traffic.datagrams_sent += 1;
        self.traffic.datagram_bytes_sent += datagram.len() as u64;
    }

    /// Applies the fate of the next packet whose fate is known.
    pub fn poll_settled(&mut self, now: LocalTime) -> Option<Settled> {
        let settled = self.acks.poll_settled(now)?;
        self.outbox.settle(settled.number, settled.fate);
        self.traffic.datagrams_lost += u64::from(settled.fate == Fate::Lost);
        Some(settled)
    }
}
