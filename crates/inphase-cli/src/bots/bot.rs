//! One real client: it decodes and acknowledges all that it is sent, and may move entities of its own.

use anyhow::bail;
use inphase::{Client, ClientConfig, ClientEvent, Entity, EntityId};
use inphase_quic::{ClientOptions, QuicClient, ServerAddress};

use super::Mover;
use super::world::{KIND, World};

/// Sampling views is the dear part of a client and no load on the server, so a bot draws once in this many frames.
const FRAMES_PER_DRAW: u32 = 30;
/// This many bots draw every frame, and check what they show against the truth.
const CHECKERS: u32 = 4;

pub struct Bot {
    pub client: QuicClient,
    index: u32,
    /// The entities that it moves, by their number in the world, with their ids once they are spawned.
    moved: Vec<(u32, Option<EntityId>)>,
}

impl Bot {
    pub fn new(server: &ServerAddress, world: &World, mover: Mover, index: u32) -> anyhow::Result<Self> {
        let mut core = Client::new(world.schema(), ClientConfig::default())?;
        core.set_viewpoint(Some(world.viewpoint(index)))?;
        let count = if mover == Mover::Bots { world.entities } else { 0 };
        let moved = (index..count).step_by(world.clients as usize).map(|entity| (entity, None)).collect();
        let options = ClientOptions::default().with_reader_thread(false);
        Ok(Self { client: QuicClient::connect_with(server, core, options)?, index, moved })
    }

    pub fn play(&mut self, world: &World, frame: u32) -> anyhow::Result<()> {
        let local = self.client.receive()?;
        if self.is_checker() || (frame + self.index).is_multiple_of(FRAMES_PER_DRAW) {
            self.client.core_mut().update(local);
        }
        while let Some(event) = self.client.poll_event() {
            if let ClientEvent::SpawnRefused { reason, .. } = event {
                bail!("the server refused an entity: {reason}");
            }
        }
        let now = self.client.shared_time(local).unwrap_or_default();
        for (entity, id) in &mut self.moved {
            match *id {
                Some(id) => self.client.publish_at(id, local, world.motion(*entity, now))?,
                None => {
                    let motion = world.motion(*entity, self.client.now());
                    *id = Some(self.client.spawn(KIND, motion, &entity.to_le_bytes())?);
                }
            }
        }
        self.client.flush();
        Ok(())
    }

    pub fn is_checker(&self) -> bool {
        self.index < CHECKERS
    }

    pub fn others(&self) -> impl Iterator<Item = Entity<'_>> {
        self.client.entities().filter(|entity| !entity.is_owned())
    }

    /// How far each entity of another's is drawn from where it was at the instant shown.
    pub fn errors_m(&self, world: &World) -> impl Iterator<Item = f64> {
        self.others().filter_map(|entity| {
            let (number, shown) = (u32::from_le_bytes(entity.payload().try_into().ok()?), entity.shown());
            Some(shown.position.distance(world.motion(number, shown.time).position))
        })
    }
}
