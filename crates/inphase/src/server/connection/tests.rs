//! What a connection holds when a client does not wait for its window, or a game does not poll.

use crate::model::{CuePolicy, CueRecord, MAX_CUE_BYTES, ModelEvent};
use crate::protocol::{ToServer, encode};
use crate::*;

/// A server and two clients, joined through memory. The first owns a car.
struct Session {
    server: Server,
    clients: [(ClientId, Client); 2],
    car: EntityId,
    now: LocalTime,
}

impl Session {
    fn new(config: ServerConfig) -> Self {
        let schema = Schema::new("test").with_kind(Kind::new("car"));
        let client_config =
            ClientConfig { max_bytes_per_s: config.max_bytes_per_s, ..ClientConfig::default() };
        let (mut server, now) = (Server::new(schema.clone(), config).unwrap(), LocalTime::ZERO);
        let clients = [(); 2].map(|()| {
            (server.accept(now).unwrap(), Client::new(schema.clone(), client_config.clone()).unwrap())
        });
        let car = server.spawn("car", Motion::at(Vec3::ZERO), &[0; MAX_PAYLOAD_BYTES]).unwrap();
        let mut session = Self { server, clients, car, now };
        session.run(3);
        session.server.set_authority(car, Authority::Owner(session.clients[0].0)).unwrap();
        session.run(10);
        while session.clients[0].1.poll_event().is_some() {}
        session
    }

    fn run(&mut self, frames: u32) {
        for _ in 0..frames {
            self.now = self.now.plus_secs(0.05);
            for (id, client) in &mut self.clients {
                client.update(self.now);
                while let Some(transmit) = client.poll_transmit(self.now) {
                    match transmit {
                        Transmit::Datagram(bytes) => {
                            self.server.handle_datagram(*id, bytes, self.now).unwrap()
                        }
                        Transmit::Message(bytes) => self.server.handle_message(*id, bytes, self.now).unwrap(),
                        Transmit::Close(reason) => self.server.handle_disconnect(*id, reason),
                    }
                }
            }
            self.server.update(self.now);
            while let Some((to, transmit)) = self.server.poll_transmit(self.now) {
                let (_, client) = self.clients.iter_mut().find(|(id, _)| *id == to).unwrap();
                match transmit {
                    Transmit::Datagram(bytes) => client.handle_datagram(bytes, self.now).unwrap(),
                    Transmit::Message(bytes) => client.handle_message(bytes, self.now).unwrap(),
                    Transmit::Close(reason) => client.handle_disconnect(reason),
                }
            }
        }
    }

    /// Repeats a message from one client, with no tick between. Returns the most that waited for `watched`.
    fn flood(&mut self, from: usize, message: &ToServer, count: usize, watched: usize) -> usize {
        let (bytes, mut most) = (encode(message), 0);
        for _ in 0..count {
            self.server.handle_message(self.clients[from].0, &bytes, self.now).unwrap();
            let stats = self.server.connection_stats(self.clients[watched].0);
            most = most.max(stats.map_or(0, |stats| stats.bytes_waiting));
        }
        most
    }
}

#[test]
fn a_client_that_ignores_its_window_cannot_fill_the_queue_of_another() {
    let mut session = Session::new(ServerConfig::default());
    let cue = CueRecord::from_game(session.car, session.server.now(), &[0; MAX_CUE_BYTES]).unwrap();
    let waiting = session.flood(0, &ToServer::Cue(cue, CuePolicy::EVERYONE), 20_000, 1);
    assert!((1_000_000..1_100_000).contains(&waiting), "{waiting}");
}

#[test]
fn refusals_cannot_grow_a_queue_past_its_limit_between_ticks() {
    let mut session = Session::new(ServerConfig::default());
    let despawn = ToServer::Despawn { entity: session.car, time: session.server.now() };
    let waiting = session.flood(1, &despawn, 20_000, 1);
    assert!(waiting < super::MAX_WAITING_BYTES + 10_000, "{waiting}");
    session.run(1);
    assert_eq!(session.clients.map(|(_, client)| client.is_joined()), [true, false]);
}

#[test]
fn reliable_cues_wait_at_their_senders_for_games_that_are_not_polling() {
    for is_upload in [true, false] {
        let mut session = Session::new(ServerConfig {
            max_bytes_per_s: 1e9,
            max_client_messages_per_s: 1e6,
            max_client_message_bytes_per_s: 1e9,
            ..ServerConfig::default()
        });
        let (car, bytes, mut sent) = (session.car, [0; MAX_CUE_BYTES], 0);
        let policy = CuePolicy::EVERYONE.without_viewers();
        for _ in 0..400 {
            let Session { server, clients: [(id, client), _], .. } = &mut session;
            let waiting = server.connection_stats(*id).unwrap().bytes_waiting + client.stats().bytes_waiting;
            for _ in (0..700).filter(|_| waiting < 1 << 20) {
                match is_upload {
                    true => client.raise_cue(car, &bytes, policy.without_controller()).unwrap(),
                    false => server.raise_cue(car, &bytes, policy.without_server()).unwrap(),
                }
                sent += 1;
            }
            session.run(1);
        }
        let mut played = 0;
        for _ in 0..30 {
            while let Some(event) = session.server.poll_event() {
                played += usize::from(matches!(event, ServerEvent::Model(ModelEvent::Cue(_))));
            }
            while let Some(event) = session.clients[0].1.poll_event() {
                played += usize::from(matches!(event, ClientEvent::Model(ModelEvent::Cue(_))));
            }
            session.run(1);
        }
        assert!(sent > 40_000 && played == sent, "upload {is_upload}: {played} of {sent}");
    }
}

#[test]
fn a_cue_on_each_entity_of_a_large_world_arrives_and_disconnects_nobody() {
    let mut session = Session::new(ServerConfig { max_bytes_per_s: 1e8, ..ServerConfig::default() });
    let (origin, mut cars) = (Motion::at(Vec3::ZERO), Vec::new());
    for _ in 0..4200 {
        let car = session.server.spawn("car", origin, &[0; MAX_PAYLOAD_BYTES]).unwrap();
        session.server.raise_cue(car, b"horn", CuePolicy::EVERYONE).unwrap();
        cars.push(car);
    }
    session.server.despawn(cars[4000]).unwrap();
    session.run(100);
    let (id, client) = &mut session.clients[1];
    let cues = std::iter::from_fn(|| client.poll_event()).filter_map(|event| match event {
        ClientEvent::Model(ModelEvent::Cue(cue)) => Some(cue.entity),
        _ => None,
    });
    let mut heard: Vec<_> = cues.collect();
    heard.sort_unstable();
    assert!(heard == cars, "{} were heard", heard.len());
    assert_eq!(session.server.connection_stats(*id).unwrap().bytes_waiting, 0);
}
