//! However a connection ends, both sides learn why.

use inphase::{DisconnectCause, MAX_MESSAGE_BYTES};
use inphase_lab::Link;

use super::network::Network;
use crate::protocol::{Close, Endpoint, Event};

fn kicked(reason: &str) -> Close {
    Close::new(DisconnectCause::Kicked, reason)
}

#[test]
fn the_last_message_and_the_reason_survive_heavy_loss() {
    let mut network = Network::new(Default::default());
    let ids: Vec<_> = (0..8).map(|_| network.open(Link::from_rtt_ms(20.0))).collect();
    for (client, &id) in ids.iter().enumerate() {
        network.clients[client].link.down.drop_next = client as u32;
        network.server.send_message(network.now, id, b"final score");
        network.server.close(network.now, id, &kicked("match over"));
    }
    network.run_s(3.0);
    for client in 0..ids.len() {
        let events = network.client_events(client);
        let [Event::Message { bytes, .. }, Event::Closed(why)] = &events[..] else { panic!("{events:?}") };
        assert_eq!((&bytes[..], why), (&b"final score"[..], &kicked("match over")));
    }
    assert!(network.server.all_closed());
}

/// Closes behind 2 MiB of messages, and returns how many of the 32 arrive, with the reason.
fn close_behind_a_backlog(clients_frame_s: f64) -> (usize, Close) {
    let (mut network, id) = Network::with_one_client();
    (0..32).for_each(|_| network.server.send_message(network.now, id, &[0; MAX_MESSAGE_BYTES]));
    network.server.close(network.now, id, &kicked("match over"));
    let mut events = Vec::new();
    for _ in 0..3 {
        network.run_s(clients_frame_s);
        events.extend(network.client_events(0));
    }
    let Some(Event::Closed(why)) = events.pop() else { panic!("it is still open") };
    (events.len(), why)
}

#[test]
fn a_close_waits_for_a_backlog_through_long_frames_or_says_that_it_could_not() {
    assert_eq!(close_behind_a_backlog(3.0), (32, kicked("match over")));
    let (arrived, why) = close_behind_a_backlog(11.0);
    assert!(arrived < 32);
    assert_eq!(why, kicked("match over (the last messages were not taken in time)"));
}

#[test]
fn a_quiet_connection_lasts_and_a_dead_one_times_out() {
    let (mut network, id) = Network::with_one_client();
    network.run_s(60.0);
    network.clients[0].link = Link::default().with_loss_percent(100.0);
    network.run_s(28.0);
    assert_eq!((network.close_reason(0), network.server_events()), (None, vec![]));
    network.run_s(4.0);
    let closed = Event::Closed(Close::new(DisconnectCause::TimedOut, "timed out"));
    assert_eq!(network.server_events(), [(id, closed.clone())]);
    assert_eq!(network.client_events(0), [closed]);
    assert_eq!(network.server.peer(id), None);
}

#[test]
fn a_client_whose_server_restarts_is_told_and_can_connect_again() {
    let (mut network, _) = Network::with_one_client();
    network.restart_server(&network.identity.clone());
    network.run_s(1.2);
    assert!(network.close_reason(0).unwrap().starts_with("the server has restarted"));
    network.open(Link::from_rtt_ms(100.0));
}

#[test]
fn a_server_with_another_key_cannot_reset_a_connection() {
    let (mut network, _) = Network::with_one_client();
    network.restart_server(&crate::Identity::generate().unwrap());
    network.run_s(5.0);
    assert_eq!(network.close_reason(0), None);
}

#[test]
fn a_server_elsewhere_with_the_same_key_cannot_reset_a_connection() {
    let (mut network, _) = Network::with_one_client();
    network.server = Endpoint::server("elsewhere", &network.identity, &Default::default()).unwrap();
    network.run_s(5.0);
    assert_eq!((network.close_reason(0), network.server.stats().packets_sent), (None, 0));
}

#[test]
fn an_old_id_does_not_reach_the_next_connection() {
    let (mut network, old) = Network::with_one_client();
    network.server.close(network.now, old, &kicked("done"));
    network.run_s(3.0);
    network.server_events();
    network.open(Link::from_rtt_ms(100.0));
    network.server.send_message(network.now, old, b"private");
    network.run_s(1.0);
    assert_eq!(network.client_events(1), []);
}
