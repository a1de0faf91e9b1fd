//! The clock by which a server's Retry tokens expire: the arrival of the packet in hand.
//!
//! QUIC would read the system's date, which can step, and runs on while a simulation's time stands still. A token is
//! read only by the endpoint that wrote it, so the two need no common origin with anything else.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::SystemTime;

use inphase::LocalTime;

#[derive(Default)]
pub(super) struct PacketClock {
    micros: AtomicI64,
}

impl PacketClock {
    pub fn set(&self, arrived: LocalTime) {
        self.micros.store(arrived.as_micros(), Ordering::Relaxed);
    }
}

impl quinn_proto::TimeSource for PacketClock {
    fn now(&self) -> SystemTime {
        let arrived = LocalTime::from_micros(self.micros.load(Ordering::Relaxed));
        SystemTime::UNIX_EPOCH + arrived.duration_since(LocalTime::ZERO)
    }
}
