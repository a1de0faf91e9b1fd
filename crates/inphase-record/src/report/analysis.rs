//! The pass that measures everything in a window of time.

use std::collections::{BTreeMap, VecDeque};

use inphase::{Authority, ClientId, SharedTime};

use super::item::Item;
use super::links::{Link, LinkPlot};
use super::log::Log;
use super::series::{Cells, Series};
use super::subject::{Reading, SubjectPlot};
use super::subjects::Subjects;
use super::true_path::TruePath;
use super::words;
use super::worst::{Jump, JumpKind, Worst};
use crate::Recording;
use crate::format::{Bandwidth, Events, Frame, PeerIndex, STEADY_FOR_S, State, Table, What};
use crate::recording::Window;

/// Frames are measured this long after they were drawn, when the states around them have come.
const MEASURE_AFTER_S: f64 = 3.0;
/// The page stays at a few megabytes with this many points in all, and quick with this many in a plot.
const MAX_SUBJECT_POINTS: f64 = 60_000.0;
const MAX_LINK_POINTS: f64 = 20_000.0;
const MAX_PLOT_POINTS: f64 = 8000.0;
const MAX_OVERVIEW_POINTS: f64 = 1200.0;
/// The page's times are to the millisecond.
const MIN_WIDTH_S: f64 = 0.001;

pub(super) struct Analysis<'a> {
    recording: &'a Recording,
    window: Window,
    only_peer: Option<PeerIndex>,
    link_width_s: f64,
    true_paths: BTreeMap<u64, TruePath>,
    /// Items that are not yet due to be measured, each with the end of its block.
    waiting: VecDeque<(SharedTime, Item)>,
    newest: SharedTime,
    /// The block being measured, and its late frames.
    block: Window,
    stalls: Vec<(PeerIndex, SharedTime)>,
    subjects: Subjects<'a>,
    links: BTreeMap<u32, Link>,
    totals: Totals,
    log: Log,
}

/// What all subjects add to.
struct Totals {
    worst: Worst,
    overview: Series<f64>,
}

pub(super) struct Measurements {
    /// Those that were drawn first, and then by their largest jump.
    pub subjects: Vec<SubjectPlot>,
    /// Including those that were left out.
    pub subject_count: usize,
    /// By their losses.
    pub links: Vec<LinkPlot>,
    pub overview: Vec<Cells>,
    pub jumps: Vec<Jump>,
    pub log: Log,
}

impl<'a> Analysis<'a> {
    /// Keeps as much detail as the page has room for.
    pub fn overview(recording: &'a Recording, window: Window, only_peer: Option<PeerIndex>) -> Self {
        let (roster, length_s) = (recording.roster(), window.to.secs_since(window.from));
        let histories = roster.histories.all().filter(|each| only_peer.is_none_or(|peer| peer == each.peer));
        let seen_s: f64 =
            histories.filter(|each| each.kind.has_motion).map(|history| history.seconds_within(window)).sum();
        let least_s = (length_s / MAX_PLOT_POINTS).max(MIN_WIDTH_S);
        Self {
            subjects: Subjects::new(recording, window, least_s.max(seen_s / MAX_SUBJECT_POINTS)),
            link_width_s: least_s.max(length_s * roster.clients.len() as f64 / MAX_LINK_POINTS),
            ..Self::close_up(recording, window, only_peer)
        }
    }

    /// Keeps every frame and datagram.
    pub fn close_up(recording: &'a Recording, window: Window, only_peer: Option<PeerIndex>) -> Self {
        let overview =
            Series::new((window.to.secs_since(window.from) / MAX_OVERVIEW_POINTS).max(MIN_WIDTH_S));
        Self {
            recording,
            window,
            only_peer,
            link_width_s: MIN_WIDTH_S,
            true_paths: BTreeMap::new(),
            waiting: VecDeque::new(),
            newest: recording.start(),
            block: Window { from: recording.start(), to: recording.start() },
            stalls: Vec::new(),
            subjects: Subjects::new(recording, window, MIN_WIDTH_S),
            links: BTreeMap::new(),
            totals: Totals { worst: Worst::default(), overview },
            log: Log::default(),
        }
    }

    pub fn add(&mut self, item: Item) {
        let roster = self.recording.roster();
        match &item {
            Item::Events(events) if events.to > self.newest => {
                self.newest = events.to;
                let due = events.to.plus_secs(-MEASURE_AFTER_S);
                while let Some((_, item)) = self.waiting.pop_front_if(|(time, _)| *time < due) {
                    self.measure(item);
                }
                self.true_paths
                    .retain(|_, truth| truth.forget_before(self.block.to.plus_secs(-STEADY_FOR_S)));
            }
            Item::States(table)
                if roster.histories.of_entity(table.id).any(|each| !roster.is_server(each.peer)) =>
            {
                let (truth, at_server) =
                    (self.true_paths.entry(table.id).or_default(), roster.is_server(table.peer));
                table.rows.iter().for_each(|state| truth.add(*state, at_server));
            }
            _ => {}
        }
        self.waiting.push_back((self.newest, item));
    }

    pub fn finish(mut self) -> Measurements {
        std::mem::take(&mut self.waiting).into_iter().for_each(|(_, item)| self.measure(item));
        let roster = self.recording.roster();
        let (subjects, subject_count) = self.subjects.finish(&self.totals.worst);
        let plot = |(client, link): (u32, Link)| link.plot(client, words::client(roster, client));
        let mut links: Vec<_> = self.links.into_iter().map(plot).collect();
        links.sort_by_key(|link| std::cmp::Reverse(link.lost()));
        self.log.finish();
        let overview = self.totals.overview.rows(|jump_m| [Some(jump_m * 100.0)]);
        Measurements {
            subjects,
            subject_count,
            links,
            overview,
            jumps: self.totals.worst.into_jumps(),
            log: self.log,
        }
    }

    fn measure(&mut self, item: Item) {
        match item {
            Item::Events(events) => self.note_events(events),
            Item::States(table) if self.wants(table.peer) => self.measure_states(&table),
            Item::Frames(table) if self.wants(table.peer) => self.measure_frames(&table),
            Item::Bandwidth(table) if self.wants(table.peer) => self.note_bandwidth(&table),
            Item::Packets(topic, table)
                if self.recording.roster().best_link_peer(table.id as u32) == Some(table.peer) =>
            {
                for packet in table.rows.iter().filter(|packet| self.window.contains(packet.sent)) {
                    let link =
                        self.links.entry(table.id as u32).or_insert_with(|| Link::new(self.link_width_s));
                    link.add(topic, self.recording.seconds(packet.sent), packet);
                }
            }
            _ => {}
        }
    }

    fn wants(&self, peer: PeerIndex) -> bool {
        self.only_peer.is_none_or(|only| only == peer)
    }

    fn note_events(&mut self, Events { from, to, events }: Events) {
        if to > self.block.to {
            self.subjects.close_gone(self.block.to, &self.totals.worst);
        }
        self.block = Window { from, to };
        self.stalls.retain(|(_, time)| *time >= from.plus_secs(-MEASURE_AFTER_S));
        for event in events {
            if matches!(event.what, What::Stalled { .. }) {
                self.stalls.push((event.peer, event.time));
            }
            if self.window.contains(event.time) && self.wants(event.peer) {
                self.log.add(self.recording, &event);
            }
        }
    }

    fn note_bandwidth(&mut self, table: &Table<Bandwidth>) {
        let Window { from, to } = self.block;
        let middle = from.plus_secs(to.secs_since(from) / 2.0);
        for row in table.rows.iter().filter(|_| self.window.contains(middle)) {
            let subject = self.subjects.get(row.entity, table.peer);
            subject.bandwidth.add(self.recording.seconds(middle), (row.bits as f64, to.secs_since(from)));
        }
    }

    fn measure_frames(&mut self, &Table { peer, id: entity, ref rows, .. }: &Table<Frame>) {
        let subject = self.subjects.get(entity, peer);
        let truth = self.true_paths.get(&entity);
        for frame in rows {
            let follows_stall = self.stalls.contains(&(peer, frame.time));
            let reading = subject.measure_frame(frame, truth, follows_stall);
            if self.window.contains(frame.time) {
                let time_s = self.recording.seconds(frame.time);
                subject.keep(time_s, reading);
                self.totals.add(time_s, &reading, || {
                    let kind = match truth {
                        _ if follows_stall => JumpKind::LongFrame,
                        Some(truth) if truth.teleported_before(frame.shown_time) => JumpKind::Teleport,
                        _ => JumpKind::Revision,
                    };
                    Jump { time: frame.time, peer, entity, size_m: reading.jump_m, kind }
                });
            }
        }
    }

    /// A client's states of what it does not publish are measured by the frames that it drew from them.
    fn measure_states(&mut self, &Table { peer, id: entity, ref rows, .. }: &Table<State>) {
        let roster = self.recording.roster();
        let at_server = roster.is_server(peer);
        let is_viewed =
            roster.histories.of_entity(entity).any(|each| each.peer != peer && !roster.is_server(each.peer));
        let counts_as_jump = !is_viewed || self.only_peer.is_some();
        let subject = self.subjects.get(entity, peer);
        let history = roster.histories.get(entity, peer);
        // The next owner starts to publish while it still draws the last one's states.
        let is_own = |state: &State| {
            let authority = history.and_then(|history| history.authority_at(state.known));
            let owner = roster.peers.get(&peer).and_then(|peer| peer.client).map(ClientId::from_bits);
            state.published && authority == owner.map(Authority::Owner)
        };
        for (index, state) in rows.iter().enumerate().filter(|(_, state)| at_server || is_own(state)) {
            if let Some((reading, kind)) = subject.measure_state(&rows[index..])
                && self.window.contains(state.known)
            {
                let time_s = self.recording.seconds(state.known);
                subject.keep(time_s, reading);
                if counts_as_jump {
                    self.totals.add(time_s, &reading, || Jump {
                        time: state.known,
                        peer,
                        entity,
                        size_m: reading.jump_m,
                        kind,
                    });
                }
            }
        }
    }
}

impl Totals {
    #[inline]
    fn add(&mut self, time_s: f64, reading: &Reading, jump: impl FnOnce() -> Jump) {
        self.overview.add(time_s, reading.jump_m);
        if self.worst.could_take(reading.jump_m) {
            self.worst.offer(jump());
        }
    }
}
