//! The character against slopes, steps, walls and meshes.

use inphase::{Motion, Quat, Vec3};
use inphase_movement::*;

use crate::support::*;

fn stays_grounded(rig: &mut Rig<Character>, seconds: f64, input: CharacterInput) {
    for _ in 0..ticks(seconds) {
        rig.tick(input);
        assert!(rig.state().is_grounded(), "airborne at {:?}", rig.position());
    }
}

fn back() -> CharacterInput {
    still().with_stick(0.0, -1.0)
}

/// Two walls that meet at z = -5, each at `degrees` to the z axis.
fn corner(degrees: f64) -> Geometry {
    let mut geometry = floor_with(&[]);
    for side in [-1.0, 1.0] {
        let turn = Quat::from_scaled_axis(Vec3::Y * (side * degrees.to_radians()));
        let centre = Vec3::new(0.0, 2.0, -5.0) + turn * Vec3::new(side * 0.5, 0.0, 9.0);
        geometry.add_box(centre, turn, [1.0, 4.0, 20.0]).unwrap();
    }
    geometry
}

#[test]
fn it_walks_up_and_down_a_slope_at_full_speed_and_stands_on_it_without_creeping() {
    for degrees in [10.0, 30.0, 45.0] {
        let mut rig = walker(floor_with_slope(degrees));
        stays_grounded(&mut rig, 2.0, ahead());
        assert_near(rig.state().velocity.z, -4.5, 1e-6);
        assert_near(rig.state().velocity.y, 4.5 * libm::tan(degrees.to_radians()), 1e-3);
        stays_grounded(&mut rig, 0.5, still());
        let resting = rig.position();
        stays_grounded(&mut rig, 5.0, still());
        assert_eq!(rig.position(), resting);
        stays_grounded(&mut rig, 2.0, back().with_buttons(Buttons::SPRINT, true));
        assert_near(rig.position().y, 0.0, 1e-6);
    }
}

#[test]
fn a_steep_slope_cannot_be_walked_or_jumped_up() {
    for degrees in [48.0, 60.0, 80.0] {
        let mut rig = walker(floor_with_slope(degrees));
        stays_grounded(&mut rig, 2.0, ahead());
        assert_near(rig.position().y, 0.0, 1e-3);
        for tick in 0..ticks(5.0) {
            rig.tick(ahead().with_buttons(Buttons::JUMP, tick % 2 == 0));
            assert!(rig.position().y < 1.15, "{degrees} degrees: {:?}", rig.position());
        }
    }
}

#[test]
fn it_slides_off_a_steep_slope() {
    let mut rig = Rig::new(Character::default(), Motion::at([0.0, 9.0, -6.0]), floor_with_slope(55.0));
    rig.run(3.0, still());
    assert!(rig.state().is_grounded());
    assert_near(rig.position().y, 0.0, 1e-3);
}

#[test]
fn it_climbs_a_step_up_to_its_limit_at_any_pace() {
    for (height_m, climbs) in [(0.05, true), (0.2, true), (0.39, true), (0.42, false), (1.0, false)] {
        for stick in [0.05, 0.4, 1.0] {
            let mut rig = walker(floor_with(&[([-9.0, 0.0, -50.0], [9.0, height_m, -0.5])]));
            stays_grounded(&mut rig, 4.0, still().with_stick(stick / 3.0, stick));
            assert_near(rig.position().y, if climbs { height_m } else { 0.0 }, 1e-4);
        }
    }
}

#[test]
fn it_runs_up_and_down_stairs_without_slowing_or_leaving_them() {
    let stair = |n: i32| ([-2.0, 0.0, -30.0], [2.0, 0.2 * f64::from(n), -1.0 - 0.28 * f64::from(n)]);
    let mut rig = walker(floor_with(&(1..=12).map(stair).collect::<Vec<_>>()));
    let mut level = walker(floor_with(&[]));
    stays_grounded(&mut rig, 2.0, ahead());
    level.run(2.0, ahead());
    assert_near(rig.position().y, 2.4, 1e-6);
    assert_near(rig.position().z, level.position().z, 0.05);
    stays_grounded(&mut rig, 2.5, back());
    assert_near(rig.position().y, 0.0, 1e-6);
}

#[test]
fn it_does_not_step_up_where_its_head_would_not_fit() {
    let mut rig =
        walker(floor_with(&[([-2.0, 0.0, -9.0], [2.0, 0.3, -2.0]), ([-2.0, 1.9, -9.0], [2.0, 3.0, 1.0])]));
    rig.run(2.0, ahead());
    assert!(rig.position().z > -2.0 && rig.position().y < 0.101, "{:?}", rig.position());
}

#[test]
fn it_slides_along_a_wall_of_several_blocks_without_catching() {
    let block = |n: i32| ([1.0, 0.0, -f64::from(n)], [2.0, 3.0, 1.0 - f64::from(n)]);
    let mut rig = walker(floor_with(&(0..20).map(block).collect::<Vec<_>>()));
    rig.run(1.5, still().with_stick(1.0, 1.0));
    for _ in 0..ticks(3.0) {
        rig.tick(still().with_stick(1.0, 1.0));
        assert_near(rig.position().x, 0.65, 1e-4);
        assert_near(rig.state().velocity.z, -4.5 / 2f64.sqrt(), 1e-3);
    }
}

#[test]
fn it_rests_in_a_corner_without_jitter_and_walks_out() {
    for degrees in [10.0, 30.0, 45.0, 70.0] {
        let mut rig = standing(Character::default(), [0.1, 0.0, 0.0], corner(degrees));
        rig.run(3.0, ahead());
        let cornered = rig.position();
        assert_near(cornered.z, -5.0 + 0.35 / libm::sin(degrees.to_radians()), 0.01);
        for _ in 0..ticks(1.0) {
            rig.tick(ahead());
            assert!(rig.position().distance(cornered) < 1e-6);
        }
        rig.run(1.0, back());
        assert!(rig.position().z > cornered.z + 4.0);
    }
}

#[test]
fn it_can_jump_out_of_a_crevice_too_steep_to_stand_in() {
    let mut geometry = Geometry::new();
    let vertices = [[0.0, 0.0, -9.0], [0.0, 0.0, 9.0], [-3.0, 6.0, 0.0], [3.0, 6.0, 0.0]].map(Vec3::from);
    geometry.add_mesh(&vertices, &[[0, 1, 2], [0, 1, 3]]).unwrap();
    let mut rig = Rig::new(Character::default(), Motion::at([0.3, 3.0, 0.0]), geometry);
    rig.run(2.0, still());
    let wedged_m = rig.position().y;
    rig.run(0.3, still().with_buttons(Buttons::JUMP, true));
    assert_near(rig.position().y - wedged_m, 1.1, 0.05);
}

#[test]
fn a_character_spawned_inside_a_block_comes_out() {
    let rig =
        standing(Character::default(), [0.8, 0.0, 0.0], floor_with(&[([-1.0, 0.0, -1.0], [1.0, 3.0, 1.0])]));
    assert!(rig.position().distance(Vec3::new(1.35, 0.0, 0.0)) < 1e-4, "{:?}", rig.position());
}

#[test]
fn no_speed_carries_it_through_a_thin_wall() {
    let mut geometry = floor_with(&[]);
    let vertices = [[5.0, -1.0, -50.0], [5.0, -1.0, 50.0], [5.0, 90.0, 0.0]].map(Vec3::from);
    geometry.add_mesh(&vertices, &[[0, 1, 2]]).unwrap();
    let mut rig = walker(geometry);
    rig.sandbox.edit(|state, _| state.push([5000.0, 1.0, 0.0]));
    rig.run(1.0, still());
    assert_near(rig.position().x, 4.65, 1e-4);
}

#[test]
fn it_follows_a_height_field_in_a_straight_line() {
    let height = |x: f64, z: f64| libm::sin(x / 3.0) + 0.8 * libm::sin(z / 2.0);
    let heights: Vec<_> =
        (0..81 * 61).map(|n| height(f64::from(n % 61 - 30), f64::from(n / 61 - 40))).collect();
    let mut geometry = Geometry::new();
    geometry.add_height_field([0.0; 3], Quat::IDENTITY, 1.0, 61, &heights).unwrap();
    let (mut rig, mut level) =
        (standing(Character::default(), [0.0, 0.3, 0.0], geometry), walker(floor_with(&[])));
    for _ in 0..ticks(7.0) {
        stays_grounded(&mut rig, 1.0 / TICK_RATE_HZ, ahead().with_yaw_rad(0.5));
        level.tick(ahead().with_yaw_rad(0.5));
        let Vec3 { x, y, z } = rig.position();
        assert_near(y, height(x, z), 0.09);
        assert!(Vec3::new(x, 0.0, z).distance(level.position()) < 0.01);
    }
}

#[test]
fn pushing_into_floors_and_walls_does_not_magnify_a_millimetre() {
    let wall = floor_with(&[([1.0, 0.0, -90.0], [2.0, 3.0, 9.0])]);
    let levels =
        [floor_with(&[]), wall, corner(30.0), corner(70.0), floor_with_slope(30.0), floor_with_slope(60.0)];
    for (index, geometry) in levels.into_iter().enumerate() {
        let mut first = walker(geometry.clone());
        let mut second = standing(Character::default(), [0.0007, 0.0, 0.0007], geometry);
        for tick in 0..ticks(5.0) {
            let input = ahead().with_yaw_rad(-0.3 + 0.4 * libm::sin(tick as f64 / 20.0));
            first.tick(input);
            second.tick(input);
            let apart_m = first.position().distance(second.position());
            assert!(apart_m < 0.002, "level {index}, tick {tick}: {apart_m} m apart");
        }
    }
}
