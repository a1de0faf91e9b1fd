//! Joins the core's sessions to an endpoint's connections. Like both of them, it touches no socket or clock.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use inphase::{Client, ClientId, LocalTime, Server, Transmit};

use crate::protocol::{ConnectionId, Endpoint, Event};

const REPLACED: &str = "the same player has connected from elsewhere";

/// Queues one of the core's transmits.
pub(crate) fn send(endpoint: &mut Endpoint, now: LocalTime, id: ConnectionId, transmit: Transmit) {
    match transmit {
        Transmit::Datagram(bytes) => endpoint.send_datagram(now, id, Bytes::copy_from_slice(bytes)),
        Transmit::Message(bytes) => endpoint.send_message(now, id, bytes),
        Transmit::Close(reason) => endpoint.close(now, id, reason),
    }
}

/// Where a client's one connection stands.
#[derive(Debug, PartialEq)]
pub(crate) enum ClientBridge {
    Connecting,
    Open,
    Closed { reason: String, permanent: bool },
}

impl ClientBridge {
    pub fn deliver(&mut self, core: &mut Client, event: Event) {
        match event {
            Event::Opened { .. } => *self = Self::Open,
            Event::Datagram { bytes, arrived } => note_refusal(core.handle_datagram(&bytes, arrived)),
            Event::Message { bytes, arrived } => note_refusal(core.handle_message(&bytes, arrived)),
            Event::Closed { reason, permanent } => {
                core.handle_disconnect(&reason);
                *self = Self::Closed { reason, permanent };
            }
        }
    }

    /// The core is not asked during the handshake, which would look to its clock like a slow link.
    pub fn poll_transmit<'a>(&self, core: &'a mut Client, now: LocalTime) -> Option<Transmit<'a>> {
        if *self == Self::Open { core.poll_transmit(now) } else { None }
    }
}

/// Which connection is which of a server's clients.
#[derive(Default)]
pub(crate) struct ServerBridge {
    clients: BTreeMap<ConnectionId, ClientId>,
    routes: BTreeMap<ClientId, Route>,
    subjects: HashMap<String, ClientId>,
    /// Connections that the core did not take, and the reason to give each.
    turned_away: Vec<(ConnectionId, String)>,
    /// Connections whose subject has made a newer one.
    replaced: Vec<ConnectionId>,
    /// While set, newcomers are refused with this reason.
    pub refusal: Option<String>,
}

struct Route {
    connection: ConnectionId,
    subject: Option<String>,
}

impl ServerBridge {
    pub fn deliver(&mut self, core: &mut Server, now: LocalTime, connection: ConnectionId, event: Event) {
        match (event, self.clients.get(&connection).copied()) {
            (Event::Opened { subject }, _) => {
                if let Err(reason) = self.accept(core, now, Route { connection, subject }) {
                    self.turned_away.push((connection, reason));
                }
            }
            (Event::Datagram { bytes, arrived }, Some(client)) => {
                note_refusal(core.handle_datagram(client, &bytes, arrived));
            }
            (Event::Message { bytes, arrived }, Some(client)) => {
                note_refusal(core.handle_message(client, &bytes, arrived));
            }
            (Event::Closed { reason, .. }, Some(client)) => {
                self.forget(client);
                core.handle_disconnect(client, &reason);
            }
            (_, None) => {}
        }
    }

    /// Ends the connections that the core does not have.
    pub fn close_unwanted(&mut self, endpoint: &mut Endpoint, now: LocalTime) {
        for (connection, reason) in self.turned_away.drain(..) {
            endpoint.close(now, connection, &reason);
        }
        // If these came back, two games with one token would throw each other out for ever.
        for connection in self.replaced.drain(..) {
            endpoint.refuse(now, connection, REPLACED);
        }
    }

    /// Reads `clock` for each packet, because the core stamps it with the time at which it leaves.
    pub fn flush(
        &mut self,
        core: &mut Server,
        clock: impl Fn() -> LocalTime,
        mut send: impl FnMut(ConnectionId, Transmit),
    ) {
        while let Some((client, transmit)) = core.poll_transmit(clock()) {
            let is_last = matches!(transmit, Transmit::Close(_));
            if let Some(connection) = if is_last { self.forget(client) } else { self.connection(client) } {
                send(connection, transmit);
            }
        }
    }

    pub fn connection(&self, client: ClientId) -> Option<ConnectionId> {
        self.routes.get(&client).map(|route| route.connection)
    }

    fn accept(&mut self, core: &mut Server, now: LocalTime, route: Route) -> Result<(), String> {
        if let Some(reason) = &self.refusal {
            return Err(reason.clone());
        }
        // One token cannot fill the server, and a player whose game crashed need not wait for a time-out.
        if let Some(&previous) = route.subject.as_ref().and_then(|subject| self.subjects.get(subject)) {
            let connection = self.forget(previous);
            self.replaced.extend(connection);
            core.handle_disconnect(previous, REPLACED);
        }
        // The date may have been set since the last client came.
        core.set_unix_epoch(crate::unix_epoch());
        let client = core.accept(now).map_err(|refusal| format!("the server is full: {refusal}"))?;
        self.subjects.extend(route.subject.clone().map(|subject| (subject, client)));
        self.clients.insert(route.connection, client);
        self.routes.insert(client, route);
        Ok(())
    }

    fn forget(&mut self, client: ClientId) -> Option<ConnectionId> {
        let Route { connection, subject } = self.routes.remove(&client)?;
        self.clients.remove(&connection);
        if let Some(subject) = subject {
            self.subjects.remove(&subject);
        }
        Some(connection)
    }
}

/// The core closes the session itself when that is called for. A peer decides how often this happens, so it is
/// logged only at the debug level.
fn note_refusal(outcome: Result<(), inphase::Error>) {
    if let Err(problem) = outcome {
        tracing::debug!(%problem, "the session refused what a peer sent");
    }
}
