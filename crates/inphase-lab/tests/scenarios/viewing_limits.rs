//! Hostile links, wrapping counters and backlogs.

use inphase::{Motion, Signal, Vec3, View};
use inphase_lab::{Clock, Frames, Link, Peer, PeerId};

use crate::scene::{Scene, circle, exact, kind, lab, largest, link, straight};

#[test]
fn every_state_is_decoded_as_it_was_encoded_on_a_hostile_link() {
    // Each state jumps to an unpredictable place that its signal names, so any wrong baseline shows.
    let place = |index: f64| Vec3::new((index * 12.9).sin(), (index * 78.2).sin(), index / 100.0) * 5.0;
    let hostile =
        link(100.0).with_loss_percent(20.0).with_reordering(10.0, 80.0).with_duplicate_percent(10.0);
    let kind = kind(View::Spectator).with_send_rate_hz(60.0).with_signal(Signal::integer("index"));
    let mut scene = Scene::new(kind, Peer::on(hostile).with_exact_clock(), |_| Motion::at(place(0.0)));
    let Scene { owner, viewer, entity, .. } = scene;

    let mut checked = std::collections::BTreeSet::new();
    scene.lab.run_until(20.0, |lab, peer| {
        let t_s = lab.now_s();
        lab.link_mut(viewer).up.blocked = (5.0..8.0).contains(&t_s);
        lab.link_mut(owner).down.blocked = (11.0..14.0).contains(&t_s);
        if peer == owner {
            let index = (t_s * 60.0).round();
            lab.client_mut(owner).set_signal(entity, "index", index).unwrap();
            lab.client_mut(owner)
                .teleport(entity, Motion::at(place(index)).with_velocity(Vec3::ZERO))
                .unwrap();
        } else if let Some(seen) = lab.client(viewer).entity(entity) {
            let index = seen.signal("index").unwrap();
            assert!(seen.shown().position.distance(place(index)) < 0.002, "state {index} at {t_s} s");
            checked.insert(index as u32);
        }
    });
    assert!(checked.len() > 600, "only {} states were seen", checked.len());
    assert!(checked.range(6 * 60..8 * 60).count() > 50 && checked.range(12 * 60..14 * 60).count() > 50);
}

#[test]
fn sixty_days_of_uptime_give_the_same_output_as_none() {
    let shown_after = |uptime_s: f64| {
        let mut lab = lab(kind(View::Buffered));
        let clock = Clock::starting_at_s(uptime_s);
        lab.set_clock(PeerId::SERVER, clock);
        let peer = Peer::on(link(100.0).with_loss_percent(5.0)).with_clock(clock.with_drift_ppm(50.0));
        Scene::in_lab(lab, peer.clone(), peer, circle).fly(10.0, circle)
    };
    let (fresh, old) = (shown_after(0.0), shown_after(60.0 * 86_400.0));
    assert_eq!(fresh.len(), old.len());
    let difference_m =
        largest(fresh.iter().zip(&old).map(|(a, b)| a.shown.position.distance(b.shown.position)));
    assert!(difference_m < 1e-4, "{difference_m} m");
}

#[test]

fn nothing_changes_when_packet_and_state_numbers_wrap() {
    let owner = exact(20.0).with_frames(Frames::PerSecond(240.0));
    let mut scene =
        Scene::in_lab(lab(kind(View::Buffered).with_send_rate_hz(240.0)), owner, exact(20.0), circle);
    scene.fly(3.0, circle);
    while scene.lab.traffic_up(scene.owner).datagrams.min(scene.lab.traffic_down(scene.viewer).datagrams)
        < 67_000
    {
        let seen = scene.fly(10.0, circle);
        let t_s = scene.lab.now_s();
        assert!(largest(seen.iter().map(|seen| seen.error_m(circle))) < 0.01, "at {t_s} s");
        assert!(largest(seen.iter().map(|seen| seen.delay_s())) < 0.1, "at {t_s} s");
    }
}

#[test]
fn nothing_changes_when_the_count_of_teleports_wraps() {
    let pad = |count: u32| Motion::at(Vec3::X * f64::from(count) * 3.0).with_velocity(Vec3::ZERO);
    let mut scene = Scene::new(kind(View::Buffered), link(50.0), |_| pad(0));
    let mut seen = scene.fly(1.0, |_| pad(0));
    for count in 1..=300 {
        scene.lab.client_mut(scene.owner).teleport(scene.entity, pad(count)).unwrap();
        seen.extend(scene.fly(0.2, |_| pad(count)));
    }
    let mut visited_cm: Vec<_> =
        seen.iter().map(|seen| (seen.shown.position.x * 100.0).round() as u32).collect();
    visited_cm.dedup();
    assert_eq!(visited_cm, (0..=300).map(|count| count * 300).collect::<Vec<_>>());
}

#[test]
fn after_half_a_minute_of_packets_in_one_call_the_newest_state_wins() {
    for view in [View::Buffered, View::Present] {
        let peer = Peer::on(Link::from_rtt_ms(100.0));
        let mut scene = Scene::new(kind(view), peer, straight(50.0));
        let normal = *scene.fly(10.0, straight(50.0)).last().unwrap();
        scene.lab.freeze(scene.viewer, 30.0);
        assert!(scene.fly(29.99, straight(50.0)).is_empty());
        for seen in scene.fly(3.0, straight(50.0)) {
            assert!(seen.error_m(straight(50.0)) < 0.5, "{view:?}: {seen:?}");
            assert!(seen.delay_s() < normal.delay_s() + 0.6, "{view:?}: {seen:?}");
            assert!(seen.stats.buffer_depth < 32, "{view:?}: {seen:?}");
        }
    }
}
