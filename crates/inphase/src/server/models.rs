//! Where predicted models meet a server's session: its packets, spawns, and changes of authority.

use std::time::Duration;

use super::world::{Index, Source};
use super::{Server, ServerEvent};
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};
use crate::model::{
    CuePolicy, KeptWorlds, LastKnown, MAX_CUE_BYTES, Publisher, Referee, Spawn, Up, WireCue, hidden_state,
    take,
};
use crate::motion::Motion;
use crate::session::{Author, MAX_CLOCK_ERROR, Placement, carried, check_payload, motion_of};
use crate::time::LocalTime;
use crate::wire::{Fate, ToClient};

/// A model starts no further than this from the present, which bounds the ticks that it must catch up on.
const MAX_START_GAP: Duration = Duration::from_secs(1);
/// A cue is late by its owner's link, and is played late rather than refused; older stamps are moved up to this.
const MAX_CUE_AGE: Duration = Duration::from_secs(30);
const UNREADABLE: Error = Error::Malformed("a model's item cannot be read");

pub(super) struct Models {
    pub referee: Referee,
    pub worlds: KeptWorlds,
}

impl Models {
    pub fn new(tick_rate_hz: f64) -> Self {
        Self { referee: Referee::new(tick_rate_hz), worlds: KeptWorlds::default() }
    }
}

impl Server {
    pub(super) fn welcome_model_client(&mut self, client: ClientId) {
        self.models.referee.add_client(client);
        self.flush_models();
    }

    pub(super) fn forget_model_client(&mut self, client: ClientId) {
        self.models.referee.remove_client(client);
    }

    /// Whether a client that has been scheduled for news should get a datagram even with no states in it.
    pub(super) fn models_want_to_send(&self, client: ClientId) -> bool {
        self.models.referee.wants_to_send(client)
    }

    pub(super) fn write_model_section(&mut self, client: ClientId, number: u64, section: &mut Vec<u8>) {
        self.models.referee.write_section(client, number, self.frame_time, section);
        self.flush_models();
    }

    pub(super) fn read_model_section(
        &mut self,
        client: ClientId,
        section: &[u8],
        arrived: LocalTime,
    ) -> Result<(), Error> {
        let cues = self
            .models
            .referee
            .read_section(client, section, self.timebase.shared(arrived))
            .ok_or(UNREADABLE)?;
        for (cue, policy) in cues {
            // They count as messages, but never take the half that keeps real ones from ending the session.
            let rate = &mut self.joined_peer(client)?.message_rate;
            if rate.balance(arrived) > rate.burst / 2.0 {
                rate.spend(1.0);
                self.receive_cue(client, cue, policy.unreliable())?;
            }
        }
        Ok(())
    }

    pub(super) fn settle_model_section(&mut self, client: ClientId, number: u64, fate: Fate) {
        self.models.referee.settle(client, number, fate == Fate::Lost);
    }

    /// A message holds one item, so that the limit on a client's messages bounds what they cause.
    pub(super) fn read_model_message(&mut self, client: ClientId, mut bytes: &[u8]) -> Result<(), Error> {
        match take(&mut bytes).filter(|_| bytes.is_empty()).ok_or(UNREADABLE)? {
            Up::Follow(entity) => self.models.referee.follow(client, entity),
            Up::Unfollow(entity) => self.models.referee.unfollow(client, entity),
            Up::AskCues(entity) => self.models.referee.answer_cue_query(client, entity),
            Up::Cue(cue, policy) => self.receive_cue(client, cue, policy)?,
            Up::Spawn(spawn) => self.receive_predicted_spawn(client, *spawn)?,
            Up::Release(entity, successor) => self.receive_predicted_release(client, entity, successor),
        }
        self.flush_models();
        Ok(())
    }

    fn receive_cue(&mut self, client: ClientId, cue: WireCue, policy: CuePolicy) -> Result<(), Error> {
        Error::unless_within(cue.bytes.len(), MAX_CUE_BYTES, "bytes in a cue")?;
        if self.entity(cue.entity).is_some_and(|entity| entity.authority() == Authority::Owner(client)) {
            let time = cue.time.clamp(self.clock - MAX_CUE_AGE, self.clock + MAX_CLOCK_ERROR);
            self.deal_cue(WireCue { time, moment: None, ..cue }, policy.without_controller());
        }
        Ok(())
    }

    fn receive_predicted_release(&mut self, client: ClientId, entity: EntityId, successor: Option<ClientId>) {
        if let Ok(index) = self.world.find(entity)
            && self.world.record(index).authority == Authority::Predicted(client)
        {
            self.receive_release(index, successor);
        }
    }

    fn receive_predicted_spawn(&mut self, client: ClientId, spawn: Spawn) -> Result<(), Error> {
        let entity = spawn.entity;
        check_payload(&spawn.payload)?;
        spawn.motion.validate()?;
        if !self.joined_peer(client)?.claim_entity_id(client, entity)
            || usize::from(spawn.kind) >= self.catalog.grids.len()
        {
            return Err(Error::Malformed("a spawn's id is not the client's next, or its kind is unknown"));
        }
        match self.admit_predicted_spawn(client, spawn) {
            Ok(index) => {
                self.adopt_spawn(client, index);
                self.events.push(ServerEvent::Spawned { entity, client });
            }
            Err(reason) => self.post.send(client, &ToClient::SpawnRefused { entity, reason }),
        }
        Ok(())
    }

    fn admit_predicted_spawn(&mut self, client: ClientId, spawn: Spawn) -> Result<Index, String> {
        let Spawn { entity, kind, moment, motion, payload } = spawn;
        let (format, referee) = (self.catalog.format(kind), &self.models.referee);
        let code =
            format.kind.code().ok_or_else(|| Error::NoModel(format.kind.name.clone()).to_string())?.clone();
        if format.kind.server_only {
            return Err(format!("only the server may spawn kind {:?}", format.kind.name));
        }
        let (present, gap) = (referee.clock.moment_at(self.clock), referee.clock.span(MAX_START_GAP));
        let history = code.start(&motion, moment.clamp(present - gap, present + gap), true);
        let time = referee
            .clock
            .time_of(history.current())
            .clamp(self.clock - MAX_START_GAP, self.clock + MAX_START_GAP);
        // The model may know more than the spawn said, such as a projectile's speed.
        let (started, base) = history.frames.motion(0);
        let motion = if base.is_none() && started.validate().is_ok() { started } else { motion };
        let (author, log) = Author::spawn(entity, format, time, Placement { motion, base: None });
        let interval = format.kind.send_interval();
        self.check_quota(client).map_err(|error| error.to_string())?;
        self.judge_spawn(client, log.newest()).map_err(|violation| violation.to_string())?;
        let inserted = self.world.insert(log, payload, Authority::Predicted(client), Source::server(author));
        let index = inserted.map_err(|error| error.to_string())?;
        self.models.referee.start(entity, code, history, Some(client), true, interval);
        Ok(index)
    }

    /// Refuses an authority that the entity's kind cannot have.
    pub(super) fn check_model_authority(&self, index: Index, to: Authority) -> Result<(), Error> {
        let kind = self.catalog.format(self.world.record(index).kind).kind;
        match to {
            Authority::Predicted(_) if kind.code().is_none() => Err(Error::NoModel(kind.name.clone())),
            _ => Ok(()),
        }
    }

    /// The entity's authority has become `Server` or `Predicted`. Its model goes on from the hidden state.
    pub(super) fn start_model(&mut self, index: Index) {
        let record = self.world.record(index);
        let (entity, kind) = (record.id, self.catalog.format(record.kind).kind);
        let Some(code) = kind.code() else { return };
        let time = self
            .entity_at(index)
            .last_known()
            .clamp(self.frame_time - MAX_START_GAP, self.frame_time + MAX_START_GAP);
        let (snapshot, base) = self.world.snapshot_at(index, time, &self.catalog);
        let motion_at = |time| {
            let snapshot = carried(&snapshot, time);
            base.map_or(motion_of(&snapshot), |_| {
                self.world.in_world(snapshot.reference_point(), base, time, &self.catalog).into()
            })
        };
        let last = LastKnown {
            time,
            base,
            body: snapshot.reference_point(),
            motion_at: &motion_at,
            is_overruled: false,
        };
        let history = code.take_over(&record.hidden_state, &last, &self.models.referee.clock, true);
        let (controller, hidden) = (record.authority.client(), hidden_state(&history, history.current()));
        self.models.referee.start(entity, code.clone(), history, controller, false, kind.send_interval());
        let record = self.world.entry(index).0;
        if let Source::Server { coast, .. } = &mut record.source {
            *coast = None;
        }
        if controller.is_some() {
            record.hidden_state = hidden.unwrap_or_default();
        }
    }

    /// The tenure or the entity is ending. Returns the hidden state of a model that was running.
    pub(super) fn stop_model(&mut self, index: Index) -> Option<Vec<u8>> {
        let actor = self.models.referee.stage.remove(self.world.record(index).id)?;
        hidden_state(&actor.history, actor.side.publisher.through)
    }

    /// The game is about to publish for the entity, which ends the model's part unless a client predicts it.
    pub(super) fn yield_model(&mut self, id: EntityId) -> Result<(), Error> {
        match self.models.referee.stage.get(id) {
            Some(actor) if actor.side.controller().is_some() => return Err(Error::Predicted(id)),
            Some(_) => drop(self.models.referee.stage.remove(id)),
            None => {}
        }
        Ok(())
    }

    /// The game has teleported an entity that the server moves, and the session has told its viewers.
    pub(super) fn move_model(&mut self, index: Index, motion: &Motion) {
        if let Some(actor) = self.models.referee.stage.get_mut(self.world.record(index).id) {
            actor.history.frames.place(actor.history.cursor(), motion);
            actor.history.count_teleport();
            actor.side.publisher = Publisher::new(&actor.history);
            actor.side.is_edited = true;
        }
    }
}
