//! The bots: one client that flies the tanker, walks a deck hand about, and flies any plane that it is handed.

use bevy::math::DVec3;
use inphase::{Client, ClientEvent, EntityId, Error, Motion};
use inphase_bevy::{ToBevy, ToInphase};
use inphase_movement::{Aircraft, AircraftInput, Buttons, CharacterInput};

use crate::world::arms::Hands;
use crate::world::layout::{DECK_M, FERRY_STOPS};
use crate::world::vitals::{HEALTH, Health};
use crate::world::{PERSON, Person, formation};

const QUAY: DVec3 = DVec3::new(28.5, DECK_M, 10.5);
const REACH_M: f64 = 0.6;

/// The deck hand's round: up the stairs, down the ramp, and a trip on the ferry.
const ROUND: [Errand; 12] = [
    Errand::walk(24.0, -3.0),
    Errand::walk(24.0, -25.0),
    Errand::walk(13.0, -25.0),
    Errand::Dodge,
    Errand::walk(13.0, 3.0),
    Errand::Walk(QUAY),
    Errand::AwaitFerry(1),
    Errand::AwaitFerry(0),
    Errand::walk(FERRY_STOPS[0].x, QUAY.z),
    Errand::AwaitFerry(1),
    Errand::AwaitFerry(0),
    Errand::Walk(QUAY),
];

#[derive(Clone, Copy)]
enum Errand {
    Walk(DVec3),
    Dodge,
    /// Stands until the ferry is at this stop.
    AwaitFerry(usize),
}

impl Errand {
    const fn walk(x: f64, z: f64) -> Self {
        Self::Walk(DVec3::new(x, DECK_M, z))
    }
}

pub struct Crew {
    tanker: EntityId,
    ferry: EntityId,
    deck_hand: Option<EntityId>,
    errands_done: usize,
    yaw_rad: f64,
}

impl Crew {
    pub fn new(tanker: EntityId, ferry: EntityId) -> Self {
        Self { tanker, ferry, deck_hand: None, errands_done: 0, yaw_rad: 0.0 }
    }

    pub fn act(&mut self, bots: &mut Client) -> Result<(), Error> {
        while let Some(event) = bots.poll_event() {
            if let ClientEvent::AuthorityRequested { entity, client: by, .. } = event
                && entity != self.tanker
            {
                // A second request finds the plane already given away.
                bots.hand_over(entity, by).ok();
            }
        }
        self.fly(bots)?;
        self.walk(bots)
    }

    fn fly(&self, bots: &mut Client) -> Result<(), Error> {
        let Some(tanker) = bots.entity(self.tanker).map(|tanker| tanker.shown().body()) else {
            return Ok(());
        };
        let owned = bots.entities().filter(|entity| entity.is_owned());
        for (id, position) in owned.map(|own| (own.id(), own.shown().position)).collect::<Vec<_>>() {
            let target = match id == self.tanker {
                true => formation::circle_near(position),
                false => formation::station_behind(tanker),
            };
            formation::steer(bots, id, Some(target))?;
            let levers = AircraftInput::default().with_gear_up(position.y > formation::SAFE_HEIGHT_M);
            bots.set_input::<Aircraft>(id, levers)?;
        }
        Ok(())
    }

    fn walk(&mut self, bots: &mut Client) -> Result<(), Error> {
        let id = match self.deck_hand {
            Some(id) => id,
            None => {
                let start = Motion::at(DVec3::new(15.0, DECK_M, 3.0).to_inphase());
                *self.deck_hand.insert(bots.spawn_predicted(PERSON, start, &[0])?)
            }
        };
        let place = |id| bots.entity(id).map(|entity| entity.shown().position.to_bevy());
        let (Some(position), Some(ferry)) = (place(id), place(self.ferry)) else { return Ok(()) };
        if bots.entity(id).and_then(|hand| hand.property(HEALTH)).is_some_and(Health::is_down) {
            self.errands_done = 0;
        }
        let input = CharacterInput::default();
        let (input, is_done) = match ROUND[self.errands_done % ROUND.len()] {
            Errand::Walk(to) => {
                let way = (to - position).with_y(0.0);
                self.yaw_rad = f64::atan2(-way.x, -way.z);
                (input.with_stick(0.0, 1.0), way.length() < REACH_M)
            }
            Errand::Dodge => (input.with_stick(1.0, 0.0).with_buttons(Buttons::CUSTOM[0], true), true),
            Errand::AwaitFerry(stop) => (input, ferry.distance(FERRY_STOPS[stop]) < 0.05),
        };
        self.errands_done += usize::from(is_done);
        bots.set_input::<Person>(id, (input.with_yaw_rad(self.yaw_rad), Hands::default()))
    }
}
