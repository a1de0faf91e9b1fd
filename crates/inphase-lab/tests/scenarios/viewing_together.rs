//! Which entities share an instant, and how a game moves that instant.

use inphase::{EntityId, Error, Motion, Vec3, View};
use inphase_lab::{Lab, PeerId};

use crate::scene::{KIND, Scene, circle, exact, kind, lab, largest, link};

const SPEED_MPS: f64 = 250.0;

/// Pilots flying abreast, each on a link of its own, and one viewer.
struct Flight {
    lab: Lab,
    viewer: PeerId,
    /// The peer, its entity and how far it is to the side.
    pilots: Vec<(PeerId, EntityId, f64)>,
}

fn abreast(t_s: f64, side_m: f64) -> Motion {
    Motion::at([SPEED_MPS * t_s, side_m, 0.0]).with_velocity(Vec3::X * SPEED_MPS)
}

impl Flight {
    fn new(view: View, rtts_ms_and_sides_m: &[(f64, f64)]) -> Self {
        let mut lab = lab(kind(view));
        let viewer = lab.connect(exact(40.0)).unwrap();
        let join = |&(rtt_ms, side_m): &(f64, f64)| {
            let peer = lab.connect(exact(rtt_ms)).unwrap();
            lab.run_until_joined().unwrap();
            lab.update(peer);
            let start = abreast(lab.now_s(), side_m);
            (peer, lab.client_mut(peer).spawn(KIND, start, &[]).unwrap(), side_m)
        };
        let pilots = rtts_ms_and_sides_m.iter().map(join).collect();
        Self { lab, viewer, pilots }
    }

    /// Returns each pilot's delay in each of the viewer's frames that shows them all. The viewer flies at zero.
    fn fly(&mut self, seconds: f64) -> Vec<Vec<f64>> {
        let mut frames = Vec::new();
        self.lab.run_for(seconds, |lab, peer| {
            let t_s = lab.now_s();
            if let Some(&(_, entity, side_m)) = self.pilots.iter().find(|pilot| pilot.0 == peer) {
                return lab.client_mut(peer).publish(entity, abreast(t_s, side_m)).unwrap();
            }
            lab.client_mut(peer).set_viewpoint(Some(abreast(t_s, 0.0).position)).unwrap();
            let delay_s = |pilot: &(_, EntityId, _)| Some(t_s - lab.true_s(lab.shown(peer, pilot.1)?.time));
            frames.extend(self.pilots.iter().map(delay_s).collect::<Option<Vec<_>>>());
        });
        frames
    }

    fn settled_delays_s(&mut self) -> Vec<f64> {
        let frames = self.fly(6.0);
        let steps = frames.windows(2).flat_map(|two| two[0].iter().zip(&two[1]).map(|(a, b)| b - a));
        assert!(largest(steps) < 0.5 / 60.0, "an instant jumped");
        frames[frames.len() - 1].clone()
    }
}

fn together(one_s: f64, other_s: f64) -> bool {
    (one_s - other_s).abs() < 1e-6
}

#[test]
fn neighbours_share_the_instant_of_the_slower_link_and_a_distant_entity_keeps_its_own() {
    let mut flight = Flight::new(View::Buffered, &[(20.0, 0.0), (300.0, 30.0), (20.0, 5000.0)]);
    let delays_s = flight.settled_delays_s();
    assert!(delays_s[1] > 0.18 && delays_s[2] < 0.08, "{delays_s:?}");
    assert!(flight.fly(20.0).iter().all(|delays_s| together(delays_s[0], delays_s[1])));

    flight.pilots[1].2 = 400.0;
    let delays_s = flight.settled_delays_s();
    assert!(delays_s[0] < 0.08 && delays_s[1] > 0.18, "{delays_s:?}");
}

#[test]
fn one_very_slow_link_does_not_delay_its_neighbours() {
    let delays_s =
        Flight::new(View::Buffered, &[(20.0, 0.0), (100.0, 10.0), (1000.0, 20.0)]).settled_delays_s();
    assert!(together(delays_s[0], delays_s[1]) && delays_s[0] < 0.15 && delays_s[2] > 0.5, "{delays_s:?}");
}

#[test]
fn a_group_shares_one_instant_whatever_its_ranges_links_and_views() {
    let mut flight = Flight::new(View::Auto, &[(20.0, 0.0), (1200.0, 9000.0)]);
    assert!(together(flight.settled_delays_s()[0], 0.0));
    for &(_, entity, _) in &flight.pilots {
        flight.lab.client_mut(flight.viewer).set_group(entity, Some(7)).unwrap();
    }
    flight.fly(2.0);
    let delays_s = flight.settled_delays_s();
    assert!(together(delays_s[0], delays_s[1]) && delays_s[0] > 0.6, "{delays_s:?}");

    flight.lab.client_mut(flight.viewer).set_group(flight.pilots[0].1, None).unwrap();
    flight.fly(2.0);
    assert!(together(flight.settled_delays_s()[0], 0.0));
}

#[test]
fn auto_takes_neighbours_into_the_present_and_out_of_it_together() {
    let mut flight = Flight::new(View::Auto, &[(20.0, 1500.0), (200.0, 1560.0)]);
    flight.settled_delays_s();
    for (step_m, is_present) in [(-1.0, true), (1.0, false)] {
        for _ in 0..600 {
            flight.pilots.iter_mut().for_each(|pilot| pilot.2 += step_m);
            let frames = flight.fly(0.02);
            assert!(frames.iter().all(|delays_s| together(delays_s[0], delays_s[1])), "{frames:?}");
        }
        assert_eq!(together(flight.settled_delays_s()[0], 0.0), is_present);
    }
}

#[test]
fn time_offsets_add_up_and_ease_in() {
    let mut flight = Flight::new(View::Present, &[(60.0, 0.0), (60.0, 20.0)]);
    flight.settled_delays_s();
    let (client, entity) = (flight.lab.client_mut(flight.viewer), flight.pilots[1].1);
    client.set_time_offset_s(0.03).unwrap();
    client.set_entity_time_offset_s(entity, -0.1).unwrap();
    assert!(matches!(client.set_time_offset_s(f64::NAN), Err(Error::InvalidConfig(_))));
    assert!(matches!(client.set_entity_time_offset_s(entity, 11.0), Err(Error::InvalidConfig(_))));
    let delays_s = flight.settled_delays_s();
    assert!((delays_s[0] + 0.03).abs() < 1e-4 && (delays_s[1] - 0.07).abs() < 1e-4, "{delays_s:?}");
}

#[test]
fn screens_that_are_given_one_instant_draw_one_picture() {
    let mut scene = Scene::new(kind(View::Buffered), link(60.0), circle);
    let screens = [scene.viewer, scene.lab.connect(link(250.0)).unwrap()];
    scene.fly(5.0, circle);
    let Scene { mut lab, owner, entity, .. } = scene;
    let (mut drawn, mut instant) = ([Vec::new(), Vec::new()], lab.client(screens[0]).now());
    while let Some(peer) = lab.next_frame(12.0) {
        if peer == screens[0] {
            let now = lab.local_time(peer);
            instant = lab.client(peer).shared_time(now).unwrap().plus_secs(-0.05);
        }
        lab.client_mut(peer).show_next_at(instant);
        lab.update(peer);
        if peer == owner {
            let motion = circle(lab.now_s());
            lab.client_mut(owner).publish(entity, motion).unwrap();
            assert_eq!(lab.shown(owner, entity).unwrap().position, motion.position);
        } else {
            drawn[usize::from(peer == screens[1])].push(lab.shown(peer, entity).unwrap());
        }
    }
    assert!(drawn[0].iter().map(|shown| shown.time).eq(drawn[1].iter().map(|shown| shown.time)));
    let apart_m =
        largest(drawn[0].iter().zip(&drawn[1]).skip(120).map(|(a, b)| a.position.distance(b.position)));
    assert!(apart_m < 0.05, "{apart_m} m");
}

#[test]
fn an_owner_sees_exactly_what_it_publishes_and_can_watch_what_others_receive() {
    let jerky = |t_s: f64| Motion::at(Vec3::X * (t_s * 7.0).sin().abs());
    let mut scene = Scene::new(kind(View::Buffered), exact(200.0), jerky);
    let Scene { owner, viewer, entity, .. } = scene;
    scene.lab.client_mut(owner).set_time_offset_s(0.01).unwrap();
    scene.lab.client_mut(owner).set_echo(entity, Some(View::Buffered)).unwrap();
    scene.play(8.0, |lab| {
        let motion = jerky(lab.now_s());
        lab.client_mut(owner).publish(entity, motion).unwrap();
        assert_eq!(lab.shown(owner, entity).unwrap().position, motion.position);
    });
    let echo = scene.lab.client(owner).entity(entity).unwrap().echo().unwrap();
    let seen = scene.lab.client(viewer).entity(entity).unwrap();
    assert!(echo.time.secs_since(seen.shown().time).abs() < 0.03, "{echo:?} and {seen:?}");
    assert!(echo.position.distance(seen.estimate(echo.time).position) < 0.02, "{echo:?} and {seen:?}");
}

#[test]
fn a_rider_at_rest_steps_off_a_turning_deck_without_a_jump() {
    let deck_at = |t_s: f64| {
        let rotation = inphase::Quat::from_scaled_axis(Vec3::Z * (0.1 * t_s));
        let (spin, position) = (Vec3::Z * 0.1, rotation * Vec3::X * 1000.0);
        inphase::Body { position, rotation, velocity: spin.cross(position), spin }
    };
    let seat = Vec3::X * 150.0;
    let in_world = |t_s: f64| Motion::at(deck_at(t_s).at_offset(seat).position);
    for view in [View::Buffered, View::Present, View::Spectator] {
        let mut scene = Scene::new(kind(view).with_precision(0.002, 0.001), exact(150.0), in_world);
        let Scene { owner, viewer, entity, .. } = scene;
        let captain = scene.lab.connect(exact(20.0)).unwrap();
        scene.lab.run_until_joined().unwrap();
        scene.lab.update(captain);
        let start = deck_at(scene.lab.now_s());
        let deck = scene.lab.client_mut(captain).spawn(KIND, start.into(), &[]).unwrap();

        let mut path = Vec::new();
        scene.lab.run_until(20.0, |lab, peer| {
            let t_s = lab.now_s();
            if peer == captain {
                lab.client_mut(peer).publish(deck, deck_at(t_s).into()).unwrap();
            } else if peer == owner && (8.0..15.9).contains(&t_s) {
                lab.client_mut(peer).publish_on(entity, deck, Motion::at(seat)).unwrap();
            } else if peer == owner {
                lab.client_mut(peer).publish(entity, in_world(t_s)).unwrap();
            } else if t_s > 6.0 {
                let [rider, base] = [entity, deck].map(|id| lab.shown(viewer, id).unwrap());
                assert!(!(12.0..15.0).contains(&t_s) || rider.time == base.time, "{view:?} at {t_s} s");
                path.push(rider.position);
            }
        });
        let jolt_m = largest(path.windows(3).map(|three| (three[0] + three[2] - three[1] * 2.0).length()));
        assert!(jolt_m < 0.1, "{view:?}: a jolt of {jolt_m} m");
    }
}
