//! Long frames, clock steps and latency steps are told apart.

use inphase::{ClientConfig, ClockStats, ClockSync, SharedTime, TimeSource, Track, View};
use inphase_lab::{Clock, Link, Peer, PeerId};

use crate::scene::{Scene, Seen, kind, lab, largest, link, speed_error, straight};

const SPEED_MPS: f64 = 200.0;

fn settled_scene(view: View, peer: impl Into<Peer>) -> Scene {
    let mut scene = Scene::new(kind(view), peer, straight(SPEED_MPS));
    scene.fly(20.0, straight(SPEED_MPS));
    scene
}

fn clocks(scene: &mut Scene) -> [ClockStats; 2] {
    [scene.owner, scene.viewer].map(|peer| scene.lab.client(peer).stats().clock)
}

/// Flies on for 5 s, and then requires the present to be shown: smoothly, and within 5 ms of flight.
fn assert_settles(scene: &mut Scene, case: &str) {
    scene.fly(5.0, straight(SPEED_MPS));
    let seen = scene.fly(5.0, straight(SPEED_MPS));
    let error_m = largest(seen.iter().map(|seen| seen.shown.position.x - SPEED_MPS * seen.t_s));
    assert!(error_m < 1.0, "{case}: {error_m} m");
    assert!(speed_error(&seen, SPEED_MPS) < 0.01, "{case}: {}", speed_error(&seen, SPEED_MPS));
}

#[test]
fn clocks_lock_within_two_seconds_of_connecting() {
    let mut scene = Scene::new(kind(View::Present), link(300.0).with_loss_percent(2.0), straight(SPEED_MPS));
    scene.fly(2.0 - scene.lab.now_s(), straight(SPEED_MPS));
    assert_eq!(clocks(&mut scene).map(|clock| clock.locked), [true; 2]);
}

#[test]
fn one_long_frame_is_not_read_as_a_change_of_latency() {
    for (view, at_the_owner) in
        [View::Present, View::Buffered].into_iter().flat_map(|v| [(v, true), (v, false)])
    {
        let mut scene = settled_scene(view, Peer::on(link(100.0)).reading_once_a_frame());
        let before: Seen = scene.fly(0.1, straight(SPEED_MPS))[0];
        scene.lab.freeze(if at_the_owner { scene.owner } else { scene.viewer }, 0.4);
        let seen = scene.fly(5.0, straight(SPEED_MPS));

        let case = format!("{view:?}, at the owner: {at_the_owner}");
        let change_s = largest(seen.iter().map(|seen| seen.delay_s() - before.delay_s()));
        assert!(change_s < if view == View::Present { 0.001 } else { 0.015 }, "{case}: {change_s} s");
        assert!(speed_error(&seen, SPEED_MPS) < 0.02, "{case}");
        for clock in clocks(&mut scene) {
            assert!(
                clock.resets == 0 && (clock.round_trip.as_secs_f64() - 0.1).abs() < 0.005,
                "{case}: {clock:?}"
            );
        }
    }
}

#[test]

fn a_step_of_any_clock_resets_it_and_settles_within_five_seconds() {
    for (rtt_ms, step_s) in
        [30.0, 300.0].into_iter().flat_map(|ms| [0.2, -0.2, 3600.0, -3600.0].map(|s| (ms, s)))
    {
        for (name, expected_resets) in [("owner", [1, 0]), ("viewer", [0, 1]), ("server", [1, 1])] {
            let mut scene = settled_scene(View::Present, link(rtt_ms));
            let stepped = match name {
                "owner" => scene.owner,
                "viewer" => scene.viewer,
                _ => PeerId::SERVER,
            };
            scene.lab.step_clock(stepped, step_s);
            let case = format!("the {name}'s clock steps by {step_s} s at {rtt_ms} ms");
            assert_settles(&mut scene, &case);
            assert_eq!(clocks(&mut scene).map(|clock| clock.resets), expected_resets, "{case}");
        }
    }
}

#[test]
fn a_step_of_latency_settles_within_five_seconds_and_resets_no_clock() {
    let mut scene = settled_scene(View::Present, link(30.0));
    for rtt_ms in [400.0, 30.0] {
        for peer in [scene.owner, scene.viewer] {
            *scene.lab.link_mut(peer) = link(rtt_ms);
        }
        assert_settles(&mut scene, &format!("latency steps to {rtt_ms} ms"));
        for clock in clocks(&mut scene) {
            assert_eq!(clock.resets, 0);
            assert!((clock.round_trip.as_secs_f64() * 1000.0 / rtt_ms - 1.0).abs() < 0.05, "{clock:?}");
        }
    }
}

#[test]
fn an_outside_time_source_removes_the_error_that_unequal_directions_leave() {
    let error_m = |peer: fn(Link) -> Peer| {
        let (owner, viewer) = (peer(link(100.0).with_asymmetry_ms(20.0)), peer(link(100.0)));
        let mut scene = Scene::in_lab(lab(kind(View::Present)), owner, viewer, straight(SPEED_MPS));
        scene.fly(20.0, straight(SPEED_MPS));
        let seen = scene.fly(1.0, straight(SPEED_MPS));
        largest(seen.iter().map(|seen| seen.shown.position.x - SPEED_MPS * seen.t_s))
    };
    assert!((error_m(Peer::on) - SPEED_MPS * 0.01).abs() < 0.5, "{} m", error_m(Peer::on));
    assert!(error_m(|link| Peer::on(link).with_exact_clock()) < 0.01);
}

#[test]
fn with_no_server_a_lone_track_shows_the_present_on_the_clock_of_a_chosen_peer() {
    const ONE_WAY_S: f64 = 0.08;
    let (own, reference) = (Clock::drifting(1), Clock::drifting(2));
    let there = |t_s: f64| SharedTime::from_nanos(reference.read(t_s).as_nanos());
    let (mut clock, mut track) = (ClockSync::default(), Track::new(View::Present));
    for t_s in (30..900).map(|frame| f64::from(frame) / 30.0) {
        let (sent_s, now) = (t_s - ONE_WAY_S, own.read(t_s));
        clock.record(own.read(sent_s - ONE_WAY_S), there(sent_s), there(sent_s), now);
        let now = clock.shared_time(now).unwrap();
        track.push(there(sent_s), straight(SPEED_MPS)(sent_s), now).unwrap();
        let error_m = track.sample(now).unwrap().position.x - SPEED_MPS * t_s;
        assert!(error_m.abs() < if t_s < 25.0 { 0.5 } else { 0.05 }, "{error_m} m at {t_s} s");
    }
}

#[test]
fn clocks_on_utc_are_right_over_a_link_whose_directions_differ() {
    const YEARS_S: f64 = 1.8e9;
    for (server_knows_the_date, expected_error_s) in [(true, 0.0), (false, 0.01)] {
        let (mut lab, clock, mut config) =
            (lab(kind(View::Present)), Clock::starting_at_s(500.0), ClientConfig::default());
        lab.set_clock(PeerId::SERVER, Clock::starting_at_s(90_000.0));
        if server_knows_the_date {
            let unix_epoch = lab.clock(PeerId::SERVER).read(-YEARS_S);
            lab.server_mut().set_unix_epoch(unix_epoch);
        }
        config.time_source = TimeSource::Utc { unix_epoch: clock.read(-YEARS_S) };
        let unequal = Link::from_rtt_ms(100.0).with_asymmetry_ms(20.0);
        let peer = lab.connect(Peer::on(unequal).with_clock(clock).with_config(config)).unwrap();
        lab.idle(5.0);
        let shared = lab.client(peer).shared_time(clock.read(5.0)).unwrap();
        assert!(((lab.true_s(shared) - 5.0).abs() - expected_error_s).abs() < 1e-4, "{}", lab.true_s(shared));
    }
}
