//! A client's entities, in the order of their ids.
//!
//! Every frame walks them all and every state looks one up, while few come or go. So they are a sorted list.

use super::replica::Replica;
use crate::ids::EntityId;

#[derive(Debug, Default)]
pub(super) struct Replicas {
    entries: Vec<(EntityId, Box<Replica>)>,
    /// The place after the one last changed. A packet's states mostly come in the order of their ids.
    likely: usize,
}

impl Replicas {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn contains_key(&self, id: &EntityId) -> bool {
        self.place(id).is_ok()
    }

    pub fn get(&self, id: &EntityId) -> Option<&Replica> {
        Some(&self.entries[self.place(id).ok()?].1)
    }

    #[inline]
    pub fn get_mut(&mut self, id: &EntityId) -> Option<&mut Replica> {
        let place = match self.entries.get(self.likely) {
            Some((likely, _)) if likely == id => self.likely,
            _ => self.place(id).ok()?,
        };
        self.likely = place + 1;
        Some(&mut self.entries[place].1)
    }

    pub fn get_or_insert_with(&mut self, id: EntityId, make: impl FnOnce() -> Replica) -> &mut Replica {
        match self.place(&id) {
            Ok(place) => &mut self.entries[place].1,
            Err(place) => &mut self.entries.insert_mut(place, (id, Box::new(make()))).1,
        }
    }

    pub fn insert(&mut self, id: EntityId, replica: Replica) {
        self.remove(&id);
        self.get_or_insert_with(id, || replica);
    }

    pub fn remove(&mut self, id: &EntityId) -> Option<Replica> {
        Some(*self.entries.remove(self.place(id).ok()?).1)
    }

    pub fn retain(&mut self, mut is_kept: impl FnMut(EntityId) -> bool) {
        self.entries.retain(|(id, _)| is_kept(*id));
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = (&EntityId, &Replica)> {
        self.entries.iter().map(|(id, replica)| (id, &**replica))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&EntityId, &mut Replica)> {
        self.entries.iter_mut().map(|(id, replica)| (&*id, &mut **replica))
    }

    pub fn values(&self) -> impl Iterator<Item = &Replica> {
        self.iter().map(|(_, replica)| replica)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Replica> {
        self.iter_mut().map(|(_, replica)| replica)
    }

    fn place(&self, id: &EntityId) -> Result<usize, usize> {
        self.entries.binary_search_by_key(&id.to_bits(), |(id, _)| id.to_bits())
    }
}
