//! Getting into a seat and out of it.
//!
//! A sitter is a rider that keeps still, so all of this is part of its step, and is predicted. Nobody keeps a list of who
//! sits where: a seat is taken if another rider of its vehicle says so in its signal.

use inphase::model::{Model, Step};
use inphase::{Body, EntityId, Vec3};
use serde::{Deserialize, Serialize};

use super::slide::Mover;
use super::state::Unsent;
use super::{CharacterCue, CharacterState};
use crate::collision::{Capsule, Surroundings};
use crate::seat::{SEAT_SIGNAL, Seat, SeatId, SeatRequest, seat_of};

/// Characters that different peers step can take one seat before either hears of the other. Each looks out for that for
/// this long, which is more than any playable round trip, and the one with the higher id gets out.
const CONTESTED_S: f64 = 2.0;

/// The seat that a character has on its base.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Sitting {
    pub number: u8,
    contested_s: f64,
}

/// What the game has told a character to do in its next step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Order {
    Sit(SeatId),
    Leave,
}

/// Who else is in a seat.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Rival {
    None,
    LowerId,
    HigherId,
}

pub(super) fn rival(seat: SeatId, step: &Step<'_, impl Model>) -> Rival {
    let own = step.entity();
    // Under a model that does not pass on the character's signals, others could not see that the seat was taken.
    if step.kind_of(own).is_some() && step.signal(own, SEAT_SIGNAL).is_none() {
        return Rival::LowerId;
    }
    let sits_there =
        |&other: &EntityId| seat_of(Some(seat.vehicle), |name| step.signal(other, name)) == Some(seat);
    match step.riders(seat.vehicle).find(sits_there) {
        Some(other) if other < own => Rival::LowerId,
        Some(_) => Rival::HigherId,
        None => Rival::None,
    }
}

/// The seats around a character, for one step.
pub(super) struct Seating<'a> {
    pub surroundings: Surroundings<'a>,
    pub mover: &'a Mover<'a>,
    pub rival: &'a dyn Fn(SeatId) -> Rival,
}

impl Seating<'_> {
    /// Follows the game's order, or else the player's request.
    pub fn decide<C>(
        &self,
        state: &mut CharacterState<C>,
        request: Option<SeatRequest>,
    ) -> Option<CharacterCue> {
        let current = state.seat();
        let wanted = match (state.order.take(), request, current) {
            (Some(Order::Sit(seat)), ..) => Some(seat),
            (Some(Order::Leave), ..) | (_, Some(SeatRequest::Leave), _) => return self.get_out(state),
            (_, Some(SeatRequest::Number(number)), Some(seat)) => Some(SeatId { number, ..seat }),
            (_, Some(SeatRequest::Number(number)), None) => self.nearest_free(state, Some(number)),
            (_, Some(SeatRequest::Nearest), None) => self.nearest_free(state, None),
            _ => return self.yield_if_contested(state),
        };
        if wanted.is_some() && wanted == current {
            return self.yield_if_contested(state);
        }
        let Some(seat) = wanted.filter(|&seat| self.is_free(seat)) else {
            return self.yield_if_contested(state).or(Some(CharacterCue::SeatRefused));
        };
        state.place(Vec3::ZERO, Some(seat.vehicle));
        state.stop_clip();
        state.sitting = Some(Sitting { number: seat.number, contested_s: CONTESTED_S });
        Some(CharacterCue::SatDown(seat))
    }

    /// Ends the step of a character that sits in `seat`. If this peer's level lacks the seat, it stays as it is.
    pub fn keep<C>(&self, state: &mut CharacterState<C>, seat: SeatId) {
        if let Some(Seat { position, rotation, .. }) = self.surroundings.level.seat(seat) {
            (state.position, state.frame) = (position, rotation);
        }
        (state.velocity, state.lean, state.yaw_rad) = (Vec3::ZERO, Vec3::ZERO, 0.0);
        (state.crouched, state.jump_wanted_s) = (false, 0.0);
        state.base_last_seen =
            Unsent(self.surroundings.pose(seat.vehicle).map(|pose| pose.after(self.mover.dt_s)));
    }

    fn is_free(&self, seat: SeatId) -> bool {
        self.surroundings.level.seat(seat).is_some()
            && self.surroundings.pose(seat.vehicle).is_some()
            && (self.rival)(seat) == Rival::None
    }

    fn nearest_free<C>(&self, state: &CharacterState<C>, number: Option<u8>) -> Option<SeatId> {
        let frame = state.base.map_or(Some(Body::default()), |base| self.surroundings.pose(base))?;
        let way_to = |(id, seat): (SeatId, &Seat)| {
            // A rider's way does not depend on where this peer believes its base to be.
            let door = if state.base == Some(id.vehicle) {
                seat.door
            } else {
                self.surroundings.pose(id.vehicle)?.at_offset(seat.door).relative_to(frame).position
            };
            let way = door - state.position;
            (way.length() <= seat.reach_m).then_some((id, way))
        };
        let seats =
            self.surroundings.level.seats().filter(|(id, _)| number.is_none_or(|number| number == id.number));
        let within_reach = seats.filter_map(way_to).filter(|&(id, way)| {
            self.free_fraction(state.position, way, id.vehicle) == 1.0 && self.is_free(id)
        });
        within_reach.min_by(|one, other| one.1.length().total_cmp(&other.1.length())).map(|(id, _)| id)
    }

    fn yield_if_contested<C>(&self, state: &mut CharacterState<C>) -> Option<CharacterCue> {
        let seat = state.seat()?;
        let sitting = state.sitting.as_mut().filter(|sitting| sitting.contested_s > 0.0)?;
        sitting.contested_s = (sitting.contested_s.min(CONTESTED_S) - self.mover.dt_s).max(0.0);
        if (self.rival)(seat) == Rival::LowerId { self.get_out(state) } else { None }
    }

    /// It goes as far towards the door as it can, and is left there at rest on the vehicle.
    fn get_out<C>(&self, state: &mut CharacterState<C>) -> Option<CharacterCue> {
        let seat = state.seat()?;
        state.sitting = None;
        if let Some(Seat { door, .. }) = self.surroundings.level.seat(seat) {
            let way = door - state.position;
            state.position += way * self.free_fraction(state.position, way, seat.vehicle);
        }
        Some(CharacterCue::StoodUp(seat))
    }

    /// How much of the way is clear of all but the vehicle. It is judged at the waist, so a kerb is no obstacle.
    fn free_fraction(&self, feet: Vec3, way: Vec3, vehicle: EntityId) -> f64 {
        let Capsule { bottom, top, radius_m } = self.mover.core(feet);
        let waist = Capsule::ball(bottom.lerp(top, 0.5), radius_m);
        self.mover.scene.sweep_past(vehicle, waist, way).map_or(1.0, |touch| touch.fraction)
    }
}
