//! What a step does to other entities.

use crate::ids::EntityId;
use crate::motion::{Motion, Vec3};

/// More than a shotgun's pellets. Further launches in one move are dropped, with a fault.
pub(crate) const MAX_LAUNCHES: usize = 64;

/// A blow that the server has found to land. See [`Step::hit`](crate::model::Step::hit).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct HitReport {
    /// The entity that was hit.
    pub target: EntityId,
    /// The entity that fired. It may have been despawned while its projectile flew.
    pub by: EntityId,
    /// The projectile that struck, if there was one.
    pub projectile: Option<EntityId>,
    /// Which of the target's hit shapes it was.
    pub shape: Option<u8>,
    /// Where, in the world as the shooter saw it.
    pub point: Vec3,
    /// In the game's own units.
    pub damage: f64,
    /// The change of the target's velocity.
    pub push: Vec3,
}

/// A projectile that a step has asked for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Launch {
    pub entity: EntityId,
    pub kind: String,
    /// In the world.
    pub motion: Motion,
    /// From the launcher to where it starts, in the world's axes.
    pub muzzle: Vec3,
}
