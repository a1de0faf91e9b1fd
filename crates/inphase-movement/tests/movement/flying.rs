//! The aircraft in the air.

use inphase::model::Sandbox;
use inphase::{Quat, Vec3};
use inphase_movement::*;

use crate::support::*;

const HEIGHT_M: f64 = 1000.0;

fn clean() -> AircraftInput {
    AircraftInput::default().with_gear_up(true)
}

fn flying(aircraft: Aircraft, speed_mps: f64) -> Rig<Aircraft> {
    let motion = aircraft.in_flight([0.0, HEIGHT_M, 0.0], 0.0, speed_mps, 0.0);
    Rig::new(aircraft, motion, Geometry::new())
}

/// Eases the stick back with the throttle closed, and returns the speed at which the wing stalls under 1 g.
fn stalling_speed_mps(aircraft: Aircraft, levers: AircraftInput) -> f64 {
    let mut rig = flying(aircraft, 40.0);
    for tick in 0..ticks(100.0) {
        rig.tick(levers.with_stick(tick as f64 / ticks(100.0) as f64, 0.0, 0.0));
        let gauges = rig.gauges();
        if gauges.stalled {
            return gauges.airspeed_mps / gauges.load_factor.sqrt();
        }
    }
    panic!("it never stalled");
}

#[test]
fn the_autopilot_reaches_and_holds_a_speed_height_and_bank() {
    for (speed_mps, climb_m, bank_deg) in
        [(60.0, 0.0, 30.0), (35.0, 80.0, -20.0), (50.0, -100.0, 55.0), (65.0, 0.0, 0.0)]
    {
        let mut rig = flying(Aircraft::default(), 50.0);
        rig.engage(Some(Autopilot::new(speed_mps, HEIGHT_M + climb_m, f64::to_radians(bank_deg))));
        rig.run(60.0, clean());
        let (gauges, heading_rad) = (rig.gauges(), rig.gauges().heading_rad);
        assert_near(gauges.airspeed_mps, speed_mps, 0.3);
        assert_near(gauges.height_m, HEIGHT_M + climb_m, 1.0);
        assert_near(gauges.bank_rad.to_degrees(), bank_deg, 1.0);
        assert_near(gauges.load_factor, 1.0 / libm::cos(gauges.bank_rad), 0.05);
        rig.run(1.0, clean());
        let turned_rad = libm::sin(rig.gauges().heading_rad - heading_rad);
        assert_near(turned_rad, libm::sin(9.81 * libm::tan(gauges.bank_rad) / speed_mps), 0.01);
    }
}

#[test]
fn an_aircraft_spawned_in_a_turn_carries_on_with_its_controls_untouched() {
    let aircraft = Aircraft::default();
    let motion = aircraft.in_flight([0.0, HEIGHT_M, 0.0], 1.0, 60.0, 0.5);
    let mut rig = Rig::new(aircraft, motion, Geometry::new());
    assert_near(rig.gauges().heading_rad, 1.0, 0.01);
    rig.run(5.0, rig.state().controls.to_input());
    assert_near(rig.gauges().airspeed_mps, 60.0, 0.3);
    assert_near(rig.gauges().height_m, HEIGHT_M, 1.0);
    assert_near(rig.gauges().bank_rad, 0.5, 0.03);
}

#[test]
fn each_control_turns_it_the_right_way() {
    for (stick, axis) in [([0.3, 0.0, 0.0], Vec3::X), ([0.0, 0.5, 0.0], FORWARD), ([0.0, 0.0, 1.0], -Vec3::Y)]
    {
        let mut rig = flying(Aircraft::default(), 50.0);
        rig.run(0.4, clean().with_stick(stick[0], stick[1], stick[2]));
        assert!(rig.state().body.spin.dot(axis) > 0.2, "{:?}", rig.state().body.spin);
    }
}

#[test]
fn hands_off_it_settles_at_the_speed_that_it_is_trimmed_for() {
    for (trim, expected_mps) in [(0.0, 53.0), (0.3, 44.0), (0.8, 35.0)] {
        let (mut rig, input) =
            (flying(Aircraft::default(), 48.0), clean().with_throttle(0.4).with_trim(trim));
        let mut speed_range_mps = |seconds| {
            (0..ticks(seconds)).fold((f64::MAX, 0f64), |(low, high), _| {
                rig.tick(input);
                (low.min(rig.gauges().airspeed_mps), high.max(rig.gauges().airspeed_mps))
            })
        };
        let (early, late) = (speed_range_mps(200.0), speed_range_mps(30.0));
        assert!(late.1 - late.0 < (early.1 - early.0) / 5.0, "the phugoid went from {early:?} to {late:?}");
        assert_near(f64::midpoint(late.0, late.1), expected_mps, 2.0);
    }
}

#[test]
fn a_sideslip_dies_away() {
    for aircraft in [Aircraft::default(), Aircraft::glider()] {
        let mut rig = flying(aircraft, 35.0);
        rig.sandbox.edit(|state, _| state.body.velocity.x += 5.0);
        rig.run(8.0, rig.state().controls.to_input());
        let body = rig.state().body;
        assert_near((body.rotation.inverse() * body.velocity).x, 0.0, 0.3);
    }
}

#[test]
fn it_stalls_at_its_stated_speed_and_slower_with_flaps() {
    assert_near(stalling_speed_mps(Aircraft::default(), clean()), 26.0, 1.5);
    assert_near(stalling_speed_mps(Aircraft::default(), clean().with_flaps(1.0)), 22.0, 1.5);
    assert_near(stalling_speed_mps(Aircraft::glider(), clean()), 19.0, 1.5);
}

#[test]
fn a_stall_loses_height_and_ends_when_the_stick_is_released() {
    let mut rig = flying(Aircraft::default(), 28.0);
    rig.run(10.0, clean().with_stick(1.0, 0.0, 0.0));
    assert!(
        rig.signal("stalled") == Some(1.0) && rig.gauges().height_m < HEIGHT_M - 100.0,
        "{:?}",
        rig.gauges()
    );
    rig.run(3.0, clean());
    assert!(!rig.gauges().stalled);
    rig.engage(Some(Autopilot::new(45.0, 800.0, 0.0)));
    rig.run(60.0, clean());
    assert_near(rig.gauges().height_m, 800.0, 2.0);
}

#[test]
fn the_engine_spools_up_and_stops() {
    let mut rig = flying(Aircraft::default(), 0.0);
    assert_eq!(rig.signal("rpm"), Some(700.0));
    rig.run(0.8, clean().with_throttle(1.0));
    assert_near(rig.state().power_share, 0.63, 0.01);
    rig.sandbox.edit(|_, aux| aux.engine_off = true);
    rig.run(8.0, clean().with_throttle(1.0));
    assert_near(rig.gauges().rpm, 0.0, 1.0);
}

#[test]
fn the_glider_glides_far_and_steeply_with_its_airbrake() {
    for (airbrake, expected, tolerance) in [(0.0, 35.0, 2.0), (1.0, 9.0, 1.0)] {
        let mut rig = flying(Aircraft::glider(), 27.0);
        rig.engage(Some(Autopilot::new(27.0, HEIGHT_M, 0.0)));
        rig.run(60.0, clean().with_airbrake(airbrake));
        assert_near(rig.gauges().airspeed_mps, 27.0, 0.3);
        assert_near(rig.gauges().airspeed_mps / -rig.gauges().climb_mps, expected, tolerance);
    }
}

#[test]
fn wind_carries_it_and_an_outside_force_pushes_it() {
    let mut rig = flying(Aircraft::default(), 50.0);
    rig.engage(Some(Autopilot::new(50.0, HEIGHT_M, 0.0)));
    rig.sandbox.edit(|_, aux| aux.wind = Vec3::Z * 10.0);
    rig.run(60.0, clean());
    assert_near(rig.state().body.velocity.z, -40.0, 0.3);
    rig.engage(None);
    rig.sandbox.edit(|_, aux| aux.force_n = FORWARD * 5000.0);
    rig.run(0.2, rig.state().controls.to_input());
    assert_near(rig.gauges().airspeed_mps, 51.0, 0.3);
}

#[test]
fn it_flies_alike_with_any_up_and_at_any_tick_rate() {
    let fly = |turn: Quat, rate_hz: f64| {
        let mut settings = AircraftSettings::light_plane();
        settings.up = turn * Vec3::Y;
        let aircraft = Aircraft::new(settings).unwrap();
        let motion = aircraft.in_flight(turn * Vec3::Y * HEIGHT_M, 0.0, 50.0, 0.0);
        let mut sandbox = Sandbox::new(aircraft, motion, rate_hz);
        for _ in 0..10 * rate_hz as usize {
            sandbox.step(&clean().with_stick(0.1, 0.1, 0.0).with_throttle(1.0), &Level::default());
        }
        turn.inverse() * sandbox.state().body.position
    };
    let z_up = Quat::from_scaled_axis(Vec3::X * std::f64::consts::FRAC_PI_2);
    assert!(fly(Quat::IDENTITY, 60.0).distance(fly(z_up, 20.0)) < 1e-6);
    assert!(fly(Quat::IDENTITY, 60.0).distance(fly(Quat::IDENTITY, 144.0)) < 0.2);
}

#[test]
fn the_presets_are_valid_and_impossible_settings_are_refused_by_name() {
    assert!(Aircraft::new(AircraftSettings::glider()).is_ok());
    let mut settings = AircraftSettings::light_plane();
    settings.mass_kg = f64::NAN;
    assert_eq!(
        Aircraft::new(settings).unwrap_err().to_string(),
        "mass_kg must be above zero and at most 1e9"
    );
}
