//! Handing over an aircraft that a model flies, among the server, predictors and owners.

use inphase::model::{ModelEvent, Sandbox};
use inphase::{Authority, Kind, Motion, View, WhenOwnerLeaves};
use inphase_lab::{Lab, Link, PeerId};
use inphase_movement::{Aircraft, AircraftInput, AircraftState, Geometry, Level};

use crate::game::{Game, jolt_m, lab_of, velocities};

const SPEED_MPS: f64 = 60.0;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Hands {
    Server,
    Predicted(usize),
    Owner(usize),
}

struct Flight {
    game: Game,
    /// Two pilots and a bystander.
    peers: [PeerId; 3],
    /// What everyone flies with: the controls that hold the turn.
    trimmed: AircraftInput,
}

fn sky() -> Level {
    Level::new(Geometry::new())
}

fn turning() -> Motion {
    Aircraft::default().in_flight([0.0, 1000.0, 0.0], 0.0, SPEED_MPS, 0.5)
}

fn plane() -> Kind {
    let kind = Kind::new("plane").with_model(Aircraft::default()).claimable().with_view(View::Buffered);
    kind.when_owner_leaves(WhenOwnerLeaves::ServerCarriesOn)
}

impl Flight {
    fn new(kind: Kind, link: Link) -> Self {
        let mut lab = lab_of([kind]);
        let bystander = lab.connect(link.clone()).unwrap();
        let mut game =
            Game::start(lab, link, |lab, _| lab.server_mut().spawn("plane", turning(), &[]).unwrap());
        let peers = [game.player, game.viewer, bystander];
        game.lab.server_mut().set_world(sky());
        peers.iter().for_each(|&peer| game.lab.client_mut(peer).set_world(sky()));
        let trimmed = game.lab.server().state::<Aircraft>(game.entity).unwrap().controls.to_input();
        let mut flight = Self { game, peers, trimmed };
        flight.fly(2.0);
        flight
    }

    fn fly(&mut self, seconds: f64) {
        let (entity, trimmed) = (self.game.entity, self.trimmed);
        self.game.run(seconds, |lab, peer| {
            if lab.server().entity(entity).unwrap().authority() == Authority::Server {
                lab.server_mut().set_input::<Aircraft>(entity, trimmed).unwrap();
            }
            if lab.client_mut(peer).controlled().any(|id| id == entity) {
                lab.client_mut(peer).set_input::<Aircraft>(entity, trimmed).unwrap();
            }
        });
    }

    fn give(&mut self, hands: Hands) {
        let client = |pilot: usize| self.game.lab.client_id(self.peers[pilot]);
        let to = match hands {
            Hands::Server => Authority::Server,
            Hands::Predicted(pilot) => Authority::Predicted(client(pilot)),
            Hands::Owner(pilot) => Authority::Owner(client(pilot)),
        };
        self.game.lab.server_mut().set_authority(self.game.entity, to).unwrap();
        self.fly(5.0);
        assert_eq!(self.authority(), to);
    }

    fn authority(&mut self) -> Authority {
        self.game.lab.server().entity(self.game.entity).unwrap().authority()
    }

    fn assert_smooth(&self, peers: &[PeerId], case: impl std::fmt::Debug) {
        for &peer in peers {
            let drawn = self.game.drawn(peer, self.game.entity);
            let speeds = velocities(&drawn)
                .into_iter()
                .zip(&drawn)
                .map(|(seen, frame)| seen.dot(frame.shown.velocity.normalize_or_zero()));
            let slowest_mps = speeds.fold(f64::MAX, f64::min);
            assert!(slowest_mps > SPEED_MPS / 2.0, "{case:?}, {peer:?}: {slowest_mps} m/s");
            assert!(jolt_m(&drawn) < 0.03, "{case:?}, {peer:?}: {} m", jolt_m(&drawn));
        }
    }
}

/// Every ordered pair of the kinds of authority, between two clients and within one.
const TOUR: [Hands; 11] = [
    Hands::Predicted(0),
    Hands::Predicted(1),
    Hands::Owner(0),
    Hands::Owner(1),
    Hands::Predicted(0),
    Hands::Server,
    Hands::Owner(1),
    Hands::Predicted(1),
    Hands::Owner(1),
    Hands::Server,
    Hands::Owner(0),
];

#[test]
fn nobody_sees_a_jump_in_a_handover_between_any_two_kinds_of_authority() {
    let bad = Link::from_rtt_ms(150.0).with_jitter_ms(20.0).with_loss_percent(5.0);
    for (view, link) in
        [(View::Buffered, bad.clone()), (View::Present, bad), (View::Auto, Link::from_rtt_ms(20.0))]
    {
        let mut flight = Flight::new(plane().with_view(view), link);
        for (leg, hands) in TOUR.into_iter().enumerate() {
            flight.game.forget();
            flight.fly(0.1);
            flight.give(hands);
            flight.assert_smooth(&flight.peers, (view, leg, hands));
        }
    }
}

#[test]
fn trimmed_flight_goes_on_after_every_handover_as_if_there_had_been_none() {
    let mut flight = Flight::new(plane(), Link::from_rtt_ms(150.0));
    let entity = flight.game.entity;
    let wind =
        |_: &mut AircraftState, aux: &mut inphase_movement::AircraftAux| aux.wind = [3.0, 0.0, 0.0].into();
    let mut reference = Sandbox::new(Aircraft::default(), turning(), 60.0);
    flight.game.lab.server_mut().edit::<Aircraft>(entity, wind).unwrap();
    let first = flight.game.lab.server().state::<Aircraft>(entity).unwrap().clone();
    reference.edit(|state, aux| {
        *state = first;
        wind(state, aux);
    });
    let first_tick = flight.game.lab.server().tick().number();
    let at = |lab: &mut Lab, peer: Option<PeerId>| match peer {
        Some(peer) => {
            (lab.client(peer).prediction_stats().tick, lab.client(peer).state::<Aircraft>(entity).cloned())
        }
        None => (lab.server().tick(), lab.server().state::<Aircraft>(entity).cloned()),
    };
    for hands in TOUR {
        flight.give(hands);
        let owner = if let Hands::Owner(pilot) = hands { Some(flight.peers[pilot]) } else { None };
        let (tick, state) = at(&mut flight.game.lab, owner);
        while reference.tick().number() < tick.number() - first_tick {
            reference.step(&flight.trimmed, &sky());
        }
        assert_eq!(state.as_ref(), Ok(reference.state()), "{hands:?}");
    }
}

#[test]
fn the_server_flies_on_with_the_same_velocity_and_spin_when_the_pilot_goes_in_mid_turn() {
    for (hands, says_goodbye) in
        [Hands::Owner(0), Hands::Predicted(0)].into_iter().flat_map(|hands| [(hands, true), (hands, false)])
    {
        let mut flight = Flight::new(plane(), Link::from_rtt_ms(150.0));
        flight.give(hands);
        flight.fly(0.6);
        let Game { entity, player, .. } = flight.game;
        let before = flight.game.lab.shown(player, entity).unwrap();
        flight.game.forget();
        if says_goodbye {
            flight.game.lab.client_mut(player).leave()
        } else {
            flight.game.lab.disconnect(player, "timed out")
        }
        flight.game.run(0.3, |_, _| {});
        assert_eq!(flight.authority(), Authority::Server);
        let after = flight.game.lab.server().state::<Aircraft>(entity).unwrap().body;
        assert!(after.body_velocity().distance(before.body().body_velocity()) < 0.1, "{hands:?}");
        assert!(before.spin.length() > 0.05 && after.spin.distance(before.spin) < 0.005, "{hands:?}");
        flight.game.run(3.0, |_, _| {});
        flight.assert_smooth(&flight.peers[1..], (hands, says_goodbye));
    }
}

#[test]
fn a_predictor_can_ask_for_control_hand_it_on_and_release_it() {
    let mut flight = Flight::new(plane().predicted_only(), Link::from_rtt_ms(150.0));
    let (entity, [first, second, _]) = (flight.game.entity, flight.peers);
    let [first_id, second_id] = [first, second].map(|peer| flight.game.lab.client_id(peer));
    flight.game.forget();
    flight.game.lab.client_mut(first).request_authority(entity).unwrap();
    flight.fly(2.0);
    assert_eq!(flight.authority(), Authority::Predicted(first_id));
    flight.game.lab.client_mut(first).hand_over(entity, second_id).unwrap();
    flight.fly(2.0);
    assert_eq!(flight.authority(), Authority::Predicted(second_id));
    assert!(flight.game.lab.client_mut(first).release_authority(entity).is_err());
    flight.game.lab.client_mut(second).release_authority(entity).unwrap();
    flight.fly(2.0);
    assert_eq!(flight.authority(), Authority::Server);
    for peer in [first, second] {
        let changes = flight.game.model_events(peer).filter_map(|(_, event)| match *event {
            ModelEvent::ControlGained { entity, .. } => Some((entity, true)),
            ModelEvent::ControlLost { entity, .. } => Some((entity, false)),
            _ => None,
        });
        assert_eq!(changes.collect::<Vec<_>>(), [(entity, true), (entity, false)]);
    }
    flight.assert_smooth(&flight.peers, "asking");
}
