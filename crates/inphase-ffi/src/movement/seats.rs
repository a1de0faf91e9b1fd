//! What a server's game does with seats.

use std::mem::MaybeUninit;

use inphase::EntityId;
use inphase_movement::{Character, Control, SeatId};

use super::stepped::edit;
use crate::args::choose;
use crate::basics::{INPHASE_NO_ENTITY, InphaseAuthority, InphaseEntityId};
use crate::handle::with;
use crate::server::{self, InphaseServer};
use crate::status::InphaseStatus;

/// From the next update on, whoever sits in a seat of `vehicle` controls `part`: the vehicle itself, or a turret.
/// `authority` is predicted or owner. The server has the part while the seat is empty or a bot's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_bind_seat(
    server: *mut InphaseServer,
    vehicle: InphaseEntityId,
    seat: u8,
    part: InphaseEntityId,
    authority: MaybeUninit<InphaseAuthority>,
) -> InphaseStatus {
    let choices =
        [(InphaseAuthority::Predicted, Control::Predicted), (InphaseAuthority::Owner, Control::Owned)];
    let (seat, part) = (SeatId::new(EntityId::from_bits(vehicle), seat), EntityId::from_bits(part));
    unsafe {
        with(server, |server| {
            let control = choose(authority, &choices, "a seat's authority")?;
            server.session.core().entity(part).ok_or(inphase::Error::UnknownEntity(part))?;
            server.seats.get_or_insert_default().bind(seat, part, control);
            Ok(())
        })
    }
}

/// Puts a character in a seat in its next step, from any distance. With `INPHASE_NO_ENTITY` it is put out by its door.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_seat_character(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    vehicle: InphaseEntityId,
    seat: u8,
) -> InphaseStatus {
    unsafe {
        server::with_core(server, |core| {
            Ok(edit::<Character>(core, EntityId::from_bits(id), move |state, _| match vehicle {
                INPHASE_NO_ENTITY => state.leave_seat(),
                _ => state.sit(SeatId::new(EntityId::from_bits(vehicle), seat)),
            })?)
        })
    }
}
