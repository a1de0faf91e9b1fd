//! All that was recorded of one entity and its connections around one jump.

use inphase::{Authority, SharedTime};

use super::analysis::{Analysis, Measurements};
use super::item::{self, Item};
use super::true_path::TruePath;
use super::worst::Jump;
use crate::format::{Event, Frame, Packet, State, Topic};
use crate::recording::{Roster, Window};
use crate::{Error, Recording};

/// A close-up shows this much before the jump, for its cause, and this much after, for the recovery.
const BEFORE_S: f64 = 4.0;
const AFTER_S: f64 = 1.5;

pub(super) struct Excerpt<'a> {
    pub recording: &'a Recording,
    pub jump: Jump,
    pub window: Window,
    /// The client that saw the jump, unless the server did.
    pub viewer: Option<u32>,
    pub authority: Option<Authority>,
    /// The client that was moving the entity, unless the server was.
    pub author: Option<u32>,
    items: Vec<Item>,
}

impl<'a> Excerpt<'a> {
    pub fn around(recording: &'a Recording, bounds: Window, jump: Jump) -> Result<Self, Error> {
        let roster = recording.roster();
        let from = jump.time.plus_secs(-BEFORE_S).max(bounds.from);
        let window = Window { from, to: jump.time.plus_secs(AFTER_S).min(bounds.to) };
        let viewer = roster.peers.get(&jump.peer).and_then(|peer| peer.client);
        let authority =
            roster.histories.get(jump.entity, jump.peer).and_then(|each| each.authority_at(jump.time));
        let author = authority.and_then(Authority::client).map(|client| client.to_bits());
        let is_wanted = |item: &Item| match item {
            Item::Events(_) => true,
            Item::States(table) => table.id == jump.entity,
            Item::Frames(table) => (table.id, table.peer) == (jump.entity, jump.peer),
            Item::Packets(_, table) => {
                let client = table.id as u32;
                [viewer, author].contains(&Some(client)) && roster.best_link_peer(client) == Some(table.peer)
            }
            Item::Bandwidth(_) | Item::Properties(_) => false,
        };
        let mut items = Vec::new();
        let keep = |mut item: Item| {
            if let Item::Events(block) = &mut item {
                block.events.retain(|event| event.what.entity().is_none_or(|id| id == jump.entity));
                block.events.shrink_to_fit();
            }
            items.extend(Some(item).filter(is_wanted));
        };
        item::read_all(recording, window, keep, |_| {})?;
        Ok(Self { recording, jump, window, viewer, authority, author, items })
    }

    pub fn roster(&self) -> &'a Roster {
        self.recording.roster()
    }

    /// The events between two times that concern the entity, or no entity.
    pub fn events(&self, from: SharedTime, to: SharedTime) -> impl Iterator<Item = &Event> {
        let all = self.items.iter().flat_map(|item| match item {
            Item::Events(block) => &block.events[..],
            _ => &[],
        });
        all.filter(move |event| Window { from, to }.contains(event.time))
    }

    /// The frame that jumped and the one before it, if the peer drew the entity.
    pub fn frames(&self) -> Option<[Frame; 2]> {
        let all = self.items.iter().flat_map(|item| match item {
            Item::Frames(table) => &table.rows[..],
            _ => &[],
        });
        all.clone().zip(all.skip(1)).find(|(_, frame)| frame.time == self.jump.time).map(|(a, b)| [*a, *b])
    }

    /// The states that were the newest when they reached the peer, in the order of their arrival.
    pub fn arrivals(&self) -> Vec<State> {
        let mut newest = None;
        let all = self.items.iter().flat_map(|item| match item {
            Item::States(table) if table.peer == self.jump.peer => &table.rows[..],
            _ => &[],
        });
        all.filter(|state| Some(state.time) > newest && newest.replace(state.time) != Some(state.time))
            .copied()
            .collect()
    }

    pub fn packets(&self, client: u32, direction: Topic) -> impl Iterator<Item = &Packet> + Clone {
        self.items.iter().flat_map(move |item| match item {
            Item::Packets(topic, table) if (*topic, table.id) == (direction, client.into()) => {
                &table.rows[..]
            }
            _ => &[],
        })
    }

    pub fn true_path(&self) -> TruePath {
        let mut path = TruePath::default();
        for item in &self.items {
            if let Item::States(table) = item {
                table.rows.iter().for_each(|state| path.add(*state, self.roster().is_server(table.peer)));
            }
        }
        path
    }

    /// Every frame and datagram of the window.
    pub fn close_up(self) -> Measurements {
        let mut analysis = Analysis::close_up(self.recording, self.window, Some(self.jump.peer));
        self.items.into_iter().for_each(|item| analysis.add(item));
        analysis.finish()
    }
}
