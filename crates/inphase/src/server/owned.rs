//! Spawning and moving entities from the server's game.

use std::time::Duration;

use super::coast::Coast;
use super::world::{Index, Record, Source};
use super::{Server, ServerEvent};
use crate::error::Error;
use crate::ids::{Authority, EntityId};
use crate::motion::{Motion, RateEstimator, Vec3};
use crate::session::{Author, Format, Placement, check_base, check_payload, check_publish_time, motion_of};
use crate::time::{LocalTime, SharedTime};
use crate::wire::StateLog;

/// About as many cache misses as a core keeps in flight. It saves a tenth of a crowded tick.
const WARMED_TOGETHER: usize = 16;

impl Server {
    /// Spawns an entity that the server moves. Every viewer gets `payload`, such as a callsign or a livery.
    pub fn spawn(&mut self, kind: &str, motion: Motion, payload: &[u8]) -> Result<EntityId, Error> {
        let format = self.catalog.format_named(kind)?;
        motion.validate()?;
        check_payload(payload)?;
        let mut id = EntityId { spawner: self.federation.own_spawner(), serial: self.next_serial };
        // After four billion spawns the serial wraps, past any entity that still lives.
        while self.world.find(id).is_ok() {
            id.serial = id.serial.wrapping_add(1);
        }
        let (author, log) = Author::spawn(id, format, self.frame_time, Placement { motion, base: None });
        let index = self.world.insert(log, payload.to_vec(), Authority::Server, Source::server(author))?;
        self.next_serial = id.serial.wrapping_add(1);
        self.interest.note_spawn(index);
        self.start_model(index);
        Ok(id)
    }

    /// Despawns any entity. Each viewer sees it go when its view reaches this instant.
    pub fn despawn(&mut self, id: EntityId) -> Result<(), Error> {
        self.remove(self.find_at_home(id)?, self.frame_time);
        Ok(())
    }

    /// Gives the motion of an entity that the server moves, at the instant of the last [`update`](Self::update).
    ///
    /// Call it once a tick: a further call counts only if no later tick has one. If you stop, an entity that was
    /// given no rates runs on for three send intervals, and is then held at its last pose.
    pub fn publish(&mut self, id: EntityId, motion: Motion) -> Result<(), Error> {
        self.place(id, self.frame_time, Placement { motion, base: None })
    }

    /// As [`publish`](Self::publish), for physics that does not run in step with updates.
    pub fn publish_at(&mut self, id: EntityId, time: LocalTime, motion: Motion) -> Result<(), Error> {
        self.place_at(id, time, Placement { motion, base: None })
    }

    /// As [`publish`](Self::publish), for a motion relative to `base`. Viewers show the two at one instant.
    pub fn publish_on(&mut self, id: EntityId, base: EntityId, motion: Motion) -> Result<(), Error> {
        self.place(id, self.frame_time, Placement { motion, base: Some(base) })
    }

    /// As [`publish_on`](Self::publish_on), for physics that does not run in step with updates.
    pub fn publish_on_at(
        &mut self,
        id: EntityId,
        base: EntityId,
        time: LocalTime,
        motion: Motion,
    ) -> Result<(), Error> {
        self.place_at(id, time, Placement { motion, base: Some(base) })
    }

    /// Moves any entity, and no viewer shows a pose in between. An owner is corrected, and its states in flight
    /// are dropped.
    pub fn teleport(&mut self, id: EntityId, motion: Motion) -> Result<(), Error> {
        motion.validate()?;
        let index = self.find_at_home(id)?;
        let (record, log) = self.world.entry(index);
        if let Source::Server { author, coast } = &mut record.source {
            *coast = None;
            author.teleport(
                self.frame_time,
                Placement { motion, base: None },
                self.catalog.format(record.kind),
                log,
            );
            self.post.note_news();
            self.move_model(index, &motion);
        } else {
            let teleports = log.newest().setting.teleports.wrapping_add(1);
            let time = self.instant_after_newest(index);
            self.overrule(index, RateEstimator::default().observe(time, &motion, teleports), None);
        }
        Ok(())
    }

    /// Adds to the velocity of an entity that a client owns, as a blast would. The owner is corrected, and its
    /// states in flight are dropped.
    pub fn push(&mut self, id: EntityId, velocity_change: impl Into<Vec3>) -> Result<(), Error> {
        let index = self.world.find(id)?;
        if !matches!(self.world.record(index).source, Source::Owner { .. }) {
            return Err(Error::NotOwned(id));
        }
        let time = self.instant_after_newest(index);
        let (mut snapshot, base) = self.world.snapshot_at(index, time, &self.catalog);
        let frame = self.world.in_world(Default::default(), base, time, &self.catalog);
        snapshot.body.velocity += frame.rotation.inverse() * velocity_change.into();
        motion_of(&snapshot).validate()?;
        self.overrule(index, snapshot, base);
        Ok(())
    }

    /// Sets a signal of an entity that the server moves, which goes with the next pose published.
    pub fn set_signal(&mut self, id: EntityId, name: &str, value: f64) -> Result<(), Error> {
        let record = self.world.entry(self.world.find(id)?).0;
        let Source::Server { author, .. } = &mut record.source else { return Err(Error::NotAuthority(id)) };
        author.signals[self.catalog.format(record.kind).kind.check_signal(name, value)?] = value;
        Ok(())
    }

    fn place_at(&mut self, id: EntityId, time: LocalTime, placement: Placement) -> Result<(), Error> {
        let time = self.timebase.shared(time);
        check_publish_time(time.secs_since(self.frame_time))?;
        self.place(id, time, placement)
    }

    #[inline]
    pub(super) fn place(
        &mut self,
        id: EntityId,
        time: SharedTime,
        placement: Placement,
    ) -> Result<(), Error> {
        placement.motion.validate()?;
        let index = self.world.find(id)?;
        if let Some(base) = placement.base {
            check_base(id, base, |link| self.world.base_of(link))?;
        }
        self.yield_model(id)?;
        let (record, log) = self.world.entry(index);
        let Source::Server { author, coast } = &mut record.source else {
            return Err(Error::NotAuthority(id));
        };
        *coast = None;
        if author.publish(time, placement, self.catalog.format(record.kind), log) {
            self.world.logs[index].encode_ahead(&self.catalog.grids, &mut self.world.scratch);
            self.post.note_news();
            // Games mostly publish in one order. The next few logs' cache misses overlap if they are taken together.
            if index % WARMED_TOGETHER == 0 {
                let next = self.world.logs[index + 1..].iter().take(WARMED_TOGETHER);
                std::hint::black_box(next.fold(0, |sum, log| sum ^ log.warm()));
            }
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, index: Index, time: SharedTime) {
        self.announce_newcomers();
        self.stop_model(index);
        self.export_despawn(index, time);
        self.hide_from_all(index, time, true);
        let Some(record) = self.world.remove(index) else { return };
        if let Some(peer) = record.authority.client().and_then(|client| self.peers.get_mut(&client)) {
            peer.controlled.retain(|&controlled| controlled != index);
        }
        self.events.push(ServerEvent::Despawned { entity: record.id });
    }

    /// Speaks for each entity that the server has but its game is not moving.
    pub(super) fn tend_entities(&mut self) {
        let now = self.frame_time;
        for (record, log) in self.world.records.iter_mut().zip(&mut self.world.logs) {
            let Some(Record { kind, source: Source::Server { author, coast }, .. }) = record else {
                continue;
            };
            if tend(author, coast, now, self.catalog.format(*kind), log) {
                self.post.note_news();
            }
        }
    }

    /// The present, or just after an owner's newest state if its clock is a little ahead.
    pub(super) fn instant_after_newest(&self, index: Index) -> SharedTime {
        self.frame_time.max(self.world.logs[index].newest().time() + Duration::from_micros(1))
    }
}

fn tend(
    author: &mut Author,
    coast: &mut Option<Box<Coast>>,
    now: SharedTime,
    format: Format,
    log: &mut StateLog,
) -> bool {
    let Some(placement) = coast.as_ref().map(|coast| coast.at(now)) else {
        return author.tend(now, format, log);
    };
    coast.take_if(|coast| coast.is_over(now));
    author.publish(now, placement, format, log)
}
