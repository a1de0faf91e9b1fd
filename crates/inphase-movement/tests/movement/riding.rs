//! The character on bases that move and turn.

use inphase::{Body, EntityId, Motion, Quat, Vec3};
use inphase_movement::*;

use crate::support::*;

const DECK: EntityId = EntityId::from_bits(1);
const OTHER_DECK: EntityId = EntityId::from_bits(2);

type Path = Box<dyn Fn(f64) -> Body>;

/// A character among 10 m square decks, each with its top at its origin.
struct Ride {
    rig: Rig<Character>,
    decks: Vec<(EntityId, Path)>,
}

impl Ride {
    fn new(start: Body, fixed: Geometry, decks: Vec<(EntityId, Path)>) -> Self {
        let mut rig = Rig::new(Character::default(), Motion::from(start), fixed);
        let mut shape = Geometry::new();
        shape.add_box([0.0, -0.5, 0.0], Quat::IDENTITY, [10.0, 1.0, 10.0]).unwrap();
        decks.iter().for_each(|(deck, _)| rig.level.set_base(*deck, shape.clone()));
        Self { rig, decks }
    }

    fn on(path: impl Fn(f64) -> Body + 'static) -> Self {
        let mut ride = Self::new(
            path(0.0).at_offset(Vec3::new(2.0, 0.1, 0.0)),
            Geometry::new(),
            vec![(DECK, Box::new(path))],
        );
        ride.run(1.0, still());
        assert_eq!(ride.rig.state().base(), Some(DECK));
        ride
    }

    fn seconds(&self) -> f64 {
        self.rig.sandbox.tick().number() as f64 / TICK_RATE_HZ
    }

    fn run(&mut self, seconds: f64, input: CharacterInput) {
        for _ in 0..ticks(seconds) {
            let now = self.seconds();
            self.decks.iter().for_each(|(deck, path)| self.rig.sandbox.set_body(*deck, "deck", path(now)));
            self.rig.tick(input);
        }
    }

    fn in_world(&self) -> Body {
        let state = self.rig.state();
        let own = Body {
            position: state.position,
            rotation: state.rotation(),
            velocity: state.velocity,
            spin: Vec3::ZERO,
        };
        let base = self.decks.iter().find(|(deck, _)| Some(*deck) == state.base());
        base.map_or(own, |(_, path)| own.carried_by(path(self.seconds())))
    }

    /// Returns the furthest that any tick ended from where the last one's velocity pointed.
    fn worst_jump_m(&mut self, seconds: f64, input: CharacterInput) -> f64 {
        (0..ticks(seconds)).fold(0.0, |worst, _| {
            let expected = self.in_world().after(1.0 / TICK_RATE_HZ).position;
            self.run(1.0 / TICK_RATE_HZ, input);
            worst.max(self.in_world().position.distance(expected))
        })
    }
}

/// 100 m/s round a circle of 1 km, banked by `bank_rad`.
fn turning(bank_rad: f64) -> impl Fn(f64) -> Body + Copy {
    move |seconds| {
        let hub = Body { spin: Vec3::Y * 0.1, ..Body::default() }.after(seconds);
        let rotation = Quat::from_scaled_axis(Vec3::Z * bank_rad);
        Body { position: Vec3::X * 1000.0, rotation, ..Body::default() }.carried_by(hub)
    }
}

fn moving(position: [f64; 3], velocity: [f64; 3]) -> Path {
    Box::new(move |seconds| {
        Body { position: position.into(), velocity: velocity.into(), ..Body::default() }.after(seconds)
    })
}

#[test]
fn it_stands_on_a_fast_turning_deck_with_no_drift_and_turns_with_it() {
    let mut ride = Ride::on(turning(0.3));
    let (standing, facing) = (ride.rig.state().clone(), ride.in_world().rotation);
    ride.run(10.0, still());
    assert_eq!(*ride.rig.state(), standing);
    assert_near(ride.in_world().rotation.angle_between(facing), 1.0, 1e-6);
}

#[test]
fn a_jump_on_a_turning_deck_lands_where_it_began() {
    let mut ride = Ride::on(turning(0.3));
    let before = ride.rig.position();
    ride.run(1.0, still().with_buttons(Buttons::JUMP, true));
    assert!(ride.rig.cues.contains(&CharacterCue::Jumped) && ride.rig.position().distance(before) < 1e-6);
}

#[test]
fn a_riders_state_does_not_depend_on_where_the_deck_is_believed_to_be() {
    let (mut server, mut client) = (Ride::on(turning(0.3)), Ride::on(turning(0.3)));
    client.decks[0].1 = Box::new(|seconds| turning(0.31)(seconds + 0.01));
    for tick in 0..ticks(5.0) {
        let input = ahead().with_yaw_rad(tick as f64 / 12.0).with_buttons(Buttons::JUMP, tick == 100);
        server.run(1.0 / TICK_RATE_HZ, input);
        client.run(1.0 / TICK_RATE_HZ, input);
        assert_eq!(client.rig.state(), server.rig.state());
    }
}

#[test]
fn it_leaves_a_deck_with_the_decks_velocity() {
    let mut ride = Ride::on(turning(0.0));
    assert!(ride.worst_jump_m(2.0, still().with_stick(1.0, 0.0)) < 0.3);
    assert_eq!(ride.rig.state().base(), None);
    assert_near(Vec3 { y: 0.0, ..ride.rig.state().velocity }.length(), 100.5, 1.0);
}

#[test]
fn it_walks_and_jumps_between_fast_decks_on_a_continuous_path() {
    for (gap_m, jumps) in [(0.0, false), (1.5, true)] {
        let other = move |seconds| turning(0.0)(seconds).at_offset(Vec3::X * (10.0 + gap_m));
        let decks: Vec<(_, Path)> = vec![(DECK, Box::new(turning(0.0))), (OTHER_DECK, Box::new(other))];
        let mut ride = Ride::new(turning(0.0)(0.0).at_offset(Vec3::X * 2.0), Geometry::new(), decks);
        ride.run(0.5, still());
        let right = still().with_stick(1.0, 0.0);
        assert!(ride.worst_jump_m(0.65, right) < 0.02);
        let worst_m = ride.worst_jump_m(1.2, right.with_buttons(Buttons::JUMP, jumps));
        // Leaving the floor and meeting it each change the velocity by that of a jump.
        assert!(worst_m < if jumps { 0.12 } else { 0.02 }, "{worst_m}");
        assert!(ride.rig.state().base() == Some(OTHER_DECK) && ride.rig.state().is_grounded());
    }
}

#[test]
fn a_lift_picks_it_up_from_the_floor_and_sets_it_down() {
    let lift = |seconds: f64| Body {
        position: Vec3::Y * (0.9 - libm::cos(seconds)),
        velocity: Vec3::Y * libm::sin(seconds),
        ..Body::default()
    };
    let mut ride = Ride::new(Body::default(), floor_with(&[]), vec![(DECK, Box::new(lift))]);
    for _ in 0..ticks(7.0) {
        ride.run(1.0 / TICK_RATE_HZ, still());
        assert!(ride.rig.state().is_grounded());
        assert_near(ride.in_world().position.y, lift(ride.seconds()).position.y.max(0.0), 0.005);
    }
}

#[test]
fn a_moving_wall_pushes_it_along() {
    let mut ride =
        Ride::new(Body::default(), floor_with(&[]), vec![(DECK, moving([-8.0, 1.2, 0.0], [3.0, 0.0, 0.0]))]);
    ride.run(3.0, still());
    assert!(ride.rig.position().distance(Vec3::new(6.35, 0.0, 0.0)) < 0.01, "{:?}", ride.rig.position());
}

#[test]
fn a_base_whose_shapes_are_removed_drops_it_in_the_right_place() {
    let mut ride = Ride::on(turning(0.0));
    ride.rig.level.remove_base(DECK);
    assert!(ride.worst_jump_m(0.5, still()) < 0.01);
    assert_eq!(ride.rig.state().base(), None);
}

#[test]
fn a_base_that_despawns_drops_it_in_the_right_place() {
    let mut ride = Ride::on(turning(0.0));
    let expected = ride.in_world().after(1.0 / TICK_RATE_HZ).position;
    let mut alone = Rig::new(Character::default(), Motion::at([0.0; 3]), Geometry::new());
    alone.level = std::mem::take(&mut ride.rig.level);
    alone.sandbox.edit(|state, _| *state = ride.rig.state().clone());
    alone.tick(still());
    assert!(alone.state().base().is_none() && alone.position().distance(expected) < 0.01);
}
