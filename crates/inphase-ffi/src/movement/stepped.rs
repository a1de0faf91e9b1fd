//! What a client's or a server's game does with a ready-made model, written once for all three.

use std::ffi::c_void;

use inphase::model::Model;
use inphase::{Client, EntityId, Error, Server, Vec3};
use inphase_movement::{Aircraft, Car, Character, Level};

use super::cue::InphaseMovementCue;
use crate::args::{check_reserved, refuse_unused, required};
use crate::basics::InphaseEntityId;
use crate::growable::fill;
use crate::model::CallbackModel;
use crate::model::adapter::PlainState;
use crate::model::extension::WithAdded;
use crate::model::sessions::read_struct;
use crate::status::Outcome;

/// A ready-made model, and its structs in C.
pub(crate) trait Stock: Model<World = Level> + Clone {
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
    if let Ok(((_, own), _)) = peer.read::<WithAdded<M>>(id) {
        // With none given, the added input is all zeros.
        let expected = if added.is_null() { 0 } else { own.input_size_or(added_size) };
        let added = unsafe { read_struct(added, added_size, expected, "input") }?;
        return Ok(peer.give_input::<WithAdded<M>>(id, (input, added))?);
    }
    read::<M>(peer, id)?;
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

/// The state that C callbacks have: a model's whole, or an extension's part.
pub(crate) fn own_state(peer: &impl Stepper, id: EntityId) -> Result<&PlainState, Error> {
    fn added<M: Stock>(peer: &impl Stepper, id: EntityId) -> Result<&PlainState, Error> {
        peer.read::<WithAdded<M>>(id).map(|((_, own), _)| own)
    }
    let whole = peer.read::<CallbackModel>(id).map(|(state, _)| state);
    let found = or_else(or_else(whole, || added::<Character>(peer, id)), || added::<Aircraft>(peer, id));
    or_else(found, || added::<Car>(peer, id))
}

pub(crate) fn set_own_state(server: &mut Server, id: EntityId, bytes: Vec<u8>) -> Result<(), Error> {
    fn added<M: Stock>(server: &mut Server, id: EntityId, bytes: &[u8]) -> Result<(), Error> {
        server.edit::<WithAdded<M>>(id, |(_, own), _| own.bytes = bytes.to_vec())
    }
    let whole = server.edit::<CallbackModel>(id, |state, _| state.bytes.clone_from(&bytes));
    let extensions = [added::<Character>, added::<Aircraft>, added::<Car>];
    extensions.iter().fold(whole, |outcome, set| or_else(outcome, || set(server, id, &bytes)))
}

fn read<M: Stock>(peer: &impl Stepper, id: EntityId) -> Result<(&M::State, &M::Aux), Error> {
    or_else(peer.read::<M>(id), || peer.read::<WithAdded<M>>(id).map(|((base, _), aux)| (base, aux)))
}

pub(super) fn edit<M: Stock>(
    peer: &mut impl Stepper,
    id: EntityId,
    change: impl Fn(&mut M::State, &mut M::Aux) + Copy + Send + Sync + 'static,
) -> Result<(), Error> {
    or_else(peer.change::<M>(id, change), || {
        peer.change::<WithAdded<M>>(id, move |(base, _), aux| change(base, aux))
    })
}

/// Tries another model only if the entity's was not the first, so that any other error is the one reported.
fn or_else<T>(first: Result<T, Error>, other: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    if matches!(first, Err(Error::WrongModel { .. })) { other() } else { first }
}
