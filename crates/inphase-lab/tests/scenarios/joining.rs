//! Joining, going quiet and leaving, and the cause that each side is given.

use inphase::{
    Authority, Client, ClientConfig, ClientEvent, ClientId, DisconnectCause, EntityId, Error, JoinPolicy,
    Kind, LocalTime, LossCause, MAX_GAME_MESSAGE_BYTES, MAX_GREETING_BYTES, RefusalCause, Server,
    ServerConfig, ServerEvent, Transmit,
};
use inphase_lab::{Lab, Peer, PeerId};

use crate::lobby::*;
use crate::walker::WALKER;

fn asking() -> ServerConfig {
    let mut config = ServerConfig::default();
    config.join_policy = JoinPolicy::Game;
    config
}

fn greeting(bytes: &[u8]) -> ClientConfig {
    let mut config = ClientConfig::default();
    config.greeting = bytes.to_vec();
    config
}

#[test]
fn the_game_admits_or_refuses_by_greeting_and_nothing_reaches_a_client_before_that() {
    for seed in SEEDS {
        let mut lobby = Lobby::new(asking(), seed);
        let host = Client::new(schema(), ClientConfig::default()).unwrap();
        lobby.server().attach_local_player(host).unwrap();
        let car = lobby.spawn(SERVER, "car", moving(0.0, 5.0));
        let peers = [("ann", "sesame"), ("bob", "barley"), ("cy", "")]
            .map(|(name, word)| named(name).with_config(greeting(word.as_bytes())));
        let started_s = lobby.lab.now_s();
        let [ann, bob, cy] = lobby.join(peers);
        let [ann_id, bob_id, cy_id] = [ann, bob, cy].map(|peer| lobby.id(peer));
        lobby.when_s(|event| {
            matches!(event, ServerEvent::JoinRequested { client, subject, greeting, previous: None, .. }
                if *client == ann_id && subject.as_deref() == Some("ann") && greeting == b"sesame")
        });
        assert_eq!(lobby.lab.traffic_down(ann), Default::default());
        lobby.client(ann).send_message(b"held").unwrap();

        lobby.server().admit(ann_id).unwrap();
        lobby.server().refuse(bob_id, "wrong password");
        lobby.play(10.0);
        assert_eq!((lobby.story(ann_id), lobby.seen(ann)), (vec!["joined".to_owned()], vec![car]));
        lobby.when_s(|event| matches!(event, ServerEvent::Message { bytes, .. } if bytes == b"held"));
        assert_eq!(lobby.server().greeting(ann_id), Some(&b"sesame"[..]));
        assert_eq!(lobby.story(bob_id), ["refused: Refused"]);
        assert_eq!(lobby.disconnection(bob), Some((DisconnectCause::Refused, "wrong password".into())));
        assert_eq!(lobby.disconnection(cy).unwrap().0, DisconnectCause::TimedOut);
        let waited_s = lobby
            .when_s(|event| matches!(event, ServerEvent::Refused { client, .. } if *client == cy_id))
            - started_s;
        assert!((9.99..10.1).contains(&waited_s), "{waited_s}");
        // The wait for the game's answer is not taken for a slow link.
        let error_s = lobby.lab.true_s(lobby.lab.client(ann).now()) - lobby.lab.now_s();
        assert!(error_s.abs() < 0.03, "{error_s}");
    }
}

#[test]
fn a_client_that_gives_up_while_the_game_decides_is_no_error_of_the_games() {
    let mut lobby = Lobby::new(asking(), 1);
    let [ann] = lobby.join([named("ann")]);
    lobby.client(ann).leave();
    lobby.play(2.0);
    let id = lobby.id(ann);
    assert_eq!(lobby.story(id), ["refused: Left"]);
    assert_eq!(lobby.server().admit(id), Ok(()));
    assert_eq!(lobby.server().clients().count(), 0);
    assert_eq!(
        lobby.server().admit(ClientId::from_bits(99)),
        Err(Error::UnknownClient(ClientId::from_bits(99)))
    );
}

#[test]
fn the_longest_greeting_arrives_and_a_longer_one_is_refused() {
    let mut lobby = Lobby::new(ServerConfig::default(), 1);
    let [ann] = lobby.join([named("ann").with_config(greeting(&[7; MAX_GREETING_BYTES]))]);
    assert_eq!(lobby.lab.server().greeting(lobby.id(ann)), Some(&[7; MAX_GREETING_BYTES][..]));
    let longer = Client::new(schema(), greeting(&[7; MAX_GREETING_BYTES + 1]));
    assert!(matches!(longer, Err(Error::Limit { .. })));
}

#[test]
fn both_sides_get_the_cause_of_each_ending_and_the_subject_is_known_at_left() {
    use DisconnectCause::*;
    type Ending = fn(&mut Lobby, PeerId, ClientId);
    let endings: [(DisconnectCause, Ending); 8] = [
        (Left, |lobby, peer, _| lobby.client(peer).leave()),
        (Kicked, |lobby, _, id| lobby.server().disconnect(id, "idle")),
        (ShuttingDown, |lobby, _, id| lobby.server().disconnect_with(id, ShuttingDown, "good night")),
        (Replaced, |lobby, peer, _| _ = lobby.lab.reconnect(peer).unwrap()),
        (TimedOut, |lobby, peer, _| lobby.lab.sever(peer)),
        (ConnectionLost, |lobby, peer, _| lobby.lab.disconnect(peer, "reset")),
        (ProtocolError, |lobby, _, id| {
            let now = lobby.lab.local_time(SERVER);
            lobby.server().handle_message(id, &[0x7f], now).unwrap();
        }),
        (TooSlow, |lobby, _, id| {
            (0..300).for_each(|_| lobby.server().send_message(id, &[0; MAX_GAME_MESSAGE_BYTES]).unwrap());
        }),
    ];
    for (seed, (wanted, end)) in (1..).zip(endings) {
        let mut lobby = Lobby::new(ServerConfig::default(), seed);
        if seed % 2 == 0 {
            lobby.server().set_owner_check(|_| true);
        }
        let [ann, bob] = lobby.join([named("ann"), named("bob")]);
        let id = lobby.id(ann);
        lobby.give(WALKER, moving(0.0, 0.0), id);
        lobby.play(1.0);
        assert_eq!(lobby.server().subject(id), Some("ann"));
        end(&mut lobby, ann, id);
        lobby.play(Lab::IDLE_TIMEOUT_S + 2.0);
        let (cause, text) = lobby.disconnection(ann).unwrap();
        assert_eq!((cause, lobby.client(ann).disconnect_cause()), (wanted, Some(wanted)));
        lobby.when_s(|event| {
            matches!(event, ServerEvent::Left { client, cause, reason, subject, .. }
                if (*client, *cause, reason, subject.as_deref()) == (id, wanted, &text, Some("ann")))
        });
        assert_eq!(lobby.seen(bob), [], "{wanted:?}");
    }
}

#[test]
fn a_full_server_says_so_at_once_or_when_the_newcomer_has_spoken() {
    for mut config in [ServerConfig::default(), with_grace()] {
        config.max_clients = 1;
        let mut lobby = Lobby::new(config.clone(), 1);
        lobby.join([named("ann")]);
        if config.reconnect_grace_s > 0.0 {
            let [bob] = lobby.join([named("bob")]);
            assert_eq!(lobby.disconnection(bob).unwrap().0, DisconnectCause::Full);
            assert_eq!(lobby.story(lobby.id(bob)), ["refused: Full"]);
        } else {
            let error = lobby.server().accept(LocalTime::ZERO).unwrap_err();
            let mut client = Client::new(schema(), ClientConfig::default()).unwrap();
            client.handle_disconnect(&error.to_string());
            assert_eq!((error, client.disconnect_cause()), (Error::Full, Some(DisconnectCause::Full)));
        }
    }
}

#[test]
fn another_version_of_the_protocol_is_a_cause_of_its_own() {
    let (mut server, now) = (Server::new(schema(), ServerConfig::default()).unwrap(), LocalTime::ZERO);
    let id = server.accept(now).unwrap();
    server.handle_message(id, b"inphase\x01", now).unwrap();
    let Some((_, Transmit::Close(reason))) = server.poll_transmit(now) else {
        panic!("only a close may be sent")
    };
    let mut client = Client::new(schema(), ClientConfig::default()).unwrap();
    client.handle_disconnect(reason);
    assert_eq!(client.disconnect_cause(), Some(DisconnectCause::WrongVersion));
    assert!(matches!(
        server.poll_event(),
        Some(ServerEvent::Refused { cause: DisconnectCause::WrongVersion, .. })
    ));
}

#[test]
fn each_refusal_of_a_spawn_or_a_request_has_its_cause() {
    use RefusalCause::*;
    let mut config = ServerConfig::default();
    config.max_entities_per_client = 2;
    let mut lobby = Lobby::of(schema().with_kind(Kind::new("tower").server_only()), config, 1);
    lobby.server().set_owner_check(|report| report.body.position.x >= 0.0);
    let [ann, bob] = lobby.join([named("ann"), named("bob")]);
    let taken = lobby.spawn(bob, "car", moving(0.0, 1.0));
    let [ball, free, doomed] =
        ["ball", "car", "car"].map(|kind| lobby.server().spawn(kind, moving(0.0, 0.0), &[]).unwrap());
    lobby.play(2.0);

    lobby.server().despawn(doomed).unwrap();
    [doomed, ball, taken].into_iter().for_each(|entity| lobby.client(ann).request_authority(entity).unwrap());
    let spawned = [("tower", 0.0), ("car", -1.0), ("car", 1.0), ("car", 2.0), ("car", 3.0)]
        .map(|(kind, x_m)| lobby.spawn(ann, kind, moving(x_m, 0.0)));
    lobby.client(ann).request_authority(free).unwrap();
    let id = lobby.id(bob);
    lobby.server().refuse_authority(free, id, "it is locked").unwrap();
    lobby.play(2.0);
    let refusal = |event: &ClientEvent| match *event {
        ClientEvent::SpawnRefused { entity, cause, .. }
        | ClientEvent::AuthorityRefused { entity, cause, .. } => Some((entity, cause)),
        _ => None,
    };
    let wanted = [
        (doomed, NotFound),
        (ball, NotAllowed),
        (taken, Taken),
        (spawned[0], NotAllowed),
        (spawned[1], ByGame),
        (spawned[4], Limit),
        (free, Limit),
    ];
    assert_eq!(lobby.heard(ann, refusal), wanted);
    assert_eq!(lobby.heard(bob, refusal), [(free, ByGame)]);
}

#[test]
fn an_owner_is_told_why_it_lost_an_entity() {
    for seed in SEEDS {
        let mut lobby = Lobby::new(ServerConfig::default(), seed);
        let [ann] = lobby.join([named("ann")]);
        let [released, revoked, unanswered] = [(); 3].map(|()| lobby.spawn(ann, "car", moving(0.0, 5.0)));
        lobby.play(1.0);
        let losses = |lobby: &Lobby| -> Vec<(EntityId, LossCause)> {
            lobby.heard(ann, |event| match *event {
                ClientEvent::AuthorityLost { entity, cause, .. } => Some((entity, cause)),
                _ => None,
            })
        };
        lobby.client(ann).release_authority(released).unwrap();
        lobby.server().set_authority(revoked, Authority::Server).unwrap();
        lobby.play(2.0);
        assert_eq!(losses(&lobby), [(released, LossCause::Released), (revoked, LossCause::Revoked)]);

        lobby.lab.freeze(ann, 4.5);
        lobby.server().set_authority(unanswered, Authority::Server).unwrap();
        lobby.play(3.5);
        assert_eq!(lobby.authority(unanswered), Some(Authority::Server));
        lobby.play(2.0);
        assert_eq!(losses(&lobby), [(unanswered, LossCause::TimedOut)]);
    }
}

#[test]
fn a_crashed_player_is_quiet_within_three_seconds_to_the_game_its_viewers_and_a_late_joiner() {
    for seed in SEEDS {
        let mut lobby = Lobby::new(ServerConfig::default(), seed);
        let [ann, bob] = lobby.join([named("ann"), named("bob")]);
        let id = lobby.id(ann);
        let entities = [WALKER, "car"].map(|kind| lobby.give(kind, moving(0.0, 5.0), id));
        let is_quiet = |lobby: &Lobby, peer| {
            entities.map(|entity| lobby.lab.client(peer).entity(entity).unwrap().is_controller_quiet())
        };
        lobby.play(2.0);
        let crashed_s = lobby.lab.now_s();
        lobby.lab.crash(ann);
        lobby.play(3.0);
        let after_s = lobby.when_s(|event| *event == ServerEvent::Quiet(id)) - crashed_s;
        assert!((1.9..2.2).contains(&after_s), "{after_s}");
        assert_eq!(is_quiet(&lobby, bob), [true; 2]);
        let [cy] = lobby.join([named("cy")]);
        assert_eq!(is_quiet(&lobby, cy), [true; 2]);
        lobby.play(Lab::IDLE_TIMEOUT_S);
        assert_eq!(lobby.story(id), ["left: TimedOut"]);
        assert!(!lobby.lab.client(bob).entity(entities[1]).unwrap().is_controller_quiet());
    }
}

#[test]
fn a_long_frame_is_quiet_and_then_heard_and_an_idle_player_on_a_bad_link_never_is() {
    for seed in SEEDS {
        let mut lobby = Lobby::new(ServerConfig::default(), seed);
        let [ann, idle] = lobby.join([named("ann"), Peer::on(bad_link().with_loss_percent(30.0))]);
        let car = lobby.spawn(ann, "car", moving(0.0, 5.0));
        lobby.lab.freeze(ann, 4.0);
        lobby.play(60.0);
        assert_eq!(lobby.story(lobby.id(ann)), ["quiet", "heard"]);
        assert!(lobby.story(lobby.id(idle)).iter().all(|word| word == "joined"));
        assert!(!lobby.client(idle).entity(car).unwrap().is_controller_quiet());
    }
}

#[test]
fn what_a_leaver_had_does_not_pass_to_a_player_that_has_crashed() {
    let mut lobby = Lobby::new(ServerConfig::default(), 1);
    let [ann, bob, cy] = lobby.join([named("ann"), named("bob"), named("cy")]);
    let ball = lobby.spawn(ann, "ball", moving(0.0, 1.0));
    lobby.spawn(cy, "car", moving(0.0, 1.0));
    lobby.lab.crash(bob);
    lobby.play(3.0);
    lobby.client(ann).leave();
    lobby.play(2.0);
    assert_eq!(lobby.authority(ball), Some(Authority::Owner(lobby.id(cy))));
}

#[test]
fn the_tick_of_a_spawn_is_known_on_a_clock_that_is_not_in_whole_microseconds() {
    let schema = schema().with_kind(Kind::new("lamp").with_signal(inphase::Signal::boolean("lit")));
    let mut lobby = Lobby::of(schema, ServerConfig::default(), 1);
    let [ann, bob] = lobby.join([named("ann"), named("bob")]);
    assert_ne!(lobby.server().now().as_nanos() % 1000, 0);
    lobby.give(WALKER, moving(0.0, 0.0), lobby.id(ann));
    let lamp = lobby.server().spawn("lamp", moving(0.0, 0.0), &[]).unwrap();
    lobby.server().set_signal(lamp, "lit", 1.0).unwrap();
    lobby.client(ann).leave();
    lobby.run(3.0, |lobby, _| {
        assert!(lobby.lab.client(bob).entity(lamp).is_none_or(|lamp| lamp.signal("lit") == Some(1.0)));
    });
    assert_eq!(lobby.seen(bob), [lamp], "a player goes with its client");
}
