//! Custom moves and root motion.

use std::f64::consts::FRAC_PI_2;

use inphase::model::Sandbox;
use inphase::{Motion, Vec3};
use inphase_movement::*;

use crate::support::*;

/// 3 m forward in 0.71 s, which is no whole number of ticks, easing to rest.
fn roll() -> Clip {
    Clip::new(0.71, [0.0, 0.5, 1.6, 2.6, 3.0, 3.0].map(|metres| FORWARD * metres))
}

fn with_clips(clips: impl IntoIterator<Item = Clip>) -> Character {
    let mut character = Character::default();
    for clip in clips {
        character.add_clip(clip).unwrap();
    }
    character
}

fn dodger(geometry: Geometry) -> Rig<Character<Dodge>> {
    standing(Character::default().with_move(Dodge::default()), [0.0; 3], geometry)
}

fn dodge_right() -> CharacterInput {
    still().with_stick(1.0, 0.0).with_buttons(Buttons::CUSTOM[0], true)
}

#[test]
fn a_dodge_covers_its_distance_costs_stamina_and_has_to_cool_down() {
    let mut rig = dodger(floor_with(&[]));
    rig.tick(dodge_right());
    assert_near(rig.state().stamina, 0.75, 0.01);
    rig.run(11.0 / TICK_RATE_HZ, still());
    assert_near(rig.position().x, 2.4, 1e-6);
    rig.run(0.2, still());
    rig.tick(dodge_right());
    assert_eq!(rig.cues, [CharacterCue::Custom(Dodge::CUE)]);
    rig.run(0.5, still());
    rig.tick(dodge_right());
    assert_eq!(rig.cues.len(), 2);
}

#[test]
fn a_wall_stops_a_dodge() {
    let mut rig = dodger(floor_with(&[([1.0, 0.0, -5.0], [1.1, 3.0, 5.0])]));
    rig.run(0.5, dodge_right());
    assert_near(rig.position().x, 0.65, 1e-4);
}

#[test]
fn a_games_own_move_combines_with_the_dodge() {
    struct JetPack;

    impl CustomMove for JetPack {
        type State = ();

        fn steer(&self, (): &mut (), stride: &mut Stride<'_>) -> Steering {
            if stride.held.contains(Buttons::CUSTOM[1]) {
                Steering::Flying(stride.up * 3.0)
            } else {
                Steering::Player
            }
        }
    }

    let mut rig =
        standing(Character::default().with_move((Dodge::default(), JetPack)), [0.0; 3], floor_with(&[]));
    rig.run(0.2, dodge_right());
    rig.run(0.5, still());
    rig.run(2.0, still().with_buttons(Buttons::CUSTOM[1], true));
    assert!(rig.position().x > 2.4);
    assert_near(rig.position().y, 6.0, 1e-6);
}

#[test]
fn a_clip_moves_it_by_exactly_its_curve_at_any_tick_rate() {
    let level = Level::new(floor_with(&[]));
    for rate_hz in [20.0, 60.0, 144.0] {
        let mut sandbox = Sandbox::new(with_clips([roll()]), Motion::at([0.0; 3]), rate_hz);
        sandbox.step(&still(), &level);
        sandbox.step(&still().with_clip(ClipId(0)), &level);
        let cues: Vec<_> = (0..rate_hz as usize).flat_map(|_| sandbox.step(&still(), &level)).collect();
        assert_near(sandbox.state().position.z, -3.0, 1e-9);
        assert_eq!(cues, [CharacterCue::ClipFinished(ClipId(0))]);
    }
}

#[test]
fn a_turning_clip_follows_its_curve_and_leaves_it_turned() {
    let path = [Vec3::ZERO, FORWARD, FORWARD - Vec3::X, FORWARD - Vec3::X];
    let character = with_clips([Clip::new(1.0, path).with_turns([0.0, FRAC_PI_2])]);
    let mut rig = standing(character, [0.0; 3], floor_with(&[]));
    rig.tick(still().with_clip(ClipId(0)));
    rig.run(2.0, still());
    assert!(rig.position().distance(FORWARD - Vec3::X) < 1e-6);
    assert!((rig.state().rotation() * FORWARD).distance(-Vec3::X) < 1e-6);
}

#[test]
fn a_flying_clip_climbs_a_ledge() {
    let path = [[0.0, 0.0, 0.0], [0.0, 2.1, 0.0], [0.0, 2.1, -1.0], [0.0, 2.0, -1.0]].map(Vec3::from);
    let ledge = floor_with(&[([-2.0, 0.0, -5.0], [2.0, 2.0, -0.4])]);
    let mut rig = standing(with_clips([Clip::new(1.0, path).flying()]), [0.0; 3], ledge);
    rig.tick(still().with_clip(ClipId(0)));
    rig.run(2.0, still());
    assert!(rig.state().is_grounded() && rig.position().distance(path[3]) < 1e-3, "{:?}", rig.position());
}

#[test]
fn a_jump_interrupts_a_clip_only_once_that_is_allowed() {
    let mut rig = standing(with_clips([roll().interruptible_after(0.3)]), [0.0; 3], floor_with(&[]));
    let jump = still().with_buttons(Buttons::JUMP, true);
    rig.tick(still().with_clip(ClipId(0)));
    rig.tick(jump);
    rig.run(0.3, still());
    assert_eq!(rig.cues, []);
    rig.tick(jump);
    assert_eq!(rig.cues, [CharacterCue::ClipInterrupted(ClipId(0)), CharacterCue::Jumped]);
    assert!(rig.state().velocity.z >= -4.5, "the clip's 7 m/s outlasted it");
}

#[test]
fn a_player_cannot_start_a_scripted_unknown_or_unaffordable_clip() {
    let mut rig =
        standing(with_clips([roll().scripted(), roll().with_stamina_cost(0.9)]), [0.0; 3], floor_with(&[]));
    rig.sandbox.edit(|state, _| state.stamina = 0.5);
    for clip in [0, 1, 2, 255] {
        rig.tick(still().with_clip(ClipId(clip)));
        assert_eq!(rig.state().clip(), None);
    }
    rig.sandbox.edit(|state, _| state.play_clip(ClipId(0)));
    rig.run(1.0, still());
    assert_near(rig.position().z, -3.0, 1e-9);
}

#[test]
fn the_signals_name_the_clip_and_restart_its_time_when_another_follows() {
    let mut rig = standing(with_clips([roll().interruptible_after(0.0), roll()]), [0.0; 3], floor_with(&[]));
    assert_eq!(shown_clip(|name| rig.signal(name)), None);
    rig.tick(still().with_clip(ClipId(0)));
    rig.run(0.5, still());
    assert_eq!(shown_clip(|name| rig.signal(name)), rig.state().clip());
    rig.tick(still().with_clip(ClipId(1)));
    assert_eq!(shown_clip(|name| rig.signal(name)), Some((ClipId(1), 1.0 / TICK_RATE_HZ)));
}
