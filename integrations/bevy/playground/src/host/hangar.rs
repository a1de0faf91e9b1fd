//! Keeps a plane waiting at the start of the runway, and clears away those that have been left.

use std::collections::BTreeMap;

use inphase::{Authority, ClientId, EntityId, Error, Server, ServerEntity, ServerEvent, SharedTime};
use inphase_bevy::ToInphase;
use inphase_movement::{Aircraft, AircraftInput};

use crate::world::{PERSON, PLANE, layout};

/// A new plane comes once the last is this far from its place.
const CLEARANCE_M: f64 = 30.0;
/// Long enough to walk round a plane and climb back in.
const ABANDONED_S: f64 = 20.0;

pub struct Hangar {
    crew: ClientId,
    planes: BTreeMap<EntityId, Logbook>,
}

struct Logbook {
    last_pilot: Option<ClientId>,
    last_used: SharedTime,
}

impl Hangar {
    pub fn new(crew: ClientId) -> Self {
        Self { crew, planes: BTreeMap::new() }
    }

    pub fn note(&mut self, event: &ServerEvent) {
        if let ServerEvent::AuthorityChanged { entity, to: Authority::Owner(pilot), .. } = *event
            && let Some(logbook) = self.planes.get_mut(&entity).filter(|_| pilot != self.crew)
        {
            logbook.last_pilot = Some(pilot);
        }
    }

    pub fn tend(&mut self, server: &mut Server) -> Result<(), Error> {
        let (now, parking) = (server.now(), layout::PARKING.to_inphase());
        let mut is_place_taken = false;
        self.planes.retain(|&id, _| server.entity(id).is_some());
        for (&id, logbook) in &mut self.planes {
            let plane = server.entity(id).ok_or(Error::UnknownEntity(id))?;
            let is_parked = plane.estimate(now).position.distance(parking) < CLEARANCE_M;
            let is_in_use = match plane.authority().client() {
                Some(pilot) if pilot == self.crew => {
                    logbook.last_pilot.is_some_and(|guest| is_aboard(server, guest))
                }
                Some(_) => true,
                None => is_parked && logbook.last_pilot.is_none(),
            };
            is_place_taken |= is_parked;
            if plane.authority() == Authority::Server {
                server.set_input::<Aircraft>(id, AircraftInput::default().with_wheel_brakes(1.0))?;
            }
            if is_in_use {
                logbook.last_used = now;
            } else if now.secs_since(logbook.last_used) > ABANDONED_S {
                server.despawn(id)?;
            }
        }
        if !is_place_taken {
            let plane = server.spawn(PLANE, Aircraft::default().parked(parking, 0.0), &[])?;
            self.planes.insert(plane, Logbook { last_pilot: None, last_used: now });
        }
        Ok(())
    }
}

/// A player who is connected but has no person is in an aircraft.
fn is_aboard(server: &Server, player: ClientId) -> bool {
    let is_theirs =
        |entity: ServerEntity| entity.kind() == PERSON && entity.authority().client() == Some(player);
    server.clients().any(|client| client == player) && !server.entities().any(is_theirs)
}
