//! What the transport can tell about its traffic and its peers, as plain data.

use std::net::SocketAddr;
use std::time::Duration;

/// Totals since the socket was opened. Packets are UDP datagrams, and bytes their payloads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TransportStats {
    /// Packets read from the socket.
    pub packets_received: u64,
    /// Bytes read from the socket.
    pub bytes_received: u64,
    /// Packets handed to the socket.
    pub packets_sent: u64,
    /// Bytes handed to the socket.
    pub bytes_sent: u64,
    /// Packets dropped unread because their connection was over its rate limit.
    pub packets_over_limit: u64,
    /// Handshakes that had to prove their address first, because many others were pending.
    pub handshakes_retried: u64,
    /// Handshake packets ignored because too many connections were pending.
    pub handshakes_ignored: u64,
    /// Connections that ended without being admitted: a bad token or origin, a failed handshake, or silence.
    pub admissions_failed: u64,
    /// Not a total: the size of the kernel's receive buffer. The socket asks for 4 MiB, and the system may grant less.
    pub receive_buffer_bytes: u64,
}

/// The far end of one connection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Peer {
    /// Where its packets come from now. It can change while the connection lasts.
    pub address: SocketAddr,
    /// The `sub` claim of the token that admitted it.
    pub subject: Option<String>,
    /// QUIC's smoothed estimate of the round trip.
    pub round_trip: Duration,
    /// Whether it came over WebTransport, as a web page does.
    pub is_browser: bool,
}
