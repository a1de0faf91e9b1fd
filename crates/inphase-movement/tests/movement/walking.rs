//! The character's own abilities, on level ground.

use inphase::model::{Model, Sandbox};
use inphase::{Motion, Quat, Vec3};
use inphase_movement::*;

use crate::support::*;

fn jump() -> CharacterInput {
    still().with_buttons(Buttons::JUMP, true)
}

fn jumps(rig: &Rig<Character>) -> usize {
    rig.cues.iter().filter(|&&cue| cue == CharacterCue::Jumped).count()
}

#[test]
fn it_accelerates_to_walking_speed_and_brakes_to_an_exact_rest() {
    let mut rig = walker(floor_with(&[]));
    rig.run(0.05, ahead());
    assert_near(rig.state().velocity.z, -2.0, 1e-9);
    rig.run(1.0, ahead());
    assert_near(rig.state().velocity.z, -4.5, 1e-9);
    let released = rig.position();
    rig.run(0.2, still());
    assert_near(rig.position().distance(released), 4.5 * 4.5 / 60.0, 0.05);
    let resting = rig.state().clone();
    rig.run(5.0, still());
    assert_eq!(*rig.state(), resting);
    assert_near(rig.position().y, 0.0, 1e-6);
}

#[test]
fn it_walks_and_faces_along_its_yaw() {
    let mut rig = walker(floor_with(&[]));
    rig.run(1.0, ahead().with_yaw_rad(-90f64.to_radians()));
    assert!(rig.state().velocity.distance(Vec3::X * 4.5) < 1e-6);
    assert!((rig.state().rotation() * FORWARD).distance(Vec3::X) < 1e-6);
}

#[test]
fn a_jump_is_as_high_at_any_tick_rate() {
    let level = Level::new(floor_with(&[]));
    for rate_hz in [20.0, 60.0, 240.0] {
        let mut sandbox = Sandbox::new(Character::default(), Motion::at([0.0; 3]), rate_hz);
        sandbox.step(&still(), &level);
        let mut peak_m = 0f64;
        for _ in 0..rate_hz as usize {
            sandbox.step(&jump(), &level);
            peak_m = peak_m.max(sandbox.state().position.y);
        }
        assert_near(peak_m, 1.1, 0.01);
    }
}

#[test]
fn holding_jump_jumps_once_and_lands_once() {
    let mut rig = walker(floor_with(&[]));
    rig.run(3.0, jump());
    let [CharacterCue::Jumped, CharacterCue::Landed { speed_mps, .. }] = rig.cues[..] else {
        panic!("{:?}", rig.cues)
    };
    assert_near(speed_mps, 6.6, 0.5);
}

#[test]
fn a_tap_between_two_ticks_jumps_once() {
    let mut rig = walker(floor_with(&[]));
    let tapped = rig.sandbox.model().merge_inputs(&jump(), &still());
    rig.tick(tapped);
    rig.run(2.0, rig.sandbox.model().held_input(&tapped));
    assert_eq!(jumps(&rig), 1);
}

#[test]
fn a_jump_works_just_after_a_ledge_but_not_later() {
    for (late_s, expected) in [(0.05, 1), (0.2, 0)] {
        let ledge = floor_with(&[([-2.0, 0.0, -2.0], [2.0, 5.0, 2.0])]);
        let mut rig = standing(Character::default(), [0.0, 5.0, 0.0], ledge);
        while rig.state().is_grounded() {
            rig.tick(ahead());
        }
        rig.run(late_s, ahead());
        rig.run(0.1, jump());
        assert_eq!(jumps(&rig), expected);
    }
}

#[test]
fn a_jump_pressed_just_before_landing_happens_on_landing() {
    let mut rig = Rig::new(Character::default(), Motion::at([0.0, 2.0, 0.0]), floor_with(&[]));
    while rig.position().y > 0.3 {
        rig.tick(still());
    }
    rig.run(0.2, jump());
    assert_eq!(jumps(&rig), 1);
}

#[test]
fn it_steers_in_the_air_and_falls_no_faster_than_its_limit() {
    let mut rig = Rig::new(Character::default(), Motion::at([0.0, 900.0, 0.0]), floor_with(&[]));
    rig.run(0.25, ahead());
    assert_near(rig.state().velocity.z, -2.0, 1e-9);
    rig.run(5.0, ahead());
    assert!(rig.state().velocity.distance(Vec3::new(0.0, -55.0, -4.5)) < 1e-9);
}

#[test]
fn a_ceiling_stops_a_jump() {
    let mut rig = walker(floor_with(&[([-2.0, 2.1, -2.0], [2.0, 3.0, 2.0])]));
    for _ in 0..ticks(0.3) {
        rig.tick(jump());
        assert!(rig.position().y < 0.3 + 1e-6);
    }
    assert!(rig.state().is_grounded() && jumps(&rig) == 1);
}

#[test]
fn it_crouches_through_a_tunnel_and_stands_only_beyond_it() {
    let mut rig = walker(floor_with(&[([-2.0, 1.2, -6.0], [2.0, 3.0, -2.0])]));
    rig.run(1.0, ahead());
    assert_near(rig.position().z, -1.65, 0.01);
    rig.run(1.0, ahead().with_buttons(Buttons::CROUCH, true));
    assert_near(rig.state().velocity.z, -2.0, 1e-9);
    rig.run(0.5, still());
    assert_eq!(rig.signal("crouched"), Some(1.0));
    rig.run(2.0, ahead());
    assert!(!rig.state().is_crouched() && rig.position().z < -6.35);
}

#[test]
fn a_sprint_lasts_until_stamina_runs_out_and_resumes_after_a_rest() {
    let (mut rig, sprint) = (walker(floor_with(&[])), ahead().with_buttons(Buttons::SPRINT, true));
    for (seconds, speed_mps) in [(4.9, 7.5), (0.3, 4.5), (1.6, 4.5), (0.5, 7.5)] {
        rig.run(seconds, sprint);
        assert_near(rig.state().velocity.length(), speed_mps, 1e-9);
    }
}

#[test]
fn a_push_throws_it_and_a_buff_speeds_it() {
    let mut rig = walker(floor_with(&[]));
    rig.sandbox.edit(|state, _| state.push([10.0, 5.0, 0.0]));
    rig.run(0.25, still());
    assert!(rig.position().distance(Vec3::new(2.5, 0.625, 0.0)) < 1e-6);
    rig.sandbox.edit(|_, aux| aux.speed_factor = 2.0);
    rig.run(2.0, ahead());
    assert_near(rig.state().velocity.z, -9.0, 1e-9);
}

#[test]
fn it_moves_alike_with_any_up_at_the_radius_of_the_earth() {
    let play = |turn: Quat, origin: Vec3| {
        let mut geometry = Geometry::new();
        geometry.add_box(origin + turn * Vec3::new(0.0, -0.5, 0.0), turn, [50.0, 1.0, 50.0]).unwrap();
        geometry.add_box(origin + turn * Vec3::new(0.0, 0.0, -13.0), turn, [50.0, 0.6, 20.0]).unwrap();
        let mut settings = CharacterSettings::default();
        settings.up = turn * Vec3::Y;
        let mut rig = Rig::new(Character::new(settings).unwrap(), Motion::at(origin), geometry);
        rig.run(1.5, ahead());
        rig.run(0.3, ahead().with_buttons(Buttons::JUMP, true));
        turn.inverse() * (rig.position() - origin)
    };
    let turn = Quat::from_scaled_axis(Vec3::new(0.9, 0.0, -0.7));
    let (near, far) = (play(Quat::IDENTITY, Vec3::ZERO), play(turn, turn * Vec3::Y * 6.4e6));
    assert!(near.y > 1.3 && near.distance(far) < 1e-4, "{near:?} {far:?}");
}

#[test]
fn impossible_settings_and_shapes_are_refused_by_name() {
    let mut settings = CharacterSettings::default();
    settings.crouched_height_m = 0.5;
    let message = Character::new(settings).unwrap_err().to_string();
    assert_eq!(message, "crouched_height_m must be from twice radius_m to height_m");
    let mut geometry = Geometry::new();
    assert!(geometry.add_box([f64::NAN; 3], Quat::IDENTITY, [1.0; 3]).is_err());
    assert!(geometry.add_mesh(&[Vec3::ZERO; 3], &[[0, 1, 3]]).is_err());
    assert!(geometry.add_mesh(&[], &[]).is_err());
    assert!(geometry.add_height_field([0.0; 3], Quat::IDENTITY, 1.0, 2, &[0.0; 5]).is_err());
    assert!(geometry.add_height_field([0.0; 3], Quat::IDENTITY, 1.0, 0, &[]).is_err());
}

#[test]
fn different_settings_give_a_different_version() {
    let mut settings = CharacterSettings::default();
    assert_eq!(Character::new(settings.clone()).unwrap().version(), Character::default().version());
    settings.walk_speed_mps += 0.01;
    assert_ne!(Character::new(settings).unwrap().version(), Character::default().version());
}
