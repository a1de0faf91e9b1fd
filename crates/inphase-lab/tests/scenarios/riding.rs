//! Entities whose motion is relative to another.

use inphase::{Authority, Body, EntityId, Error, Motion, Quat, RewindLimits, ServerEvent, Vec3, View};
use inphase_lab::{Frames, Lab, Link, PeerId};
use inphase_movement::{Buttons, Character, CharacterInput};

use crate::harbour::{Harbour, Path, Plan, SEEDS, SERVER, block, sailing};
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

const PLACE: [f64; 3] = [2.0, 0.0, 1.0];

fn furthest_m(path: &[Vec3], from: [f64; 3]) -> f64 {
    largest(path.iter().map(|point| point.distance(from.into())))
}

fn jolt_m(path: &[Vec3]) -> f64 {
    largest(path.windows(3).map(|three| (three[0] + three[2] - three[1] * 2.0).length()))
}

/// A crate that the server has put on the deck once, one that the captain owns, and a person whom the player predicts.
fn riders_of_each_authority(harbour: &mut Harbour) -> [EntityId; 3] {
    let (deck, start, captain) = (harbour.deck, harbour.deck_now(), harbour.captain);
    let cargo = harbour.lab.server_mut().spawn("crate", start, &[]).unwrap();
    let owned = harbour.lab.client_mut(captain).spawn("crate", start, &[]).unwrap();
    let person = harbour.person(harbour.player, PLACE);
    let place = Motion::at(PLACE).with_velocity(Vec3::ZERO);
    harbour.lab.server_mut().publish_on(cargo, deck, place).unwrap();
    harbour.lab.client_mut(captain).publish_on(owned, deck, place).unwrap();
    harbour.wait(4.0);
    [cargo, owned, person]
}

#[test]
fn a_despawned_base_leaves_every_rider_where_it_was_with_its_velocity() {
    for seed in SEEDS {
        let mut harbour = Harbour::new(Plan::new(seed, sailing(10.0)));
        let (riders, deck) = (riders_of_each_authority(&mut harbour), harbour.deck);
        let last = harbour.deck_now().position + Vec3::from(PLACE);
        harbour.helm = None;
        harbour.lab.server_mut().despawn(deck).unwrap();
        for rider in riders {
            let server = harbour.lab.server();
            let (entity, now) = (server.entity(rider).unwrap(), server.now());
            assert_eq!(entity.base(), None);
            assert!(entity.estimate(now).position.distance(last) < 0.5, "{:?}", entity.estimate(now));
            assert!((entity.estimate(now).velocity.x - 10.0).abs() < 0.1, "{:?}", entity.estimate(now));
        }

        // The captain's game lets its crate lie where it is told that it is.
        let (captain, owned) = (harbour.captain, riders[1]);
        harbour.run(3.0, |harbour, peer, t_s| {
            if peer == captain && t_s > 0.2 {
                harbour.lab.client_mut(peer).publish(owned, Motion::at(last + Vec3::X * 2.0)).unwrap();
            }
        });
        for rider in riders {
            assert!(furthest_m(&harbour.in_world(harbour.watcher, rider), last.to_array()) < 12.0);
        }
        let late = harbour.lab.connect(link(150.0)).unwrap();
        harbour.wait(3.0);
        for rider in riders {
            let server = harbour.lab.server();
            let truth = server.entity(rider).unwrap().estimate(server.now()).position;
            assert!(truth.distance(last) < 10.0, "{truth:?}");
            for peer in [harbour.player, harbour.watcher, late] {
                assert!(harbour.lab.shown(peer, rider).unwrap().position.distance(truth) < 0.01);
            }
            let is_news = |event: &&ServerEvent| matches!(**event, ServerEvent::BaseDespawned { entity, base, .. } if (entity, base) == (rider, deck));
            assert_eq!(harbour.server_events.iter().filter(is_news).count(), 1);
        }
    }
}

#[test]
fn a_late_joiner_first_sees_every_rider_in_its_place_even_during_a_handover() {
    for seed in 1..=12 {
        let mut harbour = Harbour::new(Plan { is_owned: seed % 2 == 0, ..Plan::new(seed, sailing(60.0)) });
        let riders = riders_of_each_authority(&mut harbour);
        let late = harbour.lab.connect(link(200.0).with_jitter_ms(20.0).with_loss_percent(5.0)).unwrap();
        let (successor, mut is_due) = (harbour.lab.client_id(harbour.watcher), true);
        harbour.run(3.0, |harbour, peer, t_s| {
            // Somewhere between the joiner's first packet and its first frame.
            if peer == SERVER && t_s > 0.05 * seed as f64 && std::mem::take(&mut is_due) {
                harbour.give(riders[2], Authority::Owner(successor));
            }
        });
        assert!(harbour.lab.client(harbour.watcher).entity(riders[2]).unwrap().is_owned());
        for (peer, rider) in
            [late, harbour.player].into_iter().flat_map(|peer| riders.map(|rider| (peer, rider)))
        {
            let seen = harbour.on_deck(peer, rider);
            assert!(
                seen.len() > 60 && furthest_m(&seen, PLACE) < 0.01,
                "seed {seed}: {}",
                furthest_m(&seen, PLACE)
            );
        }
    }
}

#[test]
fn a_player_that_the_server_takes_and_places_sees_itself_there_and_keeps_its_viewpoint() {
    const CHAIR: [f64; 3] = [-4.0, 0.0, 0.0];
    let mut harbour = Harbour::new(Plan { interest_range_m: Some(300.0), ..Plan::new(1, sailing(30.0)) });
    let (person, deck) = (harbour.person(harbour.player, PLACE), harbour.deck);
    harbour.wait(3.0);
    harbour.give(person, Authority::Server);
    harbour.lab.server_mut().publish_on(person, deck, Motion::at(CHAIR).with_velocity(Vec3::ZERO)).unwrap();
    harbour.wait(1.0);
    harbour.wait(20.0);
    let seen = harbour.on_deck(harbour.player, person);
    assert!(seen.len() > 1150 && furthest_m(&seen, CHAIR) < 0.1, "{}", furthest_m(&seen, CHAIR));
}

/// Rests for 4 s, and then goes from `from` to `to` and back every 6 s, stopping dead for a second at each end.
fn shuttle(from: [f64; 3], to: [f64; 3]) -> Path {
    Box::new(move |t_s| {
        let t_s = (t_s - 4.0).max(0.0) % 6.0;
        Motion::at(Vec3::from(from).lerp(to.into(), (t_s / 2.0).min(1.0) - (t_s / 2.0 - 1.5).clamp(0.0, 1.0)))
    })
}

/// Rides two round trips, and checks that the player keeps to the deck on every peer with no correction.
fn assert_rides_undisturbed(plan: Plan, jumps: bool, what: &str) {
    let mut harbour = Harbour::new(plan);
    let (player, deck) = (harbour.player, harbour.deck);
    let person = harbour.person(player, PLACE);
    harbour.wait(3.0);
    let before = harbour.corrections(player);
    harbour.run(13.0, |harbour, peer, t_s| {
        assert_eq!(harbour.truth(person).base(), Some(deck), "{what}, at {t_s} s");
        if peer == player {
            let input = CharacterInput::default().with_buttons(Buttons::JUMP, jumps && t_s % 1.1 < 0.05);
            harbour.press(peer, person, input);
        }
    });
    let own = harbour.on_deck(player, person);
    let off_m = largest(own.iter().map(|point| {
        let off = *point - Vec3::from(PLACE);
        Vec3::new(off.x, if jumps { off.y.min(0.0) } else { off.y }, off.z).length()
    }));
    assert!(off_m < 0.005, "{what}: {off_m} m");
    assert_eq!(harbour.corrections(player) - before, 0, "{what}");
}

#[test]
fn a_lift_that_stops_at_the_ground_keeps_its_rider_whoever_moves_it() {
    for (seed, rtt_ms) in SEEDS.zip([60.0, 150.0, 300.0]) {
        for (is_owned, jumps) in [(false, false), (false, true), (true, false), (true, true)] {
            let lift = Plan::new(seed, shuttle([0.0, 0.1, 0.0], [0.0, 8.1, 0.0]));
            let plan = Plan { link: Link::from_rtt_ms(rtt_ms), is_owned, ..lift };
            assert_rides_undisturbed(plan, jumps, &format!("{rtt_ms} ms, owned {is_owned}, jumping {jumps}"));
        }
    }
}

#[test]
fn a_deck_that_stops_short_of_a_wall_or_a_ceiling_does_not_push_its_rider() {
    for seed in SEEDS {
        let tram = Plan::new(seed, shuttle([0.0, 1.0, 0.0], [20.0, 1.0, 0.0]));
        assert_rides_undisturbed(
            Plan { fixed: block([23.0, 3.0, 0.0], [0.4, 3.0, 9.0]), ..tram },
            false,
            "wall",
        );
        let lift = Plan::new(seed, shuttle([0.0; 3], [0.0, 8.0, 0.0]));
        assert_rides_undisturbed(
            Plan { fixed: block([0.0, 10.5, 0.0], [9.0, 1.0, 9.0]), ..lift },
            false,
            "ceiling",
        );
    }
}

#[test]
fn a_bridge_that_a_deck_really_passes_under_still_sweeps_its_rider_off() {
    for (is_owned, speed_mps) in [(false, 5.0), (true, 5.0), (true, 30.0)] {
        let mut fixed = block([1000.0 + 5.0 * speed_mps, 3.5, 0.0], [0.2, 2.0, 30.0]);
        fixed.add_box([1000.0, -0.5, 0.0], Quat::IDENTITY, [4000.0, 1.0, 100.0]).unwrap();
        let mut harbour = Harbour::new(Plan { is_owned, fixed, ..Plan::new(1, sailing(speed_mps)) });
        let person = harbour.person(harbour.player, PLACE);
        harbour.wait(12.0);
        let (truth, own) = (harbour.truth(person), harbour.lab.shown(harbour.player, person).unwrap());
        assert_eq!(truth.base(), None, "owned {is_owned} at {speed_mps} m/s");
        let past_bridge_m = truth.position.x - 1000.0 - 5.0 * speed_mps;
        assert!(past_bridge_m.abs() < 2.0, "owned {is_owned} at {speed_mps} m/s: {past_bridge_m} m");
        assert!(own.position.distance(truth.position) < 0.01);
    }
}

#[test]
fn a_person_who_jumps_on_a_deck_that_is_shown_in_the_present_is_not_predicted_through_its_floor() {
    for seed in SEEDS {
        let mut harbour = Harbour::new(Plan { deck_view: View::Present, ..Plan::new(seed, sailing(60.0)) });
        let (player, watcher) = (harbour.player, harbour.watcher);
        let person = harbour.person(player, PLACE);
        harbour.wait(4.0);
        harbour.run(6.0, |harbour, peer, t_s| {
            if peer == player {
                harbour.press(
                    peer,
                    person,
                    CharacterInput::default().with_buttons(Buttons::JUMP, t_s % 1.3 < 0.05),
                );
            }
        });
        let seen = harbour.on_deck(watcher, person);
        assert!(largest(seen.iter().map(|point| point.y)) > 0.9);
        let under_m = largest(seen.iter().map(|point| point.y.min(0.0)));
        assert!(under_m < 0.04, "{under_m} m under the floor");
        assert!(largest(seen.iter().map(|point| point.x - PLACE[0])) < 0.01);
        let delay_s = |entity| harbour.lab.client(watcher).entity(entity).unwrap().stats().delay_s;
        assert!(delay_s(harbour.deck) < 0.001 && delay_s(person) > 0.075);
    }
}

#[test]
fn a_person_drops_onto_a_fast_deck_that_is_shown_in_the_present_and_walks_off_it_without_a_jump() {
    for seed in SEEDS {
        let plan = Plan { deck_view: View::Present, ..Plan::new(seed, sailing(60.0)) };
        let mut harbour = Harbour::new(Plan { fixed: block([0.0; 3], [1.0; 3]), ..plan });
        harbour.wait(3.0);
        let (mut start, watcher) = (harbour.deck_now(), harbour.watcher);
        start.position.y += 12.0;
        let person = harbour.lab.server_mut().spawn("person", start, &[]).unwrap();
        harbour.wait(5.0);
        let (boarding, landed) = (harbour.in_world(watcher, person), harbour.on_deck(watcher, person));
        assert!(largest(landed.iter().map(|point| point.y.min(0.0))) < 0.1);
        assert!(landed[landed.len() - 1].distance(harbour.truth(person).position) < 0.01);

        harbour
            .lab
            .server_mut()
            .set_input::<Character>(person, CharacterInput::default().with_stick(0.0, 1.0))
            .unwrap();
        harbour.wait(4.0);
        assert_eq!(harbour.truth(person).base(), None);
        for path in [boarding, harbour.in_world(watcher, person)] {
            let along: Vec<_> = path.iter().map(|point| Vec3::X * point.x).collect();
            assert!(jolt_m(&along) < 0.03, "a jolt of {} m", jolt_m(&along));
        }
    }
}

#[test]
fn a_rider_is_rewound_to_where_it_was_seen_on_its_base() {
    let mut harbour = Harbour::new(Plan { deck_view: View::Present, ..Plan::new(1, sailing(60.0)) });
    let person = harbour.person(harbour.player, PLACE);
    harbour.wait(5.0);
    let [mut seen, deck] =
        [person, harbour.deck].map(|entity| harbour.lab.shown(harbour.watcher, entity).unwrap());
    harbour.wait(0.075);
    let rewind = |seen| harbour.lab.server().rewind(person, &seen, &RewindLimits::default()).unwrap();
    assert!(deck.time.secs_since(seen.time) > 0.075);
    assert!(rewind(seen).is_as_seen && rewind(seen).base_time.secs_since(deck.time).abs() < 0.001);

    // A claim that is off the deck's path, or further along it than any view could be, is not believed.
    let honest = seen.position;
    for lie in [Vec3::Z, Vec3::X * 100.0, Vec3::X * -100.0, Vec3::X * f64::NAN] {
        seen.position = honest + lie;
        assert!(!rewind(seen).is_as_seen && rewind(seen).body.position.is_finite());
    }
}
