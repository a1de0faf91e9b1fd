//! The core's events as Godot's signals.

use std::fmt::Debug;

use godot::prelude::*;
use inphase::model::{Cue, ModelEvent};
use inphase::{ClientEvent, ClientId, EntityId, MessageId, Received, ServerEvent, To};

use super::Game;
use super::signals::{Signals, player_number};
use crate::error::Error;
use crate::model::ScriptModel;
use crate::value::{Codec, Value};

/// One tick's events, on their way to the game.
pub(super) struct Events<'a> {
    game: &'a Game,
    pub signals: Signals,
    /// The cause and the reason, if the session is over.
    pub ending: Option<[Variant; 2]>,
}

impl<'a> Events<'a> {
    pub fn poll(game: &'a Game) -> Result<(Vec<ServerEvent>, Vec<ClientEvent>), Error> {
        let mut peer = game.peer.get()?;
        let on_server = std::iter::from_fn(|| peer.server_mut()?.poll_event()).collect();
        Ok((on_server, std::iter::from_fn(|| peer.player_mut()?.poll_event()).collect()))
    }

    pub fn new(game: &'a Game) -> Self {
        Self { game, signals: Signals::default(), ending: None }
    }

    pub fn on_server(&mut self, event: ServerEvent) -> Result<(), Error> {
        match event {
            ServerEvent::JoinRequested { client, greeting, .. } => self.decide_on(client, &greeting)?,
            ServerEvent::Joined(client) => {
                let greeting =
                    self.game.peer.get()?.server().and_then(|server| server.greeting(client).map(text));
                self.tell_session("player_joined", &[player(client), greeting.unwrap_or_else(|| text(&[]))]);
            }
            ServerEvent::Left { client, cause, .. } => {
                self.tell_session("player_left", &[player(client), name(cause)])
            }
            ServerEvent::PropertyChanged { entity, .. } => self.mark_stale(entity),
            // One for other players has been relayed, and a host's own player gets its copy.
            ServerEvent::Received(message) if message.to == To::Server => self.deliver(&message),
            ServerEvent::Model(event) => self.on_model(event, true)?,
            _ => {}
        }
        Ok(())
    }

    pub fn on_client(&mut self, event: ClientEvent) -> Result<(), Error> {
        match event {
            ClientEvent::Joined(id) => self.tell_session("joined", &[player(id)]),
            ClientEvent::Disconnected { cause, reason, .. } => {
                self.ending = Some([name(cause), reason.to_variant()])
            }
            // The addon leaves levels to the game, so there is nothing to wait for.
            ClientEvent::LoadScene(scene) => {
                if let Some(client) = self.game.peer.get()?.player_mut() {
                    client.finish_loading(&scene).ok();
                }
            }
            ClientEvent::SpawnRefused { entity, reason, .. } => {
                self.tell_session("spawn_refused", &[self.game.node(entity), reason.to_variant()]);
            }
            ClientEvent::Received(message) => self.deliver(&message),
            ClientEvent::Undelivered { message: Some(id), reason, .. } => {
                self.tell_session("message_undelivered", &[self.message_name(id), reason.to_variant()]);
            }
            ClientEvent::PropertyChanged { entity, .. } => self.mark_stale(entity),
            ClientEvent::AuthorityGained { entity, handover, .. }
            | ClientEvent::Corrected { entity, handover, .. } => {
                if let Some(replica) = self.game.replica(entity) {
                    replica.handover.set(Some(handover));
                }
            }
            ClientEvent::AuthorityRefused { entity, reason, .. } => {
                self.tell_entity(entity, "control_refused", &[reason.to_variant()]);
            }
            ClientEvent::AuthorityRequested { entity, client, .. } => {
                self.tell_entity(entity, "control_requested", &[player(client)]);
            }
            ClientEvent::Model(event) => self.on_model(event, false)?,
            _ => {}
        }
        Ok(())
    }

    fn decide_on(&self, client: ClientId, greeting: &[u8]) -> Result<(), Error> {
        let check = self.game.session.bind().join_check.clone();
        // Only a plain yes admits, so a check that is broken or has been freed lets nobody in.
        let answer = if check.is_null() { true.to_variant() } else { check.call(&[text(greeting)]) };
        let is_welcome = answer.try_to().unwrap_or_else(|_| {
            godot_error!("inphase: a player was refused, since join_check returned {answer} and not a bool");
            false
        });
        if let Some(server) = self.game.peer.get()?.server_mut() {
            if is_welcome {
                server.admit(client)?;
            } else {
                server.refuse(client, "the server's game refused this player");
            }
        }
        Ok(())
    }

    fn on_model(&mut self, event: ModelEvent, is_from_server: bool) -> Result<(), Error> {
        match event {
            ModelEvent::Cue(cue) => self.play(&cue, "cue_raised", is_from_server)?,
            ModelEvent::CueCancelled(cue) => self.play(&cue, "cue_cancelled", is_from_server)?,
            ModelEvent::Corrected { entity, error_m, .. } => {
                if let Some(replica) = self.game.replica(entity) {
                    replica.note_correction(self.game.tick());
                }
                self.tell_entity(entity, "corrected", &[error_m.to_variant()]);
            }
            ModelEvent::Fault { entity, fault, .. } => {
                if let Some(replica) = self.game.replica(entity) {
                    replica.report(&fault);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn play(&mut self, cue: &Cue, signal: &'static str, is_from_server: bool) -> Result<(), Error> {
        // A host gets cues twice. Its player's copy is the sooner for the steps that it predicts, and the server's
        // otherwise.
        let is_copy = {
            let peer = self.game.peer.get()?;
            let is_own_step = cue.bytes().is_none() && peer.controls(cue.entity);
            peer.server().is_some() && is_own_step == is_from_server
        };
        let bytes = cue.of_model::<ScriptModel>().or_else(|| cue.bytes().map(<[u8]>::to_vec));
        if !is_copy
            && let Some(Value::Array(parts)) = bytes.and_then(|bytes| Codec::ANY.decode(&bytes))
            && let [name @ Value::StringName(_), value] = &parts[..]
        {
            self.game.spawner.add_missed(cue.entity, self.game.tick(), &mut self.signals)?;
            self.tell_entity(cue.entity, signal, &[self.variant(name), self.variant(value)]);
        }
        Ok(())
    }

    fn deliver(&mut self, message: &Received) {
        if let Some(value) = Codec::ANY.decode(&message.bytes) {
            let sender = player_number(message.from).to_variant();
            self.tell_session(
                "message_received",
                &[self.message_name(message.id), self.variant(&value), sender],
            );
        }
    }

    fn mark_stale(&self, entity: EntityId) {
        if let Some(replica) = self.game.replica(entity) {
            replica.is_stale.set(true);
        }
    }

    fn message_name(&self, id: MessageId) -> Variant {
        let message = self.game.schema.messages().iter().find(|message| message.id() == id);
        StringName::from(message.map_or("", |message| message.name())).to_variant()
    }

    fn variant(&self, value: &Value) -> Variant {
        value.to_variant(&|id| self.game.node(id))
    }

    fn tell_session(&mut self, signal: &'static str, arguments: &[Variant]) {
        self.signals.push(&self.game.session, signal, arguments);
    }

    fn tell_entity(&mut self, id: EntityId, signal: &'static str, arguments: &[Variant]) {
        if let Some(replica) = self.game.replica(id) {
            self.signals.push(&replica.entity, signal, arguments);
        }
    }
}

fn player(client: ClientId) -> Variant {
    player_number(Some(client)).to_variant()
}

fn text(bytes: &[u8]) -> Variant {
    GString::from(&*String::from_utf8_lossy(bytes)).to_variant()
}

/// A cause, under the name that the manual gives it.
pub(super) fn name(cause: impl Debug) -> Variant {
    StringName::from(&format!("{cause:?}")).to_variant()
}
