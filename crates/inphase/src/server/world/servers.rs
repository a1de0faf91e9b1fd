//! Which servers share this world, and which of them each client is on.

use std::collections::BTreeMap;

use crate::ids::{ClientId, ID_BLOCK_BITS};

#[derive(Debug, Default)]
pub(crate) struct Servers {
    /// This server's first block of ids, by which the others know it. A lone server's is zero.
    pub own: u32,
    /// Of every server, this one too. A lone server has none.
    pub names: BTreeMap<u32, String>,
    /// The other server that gives out each block of client ids.
    pub id_blocks: BTreeMap<u32, u32>,
}

impl Servers {
    /// The other server that a client is on.
    pub fn server_of(&self, client: ClientId) -> Option<u32> {
        self.id_blocks.get(&client.block()).copied()
    }

    /// What the entities that this server itself spawns have for a spawner.
    pub fn own_spawner(&self) -> u32 {
        self.own << ID_BLOCK_BITS
    }
}
