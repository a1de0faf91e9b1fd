//! Where entities are for one move's casts: as a client drew them, as far as the server believes that.

use super::shooter::Shooter;
use super::sight::{Sight, Sighting};
use super::targets::{TargetPose, Targets};
use crate::ids::EntityId;
use crate::limits::MAX_BASE_DEPTH;
use crate::model::tick::{Moment, TickClock};
use crate::motion::{Body, Vec3};
use crate::time::SharedTime;

/// A player's own entity is drawn a frame, a tick and any input delay before the move that fires.
const MAX_OWN_AGE_S: f64 = 0.15;
/// A view has no reason to be off by more than the entity moved in the spans that end this long before its instant.
const ERROR_MEMORY_S: [f64; 2] = [0.3, 0.6];
/// Rounding on the wire.
const RESTING_ERROR_M: f64 = 0.01;
const MAX_ERROR_RAD: f64 = 10.0_f64.to_radians();
/// A lost state makes a viewer see a change of shape this much early or late.
const SHAPE_LAG_S: f64 = 0.15;

/// The move being run, and the entity that makes it.
#[derive(Clone, Copy)]
pub(crate) struct Viewpoint<'a> {
    pub targets: &'a dyn Targets,
    pub clock: &'a TickClock,
    pub start: Moment,
    pub end: Moment,
    /// On a client, the moment at which the last frame drew the entities that it steps.
    pub drawn_at: Option<Moment>,
}

/// One entity, in the world.
#[derive(Clone, Copy)]
pub(crate) struct Seen {
    pub body: Body,
    /// Where the server has it at that instant. A client takes what it drew for the truth.
    pub truth: Body,
    pub(super) base: Option<EntityId>,
    pub(super) shapes: u16,
}

pub(crate) struct SeenWorld<'a> {
    pub(super) viewpoint: Viewpoint<'a>,
    pub(super) entity: EntityId,
    /// As the move starts, and relative to its base.
    pub(super) own: TargetPose,
    pub(super) shooter: &'a mut Shooter,
}

impl<'a> SeenWorld<'a> {
    pub fn new(
        viewpoint: Viewpoint<'a>,
        entity: EntityId,
        own: TargetPose,
        shooter: &'a mut Shooter,
    ) -> Self {
        let mut world = Self { viewpoint, entity, own, shooter };
        world.shooter.is_active = true;
        if world.is_client() && !world.shooter.sights.contains_key(&viewpoint.end) {
            let sight = Sight::new(world.common_age_s());
            world.shooter.sights.insert(viewpoint.end, sight);
            world.shooter.is_recording = true;
            if world.shooter.launcher.is_none() {
                world.record(entity);
            }
        }
        // A client's projectile keeps the instant that it last sent instead.
        if !world.is_client() || world.shooter.launcher.is_none() {
            world.shooter.usual = world.sight().without_sightings();
        }
        world
    }

    pub(super) fn is_client(&self) -> bool {
        self.viewpoint.drawn_at.is_some()
    }

    pub(super) fn sight(&self) -> &Sight {
        let Viewpoint { start, end, .. } = self.viewpoint;
        self.shooter.sights.range(start + 1..=end).next_back().map_or(&self.shooter.usual, |(_, sight)| sight)
    }

    fn time(&self) -> SharedTime {
        self.viewpoint.clock.time_of(self.viewpoint.end)
    }

    /// The entity being stepped.
    fn own(&self) -> Option<Seen> {
        self.seen(self.entity)
    }

    /// The frame of that entity's base, or of the world.
    pub fn frame(&self) -> Option<Body> {
        self.own.base.map_or(Some(Body::default()), |base| Some(self.seen(base)?.body))
    }

    pub(super) fn seen(&self, entity: EntityId) -> Option<Seen> {
        self.seen_within(entity, self.sight().find(entity), MAX_BASE_DEPTH)
    }

    /// Where the server will have the entity unless the sight names it.
    pub(super) fn unnamed(&self, entity: EntityId) -> Option<Seen> {
        self.seen_within(entity, None, MAX_BASE_DEPTH)
    }

    fn seen_within(&self, entity: EntityId, sighting: Option<&Sighting>, depth: usize) -> Option<Seen> {
        let (pose, instant) = self.true_pose(entity, sighting)?;
        let frame = match pose.base {
            Some(base) => self.seen_within(base, self.sight().find(base), depth.checked_sub(1)?)?,
            None => Seen { body: Body::default(), truth: Body::default(), base: None, shapes: 0 },
        };
        let truth = pose.body.carried_by(frame.truth);
        // The base's claimed attitude is left out, or it could swing a rider by metres.
        let mut body = pose.body.carried_by(Body { position: frame.body.position, ..frame.truth });
        let Some(sighting) = sighting else {
            return Some(Seen { body, truth, base: pose.base, shapes: pose.shapes });
        };
        let rotation = sighting.rotation().unwrap_or(body.rotation);
        if self.is_client() {
            let body = Body { position: sighting.position_near(sighting.near), rotation, ..body };
            return Some(Seen { body, truth: body, base: pose.base, shapes: sighting.shapes });
        }
        let (position, (error_m, error_rad)) =
            (sighting.position_near(body.position), self.plausible_error(entity, pose, instant));
        let error = position - body.position;
        body.position = if error.length() <= error_m {
            position
        } else {
            body.position + error.clamp_length_max(error_m)
        };
        if rotation.angle_between(body.rotation) <= error_rad {
            body.rotation = rotation;
        }
        let had_shapes = |offset_s| {
            let pose = self.viewpoint.targets.pose_at(entity, instant.plus_secs(offset_s));
            pose.is_some_and(|pose| pose.shapes == sighting.shapes)
        };
        let shapes =
            if had_shapes(-SHAPE_LAG_S) || had_shapes(SHAPE_LAG_S) { sighting.shapes } else { pose.shapes };
        Some(Seen { body, truth, base: pose.base, shapes })
    }

    /// At the instant claimed, or the nearest that is allowed.
    fn true_pose(&self, entity: EntityId, sighting: Option<&Sighting>) -> Option<(TargetPose, SharedTime)> {
        let (Viewpoint { targets, clock, start, .. }, sight) = (self.viewpoint, self.sight());
        let mut age_s = sight.age_s(sighting);
        if entity == self.entity {
            let started = clock.time_of(start);
            let back_s = sighting.map_or(0.0, |_| age_s - self.time().secs_since(started));
            let back_s = back_s.clamp(0.0, MAX_OWN_AGE_S);
            let body = self.own.body.after(-back_s * clock.anchor.scale);
            return Some((TargetPose { body, ..self.own }, started.plus_secs(-back_s)));
        }
        if !self.is_client() {
            let explained_s =
                |among_others| sight.allowance.link_s + targets.view_delay_s(entity, among_others);
            if age_s > explained_s(false) {
                age_s = age_s.min(explained_s(sighting.is_some()));
            }
            age_s = age_s.min(sight.allowance.limit_s).max(0.0);
        }
        let instant = self.time().plus_secs(-age_s);
        Some((targets.pose_at(entity, instant)?, instant))
    }

    /// In metres and radians. Nothing can be claimed of what has been standing still.
    fn plausible_error(&self, entity: EntityId, pose: TargetPose, instant: SharedTime) -> (f64, f64) {
        let max_error_m = self.sight().allowance.max_error_m;
        let Body { position, rotation, velocity, spin } = pose.body;
        let (mut moved_m, mut turned_rad) =
            (velocity.length() * ERROR_MEMORY_S[0], spin.length() * ERROR_MEMORY_S[0]);
        for before_s in ERROR_MEMORY_S {
            match self.viewpoint.targets.pose_at(entity, instant.plus_secs(-before_s)) {
                // A rider is drawn on its base's attitude, which has an error of its own.
                Some(TargetPose { body: earlier, base: None, .. }) if pose.base.is_none() => {
                    moved_m = moved_m.max(earlier.position.distance(position));
                    turned_rad = turned_rad.max(earlier.rotation.angle_between(rotation));
                }
                _ => return (max_error_m, MAX_ERROR_RAD),
            }
        }
        ((RESTING_ERROR_M + moved_m).min(max_error_m), (RESTING_ERROR_M + turned_rad).min(MAX_ERROR_RAD))
    }

    /// What the client is drawing of an entity for this move, and how old that is.
    ///
    /// A shot was aimed in the last frame. A projectile meets what is drawn while it is shown making this move.
    pub(super) fn drawn(&self, entity: EntityId) -> Option<(f64, TargetPose)> {
        let Viewpoint { targets, clock, start, end, drawn_at } = self.viewpoint;
        let (instant, pose) = targets.drawn(entity)?;
        let later_s = match self.shooter.launcher {
            Some(_) => clock.time_of(start + (end - start) / 2).secs_since(clock.time_of(drawn_at?)),
            None => 0.0,
        };
        Some((
            self.time().secs_since(instant) - later_s,
            TargetPose { body: pose.body.after(later_s), ..pose },
        ))
    }

    /// Names an entity in the sight, with the bases under it.
    pub(super) fn record(&mut self, entity: EntityId) {
        let mut next = Some(entity);
        while let Some(named) = next
            && let Some((age_s, pose)) = self.drawn(named)
            && let Some(sight) = self.shooter.sights.get_mut(&self.viewpoint.end)
            && sight.add(named, age_s, pose.body, pose.shapes, named == self.entity)
        {
            next = if named == self.entity { self.own.base } else { pose.base };
        }
    }

    /// The median, so that the fewest entities need an instant of their own.
    fn common_age_s(&self) -> f64 {
        let mut ages_s = Vec::new();
        self.viewpoint.targets.visit_targets(&mut |entity, _, _| {
            if entity != self.entity && Some(entity) != self.shooter.launcher {
                ages_s.extend(self.drawn(entity).map(|(age_s, _)| age_s));
            }
        });
        ages_s.sort_unstable_by(f64::total_cmp);
        ages_s.get(ages_s.len() / 2).copied().unwrap_or(0.0)
    }

    /// Where a cast from `offset` starts, as seen and in truth. `offset` is in the axes of `frame`.
    pub fn muzzle(&self, frame: Body, offset: Vec3) -> Option<[Vec3; 2]> {
        let own = self.own()?;
        Some([own.body, own.truth].map(|body| body.position + frame.rotation * offset))
    }
}
