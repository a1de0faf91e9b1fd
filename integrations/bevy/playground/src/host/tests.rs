//! The server and its bots, in virtual time.

use inphase::model::Poses;
use inphase::{
    Authority, Body, Client, ClientConfig, EntityId, LocalTime, Motion, Server, ServerConfig, Vec3,
};
use inphase_bevy::ToInphase;
use inphase_lab::{Frames, Lab, Link, Peer, PeerId};
use inphase_movement::{Car, CarInput, CharacterInput, SeatRequest};

use super::sick_bay::DOWN_FOR;
use super::{Game, TICK_RATE_HZ};
use crate::world::arms::{Hands, RIFLE_DAMAGE, SHOULDER_M};
use crate::world::vitals::{Callsign, HEALTH, Health, NAME};
use crate::world::{self, CAR, PERSON, PLANE, Person, TANKER, formation, layout};

fn body(server: &Server, kind: &str) -> Body {
    server.entities().find(|entity| entity.kind() == kind).unwrap().estimate(server.now())
}

fn named(server: &Server, name: &str) -> EntityId {
    server.entities().find(|entity| entity.property(NAME) == Some(Callsign(name.into()))).unwrap().id()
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
    let (crew, deck_hand) = (server.clients().next().unwrap(), named(&server, "Deck hand"));
    server.set_authority(plane, Authority::Owner(crew)).unwrap();
    // Nobody has handed this plane over, so the hangar would clear it away.
    game.hangar = super::Hangar::new(crew);
    let mut heights_m = (f64::MAX, f64::MIN);
    run_s(&mut server, &mut game, 170.0, |server| {
        let height_m = server.pose(deck_hand).unwrap().position.y;
        heights_m = (heights_m.0.min(height_m), heights_m.1.max(height_m));
    });
    assert!(heights_m.0 > layout::DECK_M - 0.1 && heights_m.1 > layout::LOOKOUT.y - 0.1, "{heights_m:?}");
    let gap_m =
        body(&server, PLANE).position.distance(formation::station_behind(body(&server, TANKER)).position);
    assert!(gap_m < 3.0, "{gap_m}");
}

/// One player on a poor link.
struct Visit {
    lab: Lab,
    game: Game,
    player: PeerId,
    person: EntityId,
}

impl Visit {
    fn new(name: &str, feet: Vec3) -> Self {
        let mut lab = Lab::new(world::schema(), 1).unwrap();
        lab.set_frames(PeerId::SERVER, Frames::PerSecond(TICK_RATE_HZ));
        let game = Game::set_up(lab.server_mut()).unwrap();
        let mut config = ClientConfig::default();
        config.greeting = name.into();
        let link = Link::from_rtt_ms(150.0).with_jitter_ms(20.0).with_loss_percent(5.0);
        let player = lab.connect(Peer::on(link).with_config(config)).unwrap();
        lab.client_mut(player).set_world(world::level());
        lab.run_until_joined().unwrap();
        let person = lab.client_mut(player).spawn_predicted(PERSON, Motion::at(feet), &[1]).unwrap();
        let mut visit = Self { lab, game, player, person };
        visit.play_s(2.0, |_| Default::default());
        visit
    }

    fn play_s(&mut self, seconds: f64, mut play: impl FnMut(&mut Client) -> (CharacterInput, Hands)) {
        self.lab.run_for(seconds, |lab, peer| {
            if peer == self.player {
                let input = play(lab.client_mut(peer));
                lab.client_mut(peer).set_input::<Person>(self.person, input).unwrap();
            } else {
                self.game.tick(lab.server_mut()).unwrap();
            }
        });
    }

    fn tap(&mut self, input: (CharacterInput, Hands)) {
        let mut input = Some(input);
        self.play_s(1.0, |_| input.take().unwrap_or_default());
    }

    fn shown_health(&self, entity: EntityId) -> Health {
        self.lab.client(self.player).entity(entity).unwrap().property(HEALTH).unwrap()
    }
}

/// One shot at the chest of `target`, as it is drawn.
fn shot_at(target: EntityId, shooter: EntityId, client: &Client) -> Hands {
    let way = client.pose(target).unwrap().position - client.pose(shooter).unwrap().position;
    let yaw_rad = f64::atan2(-way.x, -way.z) + (SHOULDER_M / way.length()).asin();
    let pitch_rad = ((way.y - 0.9) / way.length()).asin();
    Hands { yaw_rad: yaw_rad as f32, pitch_rad: pitch_rad as f32, fires_rifle: true, fires_rocket: false }
}

#[test]
fn a_runner_takes_every_shot_from_the_deck_or_a_gunners_seat_and_comes_back() {
    for seat in [SeatRequest::Leave, SeatRequest::Number(Car::GUNNER)] {
        let mut visit = Visit::new("", layout::CAR_PARK[1].to_inphase() - Vec3::X * 2.5);
        let (person, target) = (visit.person, named(visit.lab.server(), "Target 2"));
        visit.tap((CharacterInput::default().with_seat(seat), Hands::default()));
        let (body, _) = visit.lab.server().state::<Person>(person).unwrap();
        assert_eq!(body.seat().is_some(), seat != SeatRequest::Leave);
        for shots in 1..=7 {
            let mut has_fired = false;
            visit.play_s(0.4, |client| {
                let fires_rifle = !std::mem::replace(&mut has_fired, true);
                (Default::default(), Hands { fires_rifle, ..shot_at(target, person, client) })
            });
            let health = visit.lab.server().entity(target).unwrap().property(HEALTH);
            assert_eq!(health, Some(Health(100_u8.saturating_sub(shots * RIFLE_DAMAGE as u8))), "{seat:?}");
        }
        visit.play_s(1.0, |_| Default::default());
        assert!(visit.shown_health(target).is_down());
        visit.play_s(DOWN_FOR.as_secs_f64(), |_| Default::default());
        assert_eq!(visit.shown_health(target), Health::FULL);
        assert_eq!(visit.lab.client(visit.player).prediction_stats().corrections, 0, "{seat:?}");
    }
}

#[test]
fn a_rocket_at_its_shooters_feet_wounds_it() {
    let mut visit = Visit::new("", layout::START.to_inphase());
    visit.tap((Default::default(), Hands { pitch_rad: -1.3, fires_rocket: true, ..Hands::default() }));
    assert!((20..40).contains(&visit.shown_health(visit.person).0), "{:?}", visit.shown_health(visit.person));
}

#[test]
fn a_car_that_is_driven_into_the_sea_comes_back_and_so_does_its_driver() {
    let mut visit = Visit::new("", layout::CAR_PARK[0].to_inphase() + Vec3::X * 2.5);
    let car = Poses::entities(visit.lab.server(), CAR)[0];
    visit.tap((CharacterInput::default().with_seat(SeatRequest::Number(Car::DRIVER)), Hands::default()));
    let mut lowest_m = f64::MAX;
    visit.play_s(9.0, |client| {
        lowest_m = lowest_m.min(client.pose(car).unwrap().position.y);
        let throttle = if lowest_m < layout::DECK_M { 0.0 } else { -1.0 };
        client.set_input::<Car>(car, CarInput::default().with_throttle(throttle)).ok();
        Default::default()
    });
    let off_m = |entity, place: bevy::math::DVec3| {
        visit.lab.client(visit.player).pose(entity).unwrap().position.distance(place.to_inphase())
    };
    let offs_m = [off_m(car, layout::CAR_PARK[0]), off_m(visit.person, layout::START)];
    assert!(lowest_m < 0.0 && offs_m.iter().all(|&off_m| off_m < 1.0), "{lowest_m} {offs_m:?}");
    assert_eq!(visit.lab.server().entity(car).unwrap().authority(), Authority::Server);
}

#[test]
fn a_name_is_cut_to_one_short_line() {
    let visit = Visit::new(" one\ntwo ééééééééééééé", layout::START.to_inphase());
    assert_eq!(named(visit.lab.server(), "onetwo ééééééééé"), visit.person);
}
