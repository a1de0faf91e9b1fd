use std::collections::{BTreeMap, BTreeSet};

use inphase::{LocalTime, ServerConfig, Vec3, View};
use inphase_lab::Link;

use super::flightgear::{Activity, FLYING, SPEED_MPS};
use super::networks::Bridges;
use super::receiver::Mode;
use super::sky::{Sky, bad_link};
use super::{decode, recorded};
use crate::{Bridge, BridgeConfig, Encoding, Error, Properties, Value};

const GOAL_M: f64 = 0.5;

fn pair(seed: u64) -> Sky<Bridges> {
    Sky::pair(Bridges::new(ServerConfig::default(), seed), &bad_link(), seed)
}

fn settled_pair(seed: u64) -> Sky<Bridges> {
    let mut sky = pair(seed);
    sky.run(20.0);
    sky
}

fn names_shown(sky: &Sky<Bridges>, index: usize) -> Vec<String> {
    sky.simulators[index].remotes.keys().map(ToString::to_string).collect()
}

fn view_of_other(sky: &mut Sky<Bridges>, index: usize) -> View {
    let client = sky.network.lab.client(sky.network.stations[index].peer);
    client.entities().find(|entity| entity.kind() == "aircraft" && !entity.is_owned()).unwrap().stats().view
}

#[test]
fn two_pilots_on_default_settings_see_each_other_within_half_a_metre() {
    for seed in 0..6 {
        let mut bridges = Bridges::new(ServerConfig::default(), seed);
        bridges.on_one_machine = true;
        let mut sky = Sky::pair(bridges, &bad_link(), seed);
        sky.run(20.0);
        for errors in sky.measure(40.0) {
            assert!(
                errors.rms_m < GOAL_M && errors.step_m < 0.1 && errors.worst_deg < 2.0,
                "{seed}: {errors:?}"
            );
        }
    }
}

#[test]
fn clocks_that_drift_apart_are_learnt_within_a_minute() {
    for seed in 0..4 {
        let mut sky = settled_pair(seed);
        let [early_m, late_m] = [40.0, 60.0].map(|seconds| sky.rms_m(seconds));
        assert!(early_m < 0.75 && late_m < 0.3, "{seed}: {early_m} m, then {late_m} m");
    }
}

#[test]
fn the_lag_mode_and_the_frame_rate_make_no_difference() {
    for (mode, frames_per_s) in
        [(Mode::RealTime, 60.0), (Mode::Spectator(0.0), 24.0), (Mode::SimpleTime, 100.0)]
    {
        let mut sky = pair(5);
        (sky.simulators[0].mode, sky.simulators[0].frames_per_s) = (mode, frames_per_s);
        sky.run(20.0);
        let [errors, _] = sky.measure(20.0);
        assert!(errors.rms_m < GOAL_M, "{mode:?}: {errors:?}");
        // FlightGear 2020.3 keeps every sample of an aircraft that it never interpolates.
        assert!(sky.simulators[0].remote("WING").unwrap().receiver.samples.len() < 10);
    }
}

#[test]
fn flightgears_own_spectator_mode_shows_a_smooth_past_as_late_as_its_slider_says() {
    let mut sky = pair(5);
    sky.simulators[0].mode = Mode::Spectator(0.5);
    sky.run(120.0);
    let (mut flown, mut offsets_s, mut shown) = (Vec::new(), Vec::new(), Vec::new());
    sky.run_with(20.0, |index, simulators| match index {
        0 => {
            let remote = simulators[0].remote("WING").unwrap();
            offsets_s.push(remote.receiver.offset_s.unwrap());
            shown.push(remote.shown.unwrap().0);
        }
        _ => flown.push(simulators[1].body.position),
    });
    let worst_offset_s = offsets_s.iter().map(|offset_s| (offset_s + 0.5).abs()).fold(0.0, f64::max);
    let off_path_m = |at: &Vec3| {
        let from_step = |step: &[Vec3]| {
            let (along, from) = (step[1] - step[0], *at - step[0]);
            from.distance(along * (from.dot(along) / along.dot(along)).clamp(0.0, 1.0))
        };
        flown.windows(2).map(from_step).fold(f64::MAX, f64::min)
    };
    let worst_m = shown[60..].iter().map(off_path_m).fold(0.0, f64::max);
    assert!(worst_offset_s < 0.01 && worst_m < GOAL_M, "{worst_offset_s} s, {worst_m} m");
    let [_, of_spectator] = sky.measure(20.0);
    assert!(of_spectator.rms_m < GOAL_M, "{of_spectator:?}");
}

#[test]
fn a_spectator_sees_a_smooth_past_and_is_seen_in_the_present() {
    let mut sky = Sky::new(Bridges::new(ServerConfig::default(), 6), 6);
    sky.join("LEAD", bad_link());
    sky.network.config.spectator = true;
    sky.join("CAMERA", bad_link());
    sky.run(20.0);
    let [of_camera, of_lead] = sky.measure(20.0);
    assert!(of_camera.rms_m < GOAL_M, "{of_camera:?}");
    assert!((0.5..0.8).contains(&(of_lead.rms_m / SPEED_MPS)), "{of_lead:?}");
}

#[test]
fn a_slow_sender_is_shown_late_on_the_path_that_it_flew() {
    let mut sky = pair(19);
    sky.simulators[0].send_period_s = 2.0;
    sky.run(60.0);
    let (mut flown, mut shown) = (Vec::new(), Vec::new());
    sky.run_with(30.0, |index, simulators| match index {
        0 => flown.push(simulators[0].body.position),
        _ => shown.push(simulators[1].remote("LEAD").unwrap().shown.unwrap().0),
    });
    let off_path_m = |at: &Vec3| flown.iter().map(|point| point.distance(*at)).fold(f64::MAX, f64::min);
    let worst_m = shown[300..1500].iter().map(off_path_m).fold(0.0, f64::max);
    assert!(worst_m < 10.0, "{worst_m}");
    assert_eq!([0, 1].map(|index| view_of_other(&mut sky, index)), [View::Present, View::Buffered]);
}

#[test]
fn a_far_aircraft_is_shown_in_the_present_too() {
    let mut sky = pair(20);
    sky.simulators[0].body.position += Vec3::Z * 50_000.0;
    sky.run(10.0);
    assert_eq!(view_of_other(&mut sky, 1), View::Present);
}

#[test]
fn a_time_offset_moves_others_along_their_paths_on_one_screen_only() {
    for offset_s in [-0.2, 0.1] {
        let mut sky = Sky::new(Bridges::new(ServerConfig::default(), 21), 21);
        sky.join("LEAD", bad_link());
        sky.network.config.time_offset_s = offset_s;
        sky.join("WING", bad_link());
        sky.run(20.0);
        assert!(sky.measure(10.0)[0].rms_m < 1.0);
        let (lead, wing) = (&sky.simulators[0], &sky.simulators[1]);
        let expected = lead.body.after(wing.instant_s - lead.instant_s + offset_s).position;
        let miss_m = wing.remote("LEAD").unwrap().shown.unwrap().0.distance(expected);
        assert!(miss_m < 3.0, "{offset_s} s: {miss_m} m");
    }
}

#[test]
fn a_control_surface_moves_steadily_between_a_senders_datagrams_while_integers_step() {
    const AILERON: u16 = 100;
    const GENERIC_INT: u16 = 10300;
    for (encoding, activity) in
        [(Encoding::V2, FLYING), (Encoding::V1, FLYING), (Encoding::V2, Activity::Paused)]
    {
        let mut sky = pair(22);
        sky.simulators[0].activity = activity;
        sky.run(20.0);
        let (start_s, mut fed) = (sky.now_s, BTreeMap::new());
        sky.run_with(9.0, |_, simulators| {
            let elapsed_s = simulators[0].instant_s - start_s;
            let entries = [
                (GENERIC_INT, Value::Int(1000 * elapsed_s as i32)),
                (AILERON, Value::Float(0.1 * elapsed_s as f32)),
            ];
            simulators[0].message.properties = Properties::encode(encoding, &entries).unwrap();
            let last = &simulators[1].remote("LEAD").unwrap().last;
            if let [(_, Value::Int(whole)), (_, Value::Float(aileron))] =
                last.properties.iter().collect::<Vec<_>>()[..]
            {
                assert_eq!(whole % 1000, 0);
                fed.insert((last.time_s * 1e3) as i64, aileron);
            }
        });
        let fed: Vec<_> = fed.into_values().skip(30).collect();
        let holds = fed.windows(2).filter(|pair| pair[1] <= pair[0]).count();
        assert!(fed.len() > 200 && holds < fed.len() / 10, "{activity:?}: {holds} holds in {}", fed.len());
        assert!((0.85..0.9).contains(fed.last().unwrap()), "{fed:?}");
    }
}

#[test]
fn properties_chat_and_model_paths_arrive_intact() {
    let mut sky = pair(7);
    let recorded: Vec<_> = recorded().iter().map(|(datagram, _)| decode(datagram)).collect();
    sky.simulators[0].message.model_path = recorded[1].model_path;
    sky.run(3.0);
    for position in &recorded {
        sky.simulators[0].message.properties = position.properties.clone();
        sky.run(1.0);
        let remote = sky.simulators[1].remote("LEAD").unwrap();
        assert_eq!(
            (remote.first.model_path, &remote.last.properties),
            (recorded[1].model_path, &position.properties)
        );
    }
}

#[test]
fn a_late_joiner_is_fed_every_property_in_its_first_datagram() {
    let mut sky = pair(24);
    let lists = [1, 5, 3].map(|index| decode(&recorded()[index].0).properties);
    for list in &lists {
        sky.simulators[0].message.properties = list.clone();
        sky.run(1.0);
    }
    sky.join("LATE", bad_link());
    sky.run(3.0);
    assert_eq!(sky.simulators[2].remote("LEAD").unwrap().first.properties, lists[2]);
}

#[test]
fn properties_that_never_stop_changing_are_shown_only_as_they_were_sent() {
    let mut sky = settled_pair(8);
    let (mut random, mut bytes) = (fastrand::Rng::with_seed(8), vec![0; 971]);
    let (mut sent, mut seen) = (BTreeSet::from([vec![0; 4]]), BTreeSet::new());
    sky.run_with(10.0, |index, simulators| {
        if index == 0 {
            (0..4).for_each(|_| bytes[random.usize(..971)] = random.u8(..));
            simulators[0].message.properties = Properties::from_bytes(&bytes).unwrap();
            sent.insert(bytes.clone());
        } else {
            seen.insert(simulators[1].remote("LEAD").unwrap().last.properties.as_bytes().to_vec());
        }
    });
    assert!(seen.is_subset(&sent) && seen.len() > 70, "{} of 100 lists were seen", seen.len());
}

/// The bytes a second that a Cessna's bridge sends and another receives, while `change` edits its properties.
fn bytes_per_s(change: impl Fn(f64, &mut Vec<(u16, Value)>)) -> [u64; 2] {
    let (mut sky, cessna) = (pair(23), decode(&recorded()[3].0).properties);
    let mut fly = |seconds| {
        sky.run_with(seconds, |_, simulators| {
            let mut entries = cessna.iter().collect();
            change(simulators[0].instant_s, &mut entries);
            simulators[0].message.properties = Properties::encode(Encoding::V2, &entries).unwrap();
        });
        let [lead, wing] =
            [0, 1].map(|index| sky.network.lab.client(sky.network.stations[index].peer).stats().traffic);
        [
            lead.datagram_bytes_sent + lead.message_bytes_sent,
            wing.datagram_bytes_received + wing.message_bytes_received,
        ]
    };
    let [before, after] = [fly(10.0), fly(20.0)];
    [0, 1].map(|way| (after[way] - before[way]) / 20)
}

#[test]
fn only_the_properties_that_change_cost_bytes() {
    let steady = bytes_per_s(|_, _| {});
    let eight_moving = bytes_per_s(|time_s, entries| {
        let reals = entries.iter_mut().filter(|(_, value)| matches!(value, Value::Float(_)));
        for (id, value) in reals.take(8) {
            *value = Value::Float((time_s + f64::from(*id)).sin() as f32);
        }
    });
    let one_coming_and_going = bytes_per_s(|time_s, entries| {
        if time_s % 2.0 < 1.0 {
            entries.remove(3);
        }
    });
    println!(
        "steady {steady:?}, eight moving {eight_moving:?}, one coming and going {one_coming_and_going:?}"
    );
    for (way, steady_limit, each_change) in [(0, 450, 13), (1, 750, 9)] {
        assert!(steady[way] < steady_limit && eight_moving[way] < steady[way] + 8 * 10 * each_change);
        assert!(one_coming_and_going[way] < steady[way] + 30);
    }
}

#[test]
fn a_pilot_who_is_still_loading_sees_the_present_soon_after() {
    let mut sky = pair(9);
    sky.simulators[0].activity = Activity::Paused;
    sky.run(15.0);
    sky.simulators[0].activity = FLYING;
    sky.run(3.0);
    assert!(sky.rms_m(10.0) < 1.5);
}

#[test]
fn a_paused_or_replaying_pilot_is_shown_still_and_then_flies_on() {
    for activity in [Activity::Paused, Activity::Replaying] {
        let mut sky = settled_pair(10);
        sky.simulators[0].activity = activity;
        sky.run(2.0);
        let stopped_at = sky.simulators[0].message.position;
        sky.run_with(12.0, |_, simulators| {
            assert!(simulators[1].remote("LEAD").unwrap().shown.unwrap().0.distance(stopped_at) < 0.01);
        });
        sky.simulators[0].activity = FLYING;
        sky.run(2.0);
        let rms_m = sky.rms_m(10.0);
        assert!(rms_m < GOAL_M, "{activity:?}: {rms_m}");
    }
}

#[test]
fn time_acceleration_is_followed_without_overshoot() {
    let mut sky = settled_pair(11);
    for speed_up in [2.0, 1.0] {
        sky.simulators[0].activity = Activity::Flying { speed_up };
        // News of the change takes up to 0.35 s to arrive.
        let [_, during] = sky.measure(0.4);
        let [of_other, after] = sky.measure(10.0);
        assert!(during.worst_m < 0.35 * SPEED_MPS && after.worst_m < 15.0, "{during:?} {after:?}");
        assert!(of_other.rms_m < GOAL_M && after.rms_m < speed_up.powi(3) * GOAL_M, "{of_other:?} {after:?}");
    }
}

#[test]
fn a_reposition_is_shown_as_one_jump() {
    let mut sky = settled_pair(12);
    sky.simulators[0].body.position += Vec3::Z * 3000.0;
    sky.run(0.5);
    assert!(sky.measure(3.0)[1].worst_m < 5.0);
}

#[test]
fn a_stall_or_a_step_of_the_clock_is_recovered_from_in_seconds() {
    for (stall_s, step_s) in [(4.0, 0.0), (0.0, 5.0), (0.0, -5.0), (0.0, -0.1), (0.0, -86_400.0)] {
        let mut sky = settled_pair(13);
        sky.simulators[0].activity = Activity::Stalled;
        sky.run(stall_s);
        sky.simulators[0].activity = FLYING;
        sky.simulators[0].clock = sky.simulators[0].clock.stepped_by(step_s);
        sky.run(5.0);
        let rms_m = sky.rms_m(5.0);
        assert!(rms_m < 1.5, "{stall_s} s, {step_s} s: {rms_m}");
    }
}

#[test]
fn a_restarted_simulator_comes_back_under_its_name_with_its_new_aircraft() {
    for (closed_s, model) in [(4.0, "Aircraft/ufo/Models/ufo.xml"), (4.0, "glider.xml"), (30.0, "glider.xml")]
    {
        let mut sky = settled_pair(14);
        sky.restart(0, "LEAD", closed_s).message.model_path = model.parse().unwrap();
        sky.run(20.0);
        assert_eq!(names_shown(&sky, 1), ["LEAD"]);
        assert_eq!(sky.simulators[1].remote("LEAD").unwrap().first.model_path.to_string(), model);
        assert!(sky.rms_m(5.0) < 1.0);
        assert_eq!(sky.network.lab.server().entities().count(), 2);
    }
}

#[test]
fn a_bridge_that_reconnects_keeps_its_name_and_its_view() {
    let mut sky = settled_pair(15);
    sky.network.lab.link_mut(sky.network.stations[0].peer).up.blocked = true;
    sky.run(4.0);
    sky.network.reconnect(0, bad_link());
    sky.run(15.0);
    assert_eq!([names_shown(&sky, 0), names_shown(&sky, 1)], [["WING"], ["LEAD"]]);
    assert!(sky.rms_m(5.0) < 1.0);
}

#[test]
fn pilots_who_share_a_callsign_all_see_each_other() {
    let mut sky = Sky::new(Bridges::new(ServerConfig::default(), 16), 16);
    for callsign in ["callsig", "callsig", "LEAD"] {
        sky.join(callsign, bad_link());
    }
    sky.run(3.0);
    assert_eq!(names_shown(&sky, 0), ["LEAD", "calls-2"]);
    assert_eq!(names_shown(&sky, 2), ["calls-2", "callsig"]);
}

#[test]
fn observers_are_not_seen_and_each_pilot_sees_to_its_own_range() {
    let mut server = ServerConfig::default();
    server.interest_range_m = Some(50_000.0);
    let mut sky = Sky::new(Bridges::new(server, 17), 17);
    sky.join("LEAD", Link::default()).message.range_nm = 5;
    sky.join("FAR", Link::default()).body.position += Vec3::Z * 20_000.0;
    sky.join("obs1", Link::default());
    sky.run(20.0);
    assert_eq!([0, 1, 2].map(|index| names_shown(&sky, index).join(" ")), ["", "LEAD", "FAR LEAD"]);
    let (shown, lead) = (sky.simulators[1].remote("LEAD").unwrap().shown.unwrap().0, &sky.simulators[0]);
    assert!(shown.distance(lead.body.after(sky.simulators[1].instant_s - lead.instant_s).position) < 2.0);
}

#[test]
fn a_pilot_whose_aircraft_is_refused_stays_joined_and_does_not_pester() {
    let mut server = ServerConfig::default();
    server.max_entities_per_client = 0;
    let mut sky = Sky::new(Bridges::new(server, 18), 18);
    sky.join("LEAD", bad_link());
    sky.run(30.0);
    let peer = sky.network.stations[0].peer;
    let client = sky.network.lab.client_mut(peer);
    assert!(client.is_joined() && client.stats().traffic.message_bytes_sent < 10_000);
}

#[test]
fn a_second_simulator_or_a_malformed_datagram_is_refused() {
    let (mut bridge, datagram) = (Bridge::new(BridgeConfig::default()), recorded().swap_remove(0).0);
    let mut send = |port, datagram: &[u8], at_s| {
        bridge.handle_datagram(([127, 0, 0, 1], port).into(), datagram, LocalTime::from_secs_f64(at_s))
    };
    assert!(matches!(send(5002, &datagram[1..], 0.0), Err(Error::Malformed(_))));
    assert_eq!(send(5001, &datagram, 0.0), Ok(()));
    assert_eq!(send(5002, &datagram, 1.0), Err(Error::BridgeInUse));
    assert_eq!(send(5002, &datagram, 5.0), Ok(()));
}
