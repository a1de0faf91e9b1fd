//! When a packet arrived. Linux stamps each one, so time spent waiting to be read does not look like lag.

use std::net::{Ipv4Addr, UdpSocket};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use inphase::LocalTime;

use super::udp::{Batch, Udp};
use crate::now;

/// Found by trying it on loopback, since emulators and sandboxes that pass for Linux may not.
pub(crate) fn kernel_stamps_arrivals() -> bool {
    static STAMPS: LazyLock<bool> = LazyLock::new(|| stamp_of_a_test_packet().is_some());
    *STAMPS
}

fn stamp_of_a_test_packet() -> Option<Duration> {
    let (udp, mut batch) = (Udp::bind((Ipv4Addr::LOCALHOST, 0).into()).ok()?, Batch::new());
    UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).ok()?.send_to(&[0], udp.address()).ok()?;
    // Loopback usually delivers before the send returns.
    for _ in 0..20 {
        udp.receive(&mut batch).ok()?;
        if let Some((meta, _)) = batch.packets().next() {
            return meta.timestamp;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    None
}

/// Puts the kernel's stamps, which are on the wall clock, on the monotonic one.
///
/// The wall clock may be set while a packet waits. Of the two readings on either side of that wait, the one that
/// gives the later arrival is used: a packet that seems late is only jitter, but one that seems early misleads
/// the clock.
pub(super) struct ArrivalClock {
    /// Where the wall clock's zero was when the socket was last empty.
    epoch_when_empty: LocalTime,
}

/// Both clocks at one instant.
#[derive(Clone, Copy)]
pub(super) struct Clocks {
    now: LocalTime,
    epoch: LocalTime,
}

impl Clocks {
    /// The wall clock is read first, so that a pause between the two also errs late.
    pub fn read() -> Self {
        let wall = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let now = now();
        Self { now, epoch: now - wall }
    }
}

impl ArrivalClock {
    pub fn empty_at(clocks: Clocks) -> Self {
        Self { epoch_when_empty: clocks.epoch }
    }

    /// With no stamp, a packet arrived when it was read.
    pub fn arrival(&self, stamp: Option<Duration>, read: Clocks) -> LocalTime {
        stamp.map_or(read.now, |stamp| (self.epoch_when_empty.max(read.epoch) + stamp).min(read.now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WALL_MS: u64 = 1_800_000_000_000;

    fn at(ms: u64) -> LocalTime {
        LocalTime::ZERO + Duration::from_millis(ms)
    }

    fn clocks(now_ms: u64, wall_ms: u64) -> Clocks {
        Clocks { now: at(now_ms), epoch: at(now_ms) - Duration::from_millis(wall_ms) }
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_packet_that_waits_to_be_read_keeps_its_arrival_time() {
        assert!(kernel_stamps_arrivals());
        let (udp, mut batch) = (Udp::bind(([127, 0, 0, 1], 0).into()).unwrap(), Batch::new());
        let (sender, wait) = (UdpSocket::bind("127.0.0.1:0").unwrap(), Duration::from_millis(20));
        // The kernel takes a moment to start stamping, and a busy machine may spoil a reading.
        let stamped_on_arrival = (0..500).any(|_| {
            let (clock, sent) = (ArrivalClock::empty_at(Clocks::read()), now());
            sender.send_to(b"state", udp.address()).unwrap();
            std::thread::sleep(wait);
            udp.receive(&mut batch).unwrap();
            let arrival =
                |(meta, _): (&quinn_udp::RecvMeta, _)| clock.arrival(meta.timestamp, Clocks::read());
            batch.packets().last().map(arrival).is_some_and(|at| (sent..sent + wait / 2).contains(&at))
        });
        assert!(stamped_on_arrival);
    }

    #[test]
    fn a_stamp_gives_the_arrival_and_setting_the_wall_clock_never_makes_it_early() {
        let clock = ArrivalClock::empty_at(clocks(0, WALL_MS));
        let arrival =
            |stamp_ms, wall_ms| clock.arrival(Some(Duration::from_millis(stamp_ms)), clocks(30, wall_ms));
        assert_eq!(arrival(WALL_MS + 10, WALL_MS + 30), at(10));
        assert_eq!(clock.arrival(None, clocks(30, WALL_MS + 30)), at(30));
        for set_to_ms in [WALL_MS - 5000, WALL_MS + 5000] {
            for stamp_ms in [WALL_MS + 10, set_to_ms + 10] {
                assert!([at(10), at(30)].contains(&arrival(stamp_ms, set_to_ms + 30)));
            }
        }
    }
}
