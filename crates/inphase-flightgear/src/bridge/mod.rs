//! Joins one FlightGear on this machine to an inphase server.

mod easing;
mod guests;
mod own;
mod pieces;
mod schema;

use std::net::SocketAddr;
use std::time::Duration;

use inphase::{Client, ClientEvent, LocalTime, Schema};
use tracing::{info, warn};

use self::guests::{Guests, Round};
use self::own::Own;
use crate::clock::Path;
use crate::simulator::Simulator;
use crate::{Datagram, Error, Message};

/// 31.5 a second. No display's rate is a multiple of it, so FlightGear's frames fall at every phase of it.
const FEED_INTERVAL: Duration = Duration::from_micros(31_746);
/// For the tenth of a second in which a near aircraft is seated.
const SEATING_INTERVAL: Duration = Duration::from_millis(3);
/// FlightGear drops an aircraft after this much silence, and so does the bridge.
const CLOSED_AFTER_S: f64 = 10.0;

/// The settings of a [`Bridge`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BridgeConfig {
    /// Show others about 0.7 s in the past, where nothing has to be predicted: for watching and filming.
    pub spectator: bool,
    /// Added to the instant at which others are shown: positive is further along their paths. An aircraft that would
    /// have to be predicted by over 2 s is not shown, so keep it within half a second.
    pub time_offset_s: f64,
}

/// Stands between a FlightGear on this machine and an inphase [`Client`]. It does no I/O and reads no clock.
///
/// Make the client from [`schema`](Self::schema). Then, whenever FlightGear sends something or
/// [`poll_timeout`](Self::poll_timeout) is due:
/// 1. Give FlightGear's datagram to [`handle_datagram`](Self::handle_datagram), and the server's to the client.
/// 2. Call [`update`](Self::update), and send what it returns at once, from the socket that FlightGear sends to.
/// 3. Send what the client has for the server.
///
/// After a disconnection, carry on with a new client. Arrivals and departures are logged with `tracing`.
#[derive(Debug)]
pub struct Bridge {
    config: BridgeConfig,
    simulator: Option<(SocketAddr, Simulator)>,
    own: Own,
    guests: Guests,
    /// Counts the regular rounds of feeding.
    rounds: u64,
    next_round: Option<LocalTime>,
    last_update: LocalTime,
}

impl Bridge {
    /// A bridge that is waiting for FlightGear.
    pub fn new(config: BridgeConfig) -> Self {
        Self {
            config,
            simulator: None,
            own: Own::default(),
            guests: Guests::default(),
            rounds: 0,
            next_round: None,
            last_update: LocalTime::ZERO,
        }
    }

    /// The schema for this bridge's client. All bridges agree on it, whatever their settings.
    pub fn schema(&self) -> Schema {
        schema::schema(&self.config)
    }

    /// Takes in a datagram from FlightGear, with the time that it reached the socket.
    pub fn handle_datagram(
        &mut self,
        from: SocketAddr,
        datagram: &[u8],
        arrived: LocalTime,
    ) -> Result<(), Error> {
        let Message::Position(position) = Message::decode(datagram)? else { return Ok(()) };
        match &mut self.simulator {
            Some((address, simulator)) if *address == from || simulator.is_silent(arrived) => {
                *address = from;
                if simulator.hear(*position, arrived) {
                    self.own.note(simulator.report);
                }
            }
            Some(_) => return Err(Error::BridgeInUse),
            None => {
                info!("FlightGear is connected, as {}", position.callsign);
                let simulator = Simulator::new(Path::SAME_MACHINE, *position, arrived);
                self.own.note(simulator.report);
                self.simulator = Some((from, simulator));
            }
        }
        Ok(())
    }

    /// Updates `client`, reads its events and publishes the pilot's aircraft. Returns the datagrams for FlightGear.
    #[must_use]
    pub fn update(&mut self, client: &mut Client, now: LocalTime) -> Vec<Datagram> {
        client.update(now);
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::Joined(_) => self.own.forget_aircraft(),
                // The server kept the last session's aircraft, and this one spawns its own. It may be gone already.
                ClientEvent::AuthorityGained { entity, .. } => _ = client.despawn(entity),
                ClientEvent::Appeared(entity) | ClientEvent::PropertyChanged { entity, .. } => {
                    self.guests.note_change(entity)
                }
                ClientEvent::SpawnRefused { reason, .. } => {
                    warn!("Others cannot see you, because the server refused your aircraft: {reason:?}");
                    self.own.back_off(client, now);
                }
                _ => {}
            }
        }
        if self
            .simulator
            .take_if(|(_, simulator)| now.secs_since(simulator.last_heard) > CLOSED_AFTER_S)
            .is_some()
        {
            info!("FlightGear has gone quiet; waiting for it");
            self.own.withdraw(client);
        }
        let round = self.start_round(now);
        let Some((address, simulator)) = &self.simulator else { return Vec::new() };
        self.own.publish(client, &simulator.position, now);
        self.guests.feed(client, *address, simulator, round, now)
    }

    /// When [`update`](Self::update) is next needed, if nothing arrives before. Lateness costs little.
    pub fn poll_timeout(&self) -> LocalTime {
        let next_round = self.next_round.unwrap_or(self.last_update);
        if self.guests.is_seating() {
            next_round.min(self.last_update + SEATING_INTERVAL)
        } else {
            next_round
        }
    }

    fn start_round(&mut self, now: LocalTime) -> Round {
        self.last_update = now;
        let due = self.next_round.unwrap_or(now);
        if now < due {
            return Round::Seating;
        }
        self.next_round = Some(if now < due + FEED_INTERVAL { due } else { now } + FEED_INTERVAL);
        self.rounds += 1;
        Round::Regular(self.rounds)
    }
}
