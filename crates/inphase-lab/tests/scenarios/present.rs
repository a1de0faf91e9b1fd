//! Remote vehicles shown where they are now.

use inphase::{Body, Geodetic, Motion, Quat, Vec3, View};
use inphase_lab::{Frames, Peer};

use crate::scene::{KIND, Scene, Seen, exact, kind, lab, largest, link, speed_error, straight};

/// Weaves and rolls along x at 200 m/s, pulling about 2 g.
fn weaving(t_s: f64) -> Body {
    let (sin, cos) = t_s.sin_cos();
    Body {
        position: Vec3::new(200.0 * t_s, 20.0 * sin, 0.0),
        rotation: Quat::from_scaled_axis(Vec3::X * sin),
        velocity: Vec3::new(200.0, 20.0 * cos, 0.0),
        spin: Vec3::X * cos,
    }
}

fn steps_m(seen: &[Seen]) -> impl Iterator<Item = f64> {
    seen.windows(2).map(|two| two[1].shown.position.x - two[0].shown.position.x)
}

#[test]
fn the_gap_to_a_wingman_is_steady_though_frames_are_uneven() {
    let peer = Peer::on(link(200.0).with_loss_percent(2.0)).with_frames(Frames::UnevenMs(10.0, 40.0));
    let mut scene = Scene::new(kind(View::Auto), peer, straight(200.0));
    let Scene { owner, viewer, entity: leader, .. } = scene;
    let beside = |t_s: f64| Motion::at([200.0 * t_s, 10.0, 0.0]).with_velocity(Vec3::X * 200.0);
    let start = beside(scene.lab.now_s());
    let wingman = scene.lab.client_mut(viewer).spawn(KIND, start, &[]).unwrap();

    let mut gaps = [Vec::new(), Vec::new()];
    scene.lab.run_until(30.0, |lab, peer| {
        let t_s = lab.now_s();
        let (own, other, motion) = if peer == owner {
            (leader, wingman, straight(200.0)(t_s))
        } else {
            (wingman, leader, beside(t_s))
        };
        lab.client_mut(peer).publish(own, motion).unwrap();
        if t_s > 5.0 {
            gaps[usize::from(peer == owner)].push(lab.shown(peer, other).unwrap().position - motion.position);
        }
    });
    for gaps in &gaps {
        let change_m = largest(gaps.windows(2).map(|two| two[0].distance(two[1])));
        assert!(change_m < 0.02, "{change_m} m");
        assert!(largest(gaps.iter().map(|gap| gap.length() - 10.0)) < 0.1);
    }
}

#[test]
fn a_parked_vehicle_stays_still_though_its_reported_rates_are_noisy() {
    let noisy = |t_s: f64| {
        let noise = Vec3::new((t_s * 911.0).sin(), (t_s * 577.0).sin(), (t_s * 353.0).sin());
        Motion::at(Vec3::X * 40.0 + noise * 1e-4).with_velocity(noise * 0.3).with_spin(noise * 0.05)
    };
    let mut scene = Scene::new(kind(View::Present), link(300.0), noisy);
    scene.fly(2.0, noisy);
    let seen = scene.fly(10.0, noisy);
    assert!(largest(seen.iter().map(|seen| seen.shown.position.distance(Vec3::X * 40.0))) < 0.001);
    assert!(largest(seen.iter().map(|seen| seen.shown.rotation.angle_between(Quat::IDENTITY))) < 1e-6);
}

#[test]
fn the_error_is_the_same_at_any_heading_latitude_and_distance_from_the_origin() {
    let mean_error_m = |frame: Body| {
        let path = |t_s: f64| Motion::from(weaving(t_s).carried_by(frame));
        let mut scene = Scene::new(kind(View::Present), exact(300.0), path);
        scene.fly(5.0, path);
        let seen = scene.fly(10.0, path);
        seen.iter().map(|seen| seen.error_m(path)).sum::<f64>() / seen.len() as f64
    };
    let at_origin_m = mean_error_m(Body::default());
    assert!(at_origin_m < 0.03, "{at_origin_m} m");
    for (latitude_deg, heading_deg, height_m) in [(0.0, 90.0, 0.0), (45.0, 0.0, 1e4), (-89.0, 217.0, 4e8)] {
        let place = Geodetic::new(latitude_deg, 30.0, height_m);
        let rotation =
            place.north_east_down() * Quat::from_heading_pitch_roll(f64::to_radians(heading_deg), 0.0, 0.0);
        let error_m = mean_error_m(Body { position: place.to_ecef(), rotation, ..Body::default() });
        assert!((error_m - at_origin_m).abs() < 0.002, "{error_m} m, not {at_origin_m}, at {place:?}");
    }
}

fn changes_of_view(seen: &[Seen]) -> usize {
    seen.windows(2).filter(|two| two[0].stats.view != two[1].stats.view).count()
}

#[test]
fn auto_does_not_flap_when_the_range_hovers_around_its_threshold() {
    let hovering = |t_s: f64| Motion::at(Vec3::X * (1000.0 + 80.0 * t_s.cos()));
    let mut scene = Scene::new(kind(View::Auto), link(100.0), hovering);
    scene.lab.client_mut(scene.viewer).set_viewpoint(Some(Vec3::ZERO)).unwrap();
    let seen = scene.fly(40.0, hovering);
    assert_eq!((changes_of_view(&seen), seen[seen.len() - 1].stats.view), (1, View::Present));
}

#[test]
fn auto_does_not_flap_when_the_horizon_hovers_around_its_limit() {
    let mut scene = Scene::new(kind(View::Auto), link(520.0), straight(20.0));
    scene.lab.client_mut(scene.viewer).set_viewpoint(Some(Vec3::ZERO)).unwrap();
    let mut seen = Vec::new();
    for rtt_ms in [520.0, 400.0].repeat(5) {
        for peer in [scene.owner, scene.viewer] {
            *scene.lab.link_mut(peer) = link(rtt_ms);
        }
        seen.extend(scene.fly(4.0, straight(20.0)));
    }
    assert!(changes_of_view(&seen[60..]) <= 1, "{} changes", changes_of_view(&seen));
    assert_eq!(seen[seen.len() - 1].stats.view, View::Present);
}

#[test]
fn a_sender_that_arrives_far_below_its_rate_is_interpolated_and_its_speed_stays_continuous() {
    let mut scene = Scene::new(kind(View::Auto).with_send_rate_hz(10.0), exact(100.0), straight(10.0));
    scene.lab.client_mut(scene.viewer).set_viewpoint(Some(Vec3::ZERO)).unwrap();
    let mut seen = scene.fly(5.0, straight(10.0));
    assert_eq!(seen[seen.len() - 1].stats.view, View::Present);

    let Scene { owner, entity, .. } = scene;
    let starved = scene.play(30.0, |lab| {
        let t_s = lab.now_s();
        lab.link_mut(owner).up.blocked = t_s % 2.0 > 0.09;
        lab.client_mut(owner).publish(entity, straight(10.0)(t_s)).unwrap();
    });
    let settled = &starved[20 * 60..];
    assert!(settled.iter().filter(|seen| seen.stats.extrapolating).count() < settled.len() / 50);
    for seen in settled {
        assert_eq!(seen.stats.view, View::Buffered);
        assert!(seen.stats.received_rate_hz < 1.5 && seen.error_m(straight(10.0)) < 0.01, "{seen:?}");
    }
    scene.lab.link_mut(owner).up.blocked = false;
    seen.extend(starved);
    seen.extend(scene.fly(15.0, straight(10.0)));
    assert!(seen[seen.len() - 1].delay_s().abs() < 1e-6);

    let speeds_mps: Vec<_> = steps_m(&seen).map(|step_m| step_m * 60.0).collect();
    let change_mps = largest(speeds_mps.windows(2).map(|two| two[1] - two[0]));
    assert!(change_mps < 2.0 && speeds_mps.iter().all(|speed| *speed > 0.0), "{change_mps} m/s in a frame");
}

#[test]
fn time_acceleration_and_pause_make_no_sawtooth() {
    for view in [View::Present, View::Buffered] {
        let mut scene = Scene::new(kind(view), exact(150.0), straight(100.0));
        let mut simulated_s = scene.lab.now_s();
        for scale in [1.0, 4.0, 0.0, 1.0] {
            let start_s = scene.lab.now_s();
            let path =
                |t_s: f64| straight(100.0)(simulated_s + scale * (t_s - start_s)).with_time_scale(scale);
            scene.fly(1.0, path);
            let seen = scene.fly(3.0, path);
            let unevenness_m = largest(steps_m(&seen).map(|step_m| step_m - scale * 100.0 / 60.0));
            assert!(unevenness_m <= 0.02 * scale * 100.0 / 60.0, "{view:?} at {scale}x: {unevenness_m} m");
            assert!(largest(seen.iter().map(|seen| seen.error_m(path))) < 0.02, "{view:?} at {scale}x");
            assert!(seen.iter().all(|seen| seen.shown.time_scale == scale && !seen.stats.stale));
            simulated_s += scale * (scene.lab.now_s() - start_s);
        }
    }
}

#[test]
fn a_model_whose_origin_is_far_from_its_centre_of_gravity_is_as_accurate_in_a_fast_roll() {
    let worst_error_m = |offset: Vec3, declared: Vec3| {
        let path = |t_s: f64| {
            let spin = Vec3::X * 180f64.to_radians();
            let centre = Body { rotation: Quat::from_scaled_axis(spin * t_s), spin, ..weaving(t_s) };
            Motion::from(centre.at_offset(-offset)).with_centre_of_gravity(declared)
        };
        let mut scene = Scene::new(kind(View::Present), exact(200.0), path);
        scene.fly(1.0, path);
        largest(scene.fly(10.0, path).iter().map(|seen| seen.error_m(path)))
    };
    let offset = Vec3::Z * 10.0;
    let (plain_m, offset_m) = (worst_error_m(Vec3::ZERO, Vec3::ZERO), worst_error_m(offset, offset));
    // Attitude is rounded to 0.05 degrees, which is 9 mm at the end of this arm.
    assert!(offset_m < plain_m + 0.01, "{offset_m} m against {plain_m} m");
    assert!(worst_error_m(offset, Vec3::ZERO) > 2.0 * offset_m);
}

#[test]
fn in_a_long_silence_an_entity_coasts_fades_to_rest_is_stale_and_then_recovers() {
    for view in [View::Present, View::Buffered] {
        let path = straight(100.0);
        let mut scene = Scene::in_lab(lab(kind(view)), link(100.0).into(), link(100.0).into(), path);
        scene.fly(10.0, path);
        scene.lab.link_mut(scene.owner).up.blocked = true;
        let silent = scene.fly(18.0, path);
        assert!(speed_error(&silent[..50], 100.0) < 0.02 && !silent[50].stats.stale, "{view:?}");
        let steps: Vec<_> = steps_m(&silent).collect();
        assert!(steps.windows(2).all(|two| two[1] >= 0.0 && (two[1] - two[0]).abs() < 0.07), "{view:?}");
        assert!(
            steps[steps.len() - 1] < 1e-6 && silent[120..].iter().all(|seen| seen.stats.stale),
            "{view:?}"
        );

        scene.lab.link_mut(scene.owner).up.blocked = false;
        scene.fly(1.0, path);
        let seen = scene.fly(10.0, path);
        assert!(seen.iter().all(|seen| !seen.stats.stale && seen.error_m(path) < 0.5), "{view:?}");
        assert!(
            speed_error(&seen, 100.0) < 0.02 && largest(seen.iter().map(Seen::delay_s)) < 0.2,
            "{view:?}"
        );
    }
}

#[test]
fn after_a_link_stalls_for_seconds_the_view_is_within_a_metre_in_three() {
    let path = |t_s: f64| Motion::from(weaving(t_s));
    let mut scene = Scene::new(kind(View::Present), link(40.0), path);
    scene.fly(20.0, path);
    let Scene { owner, viewer, entity, .. } = scene;
    let recovers_s = scene.lab.now_s() + 5.0;
    let stalled = scene.play(5.0, |lab| {
        let t_s = lab.now_s();
        for peer in [owner, viewer] {
            *lab.link_mut(peer) = link(40.0).with_extra_ms((recovers_s - t_s) * 1000.0);
        }
        lab.client_mut(owner).publish(entity, path(t_s)).unwrap();
    });
    assert!(stalled.iter().all(|seen| seen.shown.position.is_finite() && seen.shown.rotation.is_finite()));
    scene.fly(3.0, path);
    let seen = scene.fly(5.0, path);
    assert!(largest(seen.iter().map(|seen| seen.shown.position.distance(path(seen.t_s).position))) < 1.0);
}
