//! Keeping one node's variables the same as its entity's properties.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use godot::prelude::*;
use inphase::{EntityId, Property, PropertyDefinition, PropertyId, RawProperty, Writer};

use super::shared_peer::SharedPeer;
use crate::blueprint::Blueprint;
use crate::error::Error;
use crate::peer::{Status, on_side};
use crate::variable::Variable;

pub(super) struct Properties {
    id: EntityId,
    blueprint: Rc<Blueprint>,
    /// What each variable was last sent as or set from. `None` while the property has no value.
    agreed: RefCell<Vec<Option<Vec<u8>>>>,
}

impl Properties {
    pub fn new(id: EntityId, blueprint: Rc<Blueprint>) -> Self {
        Self { id, agreed: RefCell::new(vec![None; blueprint.properties.len()]), blueprint }
    }

    /// Sends each variable that this peer writes, if it has changed. One that fails does not hold up the rest.
    pub fn send(&self, root: &Gd<Node>, status: Status, peer: &SharedPeer) -> Result<(), Error> {
        let (is_server, mut outcome) = (peer.get()?.server().is_some(), Ok(()));
        for (index, variable, definition) in self.each() {
            if writes(definition, status, is_server) {
                outcome = outcome
                    .and(variable.read(root).and_then(|bytes| self.set(index, definition, bytes, peer)));
            }
        }
        outcome
    }

    fn set(
        &self,
        index: usize,
        definition: &PropertyDefinition,
        bytes: Vec<u8>,
        peer: &SharedPeer,
    ) -> Result<(), Error> {
        if self.agreed.borrow()[index].as_ref() == Some(&bytes) {
            return Ok(());
        }
        let (mut peer, value) = (peer.get()?, RawProperty::Value(bytes.clone()));
        let side =
            if definition.writer == Writer::Server { peer.side() } else { peer.authority_side(self.id) };
        on_side!(side, core => core.set_property(self.id, Property::raw(definition.id()), value))
            .map_err(|error| Error::Invalid(format!("{:?}: {error}", definition.name())))?;
        self.agreed.borrow_mut()[index] = Some(bytes);
        Ok(())
    }

    /// Sets the variables whose properties have changed, and returns their names.
    ///
    /// `status` is `None` for a new node, which takes them all. `is_handed_over` also undoes whatever the game wrote to
    /// the authority's variables while it had no say.
    pub fn receive(
        &self,
        root: &Gd<Node>,
        status: Option<Status>,
        is_handed_over: bool,
        peer: &SharedPeer,
    ) -> Result<Vec<&str>, Error> {
        let (is_server, mut changed) = (peer.get()?.server().is_some(), Vec::new());
        for (index, variable, definition) in self.each() {
            let is_forced = is_handed_over && definition.writer == Writer::Authority;
            if status.is_some_and(|status| writes(definition, status, is_server)) && !is_forced {
                continue;
            }
            let value = peer.get()?.property(self.id, Property::raw(definition.id()));
            let old = std::mem::replace(&mut self.agreed.borrow_mut()[index], value.clone());
            if old == value && !is_forced {
                continue;
            }
            let bytes = value.as_ref().unwrap_or(&variable.initial);
            if variable.read(root).ok().as_ref() != Some(bytes) {
                variable.write(root, bytes);
                changed.push(variable.name.as_str());
            }
        }
        Ok(changed)
    }

    /// For a node whose entity has gone.
    pub fn restore(&self, root: &Gd<Node>, values: &BTreeMap<PropertyId, Vec<u8>>) {
        for (_, variable, definition) in self.each() {
            if let Some(bytes) = values.get(&definition.id()) {
                variable.write(root, bytes);
            }
        }
    }

    fn each(&self) -> impl Iterator<Item = (usize, &Variable, &PropertyDefinition)> {
        let pairs = self.blueprint.properties.iter().zip(self.blueprint.kind.properties());
        pairs.enumerate().map(|(index, (variable, definition))| (index, variable, definition))
    }
}

fn writes(definition: &PropertyDefinition, status: Status, is_server: bool) -> bool {
    if definition.writer == Writer::Server { is_server } else { status.is_authority }
}
