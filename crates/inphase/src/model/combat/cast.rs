//! Rays, balls and blasts against the level and the hit shapes of a [`SeenWorld`].

use super::geometry;
use super::seen_world::{Seen, SeenWorld};
use crate::ids::EntityId;
use crate::limits::MAX_BASE_DEPTH;
use crate::motion::{Body, Vec3};
use crate::schema::{Kind, Solid};

/// A client names each entity that a cast passes this near, which is further than its estimates are from the truth.
const NEAR_MISS_M: f64 = 0.5;
/// An entity is passed over if, at this much over its present speed, it could not have been near the cast.
const SPEED_MARGIN_MPS: f64 = 30.0;
/// A line of sight stops this short of its ends, which may lie on a floor.
const CLEARANCE_M: f64 = 0.001;

/// Where a cast stopped, in the world.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Impact {
    /// `None` for the fixed level.
    pub entity: Option<EntityId>,
    /// Which of the entity's hit shapes it is. `None` for the level, and for shapes that the level has for an entity.
    pub shape: Option<u8>,
    /// How far the cast went, or how far from the centre of a blast the point is.
    pub distance_m: f64,
    /// The point of contact.
    pub point: Vec3,
    /// The unit vector out of the surface there.
    pub normal: Vec3,
}

impl Impact {
    /// An impact on the level, for an implementation of [`Obstacles`].
    pub fn new(entity: Option<EntityId>, distance_m: f64, point: Vec3, normal: Vec3) -> Self {
        Self { entity, shape: None, distance_m, point, normal }
    }
}

/// The part of a model's [`World`](crate::model::Model::World) that stops shots. `()` stops none.
pub trait Obstacles {
    /// The first surface that a ball meets as it moves from `from` by `displacement`. A ray has no radius.
    ///
    /// Place whatever moves with an entity by `poses`, and leave it out if that has no pose for it.
    fn first_obstacle(
        &self,
        from: Vec3,
        displacement: Vec3,
        radius_m: f64,
        poses: &dyn Poses,
    ) -> Option<Impact>;
}

/// Where entities are for one cast.
pub trait Poses {
    /// In the world.
    fn pose(&self, entity: EntityId) -> Option<Body>;

    /// The entities of a kind, in the order of their ids.
    fn entities(&self, kind: &str) -> Vec<EntityId>;
}

impl Obstacles for () {
    fn first_obstacle(&self, _: Vec3, _: Vec3, _: f64, _: &dyn Poses) -> Option<Impact> {
        None
    }
}

/// A ball that moves through the world.
#[derive(Clone, Copy)]
pub(crate) struct Sweep {
    pub from: Vec3,
    pub displacement: Vec3,
    pub radius_m: f64,
}

struct Target {
    entity: EntityId,
    solids: Vec<Solid>,
}

/// The first thing in the way. `true_from` is where the server has the muzzle.
pub(crate) fn cast(
    world: &mut SeenWorld,
    level: &dyn Obstacles,
    sweep: Sweep,
    true_from: Vec3,
) -> Option<Impact> {
    let mut sweep = sweep;
    if !is_clear(world, level, true_from, sweep.from) {
        sweep.from = true_from;
    }
    record_obstacles(world, level, sweep);
    let wall = first_obstacle(world, level, sweep, &|entity| Some(world.seen(entity)?.truth));
    if let Some(wall) = wall {
        sweep.displacement = sweep.displacement.clamp_length_max(wall.distance_m);
    }
    let targets = targets_near(world, sweep, true);
    let impacts = targets.iter().filter_map(|target| {
        let seen = seen_target(world, target.entity)?;
        let impact = first_impact(target, seen.body, seen.shapes, sweep)?;
        is_exposed(world, level, impact, seen).then_some(impact)
    });
    impacts.min_by(|one, other| one.distance_m.total_cmp(&other.distance_m)).or(wall)
}

/// The nearest point of each entity that is within `radius_m` of `centre` and in its line of sight, nearest first.
pub(crate) fn blast(
    world: &mut SeenWorld,
    level: &dyn Obstacles,
    centre: Vec3,
    radius_m: f64,
) -> Vec<Impact> {
    let targets = targets_near(world, Sweep { from: centre, displacement: Vec3::ZERO, radius_m }, false);
    let reached = targets.iter().filter_map(|target| {
        let seen = seen_target(world, target.entity)?;
        let nearest = active(target, seen.shapes).map(|(shape, solid)| {
            let impact = impact_near(target.entity, shape, solid, seen.body, centre);
            Impact { distance_m: impact.point.distance(centre), ..impact }
        });
        let impact = nearest.min_by(|one, other| one.distance_m.total_cmp(&other.distance_m))?;
        let is_reached = impact.distance_m <= radius_m
            && is_clear(world, level, centre, impact.point)
            && is_exposed(world, level, impact, seen);
        is_reached.then_some(impact)
    });
    let mut reached: Vec<_> = reached.collect();
    reached.sort_by(|one, other| one.distance_m.total_cmp(&other.distance_m));
    reached
}

/// The entities that the sweep may touch, in the order of their ids. A client names those that it passes near.
///
/// A shot `spares_own`: whoever fired it, that entity's vehicle, and its riders.
fn targets_near(world: &mut SeenWorld, sweep: Sweep, spares_own: bool) -> Vec<Target> {
    let (ends, mut targets) = ([sweep.from, sweep.from + sweep.displacement], Vec::new());
    let own = if spares_own { own_side(world) } else { Vec::new() };
    // A client's recent pose is the one drawn, which can be later than the common instant by as much.
    let age_s = world.sight().age_s(None).abs();
    world.viewpoint.targets.visit_targets(&mut |entity, kind: &Kind, recent| {
        let solids = kind.hit_shapes.iter().map(|shape| shape.solid);
        let is_far = recent.is_some_and(|Body { position, velocity, .. }| {
            let reach_m =
                solids.clone().map(Solid::reach_m).fold(0.0, f64::max) + sweep.radius_m + NEAR_MISS_M;
            let gap_m = position.distance(geometry::nearest_on_segment(ends, position));
            gap_m > reach_m + (velocity.length() + SPEED_MARGIN_MPS) * age_s.max(0.1)
        });
        if entity != world.entity
            && !own.contains(&entity)
            && (!is_far || world.sight().find(entity).is_some())
        {
            targets.push(Target { entity, solids: solids.collect() });
        }
    });
    if spares_own {
        let firer = world.shooter.launcher.unwrap_or(world.entity);
        targets.retain(|target| world.unnamed(target.entity).is_some_and(|seen| seen.base != Some(firer)));
    }
    targets.sort_unstable_by_key(|target| target.entity);
    if world.shooter.is_recording {
        record_targets(world, &targets, sweep);
    }
    targets
}

/// Whoever fired, and the bases under it.
fn own_side(world: &SeenWorld) -> Vec<EntityId> {
    let base_of = |&entity: &EntityId| world.seen(entity)?.base;
    let firer = world.shooter.launcher.unwrap_or(world.entity);
    std::iter::successors(Some(firer), base_of).take(MAX_BASE_DEPTH + 1).collect()
}

/// Names, nearest first, what the sweep passes near as drawn, and what it would pass near on the server if left out.
fn record_targets(world: &mut SeenWorld, targets: &[Target], sweep: Sweep) {
    let wide = Sweep { radius_m: sweep.radius_m + NEAR_MISS_M, ..sweep };
    let distance_m = |target: &Target| {
        let (drawn, unnamed) = (world.drawn(target.entity)?.1, world.unnamed(target.entity));
        let impact = first_impact(target, drawn.body, u16::MAX, wide)
            .or_else(|| first_impact(target, unnamed?.body, u16::MAX, wide))?;
        Some((impact.distance_m, drawn.body.position.distance(sweep.from), target.entity))
    };
    let mut near: Vec<_> = targets.iter().filter_map(distance_m).collect();
    near.sort_by(|one, other| one.0.total_cmp(&other.0).then(one.1.total_cmp(&other.1)));
    near.into_iter().for_each(|(_, _, entity)| world.record(entity));
}

/// Names the doors and decks that stop the sweep as they are drawn, or would on the server if left out.
fn record_obstacles(world: &mut SeenWorld, level: &dyn Obstacles, sweep: Sweep) {
    if world.shooter.is_recording {
        let drawn = first_obstacle(world, level, sweep, &|entity| Some(world.drawn(entity)?.1.body));
        let unnamed = first_obstacle(world, level, sweep, &|entity| Some(world.seen(entity)?.body));
        for entity in [drawn, unnamed].into_iter().filter_map(|impact| impact?.entity) {
            world.record(entity);
        }
    }
}

/// A client knows that what its sight leaves out was clear, and may no longer have the states to check that.
fn seen_target(world: &SeenWorld, entity: EntityId) -> Option<Seen> {
    if world.is_client() && world.sight().find(entity).is_none() { None } else { world.seen(entity) }
}

/// Whether the claimed pose has kept the point that was hit on its own side of every wall.
fn is_exposed(world: &SeenWorld, level: &dyn Obstacles, impact: Impact, seen: Seen) -> bool {
    let true_point = seen.truth.position + seen.truth.rotation * within(seen.body, impact.point);
    let poses = |entity| world.seen(entity).filter(|_| Some(entity) != impact.entity).map(|seen| seen.truth);
    line_between(impact.point, true_point)
        .is_none_or(|line| first_obstacle(world, level, line, &poses).is_none())
}

fn is_clear(world: &SeenWorld, level: &dyn Obstacles, from: Vec3, to: Vec3) -> bool {
    let poses = |entity| Some(world.seen(entity)?.truth);
    line_between(from, to).is_none_or(|line| first_obstacle(world, level, line, &poses).is_none())
}

fn line_between(from: Vec3, to: Vec3) -> Option<Sweep> {
    let inset = (to - from).normalize_or_zero() * CLEARANCE_M;
    let line = Sweep { from: from + inset, displacement: to - from - inset * 2.0, radius_m: 0.0 };
    (from.distance(to) > 2.0 * CLEARANCE_M).then_some(line)
}

fn first_obstacle(
    world: &SeenWorld,
    level: &dyn Obstacles,
    sweep: Sweep,
    pose: &dyn Fn(EntityId) -> Option<Body>,
) -> Option<Impact> {
    level.first_obstacle(sweep.from, sweep.displacement, sweep.radius_m, &Placed { world, pose })
}

struct Placed<'a> {
    world: &'a SeenWorld<'a>,
    pose: &'a dyn Fn(EntityId) -> Option<Body>,
}

impl Poses for Placed<'_> {
    fn pose(&self, entity: EntityId) -> Option<Body> {
        let is_own = entity == self.world.entity || Some(entity) == self.world.shooter.launcher;
        if is_own { None } else { (self.pose)(entity) }
    }

    fn entities(&self, kind: &str) -> Vec<EntityId> {
        let mut entities = self.world.viewpoint.targets.entities(kind).unwrap_or_default();
        entities.sort_unstable();
        entities
    }
}

fn active(target: &Target, shapes: u16) -> impl Iterator<Item = (u8, Solid)> {
    (0..).zip(target.solids.iter().copied()).filter(move |(shape, _)| shapes >> shape & 1 == 1)
}

fn first_impact(target: &Target, body: Body, shapes: u16, sweep: Sweep) -> Option<Impact> {
    let (from, displacement) = (within(body, sweep.from), body.rotation.inverse() * sweep.displacement);
    let touches = active(target, shapes).filter_map(|(shape, solid)| {
        Some((geometry::sweep(solid, from, displacement, sweep.radius_m)?, shape, solid))
    });
    let (fraction, shape, solid) = touches.min_by(|one, other| one.0.total_cmp(&other.0))?;
    let impact = impact_near(target.entity, shape, solid, body, sweep.from + sweep.displacement * fraction);
    Some(Impact { distance_m: sweep.displacement.length() * fraction, ..impact })
}

fn impact_near(entity: EntityId, shape: u8, solid: Solid, body: Body, point: Vec3) -> Impact {
    let (point, normal) = geometry::nearest(solid, within(body, point));
    Impact {
        entity: Some(entity),
        shape: Some(shape),
        distance_m: 0.0,
        point: body.position + body.rotation * point,
        normal: body.rotation * normal,
    }
}

fn within(body: Body, point: Vec3) -> Vec3 {
    body.rotation.inverse() * (point - body.position)
}

/// There are no entities.
impl Poses for () {
    fn pose(&self, _: EntityId) -> Option<Body> {
        None
    }

    fn entities(&self, _: &str) -> Vec<EntityId> {
        Vec::new()
    }
}
