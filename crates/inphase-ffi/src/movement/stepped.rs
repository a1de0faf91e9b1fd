//! What a client's or a server's game does with a ready-made model, written once for all three.

use std::ffi::c_void;

use inphase::model::Model;
use inphase::{Client, EntityId, Error, Server, Vec3};
use inphase_movement::{Aircraft, Car, Character, Level};

use super::cue::InphaseMovementCue;
use crate::args::{check_reserved, refuse_unused, required};
use crate::basics::InphaseEntityId;
use crate::growable::fill;
use crate::status::Outcome;

/// A ready-made model, and its structs in C.
pub(crate) trait Stock: Model<World = Level> {
    type CInput;
    type CState;
    type CAux: Copy + Send + Sync + 'static;

    unsafe fn read_input(from: &Self::CInput) -> Outcome<Self::Input>;

    /// What C has no field for is left as it is.
    fn write_aux(from: &Self::CAux, to: &mut Self::Aux);

    fn reserved(aux: &Self::CAux) -> &[u64];

    fn describe(state: &Self::State, aux: &Self::Aux) -> Self::CState;

    fn describe_cue(cue: Self::Cue) -> InphaseMovementCue;

    fn push(state: &mut Self::State, velocity: Vec3);
}

/// A client or a server.
pub(crate) trait Stepper {
    fn read<M: Model>(&self, id: EntityId) -> Result<(&M::State, &M::Aux), Error>;

    fn give_input<M: Model>(&mut self, id: EntityId, input: M::Input) -> Result<(), Error>;

    fn change<M: Model>(
        &mut self,
        id: EntityId,
        change: impl Fn(&mut M::State, &mut M::Aux) + Send + Sync + 'static,
    ) -> Result<(), Error>;
}

macro_rules! stepper {
    ($($peer:ty),*) => {$(
        impl Stepper for $peer {
            fn read<M: Model>(&self, id: EntityId) -> Result<(&M::State, &M::Aux), Error> {
                Ok((self.state::<M>(id)?, self.aux::<M>(id)?))
            }

            fn give_input<M: Model>(&mut self, id: EntityId, input: M::Input) -> Result<(), Error> {
                self.set_input::<M>(id, input)
            }

            fn change<M: Model>(
                &mut self,
                id: EntityId,
                change: impl Fn(&mut M::State, &mut M::Aux) + Send + Sync + 'static,
            ) -> Result<(), Error> {
                self.edit::<M>(id, change).map(drop)
            }
        }
    )*};
}
stepper!(Client, Server);

pub(super) unsafe fn set_input<M: Stock>(
    peer: &mut impl Stepper,
    id: InphaseEntityId,
    input: *const M::CInput,
    (added, added_size): (*const c_void, usize),
) -> Outcome {
    let (id, input) = (EntityId::from_bits(id), unsafe { M::read_input(required(input, "input")?) }?);
    refuse_unused(&[("added", !added.is_null() || added_size > 0)], "unless a model extends this one")?;
    Ok(peer.give_input::<M>(id, input)?)
}

pub(super) unsafe fn give_state<M: Stock>(
    peer: &impl Stepper,
    id: InphaseEntityId,
    state: *mut M::CState,
    size: usize,
) -> Outcome {
    let describe = || read::<M>(peer, EntityId::from_bits(id)).map(|(state, aux)| M::describe(state, aux));
    unsafe { fill(state, size, "state", || Ok(describe()?)) }
}

pub(super) unsafe fn set_aux<M: Stock>(
    peer: &mut impl Stepper,
    id: InphaseEntityId,
    aux: *const M::CAux,
) -> Outcome {
    let from = *unsafe { required(aux, "aux") }?;
    check_reserved(M::reserved(&from), "the aux")?;
    Ok(edit::<M>(peer, EntityId::from_bits(id), move |_, to| M::write_aux(&from, to))?)
}

/// Pushes whichever ready-made model the server steps for the entity, or else its owner.
pub(crate) fn push(server: &mut Server, id: EntityId, velocity: Vec3) -> Result<(), Error> {
    fn push_as<M: Stock>(server: &mut Server, id: EntityId, velocity: Vec3) -> Result<(), Error> {
        edit::<M>(server, id, move |state, _| M::push(state, velocity))
    }
    let pushes = [push_as::<Character>, push_as::<Aircraft>, push_as::<Car>];
    // The core's own push says what is wrong with a velocity.
    let is_pushed = velocity.is_finite() && pushes.iter().any(|push| push(server, id, velocity).is_ok());
    if is_pushed { Ok(()) } else { server.push(id, velocity) }
}

fn read<M: Stock>(peer: &impl Stepper, id: EntityId) -> Result<(&M::State, &M::Aux), Error> {
    peer.read::<M>(id)
}

pub(super) fn edit<M: Stock>(
    peer: &mut impl Stepper,
    id: EntityId,
    change: impl Fn(&mut M::State, &mut M::Aux) + Send + Sync + 'static,
) -> Result<(), Error> {
    peer.change::<M>(id, change)
}
