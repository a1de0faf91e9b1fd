//! Moving virtual time on: delivering packets, serving time-outs and stopping at frames.

use inphase::{Client, ClientId, DisconnectCause, LocalTime, Server};

use super::agenda::Event;
use super::connection::{Direction, Parcel};
use super::host::Arrival;
use super::{Frames, Lab, PeerId};
use crate::Error;

/// Long enough to join through an outage.
const JOIN_PATIENCE_S: f64 = 30.0;
/// How often joining is checked on.
const JOIN_STEP_S: f64 = 0.05;
/// A time-out is served this late, so that rounding between clocks never serves it early.
const TIMER_SLACK_S: f64 = 1e-6;
/// A peer whose time-out stays in the past is asked again this often, rather than without end.
const OVERDUE_RETRY_S: f64 = 1e-3;
/// No peer has this much to send at one instant. One that does is stuck, and would use up all memory.
const MAX_BURST: u32 = 1 << 20;
const TIMED_OUT: &str = "the connection timed out";

impl Lab {
    /// Runs for this long. In each frame of each peer, it updates that peer and then calls `frame`.
    pub fn run_for(&mut self, seconds: f64, frame: impl FnMut(&mut Self, PeerId)) {
        self.run_until(self.now_s() + seconds, frame);
    }

    /// As [`run_for`](Self::run_for), up to and including a true time.
    pub fn run_until(&mut self, until_s: f64, mut frame: impl FnMut(&mut Self, PeerId)) {
        while let Some(peer) = self.next_frame(until_s) {
            self.update(peer);
            frame(self, peer);
        }
    }

    /// Runs for this long, with frames in which the game does nothing.
    pub fn idle(&mut self, seconds: f64) {
        self.run_for(seconds, |_, _| {});
    }

    /// Idles until every client that is connected has joined. It gives up after 30 s, or if one is turned away.
    pub fn run_until_joined(&mut self) -> Result<(), Error> {
        let waiting: Vec<_> = self.peers().filter(|peer| self.is_connected(*peer)).collect();
        let give_up_s = self.now_s() + JOIN_PATIENCE_S;
        while let Some(&peer) = waiting.iter().find(|peer| !self.remote(**peer).client.is_joined()) {
            if let Some(reason) = &self.remote(peer).connection.close_reason {
                return Err(Error::Run(format!("client {} could not join: {reason}", peer.0)));
            }
            if self.now_s() >= give_up_s {
                return Err(Error::Run(format!("client {} could not join over its link", peer.0)));
            }
            self.idle(JOIN_STEP_S);
        }
        Ok(())
    }

    /// Runs to the next frame of any peer and returns that peer, **without** updating it: for a game that
    /// makes its own call to update. If no frame comes by `until_s`, it stops there and returns `None`.
    pub fn next_frame(&mut self, until_s: f64) -> Option<PeerId> {
        while let Some(peer) = self.unchecked_links.pop_first() {
            self.link(peer).validate().unwrap_or_else(|error| panic!("{error}"));
        }
        loop {
            while let Some(peer) = self.touched.pop_first() {
                self.send_from(peer);
            }
            match self.agenda.advance(until_s)? {
                Event::Datagram(link, direction, bytes) => {
                    self.arrive(link, direction, Parcel::Datagram(bytes))
                }
                Event::Segment(link, direction, segment) => {
                    for parcel in self.remote_mut(link).connection.reassemble(direction, segment) {
                        self.arrive(link, direction, parcel);
                    }
                }
                Event::Resend(link, direction, segment) => {
                    self.remotes[link.0 - 1].connection.send_segment(direction, segment, &mut self.agenda);
                }
                Event::IdleTimeout(link, direction) => self.give_up(link, direction),
                Event::Thaw(peer) => {
                    self.hosts[peer.0].thaw = None;
                    self.read(peer);
                    self.time_out(peer);
                }
                Event::Timeout(peer) => self.time_out(peer),
                Event::Frame(peer) => {
                    self.schedule_frame(peer);
                    if !self.hosts[peer.0].is_frozen() {
                        self.read(peer);
                        return Some(peer);
                    }
                }
            }
        }
    }

    /// Calls the peer's `update` with the time on its clock.
    pub fn update(&mut self, peer: PeerId) {
        let now = self.local_time(peer);
        if peer == PeerId::SERVER { self.server_mut().update(now) } else { self.client_mut(peer).update(now) }
    }

    pub(super) fn schedule_frame(&mut self, peer: PeerId) {
        let host = &mut self.hosts[peer.0];
        let next_s = host.frames.next_after(self.agenda.now_s(), &mut host.random);
        self.agenda.replace(&mut host.frame, next_s, Event::Frame(peer));
    }

    fn time_out(&mut self, peer: PeerId) {
        let host = &mut self.hosts[peer.0];
        self.agenda.replace(&mut host.timeout, None, Event::Timeout(peer));
        if host.is_attentive() {
            if peer == PeerId::SERVER && host.frames == Frames::None {
                self.update(peer);
            }
            self.touched.insert(peer);
        }
    }

    /// One end of a severed link ends its connection, unless a close that was in flight has done so.
    fn give_up(&mut self, link: PeerId, direction: Direction) {
        self.deliver(link, direction, Parcel::Failure(DisconnectCause::TimedOut, TIMED_OUT.into()));
    }

    fn arrive(&mut self, link: PeerId, direction: Direction, parcel: Parcel) {
        if self.remote(link).connection.is_open() {
            if let Parcel::Close(reason) = &parcel {
                self.remote_mut(link).connection.close_reason = Some(reason.clone());
            }
            self.deliver(link, direction, parcel);
        }
    }

    pub(super) fn deliver(&mut self, link: PeerId, direction: Direction, parcel: Parcel) {
        let receiver = match direction {
            Direction::Up => PeerId::SERVER,
            Direction::Down => link,
        };
        let host = &mut self.hosts[receiver.0];
        host.receive(link, parcel, self.agenda.now_s());
        if host.is_attentive() {
            self.read(receiver);
        }
    }

    /// Hands the peer everything that has arrived for it.
    fn read(&mut self, peer: PeerId) {
        self.touched.insert(peer);
        for Arrival { link, parcel, stamp } in std::mem::take(&mut self.hosts[peer.0].unread) {
            let (server, remote) = (&mut self.server, &mut self.remotes[link.0 - 1]);
            let (direction, refused) = if peer == PeerId::SERVER {
                (Direction::Up, give_to_server(server, remote.connection.client_id, &parcel, stamp))
            } else {
                (Direction::Down, give_to_client(&mut remote.client, &parcel, stamp))
            };
            remote.connection.lanes[direction as usize].traffic.refused += u64::from(refused);
        }
    }

    /// Puts on the links whatever the peer has to send, and notes when it next wants to be asked.
    pub(super) fn send_from(&mut self, peer: PeerId) {
        if self.hosts[peer.0].is_frozen() {
            return;
        }
        let now = self.local_time(peer);
        let mut burst = 0..MAX_BURST;
        let mut count_one = || assert!(burst.next().is_some(), "{peer:?} never stops transmitting");
        let timeout = if peer == PeerId::SERVER {
            while let Some((client_id, parcel)) = self.server.poll_transmit(now) {
                count_one();
                if let Some(link) = self.links.get(&client_id) {
                    self.remotes[link.0 - 1].connection.send(
                        Direction::Down,
                        parcel.into(),
                        &mut self.agenda,
                    );
                }
            }
            (self.hosts[peer.0].frames == Frames::None).then(|| self.server.poll_timeout())
        } else {
            let remote = &mut self.remotes[peer.0 - 1];
            while let Some(parcel) = remote.client.poll_transmit(now) {
                count_one();
                remote.connection.send(Direction::Up, parcel.into(), &mut self.agenda);
            }
            remote.client.poll_timeout()
        };
        let (now_s, host) = (self.agenda.now_s(), &mut self.hosts[peer.0]);
        let due_s =
            |at| if at > now { host.clock.true_s(at) + TIMER_SLACK_S } else { now_s + OVERDUE_RETRY_S };
        // A timer that is already running is not put off, so a clock that steps back cannot stall its peer.
        let sooner = |due_s: &f64| host.timeout.is_none_or(|running| *due_s < running.time_s());
        if let Some(due_s) = timeout.map(due_s).filter(sooner) {
            self.agenda.replace(&mut host.timeout, Some(due_s), Event::Timeout(peer));
        }
    }
}

/// Returns whether the server dropped a datagram, or ended the session over a message.
fn give_to_server(server: &mut Server, from: ClientId, parcel: &Parcel, stamp: LocalTime) -> bool {
    let refusals =
        |server: &Server| server.connection_stats(from).map(|stats| stats.traffic.datagrams_refused);
    let (before, had_joined) = (refusals(server), server.clients().any(|client| client == from));
    let outcome = match parcel {
        Parcel::Datagram(bytes) => server.handle_datagram(from, bytes, stamp),
        Parcel::Message(bytes) => server.handle_message(from, bytes, stamp),
        Parcel::Close(reason) => {
            server.handle_disconnect(from, reason);
            return false;
        }
        Parcel::Failure(cause, reason) => {
            server.handle_disconnect_with(from, *cause, reason);
            return false;
        }
    };
    outcome.is_err() || had_joined && refusals(server) != before
}

/// As [`give_to_server`].
fn give_to_client(client: &mut Client, parcel: &Parcel, stamp: LocalTime) -> bool {
    let (before, was_joined) = (client.stats().traffic.datagrams_refused, client.is_joined());
    let outcome = match parcel {
        Parcel::Datagram(bytes) => client.handle_datagram(bytes, stamp),
        Parcel::Message(bytes) => client.handle_message(bytes, stamp),
        Parcel::Close(reason) => {
            client.handle_disconnect(reason);
            return false;
        }
        Parcel::Failure(cause, reason) => {
            client.handle_disconnect_with(*cause, reason);
            return false;
        }
    };
    outcome.is_err()
        || was_joined && !client.is_joined()
        || client.stats().traffic.datagrams_refused != before
}
