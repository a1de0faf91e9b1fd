//! What a game is shown of an owner's motion, and why one can be refused.

use std::time::Duration;

use crate::ids::{ClientId, EntityId};
use crate::motion::Body;

/// Why the server refused an owner's motion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// Its velocity was over [`max_speed_mps`](crate::OwnerLimits::max_speed_mps).
    #[error("it was too fast")]
    TooFast,
    /// It covered more distance than that speed allows.
    #[error("it moved too far")]
    MovedTooFar,
    /// It passed [`max_acceleration_mps2`](crate::OwnerLimits::max_acceleration_mps2).
    #[error("it accelerated too hard")]
    AcceleratedTooHard,
    /// It left the [`bounds`](crate::OwnerLimits::bounds).
    #[error("it was out of bounds")]
    OutOfBounds,
    /// It passed [`max_base_distance_m`](crate::OwnerLimits::max_base_distance_m).
    #[error("it was too far from its base")]
    TooFarFromBase,
    /// The check given to [`set_owner_check`](crate::Server::set_owner_check) returned false.
    #[error("the game's check refused it")]
    RefusedByGame,
}

/// A motion that an owner has sent, for the game to judge with [`set_owner_check`](crate::Server::set_owner_check).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OwnerReport<'a> {
    /// The entity that moved.
    pub entity: EntityId,
    /// The name of its kind.
    pub kind: &'a str,
    /// The client that says so.
    pub owner: ClientId,
    /// The motion, in the world.
    pub body: Body,
    /// The last motion accepted, in the world, and how much earlier it was. `None` for a spawn.
    pub previous: Option<(Body, Duration)>,
    /// Whether the owner calls it a teleport.
    pub teleported: bool,
}
