//! Showing a recording at any instant.
//!
//! Each entity has a Spectator [`Track`], as it would on a client, and is given its states just ahead of need. Its
//! properties are built up from the last time that all were written.

mod properties;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use inphase::{
    Authority, Body, EntityId, Property, PropertyDefinition, RawProperty, Shape, SharedTime, Shown, Track,
    View, ViewSettings,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::properties::PlayedProperties;
use crate::format::{
    PeerIndex, PropertyInfo, STEADY_FOR_S, SignalInfo, State, Table, Topic, Update, Updates,
};
use crate::recording::{History, LOOK_AHEAD_S};
use crate::{Error, Recording};

/// Going further forward than this, it is quicker to start afresh than to read all that lies between.
const MAX_STEP_S: f64 = 10.0;

/// Plays a [`Recording`] through the Spectator view: the server's account of each entity, or else a client's.
///
/// Call [`seek`](Self::seek) every frame with the time to show, and draw [`entities`](Self::entities).
#[derive(Debug)]
pub struct Playback {
    recording: Recording,
    /// `None` before the first seek.
    now: Option<SharedTime>,
    next_chunk: usize,
    actors: BTreeMap<u64, Actor>,
    /// Those that are not empty. They outlast a jump in time, since each may take a chunk to read.
    payloads: BTreeMap<u64, Vec<u8>>,
}

#[derive(Debug)]
struct Actor {
    track: Track,
    /// The states that the track has not been given, with their signals, in order of time.
    upcoming: VecDeque<(State, Vec<f64>)>,
    /// The time of the last state that it has been given.
    newest: Option<SharedTime>,
    shown: Option<Shown>,
    has_motion: bool,
    properties: PlayedProperties,
    /// The end of the last block that told of its properties.
    properties_until: Option<SharedTime>,
}

/// An entity at the instant that a [`Playback`] is showing.
#[derive(Clone, Copy, Debug)]
pub struct PlayedEntity<'a> {
    id: EntityId,
    history: History<'a>,
    payload: &'a [u8],
    track: &'a Track,
    properties: &'a PlayedProperties,
    shown: Shown,
    authority: Authority,
}

impl Playback {
    /// A playback that shows nothing until its first [`seek`](Self::seek).
    pub fn new(recording: Recording) -> Self {
        Self { recording, now: None, next_chunk: 0, actors: BTreeMap::new(), payloads: BTreeMap::new() }
    }

    /// What is being played.
    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// The instant shown, in seconds from the recording's start.
    pub fn time_s(&self) -> f64 {
        self.now.map_or(0.0, |now| self.recording.seconds(now))
    }

    /// Shows the instant `time_s` from the start, or the nearer end of the recording.
    ///
    /// A small step forward reads only what is new. Any other move reads about twelve seconds of the file.
    pub fn seek(&mut self, time_s: f64) -> Result<(), Error> {
        let now = self.recording.start().plus_secs(time_s.max(0.0).min(self.recording.duration_s()));
        if !self.now.replace(now).is_some_and(|last| (0.0..MAX_STEP_S).contains(&now.secs_since(last))) {
            self.actors.clear();
            self.next_chunk = self.recording.first_chunk_for(now);
        }
        let first_chunk = self.next_chunk;
        self.read_ahead(now)?;
        let roster = self.recording.roster();
        self.actors.retain(|&id, actor| {
            actor.show(now);
            !actor.upcoming.is_empty()
                || actor.properties_until > Some(now)
                || roster.best_history(id).is_some_and(|history| !history.has_gone_at(now))
        });
        if self.next_chunk > first_chunk {
            self.read_payloads()?;
        }
        Ok(())
    }

    /// The entities that exist at the instant shown, in the order of their ids. Draw those that
    /// [have motion](PlayedEntity::has_motion).
    pub fn entities(&self) -> impl Iterator<Item = PlayedEntity<'_>> {
        self.actors.keys().filter_map(|&id| self.entity(EntityId::from_bits(id)))
    }

    /// One entity, if it exists at the instant shown.
    pub fn entity(&self, id: EntityId) -> Option<PlayedEntity<'_>> {
        let (actor, history) =
            (self.actors.get(&id.to_bits())?, self.recording.roster().best_history(id.to_bits())?);
        let authority = history.authority_at(self.now?)?;
        let payload = self.payloads.get(&id.to_bits()).map_or(&[][..], Vec::as_slice);
        let (track, properties) = (&actor.track, &actor.properties);
        Some(PlayedEntity { id, history, payload, track, properties, shown: actor.shown?, authority })
    }

    fn read_payloads(&mut self) -> Result<(), Error> {
        self.payloads.retain(|id, _| self.actors.contains_key(id));
        let missing = self.actors.keys().filter(|id| !self.payloads.contains_key(id));
        let missing: Vec<_> = missing.filter_map(|&id| self.recording.roster().best_history(id)).collect();
        let wanted: BTreeSet<_> = missing
            .iter()
            .filter_map(|each| Some((each.payload_offset()?, each.entity, each.peer)))
            .collect();
        for offset in wanted.iter().map(|each| each.0).collect::<BTreeSet<_>>() {
            self.recording.read_payloads(offset, |entity, peer, payload| {
                if wanted.contains(&(offset, entity, peer)) {
                    self.payloads.entry(entity).or_insert(payload);
                }
            })?;
        }
        Ok(())
    }

    fn read_ahead(&mut self, now: SharedTime) -> Result<(), Error> {
        let (recording, horizon) = (&self.recording, now.plus_secs(LOOK_AHEAD_S));
        while let Some(chunk) =
            recording.index.chunks.get(self.next_chunk).filter(|chunk| chunk.from <= horizon)
        {
            self.next_chunk += 1;
            recording.read(chunk, |topic, message| {
                match topic {
                    Topic::States => {
                        let table = Table::<State>::decode(message)?;
                        if let Some((actor, _)) = actor_for(&mut self.actors, recording, table.id, table.peer)
                        {
                            actor.queue(&table, chunk.to.plus_secs(LOOK_AHEAD_S));
                        }
                    }
                    Topic::Properties => {
                        let Updates { peer, id, updates } = Updates::decode(message)?;
                        if let Some((actor, history)) = actor_for(&mut self.actors, recording, id, peer) {
                            let is_declared =
                                |update: &Update| history.kind.property(update.property).is_some();
                            updates
                                .into_iter()
                                .filter(is_declared)
                                .for_each(|update| actor.properties.queue(update));
                            actor.properties_until = Some(chunk.to);
                        }
                    }
                    _ => {}
                }
                Some(())
            })?;
        }
        Ok(())
    }
}

/// `None` unless this peer's account of the entity is the one that is played.
fn actor_for<'a>(
    actors: &'a mut BTreeMap<u64, Actor>,
    recording: &'a Recording,
    entity: u64,
    peer: PeerIndex,
) -> Option<(&'a mut Actor, History<'a>)> {
    let history = recording.roster().best_history(entity).filter(|history| history.peer == peer)?;
    Some((actors.entry(entity).or_insert_with(|| Actor::new(history)), history))
}

impl Actor {
    fn new(history: History<'_>) -> Self {
        let signals: Vec<_> = history.kind.signals.iter().map(SignalInfo::signal).collect();
        let track = Track::with_settings(View::Spectator, &ViewSettings::default(), &signals);
        let track = track.expect("the default settings are valid");
        Self {
            track,
            upcoming: VecDeque::new(),
            newest: None,
            shown: None,
            has_motion: history.kind.has_motion,
            properties: PlayedProperties::default(),
            properties_until: None,
        }
    }

    /// A state after `latest` was stamped by a clock that had stepped, and would hold up all that follow it.
    fn queue(&mut self, table: &Table<State>, latest: SharedTime) {
        for (row, state) in table.rows.iter().enumerate() {
            if Some(state.time) > self.newest
                && state.time <= latest
                && let Err(place) = self.upcoming.binary_search_by_key(&state.time, |(queued, _)| queued.time)
            {
                self.upcoming.insert(place, (*state, table.signals_of(row).collect()));
            }
        }
    }

    fn show(&mut self, now: SharedTime) {
        self.properties.advance(now);
        if self.has_motion { self.show_motion(now) } else { self.show_origin(now) }
    }

    fn show_origin(&mut self, now: SharedTime) {
        if self.shown.is_none() && self.track.push_with(now, Body::default().into(), &[], 0, now).is_ok() {
            self.shown = self.track.sample_at(now);
        }
        if let Some(shown) = &mut self.shown {
            shown.time = now;
        }
    }

    fn show_motion(&mut self, now: SharedTime) {
        while self.newest.is_none_or(|newest| newest <= now)
            && let Some((state, signals)) = self.upcoming.pop_front()
        {
            let is_superseded = self.upcoming.front().is_some_and(|(next, _)| next.time <= now);
            // A track refuses what no session could have sent, and the entity carries on from its last good state.
            if !is_superseded
                && self.track.push_with(state.time, state.body.into(), &signals, state.teleports, now).is_ok()
            {
                self.newest = Some(state.time);
                if state.steady {
                    self.track.confirm(state.time.plus_secs(STEADY_FOR_S));
                }
            }
        }
        self.shown = self.track.sample_at(now);
    }
}

impl<'a> PlayedEntity<'a> {
    /// The id that it had in the session.
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// The name of its kind.
    pub fn kind(&self) -> &'a str {
        &self.history.kind.name
    }

    /// What it was spawned with.
    pub fn payload(&self) -> &'a [u8] {
        self.payload
    }

    /// Who is moving it.
    pub fn authority(&self) -> Authority {
        self.authority
    }

    /// False if its kind is [without motion](inphase::Kind::without_motion), so that there is nothing to draw.
    pub fn has_motion(&self) -> bool {
        self.history.kind.has_motion
    }

    /// Its pose and rates in the world. An entity without motion rests at the origin.
    pub fn shown(&self) -> Shown {
        self.shown
    }

    /// The value of a signal, or `None` if its kind has none of that name.
    pub fn signal(&self, name: &str) -> Option<f64> {
        self.track.signal(name)
    }

    /// Every signal's name and value, in the order declared.
    pub fn signals(&self) -> impl Iterator<Item = (&'a str, f64)> + use<'a> {
        let names = self.history.kind.signals.iter().map(|signal| signal.name.as_str());
        names.zip(self.track.signals().iter().copied())
    }

    /// A property at the instant shown. `None` if its kind has no such property, or it has not been set.
    ///
    /// A client's recording has only what that client was sent: any other map or list is empty.
    pub fn property<T>(&self, property: Property<T>) -> Option<T> {
        let recorded = self.history.kind.property(property.id().to_bits())?;
        property.decode(self.properties.entries(recorded.id).to_raw(recorded.shape())?)
    }

    /// One entry of a map, without reading the rest.
    pub fn entry<K, V>(&self, map: Property<BTreeMap<K, V>>, key: &K) -> Option<V>
    where
        K: Serialize + DeserializeOwned + Ord,
        V: Serialize + DeserializeOwned,
    {
        let recorded = self.history.kind.property(map.id().to_bits());
        let recorded = recorded.filter(|recorded| matches!(recorded.shape(), Shape::Map(_)))?;
        let value = self.properties.entries(recorded.id).get(&postcard::to_stdvec(key).ok()?)?;
        Property::<V>::new(map.name()).decode(RawProperty::Value(value.to_vec()))
    }

    /// Its kind's properties, in the order declared. With [`Property::raw`], a tool can read them without the game's
    /// types.
    pub fn properties(&self) -> impl Iterator<Item = PropertyDefinition> + use<'a> {
        self.history.kind.properties.iter().map(PropertyInfo::definition)
    }
}
