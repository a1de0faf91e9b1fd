//! Entities appear, teleport and go in the right place and at the right time.

use inphase::{ClientEvent, Error, LocalTime, Motion, Signal, Vec3, View};
use inphase_lab::Link;

use crate::scene::{KIND, Scene, Seen, exact, kind, lab, largest, link, straight};

const VIEWS: [View; 3] = [View::Buffered, View::Present, View::Spectator];

#[test]
fn a_far_spawn_is_in_the_right_place_from_its_first_frame() {
    let path = |t_s: f64| Motion::at([5000.0 + 20.0 * t_s, 0.0, 300.0]).with_velocity([20.0, 0.0, 0.0]);
    for view in VIEWS {
        let seen = Scene::new(kind(view), exact(100.0), path).fly(3.0, path);
        let error_m = largest(seen.iter().map(|seen| seen.error_m(path)));
        assert!(error_m < 0.01, "{view:?}: {error_m} m");
    }
}

#[test]
fn a_late_joiner_sees_a_resting_entity_in_place_from_its_first_frame() {
    let rest = Motion::at([50.0, 0.0, 0.0]).with_velocity(Vec3::ZERO);
    let path = |t_s: f64| if t_s < 5.0 { straight(10.0)(t_s) } else { rest };
    for view in VIEWS {
        let mut scene = Scene::new(kind(view), link(100.0), path);
        scene.fly(20.0, path);
        scene.viewer = scene.lab.connect(link(100.0)).unwrap();
        let seen = scene.fly(3.0, path);
        assert!(seen.len() > 120, "{view:?}: visible in {} frames", seen.len());
        assert!(largest(seen.iter().map(|seen| seen.error_m(|_| rest))) < 0.002, "{view:?}");
    }
}

#[test]
fn a_teleport_shows_no_pose_in_between_though_its_first_packet_is_lost() {
    for (view, distance_m) in VIEWS.into_iter().flat_map(|view| [(view, 2.0), (view, 90.0)]) {
        for lost_going_up in [true, false] {
            let before = straight(5.0);
            let after = |t_s: f64| Motion::at([5.0 * t_s, distance_m, 0.0]).with_velocity([5.0, 0.0, 0.0]);
            let mut scene = Scene::new(kind(view), Link::from_rtt_ms(100.0), before);
            scene.fly(3.0, before);
            scene.lab.update(scene.owner);
            let arrival = after(scene.lab.now_s());
            scene.lab.client_mut(scene.owner).teleport(scene.entity, arrival).unwrap();
            scene.lab.link_mut(scene.owner).up.drop_next = u32::from(lost_going_up);
            let mut seen = scene.fly(0.049, after);
            scene.lab.link_mut(scene.viewer).down.drop_next = u32::from(!lost_going_up);
            seen.extend(scene.fly(2.0, after));

            let mut sides: Vec<_> =
                seen.iter().map(|seen| (seen.shown.position.y * 100.0).round() / 100.0).collect();
            sides.dedup();
            assert_eq!(sides, [0.0, distance_m], "{view:?}");
        }
    }
}

#[test]
fn spawn_and_despawn_happen_when_a_delayed_view_reaches_them() {
    let mut scene = Scene::new(kind(View::Spectator), exact(100.0), straight(10.0));
    let spawned_s = scene.lab.now_s();
    let mut seen = scene.fly(5.0, straight(10.0));
    let despawned_s = scene.lab.now_s();
    scene.lab.client_mut(scene.owner).despawn(scene.entity).unwrap();
    let events = |scene: &mut Scene| -> Vec<_> {
        let client = scene.lab.client_mut(scene.viewer);
        std::iter::from_fn(|| client.poll_event()).collect()
    };
    let is_gone = |event: &ClientEvent| matches!(event, ClientEvent::Gone { .. });
    seen.extend(scene.play(0.4, |_| {}));
    assert!(!events(&mut scene).iter().any(is_gone));
    seen.extend(scene.play(1.0, |_| {}));
    assert!(events(&mut scene).iter().any(is_gone));

    let (first, last): (Seen, Seen) = (seen[0], seen[seen.len() - 1]);
    assert!(first.delay_s() > 0.4 && last.delay_s() > 0.4);
    assert!((-0.001..0.02).contains(&(first.shown_t_s - spawned_s)), "{first:?} after {spawned_s}");
    assert!((-0.001..0.04).contains(&(despawned_s - last.shown_t_s)), "{last:?} before {despawned_s}");
}

#[test]
fn publishing_is_held_until_the_spawn_is_confirmed_and_refused_after_despawn() {
    let mut lab = lab(kind(View::Buffered).with_signal(Signal::unit("gear")));
    let early = lab.connect(link(300.0)).unwrap();
    assert_eq!(lab.client_mut(early).spawn(KIND, Motion::at(Vec3::ZERO), &[]), Err(Error::NotJoined));

    let mut scene = Scene::in_lab(lab, exact(300.0), exact(300.0), straight(10.0));
    let Scene { owner, viewer, entity, .. } = scene;
    // The spawn is lost and has to be resent, so states overtake it.
    scene.lab.link_mut(owner).up.blocked = true;
    scene.lab.client_mut(owner).set_signal(entity, "gear", 1.0).unwrap();
    scene.fly(0.01, straight(10.0));
    scene.lab.link_mut(owner).up.blocked = false;
    let seen = scene.fly(3.0, straight(10.0));
    assert!(largest(seen.iter().map(|seen| seen.error_m(straight(10.0)))) < 0.02);
    assert_eq!(scene.lab.client(viewer).entity(entity).unwrap().signal("gear"), Some(1.0));

    scene.lab.client_mut(owner).despawn(entity).unwrap();
    scene.play(2.0, |lab| {
        assert_eq!(
            lab.client_mut(owner).publish(entity, Motion::at(Vec3::ZERO)),
            Err(Error::UnknownEntity(entity))
        );
    });
    assert_eq!(scene.lab.shown(viewer, entity), None);
    assert_eq!(scene.lab.traffic_up(owner).refused + scene.lab.traffic_down(viewer).refused, 0);
}

#[test]
fn an_entity_that_is_published_only_when_it_moves_is_soon_shown_there() {
    let at = |x_m: f64| Motion::at([x_m, 0.0, 0.0]);
    let mut scene = Scene::new(kind(View::Present), link(40.0), |_| at(0.0));
    scene.fly(2.0, |_| at(0.0));
    for (place, rest_s) in (1..).zip([3.0, 3.0 + 1.0 / 60.0, 5.0, 5.0 + 1.0 / 60.0]) {
        scene.lab.idle(rest_s);
        let target = at(0.1 * f64::from(place));
        scene.lab.client_mut(scene.owner).publish(scene.entity, target).unwrap();
        scene.lab.idle(1.0);
        let shown = scene.lab.shown(scene.viewer, scene.entity).unwrap();
        assert!(shown.position.distance(target.position) < 0.01, "{place}: {shown:?}");
    }
}

#[test]
fn physics_that_lags_its_frames_keeps_to_the_send_rate() {
    for (speed_mps, expected) in [(50.0, 145..=155), (0.0, 1..=4)] {
        let path = straight(speed_mps);
        let mut scene = Scene::new(kind(View::Buffered).with_send_rate_hz(30.0), exact(40.0), path);
        let (owner, entity) = (scene.owner, scene.entity);
        let [before, after] = [2.0, 5.0].map(|seconds| {
            scene.play(seconds, |lab| {
                let (time, motion) = (lab.local_time(owner).plus_secs(-0.12), path(lab.now_s() - 0.12));
                lab.client_mut(owner).publish_at(entity, time, motion).unwrap();
            });
            scene.lab.client(owner).stats().traffic.states_sent
        });
        assert!(expected.contains(&(after - before)), "{} states at {speed_mps} m/s", after - before);
    }
}

#[test]
fn each_of_a_crowd_that_ends_at_once_is_gone_once_and_the_rest_stay() {
    let mut lab = lab(kind(View::Buffered));
    let viewer = lab.connect(link(40.0)).unwrap();
    let spawn = |x_m| lab.server_mut().spawn(KIND, Motion::at([f64::from(x_m), 0.0, 0.0]), &[]).unwrap();
    let crowd: Vec<_> = (0..300).map(spawn).collect();
    lab.idle(3.0);
    let (stayed, ended): (Vec<_>, Vec<_>) = crowd.iter().partition(|id| id.to_bits() % 3 == 0);
    for &id in &ended {
        lab.server_mut().despawn(id).unwrap();
    }
    lab.idle(2.0);
    let client = lab.client_mut(viewer);
    let mut gone: Vec<_> = std::iter::from_fn(|| client.poll_event())
        .filter_map(|event| if let ClientEvent::Gone { entity, .. } = event { Some(entity) } else { None })
        .collect();
    gone.sort();
    assert_eq!(gone, ended);
    assert_eq!(client.entities().map(|entity| entity.id()).collect::<Vec<_>>(), stayed);
}

#[test]
fn a_publish_in_milliseconds_is_an_error_on_either_side() {
    let mut scene = Scene::new(kind(View::Buffered), exact(40.0), straight(10.0));
    scene.fly(1.0, straight(10.0));
    let (here, wrong) = (Motion::at(Vec3::ZERO), LocalTime::from_secs_f64(1e3 * scene.lab.now_s()));
    let own = scene.lab.server_mut().spawn(KIND, here, &[]).unwrap();
    let by_server = scene.lab.server_mut().publish_at(own, wrong, here);
    let by_owner = scene.lab.client_mut(scene.owner).publish_at(scene.entity, wrong, here);
    assert!(matches!(
        [by_server, by_owner],
        [Err(Error::PublishTime { .. }), Err(Error::PublishTime { .. })]
    ));
}

#[test]
fn a_control_that_is_moved_as_its_owner_lets_go_arrives() {
    let car = kind(View::Buffered).claimable().with_signal(Signal::unit("throttle").control());
    let mut scene = Scene::new(car, link(40.0), straight(0.0));
    let (owner, entity) = (scene.owner, scene.entity);
    scene.lab.client_mut(owner).set_signal(entity, "throttle", 1.0).unwrap();
    scene.fly(2.0, straight(0.0));
    scene.lab.client_mut(owner).set_signal(entity, "throttle", 0.0).unwrap();
    scene.lab.client_mut(owner).release_authority(entity).unwrap();
    scene.lab.idle(2.0);
    assert_eq!(scene.lab.server().entity(entity).unwrap().signal("throttle"), Some(0.0));
    assert_eq!(scene.lab.client(scene.viewer).entity(entity).unwrap().signal("throttle"), Some(0.0));
}
