//! The other aircraft, as this FlightGear is told of them.

use std::net::SocketAddr;

use inphase::{Client, Entity, EntityId, LocalTime};
use tracing::{info, warn};

use super::easing::Easing;
use super::schema::{AIRCRAFT, Identity, PROPERTIES};
use super::{FEED_INTERVAL, SEATING_INTERVAL, pieces};
use crate::feed::{Delivery, Feed, HALF_FRAME_S, NEAR_M, REMOVED_AFTER_S, acceleration};
use crate::simulator::Simulator;
use crate::{Callsign, Datagram, Position};

/// The nearest this many are shown: more than FlightGear can draw, and few enough for its socket's buffer.
const MAX_SHOWN: usize = 200;
/// Includes those that have just left, so that aircraft which keep changing their names cost bounded memory.
const MAX_REMEMBERED: usize = 4 * MAX_SHOWN;
/// A far aircraft is fed in one round of this many, which is about FlightGear's usual rate.
const FAR_ROUNDS: u64 = 4;
/// An aircraft that has not been fed for this long gives up its name to another with the same callsign.
const ABSENT_AFTER_S: f64 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Round {
    /// Every aircraft that is due is fed. Rounds are numbered.
    Regular(u64),
    /// Only those being seated are fed.
    Seating,
}

#[derive(Debug, Default)]
pub(super) struct Guests {
    guests: Vec<Guest>,
    seating: bool,
}

/// An aircraft that FlightGear may be holding.
#[derive(Debug)]
struct Guest {
    entity: EntityId,
    identity: Identity,
    /// The last datagram, under the name that it has here.
    position: Position,
    easing: Easing,
    /// Whether the easing has been given the entity's properties as they are now.
    is_current: bool,
    feed: Feed,
    last_fed: LocalTime,
}

impl Guests {
    pub fn is_seating(&self) -> bool {
        self.seating
    }

    /// The entity's properties are read again when it is next fed.
    pub fn note_change(&mut self, entity: EntityId) {
        for guest in self.guests.iter_mut().filter(|guest| guest.entity == entity) {
            guest.is_current = false;
        }
    }

    pub fn feed(
        &mut self,
        client: &Client,
        to: SocketAddr,
        viewer: &Simulator,
        round: Round,
        now: LocalTime,
    ) -> Vec<Datagram> {
        let mut out = Vec::new();
        if (!std::mem::take(&mut self.seating) && round == Round::Seating) || viewer.is_silent(now) {
            return out;
        }
        self.forget_removed(now);
        for (range_m, aircraft) in in_sight(client, viewer) {
            let Some(guest) = self.guest_for(&aircraft, viewer.position.callsign, now) else { continue };
            let near = range_m <= NEAR_M;
            let due = match round {
                Round::Regular(number) => near || number % FAR_ROUNDS == turn_of(aircraft.id()),
                Round::Seating => near && guest.feed.steering.is_seating(),
            };
            if due {
                guest.refresh(&aircraft, now);
                let wait_s = if near { SEATING_INTERVAL.as_secs_f64() / 2.0 } else { HALF_FRAME_S };
                let delivery = Delivery { to, answered: now, wait_s, lead_s: FEED_INTERVAL.as_secs_f64() };
                guest.feed.send(&mut guest.position, viewer, delivery, &mut out);
            }
            self.seating |= near && guest.feed.steering.is_seating();
        }
        out
    }

    fn forget_removed(&mut self, now: LocalTime) {
        for guest in self.guests.extract_if(.., |guest| now.secs_since(guest.last_fed) > REMOVED_AFTER_S) {
            info!("{} has gone", guest.position.callsign);
        }
    }

    fn guest_for(&mut self, aircraft: &Entity, own: Callsign, now: LocalTime) -> Option<&mut Guest> {
        let (entity, identity) = (aircraft.id(), Identity::decode(aircraft.payload())?);
        let known = self.guests.iter().position(|guest| guest.entity == entity && guest.identity == identity);
        let index = known.or_else(|| self.admit(entity, identity, own, now))?;
        self.guests.get_mut(index)
    }

    fn admit(
        &mut self,
        entity: EntityId,
        identity: Identity,
        own: Callsign,
        now: LocalTime,
    ) -> Option<usize> {
        let left_behind = |guest: &Guest| {
            guest.identity.callsign == identity.callsign && now.secs_since(guest.last_fed) > ABSENT_AFTER_S
        };
        if let Some(index) = self.guests.iter().position(left_behind) {
            // The pilot is back. FlightGear loads another model for a name only after it has removed the old one.
            let guest = Some(&mut self.guests[index]).filter(|guest| guest.identity == identity)?;
            (guest.entity, guest.is_current, guest.last_fed) = (entity, false, now);
            return Some(index);
        }
        if self.guests.len() >= MAX_REMEMBERED {
            return None;
        }
        let free = |name: &Callsign| {
            *name != own && self.guests.iter().all(|guest| guest.position.callsign != *name)
        };
        let name = names_for(identity.callsign).find(free)?;
        match name == identity.callsign {
            true => info!("{name} is in range, flying {}", identity.model_path),
            false => warn!("Two pilots are called {}; the newer one is shown as {name}", identity.callsign),
        }
        let position = Position::new(name, identity.model_path);
        let (easing, feed) = (Easing::default(), Feed::default());
        self.guests.push(Guest {
            entity,
            identity,
            position,
            easing,
            is_current: false,
            feed,
            last_fed: now,
        });
        Some(self.guests.len() - 1)
    }
}

impl Guest {
    fn refresh(&mut self, aircraft: &Entity, now: LocalTime) {
        let shown = aircraft.shown();
        self.position
            .set_motion(shown.body(), acceleration(shown.time, |time| Some(aircraft.estimate(time))));
        if !std::mem::replace(&mut self.is_current, true)
            && let Some(properties) = aircraft.property(PROPERTIES).and_then(pieces::join)
        {
            self.easing.aim(properties, self.last_fed, aircraft.stats().received_rate_hz);
        }
        self.position.properties = self.easing.advance(&self.position.properties, self.last_fed, now);
        self.last_fed = now;
    }
}

/// The aircraft to show and their ranges, nearest first. One whose pilot has fallen silent is left to FlightGear.
fn in_sight<'a>(client: &'a Client, viewer: &Simulator) -> Vec<(f64, Entity<'a>)> {
    let mut aircraft: Vec<_> = client
        .entities()
        .filter(|entity| entity.kind() == AIRCRAFT && !entity.is_owned() && !entity.stats().stale)
        .map(|entity| (entity.shown().position.distance(viewer.position.position), entity))
        .filter(|(range_m, _)| *range_m < viewer.position.range_m())
        .collect();
    aircraft.sort_by(|(one, _), (other, _)| one.total_cmp(other));
    aircraft.truncate(MAX_SHOWN);
    aircraft
}

/// Spreads the far aircraft over the rounds.
fn turn_of(id: EntityId) -> u64 {
    (id.to_bits() ^ id.to_bits() >> 32) % FAR_ROUNDS
}

/// The callsign itself, and then `LEAD-2`, `LEAD-3` and so on.
fn names_for(callsign: Callsign) -> impl Iterator<Item = Callsign> {
    let numbered = (2..100).map(move |number| {
        let suffix = format!("-{number}");
        let stem = callsign.as_bytes().iter().take(Callsign::FIELD_BYTES - 1 - suffix.len());
        Callsign::truncated(&stem.copied().chain(suffix.bytes()).collect::<Vec<_>>())
    });
    std::iter::once(callsign).chain(numbered)
}
