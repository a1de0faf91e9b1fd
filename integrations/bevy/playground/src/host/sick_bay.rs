//! Names each person, takes its wounds from its health, and brings it back when it is down or in the sea.

use std::collections::BTreeMap;
use std::time::Duration;

use bevy::math::DVec3;
use inphase::model::HitReport;
use inphase::{ClientId, EntityId, Error, Motion, Server, SharedTime};
use inphase_bevy::ToInphase;

use crate::world::vitals::{Callsign, HEALTH, Health, NAME};
use crate::world::{PERSON, Person, layout};

pub const DOWN_FOR: Duration = Duration::from_secs(3);
const MAX_NAME_CHARS: usize = 16;

#[derive(Default)]
pub struct SickBay {
    patients: BTreeMap<EntityId, Patient>,
}

struct Patient {
    home: DVec3,
    respawns_at: Option<SharedTime>,
}

impl SickBay {
    pub fn admit(
        &mut self,
        server: &mut Server,
        person: EntityId,
        name: String,
        home: DVec3,
    ) -> Result<(), Error> {
        self.patients.insert(person, Patient { home, respawns_at: None });
        server.set_property(person, NAME, Callsign(name))?;
        server.set_property(person, HEALTH, Health::FULL)
    }

    pub fn wound(&mut self, server: &mut Server, hit: &HitReport) -> Result<(), Error> {
        let health = server.entity(hit.target).and_then(|target| target.property(HEALTH));
        let (Some(Health(health @ 1..)), Some(patient)) = (health, self.patients.get_mut(&hit.target)) else {
            return Ok(());
        };
        let health = Health(health.saturating_sub(hit.damage.round() as u8));
        if health.is_down() {
            patient.respawns_at = Some(server.now() + DOWN_FOR);
            server.edit::<Person>(hit.target, |(body, _), _| body.leave_seat())?;
        }
        server.set_property(hit.target, HEALTH, health)
    }

    pub fn tend(&mut self, server: &mut Server) -> Result<(), Error> {
        let people = server.entities().filter(|entity| entity.kind() == PERSON);
        let newcomers: Vec<_> = people
            .filter(|person| !self.patients.contains_key(&person.id()))
            .filter_map(|person| Some((person.id(), name_of(server, person.authority().client()?))))
            .collect();
        for (person, name) in newcomers {
            self.admit(server, person, name, layout::START)?;
        }
        self.patients.retain(|&id, _| server.entity(id).is_some());
        for (&id, patient) in &mut self.patients {
            let is_due = patient.respawns_at.is_some_and(|time| server.now() >= time);
            if is_due || super::is_in_the_sea(server, id) {
                patient.respawns_at = None;
                server.teleport(id, Motion::at(patient.home.to_inphase()))?;
                server.set_property(id, HEALTH, Health::FULL)?;
            }
        }
        Ok(())
    }
}

/// A client's greeting is its name, which is cut down to one short line.
fn name_of(server: &Server, client: ClientId) -> String {
    let greeting = String::from_utf8_lossy(server.greeting(client).unwrap_or_default());
    let name: String =
        greeting.trim().chars().filter(|each| !each.is_control()).take(MAX_NAME_CHARS).collect();
    if name.is_empty() { format!("Player {client}") } else { name }
}
