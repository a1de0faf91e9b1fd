//! A player's game: it loads maps, keeps the chat, and plays by a script.

use inphase::model::Poses;
use inphase::{Client, ClientConfig, ClientEvent, Entity, To, Vec3};
use inphase_movement::{Aircraft, Car, Level, SeatRequest};

use crate::game::*;
use crate::tactics;
use crate::weapons::Soldier;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Infantry,
    /// The driver or the gunner, by the seat's number.
    Crew(u8),
    Pilot,
}

#[derive(Default)]
pub struct Player {
    pub role: Role,
    pub chat: Vec<String>,
    level: Level,
}

pub fn client(name: &str) -> Result<Client> {
    let mut config = ClientConfig::default();
    config.greeting = name.into();
    Ok(Client::new(schema(), config)?)
}

/// The entity of a kind that this client controls.
fn mine<'a>(client: &'a Client, kind: &str) -> Option<Entity<'a>> {
    client.entities().find(|entity| entity.kind() == kind && client.controls(entity.id()))
}

impl Player {
    pub fn new(role: Role) -> Self {
        Self { role, ..Self::default() }
    }

    /// Call it after each of the client's updates.
    pub fn read_events(&mut self, client: &mut Client) -> Result {
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::LoadScene(wanted) => {
                    let (scene, level) = load(wanted.name())?;
                    client.set_world(level.clone());
                    client.finish_loading(&scene)?;
                    self.level = level;
                }
                ClientEvent::SceneStarted if self.role == Role::Pilot => {
                    client.send(REQUEST, To::Server, Request::Fly)?
                }
                ClientEvent::PropertyChanged { entity, property, .. }
                    if property == HEALTH && client.controls(entity) =>
                {
                    react_to_wound(client)?;
                }
                ClientEvent::Received(message) => self.chat.extend(CHAT.read(&message)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Sets the input for the next update, from what the last one showed.
    pub fn play(&self, client: &mut Client) -> Result {
        if let Some((id, body)) = mine(client, "car").map(|car| (car.id(), car.shown().body())) {
            client.set_input::<Car>(id, tactics::drive(body))?;
        }
        if let Some(id) = mine(client, "aircraft").map(|aircraft| aircraft.id()) {
            client.set_input::<Aircraft>(id, tactics::fly(client.state::<Aircraft>(id)?))?;
        }
        let Some(me) = mine(client, "soldier") else { return Ok(()) };
        let car = client.entities().find(|entity| entity.kind() == "car").map(|car| car.shown().body());
        let (goal, seat) = match (self.role, car) {
            (Role::Crew(number), Some(car)) => {
                (car.at_offset(Car::default().seats()[usize::from(number)].door).position, Some(number))
            }
            _ => (Vec3::ZERO, None),
        };
        let is_enemy =
            |other: &Entity| other.property(HEALTH) > Some(0) && other.property(TEAM) != me.property(TEAM);
        let enemies = client.entities().filter(is_enemy).map(|enemy| enemy.shown().position);
        let place = (me.shown().position, me.base().and_then(|base| client.pose(base)).unwrap_or_default());
        let (mut keys, hands) = tactics::fight(place, goal, enemies, (&self.level, client, client.now()));
        if let Some(number) = seat.filter(|_| goal.distance(place.0) < 1.5) {
            keys = keys.with_seat(SeatRequest::Number(number));
        }
        Ok(client.set_input::<Soldier>(me.id(), (keys, hands))?)
    }
}

fn react_to_wound(client: &mut Client) -> Result {
    let Some(me) = mine(client, "soldier") else { return Ok(()) };
    let (name, team, health) =
        (me.property(NAME).unwrap_or_default(), me.property(TEAM), me.property(HEALTH));
    match (health, team) {
        (Some(0), Some(team)) => client.send(CHAT, To::Group(team), format!("{name}: I'm down"))?,
        (Some(1..30), _) => client.send(REQUEST, To::Server, Request::Use(Item::Medkit))?,
        (Some(30..50), _) => client.send(REQUEST, To::Server, Request::Use(Item::Flare))?,
        _ => {}
    }
    Ok(())
}
