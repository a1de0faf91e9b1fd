//! Joins the core's client to its connection. It touches no socket or clock.

use inphase::{Client, DisconnectCause, LocalTime, Transmit};

use crate::wire::{Close, Event, Outgoing};

/// Where a client's one connection stands.
#[derive(Debug, PartialEq)]
pub(crate) enum ClientBridge {
    Connecting,
    Open,
    Closed(Close),
}

impl ClientBridge {
    pub fn deliver(&mut self, core: &mut Client, event: Event) {
        match event {
            Event::Opened { .. } => *self = Self::Open,
            Event::Datagram { bytes, arrived } => _ = core.handle_datagram(&bytes, arrived),
            Event::Message { bytes, arrived } => _ = core.handle_message(&bytes, arrived),
            Event::Closed(Close { cause, reason }) => {
                match cause {
                    // A server of another version has no code for us, and the core knows it by its words.
                    DisconnectCause::ConnectionLost => core.handle_disconnect(&reason),
                    _ => core.handle_disconnect_with(cause, &reason),
                }
                *self = Self::Closed(Close { cause: core.disconnect_cause().unwrap_or(cause), reason });
            }
        }
    }

    /// Returns whether the core had anything to send. It is not asked during the handshake, which would look to its
    /// clock like a slow link.
    pub fn send_next(&self, core: &mut Client, now: LocalTime, send: impl FnOnce(Outgoing)) -> bool {
        if *self != Self::Open {
            return false;
        }
        let Some(transmit) = core.poll_transmit(now) else { return false };
        match transmit {
            Transmit::Datagram(bytes) => send(Outgoing::Datagram(bytes)),
            Transmit::Message(bytes) => send(Outgoing::Message(bytes)),
            Transmit::Close(reason) => send(Outgoing::close(reason.to_owned(), core.disconnect_cause())),
        }
        true
    }
}
