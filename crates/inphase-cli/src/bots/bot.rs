//! One real client: it acknowledges all that it is sent, and may move entities of its own.
//!
//! A client's work on each state costs more than the server's, and is no load on the server. So only a few bots, the
//! checkers, decode and draw everything; they compare it with the truth.

use anyhow::bail;
use inphase::{Client, ClientConfig, ClientEvent, Entity, EntityId};
use inphase_quic::{ClientOptions, QuicClient, ServerAddress};

use super::world::{KIND, World};
use super::{Args, Mover};

/// Other bots update once in this many frames, to let go of the entities that have left their range.
const FRAMES_PER_UPDATE: u32 = 30;

pub struct Bot {
    pub client: QuicClient,
    pub is_checker: bool,
    index: u32,
    /// The entities that it moves, by their number in the world, with their ids once they are spawned.
    moved: Vec<(u32, Option<EntityId>)>,
}

impl Bot {
    pub fn new(server: &ServerAddress, args: &Args, index: u32) -> anyhow::Result<Self> {
        let (world, is_checker) = (&args.world, index < args.checkers);
        let mut config = ClientConfig::default();
        config.discards_states = !is_checker;
        let mut core = Client::new(world.schema(), config)?;
        core.set_viewpoint(Some(world.viewpoint(index)))?;
        let count = if args.moved_by == Mover::Bots { world.entities } else { 0 };
        let moved = (index..count).step_by(world.clients as usize).map(|entity| (entity, None)).collect();
        let options = ClientOptions::default().with_reader_thread(false);
        Ok(Self { client: QuicClient::connect_with(server, core, options)?, is_checker, index, moved })
    }

    pub fn play(&mut self, world: &World, frame: u32) -> anyhow::Result<()> {
        let local = self.client.receive()?;
        if self.is_checker || (frame + self.index).is_multiple_of(FRAMES_PER_UPDATE) {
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
