//! How the default car handles.

use inphase::model::Model;
use inphase::{Body, EntityId, Motion, Quat, Vec3};
use inphase_movement::*;

use crate::support::*;

fn on_the_flat(speed_mps: f64) -> Rig<Car> {
    rolling([0.0; 3], speed_mps, floor_with(&[]))
}

/// Parked on an endless slope that rises towards -z.
fn on_a_slope(degrees: f64, heading_deg: f64) -> Rig<Car> {
    let tilt = Quat::from_scaled_axis(Vec3::X * degrees.to_radians());
    let mut slope = Geometry::new();
    slope.add_box(tilt * Vec3::Y * -0.5, tilt, [2e3, 1.0, 2e3]).unwrap();
    let parked = Car::default().parked([0.0; 3], heading_deg.to_radians());
    Rig::new(Car::default(), Motion::new(tilt * parked.position, tilt * parked.rotation), slope)
}

#[test]
fn a_parked_car_does_not_move_at_all() {
    let mut rig = on_the_flat(0.0);
    let start = rig.body();
    rig.run(5.0, pedal(0.0).with_steering(1.0));
    assert_eq!((rig.body(), rig.cues.len()), (start, 0));
}

#[test]
fn it_accelerates_to_its_top_speed_in_a_straight_line() {
    let mut rig = on_the_flat(0.0);
    rig.run(1.0, pedal(1.0));
    assert_near(rig.state().speed_mps(), 6.9, 0.2);
    rig.run(25.0, pedal(1.0));
    assert_near(rig.state().speed_mps(), 45.0, 0.1);
    assert_near(rig.position().x, 0.0, 0.1);
}

#[test]
fn it_brakes_to_a_stop_and_stays_there() {
    let mut rig = on_the_flat(30.0);
    rig.run(4.0, pedal(0.0).with_brake(1.0));
    assert_near(-rig.position().z, 30.0 * 30.0 / (2.0 * 11.0), 1.5);
    rig.run(2.0, pedal(1.0).with_brake(1.0));
    assert_eq!(rig.body().velocity, Vec3::ZERO);
}

#[test]
fn a_reversed_throttle_brakes_and_then_reverses() {
    let mut rig = on_the_flat(20.0);
    rig.run(1.0, pedal(-1.0));
    assert_near(rig.state().speed_mps(), 9.0, 0.5);
    assert_eq!(rig.signal("brake"), Some(1.0));
    rig.run(8.0, pedal(-1.0));
    assert_near(rig.state().speed_mps(), -12.0, 0.1);
    assert_eq!(rig.signal("brake"), Some(0.0));
    rig.run(1.0, pedal(-1.0).with_steering(1.0));
    assert!(rig.position().x > 1.0 && rig.slip_deg() > 160.0, "{:?}", rig.body());
}

#[test]
fn it_coasts_to_rest_and_sooner_with_nobody_at_the_wheel() {
    let unattended = Car::default().guess_input(&pedal(1.0), std::time::Duration::from_secs(1));
    for (input, distance_m) in [(pedal(0.0), 75.0), (unattended, 37.5)] {
        let mut rig = on_the_flat(15.0);
        rig.run(12.0, input);
        assert_near(-rig.position().z, distance_m, 1.0);
        assert_eq!((rig.body().velocity, rig.state().input()), (Vec3::ZERO, pedal(0.0)));
    }
}

#[test]
fn full_lock_turns_hard_at_any_speed_with_any_pedal_and_never_spins() {
    for speed_mps in [12.0, 20.0, 30.0, 45.0] {
        for throttle in [1.0, 0.3, 0.0, -1.0] {
            let (mut rig, input) = (on_the_flat(speed_mps), pedal(throttle).with_steering(1.0));
            let seconds = if throttle < 0.0 { speed_mps / 20.0 } else { speed_mps / 10.0 };
            let slip_deg = rig.most(seconds, input, Rig::slip_deg);
            let turning_mps2 = -rig.body().spin.y * rig.state().speed_mps();
            let least_mps2 = if throttle < 0.0 { 2.0 } else { 7.0 };
            assert!(
                slip_deg < 20.0 && turning_mps2 > least_mps2,
                "{speed_mps} {throttle}: {slip_deg}°, {turning_mps2}"
            );
        }
    }
}

#[test]
fn a_slalom_at_top_speed_ends_straight() {
    let mut rig = on_the_flat(45.0);
    for side in [1.0, -1.0].repeat(4) {
        let slip_deg = rig.most(0.7, pedal(1.0).with_steering(side), Rig::slip_deg);
        assert!(slip_deg < 15.0, "{slip_deg}°");
    }
    rig.run(2.0, pedal(1.0));
    assert!(rig.slip_deg() < 0.2 && rig.body().spin.length() < 0.01, "{:?}", rig.body());
}

#[test]
fn at_a_crawl_it_turns_as_tightly_as_its_wheels_point() {
    let mut rig = on_the_flat(0.0);
    let widest_m = rig.most(25.0, pedal(0.05).with_steering(1.0), |rig| rig.position().x);
    let rear_m = 2.7 / libm::tan(0.6);
    assert_near(widest_m, rear_m + libm::hypot(rear_m, 1.35), 0.6);
}

#[test]
fn a_touch_of_the_handbrake_starts_a_drift_that_ends_by_itself() {
    for speed_mps in [15.0, 25.0, 35.0] {
        let (mut rig, turning) = (on_the_flat(speed_mps), pedal(1.0).with_steering(1.0));
        rig.run(0.6, turning.with_handbrake(true));
        assert_eq!(rig.signal("skid"), Some(1.0));
        let slip_deg = rig.most(0.6, turning, Rig::slip_deg);
        assert!((20.0..60.0).contains(&slip_deg), "{speed_mps}: {slip_deg}°");
        rig.run(2.5, pedal(1.0));
        assert!(rig.slip_deg() < 1.0 && rig.state().speed_mps() > speed_mps * 0.8, "{:?}", rig.state());
        assert_eq!(rig.signal("skid"), Some(0.0));
    }
}

#[test]
fn holding_the_handbrake_turns_it_round() {
    let mut rig = on_the_flat(20.0);
    let turned = rig.most(3.0, pedal(0.0).with_steering(1.0).with_handbrake(true), |rig| {
        (rig.body().rotation * FORWARD).z
    });
    assert!(turned > 0.7 && rig.tilt_deg() < 5.0, "{turned}");
}

#[test]
fn it_rests_on_a_slope_with_no_creep_and_no_jitter() {
    for degrees in [5.0, 20.0, 30.0] {
        for heading_deg in [0.0, 40.0, 90.0, 180.0] {
            for input in [pedal(0.0), pedal(0.0).with_handbrake(true).with_steering(1.0)] {
                let mut rig = on_a_slope(degrees, heading_deg);
                let start = rig.position();
                rig.run(3.0, input);
                let settled = rig.state().clone();
                rig.run(2.0, input);
                assert_eq!(*rig.state(), settled, "{degrees}°, heading {heading_deg}°");
                assert!(rig.position().distance(start) < 0.05 && settled.body.velocity == Vec3::ZERO);
            }
        }
    }
}

#[test]
fn it_starts_on_a_steep_hill_and_cannot_climb_a_cliff() {
    let mut rig = on_a_slope(30.0, 0.0);
    rig.run(5.0, pedal(1.0));
    assert!(rig.position().y > 10.0, "{:?}", rig.body());
    let mut rig = rolling([0.0, 0.0, 3.0], 0.0, floor_with_slope(60.0));
    assert!(rig.most(8.0, pedal(1.0), |rig| rig.position().y) < 3.0);
}

#[test]
fn it_mounts_a_kerb_from_rest_or_at_speed_and_keeps_its_course() {
    for (speed_mps, throttle) in [(0.0, 0.6), (3.0, 0.2), (15.0, 0.3), (40.0, 1.0)] {
        for left_m in [-50.0, 0.0] {
            let kerb = floor_with(&[([left_m, 0.0, -500.0], [50.0, 0.2, -1.6])]);
            let mut rig = rolling([0.0; 3], speed_mps, kerb);
            let tilt_deg = rig.most(3.0, pedal(throttle), Rig::tilt_deg);
            let Body { position, velocity, .. } = rig.body();
            assert!(
                tilt_deg < 12.0 && -velocity.z > f64::max(speed_mps, 3.0),
                "{tilt_deg}°, {:?}",
                rig.body()
            );
            assert!(
                position.x.abs() < -position.z * 0.06 && rig.cues.is_empty(),
                "{position:?} {:?}",
                rig.cues
            );
        }
    }
}

#[test]
fn it_jumps_off_a_ramp_lands_on_its_wheels_and_drives_on() {
    for (speed_mps, degrees) in [(12.0, 15.0), (25.0, 15.0), (40.0, 10.0), (20.0, 25.0)] {
        let tilt = Quat::from_scaled_axis(Vec3::X * f64::to_radians(degrees));
        let mut geometry = floor_with(&[]);
        geometry.add_box(FORWARD * 5.0 + tilt * Vec3::new(0.0, -0.5, -4.0), tilt, [8.0, 1.0, 8.0]).unwrap();
        let mut rig = rolling([0.0; 3], speed_mps, geometry);
        let height_m = rig.most(5.0, pedal(0.5), |rig| rig.position().y);
        let is_landing = |cue: &CarCue| matches!(cue, CarCue::Landed { speed_mps, .. } if *speed_mps > 4.0);
        assert!(height_m > 2.8 && rig.cues.iter().any(is_landing), "{height_m} m, {:?}", rig.cues);
        assert!(rig.cues.iter().all(|cue| matches!(cue, CarCue::Landed { .. })), "{:?}", rig.cues);
        assert!(rig.tilt_deg() < 2.0 && -rig.body().velocity.z > speed_mps * 0.75, "{:?}", rig.body());
    }
}

#[test]
fn it_crosses_rolling_ground_at_speed() {
    let height =
        |n: i32| 0.6 * libm::sin(f64::from(n % 201) / 3.0) + 0.6 * libm::sin(f64::from(n / 201) / 2.5);
    let mut hills = Geometry::new();
    hills
        .add_height_field([0.0; 3], Quat::IDENTITY, 2.0, 201, &Vec::from_iter((0..201 * 201).map(height)))
        .unwrap();
    let mut rig = rolling([0.0, 1.5, 180.0], 0.0, hills);
    let tilt_deg = rig.most(12.0, pedal(1.0), Rig::tilt_deg);
    assert!(
        tilt_deg < 30.0 && rig.position().z < -50.0 && rig.position().y > -1.0,
        "{tilt_deg}°, {:?}",
        rig.body()
    );
}

#[test]
fn ground_too_rough_for_its_speed_throws_it_about_but_never_swallows_it() {
    let height_m = |x: f64, z: f64| libm::sin(x / 3.0) + libm::sin(z / 4.0);
    let grid = (0..257 * 257).map(|n| height_m(f64::from(n % 257 - 128), f64::from(n / 257 - 128)));
    let mut hills = Geometry::new();
    hills.add_height_field([0.0; 3], Quat::IDENTITY, 1.0, 257, &Vec::from_iter(grid)).unwrap();
    for heading_rad in [0.0, 0.7, 1.5, 2.6, 4.0] {
        let parked = Car::default().parked([0.0, 2.0, 0.0], heading_rad);
        let motion = parked.with_velocity(parked.rotation * FORWARD * 45.0);
        let mut rig = Rig::new(Car::default(), motion, hills.clone());
        let sunk_m = rig.most(2.7, pedal(1.0), |rig| {
            let Vec3 { x, y, z } = rig.position();
            height_m(x, z) - y
        });
        assert!(sunk_m < -0.3, "{heading_rad}: {sunk_m} m");
    }
}

#[test]
fn it_parks_and_drives_on_a_deck_that_moves_and_turns() {
    let (deck, mut shapes) = (EntityId::from_bits(1), Geometry::new());
    shapes.add_box([0.0, -0.5, 0.0], Quat::IDENTITY, [40.0, 1.0, 200.0]).unwrap();
    let mut ship = Body { velocity: Vec3::X * 12.0, spin: Vec3::Y * 0.05, ..Body::default() };
    let motion = Car::default().parked([0.0; 3], 0.0).with_velocity(ship.velocity).with_spin(ship.spin);
    let mut rig = Rig::new(Car::default(), motion, Geometry::new());
    rig.level.set_base(deck, shapes);
    let mut sail = |seconds, input| {
        for _ in 0..ticks(seconds) {
            rig.sandbox.set_body(deck, "ship", ship);
            rig.tick(input);
            ship = ship.after(1.0 / TICK_RATE_HZ);
        }
        rig.body().relative_to(ship)
    };
    let parked = sail(20.0, pedal(0.0));
    assert!(parked.position.distance(Vec3::Y * 0.8) < 0.02, "{parked:?}");
    let driven = sail(2.0, pedal(1.0));
    assert!(driven.position.distance(Vec3::new(0.0, 0.8, -13.8)) < 0.5, "{driven:?}");
}

#[test]
fn it_drives_alike_where_up_is_z() {
    let mut settings = CarSettings::default();
    settings.up = Vec3::Z;
    let (car, mut floor) = (Car::new(settings).unwrap(), Geometry::new());
    floor.add_box([0.0, 0.0, -0.5], Quat::IDENTITY, [1e3, 1e3, 1.0]).unwrap();
    let mut rigs = [Rig::new(car.clone(), car.parked([0.0; 3], 0.0), floor), on_the_flat(0.0)];
    rigs.iter_mut().for_each(|rig| rig.run(4.0, pedal(1.0).with_steering(0.5)));
    let [z_up, y_up] = rigs.map(|rig| rig.position());
    assert!(z_up.distance(Vec3::new(y_up.x, -y_up.z, y_up.y)) < 0.01, "{z_up:?} {y_up:?}");
}

#[test]
fn its_aux_cuts_the_engine_or_puts_it_on_ice() {
    let mut rig = on_the_flat(0.0);
    rig.sandbox.edit(|_, aux| aux.power_factor = 0.0);
    rig.run(1.0, pedal(1.0));
    assert_eq!(rig.body().velocity, Vec3::ZERO);
    rig.sandbox.edit(|_, aux| (aux.power_factor, aux.grip_factor) = (1.0, 0.1));
    rig.run(1.0, pedal(1.0));
    assert_near(rig.state().speed_mps(), 1.3, 0.15);
}

#[test]
fn its_signals_put_the_wheels_on_the_ground_steered_and_turning() {
    let mut rig = on_the_flat(10.0);
    rig.run(1.0, pedal(0.2).with_steering(1.0));
    let wheels = Car::default().shown_wheels(|name| rig.signal(name));
    for wheel in wheels {
        assert_near(rig.body().at_offset(wheel.position).position.y, 0.35, 0.01);
        assert_near(wheel.spin_rad_per_s * 0.35, rig.body().velocity.length(), 0.2);
    }
    let [left, right, rear, _] = wheels.map(|wheel| (wheel.rotation * FORWARD).x);
    assert!(right > left && left > 0.2 && rear == 0.0, "{wheels:?}");
    assert!(wheels[0].position.y > wheels[1].position.y + 0.04, "it leans out of the turn");

    rig.tick(pedal(0.0).with_handbrake(true));
    let spins = Car::default().shown_wheels(|name| rig.signal(name)).map(|wheel| wheel.spin_rad_per_s > 0.0);
    assert_eq!(spins, [true, true, false, false]);
    assert_near(Car::default().shown_wheels(|_| None)[0].position.y, 0.35 - 0.8, 1e-9);
}

#[test]
fn settings_that_cannot_work_are_refused_by_name() {
    let refusal = |change: fn(&mut CarSettings)| {
        let mut settings = CarSettings::default();
        change(&mut settings);
        assert!(Car::default().colliding_with("other", &settings).is_err());
        Car::new(settings).unwrap_err().to_string()
    };
    assert_eq!(refusal(|car| car.track_m = 2.0), "track_m must be from 0.2 to the width in size_m");
    assert_eq!(refusal(|car| car.grip = f64::NAN), "grip must be from 0.01 to 5");
    assert_eq!(refusal(|car| car.size_m.y = 0.0), "size_m must be from 0.3 to 30 along each axis");
}
