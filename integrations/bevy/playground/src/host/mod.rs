//! The playground's own server, on a thread of its own so that a slow frame is not a slow server.

mod crew;
mod garage;
mod hangar;
mod range;
mod sick_bay;

use std::f64::consts::FRAC_PI_2;
use std::sync::mpsc::{self, Sender, TryRecvError};
use std::thread::{self, JoinHandle};

use bevy::prelude::*;
use inphase::model::{ModelEvent, Poses};
use inphase::{Authority, EntityId, Motion, Server, ServerConfig, ServerEvent};
use inphase_bevy::ToInphase;
use inphase_movement::Aircraft;
use inphase_quic::{Admission, QuicServer, ServerAddress, ServerOptions};

use self::crew::Crew;
use self::garage::Garage;
use self::hangar::Hangar;
use self::range::Range;
use self::sick_bay::SickBay;
use crate::world::{self, FERRY, PERSON, TANKER, formation, layout};

const TICK_RATE_HZ: f64 = 60.0;

/// The server runs until this is dropped.
#[derive(Resource)]
pub struct Host {
    pub address: ServerAddress,
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Host {
    /// Listens on loopback, or for anyone at `public`.
    pub fn start(public: Option<&str>) -> Result<Self> {
        let mut core = Server::new(world::schema(), ServerConfig::default())?;
        core.update(inphase_quic::now());
        let mut game = Game::set_up(&mut core)?;
        let admission = if public.is_some() { Admission::Open } else { Admission::LoopbackOnly };
        let options = ServerOptions::default().with_admission(admission);
        let mut server = QuicServer::bind_with(public.unwrap_or("127.0.0.1:0"), core, options)?;
        let (address, (keep_running, dropped)) = (server.address(), mpsc::channel());
        let mut serve = move || -> Result {
            while dropped.try_recv() == Err(TryRecvError::Empty) {
                server.wait_for_tick(TICK_RATE_HZ)?;
                server.update()?;
                game.tick(&mut server)?;
            }
            Ok(())
        };
        let thread =
            thread::spawn(move || serve().unwrap_or_else(|error| error!("the server stopped: {error}")));
        Ok(Self { address, running: Some((keep_running, thread)) })
    }
}

impl Drop for Host {
    /// Waits for the server to tell its other players.
    fn drop(&mut self) {
        if let Some((keep_running, thread)) = self.running.take() {
            drop(keep_running);
            thread.join().ok();
        }
    }
}

/// The server's side of the game.
pub struct Game {
    crew: Crew,
    hangar: Hangar,
    garage: Garage,
    range: Range,
    sick_bay: SickBay,
}

impl Game {
    pub fn set_up(server: &mut Server) -> Result<Self, inphase::Error> {
        let ferry = server.spawn(FERRY, Motion::at(layout::FERRY_STOPS[0].to_inphase()), &[])?;
        let level = world::level();
        server.set_world(level.clone());

        let mut bots = world::client("Deck hand")?;
        bots.set_world(level);
        let crew_id = server.attach_local_player(bots)?;
        // Ahead of the runway and flying across it, where a new player is looking.
        let start = formation::circle_near(-inphase::Vec3::Z);
        let motion = Aircraft::default().in_flight(start.position, -FRAC_PI_2, start.velocity.length(), 0.0);
        let tanker = server.spawn(TANKER, motion, &[])?;
        server.set_authority(tanker, Authority::Owner(crew_id))?;
        let mut sick_bay = SickBay::default();
        let (garage, range) = (Garage::set_up(server)?, Range::set_up(server, &mut sick_bay)?);
        Ok(Self { crew: Crew::new(tanker, ferry), hangar: Hangar::new(crew_id), garage, range, sick_bay })
    }

    pub fn tick(&mut self, server: &mut Server) -> Result<(), inphase::Error> {
        while let Some(event) = server.poll_event() {
            self.hangar.note(&event);
            match event {
                ServerEvent::Message { client: from, bytes, .. } => {
                    take_aboard(server, Authority::Predicted(from), &bytes)?
                }
                ServerEvent::Model(ModelEvent::Hit(hit)) => self.sick_bay.wound(server, &hit)?,
                _ => {}
            }
        }
        self.hangar.tend(server)?;
        self.garage.tend(server)?;
        self.range.tend(server)?;
        self.sick_bay.tend(server)?;
        server.local_player_mut().map_or(Ok(()), |bots| self.crew.act(bots))
    }
}

/// The game's only message names the sender's person, who has climbed into an aircraft.
fn take_aboard(server: &mut Server, sender: Authority, message: &[u8]) -> Result<(), inphase::Error> {
    let Ok(person) = message.try_into().map(u64::from_le_bytes).map(EntityId::from_bits) else {
        return Ok(());
    };
    if server.entity(person).is_some_and(|person| person.kind() == PERSON && person.authority() == sender) {
        server.despawn(person)?;
    }
    Ok(())
}

fn is_in_the_sea(server: &Server, entity: EntityId) -> bool {
    server.pose(entity).is_some_and(|pose| pose.position.y < -2.0)
}

#[cfg(test)]
mod tests;
