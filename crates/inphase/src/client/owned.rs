//! Spawning and moving the entities that a client owns.

use std::time::Duration;

use super::replica::{self, Arrival, Replica};
use super::{Client, ClientEvent};
use crate::error::Error;
use crate::ids::{Authority, EntityId};
use crate::motion::Motion;
use crate::session::{Author, Placement, check_base, check_payload, check_publish_time};
use crate::time::{LocalTime, SharedTime};
use crate::wire::{StateLog, ToServer};

/// A game gets this long to read of a correction before its publishes, which are void meanwhile, become errors.
const UNREAD_GRACE: Duration = Duration::from_secs(1);

/// This client's ownership of one entity.
#[derive(Debug)]
pub(super) struct Tenure {
    pub author: Author,
    pub log: StateLog,
    /// Its place in the outbox.
    pub slot: u32,
    /// Where the pilot holds each control, by signal index. The author's signals ease towards these.
    pub held_controls: Vec<f64>,
    pub hidden_state: Vec<u8>,
    /// When the server's copy of the hidden state is next to be refreshed, if it is out of date.
    pub backup_due: Option<SharedTime>,
    /// The payload of a spawn that the server has yet to be told of. It waits so that its first signals go with it.
    pub unannounced: Option<Vec<u8>>,
}

impl Client {
    /// Spawns an entity that this client owns. The id can be used at once; if the server refuses the spawn,
    /// [`ClientEvent::SpawnRefused`] says why. Every viewer gets `payload`, such as a callsign or a livery.
    pub fn spawn(&mut self, kind: &str, motion: Motion, payload: &[u8]) -> Result<EntityId, Error> {
        let client = self.joined_id()?;
        let format = self.catalog.format_named(kind)?;
        motion.validate()?;
        check_payload(payload)?;
        let id = EntityId { spawner: client.0, serial: self.next_serial };
        self.next_serial = self.next_serial.wrapping_add(1);

        let now = self.now();
        let (author, log) = Author::spawn(id, format, now, Placement { motion, base: None });
        self.replicas.insert(
            id,
            Replica::new(format, payload.to_vec(), now, Authority::Owner(client), Duration::ZERO),
        );
        self.begin_tenure(id, author, log, Vec::new()).unannounced = Some(payload.to_vec());
        self.track_own(id);
        self.show_published(id);
        self.start_owned_model(id);
        Ok(id)
    }

    /// Despawns an entity that this client owns. Each viewer sees it go when its view reaches this instant.
    pub fn despawn(&mut self, id: EntityId) -> Result<(), Error> {
        self.tenure(id)?;
        self.despawn_at(id, self.now());
        Ok(())
    }

    pub(super) fn despawn_at(&mut self, id: EntityId, time: SharedTime) {
        self.post(ToServer::Despawn { entity: id, time });
        self.forget(id);
    }

    /// Gives the motion of an owned entity at the instant of the last [`update`](Self::update).
    ///
    /// Call it once a frame: a further call counts only if no later frame has one. If you stop, an entity that was
    /// given no rates runs on for three send intervals, and is then held at its last pose.
    pub fn publish(&mut self, id: EntityId, motion: Motion) -> Result<(), Error> {
        self.publish_at(id, self.frame_time, motion)
    }

    /// As [`publish`](Self::publish), for physics that does not run in step with frames.
    pub fn publish_at(&mut self, id: EntityId, time: LocalTime, motion: Motion) -> Result<(), Error> {
        check_publish_time(time.secs_since(self.frame_time))?;
        self.place_by_game(id, self.stamp(time), Placement { motion, base: None }, false)
    }

    /// As [`publish`](Self::publish), for a motion relative to `base`. Viewers show the two at one instant.
    pub fn publish_on(&mut self, id: EntityId, base: EntityId, motion: Motion) -> Result<(), Error> {
        self.place_by_game(id, self.now(), Placement { motion, base: Some(base) }, false)
    }

    /// As [`publish_on`](Self::publish_on), for physics that does not run in step with frames.
    pub fn publish_on_at(
        &mut self,
        id: EntityId,
        base: EntityId,
        time: LocalTime,
        motion: Motion,
    ) -> Result<(), Error> {
        check_publish_time(time.secs_since(self.frame_time))?;
        self.place_by_game(id, self.stamp(time), Placement { motion, base: Some(base) }, false)
    }

    /// As [`publish`](Self::publish), and no viewer shows a pose between the last one and this.
    pub fn teleport(&mut self, id: EntityId, motion: Motion) -> Result<(), Error> {
        self.place_by_game(id, self.now(), Placement { motion, base: None }, true)
    }

    /// Sets a signal of an owned entity, which goes with the next pose published. A control eases to the value.
    pub fn set_signal(&mut self, id: EntityId, name: &str, value: f64) -> Result<(), Error> {
        let kind = self.tenure(id)?.log.newest().kind;
        let kind = self.catalog.format(kind).kind;
        let index = kind.check_signal(name, value)?;
        let signal = &kind.signals[index];
        let is_control = signal.smoothing.is_some();
        let eases =
            !signal.range.steps() && signal.smoothing.is_some_and(|time_constant| !time_constant.is_zero());
        let tenure = self.tenure(id)?;
        let changed = std::mem::replace(&mut tenure.held_controls[index], value) != value;
        if !eases || tenure.unannounced.is_some() {
            tenure.author.signals[index] = value;
        }
        if is_control && changed {
            self.sender.controls.note_change(self.frame_time);
        }
        Ok(())
    }

    /// The game moves the entity from now on, in place of any model.
    fn place_by_game(
        &mut self,
        id: EntityId,
        time: SharedTime,
        placement: Placement,
        teleport: bool,
    ) -> Result<(), Error> {
        self.place(id, time, placement, teleport)?;
        self.yield_model(id, teleport);
        self.show_published(id);
        Ok(())
    }

    pub(super) fn place(
        &mut self,
        id: EntityId,
        time: SharedTime,
        placement: Placement,
        teleport: bool,
    ) -> Result<(), Error> {
        placement.motion.validate()?;
        self.tenure(id)?;
        if let Some(base) = placement.base {
            check_base(id, base, |link| self.replicas.get(&link).map(|replica| replica.base))?;
        }
        if let Some((_, granted)) = self.replicas.get(&id).and_then(|replica| replica.unread_grant.as_deref())
        {
            return if self.now() > *granted + UNREAD_GRACE { Err(Error::UnreadEvent(id)) } else { Ok(()) };
        }
        if let Some(Tenure { author, log, .. }) = self.tenures.get_mut(&id) {
            let format = self.catalog.format(log.newest().kind);
            if teleport {
                author.teleport(time, placement, format, log);
            } else {
                author.publish(time, placement, format, log);
            }
        }
        self.track_own(id);
        Ok(())
    }

    pub(super) fn tenure(&mut self, id: EntityId) -> Result<&mut Tenure, Error> {
        self.joined_id()?;
        let known = self.replicas.contains_key(&id);
        self.tenures.get_mut(&id).ok_or(if known {
            Error::NotAuthority(id)
        } else {
            Error::UnknownEntity(id)
        })
    }

    pub(super) fn begin_tenure(
        &mut self,
        id: EntityId,
        author: Author,
        log: StateLog,
        hidden_state: Vec<u8>,
    ) -> &mut Tenure {
        if let Some(replica) = self.replicas.get_mut(&id) {
            replica.track.set_authored(true);
        }
        let slot = self.link.outbox.open(&log);
        let held_controls = author.signals.clone();
        let tenure =
            Tenure { author, log, slot, held_controls, hidden_state, backup_due: None, unannounced: None };
        self.tenures.entry(id).insert_entry(tenure).into_mut()
    }

    pub(super) fn end_tenure(&mut self, id: EntityId) -> Option<Tenure> {
        let tenure = self.tenures.remove(&id)?;
        self.link.outbox.close(tenure.slot);
        if let Some(replica) = self.replicas.get_mut(&id) {
            replica.track.set_authored(false);
        }
        Some(tenure)
    }

    /// Removes an entity at once.
    pub(super) fn forget(&mut self, id: EntityId) {
        self.let_go(id);
        self.replicas.remove(&id);
    }

    /// All of forgetting an entity but the removal of its replica.
    pub(super) fn let_go(&mut self, id: EntityId) {
        self.stop_model(id);
        self.end_tenure(id);
        self.hide(id);
    }

    /// Stops showing an entity, which stays known.
    pub(super) fn hide(&mut self, entity: EntityId) {
        let Some(replica) = self.replicas.get_mut(&entity) else { return };
        if replica.shown.take().is_some() {
            let despawned = !replica.left_sight;
            self.emit(ClientEvent::Gone { entity, despawned });
        }
    }

    pub(super) fn tend_tenures(&mut self) {
        let now = self.now();
        let mut next = self.tenures.keys().next().copied();
        while let Some(id) = next {
            if let Some(Tenure { author, log, .. }) = self.tenures.get_mut(&id) {
                let before = author.latest().time;
                author.tend(now, self.catalog.format(log.newest().kind), log);
                if author.latest().time != before {
                    self.track_own(id);
                }
            }
            self.back_up_hidden_state(id);
            next = self.tenures.range(id..).nth(1).map(|(&id, _)| id);
        }
    }

    /// Tells the server of every spawn that it has not heard of.
    pub(super) fn announce_spawns(&mut self) {
        for tenure in self.tenures.values_mut() {
            let Some(payload) = tenure.unannounced.take() else { continue };
            tenure.author.flush(self.catalog.format(tenure.log.newest().kind), &mut tenure.log);
            let spawn = ToServer::Spawn { state: tenure.log.newest().clone(), payload };
            self.outgoing.push_back(spawn.into());
        }
    }

    /// An owned entity has a track too, so that a handover is only a change of view.
    fn track_own(&mut self, id: EntityId) {
        self.tap_published(id);
        let Some(Tenure { author, .. }) = self.tenures.get(&id) else { return };
        let snapshot = *author.latest();
        let arrival =
            Arrival { snapshot, base: author.base(), signals: &author.signals, arrived: snapshot.time };
        replica::push(&mut self.replicas, id, arrival);
    }
}
