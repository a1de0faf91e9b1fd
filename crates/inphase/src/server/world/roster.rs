//! The clients that have joined, as the world knows them.

use std::collections::{BTreeMap, BTreeSet};

use super::entities::Index;
use super::input_feedback::InputFeedback;
use super::sight_inbox::SightInbox;
use crate::cause::Disconnect;
use crate::entity::EarlyStates;
use crate::error::Error;
use crate::ids::{ClientId, EntityId, Group, ReconnectKey};
use crate::time::{SharedTime, TokenBucket};

#[derive(Debug, Default)]
pub(crate) struct Roster {
    present: BTreeMap<ClientId, Player>,
    /// Those whose links have failed, during their grace.
    pub away: BTreeMap<ClientId, Absence>,
}

#[derive(Debug)]
pub(crate) struct Player {
    pub identity: Identity,
    /// The ids of its earlier connections that living entities were spawned under.
    pub former_ids: Vec<ClientId>,
    /// The game has ended its session, so it has no grace however its connection is found to have ended.
    pub dismissal: Option<Disconnect>,
    pub greeting: Vec<u8>,
    /// By the kind's place in the server's schema, whether the client's own has it.
    pub knows_kinds: Vec<bool>,
    pub groups: BTreeSet<Group>,
    /// It has loaded the present scene, or there is none.
    pub has_loaded: bool,
    pub is_quiet: bool,
    /// The entities that it owns or predicts.
    pub controlled: Vec<Index>,
    /// The last that the server took from it, which may be sitting in a vehicle.
    pub last_controlled: Option<EntityId>,
    pub early: EarlyStates,
    pub feedback: InputFeedback,
    pub sights: SightInbox,
    /// For its messages to other clients.
    pub relayed_bytes: TokenBucket,
}

/// What a player is known by on a later connection.
#[derive(Clone, Debug, Default)]
pub(crate) struct Identity {
    /// Who the transport says that it is.
    pub subject: Option<String>,
    pub key: Option<ReconnectKey>,
}

#[derive(Debug)]
pub(crate) struct Absence {
    pub player: Player,
    pub since: SharedTime,
    pub why: Disconnect,
}

impl Identity {
    /// Whether a later connection could be known for the same player.
    pub fn is_recognisable(&self) -> bool {
        self.subject.is_some() || self.key.is_some()
    }

    /// A key counts only between two that have no subject, so that it cannot stand in for a token.
    pub fn is_same_player(&self, other: &Self) -> bool {
        self.is_recognisable()
            && self.subject == other.subject
            && (self.subject.is_some() || self.key == other.key)
    }
}

impl Roster {
    pub fn add(&mut self, client: ClientId, player: Player) {
        self.present.insert(client, player);
    }

    pub fn remove(&mut self, client: ClientId) -> Option<Player> {
        self.present.remove(&client)
    }

    /// Counts those that are away too.
    pub fn places_taken(&self) -> usize {
        self.present.len() + self.away.len()
    }

    pub fn find_present(&self, identity: &Identity) -> Option<ClientId> {
        self.present
            .iter()
            .find(|(_, player)| player.identity.is_same_player(identity))
            .map(|(&client, _)| client)
    }

    pub fn find_away(&self, identity: &Identity) -> Option<ClientId> {
        let same = self.away.iter().find(|(_, absence)| absence.player.identity.is_same_player(identity));
        same.map(|(&client, _)| client)
    }

    /// The player, present or away, whose place a connection with this identity would take.
    pub fn find_any(&self, identity: &Identity) -> Option<ClientId> {
        self.find_present(identity).or_else(|| self.find_away(identity))
    }

    /// Each id that a player, present or away, has spawned entities under, with the id that it has now.
    pub fn spawners(&self) -> impl Iterator<Item = (ClientId, ClientId)> {
        let away = self.away.iter().map(|(&client, absence)| (client, &absence.player));
        self.iter().chain(away).flat_map(|(client, player)| {
            player.former_ids.iter().copied().chain([client]).map(move |spawner| (spawner, client))
        })
    }

    /// A player that is present or away.
    pub fn get_any(&self, client: ClientId) -> Option<&Player> {
        self.present.get(&client).or_else(|| Some(&self.away.get(&client)?.player))
    }

    pub fn get_any_mut(&mut self, client: ClientId) -> Result<&mut Player, Error> {
        let away = self.away.get_mut(&client).map(|absence| &mut absence.player);
        self.present.get_mut(&client).or(away).ok_or(Error::UnknownClient(client))
    }

    pub fn contains(&self, client: ClientId) -> bool {
        self.present.contains_key(&client)
    }

    pub fn get(&self, client: ClientId) -> Result<&Player, Error> {
        self.present.get(&client).ok_or(Error::UnknownClient(client))
    }

    pub fn get_mut(&mut self, client: ClientId) -> Option<&mut Player> {
        self.present.get_mut(&client)
    }

    /// In the order that they connected.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.present.keys().copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (ClientId, &Player)> {
        self.present.iter().map(|(&client, player)| (client, player))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (ClientId, &mut Player)> {
        self.present.iter_mut().map(|(&client, player)| (client, player))
    }

    pub fn controlled_by(&self, client: ClientId) -> &[Index] {
        self.present.get(&client).map_or(&[], |player| &player.controlled)
    }

    /// Either client may be absent, or another server's.
    pub fn move_control(&mut self, index: Index, from: Option<ClientId>, to: Option<ClientId>) {
        if let Some(player) = from.and_then(|client| self.get_mut(client)) {
            player.controlled.retain(|&other| other != index);
        }
        if let Some(player) = to.and_then(|client| self.get_mut(client)) {
            player.controlled.push(index);
        }
    }
}
