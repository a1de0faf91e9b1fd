//! Springs and tyres.
//!
//! A wheel has no mass: it is a probe that finds the ground, and a damped spring. Its tyre is two constraints. The
//! sideways one is as soft as the wheel is fast, which gives a slip angle on the move and no creep at rest.

use inphase::{Body, Vec3};

use super::driving::Demand;
use super::settings::SAG;
use super::solver::{Constraint, Limit};
use super::{CarAux, CarSettings, CarState};
use crate::collision::{Capsule, Scene};
use crate::maths::{GRAVITY_MPS2, across};

/// The probe's radius as a share of the wheel's. A whole wheel's would reach out of the body, and find walls.
const PROBE_SHARE: f64 = 0.3;
/// A surface whose normal has less than this along the car's up is against the side of the tyre.
const MIN_SQUARENESS: f64 = 0.3;
/// The most that a wheel bears, in shares of its load at rest, so that a kerb at speed does not throw the car.
const MAX_LOAD: f64 = 6.0;
/// The slip, as a tangent, at which a tyre gives all its grip.
const PEAK_SLIP: f64 = 0.1;
/// The trailing tyres grip better, so that at the limit the car runs wide and does not spin.
const TRAILING_GRIP: f64 = 1.25;
/// From this speed in reverse, the front tyres are the trailing ones.
const REVERSING_MPS: f64 = 2.0;
/// Any slower, and a steered wheel gets its whole brake back, to hold the car with.
const EASING_MPS: f64 = 2.0;
/// How much driving or braking takes from a tyre's sideways grip. On a true friction circle it is 1.
const LEADING_COUPLING: f64 = 0.7;
const TRAILING_COUPLING: f64 = 0.3;
/// Tyres push so near the centre of gravity that the hardest turn takes only this share of the inner wheels' load.
const LOAD_TRANSFER: f64 = 0.45;
/// A tyre that slides this much faster than it slips skids fully.
const FULL_SKID_MPS: f64 = 4.0;

/// A wheel that is on the ground.
#[derive(Clone, Copy)]
struct Patch {
    /// The wheel's, in body axes.
    place: Vec3,
    normal: Vec3,
    /// Of the ground.
    velocity: Vec3,
    sinking_mps: f64,
    load_n: f64,
}

/// The four wheels in one sub-step.
pub(super) struct Wheels {
    patches: [Option<Patch>; 4],
    pub compression: [f64; 4],
}

impl Wheels {
    pub fn find(settings: &CarSettings, scene: &Scene<'_>, body: Body, at_s: f64) -> Self {
        let radius_m = (settings.wheel_radius_m * PROBE_SHARE).min(settings.chassis().rounding_m() / 2.0);
        let (up, reach_m) = (body.rotation * Vec3::Y, settings.droop_m() - radius_m);
        let inside = settings.size_m / 2.0 - Vec3::new(radius_m, 0.0, radius_m);
        let mut wheels = Self { patches: [None; 4], compression: [0.0; 4] };
        for (index, place) in settings.wheel_places().into_iter().enumerate() {
            let root = Vec3::new(place.x.clamp(-inside.x, inside.x), 0.0, place.z.clamp(-inside.z, inside.z));
            let root = body.at_offset(root);
            let touch = scene.sweep(Capsule::ball(root.position, radius_m), up * -reach_m, at_s..at_s);
            let Some(touch) = touch.filter(|touch| touch.normal.dot(up) > MIN_SQUARENESS) else { continue };
            let compression = ((1.0 - touch.fraction) * reach_m / settings.suspension_travel_m).min(1.0);
            let sinking_mps = (touch.velocity - root.velocity).dot(touch.normal);
            let load_n = spring_force_n(settings, compression, sinking_mps) * touch.normal.dot(up);
            wheels.compression[index] = compression;
            wheels.patches[index] =
                Some(Patch { place, normal: touch.normal, velocity: touch.velocity, sinking_mps, load_n });
        }
        wheels
    }

    fn patches(&self) -> impl Iterator<Item = &Patch> {
        self.patches.iter().flatten()
    }

    /// The mean velocity of what the wheels are on, or `None` in the air.
    pub fn ground_velocity(&self) -> Option<Vec3> {
        let count = self.patches().count();
        (count > 0).then(|| self.patches().fold(Vec3::ZERO, |sum, patch| sum + patch.velocity) / count as f64)
    }

    pub fn sinking_mps(&self) -> f64 {
        self.patches().fold(0.0, |most, patch| patch.sinking_mps.max(most))
    }

    /// Gives the body the springs' push.
    pub fn bear(&self, settings: &CarSettings, body: &mut Body, dt_s: f64) {
        for patch in self.patches() {
            let axis = settings.chassis().axis(body, body.rotation * patch.place, patch.normal);
            axis.push(body, patch.load_n * dt_s);
        }
    }

    /// Adds the tyres' constraints, and returns how hard the worst of them skids, from 0 to 1.
    pub fn grip(
        &self,
        settings: &CarSettings,
        state: &CarState,
        aux: CarAux,
        dt_s: f64,
        constraints: &mut Vec<Constraint>,
    ) -> f64 {
        let (body, grip) = (&state.body, settings.grip * aux.grip_factor);
        let Demand { drive_mps2, resistance_mps2 } = settings.demand(state, aux);
        let total_load_n: f64 = self.patches().map(|patch| patch.load_n).sum();
        let lever_m = (LOAD_TRANSFER * settings.track_m / 2.0 / grip).min(settings.ride_height_m());
        let mut skid_mps: f64 = 0.0;
        for patch in self.patches().filter(|patch| patch.load_n * grip > 0.0) {
            let rolling = body.rotation * settings.rolling_direction(patch.place, state.steering_rad);
            let rolling = across(rolling, patch.normal).normalize_or_zero();
            let arm = body.rotation * (patch.place - Vec3::Y * lever_m);
            let [along, sideways] = [rolling, rolling.cross(patch.normal)].map(|direction| Constraint {
                axis: settings.chassis().axis(body, arm, direction),
                target_mps: patch.velocity.dot(direction),
                softness: 0.0,
                limit: Limit::Between(0.0, 0.0),
            });
            let [rolling_mps, sliding_mps] =
                [along, sideways].map(|each| (each.axis.speed_mps(body) - each.target_mps).abs());

            let is_rear = patch.place.z > 0.0;
            let is_locked = is_rear && state.input.handbrake();
            let is_trailing = is_rear == (state.speed_mps > -REVERSING_MPS);
            let (bias, coupling) =
                if is_trailing { (TRAILING_GRIP, TRAILING_COUPLING) } else { (1.0, LEADING_COUPLING) };
            let lost = if is_rear { (1.0 - settings.drift_grip) * state.drift } else { 0.0 };
            let grip_ns = patch.load_n * dt_s * grip * bias * (1.0 - lost);
            // Each tyre does as much of the work as it bears of the load.
            let share_kg_s = settings.mass_kg * patch.load_n / total_load_n * dt_s;
            // Braking along a wheel that is steered pulls against the turn, so that wheel is eased.
            let eased =
                if is_rear { 0.0 } else { state.steering_rad.abs() * (rolling_mps / EASING_MPS).min(1.0) };
            let resistance_mps2 = resistance_mps2 * (1.0 - eased);
            let [least_ns, most_ns] = if is_locked {
                [-grip_ns, grip_ns]
            } else {
                [drive_mps2 - resistance_mps2, drive_mps2 + resistance_mps2]
                    .map(|mps2| (mps2 * share_kg_s).max(-grip_ns).min(grip_ns))
            };
            let used_ns = most_ns.max(-least_ns) * coupling;
            let left_ns = (grip_ns * grip_ns - used_ns * used_ns).sqrt();
            constraints.push(Constraint { limit: Limit::Between(least_ns, most_ns), ..along });
            constraints.push(Constraint {
                softness: PEAK_SLIP * rolling_mps / grip_ns.max(1e-9),
                limit: Limit::Between(-left_ns, left_ns),
                ..sideways
            });
            let dragged_mps = if is_locked { rolling_mps } else { 0.0 };
            skid_mps = skid_mps.max(sliding_mps - PEAK_SLIP * rolling_mps).max(dragged_mps);
        }
        (skid_mps / FULL_SKID_MPS).min(1.0)
    }
}

fn spring_force_n(settings: &CarSettings, compression: f64, sinking_mps: f64) -> f64 {
    let natural_rad_per_s = (GRAVITY_MPS2 / (settings.suspension_travel_m * SAG)).sqrt();
    let damping = 2.0 * settings.damping_ratio * natural_rad_per_s * sinking_mps / GRAVITY_MPS2;
    (compression / SAG + damping).clamp(0.0, MAX_LOAD) * settings.mass_kg * GRAVITY_MPS2 / 4.0
}
