//! What a client knows of one entity, and how a received state gets into its track.

use std::time::Duration;

use super::confirmation::Silence;
use super::replicas::Replicas;
use super::views::Ties;
use crate::ids::{Authority, EntityId};
use crate::motion::{Body, Snapshot};
use crate::session::{Format, MAX_BASE_DEPTH, MAX_CLOCK_ERROR};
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
    /// It ends only for this client.
    pub left_sight: bool,
    pub authority: Authority,
    pub home: Option<Box<str>>,
    pub path_delay: Duration,
    /// A tenure that the game has not yet read of, and when it came.
    pub unread_grant: Option<Box<(Grant, SharedTime)>>,
    /// The view that the game asked for.
    pub view: View,
    /// It holds states in the frame of `base`.
    pub track: Track,
    pub base: Option<EntityId>,
    /// It has a new base, and has yet to ease to that base's instant.
    pub is_boarding: bool,
    pub ties: Ties,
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
    /// Relative to `base`.
    pub shown: Option<Shown>,
}

fn new_track(format: Format, view: View) -> Track {
    Track::for_kind(view, &format.kind.track_settings(), &format.kind.signals, format.kind.send_interval())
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
            left_sight: false,
            authority,
            home: None,
            path_delay: lag,
            unread_grant: None,
            view: format.kind.view,
            track: new_track(format, format.kind.view),
            base: None,
            is_boarding: false,
            ties: Ties::default(),
            newest: SharedTime::from_nanos(i64::MIN),
            silence: Silence::new(lag, format.kind.send_rate_hz),
            echo: None,
            viewing: Viewing::default(),
            shown: None,
        }
    }

    /// Adds a state that is on the track's own base.
    #[inline]
    pub fn push(&mut self, arrival: &Arrival) {
        if self.is_superseded_by(arrival.snapshot.time, arrival.arrived) {
            self.newest = arrival.snapshot.time;
        }
        self.track.push_snapshot(&arrival.snapshot, arrival.signals, arrival.arrived);
    }

    /// Whether a state of this time is the newest. One from the future does not count: a clock has since been reset.
    pub fn is_superseded_by(&self, time: SharedTime, arrived: SharedTime) -> bool {
        time >= self.newest || self.newest > arrived + MAX_CLOCK_ERROR
    }

    /// The server's silence says that its newest state holds until this time.
    #[inline]
    pub fn confirm(&mut self, valid_through: SharedTime) {
        if let Some(echo) = &mut self.echo {
            echo.track.confirm(valid_through);
        }
        if !self.track.is_authored() {
            self.track.confirm(valid_through);
        }
    }
}

impl Echo {
    pub fn new(format: Format, view: View) -> Self {
        let mut track = new_track(format, view);
        track.set_range_m(0.0);
        Self { track, base: None, shown: None }
    }

    /// An echo is a diagnostic, so it simply starts afresh on a new base.
    pub fn push(&mut self, format: Format, arrival: &Arrival) {
        if self.base != arrival.base {
            *self = Self { base: arrival.base, ..Self::new(format, self.track.view()) };
        }
        self.track.push_snapshot(&arrival.snapshot, arrival.signals, arrival.arrived);
    }
}

/// One state on its way into a track.
#[derive(Clone, Copy)]
pub(super) struct Arrival<'a> {
    pub snapshot: Snapshot,
    pub base: Option<EntityId>,
    pub signals: &'a [f64],
    pub arrived: SharedTime,
}

/// Adds a state to an entity's track. If it has a new base, the whole track moves into that base's frame.
pub(super) fn push(replicas: &mut Replicas, id: EntityId, mut arrival: Arrival) {
    let Some(replica) = replicas.get_mut(&id) else { return };
    if arrival.base == replica.base {
        replica.push(&arrival);
    } else if replica.is_superseded_by(arrival.snapshot.time, arrival.arrived)
        && let Some(mut replica) = replicas.remove(&id)
    {
        change_base(replicas, &mut replica, &mut arrival);
        replicas.insert(id, replica);
        push(replicas, id, arrival);
    }
}

fn change_base(replicas: &Replicas, rider: &mut Replica, Arrival { snapshot, base, .. }: &mut Arrival) {
    let old_base = std::mem::replace(&mut rider.base, *base);
    let old_drawn = drawn_frame(replicas, rider, old_base);
    rider.is_boarding = base.is_some() && !rider.track.is_authored();
    let drawn = old_drawn.zip(drawn_frame(replicas, rider, *base));
    let frames_at = |time| frame(replicas, old_base, time).zip(frame(replicas, *base, time));
    rider.track.reframe(snapshot, frames_at, drawn);
}

/// The frame that `rider` is drawn in when it is on `base`: the base as drawn. While it is boarding, that is moved
/// along the base's path to the rider's own instant, so the rider's path in the world has no jump.
pub(super) fn drawn_frame(replicas: &Replicas, rider: &Replica, base: Option<EntityId>) -> Option<Body> {
    let Some(id) = base else { return Some(Body::default()) };
    let carrier = replicas.get(&id)?;
    let shown = carrier.shown?;
    let moved = || {
        let lag_s = rider.track.playhead()?.behind_s(carrier.track.playhead()?);
        Some(
            frame(replicas, base, shown.time.plus_secs(-lag_s))?
                .relative_to(frame(replicas, base, shown.time)?),
        )
    };
    let moved = rider.is_boarding.then(moved).flatten();
    Some(moved.map_or(shown.body(), |moved| moved.carried_by(shown.body())))
}

/// The unsmoothed motion of an entity in the world, through its chain of bases.
pub(super) fn estimate(replicas: &Replicas, id: EntityId, time: SharedTime) -> Option<Shown> {
    let replica = replicas.get(&id)?;
    let own = replica.track.estimate(time)?;
    match replica.base {
        None => Some(own),
        base => Some(own.with_body(own.body().carried_by(frame(replicas, base, time)?))),
    }
}

/// The world motion of the frame that `base` defines; `None` if a base is unknown or the chain is too long.
pub(super) fn frame(replicas: &Replicas, mut base: Option<EntityId>, time: SharedTime) -> Option<Body> {
    let mut body = Body::default();
    for _ in 0..=MAX_BASE_DEPTH {
        let Some(id) = base else { return Some(body) };
        let replica = replicas.get(&id)?;
        body = body.carried_by(replica.track.body_at(time)?);
        base = replica.base;
    }
    None
}
