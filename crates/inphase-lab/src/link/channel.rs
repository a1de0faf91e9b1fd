//! The fate of each packet on one direction of a link.

use super::OneWay;

/// What IPv4, UDP and QUIC add to each payload, which a bottleneck has to carry too.
const PACKET_OVERHEAD_BYTES: usize = 63;

/// The seeded state of one direction of a link. It holds no packets and reads no clock, so it serves
/// virtual time and real sockets alike.
#[derive(Clone, Debug)]
pub struct Channel {
    random: fastrand::Rng,
    in_burst: bool,
    bottleneck_free_at_s: f64,
    /// When the policer will have earned back all that it has let through.
    policer_full_at_s: f64,
}

impl Channel {
    /// The same seed and the same packets give the same fates.
    pub fn new(seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            in_burst: false,
            bottleneck_free_at_s: f64::MIN,
            policer_full_at_s: f64::MIN,
        }
    }

    /// When a datagram sent now arrives: never, once, or twice.
    pub fn send(&mut self, way: &mut OneWay, now_s: f64, bytes: usize) -> impl Iterator<Item = f64> + use<> {
        let dropped = way.drop_next > 0;
        way.drop_next = way.drop_next.saturating_sub(1);
        let first = if dropped { None } else { self.carry(way, now_s, bytes) };
        let second = if first.is_some() && self.chance(way.duplicate_percent) {
            self.carry(way, now_s, bytes)
        } else {
            None
        };
        first.into_iter().chain(second)
    }

    /// When one copy of a packet arrives, if it does.
    pub(crate) fn carry(&mut self, way: &OneWay, now_s: f64, bytes: usize) -> Option<f64> {
        if way.blocked || self.loses(way) || self.is_policed(way, now_s, bytes) {
            return None;
        }
        let recorded_ms = match &way.recorded {
            Some(recorded) => (recorded.delay_ms)(&recorded.trace, now_s + recorded.offset_s)?,
            None => 0.0,
        };
        let jitter_ms = way.jitter_ms * (2.0 * self.random.f64() - 1.0);
        let held_ms = if self.chance(way.reorder_percent) { way.reorder_ms } else { 0.0 };
        let delay_ms = (way.delay_ms + recorded_ms + jitter_ms + held_ms).max(0.0);
        Some(self.leave_bottleneck(way, now_s, bytes)? + delay_ms / 1000.0)
    }

    /// Gilbert's two-state model, with independent loss on top.
    fn loses(&mut self, way: &OneWay) -> bool {
        self.in_burst = if self.in_burst {
            !self.chance(100.0 / way.burst_packets)
        } else {
            self.chance(way.burst_percent)
        };
        self.in_burst || self.chance(way.loss_percent)
    }

    fn is_policed(&mut self, way: &OneWay, now_s: f64, bytes: usize) -> bool {
        let Some(kbit_per_s) = way.policer_kbit_per_s else { return false };
        let full_at_s = self.policer_full_at_s.max(now_s);
        let is_over = (full_at_s - now_s) * 1000.0 > way.policer_burst_ms;
        if !is_over {
            self.policer_full_at_s =
                full_at_s + ((bytes + PACKET_OVERHEAD_BYTES) * 8) as f64 / (kbit_per_s * 1e3);
        }
        is_over
    }

    fn leave_bottleneck(&mut self, way: &OneWay, now_s: f64, bytes: usize) -> Option<f64> {
        let Some(kbit_per_s) = way.bottleneck_kbit_per_s else { return Some(now_s) };
        let starts_s = self.bottleneck_free_at_s.max(now_s);
        if (starts_s - now_s) * 1000.0 > way.buffer_ms {
            return None;
        }
        self.bottleneck_free_at_s =
            starts_s + ((bytes + PACKET_OVERHEAD_BYTES) * 8) as f64 / (kbit_per_s * 1e3);
        Some(self.bottleneck_free_at_s)
    }

    fn chance(&mut self, percent: f64) -> bool {
        self.random.f64() * 100.0 < percent
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Link;

    /// The delays, in milliseconds, of each of 20,000 packets of 1,000 bits sent 1 ms apart.
    fn delays_ms(mut link: Link, seed: u64) -> Vec<Vec<f64>> {
        let mut channel = Channel::new(seed);
        let times_s = (0..20_000).map(|index| f64::from(index) / 1000.0);
        times_s.map(|at_s| channel.send(&mut link.up, at_s, 62).map(|s| (s - at_s) * 1e3).collect()).collect()
    }

    fn share(packets: &[Vec<f64>], holds: impl Fn(&[f64]) -> bool) -> f64 {
        packets.iter().filter(|delays| holds(delays)).count() as f64 / packets.len() as f64
    }

    #[test]
    fn jitter_loss_and_duplicates_have_the_stated_sizes() {
        let link = Link::from_rtt_ms(100.0).with_jitter_ms(20.0).with_loss_percent(10.0);
        let packets = delays_ms(link.with_duplicate_percent(5.0).with_asymmetry_ms(10.0), 1);
        assert!((share(&packets, <[f64]>::is_empty) - 0.1).abs() < 0.01);
        assert!((share(&packets, |delays| delays.len() == 2) - 0.04).abs() < 0.01);
        assert!((share(&packets, |delays| delays.first().is_some_and(|ms| *ms < 50.0)) - 0.225).abs() < 0.01);
        assert!(packets.concat().iter().all(|ms| (40.0..=80.0).contains(ms)));
    }

    #[test]
    fn a_seed_decides_everything() {
        let link = Link::from_rtt_ms(100.0).with_reordering(10.0, 30.0);
        assert_eq!(delays_ms(link.clone(), 1), delays_ms(link.clone(), 1));
        assert_ne!(delays_ms(link.clone(), 1), delays_ms(link, 2));
    }

    #[test]
    fn bursts_have_the_stated_length() {
        let packets = delays_ms(Link::default().with_burst_loss(2.0, 5.0), 1);
        let bursts = packets.windows(2).filter(|pair| !pair[0].is_empty() && pair[1].is_empty()).count();
        let mean = share(&packets, <[f64]>::is_empty) * packets.len() as f64 / bursts as f64;
        assert!((mean - 5.0).abs() < 0.5, "{mean}");
    }

    #[test]
    fn a_bottleneck_fills_its_buffer_and_then_loses_the_excess() {
        let packets = delays_ms(Link::default().with_bottleneck(500.0, 200.0), 1);
        assert!((share(&packets[1000..], <[f64]>::is_empty) - 0.5).abs() < 0.01);
        assert!(packets[1000..].concat().iter().all(|ms| (199.0..203.0).contains(ms)));
    }

    #[test]
    fn a_policer_loses_the_excess_and_delays_nothing() {
        let packets = delays_ms(Link::default().with_policer(250.0, 100.0), 1);
        assert!((share(&packets[1000..], <[f64]>::is_empty) - 0.75).abs() < 0.01);
        assert!(packets.concat().iter().all(|ms| *ms == 0.0));
    }

    #[test]
    fn exactly_the_next_datagrams_are_dropped() {
        let mut link = Link::default();
        link.up.drop_next = 2;
        assert_eq!(delays_ms(link, 1)[..4].iter().map(Vec::len).collect::<Vec<_>>(), [0, 0, 1, 1]);
    }
}
