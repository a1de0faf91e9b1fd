//! The demo's own flight: the ready-made light plane, weaving on its autopilot through gusts.

use inphase::Vec3;
use inphase::model::Sandbox;
use inphase_lab::MotionTrace;
use inphase_movement::{Aircraft, AircraftInput, Autopilot, Controls, Level};

const TICK_RATE_HZ: u32 = 60;
const SPEED_MPS: f64 = 60.0;
const HEIGHT_M: f64 = 1000.0;

/// It is flown beforehand, so that every scene has the same flight and knows the truth to score against.
pub fn fly(seconds: f64) -> MotionTrace {
    let (aircraft, rate_hz) = (Aircraft::default(), f64::from(TICK_RATE_HZ));
    let start = aircraft.in_flight(Vec3::Y * HEIGHT_M, 0.0, SPEED_MPS, 0.0);
    let mut sandbox = Sandbox::new(aircraft, start, rate_hz);
    let (levers, sky) = (AircraftInput::default().with_gear_up(true), Level::default());
    let mut controls = Vec::new();
    let flight = MotionTrace::record(seconds, TICK_RATE_HZ, |t_s| {
        sandbox.edit(|_, aux| (aux.autopilot, aux.wind) = (Some(weave(t_s)), gust(t_s)));
        sandbox.step(&levers, &sky);
        controls.push(sandbox.state().controls);
        sandbox.motion()
    });
    let controls_at = |t_s: f64| -> Controls { controls[(t_s * rate_hz).round() as usize] };
    flight
        .with_signal("elevator", |t_s| controls_at(t_s).elevator)
        .with_signal("aileron", |t_s| controls_at(t_s).aileron)
        .with_signal("rudder", |t_s| controls_at(t_s).rudder)
        .with_signal("throttle", |t_s| controls_at(t_s).throttle)
}

/// Banks 40 degrees each way in turn, while it climbs and dives.
fn weave(t_s: f64) -> Autopilot {
    Autopilot::new(SPEED_MPS, HEIGHT_M + 15.0 * (0.3 * t_s).sin(), 0.7 * (0.5 * t_s).sin())
}

/// The periods share no factor, so the air never repeats.
fn gust(t_s: f64) -> Vec3 {
    Vec3::new((1.3 * t_s).sin(), 0.7 * (1.9 * t_s).sin() + 0.2 * (4.7 * t_s).sin(), (0.7 * t_s).sin())
}
