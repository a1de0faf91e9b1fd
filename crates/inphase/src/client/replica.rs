//! What a client knows of one entity, and how a received state gets into its track.

use std::collections::BTreeMap;
use std::time::Duration;

use super::confirmation::Silence;
use crate::ids::EntityId;
use crate::motion::{Body, Snapshot};
use crate::session::{Authority, Format, MAX_BASE_DEPTH, MAX_CLOCK_ERROR};
use crate::time::SharedTime;
use crate::view::{Shown, Track, View};
use crate::wire::{Grant, Viewing};

#[derive(Debug)]
pub(super) struct Replica {
    pub kind: u8,
    pub payload: Vec<u8>,
    pub born: SharedTime,
    /// Set once the server has said when it ends, which a delayed view has yet to reach.
    pub died: Option<SharedTime>,
    pub authority: Authority,
    pub home: Option<Box<str>>,
    pub path_delay: Duration,
    /// A tenure that the game has not yet read of, and when it came.
    pub unread_grant: Option<Box<(Grant, SharedTime)>>,
    /// The view that the game asked for. While this client owns the entity, the track's own is Present.
    pub view: View,
    /// It holds states in the frame of `base`.
    pub track: Track,
    pub base: Option<EntityId>,
    /// The time of the newest state in the track.
    pub newest: SharedTime,
    pub silence: Silence,
    /// A second track, of what other clients receive of an entity that this one controls.
    pub echo: Option<Box<Echo>>,
    /// What the server was last told.
    pub viewing: Viewing,
    /// In the world. `None` until the view reaches the spawn.
    pub shown: Option<Shown>,
}

#[derive(Debug)]
pub(super) struct Echo {
    pub track: Track,
    pub base: Option<EntityId>,
    pub shown: Option<Shown>,
}

pub(super) fn new_track(format: Format, view: View) -> Track {
    Track::for_kind(view, &format.kind.view_settings, &format.kind.signals, format.kind.send_interval())
}

impl Replica {
    pub fn new(
        format: Format,
        payload: Vec<u8>,
        born: SharedTime,
        authority: Authority,
        lag: Duration,
    ) -> Self {
        Self {
            kind: format.index,
            payload,
            born,
            died: None,
            authority,
            home: None,
            path_delay: lag,
            unread_grant: None,
            view: format.kind.view,
            track: new_track(format, format.kind.view),
            base: None,
            newest: SharedTime::from_nanos(i64::MIN),
            silence: Silence::new(lag),
            echo: None,
            viewing: Viewing::default(),
            shown: None,
        }
    }

    /// Whether a state of this time is the newest. One from the future does not count: a clock has since been reset.
    pub fn is_superseded_by(&self, time: SharedTime, arrived: SharedTime) -> bool {
        time >= self.newest || self.newest > arrived + MAX_CLOCK_ERROR
    }
}

impl Echo {
    /// An echo is a diagnostic, so it simply starts afresh on a new base.
    pub fn push(&mut self, format: Format, arrival: Arrival) {
        if std::mem::replace(&mut self.base, arrival.base) != arrival.base {
            self.track = new_track(format, self.track.view());
        }
        self.track.push_snapshot(arrival.snapshot, arrival.signals, arrival.arrived);
    }
}

/// One state on its way into a track.
pub(super) struct Arrival<'a> {
    pub snapshot: Snapshot,
    pub base: Option<EntityId>,
    pub signals: &'a [f64],
    pub arrived: SharedTime,
}

/// Adds a state to an entity's track. If it has a new base, the whole track moves into that base's frame.
pub(super) fn push(
    replicas: &mut BTreeMap<EntityId, Replica>,
    id: EntityId,
    format: Format,
    arrival: Arrival,
) {
    let Some(replica) = replicas.get_mut(&id) else { return };
    let is_newest = replica.is_superseded_by(arrival.snapshot.time, arrival.arrived);
    if arrival.base == replica.base {
        replica.newest = if is_newest { arrival.snapshot.time } else { replica.newest };
        replica.track.push_snapshot(arrival.snapshot, arrival.signals, arrival.arrived);
    } else if is_newest && let Some(mut replica) = replicas.remove(&id) {
        let frames_at = |time| frame(replicas, replica.base, time).zip(frame(replicas, arrival.base, time));
        if frames_at(arrival.snapshot.time).is_some() {
            let convert = |time, body: Body| {
                frames_at(time).map_or(body, |(old, new)| body.carried_by(old).relative_to(new))
            };
            replica.track.reframe(convert);
        } else {
            replica.track = new_track(format, replica.track.view());
        }
        replica.base = arrival.base;
        replicas.insert(id, replica);
        push(replicas, id, format, arrival);
    }
}

/// The unsmoothed motion of an entity in the world, through its chain of bases.
pub(super) fn estimate(
    replicas: &BTreeMap<EntityId, Replica>,
    id: EntityId,
    time: SharedTime,
) -> Option<Shown> {
    let replica = replicas.get(&id)?;
    let own = replica.track.estimate(time)?;
    match replica.base {
        None => Some(own),
        base => Some(own.with_body(own.body().carried_by(frame(replicas, base, time)?))),
    }
}

/// The world motion of the frame that `base` defines; `None` if a base is unknown or the chain is too long.
pub(super) fn frame(
    replicas: &BTreeMap<EntityId, Replica>,
    mut base: Option<EntityId>,
    time: SharedTime,
) -> Option<Body> {
    let mut body = Body::default();
    for _ in 0..=MAX_BASE_DEPTH {
        let Some(id) = base else { return Some(body) };
        let replica = replicas.get(&id)?;
        body = body.carried_by(replica.track.estimate(time)?.body());
        base = replica.base;
    }
    None
}
