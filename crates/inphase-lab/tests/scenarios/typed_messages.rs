//! Typed messages: their order, their limits, and the entities that they name.

use inphase::{
    ClientEvent, ClientId, Error, MAX_GAME_MESSAGE_BYTES, Message, RefusalCause, Server, ServerConfig,
    ServerEvent, To,
};
use inphase_lab::{Link, PeerId};

use crate::arena::*;

fn relay_server() -> Server {
    let mut server = Server::adopting_schema(ServerConfig::default()).unwrap();
    server.relay_messages_only();
    server
}

fn undelivered(arena: &Arena, of: PeerId) -> Vec<RefusalCause> {
    let cause = |(peer, event): &(PeerId, ClientEvent)| match event {
        ClientEvent::Undelivered { cause, .. } if *peer == of => Some(*cause),
        _ => None,
    };
    arena.events.iter().filter_map(cause).collect()
}

#[test]
fn chat_needs_no_server_code_and_everyone_reads_it_in_one_order_with_its_sender() {
    let (mut arena, peers) = Arena::with_server::<3>(relay_server(), bad_link());
    for line in 0..50 {
        for peer in peers {
            let text = format!("{} {line}", arena.lab.client_id(peer));
            arena.client(peer).send(CHAT, To::Everyone, text).unwrap();
        }
    }
    arena.watch(10.0, |_, _, event| {
        let ClientEvent::Received(message) = event else { panic!("{event:?}") };
        assert!(CHAT.read(message).unwrap().starts_with(&format!("{} ", message.from.unwrap())));
    });
    let heard = peers.map(|peer| arena.received(peer, CHAT));
    assert!(heard[0].len() == 150 && heard[0] == heard[1] && heard[1] == heard[2]);
}

#[test]
fn a_message_that_cannot_be_delivered_comes_back_with_its_cause() {
    let (mut arena, [sender]) = Arena::with_server(relay_server(), bad_link());
    let client = arena.client(sender);
    client.send(BUY, To::Server, 7).unwrap();
    client.send_message(b"plain bytes").unwrap();
    client.send(CHAT, To::Client(ClientId::from_bits(99)), String::new()).unwrap();
    client.send(CHAT, To::Group(RED), String::new()).unwrap();
    assert_eq!(client.send(BUY, To::Everyone, 7), Err(Error::NotBetweenPlayers("buy".into())));
    assert_eq!(
        client.send(Message::new("sell"), To::Server, 7u32),
        Err(Error::UnknownMessage("sell".into()))
    );
    arena.play(2.0);
    use RefusalCause::{NotAllowed, NotFound};
    assert_eq!(undelivered(&arena, sender), [NotFound, NotFound, NotFound, NotAllowed]);
}

#[test]
fn a_game_gets_messages_for_the_server_and_sends_to_a_client_a_group_or_everyone() {
    let (mut arena, [red, blue]) = Arena::new(bad_link());
    let [red_id, blue_id] = [red, blue].map(|peer| arena.lab.client_id(peer));
    arena.server().join_group(red_id, RED).unwrap();
    for (to, item) in [(To::Group(RED), 1), (To::Client(blue_id), 2), (To::Everyone, 3)] {
        arena.server().send(BUY, to, item).unwrap();
    }
    arena.client(blue).send(BUY, To::Server, 4).unwrap();
    arena.play(2.0);
    assert_eq!([red, blue].map(|peer| arena.received(peer, BUY)), [[1, 3], [2, 3]]);
    let [ServerEvent::Received(message)] = &arena.server_events[..] else {
        panic!("{:?}", arena.server_events)
    };
    assert_eq!((message.from, BUY.read(message), CHAT.read(message)), (Some(blue_id), Some(4), None));
}

#[test]
fn a_flood_of_chat_is_delivered_or_returned_and_the_longest_message_passes() {
    let (mut arena, [spammer, victim]) = Arena::with_server(relay_server(), Link::from_rtt_ms(100.0));
    let to = To::Client(arena.lab.client_id(victim));
    arena.client(spammer).send(CHAT, to, "x".repeat(MAX_GAME_MESSAGE_BYTES - 3)).unwrap();
    for _ in 0..1000 {
        arena.client(spammer).send(CHAT, to, "x".repeat(2000)).unwrap();
    }
    arena.play(15.0);
    let (delivered, returned) = (arena.received(victim, CHAT), undelivered(&arena, spammer));
    assert_eq!((delivered.len() + returned.len(), delivered[0].len()), (1001, MAX_GAME_MESSAGE_BYTES - 3));
    assert!(delivered.len() < 120 && returned.iter().all(|&cause| cause == RefusalCause::Limit));
    assert!(arena.client(victim).is_joined() && arena.client(spammer).is_joined());
}

#[test]
fn a_message_arrives_after_the_entity_that_it_names_without_waiting_for_the_whole_world() {
    let mut config = ServerConfig::default();
    config.max_bytes_per_s = 20_000.0;
    let (mut arena, [spotter]) = Arena::with_server(Server::new(schema(), config).unwrap(), bad_link());
    let far = (0..2000).map(|_| arena.spawn("tank")).last().unwrap();
    arena.server().set_property(far, HEALTH, 5).unwrap();
    let late = arena.lab.connect(bad_link()).unwrap();
    arena.play(1.0);
    let fresh = arena.client(spotter).spawn("tank", origin(), &[]).unwrap();
    for (order, entity) in [(0, Some(far)), (1, Some(fresh)), (2, None)] {
        arena.client(spotter).send(TARGET, To::Everyone, (order, entity)).unwrap();
    }
    arena.watch(2.0, |peer, client, event| {
        if let ClientEvent::Received(message) = event
            && let Some((_, Some(named))) = TARGET.read(message)
        {
            let entity = client.entity(named).unwrap_or_else(|| panic!("{peer:?} lacks {named}"));
            assert_eq!(entity.property(HEALTH), (named == far).then_some(5));
        }
    });
    assert_eq!(arena.received(late, TARGET), [(0, Some(far)), (1, Some(fresh)), (2, None)]);
    assert!(arena.client(late).entities().count() < 1000);
}

#[test]
fn an_unreliable_message_comes_at_most_once_and_never_before_what_it_names() {
    let (mut arena, [sender, viewer]) = Arena::with_server(relay_server(), bad_link());
    let mut named = Vec::new();
    for _ in 0..60 {
        let tank = arena.client(sender).spawn("tank", origin(), &[]).unwrap();
        arena.client(sender).send(PING, To::Everyone, Some(tank)).unwrap();
        arena.watch(0.2, |peer, client, event| {
            if let ClientEvent::Received(message) = event
                && peer == viewer
            {
                named.extend(PING.read(message).unwrap().map(|tank| client.entity(tank).unwrap().id()));
            }
        });
    }
    let count = named.len();
    named.sort();
    named.dedup();
    assert!(count == named.len() && (10..60).contains(&count), "{count}");
}

#[test]
fn a_message_sent_as_a_client_joins_follows_the_entity_that_it_names() {
    for has_filter in [false, true] {
        let mut config = ServerConfig::default();
        config.join_policy = inphase::JoinPolicy::Game;
        let (mut arena, [newcomer]) = Arena::with_server(Server::new(schema(), config).unwrap(), bad_link());
        if has_filter {
            arena.server().set_interest_filter(|_, _| true);
        }
        let (board, id) =
            (arena.server().spawn_without_motion("match").unwrap(), arena.lab.client_id(newcomer));
        arena.play(1.0);
        arena.server().admit(id).unwrap();
        arena.server().send(TARGET, To::Client(id), (0, Some(board))).unwrap();
        arena.watch(3.0, |_, client, event| {
            assert!(!matches!(event, ClientEvent::Received(_)) || client.entity(board).is_some());
        });
        assert_eq!(arena.received(newcomer, TARGET).len(), 1);
    }
}

#[test]
fn naming_an_entity_in_every_tick_does_not_queue_each_of_its_values_for_a_slow_client() {
    let mut config = ServerConfig::default();
    config.max_bytes_per_s = 8000.0;
    let (mut arena, [viewer]) = Arena::with_server(Server::new(schema(), config).unwrap(), bad_link());
    let (tank, id) = (arena.spawn("tank"), arena.lab.client_id(viewer));
    for tick in 0..600 {
        arena.server().set_property(tank, CALLSIGN, format!("{tick:4000}")).unwrap();
        arena.server().send(PING, To::Everyone, Some(tank)).unwrap();
        arena.server().send(TARGET, To::Everyone, (0, Some(tank))).unwrap();
        arena.play(1.0 / 30.0);
    }
    assert!(arena.server().connection_stats(id).unwrap().bytes_waiting < 400_000);
}
