//! Mistakes in how an entity is set up, which last from frame to frame and would otherwise be silent.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use inphase::Error;

use crate::Refused;

/// Writes one [`Refused`] for a mistake, however many frames it lasts.
#[derive(SystemParam)]
pub(crate) struct Mistakes<'w, 's> {
    standing: Local<'s, BTreeSet<(Entity, &'static str)>>,
    refusals: MessageWriter<'w, Refused>,
}

impl Mistakes<'_, '_> {
    /// Takes all of this frame's mistakes, each with its advice.
    pub fn report(&mut self, found: impl IntoIterator<Item = (Entity, &'static str)>) {
        let found = BTreeSet::from_iter(found);
        for &(entity, advice) in found.difference(&self.standing) {
            self.refusals.write(Refused { entity, error: Error::InvalidConfig(advice.to_owned()) });
        }
        *self.standing = found;
    }
}
