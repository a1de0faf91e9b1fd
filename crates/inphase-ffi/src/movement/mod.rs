//! The ready-made character, aircraft and car. They are the Rust ones, so C and Rust peers share them.

pub mod shapes;

pub mod level;

pub mod cue;

pub mod aircraft;
pub mod car;
pub mod character;

pub mod seats;

pub(crate) mod stepped;

use inphase::Kind;
use inphase::model::{Cue, ExtendedCue};

use self::cue::{InphaseMovementCue, InphaseMovementCueType};
use self::stepped::Stock;
use crate::model::extension::{WithAdded, extend};
use crate::model::{CallbackModel, InphaseModel};
use crate::schema::InphaseKindConfig;
use crate::status::{Failure, Outcome};

/// Reads a cue of one kind's model, as a ready-made model's and as bytes. The wire does not say which model it is.
pub(crate) type CueReader = fn(&Cue) -> (InphaseMovementCue, Vec<u8>);

/// Copies the named fields between a C struct of settings and the Rust one. The C struct's other fields start as zero.
macro_rules! mirror {
    ($c:ident, $rust:ident: $($field:ident),*) => {
        impl $c {
            fn mirroring(from: &$rust) -> Self {
                // It holds only numbers and booleans.
                let mut to: Self = unsafe { std::mem::zeroed() };
                to.size = size_of::<Self>();
                $(to.$field = from.$field.into();)*
                to
            }

            fn mirrored(&self) -> $rust {
                let mut to = $rust::default();
                $(to.$field = self.$field.into();)*
                to
            }
        }
    };
}
use mirror;

/// Gives a kind the model that its configuration names, if any.
pub(crate) unsafe fn bind(kind: Kind, config: &InphaseKindConfig) -> Outcome<(Kind, CueReader)> {
    use crate::growable::read;

    let own = (!config.model.is_null()).then_some(config.model);
    unsafe {
        match (config.character.is_null(), config.aircraft.is_null(), config.car.is_null()) {
            (true, true, true) => match own {
                Some(model) => Ok((kind.with_model(CallbackModel::read(model)?), read_own_cue)),
                None => Ok((kind, read_own_cue)),
            },
            (false, true, true) => bind_stock(kind, read(config.character)?.model()?, own),
            (true, false, true) => bind_stock(kind, read(config.aircraft)?.model()?, own),
            (true, true, false) => bind_stock(kind, read(config.car)?.model()?, own),
            _ => Err(Failure::invalid("set only one of character, aircraft and car")),
        }
    }
}

unsafe fn bind_stock<M: Stock>(
    kind: Kind,
    stock: M,
    extension: Option<*const InphaseModel>,
) -> Outcome<(Kind, CueReader)> {
    Ok(match extension {
        Some(model) => (kind.with_model(unsafe { extend(stock, model) }?), read_extended_cue::<M>),
        None => (kind.with_model(stock), read_stock_cue::<M>),
    })
}

pub(crate) fn read_own_cue(cue: &Cue) -> (InphaseMovementCue, Vec<u8>) {
    (InphaseMovementCueType::InphaseMovementNone.cue(), cue.of_model::<CallbackModel>().unwrap_or_default())
}

fn read_stock_cue<M: Stock>(cue: &Cue) -> (InphaseMovementCue, Vec<u8>) {
    (
        cue.of_model::<M>().map_or(InphaseMovementCueType::InphaseMovementNone.cue(), M::describe_cue),
        Vec::new(),
    )
}

fn read_extended_cue<M: Stock>(cue: &Cue) -> (InphaseMovementCue, Vec<u8>) {
    let none = InphaseMovementCueType::InphaseMovementNone.cue();
    match cue.of_model::<WithAdded<M>>() {
        Some(ExtendedCue::Base(cue)) => (M::describe_cue(cue), Vec::new()),
        Some(ExtendedCue::Added(bytes)) => (none, bytes),
        None => (none, Vec::new()),
    }
}
