//! Reaches a server at whichever of its name's addresses answers first, as in Happy Eyeballs (RFC 8305).
//!
//! Each address gets a socket and a handshake of its own, a moment after the one before. Once one has opened it is the
//! connection, and the rest are dropped.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use inphase::{LocalTime, ReconnectKey};
use ring::rand::SystemRandom;

use crate::protocol::{Close, ConnectionId, Endpoint, Event, TokenSlot};
use crate::socket::{Socket, Udp};
use crate::wire::Outgoing;
use crate::{Error, ServerAddress, TransportStats, now};

/// The head start of each address over the next, which the RFC recommends.
const ATTEMPT_DELAY: Duration = Duration::from_millis(250);
/// Only one socket can be waited on, so in a race the others are looked at this often.
const RACE_POLL_INTERVAL: Duration = Duration::from_millis(5);

pub(crate) struct Dialer {
    /// Never empty. Once the race is over, the first is the connection.
    attempts: Vec<Attempt>,
    race: Option<Race>,
    /// Empty between calls.
    received: Vec<(ConnectionId, Event)>,
}

struct Attempt {
    socket: Socket,
    connection: ConnectionId,
    failure: Option<Close>,
}

struct Race {
    server: ServerAddress,
    token: TokenSlot,
    reader_thread: bool,
    untried: VecDeque<SocketAddr>,
    next_start: LocalTime,
    deadline: LocalTime,
}

impl Dialer {
    pub fn connect(server: &ServerAddress, reader_thread: bool) -> Result<Self, Error> {
        Self::start(server, server.resolve()?, reader_thread)
    }

    /// Tries `addresses` in their order.
    fn start(server: &ServerAddress, addresses: Vec<SocketAddr>, reader_thread: bool) -> Result<Self, Error> {
        let mut race = Race {
            server: server.clone(),
            token: TokenSlot::new(&server.token)?,
            reader_thread,
            untried: addresses.into(),
            next_start: now(),
            deadline: now() + server.connect_timeout,
        };
        let attempts = vec![race.start_next()?];
        Ok(Self { attempts, race: (!race.untried.is_empty()).then_some(race), received: Vec::new() })
    }

    /// As [`Socket::receive`], but it may return early. The events are those of one connection.
    pub fn receive(&mut self, deadline: LocalTime, events: &mut Vec<Event>) -> Result<(), Error> {
        self.poll_attempts(deadline)?;
        events.extend(self.received.drain(..).map(|(_, event)| event));
        Ok(())
    }

    fn poll_attempts(&mut self, deadline: LocalTime) -> Result<(), Error> {
        let events = &mut self.received;
        let Some(race) = &mut self.race else { return self.attempts[0].socket.receive(deadline, events) };
        if !race.untried.is_empty() && race.next_start <= now() {
            // An address that has no socket, as on a host without IPv6, is not one to try.
            self.attempts.extend(race.start_next().ok());
        }
        let deadline = deadline.min(now() + RACE_POLL_INTERVAL);
        for (index, attempt) in self.attempts.iter_mut().enumerate() {
            attempt.socket.receive(deadline, events)?;
            if let [(_, Event::Closed(why))] = &events[..] {
                attempt.failure = Some(why.clone());
                race.next_start = now();
                events.clear();
            } else if !events.is_empty() {
                self.choose(index);
                return Ok(());
            }
        }
        if race.untried.is_empty()
            && let Some(why) = self.combined_failure()
        {
            self.received.push((self.attempts[0].connection, Event::Closed(why)));
            self.choose(0);
        }
        Ok(())
    }

    pub fn send(&self, outgoing: Outgoing) {
        let Attempt { socket, connection, .. } = &self.attempts[0];
        outgoing.queue(&mut socket.lock().endpoint, now(), *connection);
    }

    pub fn has_room_for_message(&self) -> bool {
        let Attempt { socket, connection, .. } = &self.attempts[0];
        socket.lock().endpoint.has_room_for_message(*connection)
    }

    pub fn flush(&self) {
        self.attempts[0].socket.flush();
    }

    pub fn stats(&self) -> TransportStats {
        self.attempts[0].socket.stats()
    }

    /// As [`Socket::close`].
    pub fn close(&mut self, why: &Close) {
        self.attempts.iter_mut().for_each(|attempt| attempt.socket.close(why));
    }

    /// As [`Socket::abort`].
    pub fn abort(&mut self, why: &Close) {
        self.attempts.iter_mut().for_each(|attempt| attempt.socket.abort(why));
    }

    fn choose(&mut self, index: usize) {
        self.race = None;
        self.attempts.swap(0, index);
        // None of these has opened, so closing does not wait.
        self.attempts.drain(1..).for_each(|mut loser| loser.socket.close(&TokenSlot::taken()));
    }

    /// Once every attempt has failed. The failure is permanent only if each of theirs is.
    fn combined_failure(&self) -> Option<Close> {
        let failures: Vec<_> =
            self.attempts.iter().map(|attempt| attempt.failure.as_ref()).collect::<Option<_>>()?;
        let cause = failures.iter().min_by_key(|why| why.is_permanent())?.cause;
        let mut reasons: Vec<_> = failures.iter().map(|why| why.reason.as_str()).collect();
        reasons.dedup();
        Some(Close::new(cause, reasons.join("; ")))
    }
}

impl Race {
    /// Passes over the addresses that cannot be tried at all. If none can, the error is the last one's.
    fn start_next(&mut self) -> Result<Attempt, Error> {
        self.next_start = now() + ATTEMPT_DELAY;
        let mut outcome = Err(Error::address(&self.server.to_string(), "no such host"));
        while outcome.is_err()
            && let Some(remote) = self.untried.pop_front()
        {
            outcome = self.start(remote);
        }
        outcome
    }

    fn start(&self, remote: SocketAddr) -> Result<Attempt, Error> {
        let (endpoint, connection) =
            Endpoint::client(now(), remote, &self.server.trust, self.token.clone(), self.deadline)?;
        let socket = Socket::new(Udp::bind(local_address_for(remote))?, endpoint, self.reader_thread)?;
        Ok(Attempt { socket, connection, failure: None })
    }
}

pub(crate) fn random_key() -> Result<ReconnectKey, Error> {
    Ok(ReconnectKey(ring::rand::generate(&SystemRandom::new()).map_err(Error::setup)?.expose()))
}

/// A client of a server on this machine is not exposed to the network, and brings up no firewall prompt.
fn local_address_for(remote: SocketAddr) -> SocketAddr {
    let ip: IpAddr = match (remote.is_ipv4(), remote.ip().is_loopback()) {
        (true, true) => Ipv4Addr::LOCALHOST.into(),
        (true, false) => Ipv4Addr::UNSPECIFIED.into(),
        (false, true) => Ipv6Addr::LOCALHOST.into(),
        (false, false) => Ipv6Addr::UNSPECIFIED.into(),
    };
    SocketAddr::new(ip, 0)
}

#[cfg(test)]
mod tests {
    use std::net::UdpSocket;

    use inphase::{DisconnectCause, Kind, Schema, Server, ServerConfig};

    use super::*;
    use crate::QuicServer;

    fn server() -> QuicServer {
        let core = Server::new(Schema::new("game").with_kind(Kind::new("plane")), ServerConfig::default());
        QuicServer::bind("127.0.0.1:0", core.unwrap()).unwrap()
    }

    /// The connect time-out bounds the wait.
    fn first_event(server: &ServerAddress, addresses: Vec<SocketAddr>) -> (Dialer, Event) {
        let (mut dialer, mut events) = (Dialer::start(server, addresses, true).unwrap(), Vec::new());
        while events.is_empty() {
            dialer.receive(now() + Duration::from_secs(1), &mut events).unwrap();
        }
        (dialer, events.remove(0))
    }

    #[test]
    fn a_silent_address_and_another_servers_are_passed_over() {
        let (wanted, other, silent) = (server(), server(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let addresses = vec![silent.local_addr().unwrap(), other.local_address(), wanted.local_address()];
        let (dialer, event) = first_event(&wanted.address(), addresses);
        assert_eq!((event, dialer.attempts.len()), (Event::Opened { subject: None }, 1));
        let Attempt { socket, connection, .. } = &dialer.attempts[0];
        assert_eq!(socket.lock().endpoint.peer(*connection).unwrap().address, wanted.local_address());
    }

    #[test]
    fn when_every_address_fails_each_reason_is_given() {
        let (other, silent) = (server(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let wanted = server().address().with_connect_timeout(Duration::from_secs(2));
        let (_, event) = first_event(&wanted, vec![other.local_address(), silent.local_addr().unwrap()]);
        let Event::Closed(Close { cause: DisconnectCause::TimedOut, reason }) = event else {
            panic!("{event:?}")
        };
        let no_answer = format!("; no answer from {}", silent.local_addr().unwrap());
        assert!(reason.contains("the server's fingerprint is") && reason.ends_with(&no_answer), "{reason}");
    }
}
