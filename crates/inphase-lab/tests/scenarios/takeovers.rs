//! The first pose that a new authority publishes is not differentiated against the old authority's last.

use inphase::{Authority, Motion, ServerConfig, Vec3};

use crate::harbour::{Harbour, Plan, SEEDS, SERVER, sailing};
use crate::lobby::{Lobby, moving, named};
use crate::scene::largest;

#[test]
fn a_player_that_the_game_takes_and_moves_along_its_base_is_not_shown_past_that_place() {
    // Whether the game publishes in every tick or only once, and how long after taking the player it starts.
    let cases = [(true, 0.0), (false, 0.0), (true, 0.3), (false, 0.3)];
    for (seed, (is_repeated, delay_s)) in SEEDS.flat_map(|seed| cases.map(|case| (seed, case))) {
        let mut harbour = Harbour::new(Plan::new(seed, sailing(30.0)));
        let (player, watcher, deck) = (harbour.player, harbour.watcher, harbour.deck);
        let person = harbour.person(player, [-3.0, 0.0, 0.0]);
        harbour.wait(3.0);
        harbour.give(person, Authority::Server);
        let mut publishes = 0;
        harbour.run(3.0, |harbour, peer, t_s| {
            if peer == SERVER && t_s >= delay_s && (is_repeated || publishes == 0) {
                harbour.lab.server_mut().publish_on(person, deck, Motion::at([3.0, 0.0, 0.0])).unwrap();
                publishes += 1;
            }
        });
        for peer in [player, watcher] {
            let seen = harbour.on_deck(peer, person);
            let furthest_m = largest(seen.iter().map(|place| place.x));
            assert!(furthest_m < 3.05, "{peer:?}, {is_repeated}, {delay_s}: {furthest_m} m");
            assert!(seen.last().unwrap().distance(Vec3::X * 3.0) < 0.01);
        }
    }
}

#[test]
fn a_first_pose_keeps_the_speed_if_it_carries_on_and_has_none_if_it_is_somewhere_else() {
    for (jump_m, wanted_mps) in [(0.1, 20.0), (6.0, 0.0)] {
        let mut lobby = Lobby::new(ServerConfig::default(), 1);
        let [ann, bob] = lobby.join([named("ann"), named("bob")]);
        let [for_server, for_bob] = [(); 2].map(|()| lobby.spawn(ann, "car", moving(0.0, 20.0)));
        lobby.play(1.0);
        let (id, lab) = (lobby.id(bob), &mut lobby.lab);
        lab.client_mut(ann).release_authority(for_server).unwrap();
        lab.client_mut(ann).hand_over(for_bob, id).unwrap();
        let mut speeds_mps = [None; 2];
        lab.run_for(2.0, |lab, peer| {
            if peer == SERVER && speeds_mps[0].is_none() {
                let server = lab.server_mut();
                if server.entity(for_server).unwrap().authority() == Authority::Server {
                    // The coast has this tick's pose, so the game's comes just after it.
                    let time = lab.local_time(SERVER).plus_secs(0.005);
                    let server = lab.server_mut();
                    let there = server.handover(for_server).unwrap().motion_before(-0.005).position;
                    server.publish_at(for_server, time, Motion::at(there + Vec3::X * jump_m)).unwrap();
                    let moved = server.entity(for_server).unwrap().estimate(server.now().plus_secs(0.006));
                    speeds_mps[0] = Some(moved.velocity.x);
                }
            }
            while peer == bob
                && let Some(event) = lab.client_mut(bob).poll_event()
            {
                if let inphase::ClientEvent::AuthorityGained { handover, .. } = event {
                    let client = lab.client_mut(bob);
                    client
                        .publish(for_bob, Motion::at(handover.motion.position + Vec3::X * jump_m * 2.0))
                        .unwrap();
                    speeds_mps[1] = Some(client.entity(for_bob).unwrap().estimate(client.now()).velocity.x);
                }
            }
        });
        assert!(speeds_mps.iter().all(|speed| (speed.unwrap() - wanted_mps).abs() < 0.5), "{speeds_mps:?}");
    }
}
