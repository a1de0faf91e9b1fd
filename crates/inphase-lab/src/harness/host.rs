//! The machine that a peer runs on: its clock, its frames and the packets that it has not read yet.

use inphase::LocalTime;

use super::agenda::Ticket;
use super::connection::Parcel;
use super::{Frames, PeerId};
use crate::Clock;

/// Datagrams past this are lost, as from a full socket buffer. It holds minutes of one client's traffic.
const MAX_UNREAD: usize = 1 << 16;

/// Something that came over the link of the client `link`.
pub(super) struct Arrival {
    pub link: PeerId,
    pub parcel: Parcel,
    pub stamp: LocalTime,
}

pub(super) struct Host {
    pub clock: Clock,
    pub frames: Frames,
    pub random: fastrand::Rng,
    pub reads_once_a_frame: bool,
    pub frame: Option<Ticket>,
    pub timeout: Option<Ticket>,
    /// Set while the peer is frozen.
    pub thaw: Option<Ticket>,
    /// Whether the freeze has also stopped whatever stamps arrivals.
    pub socket_frozen: bool,
    /// Its process is gone.
    pub has_crashed: bool,
    pub unread: Vec<Arrival>,
}

impl Host {
    pub fn new(clock: Clock, seed: u64) -> Self {
        Self {
            clock,
            frames: Frames::None,
            random: fastrand::Rng::with_seed(seed),
            reads_once_a_frame: false,
            frame: None,
            timeout: None,
            thaw: None,
            socket_frozen: false,
            has_crashed: false,
            unread: Vec::new(),
        }
    }

    pub fn is_frozen(&self) -> bool {
        self.thaw.is_some() || self.has_crashed
    }

    /// Whether it reads and sends between frames.
    pub fn is_attentive(&self) -> bool {
        !self.is_frozen() && !self.reads_once_a_frame
    }

    pub fn receive(&mut self, link: PeerId, parcel: Parcel, now_s: f64) {
        let has_room = self.unread.len() < MAX_UNREAD || !matches!(parcel, Parcel::Datagram(_));
        if has_room && !self.has_crashed {
            let stamp_s = self.thaw.filter(|_| self.socket_frozen).map_or(now_s, Ticket::time_s);
            self.unread.push(Arrival { link, parcel, stamp: self.clock.read(stamp_s) });
        }
    }
}
