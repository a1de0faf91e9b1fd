//! One flat struct for every event of a client or a server. Its bytes wait in the handle until they are asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{c_char, c_void};

use inphase::model::{Cue, ModelEvent};
use inphase::{
    Client, ClientEvent, ClientId, EntityId, Handover, Kind, MessageId, PropertyId, Received, Schema, Server,
    ServerEvent, To,
};

use self::InphaseEventType::*;
use crate::args::{give_array, inline_text};
use crate::basics::{
    INPHASE_NO_CLIENT, INPHASE_NO_ENTITY, InphaseAuthority, InphaseClientId, InphaseEntityId,
    InphaseSharedTime, id_or_none, split_authority,
};
use crate::cause::InphaseCause;
use crate::hit::InphaseHit;
use crate::kinds::Kinds;
use crate::message::{InphaseTo, split_to};
use crate::motion::InphaseMotion;
use crate::movement::cue::InphaseMovementCue;
use crate::movement::cue::InphaseMovementCueType::InphaseMovementNone;
use crate::movement::{CueReader, read_own_cue};
use crate::status::{Failure, Outcome};

/// What happened. Each comment says who hears of it, and which fields it sets. Ignore a type that you do not know.
/// cbindgen:rename-all=ScreamingSnakeCase
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InphaseEventType {
    /// Both: `client` has joined.
    InphaseEventJoined = 1,
    /// Client: the session is over, for the `cause` and the reason in `text`. Server: `client` has left, likewise.
    InphaseEventDisconnected = 2,
    /// Server: `client` was turned away, with a `cause` and `text`.
    InphaseEventJoinRefused = 3,
    /// Client: `entity` is now to be drawn. Server: `client` has spawned `entity`.
    InphaseEventAppeared = 4,
    /// Both: `entity` is `despawned`, or has only left a client's sight.
    InphaseEventGone = 5,
    /// Client: the server refused the spawn of `entity`, with a `cause` and `text`.
    InphaseEventSpawnRefused = 6,
    /// Both: a message with no type, as the data. On a server it is from `client`.
    InphaseEventMessage = 7,
    /// Client: it now owns `entity`. Start from `motion`, `time`, `base`, and the hidden state as the data.
    InphaseEventAuthorityGained = 8,
    /// Client: it no longer owns `entity`, for the `cause`.
    InphaseEventAuthorityLost = 9,
    /// Both: `client` asks for `entity`.
    InphaseEventAuthorityRequested = 10,
    /// Client: its request for `entity` was refused, with a `cause` and `text`.
    InphaseEventAuthorityRefused = 11,
    /// Server: `entity` now has `authority` and `client`. If the server has it, the fields of a gain are set too.
    InphaseEventAuthorityChanged = 12,
    /// Client: the server has overruled its motion of `entity`; restart as from a gain.
    /// Server: `client` broke the limit in `text` with `entity`.
    InphaseEventOwnerCorrected = 13,
    /// Both: `entity` raised a cue at `time`, as the data. If it is `predicted`, one of the next two will follow.
    InphaseEventCue = 14,
    /// Client: the server agrees with the cue that had this `prediction`.
    InphaseEventCueConfirmed = 15,
    /// Client: the cue that had this `prediction` never happened.
    InphaseEventCueCancelled = 16,
    /// Client: its prediction of `entity` at `tick` was out by `error_m`, and has been replayed.
    InphaseEventPredictionCorrected = 17,
    /// Client: `entity` jumped instead of being blended to its new place.
    InphaseEventSnapped = 18,
    /// Both: the model of `entity` has the mistake in `text`.
    InphaseEventModelFault = 19,
    /// Server: `entity` was riding on `base`, which is being despawned. It is now in the world.
    InphaseEventBaseDespawned = 20,
    /// Both: another peer has changed the property `name` of `entity`, or this client has entered or left its audience.
    InphaseEventPropertyChanged = 21,
    /// Both: a message of the type `name`, for `to` and `recipient`, from `client` or else the server. An `event_value`
    /// function copies its value. On a server, one for other clients has been relayed already.
    InphaseEventReceived = 22,
    /// Client: its message `name`, for `to` and `recipient`, did not reach them all, with a `cause` and `text`.
    InphaseEventUndelivered = 23,
    /// Server: `client` asks to join, with its greeting as the data. Admit or refuse it within 10 s of its connecting.
    /// `previous` is the player that it would come back as, if any.
    InphaseEventJoinRequested = 24,
    /// Server: `client` has not been heard from for 2 s.
    InphaseEventQuiet = 25,
    /// Server: `client`, which was quiet, is heard again.
    InphaseEventHeard = 26,
    /// Server: the link of `client` has failed for the `cause`. Its entities are kept until it rejoins or the grace ends.
    InphaseEventAway = 27,
    /// Server: the player that was `previous` is back as `client`, in the same groups and with the same entities.
    InphaseEventRejoined = 28,
    /// Client: load the scene named in `text`, of `scene_version`, and then call `inphase_client_finish_loading`.
    InphaseEventLoadScene = 29,
    /// Server: `client` has loaded the scene.
    InphaseEventSceneLoaded = 30,
    /// Both: play in the scene has begun.
    InphaseEventSceneStarted = 31,
    /// Client: it now predicts `entity`, so set its input.
    InphaseEventControlGained = 32,
    /// Client: it no longer predicts `entity`.
    InphaseEventControlLost = 33,
    /// Server: a step has hit `entity`, as `hit` tells. Its model has taken the push, and the damage is yours to apply.
    InphaseEventHit = 34,
    /// Client: a hit at about `tick` has changed `entity`, which it predicts and has replayed.
    InphaseEventStruck = 35,
    /// Client: the server never launched the projectile `entity`, which is gone.
    InphaseEventLaunchCancelled = 36,
}

/// Something that happened. Fields that its type does not set are zero, empty or `INPHASE_NO_ENTITY`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseEvent {
    /// What happened.
    pub r#type: InphaseEventType,
    /// The client concerned.
    pub client: InphaseClientId,
    /// The entity concerned.
    pub entity: InphaseEntityId,
    /// The length of its data, which `inphase_client_event_data` or `inphase_server_event_data` copies.
    pub data_length: usize,
    /// The instant of `motion`, or of a cue.
    pub time: InphaseSharedTime,
    /// Where a new authority starts from. It is relative to `base` if there is one.
    pub motion: InphaseMotion,
    /// The entity that `entity` is riding on.
    pub base: InphaseEntityId,
    /// Who now moves `entity`.
    pub authority: InphaseAuthority,
    /// The server has yet to agree with this cue.
    pub predicted: bool,
    /// The entity that is gone will not appear again.
    pub despawned: bool,
    /// The number of a predicted cue.
    pub prediction: u64,
    /// The tick that was corrected.
    pub tick: i64,
    /// How far out the prediction was.
    pub error_m: f64,
    /// A reason for people to read, cut short if need be. It may come from a peer: print it with "%s".
    pub text: [c_char; 512],
    /// Why it happened.
    pub cause: InphaseCause,
    /// The id that a player had before it rejoined.
    pub previous: InphaseClientId,
    /// Who a message was addressed to.
    pub to: InphaseTo,
    /// The client or group that `to` means.
    pub recipient: u32,
    /// The server's version of a scene.
    pub scene_version: u64,
    /// The name of a property or of a type of message.
    pub name: [c_char; 72],
    /// A cue of a ready-made model. It has no data.
    pub movement: InphaseMovementCue,
    /// A hit that has landed.
    pub hit: InphaseHit,
}

/// What the last event that was polled has beyond its struct.
#[derive(Default)]
pub(crate) struct LastEvent {
    data: Vec<u8>,
    handover: Option<Handover>,
    received: Option<Received>,
    /// The event's client may be gone from the server by the time that it is polled.
    subject: Option<(ClientId, Option<String>)>,
    /// Of each entity that has appeared or raised a cue, since a crash's cue is polled after the despawn.
    cue_readers: BTreeMap<EntityId, CueReader>,
    /// Their readers are kept to the end of the frame's events, where their last cues may be.
    gone: BTreeSet<EntityId>,
}

impl LastEvent {
    pub(crate) unsafe fn give_data(
        &self,
        buffer: *mut c_void,
        capacity: usize,
        length: *mut usize,
    ) -> Outcome {
        unsafe { give_array(&self.data, buffer.cast(), capacity, length) }
    }

    pub(crate) fn motion_before(&self, seconds: f64) -> Outcome<InphaseMotion> {
        let handover =
            self.handover.as_ref().ok_or_else(|| Failure::wrong_state("the last event has no motion"))?;
        Ok(handover.motion_before(seconds).into())
    }

    /// Ends a frame's events, and gives the status that says so.
    pub(crate) fn run_out(&mut self) -> Failure {
        for entity in std::mem::take(&mut self.gone) {
            self.cue_readers.remove(&entity);
        }
        Failure::empty()
    }

    pub(crate) fn received(&self) -> Option<&Received> {
        self.received.as_ref()
    }

    /// `None` unless the event says whether this client had a subject.
    pub(crate) fn subject_of(&self, client: ClientId) -> Option<Option<&str>> {
        self.subject.as_ref().filter(|(of, _)| *of == client).map(|(_, subject)| subject.as_deref())
    }

    /// `None` for an event that C has no type for.
    pub(crate) fn of_client(
        &mut self,
        event: ClientEvent,
        client: &Client,
        kinds: &Kinds,
    ) -> Option<InphaseEvent> {
        let schema = client.schema();
        self.clear();
        match &event {
            ClientEvent::Appeared(entity) | ClientEvent::Model(ModelEvent::Cue(Cue { entity, .. })) => {
                self.remember(
                    *entity,
                    client.entity(*entity).and_then(|entity| kinds.cue_reader(entity.kind_id())),
                );
            }
            ClientEvent::Gone { entity, .. } => _ = self.gone.insert(*entity),
            _ => {}
        }
        Some(match event {
            ClientEvent::Joined(client) => InphaseEventJoined.event().by(client),
            ClientEvent::Disconnected { cause, reason, .. } => {
                InphaseEventDisconnected.event().because(cause).saying(&reason)
            }
            ClientEvent::Appeared(entity) => InphaseEventAppeared.of(entity),
            ClientEvent::Gone { entity, despawned, .. } => {
                InphaseEvent { despawned, ..InphaseEventGone.of(entity) }
            }
            ClientEvent::SpawnRefused { entity, cause, reason, .. } => {
                InphaseEventSpawnRefused.of(entity).because(cause).saying(&reason)
            }
            ClientEvent::Message(bytes) => self.keep(bytes, InphaseEventMessage.event()),
            ClientEvent::AuthorityGained { entity, handover, .. } => {
                self.keep_handover(*handover, InphaseEventAuthorityGained.of(entity))
            }
            ClientEvent::AuthorityLost { entity, cause, .. } => {
                InphaseEventAuthorityLost.of(entity).because(cause)
            }
            ClientEvent::Corrected { entity, handover, .. } => {
                self.keep_handover(*handover, InphaseEventOwnerCorrected.of(entity))
            }
            ClientEvent::AuthorityRefused { entity, cause, reason, .. } => {
                InphaseEventAuthorityRefused.of(entity).because(cause).saying(&reason)
            }
            ClientEvent::AuthorityRequested { entity, client: by, .. } => {
                InphaseEventAuthorityRequested.of(entity).by(by)
            }
            ClientEvent::PropertyChanged { entity, property, .. } => {
                InphaseEventPropertyChanged.of(entity).with_property(property, schema)
            }
            ClientEvent::Received(message) => self.keep_received(message, schema),
            ClientEvent::Undelivered { message, to, cause, reason, .. } => InphaseEventUndelivered
                .event()
                .with_message(message, to, schema)
                .because(cause)
                .saying(&reason),
            ClientEvent::LoadScene(scene) => InphaseEvent {
                scene_version: scene.version(),
                ..InphaseEventLoadScene.event().saying(scene.name())
            },
            ClientEvent::SceneStarted => InphaseEventSceneStarted.event(),
            ClientEvent::Model(event) => self.of_model(event)?,
            _ => return None,
        })
    }

    pub(crate) fn of_server(
        &mut self,
        event: ServerEvent,
        server: &Server,
        kinds: &Kinds,
    ) -> Option<InphaseEvent> {
        self.clear();
        match &event {
            ServerEvent::Spawned { entity, .. } | ServerEvent::Model(ModelEvent::Cue(Cue { entity, .. })) => {
                self.remember(
                    *entity,
                    server.entity(*entity).and_then(|entity| kinds.cue_reader(entity.kind_id())),
                );
            }
            ServerEvent::Despawned { entity, .. } => _ = self.gone.insert(*entity),
            _ => {}
        }
        Some(match event {
            ServerEvent::Joined(client) => InphaseEventJoined.event().by(client),
            ServerEvent::Left { client, cause, reason, subject, .. } => {
                self.subject = Some((client, subject));
                InphaseEventDisconnected.event().by(client).because(cause).saying(&reason)
            }
            ServerEvent::Refused { client, cause, reason, .. } => {
                InphaseEventJoinRefused.event().by(client).because(cause).saying(&reason)
            }
            ServerEvent::Spawned { entity, client: by, .. } => InphaseEventAppeared.of(entity).by(by),
            ServerEvent::Despawned { entity, .. } => {
                InphaseEvent { despawned: true, ..InphaseEventGone.of(entity) }
            }
            ServerEvent::BaseDespawned { entity, base, .. } => {
                InphaseEvent { base: base.to_bits(), ..InphaseEventBaseDespawned.of(entity) }
            }
            ServerEvent::Message { client: from, bytes, .. } => {
                self.keep(bytes, InphaseEventMessage.event().by(from))
            }
            ServerEvent::AuthorityRequested { entity, client, .. } => {
                InphaseEventAuthorityRequested.of(entity).by(client)
            }
            ServerEvent::AuthorityChanged { entity, to, .. } => {
                let (authority, client) = split_authority(to);
                let event = InphaseEvent { authority, client, ..InphaseEventAuthorityChanged.of(entity) };
                let handover = server.handover(entity).ok().filter(|_| authority == InphaseAuthority::Server);
                handover.map_or(event, |handover| self.keep_handover(handover, event))
            }
            ServerEvent::OwnerCorrected { entity, owner, violation, .. } => {
                InphaseEventOwnerCorrected.of(entity).by(owner).saying(&violation.to_string())
            }
            ServerEvent::PropertyChanged { entity, property, .. } => {
                InphaseEventPropertyChanged.of(entity).with_property(property, server.schema())
            }
            ServerEvent::Received(message) => self.keep_received(message, server.schema()),
            ServerEvent::JoinRequested { client, subject, greeting, previous, .. } => {
                self.subject = Some((client, subject));
                let previous = previous.map_or(INPHASE_NO_CLIENT, inphase::ClientId::to_bits);
                self.keep(greeting, InphaseEvent { previous, ..InphaseEventJoinRequested.event().by(client) })
            }
            ServerEvent::Quiet(client) => InphaseEventQuiet.event().by(client),
            ServerEvent::Heard(client) => InphaseEventHeard.event().by(client),
            ServerEvent::Away { client, cause, .. } => InphaseEventAway.event().by(client).because(cause),
            ServerEvent::Rejoined { client, previous, .. } => {
                InphaseEvent { previous: previous.to_bits(), ..InphaseEventRejoined.event().by(client) }
            }
            ServerEvent::SceneLoaded(client) => InphaseEventSceneLoaded.event().by(client),
            ServerEvent::SceneStarted => InphaseEventSceneStarted.event(),
            ServerEvent::Model(event) => self.of_model(event)?,
            _ => return None,
        })
    }

    fn clear(&mut self) {
        (self.data, self.handover) = (Vec::new(), None);
        (self.received, self.subject) = (None, None);
    }

    pub(crate) fn remember(&mut self, entity: EntityId, reader: Option<CueReader>) {
        if let Some(reader) = reader {
            self.cue_readers.insert(entity, reader);
            // It may have come back into sight in the frame that it left.
            self.gone.remove(&entity);
        }
    }

    fn of_model(&mut self, event: ModelEvent) -> Option<InphaseEvent> {
        Some(match event {
            ModelEvent::Cue(cue) => self.keep_cue(&cue, InphaseEventCue),
            ModelEvent::CueConfirmed(cue) => self.keep_cue(&cue, InphaseEventCueConfirmed),
            ModelEvent::CueCancelled(cue) => self.keep_cue(&cue, InphaseEventCueCancelled),
            ModelEvent::Corrected { entity, tick, error_m, .. } => {
                InphaseEvent { tick: tick.number(), error_m, ..InphaseEventPredictionCorrected.of(entity) }
            }
            ModelEvent::ControlGained { entity, .. } => InphaseEventControlGained.of(entity),
            ModelEvent::ControlLost { entity, .. } => InphaseEventControlLost.of(entity),
            ModelEvent::Hit(hit) => InphaseEvent { hit: (&hit).into(), ..InphaseEventHit.of(hit.target) },
            ModelEvent::Struck { entity, tick, .. } => {
                InphaseEvent { tick: tick.number(), ..InphaseEventStruck.of(entity) }
            }
            ModelEvent::LaunchCancelled { entity, .. } => InphaseEventLaunchCancelled.of(entity),
            ModelEvent::Snapped { entity, .. } => InphaseEventSnapped.of(entity),
            ModelEvent::Fault { entity, fault, .. } => {
                InphaseEventModelFault.of(entity).saying(&fault.to_string())
            }
            _ => return None,
        })
    }

    fn keep(&mut self, data: Vec<u8>, event: InphaseEvent) -> InphaseEvent {
        self.data = data;
        InphaseEvent { data_length: self.data.len(), ..event }
    }

    fn keep_handover(&mut self, mut handover: Handover, event: InphaseEvent) -> InphaseEvent {
        let (time, motion, base) =
            (handover.time.as_nanos(), handover.motion.into(), id_or_none(handover.base));
        let data = std::mem::take(&mut handover.hidden_state);
        self.handover = Some(handover);
        self.keep(data, InphaseEvent { time, motion, base, ..event })
    }

    fn keep_received(&mut self, message: Received, schema: &Schema) -> InphaseEvent {
        let event = InphaseEventReceived.event().with_message(Some(message.id), message.to, schema);
        let client = message.from.map_or(INPHASE_NO_CLIENT, ClientId::to_bits);
        self.received = Some(message);
        InphaseEvent { client, ..event }
    }

    fn keep_cue(&mut self, cue: &Cue, sort: InphaseEventType) -> InphaseEvent {
        let (movement, data) = self.cue_readers.get(&cue.entity).copied().unwrap_or(read_own_cue)(cue);
        let (predicted, prediction) = (cue.prediction.is_some(), cue.prediction.unwrap_or_default());
        let event = InphaseEvent {
            time: cue.time.as_nanos(),
            predicted,
            prediction,
            movement,
            ..sort.of(cue.entity)
        };
        self.keep(cue.bytes().map_or(data, <[u8]>::to_vec), event)
    }
}

impl InphaseEventType {
    fn event(self) -> InphaseEvent {
        InphaseEvent {
            r#type: self,
            client: INPHASE_NO_CLIENT,
            entity: INPHASE_NO_ENTITY,
            data_length: 0,
            time: 0,
            motion: InphaseMotion::default(),
            base: INPHASE_NO_ENTITY,
            authority: InphaseAuthority::default(),
            predicted: false,
            despawned: false,
            prediction: 0,
            tick: 0,
            error_m: 0.0,
            text: inline_text(""),
            cause: InphaseCause::None,
            previous: INPHASE_NO_CLIENT,
            to: InphaseTo::Server,
            recipient: 0,
            scene_version: 0,
            name: inline_text(""),
            movement: InphaseMovementNone.cue(),
            hit: InphaseHit::none(),
        }
    }

    fn of(self, entity: EntityId) -> InphaseEvent {
        InphaseEvent { entity: entity.to_bits(), ..self.event() }
    }
}

impl InphaseEvent {
    fn by(self, client: ClientId) -> Self {
        Self { client: client.to_bits(), ..self }
    }

    fn because(self, cause: impl Into<InphaseCause>) -> Self {
        Self { cause: cause.into(), ..self }
    }

    /// The entity may be gone by now, so the name is sought in every kind.
    fn with_property(self, id: PropertyId, schema: &Schema) -> Self {
        let property = schema.kinds().iter().flat_map(Kind::properties).find(|property| property.id() == id);
        Self { name: inline_text(property.map_or("", |property| property.name())), ..self }
    }

    fn with_message(self, id: Option<MessageId>, to: To, schema: &Schema) -> Self {
        let message = schema.messages().iter().find(|message| Some(message.id()) == id);
        let (to, recipient) = split_to(to);
        Self { name: inline_text(message.map_or("", |message| message.name())), to, recipient, ..self }
    }

    fn saying(self, text: &str) -> Self {
        Self { text: inline_text(text), ..self }
    }
}
