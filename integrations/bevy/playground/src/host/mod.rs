//! The playground's own server, on a thread of its own so that a slow frame is not a slow server.

mod crew;
mod hangar;

use std::f64::consts::FRAC_PI_2;
use std::sync::mpsc::{self, Sender, TryRecvError};
use std::thread::{self, JoinHandle};

use bevy::prelude::*;
use inphase::{Authority, EntityId, Motion, Server, ServerConfig, ServerEvent};
use inphase_bevy::ToInphase;
use inphase_movement::Aircraft;
use inphase_quic::{Admission, QuicServer, ServerAddress, ServerOptions};

use self::crew::Crew;
use self::hangar::Hangar;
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
}

impl Game {
    pub fn set_up(server: &mut Server) -> Result<Self, inphase::Error> {
        let ferry = server.spawn(FERRY, Motion::at(layout::FERRY_STOPS[0].to_inphase()), &[])?;
        let mut level = world::level();
        world::add_ferry(&mut level, ferry);
        server.set_world(level.clone());

        let mut bots = world::client();
        bots.set_world(level);
        let crew_id = server.attach_local_player(bots)?;
        // Ahead of the runway and flying across it, where a new player is looking.
        let start = formation::circle_near(-inphase::Vec3::Z);
        let motion = Aircraft::default().in_flight(start.position, -FRAC_PI_2, start.velocity.length(), 0.0);
        let tanker = server.spawn(TANKER, motion, &[])?;
        server.set_authority(tanker, Authority::Owner(crew_id))?;
        Ok(Self { crew: Crew::new(tanker, ferry), hangar: Hangar::new(crew_id) })
    }

    pub fn tick(&mut self, server: &mut Server) -> Result<(), inphase::Error> {
        while let Some(event) = server.poll_event() {
            self.hangar.note(&event);
            if let ServerEvent::Message { client: from, bytes, .. } = event {
                take_aboard(server, Authority::Predicted(from), &bytes)?;
            }
        }
        self.hangar.tend(server)?;
        rescue_swimmers(server)?;
        server.local_player_mut().map_or(Ok(()), |bots| self.crew.act(bots))
    }
}

/// The game's only message names the sender's person, who has climbed into an aircraft.
fn take_aboard(server: &mut Server, sender: Authority, message: &[u8]) -> Result<(), inphase::Error> {
    let Ok(person) = message.try_into().map(u64::from_le_bytes).map(EntityId::from_bits) else {
        return Ok(());
    };
    if server.entity(person).is_some_and(|person| person.authority() == sender) {
        server.despawn(person)?;
    }
    Ok(())
}

fn rescue_swimmers(server: &mut Server) -> Result<(), inphase::Error> {
    let people = server.entities().filter(|entity| entity.kind() == PERSON);
    let swimmers: Vec<_> = people
        .filter(|person| person.estimate(server.now()).position.y < -2.0)
        .map(|person| person.id())
        .collect();
    swimmers.into_iter().try_for_each(|id| server.teleport(id, Motion::at(layout::START.to_inphase())))
}

#[cfg(test)]
mod tests;
