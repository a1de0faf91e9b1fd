//! The part of a recorder that runs inside a session's tick. It only copies.

use std::sync::atomic::Ordering;
use std::sync::mpsc::TrySendError;

use inphase::model::{self, ModelEvent, SnapCause};
use inphase::observe::{EntityState, Observation, Observer, StateSource};
use inphase::{ClientId, SharedTime, Shown, TrackStats};

use super::batch::{Batch, Datagram};
use super::property_tap::PropertyTap;
use super::{Order, Recorder};
use crate::format::{Change, Correction, Event, Frame, Note, PropertyInfo, SignalInfo, State, What};

/// Rows mean nothing without the events that name their entities, so this many wait out a slow disk.
const MAX_HELD_EVENTS: usize = 1 << 16;
/// Enough to see what kind of difference it was.
const MAX_FIELDS: usize = 32;
const MAX_TEXT_CHARS: usize = 256;
/// An update is late if it comes after this long, and this many times the gap before it.
const STALL_S: f64 = 0.1;
const STALL_RATIO: f64 = 4.0;
/// A client's time that is outside this, from the server's last stamp, comes from a clock that has stepped.
const PLAUSIBLE_SILENCE_S: std::ops::Range<f64> = -1.0..60.0;

pub(super) struct SessionTap {
    /// Keeps the file open, whatever becomes of the game's own handle.
    recorder: Recorder,
    batch: Batch,
    properties: PropertyTap,
    name: String,
    /// The game and the client id that were last written.
    introduced: Option<(String, Option<ClientId>)>,
    /// When the last datagram to arrive was sent.
    last_heard: Option<SharedTime>,
    last_gap_s: f64,
    /// What could not be handed over.
    held_events: Vec<Event>,
    dropped_rows: u64,
}

impl SessionTap {
    pub fn new(recorder: &Recorder, batch: Batch, name: &str) -> Self {
        Self {
            recorder: recorder.clone(),
            batch,
            properties: PropertyTap::default(),
            name: shortened(name),
            introduced: None,
            last_heard: None,
            last_gap_s: f64::INFINITY,
            held_events: Vec::new(),
            dropped_rows: 0,
        }
    }

    fn end_update(&mut self, time: SharedTime, game: &str, client: Option<ClientId>) {
        let has_stepped = |heard: &SharedTime| !PLAUSIBLE_SILENCE_S.contains(&time.secs_since(*heard));
        let now = self.last_heard.filter(|heard| client.is_some() && has_stepped(heard)).unwrap_or(time);
        if self.introduced.as_ref().is_none_or(|known| (known.0.as_str(), known.1) != (game, client)) {
            self.introduced = Some((game.to_owned(), client));
            let (name, client) = (self.name.clone(), client.map(ClientId::to_bits));
            self.batch.note(now, What::Peer { name, game: game.to_owned(), client });
        }
        if let Some(last) = self.batch.now.replace(now).filter(|last| *last != now) {
            let seconds = now.secs_since(last).abs();
            if seconds > STALL_S.max(STALL_RATIO * self.last_gap_s) && now > last {
                self.batch.note(now, What::Stalled { seconds });
            }
            self.last_gap_s = seconds;
        }
        self.hand_over();
    }

    fn hand_over(&mut self) {
        let mut batch = self.batch.take();
        if !self.held_events.is_empty() {
            self.held_events.append(&mut batch.events);
            batch.events = std::mem::take(&mut self.held_events);
        }
        if self.dropped_rows > 0 {
            batch.note(batch.now.unwrap_or_default(), What::Dropped { rows: self.dropped_rows });
        }
        let queue = &self.recorder.shared.queue;
        if self.recorder.waits {
            // If the recording has ended, `has_finished` says so.
            let _ = queue.send(Order::Write(batch));
        } else if let Err(TrySendError::Full(Order::Write(batch))) = queue.try_send(Order::Write(batch)) {
            return self.hold(batch);
        }
        self.dropped_rows = 0;
        self.properties.resend(&mut self.batch);
    }

    fn hold(&mut self, mut batch: Batch) {
        batch.events.pop_if(|event| matches!(event.what, What::Dropped { .. }));
        self.dropped_rows += (batch.rows() + batch.events.len().saturating_sub(MAX_HELD_EVENTS)) as u64;
        self.properties.note_lost(&batch.updates);
        batch.events.truncate(MAX_HELD_EVENTS);
        self.held_events = batch.events;
    }

    fn datagram(&mut self, client: ClientId, datagram: Datagram) {
        self.batch.datagrams.push((client.to_bits(), datagram));
    }
}

impl Observer for SessionTap {
    fn observe(&mut self, time: SharedTime, observation: Observation<'_>) {
        match observation {
            Observation::Update { schema, client, .. } => self.end_update(time, schema.name(), client),
            Observation::State(state) => {
                self.batch.states.push((
                    state.entity.to_bits(),
                    state_row(time, &state),
                    state.signals.len(),
                ));
                self.batch.signals.extend_from_slice(state.signals);
            }
            Observation::Property { entity, property, key, value, .. } => {
                let of = (entity.to_bits(), property.id().to_bits());
                self.properties.change(of, time, key, value, &mut self.batch);
            }
            Observation::Gone { entity, .. } => {
                self.properties.forget(entity.to_bits(), time, &mut self.batch);
                self.batch.note(time, What::Gone { entity: entity.to_bits() });
            }
            Observation::Shown { entity, shown, stats, .. } => {
                self.batch.frames.push((entity.to_bits(), frame_row(time, shown, stats)));
            }
            Observation::StateBits { entity, bits, .. } => {
                self.batch.bits.push((entity.to_bits(), bits as u64))
            }
            Observation::DatagramSent { client, number, bytes, .. } => {
                self.datagram(client, Datagram::Sent { number, bytes, sent: time });
            }
            Observation::DatagramAnswered { client, number, arrived, .. } => {
                self.datagram(client, Datagram::Answered { number, arrived });
            }
            Observation::DatagramSettled { client, number, lost, .. } => {
                self.datagram(client, Datagram::Settled { number, lost });
            }
            Observation::DatagramReceived { client, number, bytes, sent, .. } => {
                self.last_heard = Some(sent);
                self.datagram(client, Datagram::Received { number, bytes, sent, arrived: time });
            }
            _ => self.batch.events.extend(event(observation).map(|what| Event {
                peer: self.batch.peer,
                time,
                what,
            })),
        }
        // A client that has lost its connection has no more updates.
        if self.batch.is_full() || matches!(observation, Observation::Disconnected { .. }) {
            self.hand_over();
        }
    }

    fn has_finished(&self) -> bool {
        self.recorder.shared.status.has_ended.load(Ordering::Relaxed)
    }
}

impl Drop for SessionTap {
    fn drop(&mut self) {
        self.hand_over();
    }
}

fn state_row(known: SharedTime, state: &EntityState<'_>) -> State {
    let EntityState { time, body, teleports, steady, source, .. } = *state;
    let (published, estimated) = (source == StateSource::Published, source == StateSource::Estimated);
    State { time, known, body, teleports, steady, published, estimated }
}

fn frame_row(time: SharedTime, shown: &Shown, stats: &TrackStats) -> Frame {
    let Shown { time: shown_time, position, rotation, velocity, .. } = *shown;
    let TrackStats { view, extrapolating, stale, snapped, .. } = *stats;
    let buffer_depth = stats.buffer_depth as u64;
    Frame {
        time,
        shown_time,
        position,
        rotation,
        velocity,
        view,
        buffer_depth,
        extrapolating,
        stale,
        snapped,
    }
}

fn event(observation: Observation<'_>) -> Option<What> {
    Some(match observation {
        Observation::Appeared { entity, kind, payload, authority, .. } => What::Appeared {
            entity: entity.to_bits(),
            kind: kind.name().to_owned(),
            signals: kind.signals().iter().map(SignalInfo::of).collect(),
            properties: kind.properties().iter().map(PropertyInfo::of).collect(),
            is_motionless: !kind.has_motion(),
            payload: payload.to_vec(),
            authority,
        },
        Observation::AuthorityChanged { entity, authority, .. } => {
            What::Authority { entity: entity.to_bits(), authority }
        }
        Observation::Disconnected { client, reason, .. } => {
            What::Disconnected { client: client.to_bits(), reason: shortened(reason) }
        }
        Observation::ClockReset => What::ClockReset,
        Observation::OwnerCorrected { entity, owner, reason, .. } => {
            What::Overruled { entity: entity.to_bits(), owner: owner.to_bits(), reason: shortened(reason) }
        }
        Observation::Correction(explained) => What::Correction(correction(explained)),
        Observation::Model(ModelEvent::Snapped { entity, cause, .. }) => {
            What::Snapped { entity: entity.to_bits(), cause: snap_cause(*cause).to_owned() }
        }
        Observation::Model(ModelEvent::Fault { entity, fault, .. }) => {
            What::Fault { entity: entity.to_bits(), fault: fault.to_string() }
        }
        _ => return None,
    })
}

fn correction(explained: &model::Correction) -> Correction {
    let change = |field: &model::FieldChange| Change {
        name: shortened(&field.name),
        predicted: shortened(&field.predicted),
        actual: shortened(&field.actual),
    };
    let notes =
        explained.notes.iter().map(|(tick, text)| Note { tick: tick.number(), text: shortened(text) });
    Correction {
        entity: explained.entity.to_bits(),
        tick: explained.tick.number(),
        error_m: explained.error_m,
        fields: explained.fields.iter().take(MAX_FIELDS).map(change).collect(),
        more_fields: explained.fields.len().saturating_sub(MAX_FIELDS),
        notes: notes.collect(),
    }
}

fn snap_cause(cause: SnapCause) -> &'static str {
    match cause {
        SnapCause::TooFar => "the correction was beyond the kind's snap distance or angle",
        SnapCause::OlderThanHistory => "the server's state was older than the moves kept",
        SnapCause::OutOfStep => "the client or the server stood still for too long to catch up",
        _ => "the prediction could not be blended",
    }
}

fn shortened(text: &str) -> String {
    text.chars().take(MAX_TEXT_CHARS).collect()
}
