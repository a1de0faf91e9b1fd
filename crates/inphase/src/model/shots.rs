//! The calls by which a step casts, hits and launches. The work is done in [`combat`].

use super::combat::{
    self, HitReport, Impact, Launch, Obstacles, Poses, SeenWorld, Shooter, Sweep, TargetPose,
};
use super::definition::{Model, Step};
use crate::ids::EntityId;
use crate::motion::{Body, Motion, Vec3};

/// Shots. An `offset` is from the entity's own position as its player saw it, or else as the step starts. Offsets and
/// directions are in the axes of the entity's [base](Model::base), or of the world if it has none.
impl<M: Model> Step<'_, M> {
    /// The first thing that a ray meets: the level, or another entity's [hit shapes](crate::HitShape) as the player saw them.
    ///
    /// It passes through the entity that fired, that entity's bases and its riders.
    pub fn cast_ray(&mut self, offset: Vec3, displacement: Vec3) -> Option<Impact>
    where
        M::World: Obstacles,
    {
        self.cast_ball(offset, displacement, 0.0)
    }

    /// As [`cast_ray`](Self::cast_ray), for a ball.
    pub fn cast_ball(&mut self, offset: Vec3, displacement: Vec3, radius_m: f64) -> Option<Impact>
    where
        M::World: Obstacles,
    {
        if !(offset.length() + displacement.length() + radius_m).is_finite() || radius_m < 0.0 {
            return None;
        }
        let (level, mut seen) = (self.world, self.seen_world());
        let frame = seen.frame()?;
        let from = combat::muzzle(&seen, level, frame, offset)?;
        let sweep = Sweep { from, displacement: frame.rotation * displacement, radius_m };
        combat::cast(&mut seen, level, sweep)
    }

    /// Every other entity that has a hit shape within `radius_m` of a point in the world, with none of the level in
    /// between. The nearest comes first. A projectile's blast reaches whoever fired it too.
    pub fn blast(&mut self, centre: Vec3, radius_m: f64) -> Vec<Impact>
    where
        M::World: Obstacles,
    {
        if !(centre.length() + radius_m).is_finite() {
            return Vec::new();
        }
        let level = self.world;
        combat::blast(&mut self.seen_world(), level, centre, radius_m)
    }

    /// Where in the world a cast from `offset` starts, for a tracer. `None` while the entity's base is unknown.
    pub fn muzzle(&mut self, offset: Vec3) -> Option<Vec3>
    where
        M::World: Obstacles,
    {
        let (level, seen) = (self.world, self.seen_world());
        combat::muzzle(&seen, level, seen.frame()?, offset)
    }

    /// Strikes the entity of an impact, if it has one. `push` is added to its velocity, in the world's axes.
    ///
    /// Only the server's step counts. It calls the target's [`take_hit`](Model::take_hit), and tells its game with
    /// [`ModelEvent::Hit`](super::ModelEvent::Hit). To show the shooter a hit at once, raise a cue too.
    pub fn hit(&mut self, impact: &Impact, damage: f64, push: Vec3) {
        let Some(target) = impact.entity else { return };
        let (by, projectile) = match self.shooter.launcher {
            Some(launcher) => (launcher, Some(self.entity)),
            None => (self.entity, None),
        };
        let Impact { shape, point, .. } = *impact;
        self.shooter.hits.push(HitReport { target, by, projectile, shape, point, damage, push });
        self.shooter.is_active = true;
    }

    /// Launches an entity of a [projectile](crate::Kind::projectile) kind as this step ends, and returns its id. The
    /// position of `motion` is an offset. Its velocity is added to that of the base.
    ///
    /// However often the step is replayed there is one projectile, with the same id on every peer. Its own casts go on
    /// seeing the world as this entity's player does. `None` while the entity's base is unknown.
    pub fn launch(&mut self, kind: &str, motion: Motion) -> Option<EntityId>
    where
        M::World: Obstacles,
    {
        let (level, seen) = (self.world, self.seen_world());
        let frame = seen.frame()?;
        let position = combat::muzzle(&seen, level, frame, motion.position)?;
        let carried = frame.velocity + frame.spin.cross(position - frame.position);
        let launched = Motion::new(position, frame.rotation * motion.rotation)
            .with_velocity(carried + frame.rotation * motion.velocity.unwrap_or_default())
            .with_spin(frame.rotation * motion.spin.unwrap_or_default());
        let Shooter { launched_before, launches, .. } = self.shooter;
        let entity = self.entity.projectile(launched_before.wrapping_add(launches.len() as u32));
        let muzzle = frame.rotation * motion.position;
        launches.push(Launch { entity, kind: kind.to_owned(), motion: launched, muzzle });
        Some(entity)
    }

    /// For a projectile, the entity that fired it.
    pub fn launcher(&self) -> Option<EntityId> {
        self.shooter.launcher
    }

    fn seen_world(&mut self) -> SeenWorld<'_> {
        SeenWorld::new(*self.viewpoint, self.entity, (self.own_pose)(), self.shooter)
    }
}

/// The [`body`](Step::body) of every entity but the one being stepped.
impl<M: Model> Poses for Step<'_, M> {
    fn pose(&self, entity: EntityId) -> Option<Body> {
        if entity == self.entity { None } else { self.body(entity) }
    }

    fn entities(&self, kind: &str) -> Vec<EntityId> {
        self.surroundings.entities(kind)
    }
}

impl TargetPose {
    pub(crate) fn of<M: Model>(model: &M, state: &M::State) -> Self {
        Self { body: model.motion(state).into(), base: model.base(state), shapes: 0 }
    }
}
