//! What a client's handle holds: a session of its own, or the way to a listen server's player.

use std::sync::{Mutex, Weak};

use inphase::{Client, LocalTime, Server};

use crate::basics::InphaseLocalTime;
use crate::event::LastEvent;
use crate::handle::enter;
use crate::kinds::Kinds;
use crate::server::{InphaseServer, ServerSide};
use crate::status::InphaseStatus::InphaseErrorDisconnected;
use crate::status::{Failure, Outcome};
use crate::transport::Session;

pub(crate) struct ClientSide {
    pub(super) attachment: Attachment,
    pub(super) last_event: LastEvent,
    pub(super) kinds: Kinds,
}

#[allow(clippy::large_enum_variant, reason = "there is one in each handle, which is already on the heap")]
pub(crate) enum Attachment {
    Own(Session<Client>),
    /// Weak, so that the two handles can be destroyed in either order.
    Hosted(Weak<Mutex<ServerSide>>),
}

impl ClientSide {
    pub(crate) fn new(attachment: Attachment, kinds: Kinds) -> Self {
        Self { attachment, last_event: LastEvent::default(), kinds }
    }
}

impl Attachment {
    pub(super) fn with_core<T>(&mut self, body: impl FnOnce(&mut Client) -> Outcome<T>) -> Outcome<T> {
        match self {
            Self::Own(session) => body(session.core()),
            Self::Hosted(server) => with_host(server, |session| {
                body(session.core().local_player_mut().ok_or(inphase::Error::NotJoined)?)
            }),
        }
    }

    /// Updates or flushes. A host's player has both done by its server, so one frame's code serves either.
    pub(super) fn drive(&mut self, body: impl FnOnce(&mut Session<Client>) -> Outcome) -> Outcome {
        match self {
            Self::Own(session) => body(session),
            Self::Hosted(server) => with_host(server, |_| Ok(())),
        }
    }

    pub(super) fn own(&mut self) -> Outcome<&mut Session<Client>> {
        match self {
            Self::Own(session) => Ok(session),
            Self::Hosted(_) => Err(Failure::wrong_state(
                "this is a host's player: its server paces it and carries its bytes",
            )),
        }
    }

    pub(super) fn local_time(&self, time: InphaseLocalTime) -> Outcome<LocalTime> {
        match self {
            Self::Own(session) => session.local_time(time),
            Self::Hosted(server) => with_host(server, |session| session.local_time(time)),
        }
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        if matches!(self, Self::Hosted(_)) {
            // If the server has gone, or is in a call, there is nobody to tell.
            let _ = self.with_core(|core| {
                core.leave();
                Ok(())
            });
        }
    }
}

fn with_host<T>(
    server: &Weak<Mutex<ServerSide>>,
    body: impl FnOnce(&mut Session<Server>) -> Outcome<T>,
) -> Outcome<T> {
    let gone = || Failure::new(InphaseErrorDisconnected, "this player's server has been destroyed");
    enter::<InphaseServer, T>(&*server.upgrade().ok_or_else(gone)?, |server| body(&mut server.session))
}
