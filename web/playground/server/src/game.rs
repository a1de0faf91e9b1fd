//! One tick of the playground, on any server.

use inphase::{EntityId, LocalTime, Motion, Quat, Server, Vec3};

use crate::Result;
use crate::bots::{Bots, body};
use crate::island::{CAROUSEL_CENTRE, Island};
use crate::players::Players;
use crate::schema::CAROUSEL;

const CAROUSEL_RAD_PER_S: f64 = 0.6;

pub struct Game {
    bots: Bots,
    players: Players,
    carousel: EntityId,
}

impl Game {
    pub fn set_up(server: &mut Server, island: &Island) -> Result<Self> {
        let carousel = server.spawn(CAROUSEL, carousel_motion(server), &[])?;
        server.set_world(island.level(carousel)?);
        Ok(Self { bots: Bots::spawn(server)?, players: Players::default(), carousel })
    }

    pub fn tick(&mut self, server: &mut Server, now: LocalTime) -> Result {
        while let Some(event) = server.poll_event() {
            self.players.handle(server, event, now)?;
        }
        let tanker = body(server, self.bots.tanker)?;
        self.players.respawn(server, tanker, now)?;
        self.players.fly_hidden(server, tanker)?;
        server.publish(self.carousel, carousel_motion(server))?;
        Ok(self.bots.act(server)?)
    }
}

fn carousel_motion(server: &Server) -> Motion {
    let rotation = Quat::from_scaled_axis(Vec3::Y * CAROUSEL_RAD_PER_S * server.now().as_secs_f64());
    Motion::new(CAROUSEL_CENTRE, rotation).with_spin(Vec3::Y * CAROUSEL_RAD_PER_S)
}
