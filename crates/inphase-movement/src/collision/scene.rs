//! A level during one step, seen from the world or from one of its bases.
//!
//! Each obstacle is swept with the motion relative to it, so two decks at 100 m/s are to each other as two at rest.
//! The frame's own shapes are queried with no transform at all: a rider's step then does not depend on where this
//! peer believes the deck to be, and the client's result equals the server's to the last bit.

use std::ops::Range;

use inphase::{Body, EntityId, Vec3};

use super::{Capsule, Overlap, Surroundings, Sweep};

/// Another obstacle must be hit this much earlier than the frame's own, so that flush floors do not trade a rider.
const TIE_FRACTION: f64 = 1e-6;

pub(crate) struct Scene<'a> {
    base: Option<EntityId>,
    own: Option<&'a dyn Sweep>,
    pub(super) others: Vec<Obstacle<'a>>,
    /// How far from its estimate an obstacle has been [held](Self::hold_back).
    pub held_back_by: Vec3,
}

pub(super) struct Obstacle<'a> {
    base: Option<EntityId>,
    shapes: &'a dyn Sweep,
    /// In the scene's frame, as the step starts.
    pub body: Body,
}

/// A hit, in the scene's frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch {
    pub fraction: f64,
    pub point: Vec3,
    pub normal: Vec3,
    /// Of the surface.
    pub velocity: Vec3,
    /// What was hit; `None` for the fixed world.
    pub base: Option<EntityId>,
}

impl<'a> Scene<'a> {
    /// While the pose of `base` is unknown, only its own shapes are in the scene.
    pub fn new(surroundings: Surroundings<'a>, base: Option<EntityId>) -> Self {
        let level = surroundings.level;
        let pose =
            |entity: Option<EntityId>| entity.map_or(Some(Body::default()), |id| surroundings.pose(id));
        let frame = pose(base);
        let mut scene = Self { base, own: None, others: Vec::new(), held_back_by: Vec3::ZERO };
        let fixed = level.fixed.iter().map(|shapes| (None, shapes));
        for (entity, shapes) in fixed.chain(level.bases.iter().map(|(&id, shapes)| (Some(id), shapes))) {
            if entity == base {
                scene.own = Some(&**shapes);
            } else if let Some((body, frame)) = pose(entity).zip(frame) {
                scene.others.push(Obstacle {
                    base: entity,
                    shapes: &**shapes,
                    body: body.relative_to(frame),
                });
            }
        }
        scene
    }

    /// Sweeps over the seconds `during` the step, while the obstacles move too.
    pub fn sweep(&self, capsule: Capsule, displacement: Vec3, during: Range<f64>) -> Option<Touch> {
        let own = self.sweep_own(capsule, displacement);
        let limit = own.map_or(f64::INFINITY, |touch| touch.fraction - TIE_FRACTION);
        let others = self.others.iter().filter_map(|other| other.sweep(capsule, displacement, &during));
        others.filter(|touch| touch.fraction < limit).min_by(|a, b| a.fraction.total_cmp(&b.fraction)).or(own)
    }

    /// Sweeps as the step starts, against all but one entity's shapes.
    pub fn sweep_past(&self, entity: EntityId, capsule: Capsule, displacement: Vec3) -> Option<Touch> {
        let others = self.others.iter().filter_map(|other| other.sweep(capsule, displacement, &(0.0..0.0)));
        let touches = others.chain(self.sweep_own(capsule, displacement));
        touches.filter(|touch| touch.base != Some(entity)).min_by(|a, b| a.fraction.total_cmp(&b.fraction))
    }

    /// Sweeps against the frame's own shapes alone.
    pub fn sweep_own(&self, capsule: Capsule, displacement: Vec3) -> Option<Touch> {
        let hit = self.own?.sweep(capsule, displacement)?;
        let (velocity, base) = (Vec3::ZERO, self.base);
        Some(Touch { fraction: hit.fraction, point: hit.point, normal: hit.normal, velocity, base })
    }

    pub fn overlap(&self, capsule: Capsule, at_s: f64) -> Option<Overlap> {
        let others = self.others.iter().filter_map(|other| other.overlap(capsule, at_s));
        others.chain(self.overlap_own(capsule)).max_by(|a, b| a.depth_m.total_cmp(&b.depth_m))
    }

    pub fn overlap_own(&self, capsule: Capsule) -> Option<Overlap> {
        self.own?.overlap(capsule)
    }
}

impl Obstacle<'_> {
    pub fn sweep(&self, capsule: Capsule, displacement: Vec3, during: &Range<f64>) -> Option<Touch> {
        let (start, end) = (self.body_at(capsule, during.start), self.body_at(capsule, during.end));
        let local = capsule_within(start, capsule);
        let local_end = point_within(end, capsule.bottom + displacement);
        let hit = self.shapes.sweep(local, local_end - local.bottom)?;
        let surface = start.at_offset(hit.point);
        Some(Touch {
            fraction: hit.fraction,
            point: surface.position + surface.velocity * ((during.end - during.start) * hit.fraction),
            normal: start.rotation * hit.normal,
            velocity: surface.velocity,
            base: self.base,
        })
    }

    pub fn overlap(&self, capsule: Capsule, at_s: f64) -> Option<Overlap> {
        let body = self.body_at(capsule, at_s);
        let overlap = self.shapes.overlap(capsule_within(body, capsule))?;
        Some(Overlap::new(body.rotation * overlap.normal, overlap.depth_m))
    }

    /// Carried forward about the capsule. Seen from a turning deck, the world's origin may be kilometres away and
    /// moving on an arc, so a straight line from there would misplace the ground nearby.
    fn body_at(&self, near: Capsule, seconds: f64) -> Body {
        let pivot = point_within(self.body, near.bottom);
        self.body.at_offset(pivot).after(seconds).at_offset(-pivot)
    }
}

fn point_within(body: Body, point: Vec3) -> Vec3 {
    body.rotation.inverse() * (point - body.position)
}

fn capsule_within(body: Body, capsule: Capsule) -> Capsule {
    Capsule { bottom: point_within(body, capsule.bottom), top: point_within(body, capsule.top), ..capsule }
}
