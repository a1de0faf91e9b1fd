//! The world of the ready-made models: fixed shapes, and shapes that move with entities.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use inphase::model::Poses;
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
    kinds: Arc<BTreeMap<String, KindParts>>,
}

/// What every entity of a kind has, unless it has been given its own.
#[derive(Clone, Default)]
struct KindParts {
    shapes: Option<Arc<dyn Sweep>>,
    seats: Option<Arc<[Seat]>>,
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
        self.seats.insert(vehicle, validated(seats)?);
        Ok(())
    }

    /// As [`set_base`](Self::set_base), for every entity of a kind, so that nothing has to be done as one appears.
    pub fn set_kind_shapes(&mut self, kind: &str, shapes: impl Sweep + 'static) {
        self.parts_of(kind).shapes = Some(Arc::new(shapes));
    }

    /// As [`set_seats`](Self::set_seats), for every entity of a kind.
    pub fn set_kind_seats(
        &mut self,
        kind: &str,
        seats: impl IntoIterator<Item = Seat>,
    ) -> Result<(), InvalidSetting> {
        self.parts_of(kind).seats = Some(validated(seats)?);
        Ok(())
    }

    fn parts_of(&mut self, kind: &str) -> &mut KindParts {
        Arc::make_mut(&mut self.kinds).entry(kind.to_owned()).or_default()
    }

    /// This level, with the parts of each kind given to the entities that there are of it.
    pub(crate) fn among(&self, poses: &dyn Poses) -> Cow<'_, Self> {
        let mut level = Cow::Borrowed(self);
        for (kind, KindParts { shapes, seats }) in self.kinds.iter() {
            for entity in poses.entities(kind) {
                if let Some(shapes) = shapes {
                    level.to_mut().bases.entry(entity).or_insert_with(|| shapes.clone());
                }
                if let Some(seats) = seats {
                    level.to_mut().seats.entry(entity).or_insert_with(|| seats.clone());
                }
            }
        }
        level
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

fn validated(seats: impl IntoIterator<Item = Seat>) -> Result<Arc<[Seat]>, InvalidSetting> {
    let seats =
        seats.into_iter().take(MAX_SEATS + 1).map(Seat::validated).collect::<Result<Arc<[_]>, _>>()?;
    require(seats.len() <= MAX_SEATS, "a vehicle's number of seats", "at most 253")?;
    Ok(seats)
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
