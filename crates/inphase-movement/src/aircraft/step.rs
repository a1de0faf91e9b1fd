//! One tick of an aircraft: sum the loads and integrate a rigid body, in short sub-steps.

use inphase::{Body, Vec3};

use super::aero::{Airflow, Load};
use super::ground::flexed;
use super::{Aircraft, AircraftAux, AircraftCue, AircraftInput, AircraftState, Controls};
use crate::collision::{Scene, Surroundings};
use crate::maths::{FORWARD, GRAVITY_MPS2};

/// Short enough for the gear's springs and for roll damping in a dive. It divides the usual tick rates.
const SUB_STEP_RATE_HZ: f64 = 120.0;
/// Bounds the work in one step. A step of more than a second loses the rest of its time.
const MAX_STEP_S: f64 = 1.0;
/// Far beyond any flight, and low enough that the sub-steps stay stable whatever throws the aircraft.
const MAX_SPEED_MPS: f64 = 300.0;
const MAX_SPIN_RAD_PER_S: f64 = 12.0;
const MAX_ACCELERATION: f64 = 1000.0;
/// A gentler touch of the hull is sliding on the belly, and raises no cue.
const CRASH_SPEED_MPS: f64 = 3.0;
/// Slower than this on the ground, in metres or radians a second, is at rest. It then costs no bytes.
const REST_RATE: f64 = 1e-5;

impl Aircraft {
    pub(super) fn advance_among(
        &self,
        state: &mut AircraftState,
        input: AircraftInput,
        aux: &AircraftAux,
        surroundings: Surroundings<'_>,
        dt_s: f64,
    ) -> Vec<AircraftCue> {
        let mut cues = Vec::new();
        if !dt_s.is_finite() || dt_s <= 0.0 {
            return cues;
        }
        let dt_s = dt_s.min(MAX_STEP_S);
        let input = aux.autopilot.map_or(input, |autopilot| autopilot.fly(self, state, aux, input));
        let scene = Scene::new(surroundings, None);
        let ground = self.settings.is_near_ground(&scene, state.body, dt_s).then_some(&scene);
        let far_end = aux.tether.and_then(|tether| surroundings.pose(tether.other));
        // A tick is a whole number of nanoseconds, so it may be a hair over a whole number of sub-steps.
        let count = (dt_s * SUB_STEP_RATE_HZ - 1e-3).ceil().max(1.0);
        for index in 0..count as u32 {
            let (at_s, dt_s) = (f64::from(index) * dt_s / count, dt_s / count);
            let far_end =
                far_end.filter(|_| !cues.contains(&AircraftCue::RopeBroke)).map(|body| body.after(at_s));
            self.move_controls(state, input.controls(), aux, dt_s);
            let mut load = self.flight_load(state, aux);
            load += rope_load(state, aux, far_end, &mut cues);
            load += self.ground_load(state, ground, at_s, dt_s, &mut cues);
            self.accelerate(state, load, dt_s);
            self.travel(state, ground, at_s, dt_s, &mut cues);
        }
        cues
    }

    fn move_controls(&self, state: &mut AircraftState, mut wanted: Controls, aux: &AircraftAux, dt_s: f64) {
        if state.on_ground && state.controls.gear == 1.0 {
            wanted.gear = 1.0;
        }
        state.controls.move_towards(wanted, dt_s);
        let wanted_power = if aux.engine_off { 0.0 } else { wanted.throttle };
        let change = (wanted_power - state.power_share) * dt_s / (self.settings.spool_s + dt_s);
        state.power_share = (state.power_share + change).clamp(0.0, 1.0);
    }

    fn flight_load(&self, state: &AircraftState, aux: &AircraftAux) -> Load {
        let air = Airflow::new(state.body, aux.wind, self.settings.up);
        let mut load = self.settings.air_load(air, state.controls);
        load.force += FORWARD * (state.power_share * self.settings.full_thrust_n(air));
        load += Load::at(aux.force_point, state.body.rotation.inverse() * aux.force_n);
        load
    }

    fn ground_load(
        &self,
        state: &mut AircraftState,
        ground: Option<&Scene<'_>>,
        at_s: f64,
        dt_s: f64,
        cues: &mut Vec<AircraftCue>,
    ) -> Load {
        let support = ground.and_then(|scene| self.settings.support(scene, state, at_s));
        match (&support, state.on_ground) {
            (Some(support), false) => {
                let speed_mps = -(state.body.rotation * support.ground_velocity).dot(self.settings.up);
                cues.push(AircraftCue::TouchedDown { speed_mps: speed_mps.max(0.0) });
            }
            (None, true) => cues.push(AircraftCue::LiftedOff),
            _ => {}
        }
        state.on_ground = support.is_some();
        state.tyre_flex =
            support.as_ref().map_or(Vec3::ZERO, |on| flexed(state.tyre_flex, on.ground_velocity, dt_s));
        support.map_or(Load::default(), |support| support.load)
    }

    /// Newton's and Euler's equations.
    fn accelerate(&self, state: &mut AircraftState, load: Load, dt_s: f64) {
        let (settings, body) = (&self.settings, &mut state.body);
        let (spin, inertia) = (body.rotation.inverse() * body.spin, settings.inertia_kg_m2);
        let momentum = Vec3::new(spin.x * inertia.x, spin.y * inertia.y, spin.z * inertia.z);
        let moment = load.moment - spin.cross(momentum);
        let angular = Vec3::new(moment.x / inertia.x, moment.y / inertia.y, moment.z / inertia.z);
        state.acceleration =
            bounded(body.rotation * load.force / settings.mass_kg - settings.up * GRAVITY_MPS2);
        state.angular_acceleration = bounded(body.rotation * angular);
        body.velocity = (body.velocity + state.acceleration * dt_s).clamp_length_max(MAX_SPEED_MPS);
        body.spin = (body.spin + state.angular_acceleration * dt_s).clamp_length_max(MAX_SPIN_RAD_PER_S);
        if state.on_ground && body.velocity.length() < REST_RATE && body.spin.length() < REST_RATE {
            (body.velocity, body.spin) = (Vec3::ZERO, Vec3::ZERO);
        }
    }

    fn travel(
        &self,
        state: &mut AircraftState,
        ground: Option<&Scene<'_>>,
        at_s: f64,
        dt_s: f64,
        cues: &mut Vec<AircraftCue>,
    ) {
        let body = &mut state.body;
        if body.spin != Vec3::ZERO {
            body.rotation = body.rotation.turned_by(body.spin * dt_s).normalize();
        }
        let Some(scene) = ground else {
            // By the mean velocity, so that positions agree with the rates that viewers predict from.
            body.position += (body.velocity - state.acceleration * (dt_s / 2.0)) * dt_s;
            return;
        };
        let impact_mps = self.settings.move_hull(scene, body, at_s..at_s + dt_s);
        cues.extend(
            impact_mps
                .filter(|&speed| speed > CRASH_SPEED_MPS)
                .map(|speed_mps| AircraftCue::Crashed { speed_mps }),
        );
    }
}

fn rope_load(
    state: &mut AircraftState,
    aux: &AircraftAux,
    far_end: Option<Body>,
    cues: &mut Vec<AircraftCue>,
) -> Load {
    state.rope_pull_n = Vec3::ZERO;
    let Some((tether, far_end)) = aux.tether.zip(far_end) else { return Load::default() };
    let pull = tether.pull(state.body, far_end);
    if !pull.is_finite() || tether.breaking_force_n.is_some_and(|limit_n| pull.length() > limit_n) {
        cues.push(AircraftCue::RopeBroke);
        return Load::default();
    }
    state.rope_pull_n = pull;
    Load::at(tether.hook, state.body.rotation.inverse() * pull)
}

/// Aux can come from a former owner, so an outside force is not trusted to be a number.
fn bounded(acceleration: Vec3) -> Vec3 {
    if acceleration.is_finite() { acceleration.clamp_length_max(MAX_ACCELERATION) } else { Vec3::ZERO }
}
