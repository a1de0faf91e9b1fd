//! Cars against walls, on their roofs, and against each other.

use std::f64::consts::{FRAC_PI_2, PI};

use inphase::{Body, EntityId, Motion, Quat, Vec3};
use inphase_movement::*;

use crate::support::*;

fn crash_speeds(rig: &Rig<Car>) -> Vec<f64> {
    let speed =
        |cue: &CarCue| if let CarCue::Crashed { speed_mps, .. } = cue { Some(*speed_mps) } else { None };
    rig.cues.iter().filter_map(speed).collect()
}

/// A floor, and a wall with no thickness across the way at z = -20.
fn sheet() -> Geometry {
    let corners =
        [[-2e3, -1.0], [2e3, -1.0], [2e3, 200.0], [-2e3, 200.0]].map(|[x, y]| Vec3::new(x, y, -20.0));
    let mut geometry = floor_with(&[]);
    geometry.add_mesh(&corners, &[[0, 1, 2], [0, 2, 3]]).unwrap();
    geometry
}

#[test]
fn no_speed_or_angle_takes_it_through_a_wall() {
    for speed_mps in [45.0, 150.0, 1e6] {
        for heading_deg in [0.0, 10.0, 45.0, 75.0] {
            let parked = Car::default().parked([0.0; 3], f64::to_radians(heading_deg));
            let mut rig = Rig::new(
                Car::default(),
                parked.with_velocity(parked.rotation * FORWARD * speed_mps),
                sheet(),
            );
            let furthest_m = rig.most(3.0, pedal(1.0), |rig| -rig.position().z);
            assert!((17.5..19.6).contains(&furthest_m), "{speed_mps} m/s, {heading_deg}°: {furthest_m} m");
        }
    }
}

#[test]
fn a_car_that_tumbles_into_a_wall_stays_on_its_own_side() {
    for throw in (0..200).map(f64::from) {
        let scattered =
            |rate: f64| Vec3::from([1.0, 2.0, 3.0].map(|axis| libm::sin(throw * rate * axis + axis)));
        let motion = Motion::new([0.0, 3.0, -10.0], Quat::from_scaled_axis(scattered(1.1) * 3.0))
            .with_velocity(scattered(2.3) * 20.0 + FORWARD * (30.0 + throw / 2.0))
            .with_spin(scattered(3.7) * 12.0);
        let mut rig = Rig::new(Car::default(), motion, sheet());
        let beyond_m = rig.most(1.0, pedal(1.0), |rig| {
            let bumpers = [-1.6, 1.6].map(|z_m| rig.body().at_offset(Vec3::Z * z_m).position);
            bumpers.into_iter().fold(f64::MIN, |most, at| most.max(-20.0 - at.z).max(-at.y))
        });
        assert!(beyond_m < -0.2, "throw {throw}: {beyond_m} m");
    }
}

#[test]
fn a_square_crash_raises_one_cue_and_leaves_it_able_to_back_away() {
    let mut rig = rolling([0.0; 3], 45.0, sheet());
    let tilt_deg = rig.most(5.0, pedal(0.0), Rig::tilt_deg);
    assert!(
        matches!(crash_speeds(&rig)[..], [speed_mps] if speed_mps > 44.0) && tilt_deg < 10.0,
        "{:?}",
        rig.cues
    );
    assert!(rig.position().distance(Vec3::new(0.0, 0.8, -17.0)) < 0.5, "{:?}", rig.body());
    rig.run(6.0, pedal(0.3));
    let pressed = rig.position();
    assert!(rig.most(1.0, pedal(0.3), |rig| rig.position().distance(pressed)) < 0.002);
    assert_near(pressed.z, -20.0 + 2.1, 0.02);
    rig.run(2.0, pedal(-1.0));
    assert!(rig.state().speed_mps() < -9.0);
}

#[test]
fn it_scrapes_along_a_wall_and_keeps_most_of_its_speed() {
    let parked = Car::default().parked([0.0, 0.0, -17.0], 80f64.to_radians());
    let mut rig = Rig::new(Car::default(), parked.with_velocity(parked.rotation * FORWARD * 30.0), sheet());
    let tilt_deg = rig.most(2.0, pedal(0.5), Rig::tilt_deg);
    assert!(
        rig.body().velocity.x > 26.0 && tilt_deg < 8.0 && crash_speeds(&rig)[0] < 6.0,
        "{tilt_deg}°, {:?}",
        rig.cues
    );
}

#[test]
fn a_thin_post_stops_it() {
    for x_m in [0.0, 0.3] {
        let mut rig =
            rolling([0.0; 3], 45.0, floor_with(&[([x_m - 0.02, 0.0, -10.04], [x_m + 0.02, 3.0, -10.0])]));
        let furthest_m = rig.most(0.3, pedal(0.0), |rig| -rig.position().z);
        assert!(furthest_m < 9.0 && crash_speeds(&rig)[0] > 44.0, "{furthest_m} m");
    }
}

#[test]
fn however_it_is_dropped_it_ends_at_rest_on_its_wheels() {
    let turns =
        [Vec3::Z * PI, Vec3::Z * FRAC_PI_2, Vec3::X * FRAC_PI_2, Vec3::X * PI, Vec3::new(1.0, 2.0, 2.0)];
    // The wall is on one side of it, or too far to matter.
    for wall_m in [-2.0, 1.0, 100.0] {
        for (turn, height_m) in turns.into_iter().flat_map(|turn| [(turn, 2.2), (turn, 30.0)]) {
            let wall = floor_with(&[([wall_m, 0.0, -50.0], [wall_m + 1.0, 2.0, 50.0])]);
            let mut rig =
                Rig::new(Car::default(), Motion::new(Vec3::Y * height_m, Quat::from_scaled_axis(turn)), wall);
            rig.run(14.0, pedal(0.0));
            let is_at_rest = rig.body().velocity.length() < 0.01 && !rig.state().is_overturned();
            assert!(
                is_at_rest && rig.tilt_deg() < 60.0,
                "{turn:?} from {height_m} m, {wall_m}: {:?}",
                rig.state()
            );
            assert!(wall_m < 100.0 || rig.tilt_deg() < 0.5);
        }
    }
}

#[test]
fn it_lies_still_on_its_roof_until_its_delay_is_over() {
    let motion = Motion::new(Vec3::Y * 0.5, Quat::from_scaled_axis(Vec3::Z * PI));
    let mut rig = Rig::new(Car::default(), motion, floor_with(&[]));
    assert!(rig.most(1.9, pedal(1.0), |rig| rig.position().distance(motion.position)) < 0.01);
    assert!(rig.state().is_overturned() && rig.cues.is_empty());
    assert!(rig.most(2.5, pedal(0.0), |rig| rig.position().y) < 1.6);
    assert!(rig.cues[0] == CarCue::Righting && rig.tilt_deg() < 3.0, "{:?}", rig.state());
}

#[test]
fn it_works_its_way_off_a_block_that_it_is_stranded_on() {
    let mut rig = rolling([0.0, 0.5, 0.0], 0.0, floor_with(&[([-0.5, 0.0, -2.0], [0.5, 0.7, 2.0])]));
    rig.run(2.0, pedal(0.0));
    assert!(!rig.state().is_on_ground());
    rig.run(6.0, pedal(1.0));
    assert!(rig.position().z < -10.0, "{:?}", rig.body());
}

#[test]
fn spawned_with_its_centre_on_the_ground_it_rises_onto_its_wheels() {
    let mut rig = Rig::new(Car::default(), Motion::at([0.0; 3]), floor_with(&[]));
    assert!(rig.most(3.0, pedal(0.0), |rig| rig.position().y) < 1.2);
    assert!(rig.position().distance(Vec3::Y * 0.8) < 0.05, "{:?}", rig.body());
}

/// Cars that see each other as each step starts, as they do on a server.
struct Traffic(Vec<Rig<Car>>);

impl Traffic {
    /// Each car has its place on the ground, its heading in degrees and its speed.
    fn new(geometry: &Geometry, cars: &[([f64; 3], f64, f64)]) -> Self {
        let rig = |&(ground, heading_deg, speed_mps): &([f64; 3], f64, f64)| {
            let parked = Car::default().parked(ground, heading_deg.to_radians());
            Rig::new(
                Car::default(),
                parked.with_velocity(parked.rotation * FORWARD * speed_mps),
                geometry.clone(),
            )
        };
        Self(cars.iter().map(rig).collect())
    }

    fn bodies(&self) -> Vec<Body> {
        self.0.iter().map(Rig::body).collect()
    }

    /// Runs, and returns the most that `measure` read.
    fn most(&mut self, seconds: f64, inputs: &[CarInput], measure: impl Fn(&[Body]) -> f64) -> f64 {
        (0..ticks(seconds)).fold(f64::MIN, |most, _| {
            let bodies = self.bodies();
            for (own, rig) in self.0.iter_mut().enumerate() {
                for (index, &body) in bodies.iter().enumerate() {
                    let entity =
                        if index == own { rig.sandbox.entity() } else { EntityId::from_bits(index as u64) };
                    rig.sandbox.set_body(entity, "car", body);
                }
                rig.tick(inputs[own]);
            }
            most.max(measure(&self.bodies()))
        })
    }
}

#[test]
fn a_head_on_crash_at_top_speed_stops_both_cars() {
    let mut traffic =
        Traffic::new(&floor_with(&[]), &[([0.0, 0.0, 20.0], 0.0, 45.0), ([0.0, 0.0, -20.3], 180.0, 45.0)]);
    let overlap_m =
        traffic.most(3.0, &[pedal(0.0); 2], |cars| 4.2 - (cars[0].position.z - cars[1].position.z));
    assert!((0.0..0.1).contains(&overlap_m), "{overlap_m} m");
    for rig in &traffic.0 {
        assert!(rig.position().length() < 3.5 && rig.body().velocity.length() < 0.01, "{:?}", rig.body());
        assert!(
            matches!(rig.cues[..], [CarCue::Crashed { speed_mps, other: Some(_), .. }] if speed_mps > 88.0)
        );
    }
}

#[test]
fn cars_that_only_just_miss_each_other_feel_nothing() {
    let mut traffic =
        Traffic::new(&floor_with(&[]), &[([0.0, 0.0, 20.0], 0.0, 45.0), ([1.85, 0.0, -20.0], 180.0, 45.0)]);
    assert!(traffic.most(2.0, &[pedal(1.0); 2], |cars| 45.0 + cars[0].velocity.z) < 0.01);
}

#[test]
fn a_hit_on_the_rear_quarter_spins_a_car_round() {
    let mut traffic = Traffic::new(&floor_with(&[]), &[([-1.8, 0.0, 8.0], 0.0, 25.0), ([0.0; 3], 90.0, 0.0)]);
    let spin = traffic.most(5.0, &[pedal(0.0); 2], |cars| -cars[1].spin.y);
    assert!(spin > 3.0 && traffic.0.iter().all(|rig| rig.tilt_deg() < 3.0), "{spin} {:?}", traffic.bodies());
}

#[test]
fn a_lorry_and_a_car_share_the_momentum_of_a_crash_by_their_masses() {
    let (light, mut heavy) = (CarSettings::default(), CarSettings::default());
    (heavy.mass_kg, heavy.size_m.z) = (4800.0, 6.0);
    let lorry = Car::new(heavy.clone()).unwrap().colliding_with("car", &light).unwrap();
    let car = Car::default().colliding_with("lorry", &heavy).unwrap();
    let motion = lorry.parked([0.0, 0.0, 5.2], 0.0).with_velocity(FORWARD * 20.0);
    let mut lorry = Rig::new(lorry, motion, floor_with(&[]));
    let mut car = Rig::new(car.clone(), car.parked([0.0; 3], 0.0), floor_with(&[]));
    for _ in 0..6 {
        lorry.sandbox.set_body(EntityId::from_bits(1), "car", car.body());
        car.sandbox.set_body(EntityId::from_bits(2), "lorry", lorry.body());
        [&mut lorry, &mut car].into_iter().for_each(|rig| rig.tick(pedal(0.0)));
    }
    assert_near(-lorry.body().velocity.z, 15.85, 0.2);
    assert_near(-car.body().velocity.z, 15.85, 0.6);
}

#[test]
fn a_car_that_is_rammed_against_a_wall_goes_through_neither() {
    let mut traffic = Traffic::new(&sheet(), &[([0.0; 3], 0.0, 45.0), ([0.0, 0.0, -19.0], 90.0, 0.0)]);
    let nearest_m =
        -traffic.most(4.0, &[pedal(1.0), pedal(0.0)], |cars| cars[1].position.z - cars[0].position.z);
    assert!(nearest_m > 2.0 && traffic.0[1].position().z > -19.2, "{nearest_m} m, {:?}", traffic.bodies());
    assert!(traffic.0.iter().all(|rig| rig.tilt_deg() < 10.0), "{:?}", traffic.bodies());
}

#[test]
fn a_car_pushes_an_idle_one_along() {
    let mut traffic = Traffic::new(&floor_with(&[]), &[([0.0, 0.0, 4.3], 0.0, 0.0), ([0.0; 3], 0.0, 0.0)]);
    let overlap_m = traffic
        .most(4.0, &[pedal(1.0), pedal(0.0)], |cars| 4.2 - cars[0].position.distance(cars[1].position));
    assert!(
        overlap_m < 0.06 && traffic.0[1].state().speed_mps() > 9.0,
        "{overlap_m} m, {:?}",
        traffic.bodies()
    );
}

#[test]
fn a_queue_that_pushes_against_a_wall_comes_to_rest() {
    let places = [0, 1, 2, 3].map(|index| ([0.0, 0.0, -17.5 + 4.4 * f64::from(index)], 0.0, 0.0));
    let (mut traffic, inputs) = (Traffic::new(&sheet(), &places), [pedal(0.5); 4]);
    let overlap_m = traffic.most(5.0, &inputs, |cars| 4.2 - cars[0].position.distance(cars[1].position));
    let fastest_mps = traffic.most(1.0, &inputs, |cars| cars.iter().map(|car| car.velocity.length()).sum());
    assert!(overlap_m < 0.15 && fastest_mps < 0.02, "{overlap_m} m, {fastest_mps} m/s");
}

#[test]
fn a_car_that_is_spawned_in_another_or_on_it_ends_beside_it() {
    for height_m in [0.0, 2.0] {
        let mut traffic =
            Traffic::new(&floor_with(&[]), &[([0.0; 3], 0.0, 0.0), ([0.01, height_m, 0.0], 0.0, 0.0)]);
        let fastest_mps = traffic.most(8.0, &[pedal(0.0); 2], |cars| cars[0].velocity.length());
        let [one, other] = [0, 1].map(|index| traffic.0[index].position());
        assert!(fastest_mps < 3.0 && (1.7..5.0).contains(&one.distance(other)), "{one:?} {other:?}");
        assert!(traffic.0.iter().all(|rig| rig.tilt_deg() < 2.0), "{:?}", traffic.bodies());
    }
}

#[test]
fn cars_that_are_not_solid_pass_through_each_other() {
    let mut settings = CarSettings::default();
    settings.solid = false;
    let ghost = Car::new(settings).unwrap();
    let rig = |z_m| Rig::new(ghost.clone(), ghost.parked([0.0, 0.0, z_m], 0.0), floor_with(&[]));
    let mut traffic = Traffic(vec![rig(0.0), rig(6.0)]);
    assert_eq!(traffic.most(2.0, &[pedal(0.0), pedal(1.0)], |cars| cars[0].velocity.length()), 0.0);
    assert!(traffic.0[1].position().z < -6.0);
}
