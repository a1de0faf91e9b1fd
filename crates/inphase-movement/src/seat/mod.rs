//! Seats: the places in a vehicle that a character can take, and the controls that go with them.

mod controls;

pub use controls::{Control, SeatControls};
use inphase::{EntityId, Quat, Vec3};
use serde::{Deserialize, Serialize};

use crate::error::{InvalidSetting, require, require_each};

/// The character's signal that holds its seat's number plus one, or zero on foot.
pub(crate) const SEAT_SIGNAL: &str = "occupied_seat";
/// An input names a seat in one byte, and keeps three values for other requests.
pub(crate) const MAX_SEATS: usize = 253;

/// A place to sit, in its vehicle's frame. Give it to [`Level::set_seats`](crate::Level::set_seats).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Seat {
    /// Where the sitter's feet are.
    pub position: Vec3,
    /// The sitter's attitude. By default it is the vehicle's.
    pub rotation: Quat,
    /// Where a character stands to get in, and is put when it gets out.
    pub door: Vec3,
    /// How far from the door a character may be to get in. Default 2.
    pub reach_m: f64,
}

impl Seat {
    /// A seat that faces the way that its vehicle does.
    pub fn new(position: impl Into<Vec3>, door: impl Into<Vec3>) -> Self {
        Self { position: position.into(), rotation: Quat::IDENTITY, door: door.into(), reach_m: 2.0 }
    }

    /// Sets [`rotation`](Self::rotation).
    #[must_use]
    pub fn with_rotation(self, rotation: impl Into<Quat>) -> Self {
        Self { rotation: rotation.into(), ..self }
    }

    /// Sets [`reach_m`](Self::reach_m).
    #[must_use]
    pub fn with_reach_m(self, reach_m: f64) -> Self {
        Self { reach_m, ..self }
    }

    pub(crate) fn validated(self) -> Result<Self, InvalidSetting> {
        require(self.position.length() <= 1e9, "a seat's position", "within 1e9 of its vehicle")?;
        require(self.door.length() <= 1e9, "a seat's door", "within 1e9 of its vehicle")?;
        let rotation = self.rotation.normalize();
        require(rotation.is_finite(), "a seat's rotation", "finite and not zero")?;
        require_each!(self, not_negative: reach_m);
        Ok(Self { rotation, ..self })
    }
}

/// One seat of one vehicle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SeatId {
    /// The entity that the seat is in.
    pub vehicle: EntityId,
    /// Its place among the vehicle's seats, from zero.
    pub number: u8,
}

impl SeatId {
    /// A seat from its fields.
    pub fn new(vehicle: EntityId, number: u8) -> Self {
        Self { vehicle, number }
    }

    /// Who the server has in this seat.
    pub fn occupant(self, server: &inphase::Server) -> Option<EntityId> {
        let sits_here = |entity: &inphase::ServerEntity<'_>| {
            seat_of(entity.base(), |name| entity.signal(name)) == Some(self)
        };
        server.entities().find(sits_here).map(|entity| entity.id())
    }
}

/// The seat of any character, from its base and its signals: `seat_of(entity.base(), |name| entity.signal(name))`.
pub fn seat_of(base: Option<EntityId>, signal: impl FnOnce(&str) -> Option<f64>) -> Option<SeatId> {
    Some(SeatId { vehicle: base?, number: (signal(SEAT_SIGNAL)?.round() as u8).checked_sub(1)? })
}

/// What a player [asks](crate::CharacterInput::with_seat) about seats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SeatRequest {
    /// The free seat whose door is nearest and within reach. It does nothing for one who is seated.
    Nearest,
    /// The seat with this number, in a vehicle within reach. One who is seated moves to it within the vehicle.
    Number(u8),
    /// Out by the door.
    Leave,
}

impl SeatRequest {
    /// Zero is kept for no request. A number past the last seat that there can be is none too.
    pub(crate) fn to_byte(self) -> u8 {
        match self {
            Self::Leave => 1,
            Self::Nearest => 2,
            Self::Number(number) => number.checked_add(3).unwrap_or(0),
        }
    }

    pub(crate) fn from_byte(byte: u8) -> Option<Self> {
        match byte {
            0 => None,
            1 => Some(Self::Leave),
            2 => Some(Self::Nearest),
            _ => Some(Self::Number(byte - 3)),
        }
    }
}
