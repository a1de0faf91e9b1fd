//! The server and its bots, in virtual time.

use inphase::{Authority, Body, LocalTime, Server, ServerConfig};

use super::{Game, TICK_RATE_HZ};
use crate::world::{self, PERSON, PLANE, TANKER, formation, layout};

fn body(server: &Server, kind: &str) -> Body {
    server.entities().find(|entity| entity.kind() == kind).unwrap().estimate(server.now())
}

fn run_s(server: &mut Server, game: &mut Game, seconds: f64, mut watch: impl FnMut(&mut Server)) {
    for _ in 0..(seconds * TICK_RATE_HZ) as usize {
        let now = LocalTime::from_nanos(server.now().as_nanos()).plus_secs(1.0 / TICK_RATE_HZ);
        server.update(now);
        game.tick(server).unwrap();
        while server.poll_transmit(now).is_some() {}
        watch(server);
    }
}

#[test]
fn the_deck_hand_rides_the_ferry_and_a_plane_takes_off_and_joins_the_tanker() {
    let mut server = Server::new(world::schema(), ServerConfig::default()).unwrap();
    let mut game = Game::set_up(&mut server).unwrap();
    run_s(&mut server, &mut game, 1.0, |_| {});
    let plane = server.entities().find(|entity| entity.kind() == PLANE).unwrap().id();
    let crew = server.clients().next().unwrap();
    server.set_authority(plane, Authority::Owner(crew)).unwrap();
    // Nobody has handed this plane over, so the hangar would clear it away.
    game.hangar = super::Hangar::new(crew);
    let mut heights_m = (f64::MAX, f64::MIN);
    run_s(&mut server, &mut game, 170.0, |server| {
        let height_m = body(server, PERSON).position.y;
        heights_m = (heights_m.0.min(height_m), heights_m.1.max(height_m));
    });
    assert!(heights_m.0 > layout::DECK_M - 0.1 && heights_m.1 > layout::LOOKOUT.y - 0.1, "{heights_m:?}");
    let gap_m =
        body(&server, PLANE).position.distance(formation::station_behind(body(&server, TANKER)).position);
    assert!(gap_m < 3.0, "{gap_m}");
}
