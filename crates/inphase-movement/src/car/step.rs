//! One tick of a car: meet other cars, then in short sub-steps find the ground, solve the tyres and move.

use std::ops::Range;

use inphase::{EntityId, Vec3};

use super::hull::Contacts;
use super::solver::{Kick, solve};
use super::state::{MAX_AIRBORNE_S, MAX_SPEED_MPS};
use super::traffic::{Jostle, Neighbour};
use super::wheels::Wheels;
use super::{CarAux, CarCue, CarSettings, CarState};
use crate::collision::Scene;
use crate::maths::{GRAVITY_MPS2, towards};

/// Short enough for the stiffest springs that the settings allow. It divides the usual tick rates.
const SUB_STEP_RATE_HZ: f64 = 120.0;
/// Bounds the work in one step. A step of more than a second loses the rest of its time.
const MAX_STEP_S: f64 = 1.0;
const MAX_SPIN_RAD_PER_S: f64 = 12.0;
/// Slower than this on the ground, in metres or radians a second, is at rest. It then costs no bytes.
const REST_RATE: f64 = 1e-3;
/// A gentler touch is a nudge, and raises no cue.
const CRASH_SPEED_MPS: f64 = 3.0;
/// How fast a crash is forgotten. Until then only a harder one raises a cue.
const CRASH_FADE_MPS2: f64 = 40.0;
/// A shorter flight is a bump, and its end raises no cue.
const JUMP_S: f64 = 0.2;

/// A car in the course of one step.
pub(super) struct Drive<'a> {
    pub settings: &'a CarSettings,
    pub aux: CarAux,
    pub scene: &'a Scene<'a>,
    pub state: &'a mut CarState,
    pub cues: Vec<CarCue>,
}

impl Drive<'_> {
    pub fn run(mut self, neighbours: &[Neighbour], dt_s: f64) -> Vec<CarCue> {
        if !dt_s.is_finite() || dt_s <= 0.0 {
            return self.cues;
        }
        let dt_s = dt_s.min(MAX_STEP_S);
        self.state.bound();
        self.state.crash_mps = towards(self.state.crash_mps, 0.0, CRASH_FADE_MPS2 * dt_s);
        let (chassis, body) = (self.settings.chassis(), self.state.body);
        let jostle = Jostle::find(chassis, body, neighbours, &mut self.state.impacts, dt_s);
        jostle.hit.apply_to(&mut self.state.body);
        if let Some((speed_mps, other)) = jostle.hardest {
            self.note_hit(speed_mps, Some(other));
        }
        // A tick is a whole number of nanoseconds, so it may be a hair over a whole number of sub-steps.
        let count = (dt_s * SUB_STEP_RATE_HZ - 1e-3).ceil().max(1.0);
        for index in (0..count as u32).map(f64::from) {
            let during = index * dt_s / count..(index + 1.0) * dt_s / count;
            self.sub_step(during, jostle.lean.times(1.0 / count), jostle.hardest.is_some());
        }
        self.cues
    }

    fn sub_step(&mut self, during: Range<f64>, lean: Kick, is_jostled: bool) {
        let (settings, chassis, dt_s) = (self.settings, self.settings.chassis(), during.end - during.start);
        let wheels = Wheels::find(settings, self.scene, self.state.body, during.start);
        let contacts = Contacts::find(chassis, self.scene, self.state.body, during.start);
        self.follow_ground(&wheels, dt_s);
        if let Some((speed_mps, other)) = contacts.hardest() {
            self.note_hit(speed_mps, other);
        }

        let state = &mut *self.state;
        let is_supported = state.is_on_ground() || !contacts.is_empty();
        self.cues.extend(settings.balance(state, is_supported || is_jostled, dt_s));
        let mut constraints = Vec::with_capacity(8);
        state.skid = wheels.grip(settings, state, self.aux, dt_s, &mut constraints);
        let body = &mut state.body;
        contacts.constrain(chassis, body, state.input.throttle(), dt_s, &mut constraints);
        body.velocity -= settings.up * (GRAVITY_MPS2 * dt_s);
        lean.apply_to(body);
        wheels.bear(settings, body, dt_s);
        solve(body, &constraints);

        // Turning is not swept, so no corner may turn further in a sub-step than the hull is thick.
        let safe_rad_per_s = 2.0 * chassis.rounding_m() / chassis.size_m.length() * 0.8 * SUB_STEP_RATE_HZ;
        body.spin = body.spin.clamp_length_max(MAX_SPIN_RAD_PER_S.min(safe_rad_per_s));
        body.velocity = body.velocity.clamp_length_max(MAX_SPEED_MPS);
        if is_supported && body.velocity.length() < REST_RATE && body.spin.length() < REST_RATE {
            (body.velocity, body.spin) = (Vec3::ZERO, Vec3::ZERO);
        }
        chassis.travel(self.scene, body, contacts.nudge(), during);
        if body.spin != Vec3::ZERO {
            body.rotation = body.rotation.turned_by(body.spin * dt_s).normalize();
        }
    }

    /// Notes what the wheels have found, and steers by it.
    fn follow_ground(&mut self, wheels: &Wheels, dt_s: f64) {
        let (state, ground_velocity) = (&mut *self.state, wheels.ground_velocity());
        let mut rear_axle = state.body.at_offset(Vec3::Z * (self.settings.wheelbase_m / 2.0));
        rear_axle.velocity -= ground_velocity.unwrap_or_default();
        self.settings.steer(state, self.aux, rear_axle.body_velocity(), dt_s);
        state.compression = wheels.compression;
        if ground_velocity.is_none() {
            state.airborne_s = (state.airborne_s + dt_s).min(MAX_AIRBORNE_S);
            return;
        }
        state.speed_mps = -rear_axle.body_velocity().z;
        if std::mem::take(&mut state.airborne_s) > JUMP_S {
            self.cues.push(CarCue::Landed { speed_mps: wheels.sinking_mps() });
        }
    }

    fn note_hit(&mut self, speed_mps: f64, other: Option<EntityId>) {
        if speed_mps > self.state.crash_mps + CRASH_SPEED_MPS {
            self.state.crash_mps = speed_mps;
            self.cues.push(CarCue::Crashed { speed_mps, other });
        }
    }
}
