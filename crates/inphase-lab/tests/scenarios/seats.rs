//! Ready-made characters that get into vehicles.

use inphase::model::{Model, ModelEvent, Step};
use inphase::{Authority, ClientEvent, EntityId, Kind, Motion, Quat, Vec3};
use inphase_lab::PeerId;
use inphase_movement::*;

use crate::harbour::{Harbour, Plan, SEEDS, SERVER, block, sailing};
use crate::scene::largest;

const CHAIRS: [[f64; 3]; 2] = [[3.0, 0.5, 0.0], [-3.0, 0.5, 0.0]];
const DOORS: [[f64; 3]; 2] = [[3.0, 0.0, 1.5], [-3.0, 0.0, 1.5]];
/// Within reach of the first door only.
const NEAR: [f64; 3] = [3.0, 0.0, 2.5];

fn with_seats(plan: Plan) -> (Harbour, [SeatId; 2]) {
    let mut harbour = Harbour::new(plan);
    harbour
        .level
        .set_seats(harbour.deck, [0, 1].map(|index| Seat::new(CHAIRS[index], DOORS[index])))
        .unwrap();
    harbour.share_level();
    let seats = [0, 1].map(|number| SeatId::new(harbour.deck, number));
    (harbour, seats)
}

fn ask(request: SeatRequest) -> CharacterInput {
    CharacterInput::default().with_seat(request)
}

fn shown_seat(harbour: &Harbour, peer: PeerId, person: EntityId) -> Option<SeatId> {
    let entity = harbour.lab.client(peer).entity(person).unwrap();
    seat_of(entity.base(), |name| entity.signal(name))
}

fn cues(harbour: &Harbour, to: PeerId) -> Vec<CharacterCue> {
    let events = harbour.client_events.iter().filter(|(peer, _)| *peer == to);
    let cues = events.filter_map(|(_, event)| match event {
        ClientEvent::Model(ModelEvent::Cue(cue)) => cue.of_model::<Character>(),
        _ => None,
    });
    cues.filter(|cue| !matches!(cue, CharacterCue::Landed { .. })).collect()
}

#[test]
fn getting_in_and_out_shows_at_once_and_needs_no_correction() {
    for seed in SEEDS {
        let (mut harbour, [seat, _]) = with_seats(Plan { is_owned: true, ..Plan::new(seed, sailing(30.0)) });
        let (player, watcher) = (harbour.player, harbour.watcher);
        let person = harbour.person(player, NEAR);
        harbour.wait(4.0);
        let before = harbour.corrections(player);
        for (request, wanted, place) in
            [(SeatRequest::Nearest, Some(seat), CHAIRS[0]), (SeatRequest::Leave, None, DOORS[0])]
        {
            harbour.press(player, person, ask(request));
            harbour.wait(0.06);
            assert_eq!(harbour.lab.client(player).state::<Character>(person).unwrap().seat(), wanted);
            assert_ne!(harbour.truth(person).seat(), wanted, "the server cannot know yet");
            harbour.wait(0.6);
            harbour.wait(1.0);
            assert_eq!(harbour.truth(person).seat(), wanted);
            for peer in [player, watcher] {
                assert_eq!(shown_seat(&harbour, peer, person), wanted);
                let off_m =
                    largest(harbour.on_deck(peer, person).iter().map(|seen| seen.distance(place.into())));
                assert!(off_m < 0.01, "{request:?}: {off_m} m");
            }
        }
        assert_eq!(harbour.corrections(player), before);
        assert_eq!(cues(&harbour, watcher), [CharacterCue::SatDown(seat), CharacterCue::StoodUp(seat)]);
    }
}

#[test]
fn a_player_gets_in_from_the_ground_stays_live_and_sees_its_vehicle_far_away() {
    let path = Box::new(|t_s: f64| Motion::at([40.0 * (t_s - 6.0).max(0.0), 0.2, 0.0]));
    let mut harbour = Harbour::new(Plan { interest_range_m: Some(200.0), ..Plan::new(1, path) });
    let (player, deck) = (harbour.player, harbour.deck);
    harbour.level.set_seats(deck, [Seat::new([0.0, 0.5, 4.0], [0.0, -0.2, 6.0])]).unwrap();
    harbour.share_level();
    let person = harbour.person(player, [0.0, 0.0, 7.0]);
    harbour.wait(3.0);
    assert_eq!(harbour.truth(person).base(), None);
    harbour.press(
        player,
        person,
        ask(SeatRequest::Number(0)).with_stick(1.0, 1.0).with_buttons(Buttons::JUMP, true),
    );
    harbour.wait(1.0);
    harbour.wait(20.0);
    let seen = harbour.on_deck(player, person);
    assert!(
        seen.len() > 1150 && largest(seen.iter().map(|seen| seen.distance([0.0, 0.5, 4.0].into()))) < 0.01
    );

    let hurt =
        |state: &mut CharacterState, aux: &mut CharacterAux| (state.stamina, aux.speed_factor) = (0.0, 0.5);
    harbour.lab.server_mut().edit::<Character>(person, hurt).unwrap();
    harbour.wait(0.5);
    let client = harbour.lab.client(player);
    assert_eq!(client.aux::<Character>(person).unwrap().speed_factor, 0.5);
    assert!(
        (0.01..0.5).contains(&client.state::<Character>(person).unwrap().stamina),
        "it is hurt, and recovering"
    );

    harbour.press(player, person, ask(SeatRequest::Leave));
    harbour.wait(0.3);
    let truth = harbour.truth(person);
    assert!(truth.base().is_none() && truth.position.x > 700.0 && truth.velocity.x > 25.0, "{truth:?}");
}

#[test]
fn a_bot_sits_and_leaves_by_its_input_or_by_order() {
    let (mut harbour, seats) = with_seats(Plan::new(1, sailing(30.0)));
    let bot = harbour.bot(NEAR);
    harbour.wait(1.0);
    let check = |harbour: &mut Harbour, seat: Option<SeatId>, place: [f64; 3]| {
        harbour.wait(1.0);
        assert_eq!((harbour.truth(bot).seat(), shown_seat(harbour, harbour.watcher, bot)), (seat, seat));
        assert!(harbour.truth(bot).position.distance(place.into()) < 0.01);
        for each in seats {
            assert_eq!(each.occupant(harbour.lab.server()), (seat == Some(each)).then_some(bot));
        }
    };
    for (request, seat, place) in [
        (SeatRequest::Number(1), None, NEAR),
        (SeatRequest::Nearest, Some(seats[0]), CHAIRS[0]),
        (SeatRequest::Number(9), Some(seats[0]), CHAIRS[0]),
        (SeatRequest::Number(1), Some(seats[1]), CHAIRS[1]),
        (SeatRequest::Leave, None, DOORS[1]),
    ] {
        harbour.lab.server_mut().set_input::<Character>(bot, ask(request)).unwrap();
        check(&mut harbour, seat, place);
    }
    harbour.edit(bot, |state| state.sit(seats[0]));
    check(&mut harbour, Some(seats[0]), CHAIRS[0]);
    harbour.edit(bot, CharacterState::leave_seat);
    check(&mut harbour, None, DOORS[0]);
}

#[test]
fn two_players_who_reach_for_one_seat_never_both_have_it() {
    for (seed, gap_s) in (1..).zip([0.0, 0.0, 0.02, 0.1, 1.0]) {
        let (mut harbour, [seat, _]) = with_seats(Plan::new(seed, sailing(30.0)));
        let peers = [harbour.player, harbour.captain];
        let people = peers.map(|peer| harbour.person(peer, NEAR));
        harbour.wait(3.0);
        // The one with the higher id asks first.
        let mut is_due = true;
        harbour.press(peers[1], people[1], ask(SeatRequest::Nearest));
        harbour.run(4.0, |harbour, _, t_s| {
            if t_s >= gap_s && std::mem::take(&mut is_due) {
                harbour.press(peers[0], people[0], ask(SeatRequest::Nearest));
            }
            assert!(people.iter().any(|&person| harbour.truth(person).seat().is_none()));
        });
        let winner = seat.occupant(harbour.lab.server()).unwrap();
        assert!(gap_s < 0.1 || winner == people[1]);
        for (peer, person) in peers.into_iter().flat_map(|peer| people.map(|person| (peer, person))) {
            assert_eq!(shown_seat(&harbour, peer, person), (person == winner).then_some(seat));
        }
        let loser = peers[usize::from(winner == people[0])];
        assert!(
            cues(&harbour, loser).contains(&CharacterCue::SeatRefused),
            "{gap_s}: {:?}",
            cues(&harbour, loser)
        );
    }
}

#[test]
fn of_two_owners_who_take_one_seat_unaware_one_gets_out() {
    let (mut harbour, [seat, _]) = with_seats(Plan::new(1, sailing(30.0)));
    let peers = [harbour.player, harbour.captain];
    let people = peers.map(|_| harbour.bot(NEAR));
    harbour.wait(1.0);
    for (peer, person) in peers.into_iter().zip(people) {
        harbour.give(person, Authority::Owner(harbour.lab.client_id(peer)));
    }
    harbour.wait(2.0);
    for (peer, person) in peers.into_iter().zip(people) {
        harbour.press(peer, person, ask(SeatRequest::Nearest));
    }
    harbour.wait(1.0);
    assert_eq!(people.map(|person| shown_seat(&harbour, harbour.watcher, person)), [Some(seat), None]);
}

#[test]
fn a_sitter_whose_vehicle_is_despawned_is_on_foot_where_it_was() {
    let (mut harbour, [seat, _]) = with_seats(Plan::new(1, sailing(5.0)));
    let (player, deck) = (harbour.player, harbour.deck);
    let person = harbour.person(player, NEAR);
    harbour.edit(person, |state| state.sit(seat));
    harbour.wait(3.0);
    let last = harbour.lab.shown(player, person).unwrap().position;
    harbour.helm = None;
    harbour.lab.server_mut().despawn(deck).unwrap();
    harbour.wait(3.0);
    let truth = harbour.truth(person);
    assert!(
        truth.seat().is_none() && truth.is_grounded() && truth.position.distance(last) < 7.0,
        "{truth:?}"
    );
    assert!(harbour.lab.shown(player, person).unwrap().position.distance(truth.position) < 0.01);
}

#[test]
fn nobody_gets_in_or_out_through_a_wall() {
    let fixed = block([1003.0, 3.5, 1.0], [4.0, 3.0, 0.1]);
    let (mut harbour, [seat, _]) = with_seats(Plan { fixed, ..Plan::new(1, sailing(0.0)) });
    let bot = harbour.bot([3.0, 0.0, 0.0]);
    harbour.wait(0.5);
    harbour.lab.server_mut().set_input::<Character>(bot, ask(SeatRequest::Nearest)).unwrap();
    harbour.wait(0.5);
    assert_eq!(harbour.truth(bot).seat(), None);
    harbour.edit(bot, |state| state.sit(seat));
    harbour.wait(0.5);
    assert_eq!(harbour.truth(bot).seat(), Some(seat));
    harbour.edit(bot, CharacterState::leave_seat);
    harbour.wait(0.5);
    assert!((0.5..0.61).contains(&harbour.truth(bot).position.z), "{:?}", harbour.truth(bot));
}

/// A hull that drives along x at the speed given, or on a hull, a turret that turns at that rate.
struct Part;

impl Model for Part {
    type Input = i8;
    /// How far it has gone, and what it is mounted on.
    type State = (f64, Option<EntityId>);
    type Aux = ();
    type Cue = ();
    type Debug = ();
    type World = ();

    fn start(&self, _: &Motion) -> Self::State {
        (0.0, None)
    }

    fn step(&self, (gone, _): &mut Self::State, rate: &i8, step: &mut Step<'_, Self>) {
        *gone += f64::from(*rate) * step.seconds();
    }

    fn motion(&self, &(gone, mount): &Self::State) -> Motion {
        match mount {
            Some(_) => Motion::new(Vec3::Y * 2.0, Quat::from_scaled_axis(Vec3::Y * gone)),
            None => Motion::at(Vec3::X * gone),
        }
    }

    fn base(&self, &(_, mount): &Self::State) -> Option<EntityId> {
        mount
    }
}

#[test]
fn a_driver_and_a_gunner_each_predict_their_own_part() {
    let more_kinds = vec![Kind::new("part").with_model(Part)];
    let mut harbour = Harbour::new(Plan { more_kinds, ..Plan::new(1, sailing(0.0)) });
    let server = harbour.lab.server_mut();
    let parts @ [hull, turret] = [(); 2].map(|()| server.spawn("part", Motion::at(Vec3::ZERO), &[]).unwrap());
    server.edit::<Part>(turret, |(_, mount), _| *mount = Some(hull)).unwrap();
    let (peers, mut controls) = ([harbour.player, harbour.captain], SeatControls::default());
    let people = peers.map(|peer| harbour.person(peer, NEAR));
    for (part, person) in parts.into_iter().zip(people) {
        harbour.level.set_seats(part, [Seat::new(Vec3::Z, Vec3::Z * 3.0)]).unwrap();
        harbour.share_level();
        controls.bind(SeatId::new(part, 0), part, Control::Predicted);
        harbour.edit(person, |state| state.sit(SeatId::new(part, 0)));
    }
    let mut play = |harbour: &mut Harbour, seconds| {
        harbour.run(seconds, |harbour, peer, _| {
            if peer == SERVER {
                return controls.update(harbour.lab.server_mut()).unwrap();
            }
            let client = harbour.lab.client_mut(peer);
            for (part, rate) in [(hull, 10), (turret, 1)] {
                if client.controls(part) {
                    client.set_input::<Part>(part, rate).unwrap();
                }
            }
        });
    };
    let authorities =
        |harbour: &Harbour| parts.map(|part| harbour.lab.server().entity(part).unwrap().authority());
    let gone = |harbour: &Harbour| parts.map(|part| harbour.lab.server().state::<Part>(part).unwrap().0);
    let players = peers.map(|peer| Authority::Predicted(harbour.lab.client_id(peer)));

    play(&mut harbour, 3.0);
    assert_eq!(authorities(&harbour), players);
    let (start, corrections) = (gone(&harbour), peers.map(|peer| harbour.corrections(peer)));
    play(&mut harbour, 2.0);
    let end = gone(&harbour);
    assert!(
        (end[0] - start[0] - 20.0).abs() < 0.2 && (end[1] - start[1] - 2.0).abs() < 0.02,
        "{start:?} {end:?}"
    );
    assert_eq!(peers.map(|peer| harbour.corrections(peer)), corrections);
    for frame in harbour.frames.values().flatten() {
        for (part, person) in parts.iter().zip(&people) {
            assert!(frame[person].relative_to(frame[part]).position.distance(Vec3::Z) < 0.01);
        }
        assert!(frame[&turret].relative_to(frame[&hull]).position.distance(Vec3::Y * 2.0) < 0.01);
    }

    harbour.press(peers[0], people[0], ask(SeatRequest::Leave));
    play(&mut harbour, 1.0);
    assert_eq!(authorities(&harbour), [Authority::Server, players[1]]);
    let parked_m = gone(&harbour)[0];
    play(&mut harbour, 1.0);
    assert_eq!(gone(&harbour)[0], parked_m);
}

#[test]
fn a_seat_that_cannot_work_is_refused_by_name() {
    let (mut level, vehicle, seat) =
        (Level::default(), EntityId::from_bits(1), Seat::new(Vec3::ZERO, Vec3::X));
    for (seats, name) in [
        (vec![Seat::new(Vec3::X * f64::NAN, Vec3::X)], "position"),
        (vec![Seat::new(Vec3::X, Vec3::X * f64::INFINITY)], "door"),
        (vec![seat.with_rotation([0.0; 4])], "rotation"),
        (vec![seat.with_reach_m(-1.0)], "reach_m"),
        (vec![seat; 254], "253"),
    ] {
        assert!(level.set_seats(vehicle, seats).unwrap_err().to_string().contains(name));
    }
    assert!(!level.remove_base(vehicle));
}

#[test]
fn a_player_with_no_room_for_the_car_is_a_passenger_and_no_error() {
    use crate::firing_range::{Range, Soldier, bad_link};
    let mut range = Range::new(1);
    let (peer, soldier) = range.enlist(bad_link(), [0.0; 3]);
    for _ in 0..64 {
        range.lab.client_mut(peer).spawn("drone", Motion::at([0.0; 3]), &[]).unwrap();
    }
    range.play(2.0, |_, _| {});
    let (server, mut controls) = (range.lab.server_mut(), SeatControls::default());
    let car =
        server.spawn("car", inphase_movement::Car::default().parked([5.0, 0.0, 0.0], 0.0), &[]).unwrap();
    controls.bind(SeatId::new(car, 0), car, Control::Predicted);
    server.edit::<Soldier>(soldier, |(body, _), _| body.sit(SeatId::new(car, 0))).unwrap();
    range.play(1.0, |lab, _| controls.update(lab.server_mut()).unwrap());
    let server = range.lab.server();
    assert_eq!(
        (SeatId::new(car, 0).occupant(server), server.entity(car).unwrap().authority()),
        (Some(soldier), Authority::Server)
    );
}
