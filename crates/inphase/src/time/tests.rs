//! A client and a reference clock, joined by a link whose delays each test scripts.

use std::collections::VecDeque;

use proptest::prelude::*;

use super::{ClockSync, LocalTime, SharedTime};

const PACKET_INTERVAL_S: f64 = 1.0 / 30.0;

struct Rig {
    sync: ClockSync,
    now_s: f64,
    drift: f64,
    local_origin_s: f64,
    shared_origin_s: f64,
    up_s: f64,
    down_s: f64,
    jitter_s: f64,
    noise: u64,
    /// Packets in flight, each with the true time of its arrival.
    going_up: VecDeque<(f64, LocalTime)>,
    going_down: VecDeque<(f64, LocalTime, SharedTime, SharedTime)>,
    newest_there: Option<(LocalTime, SharedTime)>,
}

impl Rig {
    fn new(one_way_s: f64, jitter_s: f64) -> Self {
        Self {
            sync: ClockSync::default(),
            now_s: 0.0,
            drift: 100e-6,
            local_origin_s: 9_000.0,
            shared_origin_s: 60.0 * 86_400.0,
            up_s: one_way_s,
            down_s: one_way_s,
            jitter_s,
            noise: 1,
            going_up: VecDeque::new(),
            going_down: VecDeque::new(),
            newest_there: None,
        }
    }

    fn local(&self, true_s: f64) -> LocalTime {
        LocalTime::from_secs_f64(self.local_origin_s).plus_secs(true_s * (1.0 - self.drift))
    }

    fn shared(&self, true_s: f64) -> SharedTime {
        SharedTime::from_secs_f64(self.shared_origin_s).plus_secs(true_s)
    }

    fn jitter(&mut self) -> f64 {
        self.noise = self.noise.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        self.jitter_s * ((self.noise >> 32) as f64 / f64::from(u32::MAX) * 2.0 - 1.0)
    }

    fn error_s(&self) -> f64 {
        self.sync.shared_time(self.local(self.now_s)).unwrap().secs_since(self.shared(self.now_s))
    }

    fn run(&mut self, seconds: f64) {
        for _ in 0..(seconds / PACKET_INTERVAL_S).round() as u32 {
            self.now_s += PACKET_INTERVAL_S;
            let now_s = self.now_s;
            while let Some((at_s, sent)) = self.going_up.pop_front_if(|packet| packet.0 <= now_s) {
                self.newest_there = Some((sent, self.shared(at_s)));
            }
            while let Some(packet) = self.going_down.pop_front_if(|packet| packet.0 <= now_s) {
                self.sync.record(packet.1, packet.2, packet.3, self.local(packet.0));
            }
            let (up_s, down_s) = (self.up_s + self.jitter(), self.down_s + self.jitter());
            self.going_up.push_back((now_s + up_s, self.local(now_s)));
            if let Some((sent, received)) = self.newest_there {
                self.going_down.push_back((now_s + down_s, sent, received, self.shared(now_s)));
            }
        }
    }

    /// The largest change of the error in any one of the next seconds.
    fn worst_slew(&mut self, seconds: u32) -> f64 {
        (0..seconds).fold(0.0, |worst: f64, _| {
            let before_s = self.error_s();
            self.run(1.0);
            worst.max((self.error_s() - before_s).abs())
        })
    }
}

#[test]
fn it_locks_within_two_seconds_on_a_long_jittery_path() {
    let mut rig = Rig::new(0.2, 0.02);
    assert_eq!(rig.sync.shared_time(LocalTime::ZERO), None);
    rig.run(2.0);
    let stats = rig.sync.stats();
    assert!(stats.locked);
    assert!(rig.error_s().abs() < 0.004, "{}", rig.error_s());
    assert!((stats.round_trip.as_secs_f64() - 0.4).abs() < 0.015, "{stats:?}");
    assert!((0.01..0.04).contains(&stats.jitter.as_secs_f64()), "{stats:?}");
}

#[test]
fn it_follows_drift_without_a_surge() {
    for drift in [-200e-6, 0.0, 200e-6] {
        let mut rig = Rig { drift, ..Rig::new(0.15, 0.02) };
        rig.run(15.0);
        let worst = rig.worst_slew(285);
        assert!(worst < 200e-6, "{worst}");
        assert!((rig.sync.stats().drift_ppm - drift * 1e6).abs() < 5.0, "{:?}", rig.sync.stats());
        assert!(rig.error_s().abs() < 0.5e-3, "{}", rig.error_s());
    }
}

#[test]
fn on_a_steady_route_the_drift_is_known_in_seconds_and_outlasts_a_step() {
    let mut rig = Rig { drift: 180e-6, ..Rig::new(0.05, 0.001) };
    rig.run(25.0);
    assert!(rig.error_s().abs() < 0.3e-3, "{}", rig.error_s());
    rig.local_origin_s += 3600.0;
    rig.run(3.0);
    let stats = rig.sync.stats();
    assert!(stats.resets == 1 && (stats.drift_ppm - 180.0).abs() < 20.0, "{stats:?}");
}

#[test]
fn the_uncertainty_covers_unequal_directions() {
    let mut rig = Rig { up_s: 0.09, ..Rig::new(0.01, 0.002) };
    rig.run(10.0);
    assert!((rig.error_s() - 0.04).abs() < 0.002);
    assert!((rig.error_s()..0.052).contains(&rig.sync.stats().uncertainty.as_secs_f64()));
}

#[test]
fn a_step_of_either_clock_resets_it_once() {
    for one_way_s in [0.001, 0.015, 0.2] {
        for step_s in [0.2, -0.2, 3600.0, -3600.0] {
            for local in [true, false] {
                let mut rig = Rig::new(one_way_s, one_way_s / 10.0);
                rig.run(20.3);
                *(if local { &mut rig.local_origin_s } else { &mut rig.shared_origin_s }) += step_s;
                rig.run(3.0);
                let case = format!("{one_way_s} s each way, step {step_s} s, local {local}");
                assert!(rig.sync.stats().locked && rig.error_s().abs() < 0.004, "{case}: {}", rig.error_s());
                rig.run(20.0);
                assert_eq!(rig.sync.stats().resets, 1, "{case}");
            }
        }
    }
}

#[test]
fn a_change_of_latency_neither_resets_nor_moves_it() {
    let mut rig = Rig::new(0.015, 0.002);
    rig.run(60.0);
    for (up_s, down_s) in
        [(0.2, 0.2), (0.015, 0.015), (0.4, 0.015), (0.015, 0.4), (3.0, 0.015), (0.015, 0.015)]
    {
        (rig.up_s, rig.down_s) = (up_s, down_s);
        assert!(rig.worst_slew(20) < 100e-6);
        assert!(rig.error_s().abs() < 1e-3, "{}", rig.error_s());
    }
    assert_eq!(rig.sync.stats().resets, 0);
}

#[test]
fn joining_through_a_one_way_queue_is_put_right_without_a_jump() {
    let mut rig = Rig { up_s: 0.25, ..Rig::new(0.015, 0.002) };
    rig.run(4.0);
    assert!(rig.error_s() > 0.1);
    rig.up_s = 0.015;
    assert!(rig.worst_slew(8) < 0.051);
    assert!(rig.error_s().abs() < 0.003, "{}", rig.error_s());
    assert_eq!(rig.sync.stats().resets, 0);
}

#[test]
fn one_absurd_sample_changes_nothing() {
    for wrong_s in [1000.0, -1000.0] {
        let mut rig = Rig::new(0.015, 0.002);
        rig.run(20.5);
        let (here, there) = (rig.local(rig.now_s), rig.shared(rig.now_s + wrong_s));
        rig.sync.record(here, there, there, here);
        assert!(rig.worst_slew(10) < 100e-6);
        assert_eq!(rig.sync.stats().resets, 0);
    }
}

#[test]
fn an_outside_source_is_trusted_and_the_link_still_measured() {
    let mut rig = Rig { sync: ClockSync::external(SharedTime::from_micros(7)), ..Rig::new(0.05, 0.0) };
    rig.run(1.0);
    assert_eq!(rig.sync.shared_time(LocalTime::from_micros(3)), Some(SharedTime::from_micros(10)));
    assert!((rig.sync.stats().round_trip.as_secs_f64() - 0.1).abs() < 1e-4);
}

/// A link of 70 ms up and 30 ms down, and a date that is read once and is `wrong_s` out.
fn calibrated_rig(drift: f64, wrong_s: f64) -> Rig {
    let mut rig = Rig { drift, up_s: 0.07, ..Rig::new(0.03, 0.005) };
    let offset_s = rig.shared_origin_s - rig.local_origin_s + wrong_s;
    rig.sync = ClockSync::calibrated(SharedTime::from_secs_f64(offset_s));
    rig
}

#[test]
fn one_reading_of_the_date_removes_the_error_of_unequal_directions_for_an_hour_of_drift() {
    for drift in [-200e-6, 0.0, 200e-6] {
        let mut rig = calibrated_rig(drift, 0.0);
        let [learning_s, learnt_s] = [60, 3540].map(|seconds| {
            (0..seconds).fold(0.0, |worst_s: f64, _| {
                rig.run(1.0);
                worst_s.max(rig.error_s().abs())
            })
        });
        assert!(learning_s < 2e-3 && learnt_s < 0.5e-3, "{drift}: {learning_s}, then {learnt_s}");
        assert_eq!(rig.sync.stats().resets, 0);
    }
}

#[test]
fn a_calibrated_clock_is_right_again_after_either_machine_sleeps() {
    for (client_slept_s, server_slept_s) in [(3600.0, 0.0), (0.0, 8.0)] {
        let mut rig = calibrated_rig(100e-6, 0.0);
        rig.run(20.3);
        rig.local_origin_s -= client_slept_s;
        rig.shared_origin_s -= server_slept_s;
        rig.run(0.5);
        assert!(!rig.sync.stats().locked && rig.error_s().abs() < 0.005, "{}", rig.error_s());
        rig.run(20.0);
        assert!(rig.sync.stats().resets == 1 && rig.error_s().abs() < 1e-3, "{}", rig.error_s());
    }
}

#[test]
fn a_date_that_the_packets_prove_wrong_is_dropped() {
    for wrong_s in [-3600.0, -0.04, 0.08, 3600.0] {
        let mut rig = calibrated_rig(0.0, wrong_s);
        rig.run(3.0);
        assert!((rig.error_s() - 0.02).abs() < 0.002, "{wrong_s}: {}", rig.error_s());
    }
}

proptest! {
    #[test]
    fn no_samples_cause_a_panic(samples in prop::collection::vec((any::<[i64; 4]>(), 0..40u32), 0..200)) {
        let mut sync = ClockSync::default();
        for (times, shift) in samples {
            let [a, b, c, d] = times.map(|time| time >> shift);
            let (local, shared) = (LocalTime::from_nanos, SharedTime::from_nanos);
            sync.record(local(a), shared(b), shared(c), local(d));
            prop_assert!(sync.stats().drift_ppm.abs() <= 301.0);
        }
    }

    #[test]
    fn a_locked_mapping_is_continuous(delays in prop::collection::vec((0.0..0.3, 0.0..0.3), 1..12)) {
        let mut rig = Rig::new(0.05, 0.01);
        rig.run(2.0);
        for (up_s, down_s) in delays {
            (rig.up_s, rig.down_s) = (up_s + 0.04, down_s + 0.04);
            for _ in 0..60 {
                let before_s = rig.error_s();
                rig.run(PACKET_INTERVAL_S);
                prop_assert!((rig.error_s() - before_s).abs() < 50e-6);
            }
        }
    }
}
