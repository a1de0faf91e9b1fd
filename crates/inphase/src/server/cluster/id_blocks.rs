//! Ids that are unique in a world. Each server numbers its clients from blocks that are its alone, and an entity's id
//! holds its spawner's.

use std::collections::VecDeque;
use std::ops::Range;

use crate::error::Error;
use crate::ids::{ClientId, ID_BLOCK_BITS};

/// Block zero is a lone server's, and the last is left out so that every id has a successor.
pub(crate) const BLOCKS: Range<u32> = 1..(1 << (32 - ID_BLOCK_BITS)) - 1;
/// Half a block outlasts a long outage of the broker.
const LOW_IDS: usize = 1 << (ID_BLOCK_BITS - 1);

#[derive(Default)]
pub(crate) struct IdBlocks {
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
        self.unused.push_back((block << ID_BLOCK_BITS) + 1..(block + 1) << ID_BLOCK_BITS);
        Ok(())
    }

    pub fn is_low(&self) -> bool {
        self.unused.iter().map(Range::len).sum::<usize>() < LOW_IDS
    }

    pub fn take(&mut self) -> Option<ClientId> {
        let id = self.unused.front_mut()?.next().map(ClientId);
        self.unused.retain(|ids| !ids.is_empty());
        id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_run_on_into_the_next_block_and_then_run_out() {
        let mut ids = IdBlocks::default();
        [7, 3].into_iter().try_for_each(|block| ids.add(block)).unwrap();
        assert!(!ids.is_low() && ids.add(0).is_err());
        let blocks: Vec<_> = std::iter::from_fn(|| ids.take()).map(ClientId::block).collect();
        assert_eq!(blocks, [[7; 16_383], [3; 16_383]].concat());
        assert!(ids.is_low());
    }
}
