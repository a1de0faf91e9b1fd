//! The ready-made character with variable stepping, and with a tolerance for errors.

use std::time::Duration;

use inphase::model::{Model, Stepping};
use inphase::{EntityId, Kind, Motion, Quat, Vec3};
use inphase_lab::{Frames, Lab, Peer, PeerId};
use inphase_movement::*;

use crate::scene::{lab, link};

const FPS: f64 = 144.0;

type Walker = Character<Dodge>;

fn floor_at(height_m: f64) -> Level {
    let mut geometry = Geometry::new();
    geometry.add_box([0.0, height_m - 0.5, 0.0], Quat::IDENTITY, [200.0, 1.0, 200.0]).unwrap();
    Level::new(geometry)
}

struct Walk {
    lab: Lab,
    player: PeerId,
    walker: EntityId,
}

impl Walk {
    /// Under way, on a floor that the client has `floor_error_m` higher than the server.
    fn new(character: Character, floor_error_m: f64) -> Self {
        let mut lab = lab(Kind::new("walker").with_model(character.with_move(Dodge::default())));
        let player = lab.connect(Peer::on(link(100.0)).with_frames(Frames::PerSecond(FPS))).unwrap();
        lab.server_mut().set_world(floor_at(0.0));
        lab.client_mut(player).set_world(floor_at(floor_error_m));
        lab.run_until_joined().unwrap();
        let walker = lab.client_mut(player).spawn_predicted("walker", Motion::at(Vec3::ZERO), &[]).unwrap();
        let ahead = CharacterInput::default().with_stick(0.0, 1.0);
        lab.client_mut(player).set_input::<Walker>(walker, ahead).unwrap();
        lab.idle(3.0);
        Self { lab, player, walker }
    }

    fn predicted(&self) -> Vec3 {
        self.lab.client(self.player).state::<Walker>(self.walker).unwrap().position
    }

    fn corrections(&self) -> u64 {
        self.lab.client(self.player).prediction_stats().corrections
    }

    fn corrections_over(&mut self, seconds: f64) -> u64 {
        let before = self.corrections();
        self.lab.idle(seconds);
        self.corrections() - before
    }
}

#[test]
fn variable_stepping_moves_in_every_frame_at_the_same_pace_and_is_not_corrected() {
    let variable = Stepping::Variable { max_step: Duration::from_millis(20) };
    for (character, moves_per_s) in
        [(Character::default(), 60), (Character::default().with_stepping(variable), 144)]
    {
        let mut walk = Walk::new(character, 0.0);
        let (start, corrections, mut moves) = (walk.predicted(), walk.corrections(), 0_u32);
        for _ in 0..FPS as u32 {
            let before = walk.predicted();
            walk.lab.idle(1.0 / FPS);
            moves += u32::from(walk.predicted() != before);
        }
        assert!(moves.abs_diff(moves_per_s) <= 3, "{moves}");
        assert!((walk.predicted().distance(start) - 4.5).abs() < 0.2);
        assert_eq!(walk.corrections(), corrections);
    }
}

#[test]
fn a_tolerance_forgives_a_floor_that_differs_a_little_but_not_a_shove() {
    let exact = Walk::new(Character::default(), 1e-4).corrections_over(3.0);
    assert!(exact > 10, "{exact}");

    let mut walk = Walk::new(Character::default().with_error_tolerance(0.01, 0.05).unwrap(), 1e-4);
    assert_eq!(walk.corrections_over(3.0), 0);
    walk.lab.server_mut().edit::<Walker>(walk.walker, |state, _| state.position.x += 0.02).unwrap();
    assert_eq!(walk.corrections_over(3.0), 1);
    assert!((walk.predicted().x - 0.02).abs() < 1e-6);
}

#[test]
fn a_tolerance_covers_position_and_velocity_and_nothing_else() {
    let character = Character::default().with_error_tolerance(0.01, 0.05).unwrap();
    let truth = character.start(&Motion::at(Vec3::ZERO));
    let is_replayed = |change: fn(&mut CharacterState)| {
        let mut predicted = truth.clone();
        change(&mut predicted);
        character.should_reconcile(&predicted, &truth)
    };
    assert!(!is_replayed(|state| (state.position.x, state.velocity.y) = (0.009, 0.04)));
    assert!(is_replayed(|state| state.position.x = 0.011));
    assert!(is_replayed(|state| state.position.x = f64::NAN));
    assert!(is_replayed(|state| state.velocity.y = 0.06));
    assert!(is_replayed(|state| state.stamina = 0.999));
    assert!(is_replayed(|state| state.play_clip(ClipId(0))));
    for (position_m, velocity_mps) in [(-1.0, 0.0), (0.0, f64::NAN)] {
        assert!(Character::default().with_error_tolerance(position_m, velocity_mps).is_err());
    }
}
