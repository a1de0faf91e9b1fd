//! A predicted node between its steps: taking its input, showing its state, and noticing what the server's game does to it.

use std::cell::RefCell;
use std::rc::Rc;

use godot::prelude::*;
use inphase::{EntityId, Motion, Vec3};

use super::shared_peer::SharedPeer;
use crate::body::{Character, Spatial};
use crate::error::Error;
use crate::model::{INPUT_METHOD, ScriptModel, Stepped, Values};
use crate::peer::{Role, on_side};

pub(super) struct Prediction {
    id: EntityId,
    model: ScriptModel,
    pub stepped: Rc<Stepped>,
    /// What the node was left with, on a server. Any difference is the game's doing.
    left: RefCell<Option<Left>>,
}

struct Left {
    position: Vec3,
    velocity: Option<Vec3>,
    values: Values,
}

impl Prediction {
    pub fn new(id: EntityId, model: ScriptModel, spatial: Spatial) -> Self {
        let character = Character::of(&spatial);
        let stepped = Stepped { spatial, character, cues: RefCell::default(), fault: RefCell::default() };
        Self { id, model, stepped: Rc::new(stepped), left: RefCell::default() }
    }

    /// The node is about to enter the tree. A model starts from the scene's values, so any others count as changes.
    pub fn start_under(&self, parent: &Gd<Node>) {
        let values = self.model.state.iter().map(|variable| variable.initial.clone()).collect();
        let position = self.stepped.spatial.pose_under(parent).position;
        self.left.replace(Some(Left { position, velocity: self.velocity(), values }));
    }

    pub fn give_input(&self, role: Role, peer: &SharedPeer) -> Result<(), Error> {
        let mut root = self.stepped.spatial.node();
        if role == Role::Predictor && root.can_process() && root.has_method(INPUT_METHOD) {
            root.call(INPUT_METHOD, &[]);
        }
        let input = if root.can_process() { self.model.take_input(&root)? } else { Values::new() };
        let mut peer = peer.get()?;
        // What has just arrived may have taken the entity away.
        if peer.status(self.id).is_some_and(|status| status.role == role) {
            let side = if role == Role::Predictor { peer.player_side() } else { peer.side() };
            on_side!(side, core => core.set_input::<ScriptModel>(self.id, input))?;
        }
        Ok(())
    }

    /// So that a character that changes hands does not run on.
    pub fn reset_input(&self) {
        self.model.reset_input(&self.stepped.spatial.node());
    }

    /// Gives the server's model whatever the game has changed since [`show`](Self::show).
    pub fn apply_edits(&self, peer: &SharedPeer) -> Result<(), Error> {
        let Some(left) = self.left.take() else { return Ok(()) };
        let (pose, velocity) = (self.stepped.spatial.pose(), self.velocity());
        let values = self.model.read_state(&self.stepped.spatial.node())?;
        let mut peer = peer.get()?;
        let Some(server) = peer.server_mut().filter(|server| server.entity(self.id).is_some()) else {
            return Ok(());
        };
        if left.position != pose.position {
            let mut motion = Motion::from(pose);
            motion.velocity = velocity;
            server.teleport(self.id, motion)?;
        }
        let new_velocity = velocity.filter(|_| velocity != left.velocity);
        if new_velocity.is_some() || values != left.values {
            server.edit::<ScriptModel>(self.id, |state, ()| {
                state.velocity = new_velocity.or(state.velocity);
                for ((kept, new), old) in state.values.iter_mut().zip(values).zip(left.values) {
                    if new != old {
                        *kept = new;
                    }
                }
            })?;
        }
        Ok(())
    }

    /// Puts the newest state in the node's variables, if this peer steps it. Returns whether it does.
    pub fn show(&self, peer: &SharedPeer) -> Result<bool, Error> {
        let (state, is_server) = {
            let peer = peer.get()?;
            let predicted = peer.player().and_then(|player| player.state::<ScriptModel>(self.id).ok());
            let state = predicted.or_else(|| peer.server()?.state::<ScriptModel>(self.id).ok());
            (state.cloned(), peer.server().is_some())
        };
        let Some(state) = state else { return Ok(false) };
        let root = self.stepped.spatial.node();
        self.model.write_state(&root, &state.values);
        if let Some(character) = &self.stepped.character {
            character.set_velocity(state.velocity.unwrap_or_default());
        }
        if is_server {
            let (position, values) = (self.stepped.spatial.pose().position, self.model.read_state(&root)?);
            self.left.replace(Some(Left { position, velocity: self.velocity(), values }));
        }
        self.stepped.fault.take().map_or(Ok(true), Err)
    }

    fn velocity(&self) -> Option<Vec3> {
        self.stepped.character.as_ref().map(Character::velocity)
    }
}
