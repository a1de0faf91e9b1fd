//! The clients that have joined, as the world knows them.

use std::collections::BTreeMap;

use super::entities::Index;
use super::input_feedback::InputFeedback;
use crate::entity::EarlyStates;
use crate::error::Error;
use crate::ids::{ClientId, EntityId};

#[derive(Debug, Default)]
pub(crate) struct Roster(BTreeMap<ClientId, Player>);

#[derive(Debug)]
pub(crate) struct Player {
    /// The entities that it owns or predicts.
    pub controlled: Vec<Index>,
    /// The last that the server took from it, which may be sitting in a vehicle.
    pub last_controlled: Option<EntityId>,
    pub early: EarlyStates,
    pub feedback: InputFeedback,
}

impl Roster {
    pub fn add(&mut self, client: ClientId, max_early_states: usize) {
        let player = Player {
            controlled: Vec::new(),
            last_controlled: None,
            early: EarlyStates::new(max_early_states),
            feedback: InputFeedback::default(),
        };
        self.0.insert(client, player);
    }

    pub fn remove(&mut self, client: ClientId) -> Option<Player> {
        self.0.remove(&client)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, client: ClientId) -> bool {
        self.0.contains_key(&client)
    }

    pub fn get(&self, client: ClientId) -> Result<&Player, Error> {
        self.0.get(&client).ok_or(Error::UnknownClient(client))
    }

    pub fn get_mut(&mut self, client: ClientId) -> Option<&mut Player> {
        self.0.get_mut(&client)
    }

    /// In the order that they connected.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.0.keys().copied()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (ClientId, &mut Player)> {
        self.0.iter_mut().map(|(&client, player)| (client, player))
    }

    pub fn controlled_by(&self, client: ClientId) -> &[Index] {
        self.0.get(&client).map_or(&[], |player| &player.controlled)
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
