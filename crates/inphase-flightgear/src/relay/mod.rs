//! A server that FlightGear joins directly, as it joins fgms.

mod chat;
mod config;
mod limits;
mod pilot;
mod status;

use std::collections::BTreeMap;
use std::net::SocketAddr;

pub use config::RelayConfig;
use inphase::{LocalTime, TokenBucket, Vec3};
use tracing::info;

use self::limits::rate_limit;
use self::pilot::Pilot;
use crate::protocol::pong;
use crate::{Callsign, Datagram, Error, Message, Position};

/// As in fgms.
const EXPIRES_AFTER_S: f64 = 10.0;
const PINGS_PER_S: f64 = 100.0;

/// A server for FlightGear's own protocol. It does no I/O and reads no clock.
///
/// Give each datagram to [`handle_datagram`](Self::handle_datagram), and send what that returns at once. Each
/// position goes to the pilots in range, predicted to their present and stamped on their clocks. Arrivals and
/// departures are logged with `tracing`.
#[derive(Debug)]
pub struct Relay {
    config: RelayConfig,
    pilots: BTreeMap<Callsign, Pilot>,
    pings: TokenBucket,
}

impl Relay {
    /// A relay with no pilots.
    pub fn new(config: RelayConfig) -> Result<Self, Error> {
        config.validate()?;
        Ok(Self { config, pilots: BTreeMap::new(), pings: rate_limit(PINGS_PER_S) })
    }

    /// Takes in a datagram, with the time that it reached the socket. Returns the datagrams to send.
    pub fn handle_datagram(
        &mut self,
        from: SocketAddr,
        datagram: &[u8],
        now: LocalTime,
    ) -> Result<Vec<Datagram>, Error> {
        let message = Message::decode(datagram)?;
        self.expire(now);
        match message {
            Message::Position(position) => self.handle_position(from, *position, datagram, now),
            Message::OldChat(callsign) => self.handle_old_chat(from, callsign, datagram, now),
            Message::Ping if self.pings.try_spend(1.0, now) => {
                Ok(vec![Datagram { to: from, bytes: pong(datagram) }])
            }
            Message::Ping => Err(Error::Limit("pings a second")),
            Message::Other(_) => Ok(Vec::new()),
        }
    }

    /// The page for the status port, in fgms's format: lines that start with `#`, then one for each pilot.
    pub fn status(&mut self, now: LocalTime) -> String {
        self.expire(now);
        let positions = self.pilots.values().map(Pilot::position);
        status::page(&positions.filter(|position| !position.callsign.is_observer()).collect::<Vec<_>>())
    }

    fn handle_position(
        &mut self,
        from: SocketAddr,
        position: Position,
        datagram: &[u8],
        now: LocalTime,
    ) -> Result<Vec<Datagram>, Error> {
        let (callsign, mut out) = (position.callsign, Vec::new());
        // A simulator that has not yet placed its aircraft.
        if position.position == Vec3::ZERO {
            return Ok(out);
        }
        let (mut sender, is_news) = match self.take_pilot(from, callsign, now)? {
            Some(mut pilot) => {
                let is_news = pilot.hear(position, datagram.len(), now);
                (pilot, is_news)
            }
            None => (self.admit(from, position, datagram.len(), now)?, true),
        };
        if !self.config.passthrough {
            sender.converse(now, &mut out);
        }
        for viewer in self.pilots.values_mut().filter(|viewer| viewer.sees(&sender)) {
            viewer.show(&sender, datagram, is_news, now, &mut out);
        }
        self.pilots.insert(callsign, sender);
        Ok(out)
    }

    fn handle_old_chat(
        &mut self,
        from: SocketAddr,
        callsign: Callsign,
        datagram: &[u8],
        now: LocalTime,
    ) -> Result<Vec<Datagram>, Error> {
        let Some(sender) = self.take_pilot(from, callsign, now)? else { return Ok(Vec::new()) };
        let viewers = self.pilots.values_mut().filter(|viewer| viewer.sees(&sender));
        let out = viewers.filter_map(|viewer| viewer.pass_on(datagram)).collect();
        self.pilots.insert(callsign, sender);
        Ok(out)
    }

    /// Takes a known sender out of the list, so that it can be shown to the rest, if its datagram is to be heeded.
    fn take_pilot(
        &mut self,
        from: SocketAddr,
        callsign: Callsign,
        now: LocalTime,
    ) -> Result<Option<Pilot>, Error> {
        match self.pilots.get_mut(&callsign) {
            Some(pilot) if pilot.address != from => return Err(Error::CallsignInUse(callsign)),
            Some(pilot) => pilot.count_datagram(now)?,
            None => {}
        }
        Ok(self.pilots.remove(&callsign))
    }

    fn admit(
        &self,
        from: SocketAddr,
        position: Position,
        length: usize,
        now: LocalTime,
    ) -> Result<Pilot, Error> {
        let callsign = position.callsign;
        let neighbours = self.pilots.values().filter(|pilot| pilot.address.ip() == from.ip());
        if callsign == chat::server_callsign() {
            Err(Error::CallsignInUse(callsign))
        } else if self.pilots.len() >= self.config.max_pilots {
            Err(Error::Limit("pilots"))
        } else if neighbours.count() >= self.config.max_pilots_per_address {
            Err(Error::Limit("pilots from one address"))
        } else {
            info!(%callsign, address = %from, model = %position.model_path, "pilot joined");
            Ok(Pilot::new(from, position, length, self.config.round_trip_of(callsign), now))
        }
    }

    fn expire(&mut self, now: LocalTime) {
        let expired = self.pilots.extract_if(.., |_, pilot| pilot.silence_s(now) > EXPIRES_AFTER_S);
        for (callsign, _) in expired.collect::<Vec<_>>() {
            info!(%callsign, "pilot left");
            self.pilots.values_mut().for_each(|viewer| viewer.note_departure(now));
        }
    }
}
