//! A non-blocking UDP socket that moves several packets in each system call where the platform can.

use std::io::{self, ErrorKind, IoSliceMut};
use std::net::SocketAddr;

use mio::net::UdpSocket;
use mio::{Interest, Registry, Token};
use quinn_udp::{RecvMeta, UdpSocketState};

use crate::Error;

/// Slots filled by one system call.
const BATCH_SLOTS: usize = 16;
/// The kernel may join one sender's packets up to the largest UDP datagram. Pages never written cost no memory.
const SLOT_BYTES: usize = 1 << 16;
/// Packets in one segmented send. quinn found no gain from more.
const MAX_SEND_BATCH: usize = 10;
/// Holds a tick's packets for a thousand clients. The system may grant less.
const KERNEL_BUFFER_BYTES: usize = 4 << 20;
/// Linux reports twice the size that it granted, to cover its bookkeeping: see `SO_RCVBUF` in socket(7).
const BUFFER_REPORT_FACTOR: usize = if cfg!(any(target_os = "linux", target_os = "android")) { 2 } else { 1 };

pub(crate) struct Udp {
    socket: UdpSocket,
    state: UdpSocketState,
    address: SocketAddr,
    receive_buffer_bytes: usize,
}

impl Udp {
    pub fn bind(address: SocketAddr) -> Result<Self, Error> {
        let open = || {
            let socket = UdpSocket::bind(address)?;
            let state = UdpSocketState::new((&socket).into())?;
            let enlarged = state
                .set_recv_buffer_size((&socket).into(), KERNEL_BUFFER_BYTES)
                .and_then(|()| state.set_send_buffer_size((&socket).into(), KERNEL_BUFFER_BYTES));
            if let Err(problem) = enlarged {
                tracing::debug!(%problem, "the socket keeps its default buffers");
            }
            let receive_buffer_bytes = state.recv_buffer_size((&socket).into())? / BUFFER_REPORT_FACTOR;
            Ok(Self { address: socket.local_addr()?, socket, state, receive_buffer_bytes })
        };
        open().map_err(|problem| Error::Socket { address, problem })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Linux grants no more than `net.core.rmem_max`, and does not say so.
    pub fn warn_if_buffer_is_small(&self) {
        if self.receive_buffer_bytes < KERNEL_BUFFER_BYTES {
            tracing::warn!(
                granted_bytes = self.receive_buffer_bytes,
                "the system limits the socket's receive buffer, so hundreds of clients may overflow it; \
                 on Linux, run `sysctl -w net.core.rmem_max={KERNEL_BUFFER_BYTES}`"
            );
        }
    }

    pub fn receive_buffer_bytes(&self) -> usize {
        self.receive_buffer_bytes
    }

    pub(super) fn register(&mut self, registry: &Registry, token: Token) -> io::Result<()> {
        registry.register(&mut self.socket, token, Interest::READABLE)
    }

    pub(super) fn max_batch(&self) -> usize {
        self.state.max_gso_segments().min(MAX_SEND_BATCH)
    }

    /// A packet that cannot go now is lost like any other: a late state is worth nothing, and QUIC repeats the rest.
    pub(super) fn send(&self, transmit: &quinn_proto::Transmit, buffer: &[u8]) {
        let packets = quinn_udp::Transmit {
            destination: transmit.destination,
            // The fixed window would ignore congestion marks, so none are invited.
            ecn: None,
            contents: &buffer[..transmit.size],
            segment_size: transmit.segment_size,
            src_ip: transmit.src_ip,
        };
        if let Err(problem) = self.state.try_send((&self.socket).into(), &packets) {
            tracing::debug!(%problem, destination = %transmit.destination, "a packet was not sent");
        }
    }

    /// Refills `batch`. Returns false once the socket is empty.
    pub(super) fn receive(&self, batch: &mut Batch) -> io::Result<bool> {
        let mut slots = batch.bytes.chunks_mut(SLOT_BYTES);
        let mut slots: [_; BATCH_SLOTS] =
            std::array::from_fn(|_| IoSliceMut::new(slots.next().unwrap_or_default()));
        batch.filled = 0;
        match self.socket.try_io(|| self.state.recv((&self.socket).into(), &mut slots, &mut batch.meta)) {
            Ok(filled) => batch.filled = filled,
            Err(problem) if problem.kind() == ErrorKind::WouldBlock => return Ok(false),
            // Windows reports here that an earlier packet found nobody listening. Anyone can forge that.
            Err(problem) if problem.kind() == ErrorKind::ConnectionReset => {}
            Err(problem) => return Err(problem),
        }
        Ok(true)
    }
}

/// What one system call read.
pub(super) struct Batch {
    bytes: Vec<u8>,
    meta: [RecvMeta; BATCH_SLOTS],
    filled: usize,
}

impl Batch {
    pub fn new() -> Self {
        Self { bytes: vec![0; BATCH_SLOTS * SLOT_BYTES], meta: [RecvMeta::default(); BATCH_SLOTS], filled: 0 }
    }

    /// Each packet, after what the kernel says of it.
    pub fn packets(&self) -> impl Iterator<Item = (&RecvMeta, &[u8])> {
        self.meta[..self.filled].iter().zip(self.bytes.chunks(SLOT_BYTES)).flat_map(|(meta, slot)| {
            // An empty packet has a stride of zero.
            slot[..meta.len].chunks(meta.stride.max(1)).map(move |packet| (meta, packet))
        })
    }
}
