//! Custom moves that look at the level.

use inphase::{Body, EntityId, Quat, Vec3};
use inphase_movement::*;

use crate::support::*;

const KICKED: CharacterCue = CharacterCue::Custom(7);

struct WallJump;

impl CustomMove for WallJump {
    type State = ();

    fn steer(&self, (): &mut (), stride: &mut Stride<'_>) -> Steering {
        if stride.pressed.contains(Buttons::JUMP)
            && !stride.grounded
            && let Some(wall) = stride.sweep(stride.capsule(), stride.forward * 0.2)
        {
            stride.velocity = wall.normal * 4.0 + stride.up * 6.0;
            stride.raise(7);
        }
        Steering::Player
    }
}

/// Presses jump on the floor and again in the air, with a wall this far ahead of the capsule.
fn jump_twice(gap_m: f64) -> Rig<Character<WallJump>> {
    let wall = ([-5.0, 0.0, -5.0], [5.0, 10.0, -0.35 - gap_m]);
    let mut rig = standing(Character::default().with_move(WallJump), [0.0; 3], floor_with(&[wall]));
    for _ in 0..2 {
        rig.tick(still().with_buttons(Buttons::JUMP, true));
        rig.run(0.3, still());
    }
    rig
}

#[test]
fn a_wall_jump_fires_only_beside_a_wall() {
    for gap_m in [0.0, 0.15] {
        let beside = jump_twice(gap_m);
        assert_eq!(beside.cues, [CharacterCue::Jumped, KICKED]);
        assert!(beside.position().y > 1.9 && beside.position().z > 1.2, "{:?}", beside.position());
    }
    let away = jump_twice(0.25);
    assert_eq!(away.cues, [CharacterCue::Jumped]);
    assert!(away.position().y < 0.5 && away.position().z == 0.0, "{:?}", away.position());
}

/// Remembers the base and the floor's normal.
struct Surveyor;

impl CustomMove for Surveyor {
    type State = (Option<EntityId>, Option<Vec3>);

    fn steer(&self, seen: &mut Self::State, stride: &mut Stride<'_>) -> Steering {
        *seen = (stride.base, stride.floor_normal());
        Steering::Player
    }
}

#[test]
fn a_move_sees_the_slope_underfoot_and_none_in_the_air() {
    let mut rig = standing(Character::default().with_move(Surveyor), [0.0; 3], floor_with_slope(30.0));
    assert_near(rig.state().custom.1.unwrap().distance(Vec3::Y), 0.0, 1e-4);
    rig.run(1.5, ahead());
    assert_near(rig.state().custom.1.unwrap().distance(Vec3::new(0.0, 0.75_f64.sqrt(), 0.5)), 0.0, 1e-4);
    rig.run(0.1, still().with_buttons(Buttons::JUMP, true));
    assert_eq!(rig.state().custom, (None, None));
}

#[test]
fn a_move_sees_its_base_and_the_floor_in_that_frame() {
    let mut rig = standing(Character::default().with_move(Surveyor), [0.0, 20.0, 0.0], Geometry::new());
    let (deck, rotation) = (EntityId::from_bits(1), Quat::from_scaled_axis(Vec3::X * 0.2));
    rig.level.set_base(deck, floor_with(&[]));
    rig.sandbox.set_body(deck, "deck", Body { position: Vec3::Y * 15.0, rotation, ..Body::default() });
    rig.run(2.0, still());
    let (base, normal) = rig.state().custom;
    assert_eq!(base, Some(deck));
    assert_near(normal.unwrap().distance(Vec3::Y), 0.0, 1e-4);
}
