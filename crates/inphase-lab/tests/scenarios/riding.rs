//! Entities whose motion is relative to another.

use inphase::{Body, Error, Motion, Quat, Vec3, View};
use inphase_lab::{Frames, Lab, PeerId};

use crate::scene::{KIND, kind, lab, largest, link};

/// A ship at 100 m/s in a turn, on the path of radius `1000 + lane_m`.
fn deck(t_s: f64, lane_m: f64) -> Body {
    let (spin, rotation) = (Vec3::Z * 0.1, Quat::from_scaled_axis(Vec3::Z * 0.1 * t_s));
    let position = rotation * Vec3::X * (1000.0 + lane_m);
    Body { position, rotation, velocity: spin.cross(position), spin }
}

#[test]
fn a_rider_keeps_its_place_on_a_deck_and_steps_to_another_without_a_jump() {
    for view in [View::Buffered, View::Present] {
        let mut lab = lab(kind(view));
        lab.set_frames(PeerId::SERVER, Frames::PerSecond(60.0));
        let [captain, walker, viewer] = [(); 3].map(|()| lab.connect(link(150.0)).unwrap());
        lab.run_until_joined().unwrap();
        lab.idle(2.0);
        let shared_s = |lab: &mut Lab, peer| {
            let now = lab.client(peer).now();
            lab.true_s(now)
        };
        let (t_s, seat) = (lab.now_s(), Vec3::X * 3.0);
        let inner = lab.server_mut().spawn(KIND, deck(t_s, 0.0).into(), &[]).unwrap();
        let outer = lab.client_mut(captain).spawn(KIND, deck(t_s, 10.0).into(), &[]).unwrap();
        let rider = lab.client_mut(walker).spawn(KIND, deck(t_s, 3.0).into(), &[]).unwrap();

        // It stands, walks across at 1 m/s from 12 s to 16 s, changing deck half-way, and stands again.
        let mut seen: [Vec<(f64, Vec3, [Vec3; 2])>; 3] = Default::default();
        lab.run_until(25.0, |lab, peer| {
            let now_s = lab.now_s();
            if peer == PeerId::SERVER {
                return lab.server_mut().publish(inner, deck(now_s, 0.0).into()).unwrap();
            }
            let t_s = shared_s(lab, peer);
            let client = lab.client_mut(peer);
            if peer == captain {
                client.publish(outer, deck(t_s, 10.0).into()).unwrap();
            } else if peer == walker && client.entity(inner).is_some() {
                let across_m = 3.0 + (t_s - 12.0).clamp(0.0, 4.0);
                let (base, lane_m) = if across_m < 5.0 { (inner, 0.0) } else { (outer, 10.0) };
                client.publish_on(rider, base, Motion::at(Vec3::X * (across_m - lane_m))).unwrap();
            }
            let [Some(rider), Some(inner), Some(outer)] =
                [rider, inner, outer].map(|id| Some(client.entity(id)?.shown().body()))
            else {
                return;
            };
            let place = [inner, outer].map(|deck| rider.relative_to(deck).position);
            seen[[captain, walker, viewer].iter().position(|&other| other == peer).unwrap()].push((
                now_s,
                rider.position,
                place,
            ));
        });

        for seen in &seen {
            let during =
                |from_s: f64, to_s: f64| seen.iter().filter(move |(t_s, ..)| (from_s..to_s).contains(t_s));
            assert!(largest(during(9.0, 11.9).map(|(.., place)| place[0].distance(seat))) < 0.01, "{view:?}");
            assert!(
                largest(during(22.0, 25.0).map(|(.., place)| place[1].distance(-seat))) < 0.01,
                "{view:?}"
            );
            let path: Vec<Vec3> = during(9.0, 25.0).map(|&(_, position, _)| position).collect();
            let jolt_m =
                largest(path.windows(3).map(|three| (three[0] + three[2] - three[1] * 2.0).length()));
            assert!(jolt_m < 0.1, "{view:?}: a jolt of {jolt_m} m");
        }
    }
}

#[test]
fn a_loop_of_bases_is_refused() {
    let mut lab = lab(kind(View::Buffered));
    let (server, here) = (lab.server_mut(), Motion::at(Vec3::ZERO));
    let [a, b] = [(); 2].map(|()| server.spawn(KIND, here, &[]).unwrap());
    server.publish_on(a, b, here).unwrap();
    for base in [a, b] {
        let refusal = server.publish_on(b, base, here);
        assert!(
            matches!(refusal, Err(Error::InvalidBase { rider, base: named, .. }) if (rider, named) == (b, base))
        );
    }
}
