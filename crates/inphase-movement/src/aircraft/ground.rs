//! Wheels, skids and the hull against the level.
//!
//! Each wheel and skid is a damped spring, sized from the aircraft's weight and inertia so that it is stable at the
//! sub-step without tuning.

use std::ops::Range;

use inphase::{Body, Vec3};

use super::aero::Load;
use super::{AircraftSettings, AircraftState};
use crate::collision::{Capsule, Scene, Touch};
use crate::maths::{FORWARD, across};

/// The natural frequency of a spring under its share of the mass. The gear settles by about 6 cm.
const SPRING_RAD_PER_S: f64 = 14.0;
/// Near critical, so that a landing does not bounce.
const DAMPING_RATIO: f64 = 0.8;
/// Contact is found with a small ball, since a sweep needs some thickness.
const PROBE_RADIUS_M: f64 = 0.05;
// Friction coefficients, as on dry tarmac.
const ROLLING_FRICTION: f64 = 0.02;
const BRAKING_FRICTION: f64 = 0.5;
const SIDE_FRICTION: f64 = 0.7;
const SKID_FRICTION: f64 = 0.6;
/// Friction is whole at this sliding speed. Any sharper, and it would reverse the slide within one sub-step.
const FULL_SLIP_MPS: f64 = 0.4;
/// Friction is whole at this stretch of the tyres, too.
const FULL_FLEX_M: f64 = 0.03;
/// The nose wheel's angle at full rudder, at rest. It halves at `STEERING_FADE_MPS`, to keep a fast roll upright.
const MAX_STEERING_RAD: f64 = 0.5;
const STEERING_FADE_MPS: f64 = 6.0;
/// The hull stops this far from what it hits, so that rounding never starts a sweep inside it.
const HULL_GAP_M: f64 = 1e-3;

/// What the ground does in one sub-step.
pub(super) struct Support {
    pub load: Load,
    /// The velocity over the ground, in body axes.
    pub ground_velocity: Vec3,
}

impl AircraftSettings {
    /// Whether anything is near enough to touch during a step. In flight this is the only query.
    pub(super) fn is_near_ground(&self, scene: &Scene<'_>, body: Body, dt_s: f64) -> bool {
        let reach_m =
            self.wheels.iter().chain(&self.skids).fold(self.hull_radius_m, |far, at| far.max(at.length()));
        let ball = Capsule::ball(body.position, reach_m + PROBE_RADIUS_M);
        scene.overlap(ball, 0.0).is_some() || scene.sweep(ball, body.velocity * dt_s, 0.0..dt_s).is_some()
    }

    pub(super) fn support(&self, scene: &Scene<'_>, state: &AircraftState, at_s: f64) -> Option<Support> {
        let (body, to_body) = (state.body, state.body.rotation.inverse());
        let wheels = if state.controls.gear == 1.0 { &self.wheels[..] } else { &[] };
        let wheels = wheels.iter().map(|&wheel| (Vec3 { y: 0.0, ..wheel }, wheel, true));
        let skids = self.skids.iter().map(|&skid| (Vec3::ZERO, skid, false));
        let mut support: Option<Support> = None;
        for (root, tip, is_wheel) in wheels.chain(skids) {
            let reach = body.rotation * (tip - root - (tip - root).normalize_or_zero() * PROBE_RADIUS_M);
            let probe = Capsule::ball(body.at_offset(root).position, PROBE_RADIUS_M);
            let Some(touch) = scene.sweep(probe, reach, at_s..at_s) else { continue };
            let contact = Contact {
                point: to_body * (touch.point - body.position),
                normal: to_body * touch.normal,
                depth_m: (1.0 - touch.fraction) * -reach.dot(touch.normal),
                velocity: to_body
                    * (body.velocity + body.spin.cross(touch.point - body.position) - touch.velocity),
            };
            let friction = if is_wheel { contact.tyre_friction(state) } else { contact.skid_friction() };
            let force = (contact.normal + friction) * self.spring_force_n(&contact);
            let ground_velocity = to_body * (body.velocity - touch.velocity);
            support.get_or_insert(Support { load: Load::default(), ground_velocity }).load +=
                Load::at(contact.point, force);
        }
        support
    }

    fn spring_force_n(&self, contact: &Contact) -> f64 {
        // The mass that a push at this point feels, which at a wing tip is a small part of the whole.
        let (arm, inertia) = (contact.point.cross(contact.normal), self.inertia_kg_m2);
        let yielding = arm.x * arm.x / inertia.x + arm.y * arm.y / inertia.y + arm.z * arm.z / inertia.z;
        let mass_kg = 1.0 / (2.0 / self.mass_kg + yielding);
        let sinking_mps = -contact.velocity.dot(contact.normal);
        let spring = SPRING_RAD_PER_S * contact.depth_m + 2.0 * DAMPING_RATIO * sinking_mps;
        (mass_kg * SPRING_RAD_PER_S * spring).max(0.0)
    }

    /// Moves the centre of gravity over a sub-step. Returns the speed at which the hull hit something, if it did.
    pub(super) fn move_hull(&self, scene: &Scene<'_>, body: &mut Body, during: Range<f64>) -> Option<f64> {
        let dt_s = during.end - during.start;
        let hull = Capsule::ball(body.position, self.hull_radius_m);
        let Some(Touch { fraction, normal, velocity: surface, .. }) =
            scene.sweep(hull, body.velocity * dt_s, during)
        else {
            body.position += body.velocity * dt_s;
            return None;
        };
        let impact_mps = (surface - body.velocity).dot(normal).max(0.0);
        let sliding = across(body.velocity - surface, normal);
        let after = surface + sliding - sliding.clamp_length_max(SKID_FRICTION * impact_mps);
        body.position += body.velocity * (dt_s * fraction) + normal * HULL_GAP_M;
        // The slide is swept too, or it could cut through the other side of a corner.
        let (hull, rest) =
            (Capsule::ball(body.position, self.hull_radius_m), after * (dt_s * (1.0 - fraction)));
        let free = scene.sweep(hull, rest - surface * (dt_s * (1.0 - fraction)), 0.0..0.0).is_none();
        body.position += if free { rest } else { surface * (dt_s * (1.0 - fraction)) };
        body.velocity = after;
        Some(impact_mps)
    }
}

/// The tyres' stretch after moving over the ground for a sub-step.
pub(super) fn flexed(tyre_flex: Vec3, ground_velocity: Vec3, dt_s: f64) -> Vec3 {
    let flex = tyre_flex + ground_velocity * dt_s;
    // Rolling lays down fresh tread, which lets the sideways stretch go.
    let sideways = flex.x / (1.0 + ground_velocity.z.abs() * dt_s / FULL_FLEX_M);
    Vec3::new(sideways.clamp(-FULL_FLEX_M, FULL_FLEX_M), 0.0, flex.z.clamp(-FULL_FLEX_M, FULL_FLEX_M))
}

/// In body axes.
struct Contact {
    point: Vec3,
    normal: Vec3,
    depth_m: f64,
    /// Of the point, over the ground.
    velocity: Vec3,
}

impl Contact {
    /// For each newton of load.
    fn tyre_friction(&self, state: &AircraftState) -> Vec3 {
        let steers = self.point.z < 0.0;
        let fade = 1.0 + self.velocity.length() / STEERING_FADE_MPS;
        let steering_rad = if steers { state.controls.rudder * MAX_STEERING_RAD / fade } else { 0.0 };
        let (sine, cosine) = libm::sincos(steering_rad);
        let rolling = across(FORWARD * cosine + Vec3::X * sine, self.normal).normalize_or_zero();
        let sideways = rolling.cross(self.normal);
        let slip = self.velocity / FULL_SLIP_MPS + state.tyre_flex / FULL_FLEX_M;
        let along = ROLLING_FRICTION + BRAKING_FRICTION * state.controls.wheel_brakes;
        -rolling * (along * slip.dot(rolling).clamp(-1.0, 1.0))
            - sideways * (SIDE_FRICTION * slip.dot(sideways).clamp(-1.0, 1.0))
    }

    fn skid_friction(&self) -> Vec3 {
        (across(self.velocity, self.normal) / FULL_SLIP_MPS).clamp_length_max(1.0) * -SKID_FRICTION
    }
}
