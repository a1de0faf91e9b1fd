//! The aircraft on the ground.

use inphase::{Body, EntityId, Motion, Vec3};
use inphase_movement::*;

use crate::support::*;

fn parked(aircraft: Aircraft) -> Rig<Aircraft> {
    let motion = aircraft.parked([0.0; 3], 0.0);
    let mut rig = Rig::new(aircraft, motion, floor_with(&[]));
    rig.run(10.0, AircraftInput::default());
    rig.cues.clear();
    rig
}

fn braking() -> AircraftInput {
    AircraftInput::default().with_wheel_brakes(1.0)
}

#[test]
fn a_parked_aircraft_is_exactly_still_and_keeps_its_gear_down() {
    for aircraft in [Aircraft::default(), Aircraft::glider()] {
        let mut rig = parked(aircraft);
        rig.run(20.0, braking());
        let resting = rig.state().body;
        rig.run(10.0, braking().with_gear_up(true));
        assert_eq!(rig.state().body, resting);
        assert_eq!(rig.signal("gear"), Some(1.0));
        assert_near(rig.gauges().pitch_rad, 0.0, 0.03);
    }
}

#[test]
fn the_brakes_hold_it_against_full_power() {
    let mut rig = parked(Aircraft::default());
    rig.run(20.0, braking().with_throttle(1.0));
    assert_near(rig.position().z, 0.0, 0.15);
}

#[test]
fn the_rudder_steers_it_on_the_ground() {
    let mut rig = parked(Aircraft::default());
    rig.run(8.0, AircraftInput::default().with_throttle(0.2).with_stick(0.0, 0.0, 1.0));
    assert!(rig.gauges().heading_rad > 1.0 && rig.gauges().bank_rad.abs() < 0.1, "{:?}", rig.gauges());
}

#[test]
fn it_takes_off_within_300_metres_and_climbs_away() {
    let (mut rig, full_power) = (parked(Aircraft::default()), AircraftInput::default().with_throttle(1.0));
    for _ in 0..ticks(20.0) {
        let elevator = if rig.gauges().airspeed_mps > 28.0 { 0.5 } else { 0.0 };
        rig.tick(full_power.with_stick(elevator, 0.0, 0.0));
        if rig.position().y > 3.0 {
            break;
        }
    }
    assert_eq!(rig.cues, [AircraftCue::LiftedOff]);
    assert!(rig.position().length() < 300.0, "{:?}", rig.position());
    rig.engage(Some(Autopilot::new(40.0, 200.0, 0.0)));
    rig.run(60.0, full_power.with_gear_up(true));
    assert_near(rig.position().y, 200.0, 1.0);
    assert_eq!((rig.cues.len(), rig.signal("gear")), (1, Some(0.0)));
}

#[test]
fn it_lands_gently_and_brakes_to_a_stop() {
    let aircraft = Aircraft::default();
    let motion = aircraft.in_flight([0.0, 40.0, 0.0], 0.0, 32.0, 0.0);
    let mut rig = Rig::new(aircraft, motion, floor_with(&[]));
    rig.engage(Some(Autopilot::new(28.0, -1.0, 0.0)));
    for _ in 0..ticks(60.0) {
        if !rig.state().is_on_ground() {
            rig.tick(AircraftInput::default().with_flaps(1.0));
        }
    }
    let touchdown = rig.position();
    rig.engage(None);
    rig.run(20.0, braking());
    let [AircraftCue::TouchedDown { speed_mps, .. }] = rig.cues[..] else { panic!("{:?}", rig.cues) };
    assert!(speed_mps < 1.5 && rig.state().body.velocity.length() < 0.01);
    assert!(rig.position().distance(touchdown) < 200.0);
    assert_near(rig.position().y, 1.14, 0.05);
}

#[test]
fn a_dive_into_the_ground_is_a_crash_that_comes_to_rest_above_it() {
    let motion = Motion::new([0.0, 50.0, 0.0], inphase::Quat::from_scaled_axis(Vec3::new(-1.2, 0.0, 0.3)));
    let mut rig = Rig::new(
        Aircraft::default(),
        motion.with_velocity(motion.rotation * FORWARD * 90.0),
        floor_with(&[]),
    );
    for _ in 0..ticks(30.0) {
        rig.tick(braking());
        assert!(rig.position().y > 0.59 && rig.position().y < 50.0);
    }
    assert!(
        rig.cues.iter().any(|cue| matches!(cue, AircraftCue::Crashed { speed_mps, .. } if *speed_mps > 30.0))
    );
    assert!(rig.state().body.velocity.length() < 0.1, "{:?}", rig.state());
}

#[test]
fn it_stays_parked_on_a_moving_carrier() {
    let (aircraft, carrier) = (Aircraft::default(), EntityId::from_bits(1));
    let mut deck = Body { velocity: Vec3::new(2.0, 0.0, -10.0), ..Body::default() };
    let motion = aircraft.parked([0.0; 3], 0.0).with_velocity(deck.velocity);
    let mut rig = Rig::new(aircraft, motion, Geometry::new());
    rig.level.set_base(carrier, floor_with(&[]));
    for _ in 0..ticks(30.0) {
        rig.sandbox.set_body(carrier, "carrier", deck);
        rig.tick(braking());
        deck = deck.after(1.0 / TICK_RATE_HZ);
    }
    let on_deck = rig.state().body.relative_to(deck).position;
    assert!(on_deck.distance(Vec3::Y * 1.14) < 0.1, "{on_deck:?}");
}
