//! The cues of the ready-made models, in one form.

use inphase_movement::SeatId;

use crate::basics::{INPHASE_NO_ENTITY, InphaseEntityId};

/// What a ready-made model did.
/// cbindgen:rename-all=ScreamingSnakeCase
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InphaseMovementCueType {
    /// The event is no cue of a ready-made model's.
    InphaseMovementNone = 0,
    /// A character jumped.
    InphaseMovementJumped = 1,
    /// Feet or wheels met the ground, at `speed_mps`.
    InphaseMovementLanded = 2,
    /// A character took `seat` in `other`.
    InphaseMovementSatDown = 3,
    /// A character left `seat` in `other`.
    InphaseMovementStoodUp = 4,
    /// The seat asked for is taken, out of reach or does not exist.
    InphaseMovementSeatRefused = 5,
    /// An aircraft left the ground.
    InphaseMovementLiftedOff = 6,
    /// A vehicle hit something at `speed_mps`. A car names any `other` that it hit.
    InphaseMovementCrashed = 7,
    /// An overturned car starts to roll back.
    InphaseMovementRighting = 8,
}

/// A cue of a ready-made model.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseMovementCue {
    /// What happened.
    pub r#type: InphaseMovementCueType,
    /// The number of a seat.
    pub seat: u32,
    /// Another entity, or `INPHASE_NO_ENTITY`.
    pub other: InphaseEntityId,
    /// The speed of an impact.
    pub speed_mps: f64,
}

impl InphaseMovementCueType {
    pub(crate) fn cue(self) -> InphaseMovementCue {
        self.at(0.0)
    }

    pub(super) fn at(self, speed_mps: f64) -> InphaseMovementCue {
        InphaseMovementCue { r#type: self, seat: 0, other: INPHASE_NO_ENTITY, speed_mps }
    }

    pub(super) fn of_seat(self, seat: SeatId) -> InphaseMovementCue {
        InphaseMovementCue { seat: seat.number.into(), other: seat.vehicle.to_bits(), ..self.cue() }
    }
}
