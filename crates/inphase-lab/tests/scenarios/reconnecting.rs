//! A player whose link dies or whose game crashes comes back to what it had.

use inphase::{
    Authority, Client, ClientConfig, ClientEvent, DisconnectCause, Group, JoinPolicy, Kind, Motion,
    ReconnectKey, RefusalCause, Schema, ServerConfig, ServerEvent, Vec3,
};
use inphase_lab::{Lab, Peer, PeerId};
use inphase_movement::{Aircraft, Character, Control, Level, Seat, SeatControls, SeatId};

use crate::harbour::slab;
use crate::lobby::*;
use crate::scene::largest;
use crate::walker::{WALKER, Walker, ahead};

const RED: Group = Group(1);

fn keyed(byte: u8) -> ClientConfig {
    let mut config = ClientConfig::default();
    config.reconnect_key = Some(ReconnectKey([byte; 16]));
    config
}

/// Known by its subject, and by its key.
fn both_ways() -> [Peer; 2] {
    [named("ann"), Peer::on(bad_link())]
}

fn refusals(lobby: &Lobby, peer: PeerId) -> Vec<RefusalCause> {
    lobby.heard(peer, |event| match *event {
        ClientEvent::AuthorityRefused { cause, .. } | ClientEvent::SpawnRefused { cause, .. } => Some(cause),
        _ => None,
    })
}

#[test]
fn a_crashed_player_comes_back_to_all_that_it_had_on_a_full_server_before_or_after_the_time_out() {
    let cases =
        both_ways().into_iter().flat_map(|peer| [(peer.clone(), 4.0), (peer, Lab::IDLE_TIMEOUT_S + 5.0)]);
    for (seed, ((peer, absence_s), is_checked)) in
        (1..).zip(cases.flat_map(|case| [(case.clone(), false), (case, true)]))
    {
        let mut config = with_grace();
        config.max_clients = 3;
        let mut lobby = Lobby::new(config, seed);
        lobby.server().attach_local_player(Client::new(schema(), ClientConfig::default()).unwrap()).unwrap();
        if is_checked {
            lobby.server().set_owner_check(|_| true);
        }
        let [ann, bob] = lobby.join([peer, named("bob")]);
        let id = lobby.id(ann);
        let walker = lobby.give(WALKER, moving(0.0, 0.0), id);
        let orders = lobby.server().spawn_without_motion("orders").unwrap();
        let car = lobby.spawn(ann, "car", moving(0.0, 10.0));
        lobby.client(ann).set_hidden_state(car, b"third gear").unwrap();
        lobby.play(1.5);
        lobby.server().join_group(id, RED).unwrap();
        lobby.server().set_audience(orders, Some(RED)).unwrap();
        lobby.server().edit::<Walker>(walker, |_, gear| gear.luggage = b"map".to_vec()).unwrap();
        lobby.server().set_property(car, AMMUNITION, 30).unwrap();
        lobby.client(ann).set_input::<Walker>(walker, ahead(0.0)).unwrap();
        lobby.play(2.0);

        lobby.lab.crash(ann);
        lobby.play(absence_s);
        lobby.server().set_property(walker, AMMUNITION, 7).unwrap();
        let stood_at = lobby.server().state::<Walker>(walker).unwrap().position;
        assert!((15.0..30.0).contains(&stood_at.x), "it stops soon: {stood_at:?}");
        let back = lobby.rejoin(ann);
        let new_id = lobby.id(back);
        assert_eq!(lobby.story(new_id), [format!("was {id}")], "seed {seed}");
        assert_eq!(
            lobby.story(id),
            if absence_s < Lab::IDLE_TIMEOUT_S { vec!["away: Replaced"] } else { vec![] }
        );
        assert_eq!(lobby.controlled(back), [walker, car]);
        assert_eq!(lobby.handover(back, car).hidden_state, b"third gear");
        assert_eq!(lobby.server().groups(new_id).collect::<Vec<_>>(), [RED]);
        let client = lobby.client(back);
        assert_eq!(client.aux::<Walker>(walker).unwrap().luggage, b"map");
        assert_eq!(client.state::<Walker>(walker).unwrap().position, stood_at);
        assert_eq!(
            [walker, car].map(|each| client.entity(each).unwrap().property(AMMUNITION)),
            [Some(7), Some(30)]
        );
        assert!(client.entity(orders).is_some());
        for viewer in [bob, SERVER] {
            assert_eq!(
                lobby.heard(viewer, |event| matches!(event, ClientEvent::Gone { .. }).then_some(())),
                []
            );
            let seen = lobby.client(viewer).entity(car).unwrap();
            assert_eq!((seen.authority(), seen.is_controller_quiet()), (Authority::Owner(new_id), false));
            assert_eq!(seen.property(AMMUNITION), None);
        }

        // The old connection's time-out, and the grace that it would have had, are nothing to the new one.
        lobby.client(back).set_input::<Walker>(walker, ahead(0.0)).unwrap();
        lobby.play(Lab::IDLE_TIMEOUT_S + GRACE_S);
        assert_eq!((lobby.story(id), lobby.story(new_id)), (vec![], vec![]));
        assert!(lobby.server().state::<Walker>(walker).unwrap().position.x > stood_at.x + 490.0);
        lobby.client(back).leave();
        lobby.play(2.0);
        assert_eq!(lobby.seen(bob), [], "its player and what it spawned go with it");
    }
}

#[test]
fn nobody_else_takes_the_place_or_the_entities_of_a_player_that_is_away() {
    for (seed, subject) in [(1, Some("ann")), (2, None)] {
        let mut config = with_grace();
        config.max_clients = 2;
        let mut lobby = Lobby::new(config, seed);
        let unnamed = Peer::on(bad_link()).with_config(keyed(1));
        let peer = subject.map_or(unnamed.clone(), |subject| unnamed.clone().with_subject(subject));
        let [ann, bob] = lobby.join([peer, named("bob")]);
        let id = lobby.id(ann);
        let [car, ball] = ["car", "ball"].map(|kind| lobby.give(kind, moving(0.0, 5.0), id));
        lobby.play(1.0);
        lobby.lab.disconnect(ann, "reset");
        lobby.client(bob).request_authority(car).unwrap();

        // Its key is no use with another subject, or with none if it had one.
        let third =
            if subject.is_some() { unnamed.clone() } else { Peer::on(bad_link()).with_config(keyed(2)) };
        let strangers = lobby.join([unnamed.with_subject("cy"), third]);
        assert_eq!(strangers.map(|peer| lobby.disconnection(peer).unwrap().0), [DisconnectCause::Full; 2]);
        assert_eq!(refusals(&lobby, bob), [RefusalCause::Taken]);
        assert_eq!(lobby.server().away_clients().collect::<Vec<_>>(), [id]);
        assert_eq!(lobby.server().entity(ball).unwrap().reserved_for(), Some(id));
        let back = lobby.rejoin(ann);
        assert_eq!(lobby.controlled(back), [car, ball]);
    }
}

#[test]
fn connections_that_never_greet_do_not_keep_a_player_out() {
    let mut config = with_grace();
    config.max_clients = 2;
    let mut lobby = Lobby::new(config, 1);
    let [ann] = lobby.join([named("ann")]);
    let id = lobby.id(ann);
    lobby.lab.disconnect(ann, "reset");
    let now = lobby.lab.local_time(SERVER);
    assert_eq!((0..100).filter(|_| lobby.server().accept(now).is_ok()).count(), 4);
    let back = lobby.rejoin(ann);
    assert_eq!(lobby.story(lobby.id(back)), [format!("was {id}")]);
}

#[test]
fn when_the_grace_runs_out_each_entity_goes_as_its_kind_says_and_the_player_is_new() {
    for (seed, peer) in (1..).zip(both_ways()) {
        let mut lobby = Lobby::new(with_grace(), seed);
        let [ann, bob] = lobby.join([peer, named("bob")]);
        let id = lobby.id(ann);
        let [_, car, _, ball] =
            [WALKER, "car", "drone", "ball"].map(|kind| lobby.give(kind, moving(0.0, 5.0), id));
        lobby.server().join_group(id, RED).unwrap();
        lobby.play(1.0);
        lobby.lab.crash(ann);
        lobby.play(Lab::IDLE_TIMEOUT_S + GRACE_S - 1.0);
        assert_eq!(lobby.story(id), ["quiet", "away: TimedOut"]);
        assert_eq!(lobby.client(bob).entities().filter(|entity| entity.is_controller_quiet()).count(), 4);
        let away_s = lobby.when_s(|event| matches!(event, ServerEvent::Away { .. }));
        lobby.play(3.0);
        assert_eq!(lobby.story(id), ["left: TimedOut"]);
        let grace_s = lobby.when_s(|event| matches!(event, ServerEvent::Left { .. })) - away_s;
        assert!((grace_s - GRACE_S).abs() < 0.05, "{grace_s}");
        assert_eq!((lobby.seen(bob), lobby.controlled(bob)), (vec![car, ball], vec![ball]));
        assert!(lobby.client(bob).entities().all(|entity| !entity.is_controller_quiet()));

        let back = lobby.rejoin(ann);
        let new_id = lobby.id(back);
        assert_eq!(lobby.story(new_id), ["joined"]);
        assert_eq!((lobby.controlled(back), lobby.server().groups(new_id).count()), (vec![], 0));
    }
}

#[test]
fn a_player_that_leaves_or_is_kicked_has_no_grace_even_if_its_link_fails_in_the_same_tick() {
    for is_checked in [false, true] {
        let mut lobby = Lobby::new(with_grace(), 1);
        if is_checked {
            lobby.server().set_owner_check(|_| true);
        }
        let peers @ [leaver, _, absent, unlucky] = lobby.join(["ann", "bob", "cy", "di"].map(named));
        let ids = peers.map(|peer| lobby.id(peer));
        lobby.lab.disconnect(absent, "reset");
        lobby.play(1.0);
        lobby.client(leaver).leave();
        lobby.lab.disconnect(unlucky, "reset");
        ids[1..].iter().for_each(|&id| lobby.server().disconnect(id, "cheating"));
        lobby.play(2.0);
        let endings = ids.map(|id| lobby.story(id).pop().unwrap());
        assert_eq!(endings, ["left: Left", "left: Kicked", "left: Kicked", "left: Kicked"]);
        assert_eq!(lobby.server().away_clients().count(), 0);
    }
}

#[test]
fn the_game_is_told_who_is_asking_to_come_back_and_a_refusal_costs_the_player_nothing() {
    let mut config = with_grace();
    config.join_policy = JoinPolicy::Game;
    let mut lobby = Lobby::new(config, 1);
    let [ann] = lobby.join([Peer::on(bad_link())]);
    let id = lobby.id(ann);
    lobby.server().admit(id).unwrap();
    let car = lobby.give("car", moving(0.0, 5.0), id);
    let [first, second] = [(); 2].map(|()| lobby.rejoin(ann));
    lobby.when_s(
        |event| matches!(event, ServerEvent::JoinRequested { previous, .. } if *previous == Some(id)),
    );
    let [first_id, second_id] = [first, second].map(|peer| lobby.id(peer));
    lobby.server().refuse(first_id, "not now");
    lobby.play(1.0);
    assert_eq!(lobby.controlled(ann), [car]);
    lobby.server().admit(second_id).unwrap();
    lobby.play(2.0);
    assert_eq!(lobby.disconnection(ann).unwrap().0, DisconnectCause::Replaced);
    assert_eq!(lobby.controlled(second), [car]);
}

#[test]
fn a_handover_in_flight_ends_where_it_was_going_whoever_drops_out() {
    for seed in SEEDS {
        let mut lobby = Lobby::new(with_grace(), seed);
        let [ann, bob] = lobby.join([named("ann"), named("bob")]);
        let [ann_id, bob_id] = [ann, bob].map(|peer| lobby.id(peer));
        let [passed, kept] = [(); 2].map(|()| lobby.give("car", moving(0.0, 5.0), ann_id));
        lobby.play(1.0);

        // The heir goes and comes back while the owner, in a long frame, has yet to answer.
        lobby.lab.freeze(ann, 2.5);
        lobby.server().set_authority(passed, Authority::Owner(bob_id)).unwrap();
        lobby.lab.crash(bob);
        let bob = lobby.rejoin(bob);
        lobby.play(1.0);
        assert_eq!((lobby.controlled(ann), lobby.controlled(bob)), (vec![kept], vec![passed]));

        // The game changes its mind about one, and the owner goes before it has heard of either.
        let given = lobby.give("car", moving(0.0, 5.0), ann_id);
        lobby.play(1.0);
        let bob_id = lobby.id(bob);
        for (entity, to) in [(kept, bob_id), (kept, ann_id), (given, bob_id)] {
            lobby.server().set_authority(entity, Authority::Owner(to)).unwrap();
        }
        lobby.lab.disconnect(ann, "reset");
        let ann = lobby.rejoin(ann);
        assert_eq!((lobby.controlled(ann), lobby.controlled(bob)), (vec![kept], vec![passed, given]));
    }
}

#[test]
fn the_game_can_give_and_take_while_a_player_is_away() {
    let mut lobby = Lobby::new(with_grace(), 1);
    let [ann, bob] = lobby.join([named("ann"), named("bob")]);
    let id = lobby.id(ann);
    let taken = lobby.give("car", moving(0.0, 5.0), id);
    lobby.lab.disconnect(ann, "reset");
    lobby.play(1.0);
    let given = lobby.give("car", moving(0.0, 5.0), id);
    lobby.server().set_authority(taken, Authority::Server).unwrap();
    lobby.play(1.5);
    let is_quiet = [taken, given].map(|car| lobby.client(bob).entity(car).unwrap().is_controller_quiet());
    assert_eq!(is_quiet, [false, true]);
    let back = lobby.rejoin(ann);
    assert_eq!(lobby.controlled(back), [given]);
}

#[test]
fn coming_back_does_not_renew_a_quota() {
    let mut config = with_grace();
    config.max_entities_per_client = 2;
    let mut lobby = Lobby::new(config, 1);
    let [ann] = lobby.join([named("ann")]);
    let [parked, driven] = [(); 2].map(|()| lobby.spawn(ann, "car", moving(0.0, 5.0)));
    lobby.client(ann).release_authority(parked).unwrap();
    lobby.play(1.0);
    let ann = lobby.rejoin(ann);
    let ann = lobby.rejoin(ann);
    lobby.spawn(ann, "car", moving(0.0, 0.0));
    lobby.client(ann).request_authority(parked).unwrap();
    lobby.play(2.0);
    assert_eq!(
        (refusals(&lobby, ann), lobby.controlled(ann)),
        (vec![RefusalCause::Limit], vec![parked, driven])
    );

    // Nor can more be kept for a player than it could be given.
    let id = lobby.id(ann);
    lobby.lab.disconnect(ann, "reset");
    let extra = lobby.server().spawn("car", moving(0.0, 0.0), &[]).unwrap();
    assert!(lobby.server().set_authority(extra, Authority::Owner(id)).is_err());
}

#[test]
fn a_rider_comes_back_on_its_base_however_far_that_has_gone() {
    for (seed, is_filtered) in [(1, false), (2, true)] {
        let mut config = with_grace();
        config.interest_range_m = Some(100.0);
        let mut lobby = Lobby::new(config, seed);
        if is_filtered {
            lobby.server().set_interest_filter(|_, _| true);
        }
        let [ann, captain] = lobby.join([named("ann"), named("captain")]);
        let ferry = lobby.spawn(captain, "car", moving(0.0, 20.0));
        let drone = lobby.spawn(ann, "drone", moving(0.0, 20.0));
        lobby.play(2.0);
        lobby.board(ann, drone, ferry, 3.0);
        lobby.play(1.0);
        lobby.lab.crash(ann);
        lobby.play(Lab::IDLE_TIMEOUT_S + 5.0);

        // The lobby publishes on the base from the frame of the grant, which fails if the client does not know it.
        let back = lobby.lab.reconnect(ann).unwrap();
        let mut offsets_m = Vec::new();
        lobby.run(3.0, |lobby, peer| {
            if let Some(rider) = lobby.lab.shown(back, drone).filter(|_| peer == back) {
                offsets_m.push(rider.position.x - lobby.lab.shown(back, ferry).unwrap().position.x - 3.0);
            }
        });
        assert_eq!(lobby.handover(back, drone).base, Some(ferry));
        assert!(offsets_m.len() > 100 && largest(offsets_m) < 0.01);
    }
}

#[test]
fn a_seated_pilot_comes_back_to_its_seat_and_its_controls() {
    for (seed, control) in [(1, Control::Predicted), (2, Control::Owned)] {
        let schema = Schema::new("airfield")
            .with_kind(Kind::new("person").with_model(Character::default()))
            .with_kind(Kind::new("plane").with_model(Aircraft::default()).claimable().ownable());
        let mut lobby = Lobby::of(schema, with_grace(), seed);
        let plane = lobby.server().spawn("plane", Aircraft::default().parked([0.0; 3], 0.0), &[]).unwrap();
        let (mut level, seat) = (Level::new(slab(1000.0)), SeatId::new(plane, 0));
        level.set_seats(plane, [Seat::new([0.0, -0.5, 0.0], [2.0, -1.0, 0.0])]).unwrap();
        let mut controls = SeatControls::default();
        controls.bind(seat, plane, control);
        lobby.server().set_world(level.clone());
        // The models move everything, so the lobby's driving is not wanted.
        let mut play = |lab: &mut Lab, seconds| {
            lab.peers().for_each(|peer| lab.client_mut(peer).set_world(level.clone()));
            lab.run_for(seconds, |lab, peer| {
                if peer == SERVER {
                    controls.update(lab.server_mut()).unwrap();
                }
            });
        };
        let [ann, bob] = lobby.join([named("ann"), named("bob")]);
        let (id, lab) = (lobby.id(ann), &mut lobby.lab);
        let pilot = lab.server_mut().spawn("person", Motion::at(Vec3::X * 3.0), &[]).unwrap();
        lab.server_mut().set_authority(pilot, Authority::Predicted(id)).unwrap();
        lab.server_mut().edit::<Character>(pilot, |state, _| state.sit(seat)).unwrap();
        play(lab, 3.0);
        assert!(lab.client(ann).controls(plane));

        lab.disconnect(ann, "reset");
        play(lab, 1.0);
        lab.client_mut(bob).request_authority(plane).unwrap();
        play(lab, 2.0);
        assert!(!lab.client(bob).controls(plane));
        let back = lab.reconnect(ann).unwrap();
        play(lab, 3.0);
        assert_eq!(lab.client(back).controlled().collect::<Vec<_>>(), [plane, pilot]);
        assert_eq!(lab.client(back).state::<Character>(pilot).unwrap().seat(), Some(seat));
    }
}

#[test]
fn what_a_returning_build_lacks_stays_kept_for_the_player() {
    let mut lobby = Lobby::new(with_grace(), 1);
    let [ann] = lobby.join([named("ann")]);
    let [drone, ball] = ["drone", "ball"].map(|kind| lobby.give(kind, moving(0.0, 1.0), lobby.id(ann)));
    let [older] = lobby.join([named("ann").with_schema(Schema::new("lobby").with_kind(Kind::new("ball")))]);
    assert_eq!((lobby.controlled(older), lobby.authority(drone)), (vec![ball], Some(Authority::Server)));
    let back = lobby.rejoin(ann);
    assert_eq!(lobby.controlled(back), [drone, ball]);
}

#[test]
fn with_no_grace_a_key_means_nothing() {
    let mut lobby = Lobby::new(ServerConfig::default(), 1);
    let [ann] = lobby.join([Peer::on(bad_link())]);
    let twin = lobby.rejoin(ann);
    assert_eq!(
        (lobby.story(lobby.id(twin)), lobby.server().clients().count()),
        (vec!["joined".to_owned()], 2)
    );
}
