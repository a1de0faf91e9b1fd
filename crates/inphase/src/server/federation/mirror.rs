//! Keeps copies of entities whose home is another server. Clients see them like any other, with their authors'
//! timestamps.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::time::Duration;

use super::protocol::{Description, Item, News};
use super::{SILENCE_LIMIT, Topic, has_passed};
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};
use crate::model::{CuePolicy, MAX_CUE_BYTES, WireCue};
use crate::server::Server;
use crate::server::world::{Index, Record, Source};
use crate::session::{Format, MAX_ENTITIES, check_payload};
use crate::time::{LocalTime, SharedTime};
use crate::wire::{State, StateLog, ToClient};

/// Longer than a round trip between continents.
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(500);

/// When this server asked for the description of each entity that it has news of and no mirror for.
pub(super) type Inquiries = BTreeMap<EntityId, LocalTime>;

#[derive(Debug)]
pub(in crate::server) struct Mirror {
    pub home: u32,
    pub signals: Vec<f64>,
    /// How old the newest state was when it arrived.
    pub lag: Duration,
    heard: LocalTime,
}

impl Mirror {
    pub(super) fn source(home: u32, last: &State, format: Format, heard: LocalTime) -> Source {
        let mut signals = format.kind.initial_signals();
        format.grid.read_signals(last, &mut signals);
        Source::Mirror(Box::new(Self { home, signals, lag: Duration::ZERO, heard }))
    }
}

impl Server {
    /// An entity that this server may change.
    pub(in crate::server) fn find_at_home(&self, id: EntityId) -> Result<Index, Error> {
        let index = self.world.find(id)?;
        if self.home_of(index) == self.federation.number { Ok(index) } else { Err(Error::HomeElsewhere(id)) }
    }

    pub(in crate::server) fn home_of(&self, index: Index) -> u32 {
        match &self.world.record(index).source {
            Source::Mirror(mirror) => mirror.home,
            Source::Server { .. } | Source::Owner { .. } => self.federation.number,
        }
    }

    pub(in crate::server) fn tell_home(&mut self, client: ClientId, index: Index) {
        if let Some(name) =
            self.federation.name_of(self.home_of(index)).filter(|_| self.federation.is_active())
        {
            self.post
                .send(client, &ToClient::Home { entity: self.world.record(index).id, name: name.to_owned() });
        }
    }

    pub(in crate::server) fn tell_watchers_home(&mut self, index: Index) {
        for (client, _) in self.world.record(index).watchers.clone() {
            self.tell_home(client, index);
        }
    }

    pub(super) fn receive_news(&mut self, from: u32, news: &News, arrived: LocalTime) -> Result<(), Error> {
        self.check_news(news)?;
        let (entity, inquiries) = (news.state.entity, &mut self.federation.inquiries);
        if let Ok(index) = self.world.find(entity) {
            self.update_mirror(index, from, news, arrived);
        } else if inquiries.len() < MAX_ENTITIES && !inquiries.contains_key(&entity) {
            inquiries.insert(entity, arrived);
            self.federation.outbox.send(Topic::server(from), &Item::AskEntity(entity));
        }
        Ok(())
    }

    /// Returns the mirror, unless this server already knows of a later tenure.
    pub(super) fn receive_description(
        &mut self,
        from: u32,
        Description { news, payload, born }: Description,
        arrived: LocalTime,
    ) -> Result<Option<Index>, Error> {
        self.check_news(&news)?;
        check_payload(&payload)?;
        if let Ok(index) = self.world.find(news.state.entity) {
            return Ok(self.update_mirror(index, from, &news, arrived).then_some(index));
        }
        let source = Mirror::source(from, &news.state, self.catalog.format(news.state.kind), arrived);
        let index = self.world.insert(StateLog::new(news.state), payload, news.authority, source)?;
        let record = self.world.entry(index).0;
        (record.born, record.epoch) = (born, news.epoch);
        self.interest.note_spawn(index);
        Ok(Some(index))
    }

    pub(super) fn receive_gone(&mut self, from: u32, entity: EntityId, time: SharedTime) {
        if let Some(index) = self.mirror_from(from, entity) {
            self.remove(index, time.min(self.clock));
        }
    }

    pub(super) fn receive_foreign_cue(
        &mut self,
        from: u32,
        cue: WireCue,
        policy: CuePolicy,
    ) -> Result<(), Error> {
        Error::unless_within(cue.bytes.len(), MAX_CUE_BYTES, "bytes in a cue")?;
        if self.mirror_from(from, cue.entity).is_some() {
            self.deal_cue(WireCue { moment: None, ..cue }, policy.without_server());
        }
        Ok(())
    }

    /// A mirror falls silent when its home dies, the broker is away, or it is outside the regions subscribed to.
    pub(super) fn expire_mirrors(&mut self, now: LocalTime) {
        self.federation.inquiries.retain(|_, asked| !has_passed(ASK_AGAIN_AFTER, *asked, now));
        for index in 0..self.world.records.len() {
            if let Some(Record { source: Source::Mirror(mirror), .. }) = &self.world.records[index]
                && has_passed(SILENCE_LIMIT, mirror.heard, now)
            {
                // It may well live on at its home.
                self.hide_from_all(index, self.clock, false);
                self.remove(index, self.clock);
            }
        }
    }

    /// Makes any entity a mirror, with its home and authority as given, and tells whoever that concerns.
    pub(super) fn rehome(&mut self, index: Index, home: u32, authority: Authority, now: LocalTime) {
        self.announce_newcomers();
        self.stop_model(index);
        self.federation.exports.end(index);
        let has_moved = self.home_of(index) != home;
        let (record, log) = self.world.entry(index);
        record.source = Mirror::source(home, log.newest(), self.catalog.format(record.kind), now);
        if record.authority != authority {
            self.announce_authority(index, authority);
        }
        if has_moved {
            self.tell_watchers_home(index);
        }
    }

    fn mirror_from(&self, home: u32, entity: EntityId) -> Option<Index> {
        self.world.find(entity).ok().filter(|&index| self.home_of(index) == home)
    }

    fn check_news(&self, news: &News) -> Result<(), Error> {
        self.catalog.check(&news.state)?;
        if news.authority.client().is_some_and(|client| self.peers.contains_key(&client)) {
            return Err(Error::Malformed("another server speaks for a client of this one"));
        }
        Ok(())
    }

    /// After a partition two servers may each be the home. The later tenure wins, and then the higher number.
    fn update_mirror(&mut self, index: Index, from: u32, news: &News, arrived: LocalTime) -> bool {
        let (record, home) = (self.world.record(index), self.home_of(index));
        let tenure = (news.epoch.wrapping_sub(record.epoch) as i32).cmp(&0);
        if tenure.then(from.cmp(&home)) == Ordering::Less || news.state.kind != record.kind {
            return false;
        }
        if from != home || news.authority != record.authority {
            self.rehome(index, from, news.authority, arrived);
        }
        self.federation.migrations.settle_offer(news.state.entity, news.epoch);
        let (record, log) = self.world.entry(index);
        record.epoch = news.epoch;
        if let Source::Mirror(mirror) = &mut record.source {
            mirror.heard = arrived;
            if news.state != *log.newest() {
                mirror.lag = self.clock.duration_since(news.state.time());
                self.catalog.format(record.kind).grid.read_signals(&news.state, &mut mirror.signals);
                log.push(&news.state);
                self.relay(index, arrived);
            }
        }
        true
    }
}
