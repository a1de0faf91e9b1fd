use std::time::Duration;

use super::flightgear::{Activity, FLYING};
use super::networks::Relayed;
use super::receiver::Mode;
use super::sky::{Sky, bad_link};
use crate::{Properties, RelayConfig};

/// Half a frame at each end, which the relay cannot see, is 1.7 m.
const GOAL_M: f64 = 2.0;

fn told_the_round_trip() -> RelayConfig {
    RelayConfig { round_trip: Duration::from_millis(150), ..RelayConfig::default() }
}

fn settled_pair(config: RelayConfig, seed: u64) -> Sky<Relayed> {
    let mut sky = Sky::pair(Relayed::new(config, seed), &bad_link(), seed);
    sky.run(40.0);
    sky
}

#[test]
fn passing_through_leaves_the_other_pilot_sixty_metres_behind() {
    let rms_m = settled_pair(RelayConfig { passthrough: true, ..told_the_round_trip() }, 1).rms_m(20.0);
    assert!((58.0..68.0).contains(&rms_m), "{rms_m}");
}

#[test]
fn with_no_round_trip_only_the_networks_own_delay_is_left() {
    let rms_m = settled_pair(RelayConfig::default(), 2).rms_m(20.0);
    assert!((24.0..32.0).contains(&rms_m), "{rms_m}");
}

#[test]
fn with_the_round_trip_the_present_is_shown_in_every_mode() {
    for (seed, mode) in [(3, Mode::Classic), (4, Mode::RealTime), (5, Mode::SimpleTime)] {
        let mut sky = settled_pair(told_the_round_trip(), seed);
        sky.simulators[0].mode = mode;
        for errors in sky.measure(30.0) {
            assert!(errors.rms_m < GOAL_M && errors.step_m < 0.3, "{mode:?}: {errors:?}");
        }
        assert!(sky.simulators[0].remote("WING").unwrap().receiver.samples.len() < 10);
    }
}

#[test]
fn a_round_trip_given_in_chat_is_answered_and_used_at_once() {
    let mut config = RelayConfig::default();
    config.round_trips.insert("WING".parse().unwrap(), Duration::from_millis(150));
    let mut sky = settled_pair(config, 6);
    let command = Properties::saying("/rtt 150").unwrap();
    sky.simulators[0].message.properties = command.clone();
    sky.run(5.0);
    let answer = sky.simulators[0].remote("inphase").unwrap().last.properties.chat();
    assert_eq!(answer.unwrap(), b"Your round trip is now 150 ms.");
    assert!(sky.simulators[1].remote("inphase").is_none());
    assert_eq!(sky.simulators[1].remote("LEAD").unwrap().last.properties, command);
    let rms_m = sky.rms_m(20.0);
    assert!(rms_m < 2.0 * GOAL_M, "{rms_m}");

    sky.simulators[0].message.properties = Properties::saying("/rtt off").unwrap();
    sky.run(1.0);
    assert_eq!(sky.simulators[0].remote("WING").unwrap().last.lag_s, 0.1);
}

#[test]
fn replay_time_acceleration_and_a_restart_leave_no_lasting_error() {
    let mut sky = settled_pair(told_the_round_trip(), 7);
    sky.simulators[0].activity = Activity::Replaying;
    sky.run(15.0);
    let shown = sky.simulators[1].remote("LEAD").unwrap().shown.unwrap().0;
    assert!(shown.distance(sky.simulators[0].message.position) < 0.01);

    sky.simulators[0].activity = Activity::Flying { speed_up: 2.0 };
    sky.run(1.0);
    let rms_m = sky.rms_m(10.0);
    assert!(rms_m < 4.0 * GOAL_M, "{rms_m}");

    sky.restart(0, "LEAD", 4.0).activity = FLYING;
    sky.run(20.0);
    let rms_m = sky.rms_m(20.0);
    assert!(rms_m < GOAL_M, "{rms_m}");
}
