//! A rigid box, and the impulses that tyres and contacts give it, found by projected Gauss-Seidel.
//!
//! Nothing is kept from one solution to the next, so a step depends on the car's state alone.

use inphase::{Body, Vec3};
use serde::{Deserialize, Serialize};

/// Tyres need a few. Two points of one bumper in a crash need the rest, or the first to be solved would turn the car.
pub(super) const MAX_ITERATIONS: usize = 48;
/// An iteration that changes no speed by more than this is the last.
pub(super) const SETTLED_MPS: f64 = 1e-5;

/// A solid box of even density.
#[derive(Clone, Copy, Debug)]
pub(super) struct Chassis {
    pub size_m: Vec3,
    pub mass_kg: f64,
}

impl Chassis {
    /// How `body` answers a push along the unit vector `direction`, at `arm` from its centre. Both are in the world.
    pub fn axis(self, body: &Body, arm: Vec3, direction: Vec3) -> Axis {
        let [x, y, z] = self.size_m.to_array().map(|side_m| self.mass_kg * side_m * side_m / 12.0);
        let lever = arm.cross(direction);
        let local = body.rotation.inverse() * lever;
        let spin = body.rotation * Vec3::new(local.x / (y + z), local.y / (x + z), local.z / (x + y));
        Axis { direction, lever, response: Kick { velocity: direction / self.mass_kg, spin } }
    }
}

/// A change of a body's rates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Kick {
    pub velocity: Vec3,
    pub spin: Vec3,
}

impl Kick {
    pub fn between(before: &Body, after: &Body) -> Self {
        Self { velocity: after.velocity - before.velocity, spin: after.spin - before.spin }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { velocity: self.velocity + other.velocity, spin: self.spin + other.spin }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { velocity: self.velocity * factor, spin: self.spin * factor }
    }

    pub fn apply_to(self, body: &mut Body) {
        body.velocity += self.velocity;
        body.spin += self.spin;
    }
}

/// One direction at one point of a body.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    direction: Vec3,
    lever: Vec3,
    /// To an impulse of one newton-second.
    response: Kick,
}

impl Axis {
    pub fn speed_mps(&self, body: &Body) -> f64 {
        body.velocity.dot(self.direction) + body.spin.dot(self.lever)
    }

    /// The speed that one newton-second adds.
    pub fn inverse_mass(&self) -> f64 {
        self.response.velocity.dot(self.direction) + self.response.spin.dot(self.lever)
    }

    pub fn push(&self, body: &mut Body, impulse_ns: f64) {
        self.response.times(impulse_ns).apply_to(body);
    }
}

/// Asks for a speed along an axis, with a limited impulse.
#[derive(Clone, Copy, Debug)]
pub(super) struct Constraint {
    pub axis: Axis,
    pub target_mps: f64,
    /// How far the speed may miss for each newton-second used. Zero is rigid.
    pub softness: f64,
    pub limit: Limit,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Limit {
    /// The least and the most, in newton-seconds.
    Between(f64, f64),
    /// A share, either way, of the impulse of the constraint at this place in the list.
    Friction { coefficient: f64, normal: usize },
}

pub(super) fn solve(body: &mut Body, constraints: &[Constraint]) {
    let mut impulses_ns = vec![0.0; constraints.len()];
    for _ in 0..MAX_ITERATIONS {
        let mut change_mps: f64 = 0.0;
        for (index, Constraint { axis, target_mps, softness, limit }) in constraints.iter().enumerate() {
            let (least_ns, most_ns) = match *limit {
                Limit::Between(least_ns, most_ns) => (least_ns, most_ns),
                Limit::Friction { coefficient, normal } => {
                    (-coefficient * impulses_ns[normal], coefficient * impulses_ns[normal])
                }
            };
            let before_ns: f64 = impulses_ns[index];
            let missing_mps = target_mps - axis.speed_mps(body) - softness * before_ns;
            let wanted_ns = before_ns + missing_mps / (axis.inverse_mass() + softness);
            impulses_ns[index] = wanted_ns.max(least_ns).min(most_ns);
            axis.push(body, impulses_ns[index] - before_ns);
            change_mps = change_mps.max((impulses_ns[index] - before_ns).abs() * axis.inverse_mass());
        }
        if change_mps < SETTLED_MPS {
            return;
        }
    }
}
