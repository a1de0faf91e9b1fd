//! Gathers batches into the tables of one block.

use std::collections::BTreeMap;
use std::io;

use inphase::SharedTime;

use super::batch::{Batch, Datagram};
use super::link::Link;
use super::property_log::PropertyLog;
use crate::format::{
    Bandwidth, Event, Events, Frame, Packet, PeerIndex, REPEAT_STATE_AFTER_S, Row, State, Table, Topic,
    Updates, What,
};

/// A crash loses about this much.
const LENGTH_S: f64 = 1.0;
/// A block closes early at about 150 MB.
const MAX_WEIGHT: usize = 1 << 20;
/// Keeps a message under 5 MiB, even if each is a correction with the longest texts.
const MAX_EVENTS_IN_MESSAGE: usize = 48;

#[derive(Default)]
pub(super) struct Block {
    /// `None` until a peer has had an update.
    span: Option<(SharedTime, SharedTime)>,
    /// There has been an entity or a connection.
    has_begun: bool,
    weight: usize,
    has_news: bool,
    events: Vec<Event>,
    entities: BTreeMap<(PeerIndex, u64), Entity>,
    connections: BTreeMap<(u32, PeerIndex), Connection>,
}

/// What one peer has of one entity.
struct Entity {
    states: Table<State>,
    frames: Table<Frame>,
    bits: u64,
    properties: PropertyLog,
    /// The last state that was written, and when.
    last: Option<(Table<State>, SharedTime)>,
    /// The peer has reported that it appeared, and not that it has gone.
    is_present: bool,
}

struct Connection {
    link: Link,
    at_server: bool,
    is_open: bool,
}

impl Block {
    pub fn add(&mut self, batch: Batch) {
        let peer = batch.peer;
        (self.weight, self.has_news) = (self.weight + batch.weight(), true);
        if let Some(now) = batch.now {
            // A server that joins a cluster takes on its time before it has anything to record.
            self.has_begun |= !(self.entities.is_empty() && self.connections.is_empty());
            let span = self.span.filter(|(_, to)| self.has_begun || now.secs_since(*to).abs() < LENGTH_S);
            self.span = Some(span.map_or((now, now), |(from, to)| (from, to.max(now))));
        }
        // The gap in the numbers of datagrams is the recorder's, not the link's.
        if batch.events.iter().any(|event| matches!(event.what, What::Dropped { .. })) {
            for (_, connection) in self.connections.iter_mut().filter(|(key, _)| key.1 == peer) {
                connection.link = Link::default();
            }
        }
        let mut signals = batch.signals.iter();
        for &(id, state, count) in &batch.states {
            let states = &mut self.entity(peer, id).states;
            states.signals.resize_with(count, || vec![0.0; states.rows.len()]);
            states.signals.iter_mut().zip(signals.by_ref()).for_each(|(column, value)| column.push(*value));
            states.rows.push(state);
        }
        batch.frames.iter().for_each(|&(id, frame)| self.entity(peer, id).frames.rows.push(frame));
        batch.bits.iter().for_each(|&(id, bits)| self.entity(peer, id).bits += bits);
        batch.datagrams.iter().for_each(|&(client, datagram)| self.add_datagram(&batch, client, datagram));
        batch.updates.into_iter().for_each(|(id, update)| self.entity(peer, id).properties.add(update));
        batch.events.into_iter().for_each(|event| self.add_event(event));
    }

    pub fn is_complete(&self) -> bool {
        self.weight > MAX_WEIGHT || self.span.is_some_and(|(from, to)| to.secs_since(from) >= LENGTH_S)
    }

    /// Call this before the last block is written.
    pub fn close_connections(&mut self) {
        self.connections.values_mut().for_each(|connection| connection.is_open = false);
        self.has_news |= !self.connections.is_empty();
    }

    /// Gives `emit` each message with the block's end, and starts the next block. Returns whether there were any.
    pub fn write(
        &mut self,
        mut emit: impl FnMut(Topic, SharedTime, &[u8]) -> io::Result<()>,
    ) -> io::Result<bool> {
        let Some((from, to)) = self.span.filter(|_| self.has_news) else { return Ok(false) };
        (self.span, self.weight, self.has_news) = (Some((to, to)), 0, false);
        let mut emit = |topic, message: Vec<u8>| emit(topic, to, &message);
        let mut events = std::mem::take(&mut self.events).into_iter();
        for _ in 0..events.len().div_ceil(MAX_EVENTS_IN_MESSAGE).max(1) {
            let events = events.by_ref().take(MAX_EVENTS_IN_MESSAGE).collect();
            let message = rmp_serde::to_vec_named(&Events { from, to, events });
            emit(Topic::Events, message.map_err(io::Error::other)?)?;
        }
        self.write_entities(to, &mut emit)?;
        self.write_connections(&mut emit)?;
        Ok(true)
    }

    fn entity(&mut self, peer: PeerIndex, id: u64) -> &mut Entity {
        let (states, frames) = (Table::new(peer, id), Table::new(peer, id));
        let new = || Entity {
            states,
            frames,
            bits: 0,
            properties: PropertyLog::default(),
            last: None,
            is_present: false,
        };
        self.entities.entry((peer, id)).or_insert_with(new)
    }

    fn add_datagram(&mut self, batch: &Batch, client: u32, mut datagram: Datagram) {
        // A sender also gives up on a datagram whose acknowledgements were lost. The other end may know better.
        if let Datagram::Settled { number, lost: lost @ true } = &mut datagram {
            let mut ends = self.connections.range((client, 0)..=(client, PeerIndex::MAX));
            *lost = !ends.any(|(&(_, peer), end)| peer != batch.peer && end.link.has_received(*number));
        }
        let open = || {
            let (peer, time) = (batch.peer, batch.now.unwrap_or_default());
            self.events.push(Event { peer, time, what: What::Connected { client } });
            Connection { link: Link::default(), at_server: batch.is_server, is_open: true }
        };
        self.connections.entry((client, batch.peer)).or_insert_with(open).link.note(datagram);
    }

    fn add_event(&mut self, event: Event) {
        match event.what {
            What::Appeared { entity, is_motionless, .. } => {
                let entity = self.entity(event.peer, entity);
                entity.is_present = true;
                entity.properties.note_appearance(is_motionless);
            }
            What::Gone { entity } => self.entity(event.peer, entity).is_present = false,
            What::Disconnected { client, .. } => {
                self.connections
                    .entry((client, event.peer))
                    .and_modify(|connection| connection.is_open = false);
            }
            _ => {}
        }
        self.events.push(event);
    }

    fn write_entities(&mut self, now: SharedTime, emit: &mut impl Emit) -> io::Result<()> {
        let mut bandwidths = BTreeMap::new();
        for (&(peer, id), entity) in &mut self.entities {
            if let Some(&state) = entity.states.rows.last() {
                let signals = entity.states.signals_of(entity.states.rows.len() - 1).map(|value| vec![value]);
                entity.last = Some((Table { peer, id, rows: vec![state], signals: signals.collect() }, now));
            } else if let Some((last, written)) = &mut entity.last
                && now.secs_since(*written) >= REPEAT_STATE_AFTER_S
            {
                (entity.states, *written) = (last.clone(), now);
            }
            drain(&mut entity.states, Topic::States, emit)?;
            drain(&mut entity.frames, Topic::Frames, emit)?;
            for updates in entity.properties.take_messages(now) {
                let message = rmp_serde::to_vec_named(&Updates { peer, id, updates });
                emit(Topic::Properties, message.map_err(io::Error::other)?)?;
            }
            if let bits @ 1.. = std::mem::take(&mut entity.bits) {
                bandwidths
                    .entry(peer)
                    .or_insert(Table::new(peer, 0))
                    .rows
                    .push(Bandwidth { entity: id, bits });
            }
        }
        self.entities.retain(|_, entity| entity.is_present);
        bandwidths.values_mut().try_for_each(|table| drain(table, Topic::Bandwidth, emit))
    }

    fn write_connections(&mut self, emit: &mut impl Emit) -> io::Result<()> {
        for (&(client, peer), Connection { link, at_server, is_open }) in &mut self.connections {
            if !*is_open {
                link.close();
            }
            let topics = if *at_server { [Topic::Down, Topic::Up] } else { [Topic::Up, Topic::Down] };
            for (rows, topic) in [&mut link.outbound, &mut link.inbound].into_iter().zip(topics) {
                let rows: Vec<Packet> = std::mem::take(rows);
                drain(&mut Table { rows, ..Table::new(peer, client.into()) }, topic, emit)?;
            }
        }
        self.connections.retain(|_, connection| connection.is_open);
        Ok(())
    }
}

trait Emit: FnMut(Topic, Vec<u8>) -> io::Result<()> {}

impl<F: FnMut(Topic, Vec<u8>) -> io::Result<()>> Emit for F {}

fn drain<R: Row>(table: &mut Table<R>, topic: Topic, emit: &mut impl Emit) -> io::Result<()> {
    table.encode().try_for_each(|message| emit(topic, message))?;
    table.rows.clear();
    table.signals.iter_mut().for_each(Vec::clear);
    Ok(())
}
