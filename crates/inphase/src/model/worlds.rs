//! The game's worlds that steps borrow, found by their type.

use std::any::{Any, TypeId};

/// The worlds that a session keeps for its game, one of each type.
#[derive(Default)]
pub(crate) struct ModelWorlds(Vec<Box<dyn Any + Send + Sync>>);

/// All that one update's steps can borrow.
#[derive(Clone, Copy)]
pub(crate) struct StepWorlds<'a> {
    lent: &'a [&'a dyn Any],
    kept: &'a ModelWorlds,
}

impl ModelWorlds {
    pub fn set<W: Any + Send + Sync>(&mut self, world: W) {
        self.0.retain(|kept| !kept.is::<W>());
        self.0.push(Box::new(world));
    }

    pub fn get_mut<W: Any>(&mut self) -> Option<&mut W> {
        self.0.iter_mut().find_map(|kept| kept.downcast_mut())
    }

    /// These, and before them those that are lent for one update.
    pub fn with<'a>(&'a self, lent: &'a [&'a dyn Any]) -> StepWorlds<'a> {
        StepWorlds { lent, kept: self }
    }
}

impl<'a> StepWorlds<'a> {
    pub fn get<W: Any>(self) -> Option<&'a W> {
        (&() as &dyn Any).downcast_ref().or_else(|| self.iter().find_map(|world| world.downcast_ref()))
    }

    pub fn contains(self, wanted: TypeId) -> bool {
        wanted == TypeId::of::<()>() || self.iter().any(|world| (*world).type_id() == wanted)
    }

    pub fn iter(self) -> impl Iterator<Item = &'a dyn Any> {
        self.lent.iter().copied().chain(self.kept.0.iter().map(|world| &**world as &dyn Any))
    }
}
