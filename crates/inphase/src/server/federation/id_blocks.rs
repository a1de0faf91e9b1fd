//! Ids that are unique in a world. Each server numbers its clients from blocks that are its alone, and an entity's id
//! holds its spawner's.

use std::collections::VecDeque;
use std::ops::Range;

use super::Membership;
use crate::error::Error;
use crate::ids::{ClientId, EntityId};

const BLOCK_BITS: u32 = 14;
/// Block zero is a lone server's, and the last is left out so that every id has a successor.
pub(super) const BLOCKS: Range<u32> = 1..(1 << (32 - BLOCK_BITS)) - 1;
/// Half a block outlasts a long outage of the broker.
const LOW_IDS: usize = 1 << (BLOCK_BITS - 1);

#[derive(Default)]
pub(super) struct IdBlocks {
    unused: VecDeque<Range<u32>>,
}

impl IdBlocks {
    pub fn add(&mut self, block: u32) -> Result<(), Error> {
        if !BLOCKS.contains(&block) {
            return Err(Error::InvalidConfig(format!(
                "a block of ids is in {BLOCKS:?}, which {block} is not"
            )));
        }
        // A block's first id stands for the server itself.
        self.unused.push_back((block << BLOCK_BITS) + 1..(block + 1) << BLOCK_BITS);
        Ok(())
    }

    pub fn is_low(&self) -> bool {
        self.unused.iter().map(Range::len).sum::<usize>() < LOW_IDS
    }
}

impl Membership {
    /// What the entities that the server itself spawns have for a spawner.
    pub fn own_spawner(&self) -> u32 {
        self.number << BLOCK_BITS
    }

    pub fn is_spawned_by_a_server(&self, entity: EntityId) -> bool {
        entity.spawner == 0 || self.is_active() && entity.spawner.trailing_zeros() >= BLOCK_BITS
    }

    pub fn take_client_id(&mut self) -> Option<ClientId> {
        let id = self.ids.unused.front_mut()?.next().map(ClientId);
        self.ids.unused.retain(|ids| !ids.is_empty());
        id
    }
}

pub(super) fn block_of(client: ClientId) -> u32 {
    client.0 >> BLOCK_BITS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_run_on_into_the_next_block_and_then_run_out() {
        let mut membership = Membership::default();
        [7, 3].into_iter().try_for_each(|block| membership.ids.add(block)).unwrap();
        assert!(!membership.ids.is_low() && membership.ids.add(0).is_err());
        let blocks: Vec<_> = std::iter::from_fn(|| membership.take_client_id()).map(block_of).collect();
        assert_eq!(blocks, [[7; 16_383], [3; 16_383]].concat());
        assert!(membership.ids.is_low());
    }
}
