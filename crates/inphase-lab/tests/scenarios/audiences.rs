//! Who is sent what, checked on the bytes that reach each client.

use inphase::{
    Authority, Client, ClientConfig, ClientId, EntityId, LocalTime, Server, ServerConfig, To, Transmit,
};

use crate::arena::*;

/// A server and three clients joined through memory, with a copy of all that each is sent.
struct Wiretap {
    server: Server,
    clients: Vec<(ClientId, Client, Vec<u8>)>,
    now: LocalTime,
}

impl Wiretap {
    /// The first two clients are red, and the third is blue.
    fn new() -> (Self, [ClientId; 3]) {
        let server = Server::new(schema(), ServerConfig::default()).unwrap();
        let mut tap = Self { server, clients: Vec::new(), now: LocalTime::ZERO };
        let ids = [RED, RED, BLUE].map(|group| {
            let id = tap.join();
            tap.server.join_group(id, group).unwrap();
            id
        });
        (tap, ids)
    }

    fn join(&mut self) -> ClientId {
        let id = self.server.accept(self.now).unwrap();
        self.clients.push((id, Client::new(schema(), ClientConfig::default()).unwrap(), Vec::new()));
        self.run();
        id
    }

    fn run(&mut self) {
        for _ in 0..60 {
            self.now = self.now.plus_secs(1.0 / 60.0);
            for (id, client, _) in &mut self.clients {
                client.update(self.now);
                while client.poll_event().is_some() {}
                while let Some(transmit) = client.poll_transmit(self.now) {
                    match transmit {
                        Transmit::Datagram(bytes) => {
                            self.server.handle_datagram(*id, bytes, self.now).unwrap()
                        }
                        Transmit::Message(bytes) => self.server.handle_message(*id, bytes, self.now).unwrap(),
                        Transmit::Close(reason) => panic!("{reason}"),
                    }
                }
            }
            self.flush();
            self.server.update(self.now);
            self.flush();
        }
    }

    fn flush(&mut self) {
        while let Some((to, transmit)) = self.server.poll_transmit(self.now) {
            let (_, client, copy) = self.clients.iter_mut().find(|(id, ..)| *id == to).unwrap();
            let (outcome, bytes) = match transmit {
                Transmit::Datagram(bytes) => (client.handle_datagram(bytes, self.now), bytes),
                Transmit::Message(bytes) => (client.handle_message(bytes, self.now), bytes),
                Transmit::Close(reason) => panic!("{reason}"),
            };
            outcome.unwrap();
            copy.extend(bytes);
        }
    }

    /// For each client, whether the text has reached its socket, starting at any bit.
    fn was_sent(&self, secret: &str) -> Vec<bool> {
        let holds = |bytes: &[u8], shift: u32| {
            let shifted: Vec<u8> =
                bytes.windows(2).map(|two| (u16::from_le_bytes([two[0], two[1]]) >> shift) as u8).collect();
            shifted.windows(secret.len()).any(|window| window == secret.as_bytes())
        };
        self.clients
            .iter()
            .map(|(.., copy)| (0..8).any(|shift| holds(&[&copy[..], &[0]].concat(), shift)))
            .collect()
    }

    fn see(&self, entity: EntityId) -> Vec<bool> {
        self.clients.iter().map(|(_, client, _)| client.entity(entity).is_some()).collect()
    }

    fn orders(&self, entity: EntityId) -> Vec<Option<String>> {
        self.clients.iter().map(|(_, client, _)| client.entity(entity).unwrap().property(ORDERS)).collect()
    }
}

#[test]
fn a_property_for_the_controller_reaches_only_whoever_controls_the_entity() {
    let (mut tap, [first, second, _]) = Wiretap::new();
    let tank = tap.server.spawn("tank", origin(), &[]).unwrap();
    tap.server.set_property(tank, CARGO, vec!["gold bars".to_owned()]).unwrap();
    tap.server.set_authority(tank, Authority::Owner(first)).unwrap();
    tap.join();
    assert_eq!(tap.was_sent("gold bars"), [true, false, false, false]);

    tap.server.set_authority(tank, Authority::Owner(second)).unwrap();
    tap.run();
    tap.server.set_property(tank, CARGO, vec!["diamonds".to_owned()]).unwrap();
    tap.run();
    assert_eq!(tap.was_sent("diamonds"), [false, true, false, false]);
    assert_eq!(tap.clients[0].1.entity(tank).unwrap().property(CARGO), Some(Vec::new()));
}

#[test]
fn a_property_for_a_group_reaches_nobody_until_it_has_one_and_follows_its_members() {
    let (mut tap, [_, deserter, spy]) = Wiretap::new();
    let tank = tap.server.spawn("tank", origin(), &[]).unwrap();
    tap.server.set_property(tank, ORDERS, "attack at dawn".to_owned()).unwrap();
    tap.run();
    assert_eq!(tap.was_sent("attack at dawn"), [false; 3]);
    tap.server.set_property_audience(tank, ORDERS, Some(RED)).unwrap();
    tap.run();
    assert_eq!(tap.was_sent("attack at dawn"), [true, true, false]);

    // Even a change made earlier in the tick is kept from one that has left by its end.
    tap.server.set_property(tank, ORDERS, "retreat at dusk".to_owned()).unwrap();
    tap.server.leave_group(deserter, RED).unwrap();
    tap.server.join_group(spy, RED).unwrap();
    tap.flush();
    assert_eq!(tap.was_sent("retreat at dusk"), [true, false, true]);
    tap.run();
    assert_eq!(tap.orders(tank).iter().map(Option::is_some).collect::<Vec<_>>(), [true, false, true]);
}

#[test]
fn an_entity_for_a_group_is_sent_to_its_members_from_the_next_packet_and_never_to_others() {
    let (mut tap, [_, deserter, spy]) = Wiretap::new();
    let tank = tap.server.spawn("tank", origin(), b"red livery").unwrap();
    tap.server.set_audience(tank, Some(RED)).unwrap();
    tap.server.send(TARGET, To::Everyone, (0, Some(tank))).unwrap();
    tap.run();
    assert_eq!(tap.was_sent("red livery"), [true, true, false]);

    tap.server.set_property(tank, CALLSIGN, "new callsign".to_owned()).unwrap();
    tap.server.leave_group(deserter, RED).unwrap();
    tap.server.join_group(spy, RED).unwrap();
    tap.flush();
    assert_eq!(tap.was_sent("new callsign"), [true, false, true]);
    tap.run();
    assert_eq!(tap.see(tank), [true, false, true]);
    tap.server.set_audience(tank, None).unwrap();
    tap.run();
    assert_eq!(tap.see(tank), [true; 3]);
}

#[test]
fn a_client_s_spawn_of_a_kind_for_a_group_is_hidden_until_it_has_one_and_cannot_be_handed_outside_it() {
    let (mut tap, [_, _, enemy]) = Wiretap::new();
    let mine = tap.clients[0].1.spawn("mine", origin(), b"under the bridge").unwrap();
    tap.run();
    assert_eq!(tap.see(mine), [true, false, false]);
    tap.server.set_audience(mine, Some(RED)).unwrap();
    tap.clients[0].1.hand_over(mine, enemy).unwrap();
    tap.run();
    assert_eq!((tap.see(mine), tap.was_sent("under the bridge")[2]), (vec![true, true, false], false));
}

#[test]
fn a_message_for_a_group_or_a_client_reaches_no_other_socket() {
    let (mut tap, [_, second, _]) = Wiretap::new();
    tap.clients[0].1.send(CHAT, To::Group(RED), "flank left".to_owned()).unwrap();
    tap.clients[0].1.send(CHAT, To::Client(second), "just you".to_owned()).unwrap();
    tap.clients[2].1.send(CHAT, To::Group(RED), "false orders".to_owned()).unwrap();
    tap.run();
    let sent = ["flank left", "just you", "false orders"].map(|line| tap.was_sent(line));
    assert_eq!(sent, [[true, true, false], [false, true, false], [false; 3]]);
}

#[test]
fn a_despawn_does_not_show_a_waiting_entity_to_one_that_has_left_its_group() {
    for (has_filter, has_cue) in [(false, true), (true, false)] {
        let (mut tap, [member, deserter, _]) = Wiretap::new();
        if has_filter {
            tap.server.set_interest_filter(|_, _| true);
        }
        for client in [member, deserter] {
            (0..if has_cue { 6 } else { 0 })
                .for_each(|_| tap.server.send_message(client, &[0; 64_000]).unwrap());
        }
        let tank = tap.server.spawn("tank", origin(), b"red livery").unwrap();
        tap.server.set_audience(tank, Some(RED)).unwrap();
        if has_cue {
            tap.server.raise_cue(tank, b"horn", inphase::model::CuePolicy::EVERYONE).unwrap();
        }
        tap.server.update(tap.now);
        if has_filter {
            tap.server.spawn("tank", origin(), &[]).unwrap();
            tap.server.despawn(tank).unwrap();
        }
        tap.server.leave_group(deserter, RED).unwrap();
        let _ = tap.server.despawn(tank);
        tap.flush();
        (0..3).for_each(|_| tap.run());
        assert_eq!(tap.was_sent("red livery"), [true, false, false]);
    }
}
