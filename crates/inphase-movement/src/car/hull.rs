//! The body against the level.
//!
//! A level answers only for capsules, so the box is rounded until it is a frame of four. Contacts stop and turn it. Its
//! travel is also swept, with thinner capsules, so that no speed takes it through a wall.

use std::ops::Range;

use inphase::{Body, EntityId, Vec3};

use super::solver::{Chassis, Constraint, Limit};
use crate::collision::{Capsule, Scene, Touch};
use crate::maths::{FORWARD, across};

/// A surface this near is a contact, so that one which bears the car is not lost and found by turns.
const MARGIN_M: f64 = 0.02;
/// The share of the rounding that is swept. The rest is room for contacts to do their work in.
const CORE_SHARE: f64 = 0.9;
/// An overlap this shallow is left alone, so that a car can come to rest.
const SLOP_M: f64 = 0.005;
/// The share of a deeper overlap that one sub-step undoes.
const RECOVERY: f64 = 0.2;
/// Enough for a floor and two walls.
const MAX_SLIDES: usize = 3;
/// Low, so that a scrape along a wall or over a crest costs little speed.
const FRICTION: f64 = 0.3;
const RESTITUTION: f64 = 0.15;
/// A harder crash crumples the car, and gives no more back.
const MAX_BOUNCE_MPS: f64 = 2.0;
/// A gentler touch does not bounce.
const BOUNCE_FROM_MPS: f64 = 3.0;
/// A surface whose normal has more than this along the car's up is under it.
const UNDERSIDE: f64 = 0.7;
/// A car that is stranded on its underside works its way off at this speed.
const CRAWL_MPS: f64 = 2.0;

impl Chassis {
    /// The radius of the hull's edges.
    pub fn rounding_m(self) -> f64 {
        self.size_m.x.min(self.size_m.y).min(self.size_m.z) / 2.0
    }

    /// Each starts where the last one ends.
    fn capsules(self, body: &Body, radius_m: f64) -> [Capsule; 4] {
        let [x, y, z] = self.size_m.to_array().map(|side_m| side_m / 2.0 - self.rounding_m());
        // One of the three is zero.
        let (one, other) =
            if z == 0.0 { (Vec3::X * x, Vec3::Y * y) } else { (Vec3::new(x, y, 0.0), Vec3::Z * z) };
        let corners = [one + other, one - other, -one - other, other - one]
            .map(|corner| body.position + body.rotation * corner);
        [0, 1, 2, 3].map(|index| Capsule { bottom: corners[index], top: corners[(index + 1) % 4], radius_m })
    }

    /// Moves the body over the seconds `during` a step, and by `nudge`. It slides along whatever its contacts missed.
    pub fn travel(self, scene: &Scene<'_>, body: &mut Body, nudge: Vec3, during: Range<f64>) {
        let (mut from_s, until_s) = (during.start, during.end);
        let mut way = body.velocity * (until_s - from_s) + nudge;
        for _ in 0..MAX_SLIDES {
            let capsules = self.capsules(body, self.rounding_m() * CORE_SHARE);
            let touches = capsules.into_iter().filter_map(|core| scene.sweep(core, way, from_s..until_s));
            let Some(touch) = touches.min_by(|one, other| one.fraction.total_cmp(&other.fraction)) else {
                body.position += way;
                return;
            };
            body.position += way * touch.fraction;
            from_s += (until_s - from_s) * touch.fraction;
            let carried = touch.velocity * (until_s - from_s);
            way = carried + across(way * (1.0 - touch.fraction) - carried, touch.normal);
        }
    }
}

struct Contact {
    touch: Touch,
    /// Negative in an overlap.
    gap_m: f64,
    closing_mps: f64,
    is_underneath: bool,
}

/// Where the hull touches the level in one sub-step.
pub(super) struct Contacts(Vec<Contact>);

impl Contacts {
    pub fn find(chassis: Chassis, scene: &Scene<'_>, body: Body, at_s: f64) -> Self {
        let capsules = chassis.capsules(&body, chassis.rounding_m());
        let edges = capsules.map(|edge| Contact::find(scene, body, edge, at_s));
        // An edge that lies along a surface gives one point of it, which would leave the car rocking.
        let may_touch = |&index: &usize| edges[index].is_some() && edges[(index + 3) % 4].is_some();
        let corners = (0..4).filter(may_touch).filter_map(|index| {
            Contact::find(scene, body, Capsule::ball(capsules[index].bottom, chassis.rounding_m()), at_s)
        });
        let mut contacts = Vec::from_iter(corners);
        contacts.extend(edges.into_iter().flatten());
        Self(contacts)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The speed of the hardest hit that is not on the underside, and the base that was hit.
    pub fn hardest(&self) -> Option<(f64, Option<EntityId>)> {
        let hits = self.0.iter().filter(|contact| !contact.is_underneath);
        hits.map(|hit| (hit.closing_mps, hit.touch.base)).max_by(|one, other| one.0.total_cmp(&other.0))
    }

    pub fn constrain(
        &self,
        chassis: Chassis,
        body: &Body,
        throttle: f64,
        dt_s: f64,
        constraints: &mut Vec<Constraint>,
    ) {
        for &Contact { touch, gap_m, closing_mps, is_underneath } in &self.0 {
            let rigid = |direction: Vec3, velocity: Vec3, limit| Constraint {
                axis: chassis.axis(body, touch.point - body.position, direction),
                target_mps: velocity.dot(direction),
                softness: 0.0,
                limit,
            };
            let bounces = closing_mps > BOUNCE_FROM_MPS && !is_underneath;
            let parting_mps = if bounces {
                (closing_mps * RESTITUTION).min(MAX_BOUNCE_MPS)
            } else {
                -gap_m.max(0.0) / dt_s
            };
            let friction = Limit::Friction { coefficient: FRICTION, normal: constraints.len() };
            let parting = touch.velocity + touch.normal * parting_mps;
            constraints.push(rigid(touch.normal, parting, Limit::Between(0.0, f64::INFINITY)));

            let crawl_mps = if is_underneath { throttle * CRAWL_MPS } else { 0.0 };
            let carried = touch.velocity + body.rotation * FORWARD * crawl_mps;
            let aside = body.rotation * Vec3::X;
            let aside = if aside.dot(touch.normal).abs() < 0.7 { aside } else { body.rotation * FORWARD };
            let tangent = across(aside, touch.normal).normalize_or_zero();
            constraints
                .extend([tangent, tangent.cross(touch.normal)].map(|way| rigid(way, carried, friction)));
        }
    }

    /// A move out of what the hull overlaps. It is no part of the velocity, so it throws nothing.
    pub fn nudge(&self) -> Vec3 {
        self.0.iter().filter(|contact| contact.gap_m < -SLOP_M).fold(Vec3::ZERO, |nudge, contact| {
            let normal = contact.touch.normal;
            nudge + normal * (-contact.gap_m * RECOVERY - nudge.dot(normal)).max(0.0)
        })
    }
}

impl Contact {
    /// An overlap tells only the way to the nearest surface. A sweep that way finds its point and its velocity.
    fn find(scene: &Scene<'_>, body: Body, capsule: Capsule, at_s: f64) -> Option<Self> {
        let overlap = scene.overlap(Capsule { radius_m: capsule.radius_m + MARGIN_M, ..capsule }, at_s)?;
        let thin = Capsule { radius_m: capsule.radius_m / 2.0, ..capsule };
        let way = overlap.normal * -(thin.radius_m + 2.0 * MARGIN_M);
        let touch = scene.sweep(thin, way, at_s..at_s)?;
        let velocity = body.velocity + body.spin.cross(touch.point - body.position);
        Some(Self {
            touch,
            gap_m: MARGIN_M - overlap.depth_m,
            closing_mps: (touch.velocity - velocity).dot(touch.normal),
            is_underneath: touch.normal.dot(body.rotation * Vec3::Y) > UNDERSIDE,
        })
    }
}
