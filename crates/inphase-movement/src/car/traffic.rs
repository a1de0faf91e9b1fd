//! Cars against each other.
//!
//! Each car steps only itself. As a step starts, both of a pair solve the same two-body contact from the same poses,
//! and each takes its own share, so momentum is kept. A hard hit acts at once. A lean acts evenly through the step, as
//! a force that the tyres can answer, so cars that push each other come to a true rest.
//!
//! A peer may have only an estimate of the other car, which would drive on through a crash and sweep this one before
//! it. So a car remembers the hits that it has dealt, and adds to an estimate those that are newer than its states.

use inphase::model::{Model, Step};
use inphase::{Body, EntityId};
use serde::{Deserialize, Serialize};

use super::Car;
use super::manifold::Cuboid;
use super::solver::{Chassis, Kick, MAX_ITERATIONS, SETTLED_MPS};
use super::state::MAX_SPEED_MPS;

/// Cars that overlap part at this share of the overlap a second, up to a speed that throws neither.
const PARTING_PER_S: f64 = 10.0;
const MAX_PARTING_MPS: f64 = 1.5;
/// Up to this acceleration of the lighter car, a contact is a lean. It is more than any tyres can resist.
const MAX_LEAN_MPS2: f64 = 40.0;
/// Each pair is solved as if it were alone, so with the whole of each lean, a queue of cars would ring.
const LEAN_SHARE: f64 = 0.6;
/// Outlasts the age of an estimate on any playable link.
const MEMORY_S: f64 = 1.0;
/// A crash is two or three hits. Past this many, the oldest is forgotten.
const MAX_IMPACTS: usize = 4;

/// Another car, as the step starts.
pub(super) struct Neighbour {
    pub entity: EntityId,
    body: Body,
    chassis: Chassis,
    extrapolated_s: f64,
    /// Both cars of a pair take the two in one order, to get one answer.
    is_first: bool,
}

impl Car {
    /// Every car that this one is solid to.
    pub(super) fn neighbours(&self, step: &Step<'_, impl Model>) -> Vec<Neighbour> {
        let own_kind = step.kind_of(step.entity());
        let others = self.other_kinds.iter().map(|(kind, chassis)| (kind.as_str(), *chassis));
        let alike = own_kind.filter(|_| self.settings.solid).map(|kind| (kind, self.settings.chassis()));
        let kinds = others.filter(|&(kind, _)| Some(kind) != own_kind).chain(alike);
        let of_kind = |(kind, chassis)| {
            step.bodies(kind).map(move |(entity, body)| Neighbour {
                entity,
                body,
                chassis,
                extrapolated_s: step.extrapolated_s(entity),
                is_first: entity < step.entity(),
            })
        };
        kinds.flat_map(of_kind).collect()
    }
}

/// What other cars do to one in a step.
#[derive(Default)]
pub(super) struct Jostle {
    /// To be given at once.
    pub hit: Kick,
    /// To be spread over the step.
    pub lean: Kick,
    /// The fastest closing speed, and with which car.
    pub hardest: Option<(f64, EntityId)>,
}

impl Jostle {
    pub fn find(
        chassis: Chassis,
        body: Body,
        neighbours: &[Neighbour],
        impacts: &mut Impacts,
        dt_s: f64,
    ) -> Self {
        let mut jostle = Self::default();
        for other in neighbours {
            let mut pair = [(chassis, body), (other.chassis, impacts.revised(other, dt_s))];
            let own = usize::from(other.is_first);
            pair.swap(0, own);
            let Some((kicks, closing_mps)) = collide(pair, dt_s) else { continue };
            let largest_mps = kicks[0].velocity.length().max(kicks[1].velocity.length());
            let gentle = (MAX_LEAN_MPS2 * dt_s / largest_mps).min(1.0);
            jostle.hit = jostle.hit.plus(kicks[own].times(1.0 - gentle));
            jostle.lean = jostle.lean.plus(kicks[own].times(gentle * LEAN_SHARE));
            if gentle < 1.0 {
                impacts.note(other.entity, kicks[1 - own].times(1.0 - gentle + gentle * LEAN_SHARE));
            }
            if jostle.hardest.is_none_or(|(fastest_mps, _)| closing_mps > fastest_mps) {
                jostle.hardest = Some((closing_mps, other.entity));
            }
        }
        impacts.age(dt_s);
        jostle
    }
}

/// What keeps two cars out of each other for a step, if anything must, and how fast they were closing.
fn collide(pair: [(Chassis, Body); 2], dt_s: f64) -> Option<([Kick; 2], f64)> {
    let [(first, before_first), (second, before_second)] = pair;
    let reach_m = (first.size_m.length() + second.size_m.length()) / 2.0
        + before_first.velocity.distance(before_second.velocity) * dt_s;
    if before_first.position.distance(before_second.position) > reach_m {
        return None;
    }
    let manifold =
        Cuboid::new(&before_first, first.size_m).manifold(&Cuboid::new(&before_second, second.size_m))?;
    let contacts = manifold.points.map(|(point, gap_m)| {
        let axes = pair.map(|(chassis, body)| chassis.axis(&body, point - body.position, manifold.normal));
        let parting_mps =
            if gap_m > 0.0 { -gap_m / dt_s } else { (-gap_m * PARTING_PER_S).min(MAX_PARTING_MPS) };
        (axes, parting_mps)
    });
    let (mut bodies, mut impulses_ns) = ([before_first, before_second], [0.0; 4]);
    for _ in 0..MAX_ITERATIONS {
        let mut change_mps: f64 = 0.0;
        for (([one, other], parting_mps), impulse_ns) in contacts.iter().zip(&mut impulses_ns) {
            let missing_mps = parting_mps + one.speed_mps(&bodies[0]) - other.speed_mps(&bodies[1]);
            let inverse_mass = one.inverse_mass() + other.inverse_mass();
            let added_ns = (missing_mps / inverse_mass).max(-*impulse_ns);
            change_mps = change_mps.max(added_ns.abs() * inverse_mass);
            *impulse_ns += added_ns;
            one.push(&mut bodies[0], -added_ns);
            other.push(&mut bodies[1], added_ns);
        }
        if change_mps < SETTLED_MPS {
            break;
        }
    }
    let pressed = contacts.iter().zip(impulses_ns).filter(|&(_, impulse_ns)| impulse_ns > 0.0);
    let closing_mps = pressed
        .map(|(([one, other], _), _)| one.speed_mps(&before_first) - other.speed_mps(&before_second))
        .reduce(f64::max)?;
    Some(([Kick::between(&before_first, &bodies[0]), Kick::between(&before_second, &bodies[1])], closing_mps))
}

/// The hits that a car has lately dealt, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Impacts(Vec<Impact>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Impact {
    other: EntityId,
    age_s: f64,
    /// What it did to the other car.
    kick: Kick,
}

impl Impacts {
    /// Another car's body, with the hits that its estimate cannot know of.
    fn revised(&self, other: &Neighbour, dt_s: f64) -> Body {
        // A state from the very instant of a hit is from before it.
        let is_news = |impact: &&Impact| {
            impact.other == other.entity && impact.age_s < other.extrapolated_s + dt_s / 2.0
        };
        self.0.iter().filter(is_news).fold(other.body, |mut body, &Impact { age_s, kick, .. }| {
            kick.apply_to(&mut body);
            body.position += kick.velocity * age_s;
            body.rotation = body.rotation.turned_by(kick.spin * age_s);
            body
        })
    }

    fn note(&mut self, other: EntityId, kick: Kick) {
        self.0.push(Impact { other, age_s: 0.0, kick });
    }

    fn age(&mut self, dt_s: f64) {
        self.0.iter_mut().for_each(|impact| impact.age_s += dt_s);
        self.bound();
    }

    /// Also drops whatever a former owner has made up.
    pub fn bound(&mut self) {
        self.0.retain(|Impact { age_s, kick, .. }| {
            (0.0..MEMORY_S).contains(age_s)
                && kick.velocity.length() + kick.spin.length() < 4.0 * MAX_SPEED_MPS
        });
        self.0.drain(..self.0.len().saturating_sub(MAX_IMPACTS));
    }
}
