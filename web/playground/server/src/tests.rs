//! The game in virtual time, with a player on the server's own machine.

use inphase::{Client, ClientConfig, ClientEvent, LocalTime, Server, ServerConfig, To, Vec3};
use inphase_movement::Aircraft;

use crate::bots::body;
use crate::game::Game;
use crate::island::{Island, circuit};
use crate::players::{MAX_LINE_CHARS, MAX_NAME_CHARS};
use crate::schema::{HIDDEN, Mode, NAME, PLAY, RENAME, SAID, SAY, TANKER, schema};

struct Playground {
    server: Server,
    game: Game,
    now: LocalTime,
}

impl Playground {
    fn new() -> Self {
        let mut server = Server::new(schema(), ServerConfig::default()).unwrap();
        let game = Game::set_up(&mut server, &Island::new()).unwrap();
        Self { server, game, now: LocalTime::ZERO }
    }

    fn with_player() -> Self {
        let mut playground = Self::new();
        let client = Client::new(schema(), ClientConfig::default()).unwrap();
        playground.server.attach_local_player(client).unwrap();
        playground.run_s(0.5);
        playground
    }

    fn run_s(&mut self, seconds: f64) {
        for _ in 0..(seconds * crate::TICK_RATE_HZ) as u32 {
            self.now = self.now.plus_secs(1.0 / crate::TICK_RATE_HZ);
            self.server.update(self.now);
            self.game.tick(&mut self.server, self.now).unwrap();
            while self.server.poll_transmit(self.now).is_some() {}
        }
    }

    fn player(&mut self) -> &mut Client {
        self.server.local_player_mut().unwrap()
    }

    fn bodies(&self, kind: &str) -> Vec<inphase::Body> {
        let of_kind = self.server.entities().filter(|entity| entity.kind() == kind);
        of_kind.map(|entity| entity.estimate(self.server.now())).collect()
    }
}

#[test]
fn for_two_minutes_the_bots_keep_to_the_road_and_to_their_places() {
    let mut playground = Playground::new();
    playground.run_s(10.0);
    for _ in 0..110 {
        playground.run_s(1.0);
        for car in playground.bodies("car") {
            let off_centre_m = car.position.distance(circuit(car.position.z.atan2(car.position.x)));
            assert!(off_centre_m < 7.5 && car.velocity.length() > 10.0, "{off_centre_m} m: {car:?}");
        }
        let tanker = playground.bodies(TANKER)[0];
        for plane in playground.bodies("plane") {
            let place = tanker.rotation.inverse() * (plane.position - tanker.position);
            assert!(place.distance(Vec3::new(27f64.copysign(place.x), -1.0, 2.0)) < 8.0, "{place:?}");
        }
    }
}

#[test]
fn a_player_who_keeps_switching_ends_with_one_body_of_the_last_kind() {
    let mut playground = Playground::with_player();
    for mode in [Mode::Walk, Mode::Fly].repeat(10).into_iter().chain([Mode::Drive]) {
        playground.player().send(PLAY, To::Server, mode).unwrap();
        playground.run_s(0.02);
    }
    playground.player().send(RENAME, To::Server, format!(" \x1b{}", "é".repeat(99))).unwrap();
    playground.run_s(1.0);
    let own = playground.server.entities().filter(|entity| entity.authority().client().is_some());
    let own: Vec<_> = own.map(|entity| (entity.kind(), entity.property(NAME))).collect();
    assert_eq!(own, [("car", Some("é".repeat(MAX_NAME_CHARS)))]);
}

#[test]
fn the_plane_of_a_hidden_tab_stays_with_the_tanker() {
    let mut playground = Playground::with_player();
    playground.player().send(PLAY, To::Server, Mode::Fly).unwrap();
    playground.player().send(HIDDEN, To::Server, true).unwrap();
    playground.run_s(0.5);
    let plane =
        playground.player().entities().find(|entity| entity.authority().client().is_some()).unwrap().id();
    playground.run_s(40.0);
    let position = body(&playground.server, plane).unwrap().position;
    assert!(position.distance(playground.bodies(TANKER)[0].position) < 55.0);
    playground.player().send(HIDDEN, To::Server, false).unwrap();
    playground.run_s(0.5);
    assert_eq!(playground.server.aux::<Aircraft>(plane).unwrap().autopilot, None);
}

#[test]
fn chat_is_cut_to_one_line_and_a_flood_is_refused_to_its_sender() {
    let mut playground = Playground::with_player();
    for _ in 0..6 {
        playground.player().send(SAY, To::Server, "a\n".repeat(999)).unwrap();
    }
    playground.run_s(0.5);
    let heard: Vec<_> = std::iter::from_fn(|| playground.player().poll_event())
        .filter_map(
            |event| if let ClientEvent::Received(message) = event { SAID.read(&message) } else { None },
        )
        .collect();
    assert_eq!(heard[..5], vec![("Player 1".to_owned(), "a".repeat(MAX_LINE_CHARS)); 5]);
    assert!(heard.len() == 6 && heard[5].1.starts_with("That line was not sent"));
}
