//! Whatever bytes a client sends, and whatever the level is like.

use inphase::model::Sandbox;
use inphase::{Motion, Quat, Vec3};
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

    #[test]
    fn a_car_that_is_thrown_about_in_rubble_stays_in_the_yard_and_out_of_its_walls(
        geometry in rubble(),
        script in script::<CarInput>(0..=255, 4, 20),
        throws in prop::collection::vec(prop::array::uniform2(-60.0..60.0), 4),
    ) {
        let mut rig = Rig::new(Car::default(), Motion::at([0.0, 6.0, 0.0]), geometry.clone());
        for (leg, [x, z]) in script.chunks(10).zip(throws) {
            rig.sandbox.edit(|state, _| state.push([x, -3.0, z]));
            for &(input, ticks) in leg {
                for _ in 0..ticks {
                    rig.tick(input);
                    let at = rig.position();
                    prop_assume!(at.y < 28.0);
                    prop_assert!(at.x.abs() < 5.6 && at.z.abs() < 5.6 && at.y > 0.4, "{:?}", rig.body());
                }
            }
        }
    }

    #[test]
    fn no_input_overturns_a_car_on_level_ground_or_beats_its_top_speed(
        script in script::<CarInput>(0..=255, 4, 60),
        speed_mps in 0.0..45.0,
    ) {
        let mut rig = rolling([0.0; 3], speed_mps, floor_with(&[]));
        for (index, (input, ticks)) in script.into_iter().enumerate() {
            // A random brake is nearly always on.
            let input = if index % 8 == 7 { input } else { input.with_brake(0.0) };
            for _ in 0..ticks {
                rig.tick(input);
                prop_assert!(rig.tilt_deg() < 10.0 && rig.body().velocity.length() < 45.01, "{:?}", rig.body());
            }
        }
    }

    #[test]
    fn a_car_with_any_valid_settings_comes_to_rest_and_drives(
        size in (0.5..4.0, 0.3..4.0, 1.0..15.0),
        shares in prop::array::uniform2(0.6..1.0),
        lengths in prop::array::uniform3(0.05..0.8),
        damping_ratio in 0.2..1.0,
        mass_kg in 1.0..1e5,
        tick_rate_hz in prop::sample::select(vec![10.0, 30.0, 60.0, 144.0]),
    ) {
        let mut settings = CarSettings::default();
        settings.size_m = Vec3::new(size.0, f64::min(size.1, size.0 * 1.5), size.2);
        (settings.track_m, settings.wheelbase_m) = (size.0 * shares[0], size.2 * shares[1]);
        [settings.wheel_radius_m, settings.ground_clearance_m, settings.suspension_travel_m] = lengths;
        (settings.damping_ratio, settings.mass_kg) = (damping_ratio, mass_kg);
        let (car, level) = (Car::new(settings).unwrap(), Level::new(floor_with(&[])));
        let mut sandbox = Sandbox::new(car.clone(), car.parked([0.0, 0.2, 0.0], 0.0), tick_rate_hz);
        let mut run = |seconds: f64, input| {
            (0..(seconds * tick_rate_hz) as u32).for_each(|_| drop(sandbox.step(&input, &level)));
            sandbox.state().body
        };
        let parked = run(8.0, pedal(0.0));
        prop_assert!(parked.velocity == Vec3::ZERO && (parked.position.y - car.settings().ride_height_m()).abs() < 0.01, "{parked:?}");
        let driven = run(2.0, pedal(1.0));
        prop_assert!(driven.velocity.z < -10.0, "{driven:?}");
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
    assert_eq!(pedal(f64::NAN).with_steering(f64::NAN).with_brake(-1.0), CarInput::default());
}

#[test]
fn a_car_drives_on_from_whatever_state_a_former_owner_made_up() {
    let mut rig = rolling([0.0; 3], 0.0, floor_with(&[]));
    let honest = serde_json::to_value(rig.state()).unwrap();
    let numbers = honest.as_object().unwrap().iter().filter(|(_, value)| value.is_f64());
    for ((name, _), lie) in numbers.flat_map(|field| [(field, 1e300), (field, -1e300)]) {
        let mut state = honest.clone();
        state[name] = lie.into();
        rig.sandbox.edit(|own, aux| {
            *own = serde_json::from_value(state).unwrap();
            (aux.grip_factor, aux.power_factor) = (f64::NAN, f64::INFINITY);
        });
        rig.tick(pedal(1.0));
        rig.sandbox.edit(|_, aux| *aux = CarAux::default());
        rig.run(1.0, pedal(1.0));
        assert!((6.0..7.1).contains(&rig.state().speed_mps()), "{name}: {:?}", rig.state());
    }
}
