//! What one tick of each model costs: a server pays it once, and a client again for each replayed tick.

use divan::Bencher;
use inphase::model::Sandbox;
use inphase::{Motion, Quat};
use inphase_movement::*;

fn main() {
    divan::main();
}

/// Rolling ground of one-metre cells, 256 m square.
fn hills() -> Level {
    let height = |n: i32| libm::sin(f64::from(n % 257) / 3.0) + libm::sin(f64::from(n / 257) / 4.0) - 2.0;
    let heights: Vec<f64> = (0..257 * 257).map(height).collect();
    let mut geometry = Geometry::new();
    geometry.add_height_field([0.0; 3], Quat::IDENTITY, 1.0, 257, &heights).unwrap();
    Level::new(geometry)
}

/// A floor, and a wall across the way at z = -2.
fn yard() -> Level {
    let mut geometry = Geometry::new();
    geometry.add_box([0.0, -0.5, 0.0], Quat::IDENTITY, [1e4, 1.0, 1e4]).unwrap();
    geometry.add_box([0.0, 1.5, -2.5], Quat::IDENTITY, [9.0, 3.0, 1.0]).unwrap();
    Level::new(geometry)
}

fn walk(bencher: Bencher<'_, '_>, level: Level, turn_rad_per_tick: f64) {
    let mut player = Sandbox::new(Character::default(), Motion::at([0.0; 3]), 60.0);
    let mut tick = || {
        let yaw_rad = player.tick().number() as f64 * turn_rad_per_tick;
        player.step(&CharacterInput::default().with_stick(0.0, 1.0).with_yaw_rad(yaw_rad), &level)
    };
    (0..120).for_each(|_| drop(tick()));
    bencher.bench_local(tick);
}

#[divan::bench(sample_size = 100)]
fn character_on_a_floor(bencher: Bencher<'_, '_>) {
    walk(bencher, yard(), 0.1);
}

#[divan::bench(sample_size = 100)]
fn character_against_a_wall(bencher: Bencher<'_, '_>) {
    walk(bencher, yard(), 0.0);
}

#[divan::bench(sample_size = 100)]
fn character_on_a_height_field(bencher: Bencher<'_, '_>) {
    walk(bencher, hills(), 0.005);
}

#[divan::bench(sample_size = 100)]
fn aircraft_on_autopilot(bencher: Bencher<'_, '_>) {
    let (aircraft, level) = (Aircraft::default(), hills());
    let motion = aircraft.in_flight([0.0, 500.0, 0.0], 0.0, 60.0, 0.5);
    let mut flight = Sandbox::new(aircraft, motion, 60.0);
    flight.edit(|_, aux| aux.autopilot = Some(Autopilot::new(60.0, 500.0, 0.5)));
    bencher.bench_local(|| flight.step(&AircraftInput::default(), &level));
}

#[divan::bench(sample_size = 100)]
fn aircraft_taxiing(bencher: Bencher<'_, '_>) {
    let (aircraft, level) = (Aircraft::default(), yard());
    let motion = aircraft.parked([500.0, 0.0, 0.0], 0.0);
    let mut flight = Sandbox::new(aircraft, motion, 60.0);
    let input = AircraftInput::default().with_throttle(0.08).with_stick(0.0, 0.0, 0.5);
    bencher.bench_local(|| flight.step(&input, &level));
}

fn drive(bencher: Bencher<'_, '_>, level: Level, input: CarInput) {
    let mut car = Sandbox::new(Car::default(), Car::default().parked([0.0, 0.0, 1.0], 0.0), 60.0);
    (0..120).for_each(|_| drop(car.step(&input, &level)));
    bencher.bench_local(|| car.step(&input, &level));
    assert!(car.state().body.position.y > -5.0, "it has left the level, so the time is that of a fall");
}

#[divan::bench(sample_size = 100)]
fn car_on_a_floor(bencher: Bencher<'_, '_>) {
    drive(bencher, yard(), CarInput::default().with_throttle(-0.5));
}

#[divan::bench(sample_size = 100)]
fn car_against_a_wall(bencher: Bencher<'_, '_>) {
    drive(bencher, yard(), CarInput::default().with_throttle(0.5));
}

#[divan::bench(sample_size = 100)]
fn car_on_a_height_field(bencher: Bencher<'_, '_>) {
    drive(bencher, hills(), CarInput::default().with_throttle(0.3).with_steering(1.0));
}
