//! Handing a moving vehicle from one authority to the next.

use inphase::{
    Authority, AuthorityPolicy, ClientEvent, Kind, Motion, ServerConfig, ServerEvent, Vec3, View,
    WhenOwnerLeaves,
};
use inphase_lab::Link;
use proptest::prelude::*;

use crate::crew::{Crew, SPEED_MPS, TURN_RADPS};
use crate::scene::{KIND, Seen, kind, largest, link};

fn claimable(view: View) -> Kind {
    kind(view).claimable().when_owner_leaves(WhenOwnerLeaves::ServerCarriesOn)
}

fn gained(event: &ClientEvent) -> bool {
    matches!(event, ClientEvent::AuthorityGained { .. })
}

fn refused(event: &ClientEvent) -> bool {
    matches!(event, ClientEvent::AuthorityRefused { .. })
}

fn assert_continuous(seen: &[Seen]) {
    let steps: Vec<Vec3> = seen.windows(2).map(|two| two[1].shown.position - two[0].shown.position).collect();
    assert!(
        steps.iter().zip(seen).all(|(step, seen)| step.dot(seen.shown.velocity) > 0.0),
        "a step backwards"
    );
    let jolt_m = largest(steps.windows(2).map(|two| two[0].distance(two[1])));
    assert!(jolt_m < 0.05, "a jolt of {jolt_m} m");
}

#[test]
fn nobody_sees_a_step_back_or_a_jolt_at_a_handover() {
    for view in [View::Buffered, View::Present, View::Auto] {
        let mut crew = Crew::new(claimable(view), 3, &link(150.0));
        let (old, new) = (crew.peers[0], crew.peers[1]);
        crew.fly(0.5);
        let to = crew.lab.client_id(new);
        crew.lab.client_mut(old).hand_over(crew.vehicle, to).unwrap();
        crew.fly(8.0);
        assert_eq!((crew.owner(), crew.frames_with_two_authorities), (Some(new), 0));
        crew.seen.values().for_each(|seen| assert_continuous(seen));
        let shown = crew.seen[&new].last().unwrap().shown;
        assert!(
            shown.position.distance(crew.pilots[&new].body.position) < 1e-6,
            "the owner sees its present"
        );
    }
}

#[test]
fn of_two_clients_that_ask_at_once_one_is_granted_and_one_refused() {
    let mut crew = Crew::new(claimable(View::Buffered), 3, &link(150.0));
    let [first, second, third] = crew.peers[..] else { unreachable!() };
    crew.lab.client_mut(first).release_authority(crew.vehicle).unwrap();
    crew.fly(1.0);
    for peer in [second, third] {
        crew.lab.client_mut(peer).request_authority(crew.vehicle).unwrap();
    }
    crew.fly(1.0);
    let winner = crew.owner().unwrap();
    let loser = if winner == second { third } else { second };
    assert_eq!(
        [crew.count(winner, gained), crew.count(loser, gained), crew.count(loser, refused)],
        [1, 0, 1]
    );
    assert_eq!(crew.count(winner, |event| matches!(event, ClientEvent::AuthorityRequested { .. })), 1);
    assert_eq!(crew.frames_with_two_authorities, 0);
}

#[test]
fn a_chain_of_handovers_within_a_round_trip_loses_nothing() {
    for gap_s in [0.0, 0.1, 0.16, 0.25] {
        let mut crew = Crew::new(claimable(View::Buffered), 3, &link(150.0));
        let [a, b, c] = crew.peers[..] else { unreachable!() };
        let undisturbed = crew.pilots[&a];
        crew.give_to(b);
        crew.fly(gap_s);
        crew.give_to(c);
        crew.fly(1.0);
        assert_eq!((crew.owner(), crew.pilots.len(), crew.frames_with_two_authorities), (Some(c), 1, 0));
        let flown = crew.pilots[&c];
        assert!(flown.body.position.distance(undisturbed.at(flown.time).body.position) < 0.1);
    }
}

#[test]
fn hidden_state_arrives_with_the_grant_and_the_flight_goes_on_as_if_never_handed_over() {
    let mut crew = Crew::new(claimable(View::Buffered), 2, &link(150.0));
    let (undisturbed, new) = (crew.pilots[&crew.peers[0]], crew.peers[1]);
    crew.give_to(new);
    crew.fly(5.3);
    let flown = crew.pilots[&new];
    assert_eq!(flown.turn_radps, TURN_RADPS);
    let miss_m = flown.body.position.distance(undisturbed.at(flown.time).body.position);
    assert!(miss_m < 0.2, "{miss_m} m off after 300 m");
}

#[test]
fn the_server_carries_on_the_turn_of_a_pilot_who_leaves_or_is_cut_off() {
    for cut_off in [false, true] {
        let mut crew = Crew::new(claimable(View::Present), 2, &link(150.0));
        let (pilot, bystander) = (crew.peers[0], crew.peers[1]);
        let undisturbed = crew.pilots[&pilot];
        crew.fly(0.5);
        if cut_off {
            crew.lab.disconnect(pilot, "cable pulled")
        } else {
            crew.lab.client_mut(pilot).leave()
        }
        crew.fly(3.0);
        let (body, expected) = (crew.on_server(), undisturbed.at(crew.lab.server().now()).body);
        assert!(body.velocity.distance(expected.velocity) < 0.2 && body.spin.distance(expected.spin) < 0.002);
        assert_eq!(
            crew.lab.server_mut().handover(crew.vehicle).unwrap().hidden_state,
            TURN_RADPS.to_le_bytes()
        );
        assert_continuous(&crew.seen[&bystander]);
    }
}

#[test]
fn each_kind_decides_what_becomes_of_an_abandoned_vehicle() {
    let after_leaving = |rule| {
        let mut crew = Crew::new(kind(View::Buffered).when_owner_leaves(rule), 2, &link(100.0));
        crew.lab.client_mut(crew.peers[0]).leave();
        crew.fly(12.0);
        crew
    };
    let crew = after_leaving(WhenOwnerLeaves::Despawn);
    assert_eq!(crew.lab.client(crew.peers[1]).entities().count(), 0);

    let mut crew = after_leaving(WhenOwnerLeaves::CoastToRest);
    let seen = *crew.seen[&crew.peers[1]].last().unwrap();
    assert!(seen.shown.velocity == Vec3::ZERO && !seen.stats.stale);
    assert!(seen.shown.position.distance(crew.on_server().position) < 0.005);

    let mut crew = after_leaving(WhenOwnerLeaves::PassToAnotherClient);
    assert_eq!(crew.owner(), Some(crew.peers[1]));
    assert!((crew.on_server().velocity.length() - SPEED_MPS).abs() < 0.1);
}

#[test]
fn a_vehicle_whose_heir_leaves_during_the_handover_still_follows_its_kind_s_rule() {
    let mut crew = Crew::new(claimable(View::Buffered), 2, &link(150.0));
    crew.give_to(crew.peers[1]);
    crew.lab.disconnect(crew.peers[1], "cable pulled");
    crew.fly(5.0);
    assert!(crew.owner().is_none() && (crew.on_server().velocity.length() - SPEED_MPS).abs() < 0.5);
}

#[test]
fn only_the_newest_of_too_many_abandoned_vehicles_are_kept() {
    let mut config = ServerConfig::default();
    config.max_abandoned_entities = 2;
    let mut crew = Crew::with_config(claimable(View::Buffered), 1, &link(50.0), config, 1);
    let leaver = crew.lab.connect(link(50.0)).unwrap();
    crew.fly(1.0);
    let servers_own = crew.lab.server_mut().spawn(KIND, Motion::at(Vec3::ZERO), &[]).unwrap();
    let mut left = Vec::new();
    for _ in 0..4 {
        let client = crew.lab.client_mut(leaver);
        left.push(client.spawn(KIND, Motion::at(Vec3::ZERO), &[]).unwrap());
        client.release_authority(left[left.len() - 1]).unwrap();
        crew.fly(0.2);
    }
    assert_eq!(crew.lab.server().entities().count(), 6, "its quota bounds them while it stays");
    crew.lab.client_mut(leaver).leave();
    crew.fly(0.5);
    let kept: Vec<_> = crew.lab.server().entities().map(|entity| entity.id()).collect();
    assert_eq!(kept, [servers_own, crew.vehicle, left[2], left[3]]);
}

#[test]
fn an_entity_granted_out_of_sight_appears_once_already_owned() {
    let mut config = ServerConfig::default();
    config.interest_range_m = Some(100.0);
    let mut crew = Crew::with_config(Kind::new(KIND), 2, &link(150.0), config, 1);
    let far = crew.peers[1];
    assert_eq!(crew.lab.client(far).entities().count(), 0);
    crew.give_to(far);
    while crew.lab.client(far).entity(crew.vehicle).is_none() {
        crew.fly(1.0 / 60.0);
        assert!(crew.lab.now_s() < 10.0);
    }
    assert!(crew.lab.client(far).entity(crew.vehicle).unwrap().is_owned());
    crew.fly(2.0);
    assert_eq!(crew.count(far, |event| matches!(event, ClientEvent::Appeared(_))), 1);
    assert_eq!(crew.count(far, gained), 1);
}

#[test]
fn the_stock_policy_keeps_an_unclaimable_kind_from_everyone() {
    let mut crew = Crew::new(kind(View::Buffered), 2, &link(100.0));
    let (owner, other) = (crew.peers[0], crew.peers[1]);
    let to = crew.lab.client_id(other);
    crew.lab.client_mut(owner).hand_over(crew.vehicle, to).unwrap();
    crew.fly(0.5);
    crew.lab.client_mut(other).request_authority(crew.vehicle).unwrap();
    crew.fly(0.5);
    assert_eq!((crew.owner(), crew.count(other, refused)), (None, 1));
}

#[test]
fn a_game_can_answer_requests_itself() {
    let mut config = ServerConfig::default();
    config.authority_policy = AuthorityPolicy::Game;
    let mut crew = Crew::with_config(kind(View::Buffered), 2, &link(100.0), config, 1);
    let (entity, asker) = (crew.vehicle, crew.peers[1]);
    let client = crew.lab.client_id(asker);
    crew.lab.client_mut(asker).request_authority(entity).unwrap();
    crew.fly(0.5);
    assert!(
        matches!(crew.server_events.last(), Some(&ServerEvent::AuthorityRequested { entity: wanted, client: by, .. })
        if (wanted, by) == (entity, client))
    );
    crew.lab.server_mut().refuse_authority(entity, client, "no licence").unwrap();
    crew.fly(0.5);
    assert!(
        matches!(&crew.client_events.last().unwrap().1, ClientEvent::AuthorityRefused { entity: wanted, reason, .. }
        if *wanted == entity && reason == "no licence")
    );
}

#[test]
fn an_owner_that_does_not_answer_loses_the_vehicle_and_is_told_when_it_wakes() {
    let mut crew = Crew::new(claimable(View::Buffered), 2, &link(100.0));
    let (frozen, heir) = (crew.peers[0], crew.peers[1]);
    crew.lab.freeze(frozen, 5.0);
    crew.give_to(heir);
    crew.fly(4.0);
    assert_eq!(crew.owner(), Some(heir));
    crew.fly(2.0);
    assert_eq!((crew.owner(), crew.pilots.keys().collect()), (Some(heir), vec![&heir]));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn random_requests_never_make_two_authorities_or_lose_the_vehicle(
        seed in any::<u64>(),
        steps in prop::collection::vec((0..16, 0..4usize, 0.0..0.3), 40),
    ) {
        let link = Link::from_rtt_ms(150.0).with_jitter_ms(20.0).with_loss_percent(10.0);
        let mut crew = Crew::with_config(claimable(View::Auto), 4, &link, ServerConfig::default(), seed);
        for (action, who, wait_s) in steps {
            let (vehicle, peer) = (crew.vehicle, crew.peers[who]);
            let (client, pilot) = (crew.lab.client_id(peer), crew.pilots.keys().next().copied().unwrap_or(peer));
            // Many of these are out of date or out of turn, and are refused.
            let _ = match action {
                0..3 => crew.lab.client_mut(peer).request_authority(vehicle),
                3..5 => crew.lab.client_mut(pilot).release_authority(vehicle),
                5..8 => crew.lab.client_mut(pilot).hand_over(vehicle, client),
                8..11 => crew.lab.server_mut().set_authority(vehicle, Authority::Owner(client)),
                11..13 => crew.lab.server_mut().set_authority(vehicle, Authority::Server),
                13..15 => crew.lab.server_mut().push(vehicle, Vec3::X),
                _ => {
                    crew.lab.disconnect(peer, "cable pulled");
                    crew.peers[who] = crew.lab.connect(link.clone()).unwrap();
                    Ok(())
                }
            };
            crew.fly(wait_s);
        }
        crew.fly(5.0);
        prop_assert_eq!(crew.frames_with_two_authorities, 0);
        let (owner, on_server) = (crew.owner(), crew.on_server());
        prop_assert_eq!(crew.pilots.keys().next().copied(), owner);
        for peer in &crew.peers {
            let seen = crew.seen[peer].last().unwrap();
            prop_assert!(!seen.stats.stale && seen.shown.position.distance(on_server.position) < SPEED_MPS);
        }
    }
}
