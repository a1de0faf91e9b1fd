//! The classes that Godot sees. Their comments are the editor's class reference.

mod entity;
mod opening;
mod session;

pub(crate) use entity::InphaseEntity;
use godot::prelude::*;
use inphase::ClientId;
pub(crate) use session::InphaseSession;

use crate::error::Error;

/// `None` is the server.
fn player(number: i64) -> Result<Option<ClientId>, Error> {
    let bits = u32::try_from(number).map_err(|_| Error::Invalid(format!("{number} is not a player's id")))?;
    Ok((bits != 0).then_some(ClientId::from_bits(bits)))
}

/// Has the editor look at a node's warnings again, once the setting that is being changed has been.
fn review_warnings(node: &Gd<Node>) {
    if godot::classes::Engine::singleton().is_editor_hint() && node.is_inside_tree() {
        node.clone().call_deferred("update_configuration_warnings", &[]);
    }
}

fn warnings(texts: impl IntoIterator<Item = String>) -> PackedStringArray {
    texts.into_iter().map(|text| GString::from(&text)).collect()
}
