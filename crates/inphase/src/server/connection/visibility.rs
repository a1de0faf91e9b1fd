//! What one client sees, what waits to be introduced to it, and where it looks from.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::motion::Vec3;
use crate::protocol::Viewing;
use crate::server::frame::range_m;
use crate::server::world::Index;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Status {
    #[default]
    Hidden,
    /// It is relevant, and its appearance waits for room.
    Pending,
    Visible,
}

/// One entity that the client sees.
#[derive(Clone, Copy, Debug)]
pub(super) struct VisibleEntity {
    pub index: u32,
    pub viewing: Viewing,
    /// The client controls the entity, so it needs no states unless it asks for an echo.
    pub is_controlled: bool,
    /// Grows while the entity's newest state waits for room in the budget.
    pub priority: f32,
    /// It has a place in a batch that cannot hold everything.
    pub is_chosen: bool,
}

impl VisibleEntity {
    #[inline]
    pub fn wants_states(&self) -> bool {
        !self.is_controlled || self.viewing.echo
    }
}

#[derive(Debug, Default)]
pub(super) struct Visibility {
    /// By slot.
    pub visible: Vec<Option<VisibleEntity>>,
    pub viewpoint_set_by_server: Option<Vec3>,
    pub viewpoint_set_by_client: Option<Vec3>,
    /// As of the last review.
    pub viewpoints: Vec<Vec3>,
    /// By index.
    statuses: Vec<Status>,
    /// Whole metres from the viewer and an index. An entry that is no longer pending is passed over.
    nearest_first: BinaryHeap<Reverse<(u32, u32)>>,
    pending: usize,
}

impl Visibility {
    #[inline]
    pub fn status(&self, index: Index) -> Status {
        self.statuses.get(index).copied().unwrap_or_default()
    }

    pub fn pending_count(&self) -> usize {
        self.pending
    }

    pub fn slot_mut(&mut self, slot: u32) -> Option<&mut VisibleEntity> {
        self.visible.get_mut(slot as usize)?.as_mut()
    }

    pub fn add_pending(&mut self, index: Index, position: Vec3) {
        self.set_status(index, Status::Pending);
        self.nearest_first.push(Reverse((range_m(&self.viewpoints, position) as u32, index as u32)));
    }

    pub fn nearest_pending(&mut self) -> Option<Index> {
        loop {
            let &Reverse((_, index)) = self.nearest_first.peek()?;
            if self.status(index as Index) == Status::Pending {
                return Some(index as Index);
            }
            self.nearest_first.pop();
        }
    }

    /// Hides every pending entity and returns them, for a review to judge and rank again.
    pub fn take_pending(&mut self) -> Vec<Index> {
        let mut taken = Vec::with_capacity(self.pending);
        for Reverse((_, index)) in std::mem::take(&mut self.nearest_first) {
            if self.status(index as Index) == Status::Pending {
                self.set_status(index as Index, Status::Hidden);
                taken.push(index as Index);
            }
        }
        taken
    }

    pub fn show(&mut self, index: Index, slot: u32, is_controlled: bool) {
        self.set_status(index, Status::Visible);
        if self.visible.len() <= slot as usize {
            self.visible.resize(slot as usize + 1, None);
        }
        let (index, viewing) = (index as u32, Viewing::default());
        self.visible[slot as usize] =
            Some(VisibleEntity { index, viewing, is_controlled, priority: 0.0, is_chosen: false });
    }

    /// `slot` is `None` unless the entity is visible.
    pub fn hide(&mut self, index: Index, slot: Option<u32>) {
        self.set_status(index, Status::Hidden);
        if let Some(slot) = slot {
            self.visible[slot as usize] = None;
        }
    }

    fn set_status(&mut self, index: Index, status: Status) {
        if self.statuses.len() <= index {
            self.statuses.resize(index + 1, Status::Hidden);
        }
        let before = std::mem::replace(&mut self.statuses[index], status);
        self.pending =
            self.pending + usize::from(status == Status::Pending) - usize::from(before == Status::Pending);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pending_entities_come_nearest_first_without_those_that_have_gone() {
        let mut visibility = Visibility { viewpoints: vec![Vec3::X * 100.0], ..Visibility::default() };
        for (index, x) in [0.0, 300.0, 90.0, 130.0].into_iter().enumerate() {
            visibility.add_pending(index, Vec3::X * x);
        }
        visibility.hide(3, None);
        assert_eq!(visibility.pending_count(), 3);
        let mut order = Vec::new();
        while let Some(index) = visibility.nearest_pending() {
            visibility.show(index, order.len() as u32, false);
            order.push(index);
        }
        assert_eq!((order, visibility.pending_count()), (vec![2, 0, 1], 0));
    }
}
