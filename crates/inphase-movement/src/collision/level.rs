//! The world of the ready-made models: fixed shapes, and shapes that move with entities.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use inphase::{Body, EntityId};

use super::Sweep;
use crate::error::{InvalidSetting, require};
use crate::seat::{MAX_SEATS, Seat, SeatId};

/// The digest of empty sky.
pub(super) const NO_SHAPES: u64 = 1;

/// Everything solid, and the seats of vehicles. The default is empty sky. Clones share their shapes.
#[derive(Clone, Default)]
pub struct Level {
    pub(super) fixed: Option<Arc<dyn Sweep>>,
    /// Ordered, so that every peer breaks ties alike.
    pub(super) bases: BTreeMap<EntityId, Arc<dyn Sweep>>,
    seats: BTreeMap<EntityId, Arc<[Seat]>>,
}

impl Level {
    /// A level with these fixed shapes, in the world frame.
    pub fn new(fixed: impl Sweep + 'static) -> Self {
        Self { fixed: Some(Arc::new(fixed)), ..Self::default() }
    }

    /// The [digest](Sweep::digest) of the fixed shapes, as a scene's [version](inphase::Scene::with_version). Bases and
    /// seats are no part of it. It is zero only if the shapes have none.
    pub fn digest(&self) -> u64 {
        self.fixed_digest().unwrap_or(0)
    }

    pub(crate) fn fixed_digest(&self) -> Option<u64> {
        self.fixed.as_ref().map_or(Some(NO_SHAPES), |fixed| fixed.digest())
    }

    /// Makes an entity solid, with shapes in its own frame: a lift, a deck. Characters that stand on it ride it.
    pub fn set_base(&mut self, entity: EntityId, shapes: impl Sweep + 'static) {
        self.bases.insert(entity, Arc::new(shapes));
    }

    /// Gives an entity seats, at most 253, in place of any that it had. They are numbered from zero. It need not be solid.
    pub fn set_seats(
        &mut self,
        vehicle: EntityId,
        seats: impl IntoIterator<Item = Seat>,
    ) -> Result<(), InvalidSetting> {
        let seats =
            seats.into_iter().take(MAX_SEATS + 1).map(Seat::validated).collect::<Result<Arc<[_]>, _>>()?;
        require(seats.len() <= MAX_SEATS, "a vehicle's number of seats", "at most 253")?;
        self.seats.insert(vehicle, seats);
        Ok(())
    }

    /// Forgets an entity's shapes and seats, and says whether it had any.
    pub fn remove_base(&mut self, entity: EntityId) -> bool {
        let had_seats = self.seats.remove(&entity).is_some();
        self.bases.remove(&entity).is_some() || had_seats
    }

    pub(crate) fn seat(&self, seat: SeatId) -> Option<Seat> {
        self.seats.get(&seat.vehicle)?.get(usize::from(seat.number)).copied()
    }

    pub(crate) fn seats(&self) -> impl Iterator<Item = (SeatId, &Seat)> {
        self.seats.iter().flat_map(|(&vehicle, seats)| {
            seats.iter().zip(0..).map(move |(seat, number)| (SeatId { vehicle, number }, seat))
        })
    }

    pub(crate) fn bases(&self) -> impl Iterator<Item = EntityId> {
        self.bases.keys().copied()
    }
}

impl fmt::Debug for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Level").field("bases", &self.bases.keys()).finish_non_exhaustive()
    }
}

/// A level, and where other entities are in the world as a step starts.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub level: &'a Level,
    pub poses: &'a dyn Fn(EntityId) -> Option<Body>,
}

impl Surroundings<'_> {
    pub fn pose(&self, entity: EntityId) -> Option<Body> {
        (self.poses)(entity)
    }
}
