//! Joining, ending and coming back, with a game's own server on loopback.

use std::thread;
use std::time::{Duration, Instant};

use inphase::{
    Client, ClientConfig, ClientEvent, DisconnectCause, JoinPolicy, Kind, MAX_GAME_MESSAGE_BYTES, Motion,
    ReconnectKey, Scene, Schema, Server, ServerConfig, ServerEvent,
};
use inphase_quic::{Error, QuicClient, QuicServer};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(20);

fn schema() -> Schema {
    Schema::new("game").with_kind(Kind::new("plane"))
}

fn core() -> Client {
    Client::new(schema(), ClientConfig::default()).unwrap()
}

fn bind(configure: impl FnOnce(&mut ServerConfig)) -> QuicServer {
    let mut config = ServerConfig::default();
    configure(&mut config);
    QuicServer::bind("127.0.0.1:0", Server::new(schema(), config).unwrap()).unwrap()
}

fn until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(outcome) = attempt() {
            return outcome;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting");
        thread::sleep(Duration::from_millis(2));
    }
}

fn next_event(server: &mut QuicServer) -> ServerEvent {
    until(|| server.poll_event().or_else(|| server.update().map(|_| None).unwrap()))
}

fn play_until(server: &mut QuicServer, client: &mut QuicClient, is_so: impl Fn(&Server, &Client) -> bool) {
    until(|| {
        server.update().and(client.update()).unwrap();
        is_so(server, client).then_some(())
    });
}

fn join(server: &mut QuicServer) -> QuicClient {
    let mut client = QuicClient::start_connecting(&server.address(), core()).unwrap();
    play_until(server, &mut client, |_, client| client.is_joined());
    assert_eq!(next_event(server), ServerEvent::Joined(client.id().unwrap()));
    client
}

/// Plays until the session has ended, and returns the cause, on which both games and the error must agree.
fn cause_of_end(server: &mut QuicServer, client: &mut QuicClient) -> DisconnectCause {
    let error = until(|| server.update().map(|_| client.update().err()).unwrap());
    let Error::Disconnected { cause, permanent: false, .. } = error else { panic!("{error:?}") };
    let last = std::iter::from_fn(|| client.poll_event()).last();
    assert!(
        matches!(last, Some(ClientEvent::Disconnected { cause: heard, .. }) if heard == cause),
        "{last:?}"
    );
    let event = next_event(server);
    assert!(matches!(event, ServerEvent::Left { cause: heard, .. } if heard == cause), "{event:?}");
    cause
}

#[test]
fn connect_waits_for_the_games_decision_and_returns_its_refusal() {
    let mut server = bind(|config| config.join_policy = JoinPolicy::Game);
    let mut connect_saying = |password: &[u8]| {
        let (mut config, address) = (ClientConfig::default(), server.address());
        config.greeting = password.to_vec();
        let player =
            thread::spawn(move || QuicClient::connect(&address, Client::new(schema(), config).unwrap()));
        let (client, greeting) = until(|| match next_event(&mut server) {
            ServerEvent::JoinRequested { client, greeting, .. } => Some((client, greeting)),
            _ => None,
        });
        server.run_for(Duration::from_secs(1)).unwrap();
        assert!(!player.is_finished());
        if greeting == b"sesame" {
            server.admit(client).unwrap()
        } else {
            server.refuse(client, "wrong password")
        }
        server.flush();
        player.join().unwrap()
    };
    let Err(Error::Disconnected { cause, reason, .. }) = connect_saying(b"please") else { panic!("let in") };
    assert_eq!((cause, reason.as_str()), (DisconnectCause::Refused, "wrong password"));
    assert!(connect_saying(b"sesame").unwrap().is_joined());
}

#[test]
fn a_client_that_tires_of_waiting_for_the_game_has_timed_out_on_both_sides() {
    let mut server = bind(|config| config.join_policy = JoinPolicy::Game);
    let address = server.address().with_connect_timeout(Duration::from_secs(2));
    let player = thread::spawn(move || QuicClient::connect(&address, core()));
    assert!(matches!(next_event(&mut server), ServerEvent::JoinRequested { .. }));
    assert!(matches!(next_event(&mut server), ServerEvent::Refused { cause: DisconnectCause::TimedOut, .. }));
    assert!(matches!(
        player.join().unwrap(),
        Err(Error::Disconnected { cause: DisconnectCause::TimedOut, .. })
    ));
}

#[test]
fn both_sides_know_that_a_client_was_kicked_or_left_or_has_another_level() {
    let mut server = bind(|_| {});
    let mut client = join(&mut server);
    server.disconnect(client.id().unwrap(), "the server is full of cheats");
    assert_eq!(cause_of_end(&mut server, &mut client), DisconnectCause::Kicked);

    let mut client = join(&mut server);
    client.leave();
    assert_eq!(cause_of_end(&mut server, &mut client), DisconnectCause::Left);

    let mut client = join(&mut server);
    server.change_scene(Scene::new("harbour").with_version(2), PATIENCE).unwrap();
    play_until(&mut server, &mut client, |_, client| client.scene().is_some());
    client.finish_loading(&Scene::new("harbour").with_version(1)).unwrap();
    assert_eq!(cause_of_end(&mut server, &mut client), DisconnectCause::WrongScene);
}

#[test]
fn messages_that_wait_for_a_clients_budget_arrive_before_a_shutdown() {
    let mut server = bind(|_| {});
    let mut client = join(&mut server);
    (0..12).for_each(|number| server.broadcast_message(&[number; MAX_GAME_MESSAGE_BYTES]).unwrap());
    server.shut_down("match over");
    let error = until(|| client.update().err());
    assert!(matches!(error, Error::Disconnected { cause: DisconnectCause::ShuttingDown, .. }), "{error:?}");
    let numbers = std::iter::from_fn(|| client.poll_event())
        .filter_map(|event| if let ClientEvent::Message(bytes) = event { Some(bytes[0]) } else { None });
    assert_eq!(numbers.collect::<Vec<_>>(), (0..12).collect::<Vec<_>>());
}

#[test]
fn each_client_has_a_key_of_its_own_unless_its_game_gives_one() {
    let mut server = bind(|_| {});
    let [first, second] = [(); 2].map(|()| join(&mut server));
    assert_ne!(first.reconnect_key().unwrap(), second.reconnect_key().unwrap());
    let mut config = ClientConfig::default();
    config.reconnect_key = Some(ReconnectKey([7; 16]));
    let client = QuicClient::start_connecting(&server.address(), Client::new(schema(), config).unwrap());
    assert_eq!(client.unwrap().reconnect_key(), Some(ReconnectKey([7; 16])));
}

#[test]
fn reconnecting_over_a_link_that_still_works_does_not_give_up_the_players_place() {
    let mut server = bind(|config| config.reconnect_grace_s = 60.0);
    let mut client = join(&mut server);
    let plane = client.spawn("plane", Motion::at([1.0, 2.0, 3.0]), &[]).unwrap();
    play_until(&mut server, &mut client, |server, _| server.entity(plane).is_some());
    let before = client.id().unwrap();

    client.start_reconnecting(&server.address(), core()).unwrap();
    let was_drawn = until(|| {
        server.update().and(client.update()).unwrap();
        let was_drawn = client.entity(plane).is_some();
        let is_grant = |event| matches!(event, ClientEvent::AuthorityGained { .. });
        std::iter::from_fn(|| client.poll_event()).any(is_grant).then_some(was_drawn)
    });
    assert!(client.controls(plane));
    let shown = client.entity(plane).expect("it is drawn as soon as it is owned").shown();
    // One that its view had reached already eases to the present, as after any handover.
    let delay_s = client.now().secs_since(shown.time);
    assert!(was_drawn || delay_s.abs() < 0.001, "{delay_s} s");
    let events: Vec<_> = std::iter::from_fn(|| server.poll_event()).collect();
    let is_return =
        |event: &_| matches!(event, &ServerEvent::Rejoined { previous, .. } if previous == before);
    assert!(events.iter().any(is_return), "{events:?}");
}
