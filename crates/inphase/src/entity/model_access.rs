//! Says which mistake a game made when it asks for a model that this peer is not stepping.

use std::any::{TypeId, type_name};

use crate::catalog::Catalog;
use crate::error::Error;
use crate::ids::EntityId;
use crate::model::Model;

/// `known` is the entity's kind, and what to do if the model is the right one. It is `None` for an unknown entity.
pub(crate) fn why_not_stepped<M: Model>(
    entity: EntityId,
    known: Option<(u8, &'static str)>,
    catalog: &Catalog,
) -> Error {
    let Some((kind, remedy)) = known else { return Error::UnknownEntity(entity) };
    match catalog.require_model(kind) {
        Ok(code) if code.type_id == TypeId::of::<M>() => {
            Error::NotStepped { entity, model: code.type_name, remedy }
        }
        Ok(code) => Error::WrongModel { entity, asked: type_name::<M>(), actual: code.type_name },
        Err(no_model) => no_model,
    }
}
