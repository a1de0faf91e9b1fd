//! Whatever bytes a client sends, and whatever the level is like.

use inphase::{Quat, Vec3};
use inphase_movement::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Inputs decoded from arbitrary bytes, as a server decodes them, each held for some ticks.
fn script<I: serde::de::DeserializeOwned + std::fmt::Debug>(
    last_byte: std::ops::RangeInclusive<u8>,
    length: usize,
    longest_hold: usize,
) -> impl Strategy<Value = Vec<(I, usize)>> {
    let input = (prop::collection::vec(any::<u8>(), length - 1), last_byte).prop_map(|(mut bytes, last)| {
        bytes.push(last);
        postcard::from_bytes(&bytes).unwrap()
    });
    prop::collection::vec((input, 1..longest_hold), 40)
}

/// A walled yard of tumbled boxes and loose triangles, with room to stand in the middle.
fn rubble() -> impl Strategy<Value = Geometry> {
    let (turn, size) = (prop::array::uniform3(-1.5..1.5), prop::array::uniform3(0.05..3.0));
    prop::collection::vec((0.0..6.3, 3.0..6.0, -1.0..2.0, turn, size, any::<bool>()), 30).prop_map(|pieces| {
        let mut geometry = floor_with(&[
            ([-7.0, 0.0, -7.0], [-6.0, 30.0, 7.0]),
            ([6.0, 0.0, -7.0], [7.0, 30.0, 7.0]),
            ([-7.0, 0.0, -7.0], [7.0, 30.0, -6.0]),
            ([-7.0, 0.0, 6.0], [7.0, 30.0, 7.0]),
        ]);
        for (bearing, range_m, height_m, turn, size, is_box) in pieces {
            let centre = Quat::from_scaled_axis(Vec3::Y * bearing) * Vec3::new(range_m, height_m, 0.0);
            let turn = Quat::from_scaled_axis(turn.into());
            let corners =
                [Vec3::X * size[0], Vec3::Y * size[1], Vec3::Z * size[2]].map(|at| centre + turn * at * 0.8);
            if is_box {
                geometry.add_box(centre, turn, size)
            } else {
                geometry.add_mesh(&corners, &[[0, 1, 2]])
            }
            .unwrap();
        }
        geometry
    })
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn a_character_is_never_inside_a_wall_or_faster_than_its_dodge(
        geometry in rubble(),
        script in script::<CharacterInput>(0..=1, 8, 50),
    ) {
        let mut character = Character::default().with_move(Dodge::default());
        character.add_clip(Clip::new(0.4, [Vec3::ZERO, FORWARD * 3.0]).with_stamina_cost(0.4)).unwrap();
        let mut rig = standing(character, [0.0; 3], geometry.clone());
        for input in script.into_iter().flat_map(|(input, ticks)| std::iter::repeat_n(input, ticks)) {
            let before = rig.position();
            rig.tick(input);
            let (feet, height_m) = (rig.position(), if rig.state().is_crouched() { 1.1 } else { 1.8 });
            let capsule = Capsule { bottom: feet + Vec3::Y * 0.35, top: feet + Vec3::Y * (height_m - 0.35), radius_m: 0.35 };
            let depth_m = geometry.overlap(capsule).map_or(0.0, |overlap| overlap.depth_m);
            prop_assert!(depth_m < 0.002, "{depth_m} m inside at {feet:?}");
            prop_assert!(feet.x.abs() < 6.0 && feet.z.abs() < 6.0 && feet.y > -0.002 && rig.state().velocity.is_finite());
            // Slipping off an edge as the feet follow the floor down can add a few centimetres to one tick.
            let moved_m = Vec3 { y: 0.0, ..feet - before }.length();
            prop_assert!(moved_m < 12.0 / TICK_RATE_HZ + 0.05, "moved {moved_m} m from {before:?}");
        }
    }

    #[test]
    fn no_input_beats_the_sprint_or_the_stamina_bar(script in script::<CharacterInput>(0..=255, 8, 30)) {
        let mut rig = walker(floor_with(&[]));
        let (mut travelled_m, mut seconds) = (0.0, 0.0);
        for input in script.into_iter().flat_map(|(input, ticks)| std::iter::repeat_n(input, ticks)) {
            let before = rig.position();
            rig.tick(input);
            let moved_m = Vec3 { y: 0.0, ..rig.position() - before }.length();
            prop_assert!(moved_m <= 7.5 / TICK_RATE_HZ + 1e-9 && rig.position().y < 1.11);
            (travelled_m, seconds) = (travelled_m + moved_m, seconds + 1.0 / TICK_RATE_HZ);
        }
        prop_assert!(travelled_m <= 4.5 * seconds + 3.0 * (5.0 + seconds * 5.0 / 13.0));
    }

    #[test]
    fn an_aircraft_gains_energy_only_from_its_engine_and_stays_above_the_ground(
        script in script::<AircraftInput>(0..=1, 10, 90),
        is_glider: bool,
        height_m in 5.0..400.0,
    ) {
        let aircraft = if is_glider { Aircraft::glider() } else { Aircraft::default() };
        let (motion, settings) = (aircraft.in_flight([0.0, height_m, 0.0], 0.0, 45.0, 0.0), aircraft.settings().clone());
        let mut rig = Rig::new(aircraft, motion, floor_with(&[]));
        let energy_height_m = |rig: &Rig<Aircraft>| rig.position().y + rig.state().body.velocity.length_squared() / 19.62;
        let mut allowed_m = energy_height_m(&rig) + 1.0;
        for input in script.into_iter().flat_map(|(input, ticks)| std::iter::repeat_n(input, ticks)) {
            rig.tick(input);
            allowed_m += rig.state().power_share * settings.power_w / (settings.mass_kg * 9.81) / TICK_RATE_HZ;
            prop_assert!(energy_height_m(&rig) < allowed_m && rig.state().body.rotation.is_finite());
            prop_assert!(rig.position().y > settings.hull_radius_m - 0.01);
        }
    }
}

#[test]
fn sprinting_in_hops_does_not_outlast_the_stamina_bar() {
    let mut rig = walker(floor_with(&[]));
    for tick in 0..ticks(60.0) {
        let sprints = rig.state().is_grounded();
        rig.tick(
            ahead()
                .with_buttons(Buttons::SPRINT, sprints)
                .with_buttons(Buttons::JUMP, tick > 30 && tick % 2 == 0),
        );
    }
    let honest_m = 4.5 * 60.0 + 3.0 * (5.0 + 60.0 * 5.0 / 13.0);
    assert!(-rig.position().z < honest_m, "{:?}", rig.position());
}

#[test]
fn a_stick_that_is_not_a_number_is_centred() {
    assert_eq!(still().with_stick(f64::NAN, f64::NAN).with_yaw_rad(f64::NAN), still());
    let input = AircraftInput::default();
    assert_eq!(
        input.with_stick(f64::NAN, f64::NAN, f64::NAN).with_throttle(f64::NAN).with_flaps(-1.0),
        input
    );
}
